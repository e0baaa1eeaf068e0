"""Meets the goals by spacetime IK, only in the stretches that need it: with the whole body, or the arms."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy import interpolate

from ...animation import Motion, forward_kinematics
from ...ik.clip_tree import ClipTree
from ...ik.equations import Term
from ...ik.rigging import clip_tree
from ...ik.spacetime import Smoothness, smoothness_at, solve_spacetime
from ...ik.terms.constraints import HARD, Constraints, ConstraintTerm, Kind
from ...ik.tree import ROOT_DOFS, WORLD
from ...maths import signals
from ...maths.vectors import Flags, Floats, Indices, length
from ...progress import Steps, stage
from ..constraints import contact_constraints
from ..preserving import RELEASE_SECONDS, Hold, preserve_contacts
from .bounds import gap_bounds
from .goals import Goals
from .pairing import Pairing
from .places import Spot, spots_of
from .sections import FEET, FOREARMS, HANDS, PATCHES, UPPER_ARMS, end_patches, patches_of
from .term import GapBounds, SurfaceTerm
from .touches import is_of_legs

# Seconds: of a change to the arms and to the rest, and the margin in which one dies away.
QUICK, SLOW, EASING = 0.12, 0.25, 0.8
WINDOW = 20  # Seconds that are solved at once, which bounds the memory.
RISING, FIXED = 10, 1e9  # The stiffness of the root's height, and of a root that is to stay.
LOOSE_WRIST = 0.1  # Of its usual stiffness. A hand that bears weight lies flat, whatever was captured.
STEADY_HAND = 15  # The weight on the orientation of a hand that touches.
GIVING = 0.1  # A swinging foot pulls no harder than at this share of its typical error.
MAX_STEPS, SETTLED = 16, 0.01
NEGLIGIBLE, NEARLY_DOWN = 0.004, 0.015  # Metres: an unmet goal, and a coarse patch's height over the floor.
ON_ARMS = patches_of(UPPER_ARMS, FOREARMS, HANDS)


@dataclass(frozen=True, eq=False)
class _Pass:
    """One solve of a `pairing`, whose `goals`, `bounds` and `spots` are at the frames `samples`.

    It moves the whole body if it `is_whole`, and otherwise the arms.
    """

    pairing: Pairing
    samples: Indices
    goals: Goals
    bounds: GapBounds
    spots: list[Spot]
    is_whole: bool


def meet_goals(pairing: Pairing, samples: Indices, goals: Goals) -> Steps[Motion]:
    """The target's motion, changed as little and as smoothly as meets the goals at the frames `samples`."""
    bounds, spots = gap_bounds(goals), spots_of(goals)
    needs_body, needs_arms = _needs(goals, bounds, spots)
    if pairing.free_arms is None and needs_body.any():
        whole = _Pass(pairing, samples, goals, bounds, spots, is_whole=True)
        motion = yield from stage(_solved(whole, needs_body), 0, 0.6)
        pairing = replace(pairing, target=pairing.target.playing(motion))
        shapes = pairing.target.rigid(samples, pairing.partner and pairing.partner.target)
        spots, needs_arms = [it.carried(goals.shapes, shapes) for it in spots], needs_arms & ~needs_body
    if pairing.free_arms == () or not needs_arms.any():
        return pairing.target.motion
    # What the arms cannot change would only damp them.
    of_legs = np.flatnonzero(is_of_legs(goals.source.pairs))
    bounds = bounds.without(np.r_[of_legs, len(goals.source.pairs) + np.setdiff1d(range(PATCHES), ON_ARMS)])
    arms = _Pass(pairing, samples, goals, bounds, [it for it in spots if it.patch in ON_ARMS], is_whole=False)
    return (yield from stage(_solved(arms, needs_arms), 0.6, 1))


