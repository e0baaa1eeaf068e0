"""A clip's derivatives and the banded solve, against finite differences and dense algebra."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.acting import acting
from surefoot.solvers.animation import forward_kinematics
from surefoot.solvers.character.humanoid import find_character
from surefoot.solvers.character.joint_limits import limit_model_of
from surefoot.solvers.ik.equations import NormalEquations
from surefoot.solvers.ik.rigging import clip_tree
from surefoot.solvers.ik.spacetime import Focus, smoothness_at, solve_spacetime
from surefoot.solvers.ik.terms import Constraints, ConstraintTerm
from surefoot.solvers.ik.terms.constraints import Kind
from surefoot.solvers.ik.terms.limits import composed
from surefoot.solvers.maths import rotations
from surefoot.solvers.progress import finish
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


def test_quaternions_follow_the_axes_through_a_whole_turn():
    change = np.random.default_rng(0).normal(0, 0.1, (len(MOTION), len(CLIP.stiffness)))
    change[:, 5] = np.linspace(0, 6, len(MOTION))
    posed = CLIP.posed(change)
    quaternions = posed.quaternions()
    assert rotations.to_matrix(quaternions) == pytest.approx(posed.axes.transpose(3, 0, 1, 2))
    assert (quaternions[0, :, 0] > 0).all() and (quaternions[-1, :, 0] < 0).all()


@given(seeds)
def test_a_solve_among_some_samples_balances_their_forces(seed):
    random = np.random.default_rng(seed)
    times, step = np.cumsum(random.uniform(0.02, 0.1, 14)), np.zeros((14, 4))
    smoothness = smoothness_at(times, random.uniform(1, 9, 4), random.uniform(0.1, 0.5, 4), (True, False), 1)
    samples, dofs = (np.sort(random.choice(*it, replace=False)) for it in ((14, 8), (4, 2)))
    some, forces = np.ix_(samples, dofs), random.normal(size=(8, 2))
    step[some] = smoothness.among(samples, dofs).solve(np.zeros((8, 2, 2)), forces.copy())
    assert smoothness.gradient(step)[some] == pytest.approx(forces, abs=1e-7)


def some_terms():
    """A hand that is held near a foot, a head that is held level, a floor, and the limits."""
    frames, (hand, head, foot) = np.arange(len(MOTION)), map(CLIP.joint_of, ("LeftHand", "Head", "LeftFoot"))
    rows = Constraints.joined(
        [
            Constraints.of(
                Kind.POSITION, hand, frames[1:], relative_to=foot, weights=9.0, offsets=[0.1, 0, 0]
            ),
            Constraints.of(Kind.ORIENTATION, head, frames[::2], weights=5.0),
            Constraints.of(Kind.FLOOR, foot, frames, weights=7.0, directions=np.diag([0.0, 0, 1])),
        ]
    )
    stiffness = np.random.default_rng(0).random((len(MOTION), len(CLIP.tree), 1, 1)) * np.eye(3)
    return ConstraintTerm(rows, np.linspace(1, 9, len(rows.frames)), stiffness), CLIP.limits(1.0 + frames)


@given(seeds)
def test_the_equations_of_some_frames_and_dofs_are_a_part_of_the_whole(seed):
    random = np.random.default_rng(seed)
    change = random.normal(0, 0.5, (len(MOTION), len(CLIP.stiffness)))
    frames, dofs = (np.sort(random.choice(it, it // 2 + 1, replace=False)) for it in change.shape)
    blocks, forces = NormalEquations(CLIP.posed(change), some_terms()).dense()
    part = NormalEquations(CLIP.at(frames).posed(change[frames]), some_terms(), frames).dense(dofs)
    np.testing.assert_allclose(part[0], blocks[np.ix_(frames, dofs, dofs)], atol=1e-6)
    np.testing.assert_allclose(part[1], forces[np.ix_(frames, dofs)], atol=1e-6)


@pytest.mark.parametrize("given", [{}, {"offsets": [0, 0.1, 0.1]}, {"relative_to": CLIP.joint_of("Head")}])
def test_the_dofs_that_are_left_out_move_no_row(given):
    rows = Constraints.of(Kind.POSITION, CLIP.joint_of("LeftHand"), np.arange(len(MOTION)), **given)
    change = np.random.default_rng(0).normal(0, 0.3, (len(MOTION), len(CLIP.stiffness)))
    is_used = np.isin(range(change.shape[1]), rows.moving_dofs(CLIP.tree))
    whole, part = (rows.linearised(CLIP.posed(it)).errors for it in (change, change * is_used))
    assert part == pytest.approx(whole) and is_used.sum() < 0.7 * len(is_used)


def test_a_focused_solve_finds_the_same_change_and_leaves_the_rest_alone():
    motion = acting()[0]
    clip, frames = clip_tree(motion, LIMITS, ["LeftHand"], 1.0), np.arange(len(motion))
    path = forward_kinematics(motion).heads[:, motion.skeleton.index("LeftHand")] + (0.1, -0.2, 0.3)
    rows, start = clip.keep_position("LeftHand", path, 1e6 * (frames == 20)), np.zeros(len(clip.stiffness))
    rows = replace(rows, offsets=0 * rows.offsets)
    smoothness = smoothness_at(frames / motion.rate, clip.stiffness, start + 0.04, (True, True), 1 / 30)

    def solved(focus):
        term = ConstraintTerm(rows, np.full(1, np.inf), np.zeros((len(frames), len(clip.tree), 3, 3)))
        change = np.tile(start, (len(frames), 1))
        return finish(solve_spacetime(clip.reference, change, [term], smoothness, 60, 1e-5, focus))

    whole, focused = solved(None), solved(Focus(rows.moving_dofs(clip.tree), frames == 20, 6))
    assert np.abs(whole).max() > 0.3 and np.abs(focused - whole).max() < 1e-3
    assert whole[55:].any() and not focused[55:].any()
