"""Hands, knees, elbows and the user's own contact points."""

import bpy
import numpy as np
import pytest
from mathutils import Vector

from support import hard_clips, measures, stage
from support.characters import add_bone, add_lean
from support.hard_clips import RATE
from support.stage import action_of, assert_refused
from surefoot.scene.fcurves.contact_curves import read_contacts

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot
SIDES = ("Left", "Right")


def add_crawler(**settings):
    bpy.context.scene.render.fps = RATE
    rig = add_lean("Crawler", hard_clips.on_all_fours(**settings))
    action_of(rig).surefoot.capture_rate = RATE
    return rig


def paths(rig, names, frames=None, offset=(0, 0, 0)):
    return (stage.evaluated(rig, names, frames) @ (*offset, 1))[..., :3]


def slides(points):
    return measures.norm(np.ptp(points[..., :2], axis=0))


@pytest.mark.parametrize("elbows", [False, True])
def test_hands_knees_and_toes_are_found_and_held_together(elbows):
    rig = add_crawler(elbows=elbows)
    joints = [side + part for side in SIDES for part in ("Hand", "Leg", "ToeBase", *["ForeArm"] * elbows)]
    before = paths(rig, joints)
    assert slides(before).min() > 0.03
    ops.clean_feet()
    after = paths(rig, joints)
    assert slides(after).max() < 0.003
    assert np.ptp(after[..., 2], axis=0).max() < (0.02 if elbows else 0.005)
    assert measures.added_jerk(after, before, RATE) < 0.012
    assert "Left Hand, Left Knee, Right" in action_of(rig).surefoot.summary
    assert ("Elbow" in action_of(rig).surefoot.summary) == elbows


def test_a_hand_holds_on_a_ground_too():
    rig, plants = stage.add_walk()
    bpy.ops.mesh.primitive_plane_add(size=30, rotation=(-0.15, 0, 0))
    stage.activate(rig)
    ops.detect_contacts()
    ops.clean_feet(ground="Plane")
    ops.plant(point="Right Hand", frame_start=60, frame_end=72)
    ops.clean_feet()
    assert "on the ground mesh" in action_of(rig).surefoot.summary
    assert measures.norm(np.ptp(paths(rig, ["RightHand"], range(60, 73)), axis=0)) < 0.003
    assert measures.worst_slide(stage.evaluated_legs(rig), plants) < 0.003


def test_a_released_hand_stays_released_and_a_walk_gets_no_hand_curves():
    rig = add_crawler()
    ops.detect_contacts()
    ops.release(point="Left Hand", frame_start=1, frame_end=60)
    ops.clean_feet()
    left, right = slides(paths(rig, ["LeftHand", "RightHand"]))
    assert right < 0.003 < 0.02 < left
    walk, _ = stage.add_walk()
    ops.clean_feet()
    assert {point.part for point in read_contacts(walk, action_of(walk), np.ones(1)).points} == {
        "Heel",
        "Ball",
    }


def test_a_hand_can_be_planted_on_a_rail_in_passing():
    rig, plants = stage.add_walk()
    ops.detect_contacts()
    ops.plant(point="Right Hand", frame_start=60, frame_end=72)
    ops.clean_feet()
    assert slides(paths(rig, ["RightHand"], range(60, 73))) < 0.003
    assert measures.worst_slide(stage.evaluated_legs(rig), plants) < 0.003
    ops.plant(point="Right Hand", frame_start=20, frame_end=160)
    ops.clean_feet()
    assert action_of(rig).surefoot.plants["Right Hand"].miss > 0.1
    assert "out of reach" in action_of(rig).surefoot.summary


def test_an_arm_that_a_constraint_moves_does_not_stop_the_feet():
    rig = add_crawler()
    rig.pose.bones["LeftForeArm"].constraints.new("IK").target = stage.add_empty()
    rig.pose.bones["LeftForeArm"].constraints[0].chain_count = 2
    ops.clean_feet()
    assert "also held: Left Knee, Right Hand" in action_of(rig).surefoot.summary


def add_tail(rig):
    for number, head in enumerate([(0, 0.1, 0.9), (0, 0.1, 0.6), (0, -0.1, 0.45)]):
        add_bone(rig, f"Tail {number}", f"Tail {number - 1}" if number else "Hips", head)