def _needs(goals: Goals, bounds: GapBounds, spots: list[Spot]) -> tuple[Flags, Flags]:
    """(samples,) each: where a goal takes the whole body, and where any is unmet."""
    count = len(goals.source.pairs)
    slack = np.repeat([-NEGLIGIBLE, NEARLY_DOWN * goals.is_skin], [count, PATCHES])
    is_pushed = (goals.gaps < bounds.least + slack) & (bounds.pushes > 0)
    is_pushed[:, count + np.concatenate([*map(end_patches, FEET)])] = False  # Two-bone IK lifts those.
    is_low = np.delete(is_pushed[:, count:], ON_ARMS, axis=1).any(axis=1)
    is_low |= is_pushed[:, np.flatnonzero(is_of_legs(goals.source.pairs))].any(axis=1)
    is_unmet = is_pushed.any(axis=1) | bounds.pulls.any(axis=1)
    for spot in spots:
        is_unmet[spot.samples] |= length(spot.goals - spot.points).max() > NEGLIGIBLE
    return np.asarray(is_low | bounds.pulls[:, count:].any(axis=1)), np.asarray(is_unmet)


def _solved(solve: _Pass, needs: Flags) -> Steps[Motion]:
    clip, supports = _tree(solve), solve.pairing.supports
    holds_feet, count = solve.is_whole and supports.contacts.planted.any(), len(clip.motion)
    # The surface's own term keeps the feet out of the floor.
    feet = (
        [it for it in contact_constraints(clip, supports, {}) if Kind.FLOOR not in it.kinds]
        if holds_feet
        else []
    )
    change, total = np.zeros((count, len(clip.tree.dof_joints))), np.zeros((count, 1))
    for window, shares in _windows(needs, solve.goals.source.seconds):
        samples = solve.samples[window]
        frames = np.arange(samples[0], samples[-1] + 1)
        found = yield from stage(_change(solve, clip, window, feet), frames[0] / count, frames[0] / count)
        weights = np.interp(frames, samples, shares)[:, None]
        change[frames] += weights * interpolate.CubicSpline(samples, found)(frames)
        total[frames] += weights
    change[:, :ROOT_DOFS] *= solve.is_whole
    motion = clip.changed(change / np.maximum(total, 1))
    return _with_plants_kept(motion, solve.pairing) if holds_feet else motion


def _with_plants_kept(motion: Motion, pairing: Pairing) -> Motion:
    """Between the samples, planted feet are a little off."""
    pose, holds = forward_kinematics(pairing.target.motion), {}
    for leg in pairing.target.body.legs:
        if (planted := pairing.supports.contacts.of(leg.name)).any():
            end = motion.skeleton.index(leg.end)
            holds[leg] = Hold(pose.heads[:, end], pose.axes[:, end], planted, RELEASE_SECONDS)
    return preserve_contacts(motion, holds)


def _tree(solve: _Pass) -> ClipTree:
    target, model = solve.pairing.target, solve.pairing.limit_model()
    body, free = target.body, solve.pairing.free_arms or target.body.arms
    arms = {
        name
        for arm, collar in zip(body.arms, body.collars, strict=True)
        if arm in free
        for name in (*arm.bones, collar)
    }
    toes = {leg.digit for leg in body.legs if leg.digit}
    locked = toes if solve.is_whole else set(target.motion.skeleton.names) - arms
    model = replace(model, steady=(), locked=model.locked | locked)
    return clip_tree(target.motion, model, target.surface.carriers, target.size).calmed()


def _windows(needs: Flags, seconds: Floats) -> Iterator[tuple[slice, Floats]]:
    """The samples to solve together, and the share (samples,) of the change that is kept of each.

    A long stretch has several windows, which overlap.
    """
    times = seconds[needs]
    firsts = np.flatnonzero(np.diff(times, prepend=-np.inf) > 2 * EASING)
    for start, stop in zip(times[firsts], times[np.append(firsts[1:], len(times)) - 1], strict=True):
        for first, last in pairwise(np.linspace(start, stop, int((stop - start) / WINDOW) + 2)):
            window = slice(*np.searchsorted(seconds, [first - EASING, last + EASING]))
            away = np.maximum(first - seconds[window], seconds[window] - last)
            if window.stop - window.start >= 3:
                yield window, 1 - signals.ease(away, EASING / 3, EASING * 0.9)


