"""Retarget and Clean Feet on generated Rigify rigs, judged by the bones that deform the skin."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import measures, stage
from support.acting import STROLL, acting, degrees_between
from support.figures import FINGERS, body
from support.rigify import ARMS, LEGS, generated_rig, set_switch
from support.stage import action_of
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.fcurves.curves import every_curve
from surefoot.scene.rig.armature import create_armature

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot
ACT, CONTACTS = acting(replace(STROLL, seconds=1.6))
PLANTS, FRAMES = measures.true_plants(CONTACTS), np.arange(1.0, len(ACT) + 1)
SOURCE_ARMS = [[side + part for part in ("Arm", "ForeArm", "Hand")] for side in ("Left", "Right")]
LIMBS = [name for limb in (*LEGS, *ARMS) for name in limb]


@pytest.fixture
def clip(blender):
    bpy.context.scene.render.fps = 30
    return add_animated_armature("Clip", ACT)


def slide_of(rig):
    return measures.worst_slide(measures.at_human_size(stage.evaluated_legs(rig, FRAMES, LEGS)), PLANTS)


def assert_follows(rig, clip, bones=ARMS, source_bones=SOURCE_ARMS):
    got, wanted = (
        np.diff(stage.evaluated_legs(it, FRAMES[::6], names), axis=2)
        for it, names in ((rig, bones), (clip, source_bones))
    )
    assert degrees_between(got, wanted).max() < 1.5


def assert_switches_freely(rig):
    """Between FK and IK, with and without poles, neither the joints nor the bones' twist may jump."""
    poses = []
    for fk, pole in ((1, False), (0, False), (0, True)):
        set_switch(rig, "IK_FK", fk)
        set_switch(rig, "pole_vector", pole)
        poses.append(stage.evaluated(rig, LIMBS, FRAMES[::4]))
    for pose in poses[1:]:
        assert measures.norm((pose - poses[0])[..., :3, 3]).max() < 0.004 * max(rig.scale)
        assert degrees_between(pose[..., :3, 0], poses[0][..., :3, 0]).max() < 1.5


@pytest.mark.parametrize("fk", [0, 1], ids=["IK", "FK"])
def test_retarget_keys_the_controls_and_both_sets_match(clip, fk):
    rig = generated_rig()
    set_switch(rig, "IK_FK", fk)
    ops.retarget(source="Clip")
    keyed = {curve.data_path.split('"')[1] for curve in every_curve(action_of(rig))}
    assert {"torso", "foot_ik.L", "thigh_fk.L", "thigh_ik_target.L", "hand_ik.R", "forearm_fk.R"} < keyed
    assert not [name for name in keyed if name.startswith(("DEF", "ORG", "MCH"))]
    assert rig.pose.bones["thigh_parent.L"]["IK_FK"] == fk
    assert slide_of(rig) < 0.001
    assert measures.stretch(stage.evaluated_legs(rig, FRAMES, LEGS)) < 0.002
    assert_follows(rig, clip)
    assert_switches_freely(rig)


def test_straight_limbs_match_too_though_the_ik_never_straightens(clip):
    stage.remove_curves(clip, lambda path: "ForeArm" in path)
    for side in ("Left", "Right"):
        clip.pose.bones[f"{side}ForeArm"].rotation_quaternion = (1, 0, 0, 0)
    rig = generated_rig()
    ops.retarget(source="Clip")
    assert_follows(rig, clip)
    assert_switches_freely(rig)


def test_knees_that_rest_slightly_back_bend_forwards_under_fk_and_ik(clip):
    rig = generated_rig(knee_back=0.005)
    ops.retarget(source="Clip")
    wanted = np.diff(stage.evaluated_legs(clip, FRAMES)[:, :, :3], axis=2)
    for fk, pole in ((0, False), (0, True), (1, False)):
        set_switch(rig, "IK_FK", fk)
        set_switch(rig, "pole_vector", pole)
        got = np.diff(stage.evaluated_legs(rig, FRAMES, LEGS)[:, :, :3], axis=2)
        assert degrees_between(got, wanted).mean() < 5 and slide_of(rig) < 0.001


