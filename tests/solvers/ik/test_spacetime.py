"""A clip's derivatives and the banded solve, against finite differences and dense algebra."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.acting import acting
from surefoot.solvers.animation import forward_kinematics
from surefoot.solvers.character.humanoid import find_character
from surefoot.solvers.character.joint_limits import limit_model_of
from surefoot.solvers.ik.rigging import clip_tree
from surefoot.solvers.ik.spacetime import smoothness_at
from surefoot.solvers.ik.terms.limits import composed
from surefoot.solvers.sample_walk import LEGS

MOTION = acting()[0][::15]
LIMITS = limit_model_of(MOTION.skeleton, find_character(MOTION.skeleton, LEGS), lambda: MOTION)
CLIP = clip_tree(MOTION, LIMITS, ["LeftHand", "LeftToeBase", "RightToeBase"], 1.0)
seeds = st.integers(0, 1000)


@given(seeds)
def test_screws_match_finite_differences_of_the_shared_kinematics(seed):
    change, step = np.random.default_rng(seed).normal(0, 0.3, (2, len(MOTION), len(CLIP.stiffness)))
    step *= 1e-6
    posed = CLIP.posed(change)
    less, more = (forward_kinematics(CLIP.changed(change + it)).heads[:, CLIP.bones] for it in (-step, step))
    twists = posed.twists(step)[:, :-1]
    moves = np.cross(twists[..., :3], posed.heads.transpose(2, 0, 1)) + twists[..., 3:]
    assert np.abs((more - less) / 2 - moves).max() < 1e-11


@given(seeds)
def test_the_limits_jacobians_match_finite_differences(seed):
    vectors, step = np.random.default_rng(seed).normal(0, 0.3, (2, *CLIP.heads.shape))
    step *= 1e-6
    angles, jacobians = composed(vectors, CLIP.recorded)
    moves = (jacobians @ step[..., None])[..., 0]
    assert np.abs(composed(vectors + step, CLIP.recorded)[0] - angles - moves).max() < 1e-10


@given(seeds, st.tuples(st.booleans(), st.booleans()))
def test_the_banded_solve_balances_its_forces(seed, joins):
    random = np.random.default_rng(seed)
    times = np.cumsum(random.uniform(0.02, 0.1, 9))
    smoothness = smoothness_at(times, random.uniform(1, 9, 4), random.uniform(0.1, 0.5, 4), joins, 0.02)
    levers, forces = random.normal(size=(9, 4, 4)), random.normal(size=(9, 4))
    blocks = levers @ levers.swapaxes(1, 2)
    step = smoothness.solve(np.triu(blocks), forces.copy())
    assert smoothness.gradient(step) + (blocks @ step[..., None])[..., 0] == pytest.approx(forces, abs=1e-7)


def test_a_change_dies_away_like_a_critically_damped_spring():
    times = np.linspace(-2, 2, 401)
    smoothness = smoothness_at(times, np.ones(1), np.full(1, 0.3), (False, False), 0.01)
    change = smoothness.solve(np.zeros((401, 1, 1)), 1.0 * (times == 0)[:, None])[:, 0]
    away = np.abs(times) / 0.3
    assert change / change.max() == pytest.approx((1 + away) * np.exp(-away), abs=0.002)
