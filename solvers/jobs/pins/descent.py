"""Solves for the change by Gauss-Newton over all frames at once: on a coarse sample, then on every frame.

A pin's force is limited, however far off it is. Where less force will do, it is met exactly. One that is out
of reach draws the body as far as its contacts and joint limits allow, and no further.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import interpolate

from ...maths import signals
from ...maths.vectors import Flags, Floats, Indices, length, transform, zeros
from ...progress import Steps, stage
from .constraints import NO_PIN, RIGID, Constraints, Kind, gathered
from .equations import constraint_equations, constraint_moves, geometric_stiffness
from .joint_limits import add_joint_limits, joint_limits_of
from .joints import SLIDES, Joints
from .pops import pop_constraints
from .posture import joint_vectors, posture_of
from .smoothness import Smoothness, smoothness_at

EASE_IN_TIME_CONSTANTS = 3
LEG_SECONDS = 0.1  # The time constant of a leg that only follows, and must keep up with its steps.
SAMPLES_IN_EASE, MIN_SAMPLES_A_SECOND = 16, 15
# A pin's force limit: a fixed part, and a part for each second of its range.
PULL, PULL_A_SECOND = 1000, 3000
NEARLY_MET, WORTH_A_TRY = 0.002, 0.15  # leg lengths
# How many times harder a pin pulls to see if it can be met, and then against the recording's jitter.
TRYING, HOLDING = 50, 3000
EXACT = 1e-7  # Leg lengths. Nearer than this, a pin pulls like a spring.
LONGEST_STEP = 0.4  # Radians or leg lengths.
ROUGH_STEPS, ROUGH_ENOUGH = 60, 0.003
FINE_STEPS, FINE_ENOUGH = 16, 0.008
SETTLING_STEPS = 8  # The last of them are damped ever more, and so only restore what must hold.
STOOP = np.radians(50)  # Of the whole spine. Where no pin needs it, the first steps take it out again.
DROPS = (0.03, 0.2)  # Leg lengths: how far down a pin must be for any of it, and for all.


class _State(NamedTuple):
    """The `change` (samples, DOFs), and the geometric stiffness (samples, joints, 3, 3) per second."""

    change: Floats
    taut: Floats


@dataclass(frozen=True, eq=False)
class _Problem:
    joints: Joints
    constraints: Constraints
    smoothness: Smoothness

    def pulls(self, boosts: Floats) -> Floats:
        """(rows,): each row's force limit. `boosts` is by pin, with one more entry for all other rows."""
        pins, seconds = self.constraints.pins, self.smoothness.seconds[self.constraints.frames]
        durations = np.bincount(pins + 1, seconds)[pins + 1]
        return np.where(pins == NO_PIN, np.inf, seconds * (PULL / durations + PULL_A_SECOND) * boosts[pins])

    def misses(self, change: Floats) -> Floats:
        """(pins + 1,): each pin's largest error."""
        errors = self.constraints.measured(posture_of(self.joints, change))[0]
        worst = np.zeros(self.constraints.pins.max() + 2)
        np.maximum.at(worst, self.constraints.pins, length(errors) * (self.constraints.pins != NO_PIN))
        return worst


def find_change(
    joints: Joints,
    constraints: Constraints,
    guess: Floats,
    following: Flags,
    rate: float,
    ease: float,
    joins: tuple[bool, bool],
) -> Steps[Floats]:
    """Solves for the change (frames, DOFs) that meets the constraints, starting from `guess`.

    The change fades to zero at an end that `joins` untouched poses. The joints that are `following` (joints,)
    belong to unpinned legs, and get a shorter time constant.
    """
    slow = ease / EASE_IN_TIME_CONSTANTS
    time_constants = np.where(following[joints.owners], min(slow, LEG_SECONDS), slow)

    def problem_at(samples: Indices) -> _Problem:
        smoothness = smoothness_at(samples / rate, joints.stiffness, time_constants, joins, 1 / rate)
        return _Problem(joints.at(samples), constraints.at(samples), smoothness)

    frames = np.arange(len(joints.heads))
    samples = _rough_samples(
        constraints, len(frames), rate / max(SAMPLES_IN_EASE / ease, MIN_SAMPLES_A_SECOND)
    )
    usual = np.full(constraints.pins.max() + 2, ease * max(ease, 1))  # A longer ease is stiffer.
    state, is_met = yield from stage(_solve_coarse(problem_at(samples), guess[samples], usual), 0, 0.5)
    boosts = usual * np.where(is_met, HOLDING, 1)
    nearest = np.rint(np.interp(frames, samples, np.arange(len(samples)))).astype(int)
    state = _State(interpolate.CubicSpline(samples, state.change)(frames), state.taut[nearest])
    fine = problem_at(frames)
    state = yield from stage(_descend(fine, state, boosts, FINE_STEPS, FINE_ENOUGH), 0.5, 0.8)
    if pops := pop_constraints(joints, state.change, rate):
        fine = replace(fine, constraints=gathered([constraints, *pops]))
        state = yield from stage(_descend(fine, state, boosts, FINE_STEPS, FINE_ENOUGH), 0.8, 1)
    return state.change


