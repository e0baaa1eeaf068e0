"""Forward kinematics on what was read must agree with the pose that Blender evaluates."""

from dataclasses import replace
from itertools import product
from typing import get_args

import bpy
import numpy as np
import pytest

from support import stage
from support.figures import random_motion
from surefoot.scene.clip import reading
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.clip.writing import key_motion
from surefoot.scene.fcurves.curves import Curves, assign
from surefoot.scene.fcurves.frames import sample_frames
from surefoot.scene.rig.armature import read_skeleton
from surefoot.solvers.animation import Inheritance, forward_kinematics
from surefoot.solvers.animation.inheritance import ScaleMode
from surefoot.solvers.maths.rotations import EULER_ORDERS

pytestmark = pytest.mark.usefixtures("blender")

MODES = ("QUATERNION", "AXIS_ANGLE", *EULER_ORDERS)
FRAMES = np.array([1, 1.5, 2, 3.25, 4, 5, 8.5, 11])
CHANNELS = ("location", "rotation_quaternion", "rotation_euler", "rotation_axis_angle", "scale")


def add_rig(mode="QUATERNION", rule=None):
    return add_animated_armature("Rig", random_motion(3, rules=rule and [rule] * 7), mode)


def key_by_hand(owner, seed, channels=CHANNELS):
    """Sparse Bezier keys, one of them between frames."""
    random = np.random.default_rng(seed)
    for frame, channel in product((1, 4.6, 11), channels):
        values = random.uniform(0.6, 1.5, len(getattr(owner, channel)))
        setattr(owner, channel, values if "scale" in channel else 2 * values - 2)
        owner.keyframe_insert(channel, frame=frame)


def add_hand_keyed_rig(mode="XYZ"):
    rig = add_rig(mode)
    stage.remove_curves(rig, lambda path: True)
    for seed, bone in enumerate(rig.pose.bones):
        key_by_hand(bone, seed)
    return rig


def assert_agrees(rig, frames=FRAMES, stepping=False):
    skeleton = read_skeleton(rig)
    assert reading.needs_stepping(rig, skeleton.names) == stepping
    pose = forward_kinematics(replace(reading.read_motion(rig, skeleton, frames, 24)))
    expected = stage.evaluated(rig, skeleton.names, frames)
    size = np.ptp(expected[0, :, :3, 3], axis=0).max()
    assert np.abs(pose.heads - expected[..., :3, 3]).max() < 1e-5 * size
    # A constraint can shear a bone, and then only its direction can be held.
    axes = slice(1, 2) if stepping else slice(0, 3)
    assert (
        np.abs((pose.axes - expected[..., :3, :3])[..., axes] * skeleton.lengths[:, None, None]).max()
        < 1e-5 * size
    )


@pytest.mark.parametrize("mode", MODES)
def test_every_rotation_mode_with_dense_and_with_sparse_keys(mode):
    assert_agrees(add_rig(mode), np.arange(1.0, 6))
    assert_agrees(add_hand_keyed_rig(mode))


@pytest.mark.parametrize("scale", get_args(ScaleMode))
@pytest.mark.parametrize(("rotation", "local_location"), list(product((True, False), repeat=2)))
def test_every_kind_of_inheritance(scale, rotation, local_location):
    rules = [
        Inheritance(False, rotation, scale, local_location) if bone % 3 != 1 else Inheritance()
        for bone in range(7)
    ]
    assert_agrees(add_animated_armature("Rig", random_motion(5, rules=rules)))


def test_connected_bones_ignore_their_location_keys():
    assert_agrees(add_rig(rule=Inheritance(connected=True)))


def test_unkeyed_muted_and_modified_channels():
    rig = add_rig()
    stage.remove_curves(rig, lambda path: "Bone2" in path or path.endswith("scale"))
    rig.pose.bones["Bone2"].location = (0.3, 0, -0.2)
    stage.curve_of(rig, 'pose.bones["Bone1"].location').mute = True
    stage.curve_of(rig, 'pose.bones["Bone3"].location').group.mute = True
    stage.curve_of(rig, 'pose.bones["Bone0"].location').modifiers.new("NOISE")
    stage.curve_of(rig, 'pose.bones["Bone0"].location', 1).modifiers.new("CYCLES")
    assert_agrees(rig)


def test_names_with_quotes_and_backslashes():
    rig = add_rig()
    rig.data.bones["Bone1"].name = 'a"].location\\ü'
    assert_agrees(rig)