def _change(solve: _Pass, whole: ClipTree, window: slice, feet: list[Constraints]) -> Steps[Floats]:
    """(samples, DOFs), for one window."""
    target, partner, samples = solve.pairing.target, solve.pairing.partner, solve.samples[window]
    clip, shapes = whole.at(samples), target.skinned(samples, partner and partner.target)
    joints = np.array([clip.joint_of(name) for name in target.surface.carriers])
    pivots = clip.travel[:, None] + clip.heads[:, joints]
    smoothness = _smoothness(solve, clip, joints, solve.goals.source.seconds[window])
    if partner:
        joints, pivots = np.append(joints, np.full(PATCHES, WORLD)), np.hstack([pivots, 0 * pivots])

    seconds, pairs = smoothness.seconds, solve.goals.source.pairs
    terms: list[Term] = [
        SurfaceTerm(shapes, joints, pivots, clip.travel, pairs, solve.bounds[window], seconds),
        clip.limits(seconds),
    ]
    parts = [(rows := it.at(samples), _foot_forces(rows)) for it in feet]
    for spot in (it.within(window) for it in solve.spots):
        parts += _holding(spot, joints, pivots, clip.travel) if len(spot.samples) else ()
    if parts:
        rows, forces = Constraints.joined([it for it, _ in parts]), np.concatenate([it for _, it in parts])
        rows = replace(rows, weights=rows.weights * seconds[rows.frames])
        terms.append(
            ConstraintTerm(
                rows, forces * seconds[rows.frames], np.zeros((len(samples), len(clip.tree), 3, 3))
            )
        )
    start = np.zeros((len(samples), len(clip.tree.dof_joints)))
    return solve_spacetime(clip.reference, start, terms, smoothness, MAX_STEPS, SETTLED)


def _smoothness(solve: _Pass, clip: ClipTree, joints: Indices, times: Floats) -> Smoothness:
    """`joints` (patches,) are those that carry the patches."""
    stiffness, dof_joints = clip.stiffness, clip.tree.dof_joints
    if solve.is_whole:
        stiffness[2] = RISING
        stiffness[np.isin(dof_joints, joints[2 * HANDS])] *= LOOSE_WRIST
    else:
        stiffness[:ROOT_DOFS] = FIXED
    is_quick = clip.tree.is_ancestor[joints[2 * UPPER_ARMS]].any(axis=0)[dof_joints] | (not solve.is_whole)
    return smoothness_at(times, stiffness, np.where(is_quick, QUICK, SLOW), (False, False), 0)


def _foot_forces(rows: Constraints) -> Floats:
    """A plant holds against any force. A foot that is farther from one gives way ever more easily."""
    return np.where(rows.weights == HARD, np.inf, GIVING * np.sqrt(rows.weights))


def _holding(
    spot: Spot, joints: Indices, pivots: Floats, travel: Floats
) -> Iterator[tuple[Constraints, Floats]]:
    """A spot's rows, with their largest forces. Hands that touch also tend to keep their orientation."""
    samples, (weight, force) = spot.samples, spot.pull
    other = WORLD if spot.other is None else joints[spot.other]
    rows = Constraints.of(
        Kind.POSITION,
        int(joints[spot.patch]),
        samples,
        relative_to=other,
        weights=weight,
        offsets=spot.points - pivots[samples, spot.patch],
        targets=spot.goals - (travel[samples] if other == WORLD else pivots[samples, spot.other]),
        directions=np.diag(spot.mask),
    )
    yield rows, np.full(len(samples), force)
    for patch in (2 * it for it in HANDS if 2 * it in (spot.patch, spot.other) and spot.mask.all()):
        rows = Constraints.of(Kind.ORIENTATION, int(joints[patch]), samples, weights=STEADY_HAND)
        yield rows, np.full(len(samples), np.inf)
