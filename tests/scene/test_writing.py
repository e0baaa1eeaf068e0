from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import stage
from surefoot.scene.clip.reading import read_motion
from surefoot.scene.clip.rekeying import rekey_motion
from surefoot.scene.clip.writing import key_motion
from surefoot.scene.fcurves.curves import Curves, get_points
from surefoot.scene.fcurves.frames import sample_frames
from surefoot.scene.rig.armature import read_skeleton
from surefoot.solvers.animation import forward_kinematics
from surefoot.solvers.maths import rotations

pytestmark = pytest.mark.usefixtures("blender")

MODES = ("QUATERNION", "AXIS_ANGLE", "XYZ", "ZXY", "YXZ")
HIPS_X = 'pose.bones["Hips"].location'


def read(rig):
    frames = sample_frames(Curves(rig))
    return read_motion(rig, read_skeleton(rig), frames, 60), frames


@pytest.mark.parametrize("mode", MODES)
def test_reading_and_writing_back_changes_nothing(mode):
    rig, _ = stage.add_walk(mode)
    (motion, frames), before = read(rig), stage.keys(stage.action_of(rig))
    rekey_motion(rig, motion, replace(motion, rotations=-motion.rotations), frames)
    assert stage.keys(stage.action_of(rig)) == before

    poses = stage.evaluated(rig, motion.skeleton.names, frames[::9])
    key_motion(rig, motion, frames)
    assert_allclose(stage.evaluated(rig, motion.skeleton.names, frames[::9]), poses, atol=1e-5)


@pytest.mark.parametrize("mode", MODES)
def test_spins_come_out_continuous_in_the_bones_own_mode(mode):
    rig, _ = stage.add_walk(mode)
    motion, frames = read(rig)
    spin = rotations.from_axis_angle(np.array([0.1, 1, 0.1]), np.linspace(0.1, 20, len(frames)))
    turns = motion.rotations.copy()
    turns[:, 0] = spin * np.random.default_rng(0).choice([1, -1], (len(frames), 1))
    spinning = replace(motion, rotations=turns)
    rekey_motion(rig, motion, spinning, frames)

    assert rig.pose.bones["Hips"].rotation_mode == mode
    at_keys, between = (
        stage.evaluated(rig, ["Hips"], times)[:, 0, :3, :3] for times in (frames, frames[1:] - 0.5)
    )
    assert_allclose(at_keys, forward_kinematics(spinning).axes[:, 0], atol=1e-5)
    assert_allclose(between, (at_keys[1:] + at_keys[:-1]) / 2, atol=0.03)


def test_sparse_keys_outside_a_change_keep_their_place_and_shape():
    rig, _ = stage.add_walk()
    stage.remove_curves(rig, lambda path: path == HIPS_X)
    for frame, x in ((1, 0), (30, 0.4), (60, 0.5), (90, -0.3), (120, 0.1), (150, 0.7), (180, 0)):
        rig.pose.bones["Hips"].location.x = x
        rig.pose.bones["Hips"].keyframe_insert("location", index=0, frame=frame)
    motion, frames = read(rig)
    locations = motion.locations.copy()
    locations[70:100, 0, 0] += 0.1
    rekey_motion(rig, motion, replace(motion, locations=locations), frames)

    curve = stage.curve_of(rig, HIPS_X)
    assert get_points(curve)[:, 0].tolist() == [1, 30, *range(60, 121), 150, 180]
    assert_allclose([curve.evaluate(frame) for frame in frames], locations[:, 0, 0], atol=1e-6)


@pytest.mark.parametrize("spoil", ["noise", "muted curve", "muted group"])
def test_what_is_written_is_what_plays(spoil):
    rig, _ = stage.add_walk()
    curve = stage.curve_of(rig, HIPS_X)
    if spoil == "noise":
        curve.modifiers.new("NOISE")
    else:
        (curve if spoil == "muted curve" else curve.group).mute = True
    motion, frames = read(rig)
    shifted = replace(motion, locations=motion.locations + np.array([0.2, 0, 0]))
    rekey_motion(rig, motion, shifted, frames)
    heads = stage.evaluated(rig, ["Hips"], frames[::9])[:, 0, :3, 3]
    assert_allclose(heads, forward_kinematics(shifted).heads[::9, 0], atol=1e-5)
