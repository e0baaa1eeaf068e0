"""Animals through the operators, measured on the pose that Blender evaluates."""

import bpy
import numpy as np
import pytest
from scipy import ndimage

from support import measures, stage
from support.creatures import CREATURES, walking
from support.figures import rebuilt
from support.graph_stage import add_curve, whole_frames
from support.measures import norm
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.fcurves.contact_curves import read_contacts
from surefoot.scene.fcurves.curves import assign

pytestmark = pytest.mark.usefixtures("blender")
ops = bpy.ops.surefoot

DOG = {
    "Left": ["b_LeftLegUpper", "b_LeftLeg", "b_LeftLeg1", "b_LeftAnkle", "b_LeftToe"],
    "Right": ["b_RightLegUpper", "b_RightLeg", "b_RightLeg1", "b_RightAnkle", "b_RightToe"],
    "Front Left": ["b_LeftArm", "b_LeftForeArm", "b_LeftHand", "b__LeftFinger"],
    "Front Right": ["b_RightArm", "b_RightForeArm", "b_RightHand", "b_RightFinger"],
}
FOX = {
    "Left": ["b_LeftLeg01_015", "b_LeftLeg02_016", "b_LeftFoot01_017", "b_LeftFoot02_018"],
    "Right": ["b_RightLeg01_019", "b_RightLeg02_020", "b_RightFoot01_021", "b_RightFoot02_022"],
    "Front Left": ["b_LeftUpperArm_09", "b_LeftForeArm_010", "b_LeftHand_011"],
    "Front Right": ["b_RightUpperArm_06", "b_RightForeArm_07", "b_RightHand_08"],
}


def played(rig, legs, frames, tails=False):
    """By leg, (frames, joints, 3) on a mean thigh and shin of 0.85 m. With `tails`, the last bone's too."""
    names = [name for bones in legs.values() for name in bones]
    matrices, joints = dict(zip(names, stage.evaluated(rig, names, frames).swapaxes(0, 1), strict=True)), {}
    for leg, bones in legs.items():
        tail = matrices[bones[-1]] @ (0, rig.data.bones[bones[-1]].length, 0, 1)
        joints[leg] = np.stack([*(matrices[name][..., 3] for name in bones), *[tail] * tails], axis=1)[
            ..., :3
        ]
    size = np.mean([norm(np.diff(leg[0, :3], axis=0)).sum() for leg in joints.values()])
    return {leg: points * 0.85 / size for leg, points in joints.items()}


def worst_slide(joints, planted, in_place=False):
    """Of the stiller of each leg's last two joints, step by step. In place, over one even treadmill."""
    steps = [
        np.diff(joints[leg][stay, -2:, :2], axis=0) for leg in joints for stay in measures.runs(planted[leg])
    ]
    treadmill = np.median(np.concatenate(steps)[:, -1], axis=0) * in_place
    return max(norm(stay - treadmill).min(axis=1).sum() for stay in steps)


def assert_no_pop(after, before, rate):
    assert max(measures.added_jerk(after[leg], before[leg], rate) for leg in after) < 0.003 * max(
        1, 120 / rate
    )


def balls_down(rig, legs, frames):
    contacts = read_contacts(rig, stage.action_of(rig), frames)
    return {leg: contacts.of(leg, "Ball") for leg in legs}


def assert_steps_hold(rig, legs, fewest, tails=False):
    frames = whole_frames(rig)
    planted = balls_down(rig, legs, frames)
    assert all(len(measures.runs(flags)) >= fewest for flags in planted.values())
    assert worst_slide(played(rig, legs, frames, tails), planted) < 0.003


@pytest.mark.parametrize(("name", "in_place"), [*((name, False) for name in CREATURES), ("hound", True)])
def test_generated_animals_stop_skating(name, in_place):
    truth = walking(CREATURES[name], seconds=1.9, skate=0.15, in_place=in_place, wobble=0.02)
    rig, tails = add_animated_armature(name, truth.motion), name == "beetle"
    frames, planted = stage.key_frames(rig), {k: ndimage.binary_erosion(v) for k, v in truth.planted.items()}
    before = played(rig, truth.bones, frames, tails)
    ops.clean_feet()
    after = played(rig, truth.bones, frames, tails)
    assert [leg.name for leg in rig.surefoot.legs] == list(truth.bones)
    assert worst_slide(after, planted, in_place) < 0.003 < worst_slide(before, planted, in_place) / 3
    assert_no_pop(after, before, 60)
    contacts = read_contacts(rig, stage.action_of(rig), frames)
    assert name == "walker" or not any(contacts.of(leg, "Heel").any() for leg in truth.bones)


