"""Solves for the change by Gauss-Newton over all frames at once: on a coarse sample, then on every frame.

A pin's force is limited, however far off it is. Where less force will do, it is met exactly. One that is out
of reach draws the body as far as its contacts and joint limits allow, and no further.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import interpolate

from ...ik.clip_tree import ClipTree
from ...ik.spacetime import Focus, Smoothness, posed_by, smoothness_at, solve_spacetime
from ...ik.terms.constraints import HARD, NO_GROUP, Constraints, ConstraintTerm, Kind
from ...ik.tree import ROOT_DOFS
from ...maths import signals
from ...maths.vectors import Flags, Floats, Indices, dot, length
from ...progress import Steps, stage

EASE_IN_TIME_CONSTANTS = 3
LEG_SECONDS = 0.1  # The time constant of a leg that only follows, and must keep up with its steps.
SAMPLES_IN_EASE, MIN_SAMPLES_A_SECOND = 16, 15
# A pin's force limit: a fixed part, and a part for each second of its range.
PULL, PULL_A_SECOND = 1000, 3000
NEARLY_MET, WORTH_A_TRY = 0.002, 0.15  # leg lengths
# How many times harder a pin pulls to see if it can be met, and then against the recording's jitter.
TRYING, HOLDING = 50, 3000
ROUGH_REACH, FINE_REACH = 0.5, 0.15  # Seconds: how far from an unsettled pose the next step goes.
STIFF = 1000  # Rows of less weight cannot make the change follow anything that the coarse samples miss.
STOOP = np.radians(50)  # Of the whole spine. Where no pin needs it, the first steps take it out again.
DROPS = (0.03, 0.2)  # Leg lengths: how far down a pin must be for any of it, and for all.
SMOOTHING, MIN_WIDTH = 0.02, 1.0  # Seconds, and frames.
ROUGHER = 1.3  # A path may be so many times as rough as it was,
HARMLESS = 18.0  # and accelerate by so many leg lengths a second squared more, as a quick reach does.
# The weight at a pop's edge and at its middle. It is scaled by rate⁴, as the smoothness cost of a kink is.
LOOSE, FIRM = 1e-4, 1.0


class _Effort(NamedTuple):
    """When a descent ends: after `max_steps`, or once steps are `settled` and pins within `tolerance`.

    Those are in radians and leg lengths. A step leaves an error of about its square times a limb's length.
    """

    max_steps: int
    settled: float
    tolerance: float


ROUGH, TRIAL, FINE = _Effort(40, 0.02, np.inf), _Effort(40, 0.02, NEARLY_MET), _Effort(16, 0.025, 3e-4)


class _State(NamedTuple):
    """The `change` (samples, DOFs), and the geometric stiffness (samples, joints, 3, 3) per second."""

    change: Floats
    stiffness: Floats


@dataclass(frozen=True, eq=False)
class _Problem:
    """A clip's samples. The `constraints` have weights per second, and each pin's are a group."""

    clip: ClipTree
    constraints: Constraints
    smoothness: Smoothness
    focus: Focus

    def descend(self, state: _State, boosts: Floats, effort: _Effort) -> Steps[_State]:
        """`boosts` multiply each pin's force limit, with one more entry for all other rows."""
        seconds, pins = self.smoothness.seconds, self.constraints.groups
        of_rows, of_joints = seconds[self.constraints.frames], seconds[:, None, None, None]
        durations = np.bincount(pins + 1, of_rows)[pins + 1]
        limits = of_rows * (PULL / durations + PULL_A_SECOND) * boosts[pins]
        pulls = np.where(pins == NO_GROUP, np.inf, limits)
        rows = replace(self.constraints, weights=self.constraints.weights * of_rows)
        term = ConstraintTerm(rows, pulls, state.stiffness * of_joints, effort.tolerance)
        terms = term, self.clip.limits(seconds)
        change = yield from solve_spacetime(
            self.clip.reference,
            state.change,
            terms,
            self.smoothness,
            effort.max_steps,
            effort.settled,
            self.focus,
        )
        return _State(change, term.geometric_stiffness / of_joints)

    def with_rows(self, rows: Constraints) -> "_Problem":
        """This problem, once it is solved, with more rows. Only their samples are unsettled."""
        dofs, is_unsettled, reach = self.focus
        dofs = np.union1d(dofs, rows.moving_dofs(self.clip.tree))
        focus = Focus(dofs, np.isin(range(len(is_unsettled)), rows.frames), reach)
        return replace(self, constraints=Constraints.joined([self.constraints, rows]), focus=focus)

    def misses(self, change: Floats) -> Floats:
        """(pins + 1,): each pin's largest error."""
        pins = self.constraints[self.constraints.groups != NO_GROUP]
        worst = np.zeros(pins.groups.max() + 2)
        np.maximum.at(
            worst, pins.groups, length(pins.linearised(posed_by(self.clip.reference, change)).errors)
        )
        return worst


