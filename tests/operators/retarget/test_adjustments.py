"""The retarget pose, the offsets and the touch curves, by Blender's own poses and skins."""

import json

import bpy
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import KDTree

from support import flesh, measures, stage
from support.acting import degrees_between
from support.characters import shown_vertices
from support.flesh import BROAD, PERFORMER, Flesh
from support.retargeting import ARM, FRAMES, HERO, PLANTS
from support.stage import action_of, activate, path_of
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.jobs.retarget.presets import preset_path
from surefoot.scene.rig.armature import create_armature

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot
CLAP = "Left Hand on Right Hand"


def adjust(rig, **settings):
    for name, value in settings.items():
        setattr(rig.surefoot_retarget.adjustments, name, value)


def retargeted(rig, bones, **settings):
    """(frames, bones, 4, 4)."""
    adjust(rig, **settings)
    ops.retarget(source="Clip")
    return stage.evaluated(rig, bones, FRAMES)


def stout_with(motion, girth=1.7):
    bpy.context.scene.render.fps = flesh.RATE
    add_animated_armature("Clip", motion)
    rig, build = create_armature("Stout", BROAD), Flesh(BROAD, girth)
    return rig, build, build.add_to(rig)


def gap(build, skin, frame, bone="LeftHand", other="RightHand"):
    (points,) = shown_vertices(skin, [frame])
    return KDTree(points[build.owners == bone]).query(points[build.owners == other])[0].min()


def touch_curves(rig):
    return {path[9:-2] for path, _ in stage.keys(action_of(rig)) if path.startswith('["Touch: ')}


@pytest.mark.parametrize("stride", [0.7, 1.25])
def test_stride_scales_the_travel_and_the_feet_still_hold(hero, stride):
    usual, scaled = (retargeted(hero, ["Hips"], stride=it)[[0, -1], 0, :2, 3] for it in (1, stride))
    assert_allclose(np.diff(scaled, axis=0), stride * np.diff(usual, axis=0), atol=0.01)
    assert measures.worst_slide(measures.at_human_size(stage.evaluated_legs(hero, FRAMES)), PLANTS) < 0.002


def test_the_hips_move_and_the_feet_stay(hero):
    usual, lower = (
        retargeted(hero, ["Hips", "LeftFoot"], hips=it)[..., :3, 3] for it in ((0, 0, 0), (0, 0, -0.06))
    )
    assert_allclose(lower - usual, np.broadcast_to([(0, 0, -0.06), (0, 0, 0)], usual.shape), atol=0.003)


def test_arm_spacing_widens_both_arms_and_the_shoulders_leave_their_directions(hero):
    bones = ["LeftArm", "LeftForeArm", "RightArm", "RightForeArm"]
    usual, shrugged = (retargeted(hero, bones, shoulders_up=it)[..., :3, 3] for it in (0, 0.3))
    assert (shrugged - usual)[:, ::2, 2].min() > 0.03
    assert degrees_between(*(it[:, 1::2] - it[:, ::2] for it in (usual, shrugged))).max() < 0.1
    wider = retargeted(hero, bones, shoulders_up=0, arm_spacing=0.3)[..., :3, 3]
    assert (
        np.linalg.norm(wider[:, 1] - wider[:, 3], axis=1)
        > np.linalg.norm(usual[:, 1] - usual[:, 3], axis=1) + 0.03
    ).all()


def test_the_head_nods_by_its_offset(hero):
    usual, nodded = (retargeted(hero, ["Head"], head=it)[:, 0, :3, :3] for it in ((0, 0, 0), (0.2, 0, 0)))
    assert_allclose((usual.swapaxes(1, 2) @ nodded)[:, 2, 1], np.sin(0.2), atol=1e-3)


def test_an_edited_retarget_pose_is_added_to_the_clip_and_saved_with_the_map(hero, tmp_path):
    ops.map_bones(source="Clip")
    usual, result = retargeted(hero, ARM), action_of(hero)
    ops.edit_retarget_pose()
    assert_allclose(np.diff(stage.evaluated(hero, ARM, [1])[0, :, :3, 3], axis=0)[:, 1:], 0, atol=1e-4)
    stage.assert_refused("being edited", ops.retarget, source="Clip")
    hero.pose.bones["LeftForeArm"].rotation_quaternion = (np.cos(0.15), 0, 0, -np.sin(0.15))
    ops.apply_retarget_pose()
    assert action_of(hero) == result and not any("Retarget pose" in it.name for it in bpy.data.actions)
    assert hero.surefoot_retarget.adjustments.pose.keys() == ["Left Forearm"]

    edited = retargeted(hero, ARM, stride=1.1, floor=0.5)
    turns = degrees_between(*(np.diff(it[..., :3, 3], axis=1) for it in (usual, edited)))
    assert_allclose(turns, np.broadcast_to([0, np.degrees(0.3)], turns.shape), atol=0.2)
    ops.save_bone_map(name="Adjusted")
    twin = create_armature("Twin", HERO)
    ops.map_bones(source="Clip", preset="Adjusted")
    assert_allclose(retargeted(twin, ARM), edited, atol=1e-4)
    assert twin.surefoot_retarget.adjustments.floor == 0.5
    ops.reset_retarget_pose()
    assert_allclose(retargeted(twin, ARM, stride=1), usual, atol=1e-4)


