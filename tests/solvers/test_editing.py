"""Mirroring, seams and glitches."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from support import figures, measures
from surefoot.solvers.animation import Motion, Pose, concatenate, forward_kinematics, inertialization
from surefoot.solvers.animation.glitches import without_glitches
from surefoot.solvers.character.mirroring import find_symmetry, mean_pose, mirrored
from surefoot.solvers.maths import rotations
from surefoot.solvers.sample_walk import LEGS, Gait, sample_walk


def twin(name):
    return name.replace("Left", "~").replace("Right", "Left").replace("~", "Right")


def rest_pose(skeleton):
    return Pose(skeleton.rest_heads[None], skeleton.rest_axes[None])


def mirror_error(motion, symmetry):
    names = motion.skeleton.names
    expected = forward_kinematics(motion).heads[:, [names.index(twin(name)) for name in names]] * (-1, 1, 1)
    return np.abs(forward_kinematics(mirrored(motion, symmetry)).heads - expected).max()


@given(st.integers(0, 1000))
def test_any_pose_is_mirrored_whatever_the_bones_rolls_and_the_armatures_axes(seed):
    random = np.random.default_rng(seed)
    skeleton = figures.restyled(
        figures.body(figures.FINGERS), seed, Rotation.random(random_state=seed).as_matrix(), 1
    )
    motion = replace(
        Motion.at_rest(skeleton, 3, 24), rotations=figures.random_quaternions(random, 3, len(skeleton))
    )
    assert mirror_error(motion, find_symmetry(skeleton, rest_pose(skeleton), LEGS)) < 1e-9


def test_a_lopsided_rest_pose_is_no_use_but_the_mean_of_a_gait_is():
    walk = figures.rebuilt(sample_walk(Gait(seconds=4.4, turn=0.3))[0], rest_from=20)
    assert find_symmetry(walk.skeleton, rest_pose(walk.skeleton), LEGS) is None
    assert mirror_error(walk, find_symmetry(walk.skeleton, mean_pose(walk, LEGS), LEGS)) < 0.03


def jerks(motion):
    return measures.norm(np.diff(forward_kinematics(motion).heads, n=2, axis=0)).max(axis=1)


def test_a_motion_continues_another_with_no_jump_and_soon_is_itself():
    before, after = (
        sample_walk(Gait(rate=120))[0][:100],
        sample_walk(Gait(rate=120, stride=1, period=1.2))[0][108:],
    )
    eased = inertialization.inertialize(before, after, 0.5)
    assert jerks(concatenate([before, after[1:]])).max() > 0.05
    assert jerks(concatenate([before, eased[1:]]))[90:110].max() < 0.004
    assert eased.locations[60:] == pytest.approx(after.locations[60:])


def test_a_closed_cycle_repeats_with_no_jump_in_pose_or_speed():
    cycle, travel = sample_walk(Gait(rate=120))[0][20:144], np.zeros((17, 3))
    travel[0] = cycle.locations[-1, 0] - cycle.locations[0, 0]
    closed = inertialization.closed(cycle, travel)
    twice = concatenate([closed[:-1], replace(closed, locations=closed.locations + travel)])
    assert jerks(twice).max() < 1.5 * jerks(cycle).max()


@pytest.mark.parametrize("rate", [30, 120])
@pytest.mark.parametrize("bone", ["LeftArm", "RightUpLeg"])
def test_a_spike_goes_and_clean_motion_stays(rate, bone):
    walk = sample_walk(Gait(seconds=2, rate=rate, stride=0.5, period=1.6))[0]
    turns, frames = walk.rotations.copy(), slice(rate, rate + max(1, rate // 40))
    index = walk.skeleton.index(bone)
    turns[frames, index] = rotations.multiply(
        turns[frames, index], rotations.from_rotation_vector(np.array([0, 0, 1.5]))
    )
    for motion, most in ((walk, 0.004), (replace(walk, rotations=turns), 0.04)):
        change = forward_kinematics(without_glitches(motion)).heads - forward_kinematics(walk).heads
        assert np.abs(change[3:-3]).max() < most


@pytest.mark.parametrize("rate", [24, 30])
def test_a_keyed_punch_is_no_glitch(rate):
    walk = sample_walk(Gait(seconds=2, rate=rate))[0]
    turns, arm = walk.rotations.copy(), walk.skeleton.index("LeftArm")
    angles = np.interp(np.arange(len(walk)), (20, 21, 23, 27), (0, 1.5, 1.6, 0))
    turns[:, arm] = rotations.multiply(
        turns[:, arm], rotations.from_rotation_vector(np.outer(angles, (1, 0, 0)))
    )
    punch = replace(walk, rotations=turns)
    assert (
        np.abs(forward_kinematics(without_glitches(punch)).heads - forward_kinematics(punch).heads).max()
        < 0.004
    )


def test_a_step_is_spread_over_time():
    walk = sample_walk(Gait(seconds=2, rate=120))[0]
    turns, arm = walk.rotations.copy(), walk.skeleton.index("LeftArm")
    turns[100:, arm] = rotations.multiply(
        turns[100:, arm], rotations.from_rotation_vector(np.array([0, 0, 0.3]))
    )
    stepped = replace(walk, rotations=turns)
    assert jerks(stepped).max() > 0.1 and jerks(without_glitches(stepped)).max() < 0.008