def _solve_coarse(problem: _Problem, guess: Floats, usual: Floats) -> Steps[tuple[_State, Flags]]:
    """The coarse solve, and which pins it meets. Nearly met pins get more force, if that meets them."""

    def descend(state: _State, boosts: Floats, part: int) -> Steps[_State]:
        return stage(_descend(problem, state, boosts, ROUGH_STEPS, ROUGH_ENOUGH), part / 3, (part + 1) / 3)

    state = yield from descend(_State(guess, np.zeros((len(guess), len(problem.joints), 3, 3))), usual, 0)
    misses = problem.misses(state.change)
    is_met, hopeful = misses < NEARLY_MET, misses < WORTH_A_TRY
    for part in (1, 2):
        if not (hopeful & ~is_met).any():
            break
        trial = yield from descend(state, usual * np.where(hopeful, TRYING, 1), part)
        still_met = hopeful & (problem.misses(trial.change) < NEARLY_MET)
        if (still_met == hopeful).all():
            return trial, hopeful
        hopeful = still_met
    return state, is_met


def _rough_samples(constraints: Constraints, count: int, stride: float) -> Indices:
    """Frames about `stride` apart, among them the first and last of each pin and each plant."""
    is_rigid, ends = constraints.firmness == RIGID, {0, count // 2, count - 1}
    for joint, pin in np.unique(np.c_[constraints.joints, constraints.pins][is_rigid], axis=0):
        frames = constraints.frames[is_rigid & (constraints.joints == joint) & (constraints.pins == pin)]
        ends.update(frames[~(np.isin(frames - 1, frames) & np.isin(frames + 1, frames))].tolist())
    parts = [np.linspace(a, b, max(round((b - a) / stride), 1) + 1) for a, b in pairwise(sorted(ends))]
    return np.unique(np.rint(np.concatenate(parts)).astype(int))


def _descend(problem: _Problem, state: _State, boosts: Floats, most: int, enough: float) -> Steps[_State]:
    joints, constraints, seconds = problem.joints, problem.constraints, problem.smoothness.seconds
    limits, pulls, (change, taut) = joint_limits_of(joints), problem.pulls(boosts), state
    is_floor, firmness = constraints.kinds == Kind.FLOOR, constraints.firmness * seconds[constraints.frames]
    # Active set: a limit or a floor that pushed in the last step stays active, or it would chatter.
    pressing, touching = np.zeros(limits.places.shape, bool), np.zeros(len(is_floor), bool)
    damping, previous = 0.0, np.zeros_like(change)
    for count in range(most):
        yield count / most
        posture = posture_of(joints, change)
        errors, levers, points = constraints.measured(posture)
        weights = np.minimum(firmness, pulls / np.maximum(length(errors), EXACT))
        weights *= ~is_floor | touching | (errors[:, 2] > 0)
        pressing |= limits.passed(posture.angles)

        equations = constraint_equations(
            joints, constraints, posture.screws, errors, levers, weights, taut * seconds[:, None, None, None]
        )
        add_joint_limits(
            equations, joints, posture, limits, pressing * limits.firmness * seconds[:, None, None]
        )
        forces = equations.forces - problem.smoothness.gradient(change)
        step = problem.smoothness.solve(equations.blocks, forces, damping)

        left = errors - constraint_moves(joints, constraints, posture.screws, levers, step)
        touching = (weights > 0) & (left[:, 2] > 0)
        pressing &= limits.passed(posture.angles + transform(posture.slopes, joint_vectors(joints, step)))
        held = transform(levers[..., 3:].swapaxes(1, 2), left * weights[:, None])
        taut = geometric_stiffness(joints, constraints, posture, points, held) / seconds[:, None, None, None]

        size = np.abs(step).max()
        back = (step * previous).sum() < 0
        damping = 3 * damping + 1 if back or count > most - SETTLING_STEPS else damping / 2
        change, previous = change + step * min(1, LONGEST_STEP / max(size, EXACT)), step
        if size < enough:
            break
    return _State(change, taut)


def first_guess(joints: Joints, constraints: Constraints, ease_frames: float) -> Floats:
    """A change (frames, DOFs) that bends the spine forward under pins that pull down."""
    frames, is_spine = len(joints.heads), joints.is_spine
    is_above = joints.moves[is_spine[joints.owners]].any(axis=0)
    rows = (constraints.pins != NO_PIN) & (constraints.kinds == Kind.POSITION) & is_above[constraints.joints]
    directions, drops = constraints.directions[rows], np.zeros(frames)
    ways = transform(directions.swapaxes(1, 2) @ directions, (constraints.places - constraints.points)[rows])
    np.maximum.at(drops, constraints.frames[rows], -ways[:, 2])
    bends = signals.envelope(signals.ease(drops, *DROPS), ease_frames) * STOOP / max(is_spine.sum(), 1)
    vectors = zeros(frames, len(joints), 3)
    vectors[..., 0] = np.outer(bends, is_spine)
    return np.column_stack([np.zeros((frames, SLIDES)), vectors[:, joints.free]])
