"""Retarget between quadrupeds, measured on the pose that Blender evaluates."""

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import measures, stage
from support.characters import shown_vertices
from support.creatures import CREATURES, walking
from support.measures import norm
from support.quadrupeds import HOUND, PONY, collapsed, tipped
from support.retargeting import pairs_of
from support.rigify import generated_rig
from support.stage import activate, assert_refused
from surefoot import cli
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.fcurves.contact_curves import read_contacts
from surefoot.scene.fcurves.curves import assign
from surefoot.scene.rig.armature import create_armature

ops = bpy.ops.surefoot
FRAMES = np.arange(1.0, len(HOUND.motion) + 1)
BALLS = [bones[3] for bones in PONY.bones.values()]


@pytest.fixture
def pony(blender):
    bpy.context.scene.render.fps = 30
    add_animated_armature("Hound", HOUND.motion)
    activate(rig := create_armature("Pony", PONY.motion.skeleton))
    return rig


def assert_holds(rig, bones, frames, size):
    """The balls stay still in the result's own plants, of which each leg has some."""
    balls, contacts = (
        stage.evaluated(rig, bones, frames)[..., :2, 3],
        read_contacts(rig, stage.action_of(rig), frames),
    )
    for ball, leg in zip(balls.swapaxes(0, 1), HOUND.bones, strict=True):
        slides = [norm(np.ptp(ball[stay], axis=0)) for stay in measures.runs(contacts.of(leg))]
        assert len(slides) > 1 and max(slides) < 0.004 * size


def test_a_walk_needs_no_settings(pony):
    ops.retarget(source="Hound")
    assert_holds(pony, BALLS, FRAMES, 1.2)
    assert "plants locked" in stage.action_of(pony).surefoot.summary
    assert len(pony.surefoot.legs) == 4


def test_a_copy_takes_the_clip_as_it_is(pony):
    activate(twin := create_armature("Twin", HOUND.motion.skeleton))
    ops.retarget(source="Hound")
    poses = (
        stage.evaluated(it, HOUND.motion.skeleton.names, FRAMES[::9])
        for it in (twin, bpy.data.objects["Hound"])
    )
    assert_allclose(*poses, atol=1e-4)


def test_the_map_lists_four_legs_and_can_be_corrected(pony):
    ops.map_bones(source="Hound")
    pairs = pony.surefoot_retarget.pairs
    assert (
        pairs_of(pony)["Front Left Shin"] == (PONY.bones["Front Left"][1],) * 2 and "Left Hand" not in pairs
    )
    pairs["Tail Tip"].target, pairs["Head"].target = "", "Bone.003"
    ops.retarget(source="Hound")
    keyed = {path.split('"')[1] for path, _ in stage.keys(stage.action_of(pony)) if path.startswith("pose")}
    assert "Bone.003" in keyed and keyed.isdisjoint(["Bone.004", "Bone.006"])
    assert pony.pose.bones["Bone.003"].surefoot_role == "Head"
    pairs["Front Left Shin"].target = ""
    assert_refused('"Pony".*Front Left Shin', ops.retarget, source="Hound")


def test_a_corrected_character_shows_in_the_map(pony):
    ops.map_bones(source="Hound")
    pony.surefoot.roles["Head"].bone = "Bone.003"
    assert pairs_of(pony)["Head"] == ("Bone.004", "Bone.003")


def test_a_person_is_refused_whatever_the_map(pony, clip):
    activate(pony)
    ops.map_bones(source="Hound")
    assert_refused('"Pony" does not look like a humanoid', ops.retarget, source="Clip")


def test_a_rigify_rig_with_paws_is_refused(pony):
    generated_rig("basic_quadruped")
    assert_refused("Rigify rig with paws.*metarig", ops.retarget, source="Hound")


def test_six_legs_are_left_out_of_a_batch(pony):
    beetle = add_animated_armature("Beetle", walking(CREATURES["beetle"], 1, 30).motion)
    activate(pony)
    for source in (beetle, bpy.data.objects["Hound"]):
        source.select_set(True)
    ops.retarget(clips="SELECTED")
    assert [it.name for it in bpy.data.actions if it.surefoot.job == "retarget"] == ["Hound on Pony"]


def test_a_collapsed_target_gets_the_same_result_again(blender):
    bpy.context.scene.render.fps = 30
    add_animated_armature("Runner", walking(CREATURES["hound"], 1.1, 30, wobble=0.02).motion)
    add_animated_armature("Sleeper", tipped(HOUND, "y", 180, 0.9)[28:])
    activate(rig := add_animated_armature("Capture", collapsed(HOUND.motion)))
    results = []
    for source in ("Runner", "Sleeper", "Runner"):
        ops.retarget(source=source)
        results.append(stage.evaluated(rig, ["Bone.004", *BALLS], FRAMES[:30:5]))
    assert_allclose(results[0], results[2], atol=1e-5)


def test_the_command(pony, tmp_path):
    paths = [str(tmp_path / name) for name in ("hound.bvh", "pony.blend", "result.glb")]
    activate(bpy.data.objects["Hound"])
    ops.export(filepath=paths[0])
    bpy.data.objects.remove(bpy.data.objects["Hound"])
    bpy.ops.wm.save_as_mainfile(filepath=paths[1])
    assert cli.run(["retarget", paths[0], "--onto", paths[1], "-o", paths[2]]) == 0
    stage.new_scene(30)
    balls = stage.evaluated(stage.import_file(tmp_path / "result.glb"), BALLS, FRAMES[1:-1])[..., :3, 3]
    assert np.ptp(balls[..., 1], axis=0).min() > 2 and np.abs(balls[..., 2].min(axis=0)).max() < 0.02


def imported(path):
    ops.import_clips(filepath=str(path))
    return bpy.context.object


def lowest_skin(rig, frames):
    skins = [it for it in rig.children_recursive if it.type == "MESH"]
    return np.min([shown_vertices(skin, frames)[..., 2].min(axis=1) for skin in skins], axis=0)


def test_the_dog_on_the_horse(blender, data):
    dog = imported(data / "bvh/skeletons/dog_quad_walkrun_007.bvh")
    horse = imported(data / "other/game/horse.glb")
    ops.retarget(source=dog.name)
    frames = stage.key_frames(horse)
    assert_holds(
        horse, [f"{bone}_{side}" for bone in ("back_leg_toe", "front_leg_foot") for side in "lr"], frames, 1.1
    )
    assert np.abs(lowest_skin(horse, frames[10:500:35])).max() < 0.015
    # It carries its head as a horse does, and its knees never bend backwards.
    names = ["head", "front_leg_upper_l", "front_leg_lower_l", "front_leg_ankle_l"]
    head, elbow, knee, fetlock = stage.evaluated(horse, names, frames[::8]).swapaxes(0, 1)
    assert np.median(head[:, 2, 3]) == pytest.approx(1.76, abs=0.2)
    left = elbow[:, :3, :3] @ np.array(horse.data.bones[names[1]].matrix_local)[0, :3]
    assert (np.cross((knee - elbow)[:, :3, 3], (fetlock - knee)[:, :3, 3]) * left).sum(axis=1).min() > -0.002


def test_the_horse_dies_on_the_fox(blender, data):
    horse = imported(data / "other/game/horse.glb")
    assign(horse, bpy.data.actions["Death"])
    fox = imported(data / "other/characters/Fox.glb")
    ops.retarget(source=horse.name)
    lowest = lowest_skin(fox, stage.key_frames(fox)[::3])
    assert lowest.min() > -0.6 and lowest[-1] < 0.6  # Its legs are 50 long.