def find_change(
    clip: ClipTree, constraints: Constraints, following: Flags, ease: float, joins: tuple[bool, bool]
) -> Steps[Floats]:
    """Solves for the change (frames, DOFs) that meets the constraints.

    The change fades to zero at an end that `joins` untouched poses. The joints that are `following` (joints,)
    belong to unpinned legs, and get a shorter time constant.
    """
    rate, slow = clip.motion.rate, ease / EASE_IN_TIME_CONSTANTS
    time_constants = np.where(following[clip.tree.dof_joints], min(slow, LEG_SECONDS), slow)

    def problem_at(samples: Indices, min_weight: float, reach: float) -> _Problem:
        smoothness = smoothness_at(samples / rate, clip.stiffness, time_constants, joins, 1 / rate)
        dofs = constraints[constraints.weights > min_weight].moving_dofs(clip.tree)
        focus = Focus(dofs, np.ones(len(samples), bool), round(reach / smoothness.seconds.mean()))
        return _Problem(clip.at(samples), constraints.at(samples), smoothness, focus)

    frames = np.arange(len(clip.motion))
    stride = rate / max(SAMPLES_IN_EASE / ease, MIN_SAMPLES_A_SECOND)
    samples = _rough_samples(constraints, len(frames), stride)
    usual = np.full(constraints.groups.max() + 2, ease * max(ease, 1))  # A longer ease is stiffer.
    coarse = problem_at(samples, 0, ROUGH_REACH)
    guess = _first_guess(coarse, samples, ease * rate)
    state, is_met = yield from stage(_solve_coarse(coarse, guess, usual), 0, 0.5)
    boosts = usual * np.where(is_met, HOLDING, 1)
    nearest = np.rint(np.interp(frames, samples, np.arange(len(samples)))).astype(int)
    state = _State(interpolate.CubicSpline(samples, state.change)(frames), state.stiffness[nearest])
    fine = problem_at(frames, STIFF, FINE_REACH)
    state = yield from stage(fine.descend(state, boosts, FINE), 0.5, 0.8)
    if pops := pop_constraints(clip, state.change):
        state = yield from stage(
            fine.with_rows(Constraints.joined(pops)).descend(state, boosts, FINE), 0.8, 1
        )
    return state.change


def _rough_samples(constraints: Constraints, count: int, stride: float) -> Indices:
    """Frames about `stride` apart, among them the first and last of each pin and each plant."""
    is_hard, ends = constraints.weights == HARD, {0, count // 2, count - 1}
    for joint, pin in np.unique(np.c_[constraints.joints, constraints.groups][is_hard], axis=0):
        frames = constraints.frames[is_hard & (constraints.joints == joint) & (constraints.groups == pin)]
        ends.update(frames[~(np.isin(frames - 1, frames) & np.isin(frames + 1, frames))].tolist())
    parts = [np.linspace(a, b, max(round((b - a) / stride), 1) + 1) for a, b in pairwise(sorted(ends))]
    return np.unique(np.rint(np.concatenate(parts)).astype(int))


def _first_guess(problem: _Problem, samples: Indices, ease_frames: float) -> Floats:
    """A change (samples, DOFs) that bends the spine forward under pins that pull down."""
    clip, rows = problem.clip, problem.constraints
    tree, change = clip.tree, np.zeros((len(samples), len(clip.tree.dof_joints)))
    is_above = tree.is_ancestor[clip.is_spine].any(axis=0)
    rows = rows[(rows.groups != NO_GROUP) & (rows.kinds == Kind.POSITION) & is_above[rows.joints]]
    errors, drops = rows.linearised(posed_by(clip.reference, change)).errors, np.zeros(samples[-1] + 1)
    np.maximum.at(drops, samples[rows.frames], -dot(rows.directions[..., 2], errors))
    shares = signals.envelope(signals.ease(drops, *DROPS), ease_frames)[samples]
    bends = shares * STOOP / max(clip.is_spine.sum(), 1)
    change[:, ROOT_DOFS:] = np.outer(bends, clip.is_spine[tree.angle_joints] & (tree.angle_axes == 0))
    return change


def _solve_coarse(problem: _Problem, guess: Floats, usual: Floats) -> Steps[tuple[_State, Flags]]:
    """The coarse solve, and which pins it meets. Nearly met pins get more force, if that meets them."""

    def descend(state: _State, boosts: Floats, part: int) -> Steps[_State]:
        return stage(problem.descend(state, boosts, TRIAL if part else ROUGH), part / 3, (part + 1) / 3)

    state = yield from descend(_State(guess, np.zeros((len(guess), len(problem.clip.tree), 3, 3))), usual, 0)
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


def pop_constraints(clip: ClipTree, change: Floats) -> list[Constraints]:
    """Constraints to a smoothed path, around each pop that the `change` (frames, DOFs) gives a joint."""
    rate, constraints = clip.motion.rate, []
    width = max(SMOOTHING * rate, MIN_WIDTH)
    for joint, heads in enumerate(posed_by(clip.reference, change).heads):
        old, new = clip.travel + clip.heads[:, joint], clip.travel + change[:, :3] + heads.T
        allowed = ROUGHER * signals.roughness(old, 2 * width) + HARMLESS / rate**2
        pops = signals.roughness(new, 0) > allowed
        if pops.any():
            need = signals.envelope(pops.astype(float), 2 * width)
            frames, blurred = np.flatnonzero(need), signals.smooth(new, width)
            # Smoothing cuts the corner of a true curve. Adding back the smoothed residual undoes that.
            targets = (blurred + signals.smooth(new - blurred, width) - clip.travel)[frames]
            weights = rate**4 * LOOSE * (FIRM / LOOSE) ** need[frames]
            constraints.append(Constraints.of(Kind.POSITION, joint, frames, weights=weights, targets=targets))
    return constraints
