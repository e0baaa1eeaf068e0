"""A changed body, written onto the controls of a Rigify rig and judged by Blender's own pose."""

from dataclasses import replace

import bpy
import numpy as np
import pytest

from support import measures, stage
from support.acting import STROLL, acting
from support.rigify import ARMS, LEGS, generated_rig, set_switch
from surefoot.scene.clip.clips import read_clip
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.rig.controls import write_body
from surefoot.solvers.animation import forward_kinematics
from surefoot.solvers.maths import rotations

pytestmark = pytest.mark.usefixtures("blender")
SHOWN = ["DEF-spine.006", *(name for limb in (*LEGS, *ARMS) for name in limb)]


@pytest.mark.parametrize("fk", [0, 1], ids=["IK", "FK"])
def test_a_body_that_is_turned_and_moved_as_a_whole_on_some_frames(fk):
    add_animated_armature("Clip", acting(replace(STROLL, seconds=1))[0])
    rig = generated_rig()
    set_switch(rig, "IK_FK", fk)
    bpy.ops.surefoot.retarget(source="Clip")
    every = stage.key_frames(rig)
    frames, before = every[10:20], stage.evaluated(rig, SHOWN, every)
    was, mechanism = read_clip(rig, 30, frames=frames, with_bones=SHOWN).controls
    hips, turns, places = was.skeleton.index(mechanism.rig.hips), was.rotations.copy(), was.locations.copy()
    turns[:, hips] = rotations.multiply(turns[:, hips], np.array([0.9, 0.3, 0.1, 0.3]))
    places[:, hips] += 0.2
    body = replace(was, rotations=turns, locations=places)

    write_body(rig, mechanism, was, body, frames, every)

    after = stage.evaluated(rig, SHOWN, every)
    old, new = (forward_kinematics(it) for it in (was, body))
    turn = new.axes[:, hips] @ np.linalg.inv(old.axes[:, hips])
    wanted = (before[10:20, :, :3, 3] - old.heads[:, [hips]]) @ turn.swapaxes(1, 2) + new.heads[:, [hips]]
    assert measures.norm(after[10:20, :, :3, 3] - wanted).max() < 0.0005
    assert np.abs(np.delete(after - before, slice(10, 20), axis=0)).max() < 1e-4
