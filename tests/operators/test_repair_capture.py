"""Repair Capture's operator, by what Blender itself evaluates."""

import bpy
import numpy as np
import pytest

from support import measures, one_camera, stage
from support.acting import acting
from surefoot import cli
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.fcurves.contact_curves import read_contacts
from surefoot.solvers.animation import Motion, concatenate
from surefoot.solvers.character.humanoid import find_character
from surefoot.solvers.sample_walk import LEGS, Gait

WALK, CONTACTS = acting(Gait(seconds=3, rate=30))
BODY = find_character(WALK.skeleton, LEGS)
pytestmark = pytest.mark.usefixtures("blender")


def add_capture(fps=30, rotation_mode="XYZ"):
    """Upside down, in centimetres, after a T-pose, with hips that never travel and an arm that flips."""
    stage.new_scene(fps)
    flipped = one_camera.with_twist_flip(one_camera.with_wobble(WALK, BODY, 1), BODY.arms[0], range(30, 45))
    spoilt = one_camera.tilted(one_camera.pinned(flipped, BODY), (170, 0, 0))
    rig = add_animated_armature(
        "Capture", concatenate([Motion.at_rest(WALK.skeleton, 1, 30), spoilt]), rotation_mode
    )
    rig.scale = (100,) * 3
    stage.action_of(rig).surefoot.capture_rate = 30
    return rig


@pytest.mark.parametrize(("fps", "rotation_mode"), [(30, "XYZ"), (24, "QUATERNION")])
def test_a_capture_ends_upright_planted_and_in_true_time(fps, rotation_mode):
    rig = add_capture(fps, rotation_mode)
    source = stage.action_of(rig)
    keys = stage.keys(source)
    assert bpy.ops.surefoot.repair_capture(leg_length=0.85) == {"FINISHED"}
    result, frames = stage.action_of(rig), stage.key_frames(rig)
    assert result.surefoot.source == source and stage.keys(source) == keys
    assert len(frames) == int((len(WALK) - 1) * fps / 30) + 1

    legs, contacts = stage.evaluated_legs(rig), read_contacts(rig, result, frames)
    plants = [
        (side, it) for side, leg in enumerate(LEGS) for it in measures.runs(contacts.of(leg.name, "Ball"))
    ]
    assert len(plants) >= 5 and measures.worst_slide(legs, plants) < 0.003
    assert np.abs(measures.plant_heights(legs, plants)).max() < 0.015
    assert legs[:, :, 0, 2].mean() == pytest.approx(0.87, abs=0.05)
    assert measures.norm(legs[-1, 0, 0] - legs[0, 0, 0]) == pytest.approx(3.2, rel=0.1)
    arm = stage.evaluated(rig, ["LeftArm"])[:, 0, :3, :3]
    assert np.abs(np.diff(arm, axis=0)).max() < 0.4 * np.abs(arm).max()
    for remark in (
        "T-pose dropped",
        "to stand upright",
        "1 twist flip",
        "travel rebuilt",
        "worst slide",
        "moved by up to",
    ):
        assert remark in result.surefoot.summary


def test_it_starts_again_from_its_source_but_keeps_edits():
    rig = add_capture()
    source = stage.action_of(rig)
    bpy.ops.surefoot.repair_capture(leg_length=0.85)
    first = stage.evaluated_legs(rig)
    bpy.ops.surefoot.repair_capture()
    assert len(bpy.data.actions) == 2 and stage.action_of(rig).surefoot.source == source
    assert np.abs(stage.evaluated_legs(rig) - first).max() < 0.002

    edited = stage.action_of(rig)
    stage.curve_of(rig, 'pose.bones["Head"].rotation_euler').keyframe_points[20].co.y += 0.1
    bpy.ops.surefoot.repair_capture()
    assert stage.action_of(rig).surefoot.source == edited


@pytest.mark.parametrize("way", [1, -1])
def test_a_held_pose_at_an_end_is_dropped_unless_the_poses_are_to_stay(way):
    stage.new_scene(30)
    run = acting(Gait(seconds=2, rate=30, stride=2.6, period=0.7, stance=0.25))[0]
    rig = add_animated_armature("Capture", run[np.minimum(np.arange(80), 50)[::way]], "XYZ")
    stage.action_of(rig).surefoot.capture_rate = 30
    bpy.ops.surefoot.repair_capture()
    result, legs = stage.action_of(rig), stage.evaluated_legs(rig)
    assert 42 <= len(legs) <= 51 and tuple(result.frame_range) == (1, len(legs))
    assert measures.norm(np.diff(legs[:, 0, 0], axis=0)).min() > 0.05
    assert (
        f"{80 - len(legs)} frames dropped" in result.surefoot.summary
        and "T-pose" not in result.surefoot.summary
    )
    bpy.ops.surefoot.repair_capture(fix_poses=False)
    assert len(stage.key_frames(rig)) == 80


def test_other_curves_are_carried_over():
    rig = add_capture()
    rig["Blink"] = 0.0
    for frame, value in ((12, 0.0), (42, 1.0)):
        rig["Blink"] = value
        rig.keyframe_insert('["Blink"]', frame=frame)
    bpy.ops.surefoot.repair_capture()
    assert [tuple(it.co) for it in stage.curve_of(rig, '["Blink"]').keyframe_points] == [(11, 0), (41, 1)]


def test_a_rig_whose_keys_would_not_show_is_refused():
    rig = add_capture()
    rig.pose.bones["LeftForeArm"].constraints.new("COPY_ROTATION").target = stage.add_empty()
    stage.assert_refused("is a control rig", bpy.ops.surefoot.repair_capture)


def test_the_command_repairs_a_folder(tmp_path, workers):
    rig = add_capture()
    (tmp_path / "in").mkdir()
    rig.scale = (1, 1, 1)
    bpy.ops.surefoot.export(filepath=str(tmp_path / "in/take.bvh"))
    assert cli.run(["repair", str(tmp_path / "in"), "-o", str(tmp_path / "out"), "--capture-rate", "25"]) == 0
    assert (tmp_path / "out/repair-report.html").exists()
    stage.new_scene(25)
    bpy.ops.surefoot.import_clips(filepath=str(tmp_path / "out/take.bvh"))
    legs = stage.evaluated_legs(bpy.context.object)
    assert len(legs) == len(WALK) and stage.action_of(
        bpy.context.object
    ).surefoot.capture_rate == pytest.approx(25)
    assert np.abs(legs[:, :, 3, 2].min(axis=1)).max() < 0.05 and np.ptp(legs[:, 0, 0, 1]) > 2.5