@pytest.mark.parametrize("mode", ["QUATERNION", "AXIS_ANGLE", "ZXY"])
def test_an_animated_object_under_an_animated_parent(mode):
    rig, parent = add_rig(), stage.add_empty()
    parent.location, parent.scale = (1, 2, 3), (2, -1, 0.5)
    bpy.context.view_layer.update()
    rig.parent, rig.matrix_parent_inverse, rig.rotation_mode = parent, parent.matrix_world.inverted(), mode
    key_by_hand(parent, 1)
    key_by_hand(
        rig,
        2,
        (*CHANNELS, "delta_location", "delta_rotation_euler", "delta_rotation_quaternion", "delta_scale"),
    )
    assert_agrees(rig)


@pytest.mark.parametrize("kind", ["COPY_LOCATION", "DAMPED_TRACK", "STRETCH_TO", "COPY_TRANSFORMS", "IK"])
def test_bone_constraints_are_sampled(kind):
    rig, target = add_rig(), stage.add_empty()
    key_by_hand(target, 1)
    rig.pose.bones["Bone3"].constraints.new(kind).target = target
    bpy.context.scene.frame_set(7)
    assert_agrees(rig, stepping=True)


def test_a_constraint_that_is_off_on_this_frame_is_sampled_too():
    rig, target = add_rig(), stage.add_empty()
    constraint = rig.pose.bones["Bone3"].constraints.new("COPY_LOCATION")
    constraint.target = target
    for frame, influence in ((11, 1), (1, 0)):
        constraint.influence = influence
        constraint.keyframe_insert("influence", frame=frame)
    assert_agrees(rig, stepping=True)


def test_object_constraints_and_drivers_are_sampled():
    rig, target = add_rig(), stage.add_empty()
    key_by_hand(target, 1)
    rig.constraints.new("COPY_ROTATION").target = target
    assert_agrees(rig, stepping=True)
    rig.constraints.clear()
    rig.pose.bones["Bone1"].driver_add("location", 0).driver.expression = "frame / 10"
    assert_agrees(rig, stepping=True)


def test_the_nla_is_sampled_and_the_current_frame_kept():
    rig = add_hand_keyed_rig()
    rig.animation_data.nla_tracks.new().strips.new("Under", 3, stage.action_of(rig).copy())
    rig.animation_data.action_blend_type = "COMBINE"
    bpy.context.scene.frame_set(7)
    reading.read_motion(rig, read_skeleton(rig), FRAMES, 24)
    assert bpy.context.scene.frame_current == 7
    assert_agrees(rig, stepping=True)


@pytest.mark.skipif(bpy.app.version < (4, 4), reason="actions have no slots yet")
def test_each_object_reads_its_own_slot():
    first, second = add_rig(), add_rig()
    action = stage.action_of(first)
    second.animation_data.action = action
    second.animation_data.action_slot = action.slots.new("OBJECT", "Second")
    key_motion(second, replace(random_motion(9), skeleton=read_skeleton(second)), np.arange(1.0, 6))
    assign(second, action.copy())
    assert second.animation_data.action_slot.name_display == "Second"
    assert_agrees(first)
    assert_agrees(second)


@pytest.mark.parametrize(
    ("factor", "offset", "step"),
    [(1, 0, 1), (0.2, 0, 0.2), (0.8, -0.2, 0.8), (1.001, 0, 1.001), (4, 0, 1), (2.4, 0, 0.8)],
)
def test_samples_fall_on_the_keys(factor, offset, step):
    rig, _ = stage.add_walk()
    stage.retime(rig, factor, offset)
    frames = sample_frames(Curves(rig))
    assert np.allclose(np.diff(frames), step, atol=1e-3)
    assert np.isin(stage.key_frames(rig), frames).all()


def test_a_stray_key_between_frames_does_not_move_the_samples():
    rig, _ = stage.add_walk()
    rig.pose.bones["Hips"].keyframe_insert("location", frame=20.37)
    assert np.array_equal(sample_frames(Curves(rig)), np.arange(1, 181))


@pytest.mark.parametrize(
    "name",
    [
        "bvh/skeletons/accad_Male1_B3_Walk.bvh",
        "bvh/skeletons/makehuman_walk1.bvh",
        *(
            f"other/characters/{name}"
            for name in ("pab_walk.fbx", "cesium_man.gltf", "Fox.glb", "mannequiny-0.3.0.glb")
        ),
    ],
)
def test_imported_files(data, name):
    rig = stage.import_file(data / name)
    assert_agrees(rig, sample_frames(Curves(rig))[::5])


@pytest.mark.parametrize("start", [-2, 1, 4, 4.5, 8, 10, 20])
def test_a_part_of_a_keyed_clip_is_read_as_blender_evaluates_it(start):
    curves, frames = Curves(add_animated_armature("Rig", random_motion(0, frames=12))), start + np.arange(5.0)
    for curve in curves:
        assert curves.values_at(curve, frames).tolist() == [curve.evaluate(frame) for frame in frames]