def test_a_rig_with_no_limb_on_the_ground_is_refused():
    truth = walking(CREATURES["hound"], seconds=1)
    add_animated_armature("Snake", rebuilt(truth.motion, drop=np.concatenate([*truth.bones.values()])))
    stage.assert_refused("no limbs reach the ground.*choose their bones")


def test_six_legs_loop_and_follow_a_path():
    truth = walking(CREATURES["beetle"], seconds=2.5, skate=0.1)
    rig = add_animated_armature("Beetle", truth.motion)
    source = stage.action_of(rig)
    ops.make_loop()
    assert_steps_hold(rig, truth.bones, 1, tails=True)
    assign(rig, source)
    ops.build_graph()
    ops.follow_path(curve=add_curve([(0, 0, 0), (0, -1, 0), (0.5, -2, 0)], "NURBS").name)
    assert_steps_hold(rig, truth.bones, 3, tails=True)


def test_the_dog_is_cleaned_looped_and_mirrored(data):
    stage.new_scene(24)
    rig = stage.import_file(data / "bvh/skeletons/dog_quad_walkrun_007.bvh")
    source, frames = stage.action_of(rig), stage.key_frames(rig)
    before = played(rig, DOG, frames)
    ops.clean_feet()
    after = played(rig, DOG, frames)

    # Beyond doubt down, from the walk to the gallop: the paw is under 15% of the body's speed.
    def speed(path, seconds):
        return 120 * norm(np.gradient(ndimage.gaussian_filter1d(path, 120 * seconds, axis=0), axis=0))

    slow = np.maximum(0.2, 0.15 * speed(before["Left"][:, 0], 0.1))
    evident = {
        leg: ndimage.binary_erosion(speed(before[leg][:, -2:], 0.015).min(axis=1) < slow, iterations=3)
        for leg in DOG
    }
    assert all(len(measures.runs(flags)) >= 7 for flags in evident.values())
    assert worst_slide(after, evident) < 0.003 < worst_slide(before, evident) / 5
    planted = balls_down(rig, DOG, frames)
    assert worst_slide(after, planted) < 0.003 and all(
        len(measures.runs(it)) >= 10 for it in planted.values()
    )
    assert_no_pop(after, before, 120)

    assign(rig, source)
    ops.make_loop()
    assert_steps_hold(rig, DOG, 1)
    assign(rig, source)
    ops.build_graph()
    rig.surefoot_graph.clips[0].mirror = True
    ops.build_graph()
    ops.random_walk(seconds=4, seed=1)
    assert_steps_hold(rig, DOG, 5)


def cleaned_fox(data, clip):
    """The rig, its frames, and its legs before and after."""
    stage.new_scene(24)
    rig = stage.import_file(data / "other/characters/Fox.glb")
    (action,) = (it for it in bpy.data.actions if it.name.startswith(clip))  # Blender 4.2 adds a suffix.
    assign(rig, action)
    frames = np.arange(round(action.frame_range[1]) + 1.0)
    before = played(rig, FOX, frames)
    ops.clean_feet()
    return rig, frames, before, played(rig, FOX, frames)


def test_the_fox_keeps_pace_with_its_treadmill(data):
    rig, frames, before, after = cleaned_fox(data, "Walk")
    planted = balls_down(rig, FOX, frames)
    assert all(planted[leg].sum() >= 5 for leg in FOX)
    assert worst_slide(after, planted, True) < 0.003 < worst_slide(before, planted, True) / 10
    assert_no_pop(after, before, 24)


def test_paws_that_agree_on_no_pace_are_not_forced_to_one(data):
    rig, _, before, after = cleaned_fox(data, "Run")
    assert "on a treadmill" in stage.action_of(rig).surefoot.summary
    assert (
        max(norm((after[leg] - after[leg][:, :1]) - (before[leg] - before[leg][:, :1])).max() for leg in FOX)
        < 0.12
    )
    assert_no_pop(after, before, 24)


def test_the_fox_follows_a_path(data):
    stage.new_scene(24)
    rig = stage.import_file(data / "other/characters/Fox.glb")
    ops.build_graph()
    for clip in rig.surefoot_graph.clips:
        clip.mirror = True
    ops.build_graph()
    ops.follow_path(curve=add_curve([(0, 0, 0), (0, -200, 0), (100, -400, 0)], "NURBS").name)
    assert_steps_hold(rig, FOX, 2)
