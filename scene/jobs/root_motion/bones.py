"""An armature's root bone: finding it, also through a control rig's constraints, and adding one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, PoseBone

from ....solvers.animation import Limb, Skeleton
from ....solvers.errors import RigError
from ....solvers.jobs.root_motion import RootBones, find_root_bones, reparented
from ...rig.armature import armature_of, pose_bones, read_skeleton
from ...rig.skins import has_weights

ROOT_NAME = "root"
ROOT_LENGTH = 0.2  # Of the rest pose's size.


def read_root_bones(obj: Object, legs: Sequence[Limb]) -> tuple[Skeleton, RootBones]:
    """The bones that root motion keys, in a skeleton of their own.

    A control rig hangs its controls from bones that follow the root through an Armature constraint.
    That moves them just as a parent would, so here it is one.
    """
    sockets = {bone.name: target for bone in pose_bones(obj) if (target := _followed(obj, bone)) is not None}
    skeleton = reparented(read_skeleton(obj), {name: target for name, target in sockets.items() if target})
    bones = find_root_bones(skeleton, legs, sockets, lambda name: has_weights(obj, name))
    branches = tuple(name for name in bones.branches if not _ignores_keys(pose_bones(obj)[name]))
    kept = skeleton.only(map(skeleton.index, (*bones.chain, *(branches or bones.branches))))
    return kept, replace(bones, branches=branches)


def add_root_bone(obj: Object) -> str:
    """Adds a root above all bones, at the armature's origin and axes so that every action plays as before."""
    armature, mode = armature_of(obj), obj.mode
    if not armature.is_editable or armature.override_library:
        raise RigError(f'The bones of "{obj.name}" are linked from another file: add the root bone there')
    if not obj.visible_get():
        raise RigError(f'"{obj.name}" is hidden, so its bones cannot be edited: show it first')
    size = float(np.ptp(read_skeleton(obj).rest_heads, axis=0).max())
    bpy.ops.object.mode_set(mode="EDIT")
    tops = [bone for bone in armature.edit_bones if bone.parent is None]
    root = armature.edit_bones.new(ROOT_NAME)
    root.head, root.tail, root.use_deform = (0, 0, 0), (0, ROOT_LENGTH * size, 0), False
    for bone in tops:
        bone.use_connect, bone.parent = False, root
    name = root.name
    bpy.ops.object.mode_set(mode=mode)
    return name


def _constraints(bone: PoseBone) -> list[Any]:
    return [constraint for constraint in bone.constraints if constraint.enabled and constraint.influence == 1]


def _followed(obj: Object, bone: PoseBone) -> str | None:
    """The target of a parentless bone's sole Armature constraint: "" if it has none, None for other bones."""
    constraints = _constraints(bone)
    if bone.parent or [constraint.type for constraint in constraints] != ["ARMATURE"]:
        return None
    targets = [it for it in constraints[0].targets if it.weight > 0 and it.target == obj]
    return next((it.subtarget for it in targets if it.subtarget in pose_bones(obj)), "")


def _ignores_keys(bone: PoseBone) -> bool:
    kinds = {it.type for it in _constraints(bone) if it.owner_space == "WORLD" and it.is_valid}
    return "COPY_TRANSFORMS" in kinds or {"COPY_LOCATION", "STRETCH_TO"} <= kinds
