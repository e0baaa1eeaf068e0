from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from support import measures
from support.figures import legs_of, on_the_spot, placed, rebuilt
from surefoot.solvers.animation import Inheritance, Limb, Motion, check_limbs, forward_kinematics, posed
from surefoot.solvers.errors import RigError
from surefoot.solvers.ik.two_bone import EndEffector, solve_two_bone_ik
from surefoot.solvers.sample_walk import LEGS, Gait, sample_walk

LEFT = LEGS[0]
WALK = sample_walk(Gait(seconds=1.2, rate=120))[0]
TWISTS = [("ThighTwist", "LeftUpLeg", "LeftLeg", 0.5), ("ShinTwist", "LeftLeg", "LeftFoot", 0.5)]


def reached(motion, offsets):
    """The result, and how far the left ankle is from its goal."""
    pose, foot = forward_kinematics(motion), motion.skeleton.index(LEFT.end)
    goal = EndEffector(pose.heads[:, foot] + offsets, pose.axes[:, foot])
    result = replace(solve_two_bone_ik(motion, {LEFT: goal}))
    return result, forward_kinematics(result).heads[:, foot] - goal.position


def without_inherited_rotation(motion):
    pose = forward_kinematics(motion)
    loose = replace(motion.skeleton, inheritance=(Inheritance(rotation=False),) * len(motion.skeleton))
    return posed(replace(motion, skeleton=loose), axes=dict(enumerate(pose.axes.swapaxes(0, 1))))


RIGS = {
    "plain": WALK,
    "twist bones": rebuilt(WALK, insert=TWISTS),
    "no inherited rotation": without_inherited_rotation(rebuilt(WALK, insert=TWISTS)),
    "mirrored and squashed": placed(WALK, np.diag([-1.3, 0.8, 1])),
}


@given(
    st.sampled_from(list(RIGS)),
    st.tuples(st.floats(-0.05, 0.05), st.floats(-0.05, 0.05), st.floats(0.05, 0.3)),
)
def test_hits_a_goal_within_reach_by_turning_alone(rig, offset):
    result, miss = reached(RIGS[rig], np.array(offset))
    assert measures.norm(miss[:, :2]).max() < 1e-7
    assert np.abs(miss[:, 2]).max() < 0.002
    assert np.array_equal(result.locations, RIGS[rig].locations)
    assert np.array_equal(result.scales, RIGS[rig].scales)


@pytest.mark.parametrize("rig", RIGS)
def test_a_limb_at_its_goal_stays_as_it_is(rig):
    result, _ = reached(RIGS[rig], 0)
    assert_allclose(forward_kinematics(result).axes, forward_kinematics(RIGS[rig]).axes, atol=1e-7)


def test_a_perfectly_straight_knee_bends_toward_the_toes():
    result, miss = reached(Motion.at_rest(WALK.skeleton, 5, 60), np.array([0, 0, 0.1]))
    assert np.abs(miss).max() < 1e-7
    assert_allclose(legs_of(result)[0, 0, 1, :2], (0.09, -0.2), atol=0.005)


def test_a_goal_that_leaves_reach_neither_pops_nor_locks_the_knee():
    standing = on_the_spot(np.zeros(120))
    result, _ = reached(standing, np.outer(np.linspace(0.03, -0.1, 120), (0, 0, 1)))
    hip, knee, ankle = legs_of(result)[:, 0, :3].swapaxes(0, 1)
    assert measures.norm(np.diff(knee, n=2, axis=0)).max() < 0.001
    assert 0.84 < measures.norm(ankle - hip).max() < 0.8499


def test_bending_out_of_a_straight_knee_does_not_pop():
    rise = np.maximum(np.linspace(-0.05, 0.05, 120), 0)
    result, miss = reached(Motion.at_rest(WALK.skeleton, 120, 120), np.outer(rise, (0, 0, 1)))
    assert measures.norm(np.diff(legs_of(result)[:, 0, 1], n=2, axis=0)).max() < 0.005  # Undamped: 0.013.
    assert np.abs(miss).max() < 0.003


def test_an_exact_goal_is_reached_more_nearly_than_a_smooth_knee_allows():
    still, foot = Motion.at_rest(WALK.skeleton, 120, 120), WALK.skeleton.index(LEFT.end)
    rise, pose = np.maximum(np.linspace(-0.3, 0.3, 120), 0), forward_kinematics(still)
    soft = EndEffector(pose.heads[:, foot] + np.outer(rise, (0, 0, 1)), pose.axes[:, foot])
    soft_miss, exact_miss = (
        np.abs(forward_kinematics(solve_two_bone_ik(still, {LEFT: it})).heads[:, foot] - it.position).max()
        for it in (soft, replace(soft, exact=rise > 0))
    )
    assert soft_miss > 0.001 and exact_miss < 0.75 * soft_miss


@pytest.mark.parametrize(
    ("limbs", "message"),
    [
        ([Limb("Left", "LeftUpLeg", "RightLeg", "RightFoot")], "does not hang from"),
        ([Limb("Left", "LeftUpLeg", "LeftLeg", "Gone")], 'no bone "Gone"'),
        ([LEFT, Limb("Right", "Hips", "RightLeg", "RightFoot")], "carries Left too"),
    ],
)
def test_bad_chains_are_named(limbs, message):
    with pytest.raises(RigError, match=message):
        check_limbs(WALK.skeleton, limbs)
