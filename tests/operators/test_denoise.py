import re

import bpy
import numpy as np
import pytest

from support import measures, rigify, stage
from support.characters import write_placement
from support.figures import named_skeleton
from support.noise import jittered
from support.stage import action_of
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.fcurves.contact_curves import read_contacts, write_contacts
from surefoot.scene.fcurves.curves import every_curve, get_points, set_points
from surefoot.scene.fcurves.cycles import make_repeat
from surefoot.scene.results.results import unedited_result
from surefoot.solvers.animation import Motion
from surefoot.solvers.sample_walk import Gait, sample_walk

pytestmark = pytest.mark.usefixtures("blender")
WALK, CONTACTS = sample_walk(Gait(seconds=2))
FRAMES = np.arange(1.0, len(WALK) + 1)


def denoise(**settings):
    assert bpy.ops.surefoot.denoise(**settings) == {"FINISHED"}


def joints(rig):
    return stage.evaluated(rig, WALK.skeleton.names, FRAMES)[..., :3, 3]


def error(rig, truth):
    return measures.norm(joints(rig) - truth).mean()


def changed_paths(before, rig):
    after = stage.keys(action_of(rig))
    return {path for path, index in after if before.get((path, index)) != after[path, index]}


def select(rig, *names):
    for bone in rig.pose.bones:
        (bone if hasattr(bone, "select") else bone.bone).select = bone.name in names


def shake(curve, offsets):
    points = get_points(curve)
    points[:, 1] += offsets
    set_points(curve, "co", points)
    curve.id_data.update_tag()