def test_a_rig_that_was_posed_placed_and_switched_to_other_parents(clip):
    rig = generated_rig()
    bones = rig.pose.bones
    rig.location, rig.rotation_euler.z, rig.scale = (1, 2, 3), 2, (3, 3, 3)
    bones["root"].scale, bones["root"].location = (0.5,) * 3, (0.3, 0, 0)
    bones["foot_heel_ik.L"].rotation_euler.x, bones["chest"].rotation_quaternion = 0.5, (0.8, 0.6, 0, 0)
    bones["upper_arm_parent.L"]["IK_parent"], bones["thigh_parent.R"]["IK_parent"] = 4, 2
    bones["upper_arm_parent.R"]["FK_limb_follow"], bones["torso"]["head_follow"] = 1.0, 1.0
    ops.retarget(source="Clip")
    assert slide_of(rig) < 0.001
    assert_follows(rig, clip)
    assert_switches_freely(rig)


def test_fingers_and_head_of_the_full_human(clip):
    rig = generated_rig("human")
    ops.retarget(source="Clip")
    fingers = [[f"DEF-{finger}.0{number}.L" for number in (1, 2, 3)] for finger in ("thumb", "f_ring")]
    assert_follows(
        rig, clip, fingers, [[f"Left{it}{number}" for number in (1, 2, 3)] for it in ("Thumb", "Ring")]
    )
    rest = np.array(rig.data.bones["DEF-spine.006"].matrix_local)[:3, :3]
    got = stage.evaluated(rig, ["DEF-spine.006"], FRAMES[::6])[:, 0, :3, :3] @ rest.T
    source_rest = np.array(clip.data.bones["Head"].matrix_local)[:3, :3]
    assert_allclose(
        got, stage.evaluated(clip, ["Head"], FRAMES[::6])[:, 0, :3, :3] @ source_rest.T, atol=0.02
    )


def test_a_linked_rig_needs_an_override_which_keeps_the_result_and_the_map(clip, tmp_path):
    linked = generated_rig(link=True)
    stage.assert_refused("library override", ops.retarget, source="Clip")
    scene, layer = bpy.context.scene, bpy.context.view_layer
    rig = linked.override_hierarchy_create(scene, layer, do_fully_editable=True)
    stage.activate(rig)
    ops.map_bones(source="Clip")
    rig.surefoot_retarget.pairs["Left Collar"].target = ""
    ops.retarget()
    rig = stage.save_and_reopen(tmp_path)
    assert rig.override_library and slide_of(rig) < 0.001
    pairs = rig.surefoot_retarget.pairs
    assert (pairs["Left Collar"].target, pairs["Left Foot"].target) == ("", "DEF-foot.L")
    assert ops.retarget() == ops.clean_feet() == {"FINISHED"}
    assert_switches_freely(rig)


def test_a_control_rig_as_the_source(clip):
    rig = generated_rig()
    ops.retarget(source="Clip")
    target = create_armature("Hero", body(FINGERS))
    ops.retarget(source=rig.name)
    assert measures.worst_slide(stage.evaluated_legs(target, FRAMES), PLANTS) < 0.001
    assert_follows(target, clip, SOURCE_ARMS)


def skating_rig(fk):
    rig = generated_rig()
    set_switch(rig, "IK_FK", fk)
    ops.retarget(source="Clip")
    drift = stage.curve_of(rig, 'pose.bones["root"].location', 0)
    for frame in FRAMES:
        drift.keyframe_points.insert(frame, 0.004 * frame)
    assert slide_of(rig) > 0.03
    return rig


@pytest.mark.parametrize("fk", [0, 1], ids=["IK", "FK"])
def test_clean_feet_keys_the_controls(clip, fk):
    rig = skating_rig(fk)
    ops.clean_feet()
    assert slide_of(rig) < 0.001
    assert_switches_freely(rig)
    ops.clean_feet(correct_root=False)
    assert slide_of(rig) < 0.002
    assert len([action for action in bpy.data.actions if action.surefoot.job == "clean_feet"]) == 1


def test_clean_feet_changes_nothing_outside_its_range(clip):
    rig = skating_rig(0)
    before = stage.evaluated(rig, LIMBS, FRAMES)
    ops.clean_feet(frame_start=20, frame_end=48)
    change = np.abs(stage.evaluated(rig, LIMBS, FRAMES) - before).max(axis=(1, 2, 3))
    assert change[:19].max() < 1e-4 and change.max() > 0.005