def test_a_map_with_a_wrong_adjustment_changes_nothing(hero):
    ops.map_bones(source="Clip")
    ops.save_bone_map(name="Wrong")
    table = json.loads(preset_path("Wrong").read_text())
    preset_path("Wrong").write_text(json.dumps(table | {"adjustments": {"stride": 0.5, "hips": "low"}}))
    adjust(hero, stride=1.25)
    stage.assert_refused("is no bone map", ops.map_bones, source="Clip", preset="Wrong")
    assert hero.surefoot_retarget.adjustments.stride == 1.25


def test_touches_are_curves_whose_edits_last_through_every_later_retarget(tmp_path):
    rig, build, skin = stout_with(flesh.clapping())
    ops.retarget(source="Clip")
    assert touch_curves(rig) == {CLAP} and max(gap(build, skin, it) for it in (16, 46)) < 0.025
    ops.release_touch(touch=CLAP, frame_start=35, frame_end=60)
    stage.assert_refused("no touch", ops.hold_touch, touch="Left Hand on Moon")
    stage.save_and_reopen(tmp_path)
    skin = bpy.data.objects["Flesh"]
    for _ in range(2):
        ops.retarget(source="Clip")
        assert gap(build, skin, 16) < 0.025 and gap(build, skin, 46) > 0.1


def test_mirror_takes_a_touch_to_the_other_side():
    rig, *_ = stout_with(flesh.hand_on("Head"))
    ops.retarget(source="Clip")
    ops.mirror_clip()
    assert touch_curves(rig) == {"Right Hand on Head"}


def test_two_characters_are_retargeted_together():
    offer = flesh.reaching(
        flesh.holding({"RightForeArm": (0, 0, 70)}), Right=((-0.025, -0.33, 1.15), flesh.AHEAD)
    )
    other = add_animated_armature("Other", offer)
    other.location.y, other.rotation_euler.z = -0.78, np.pi
    second = create_armature("Second", HERO)
    second.location.x = 5
    first, *_ = stout_with(offer)
    stage.assert_refused("no source of its own", ops.retarget, source="Clip", partner="Second")
    first.surefoot_retarget.source, first.surefoot_retarget.partner = bpy.data.objects["Clip"], second
    second.surefoot_retarget.source = other
    ops.retarget()
    assert np.linalg.norm(path_of(first, "RightHand") - path_of(second, "RightHand"), axis=1).max() < 0.2
    assert action_of(second).name == "Other on Second"


def test_clean_feet_takes_a_kneeling_body_s_hands_out_of_the_floor():
    on_all_fours = {
        "Hips": (80, 0, 0),
        "*UpLeg": (-80, 0, 0),
        "*Leg": (90, 0, 0),
        "*Foot": (70, 0, 0),
        "*Arm": (0, 0, -80),
    }
    build = Flesh(PERFORMER)
    motion = flesh.holding(on_all_fours)
    motion = flesh.lowered(motion, build.lowest(motion)[0] - build.lowest(motion, ["LeftLeg"])[0])
    bpy.context.scene.render.fps = flesh.RATE
    skin = build.add_to(add_animated_armature("Clip", motion))
    before = shown_vertices(skin, [30])[0, :, 2].min()
    ops.clean_feet(floor="HEIGHT")
    assert before < -0.04 and shown_vertices(skin, [30])[0, :, 2].min() == pytest.approx(0, abs=0.006)


def test_a_free_hand_stays_on_the_hip_while_a_pin_bends_the_body():
    bpy.context.scene.render.fps = flesh.RATE
    rig = add_animated_armature("Clip", flesh.hand_on("Hips"))

    def on_hips():
        hips, hand = stage.evaluated(rig, ["Hips", "LeftHand"], [30])[0]
        return np.linalg.inv(hips) @ hand @ (0.06, 0, 0, 1)

    before, place = on_hips(), path_of(rig, "RightHand", [30])[0] + (-0.35, -0.5, -0.2)
    ops.add_pin(bone="RightHand", frame_start=30, location=place)
    ops.solve_pins()
    without_a_skin = np.linalg.norm(on_hips() - before)
    Flesh(PERFORMER).add_to(rig)
    activate(rig)
    ops.solve_pins()
    assert np.linalg.norm(on_hips() - before) < without_a_skin / 4
    assert np.linalg.norm(path_of(rig, "RightHand", [30]) - place) < 0.001