@pytest.mark.parametrize("bone", ["Tail 2", "LeftHand", "LeftLeg", "RightUpLeg"])
def test_a_point_on_any_limb_is_held_after_renaming_and_saving(bone, tmp_path):
    rig = add_crawler()
    add_tail(rig)
    offset = (0.02, 0.8 * rig.data.bones[bone].length, 0.01)
    bpy.context.view_layer.update()
    bpy.context.scene.cursor.location = rig.pose.bones[bone].matrix @ Vector(offset)
    ops.add_contact_point(bone=bone, name='My "pad"', place="CURSOR")
    ops.detect_contacts()
    for name in ("Left Hand", "Left Knee", "Right Knee"):
        ops.release(point=name, frame_start=1, frame_end=60)
    ops.release(leg="Left", frame_start=1, frame_end=60)
    ops.plant(point='My "pad"', frame_start=1, frame_end=60)
    if bone == "Tail 2":
        rig.data.bones[bone].name = bone = "Tip"
    rig = stage.save_and_reopen(tmp_path)
    assert slides(paths(rig, [bone], offset=offset)) > 0.03
    ops.clean_feet()
    assert slides(paths(rig, [bone], offset=offset)) < 0.003
    ops.remove_contact_point(name='My "pad"')
    ops.clean_feet()
    assert "pad" not in action_of(rig).surefoot.summary


def test_bad_points_are_refused():
    rig = add_crawler()
    ops.detect_contacts()
    rig.data.bones.active = None
    for message, settings in (
        ("No bone is active", {}),
        ('no bone "Wing"', {"bone": "Wing"}),
        ("not on a limb", {"bone": "Head"}),
        ("further down", {"bone": "LeftUpLeg", "place": "HEAD"}),
        ("is taken", {"bone": "LeftHand", "name": "Left Hand"}),
        ("is taken", {"bone": "LeftHand", "name": "Left Heel"}),
        ("too long", {"bone": "LeftHand", "name": "é" * 40}),
    ):
        assert_refused(message, ops.add_contact_point, **settings)
    assert_refused("choose from Left Knee", ops.plant, point="Nose")
    assert_refused("add one first", ops.remove_contact_point, name="Nose")


def test_a_recorded_knee_that_lands_before_its_toes_is_held_without_a_pop(data):
    rig = stage.import_file(data / "bvh/skeletons/cmu_max_metres_131_01.bvh")
    frames, leg = np.arange(350.0, 430), ["LeftKnee", "LeftAnkle", "LeftToe"]
    before = paths(rig, leg, frames)
    ops.clean_feet()
    after, down = paths(rig, leg, frames), before[:, 0, 2] < before[:, 0, 2].min() + 0.002
    assert slides(after[down, 0]) < 0.003 < 0.01 < slides(before[down, 0])
    assert measures.added_jerk(after, before, 120) < 0.002


@pytest.mark.parametrize("ground", ["", "Plane"])
def test_the_hands_of_a_recorded_cartwheel_are_held(data, ground):
    bpy.ops.mesh.primitive_plane_add(size=20)
    rig = stage.import_file(data / "bvh/cmu_misc/49_06.bvh", global_scale=0.056444)
    frames, arms = (
        np.arange(180.0, 350),
        [side + part for part in ("Hand", "ForeArm", "Arm", "Leg") for side in SIDES],
    )
    before = paths(rig, arms, frames)
    ops.clean_feet(ground=ground)
    after, feet = paths(rig, arms, frames), paths(rig, ["LeftToeBase", "RightToeBase"], frames)
    (upside_down,) = measures.runs(feet[..., 2].min(axis=1) > 0.75)
    assert slides(before[upside_down, :2]).min() > 0.1
    assert slides(after[upside_down, :2]).max() < 0.003
    assert measures.added_jerk(after, before, 120) < 0.003


def test_an_arm_that_is_hidden_by_a_scale_of_zero_does_not_stop_the_feet():
    rig = add_crawler()
    rig.pose.bones["LeftForeArm"].scale = 0, 0, 0
    ops.clean_feet()
    assert "also held: Left Knee, Right Hand" in action_of(rig).surefoot.summary