@pytest.mark.parametrize("rotation_mode", ["QUATERNION", "AXIS_ANGLE", "ZXY"])
def test_writes_a_new_action_with_less_noise(rotation_mode):
    truth = joints(add_animated_armature("True", WALK))
    rig = add_animated_armature("Noisy", jittered(WALK), rotation_mode)
    if rotation_mode == "ZXY":
        shake(stage.curve_of(rig, 'pose.bones["Hips"].rotation_euler'), 2 * np.pi * (FRAMES // 25))
    source, keys, before = action_of(rig), stage.keys(action_of(rig)), error(rig, truth)
    denoise()
    assert error(rig, truth) < 0.4 * before
    assert action_of(rig) != source and stage.keys(source) == keys
    assert np.array_equal(stage.key_frames(rig), FRAMES)
    assert re.search(r'° of jitter.*worst slide.*" moved by up to', action_of(rig).surefoot.summary)
    if rotation_mode == "ZXY":
        assert max(np.ptp(np.diff(get_points(curve)[:, 1])) for curve in every_curve(action_of(rig))) < 1


@pytest.mark.parametrize("settings", [{}, {"strength": 4}, {"frame_start": 30, "frame_end": 80}])
def test_cleaned_feet_stay_locked_and_contacts_are_carried_over(settings):
    rig = add_animated_armature("Noisy", jittered(WALK, 0.3))
    write_contacts(rig, CONTACTS, FRAMES)
    bpy.ops.surefoot.clean_feet()
    plants = measures.true_plants(CONTACTS)
    before, keys = measures.worst_slide(stage.evaluated_legs(rig), plants), stage.keys(action_of(rig))
    denoise(**settings)
    assert 'pose.bones["Hips"].rotation_quaternion' in changed_paths(keys, rig)
    assert measures.worst_slide(stage.evaluated_legs(rig), plants) < before + 0.0001
    assert np.array_equal(read_contacts(rig, action_of(rig), FRAMES).planted, CONTACTS.planted)


def test_a_rerun_starts_from_the_source_and_keeps_edited_contacts():
    rig = add_animated_armature("Noisy", jittered(WALK))
    source = action_of(rig)
    write_contacts(rig, CONTACTS, FRAMES)
    denoise(strength=1)
    first = stage.keys(action_of(rig))
    denoise(strength=3)
    assert changed_paths(first, rig)
    denoise(strength=1)
    assert not changed_paths(first, rig) and len(bpy.data.actions) == 2
    edited = CONTACTS.edited(CONTACTS.points, range(40), planted=False)
    write_contacts(rig, edited, FRAMES)
    denoise()
    assert action_of(rig).surefoot.source == source
    assert np.array_equal(read_contacts(rig, action_of(rig), FRAMES).planted, edited.planted)


def test_only_the_selected_bones_and_frames_change():
    rig = add_animated_armature("Noisy", jittered(WALK))
    select(rig)
    stage.assert_refused("No bone is selected", bpy.ops.surefoot.denoise, only_selected=True)
    stage.assert_refused("holds nothing", bpy.ops.surefoot.denoise, frame_start=500)
    select(rig, "LeftArm")
    keys, path = stage.keys(action_of(rig)), 'pose.bones["LeftArm"].rotation_quaternion'
    before = get_points(stage.curve_of(rig, path, 1))
    denoise(only_selected=True, frame_start=30, frame_end=80)
    assert changed_paths(keys, rig) == {path}
    differs = FRAMES[get_points(stage.curve_of(rig, path, 1))[:, 1] != before[:, 1]]
    assert (differs[0], differs[-1]) == (30, 80)


def test_travel_on_a_parented_object_is_denoised():
    rig = add_animated_armature("Walk", WALK, "XYZ")
    write_placement(rig, WALK.carried(np.outer(np.sin(FRAMES / 20), (1, 2, 0))).placement, FRAMES)
    rig.parent = stage.add_empty()
    rig.parent.rotation_euler, rig.parent.scale, rig.delta_rotation_euler = (0, 0, 1), (2, 2, 2), (0, 0, 0.5)
    truth, random = joints(rig), np.random.default_rng(0)
    for path in ("location", "rotation_euler"):
        for index in range(3):
            shake(stage.curve_of(rig, path, index), 0.01 * random.normal(size=len(FRAMES)))
    before = error(rig, truth)
    denoise()
    assert error(rig, truth) < 0.4 * before


def test_an_armature_needs_no_legs_and_a_still_one_is_a_success():
    still = Motion.at_rest(named_skeleton("Base>Arm>Claw"), 100, 60)
    rig = add_animated_armature("Still", still)
    source = action_of(rig)
    denoise()
    assert action_of(rig) == source
    rig = add_animated_armature("Crane", jittered(still))
    denoise()
    assert get_points(stage.curve_of(rig, 'pose.bones["Arm"].rotation_quaternion', 1))[:, 1].std() < 0.003


def test_a_cycle_stays_closed():
    noisy = jittered(Motion.at_rest(named_skeleton("Arm"), 100, 60))
    rig = add_animated_armature("Cycle", noisy[np.arange(101) % 100])
    for curve in every_curve(action_of(rig)):
        make_repeat(curve, goes_on=False)
    denoise()
    curve = stage.curve_of(rig, 'pose.bones["Arm"].rotation_quaternion', 1)
    values = get_points(curve)[:, 1]
    assert values[0] == values[-1] and curve.modifiers and values[10:-10].std() < 0.003


def test_the_keys_of_constrained_bones_are_denoised_and_the_constraint_is_not_baked():
    rig = add_animated_armature("Noisy", jittered(WALK))
    truth, shin = WALK.rotations[:, WALK.skeleton.index("LeftLeg")], rig.pose.bones["LeftLeg"]
    shin.constraints.new("COPY_ROTATION").target = bpy.data.objects.new("Prop", bpy.data.meshes.new("Prop"))
    denoise()
    keys = [
        get_points(stage.curve_of(rig, shin.path_from_id("rotation_quaternion"), i))[:, 1] for i in range(4)
    ]
    assert np.abs(np.abs(np.transpose(keys)) - np.abs(truth)).mean() < 0.003


def shaken_controls(**signs):
    """A standing Rigify rig, with one and the same noise on the location of these controls."""
    rig = rigify.generated_rig()
    for frame, noise in enumerate(np.random.default_rng(0).normal(0, 0.003, 36)):
        for name, sign in signs.items():
            rig.pose.bones[name].location.x = sign * noise
            rig.pose.bones[name].keyframe_insert("location", frame=frame)
    return rig


def sway(rig):
    """(2, 4): how far the joints of each leg move from side to side."""
    return stage.evaluated_legs(rig, np.arange(4, 32, 2), rigify.LEGS)[..., 0].std(axis=0)


def test_a_control_rig_is_denoised_by_its_controls_and_the_result_counts_as_unedited():
    rig = shaken_controls(**{"torso": 1, "foot_ik.L": -1})
    before = sway(rig)
    denoise()
    assert (sway(rig)[0] < 0.7 * before[0] + 0.0001).all() and before[0, 3] > 0.001
    assert unedited_result(rig, "denoise") == action_of(rig)


def test_legs_in_fk_hold_the_feet_for_a_selected_torso_and_the_arms_are_left_alone():
    rig = shaken_controls(root=1, torso=-1)
    rigify.set_switch(rig, "IK_FK", 1)
    select(rig, "torso")
    keys = stage.keys(action_of(rig))
    denoise(only_selected=True)
    hips, _, _, balls = sway(rig).T
    assert hips.min() > 0.001 and balls.max() < 0.0001
    assert not any("arm" in path or "hand" in path for path in changed_paths(keys, rig))


def test_a_control_rig_keeps_its_keys_where_smoothing_would_make_it_pop():
    rig = rigify.generated_rig()
    torso, root = (rig.pose.bones[name] for name in ("torso", "root"))
    for frame in range(40):  # The torso's first spike undoes one of the root, which is not selected.
        torso.location.y, root.location.y = 0.2 * (frame in (10, 30)), -0.2 * (frame == 10)
        for bone in (torso, root):
            bone.keyframe_insert("location", frame=frame)
    select(rig, "torso")
    denoise(only_selected=True)
    hips = stage.evaluated_legs(rig, [0, 10, 30], rigify.LEGS)[:, :, 0]
    assert np.ptp(hips, axis=0).max() < 0.001
    assert "left out" in action_of(rig).surefoot.summary and len(bpy.data.actions) == 2
