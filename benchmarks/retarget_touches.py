"""Retarget onto a stout, skinned character, beside Bake Action on that character's result.

The character has the clip's bones, wider and shorter, and a skin half as thick again as an adult's, so its
hands must be kept out of it even in a walk. A short clip's share is mostly fixed cost.
"""

import sys
from pathlib import Path
from typing import Any

import bpy
import numpy as np

import surefoot
from bake_peer import TRIES, bake, chosen_clip, finish, read_clip, seconds
from retarget import retarget, stage_with_character
from surefoot.scene.fcurves.contact_curves import is_touch_curve
from surefoot.scene.fcurves.curves import Curves
from surefoot.scene.rig.character import read_rigged
from surefoot.solvers.animation import Motion
from surefoot.solvers.character.roles import all_roles
from surefoot.solvers.contacts.skin import DIRECTIONS
from surefoot.solvers.contacts.touch.stand_in import stand_in
from surefoot.solvers.errors import SurefootError
from surefoot.solvers.jobs.retarget.t_pose import t_pose_of

GIRTH = 1.5


def stage_with_skin(motion: Motion) -> None:
    stage_with_character(motion)
    rig: Any = bpy.context.object
    _, skeleton, character = read_rigged(rig)
    t_pose = t_pose_of(Motion.at_rest(skeleton, 1, 1), all_roles(character), lambda: motion)
    points, weights = stand_in(t_pose.skeleton, t_pose.body)
    ellipsoids, bones = points.reshape(-1, len(DIRECTIONS), 3), weights.argmax(axis=1)
    centres = ellipsoids.mean(axis=1, keepdims=True)
    points = (centres + GIRTH * (ellipsoids - centres)).reshape(-1, 3) - t_pose.skeleton.rest_heads[bones]
    to_rest = (skeleton.rest_axes @ t_pose.skeleton.rest_inverses)[bones]
    mesh = bpy.data.meshes.new("Skin")
    mesh.from_pydata((skeleton.rest_heads[bones] + np.einsum("vij,vj->vi", to_rest, points)).tolist(), [], [])
    skin: Any = bpy.data.objects.new("Skin", mesh)
    rig.users_collection[0].objects.link(skin)
    for bone in set(bones):
        skin.vertex_groups.new(name=skeleton.names[bone]).add(
            np.flatnonzero(bones == bone).tolist(), 1, "REPLACE"
        )
    skin.modifiers.new("Armature", "ARMATURE").object, skin.parent = rig, rig


def row(name: str, clip: Motion) -> str:
    rounds = []
    for _ in range(TRIES):
        taken = seconds(clip, retarget, stage_with_skin)
        touches = sum(map(is_touch_curve, Curves(bpy.data.objects["Character"])))
        for other in ("Clip", "Skin"):  # Bake Action would evaluate them too.
            bpy.data.objects.remove(bpy.data.objects[other])
        rounds.append([taken, seconds(clip, lambda: bake(len(clip)), lambda _: None)])
    taken, baking = np.min(rounds, axis=0)
    return f"| {name} | {len(clip):,} | {touches} | {taken:.2f} | {taken / baking:.2f} |"


if __name__ == "__main__":
    surefoot.register()
    clips = {path.name: read_clip(path) for path in map(Path, sys.argv[1:])} or {"Generated": chosen_clip()}
    lines, refused = (
        ["| Clip | Frames | Kinds of touch | Seconds | Share of Bake Action |", "| --- " * 5 + "|"],
        [],
    )
    for name, clip in clips.items():
        try:
            lines.append(row(name, clip))
        except (RuntimeError, SurefootError):
            refused.append(name)
    finish([*lines, *(f"{name} is left out: its bones at rest make no humanoid." for name in refused)])
