"""Meets the goals by spacetime IK, in the stretches that need it: first with the whole body, then the arms."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import interpolate

from ...animation import Limb, Motion, forward_kinematics
from ...character.joint_limits import LimitModel
from ...ik.clip_tree import ClipTree
from ...ik.rigging import clip_tree
from ...ik.spacetime import smoothness_at, solve_spacetime
from ...ik.terms.constraints import Constraints, ConstraintTerm, Kind
from ...ik.tree import ROOT_DOFS, WORLD
from ...maths import signals
from ...maths.vectors import Flags, Floats, Indices, length
from ...progress import Steps, stage
from ..constraints import contact_constraints
from ..lock.shot import Supports
from ..preserving import RELEASE_SECONDS, Hold, preserve_contacts
from .goals import STEADY_HAND, Goals, Place
from .sections import FEET, FOREARMS, HANDS, PATCHES, UPPER_ARMS, patches_of
from .surface import SkinnedClip
from .term import SurfaceTerm

TIME_CONSTANT, EASING = 0.12, 0.6  # Seconds: of a change, and the margin in which it dies away.
WINDOW = 20  # Seconds that are solved at once, which bounds the memory.
RISING, FIXED = 10, 1e9  # The stiffness of the root's height, and of a root that is to stay.
LOOSE_WRIST = 0.1
MAX_STEPS, SETTLED = 16, 0.01
NEGLIGIBLE, NEARLY_DOWN = 0.004, 0.015  # Metres: an unmet goal, and a coarse patch's height over the floor.
_ON_ARMS = patches_of(UPPER_ARMS, FOREARMS, HANDS)


@dataclass(frozen=True, eq=False)
class Problem:
    """A `target` whose `goals` are at the frames `samples`. `partner` has the same frames.

    With `free_arms`, only those may change.
    """

    target: SkinnedClip
    partner: SkinnedClip | None
    limit_model: Callable[[], LimitModel]
    supports: Supports
    samples: Indices
    goals: Goals
    free_arms: tuple[Limb, ...] | None

    @property
    def seconds(self) -> Floats:
        return self.goals.source.seconds


def meet_goals(problem: Problem) -> Steps[Motion]:
    """The target's motion, changed as little and as smoothly as meets the goals."""
    needs_body, needs_arms = _needs(problem.goals)
    if problem.free_arms is not None:
        needs_body, needs_arms = np.zeros_like(needs_body), needs_arms & bool(problem.free_arms)
    for needs, is_whole in ((needs_body, True), (needs_arms & ~needs_body, False)):
        if needs.any():
            motion = yield from stage(
                _solved(problem, needs, is_whole), *((0, 0.6) if is_whole else (0.6, 1))
            )
            problem = replace(problem, target=problem.target.playing(motion))
    return problem.target.motion


def _needs(goals: Goals) -> tuple[Flags, Flags]:
    """(samples,) each: where something is unmet that takes the whole body, and that the arms alone can meet."""
    limits, count = goals.limits, len(goals.source.pairs)
    slack = np.repeat([-NEGLIGIBLE, NEARLY_DOWN * goals.is_skin], [count, PATCHES])
    is_pushed = (goals.gaps < limits.least + slack) & (limits.pushes > 0)
    is_pushed[:, count + np.r_[patches_of(FEET), 2 * FEET - 1]] = False  # Two-bone IK lifts those.
    is_low = is_pushed[:, count:]
    needs_body = np.delete(is_low, _ON_ARMS, axis=1).any(axis=1) | limits.pulls[:, count:].any(axis=1)
    needs_arms = is_pushed.any(axis=1) | limits.pulls.any(axis=1)
    for place in goals.places:
        needs_arms[place.samples] |= length(place.goals - place.points).max() > NEGLIGIBLE
    return needs_body, needs_arms


def _solved(problem: Problem, needs: Flags, is_whole: bool) -> Steps[Motion]:
    target, motion = problem.target, problem.target.motion
    clip = _tree(problem, is_whole)
    feet = _feet(problem, clip) if is_whole else []
    change, total = np.zeros((len(motion), len(clip.tree.dof_joints))), np.zeros((len(motion), 1))
    for window, shares in _windows(needs, problem.seconds):
        samples = problem.samples[window]
        frames = np.arange(samples[0], samples[-1] + 1)
        weights = np.interp(frames, samples, shares)[:, None]
        steps = _change(problem, clip, window, feet, is_whole)
        found = yield from stage(steps, frames[0] / len(motion), frames[0] / len(motion))
        change[frames] += weights * interpolate.CubicSpline(samples, found)(frames)
        total[frames] += weights
    change /= np.maximum(total, 1)
    if not is_whole:
        change[:, :ROOT_DOFS] = 0
        return clip.changed(change)
    # Between the samples, planted feet are a little off.
    pose, holds = forward_kinematics(motion), {}
    for leg in target.body.legs:
        if (planted := problem.supports.contacts.of(leg.name)).any():
            end = motion.skeleton.index(leg.end)
            holds[leg] = Hold(pose.heads[:, end], pose.axes[:, end], planted, RELEASE_SECONDS)
    return preserve_contacts(clip.changed(change), holds)


def _tree(problem: Problem, is_whole: bool) -> ClipTree:
    target, body = problem.target, problem.target.body
    free = (
        it for it in zip(body.arms, body.collars, strict=True) if it[0] in (problem.free_arms or body.arms)
    )
    arms = {name for arm, collar in free for name in (*arm.bones, collar)}
    toes = {leg.digit for leg in body.legs if leg.digit}
    locked = toes if is_whole else set(target.motion.skeleton.names) - arms
    model = problem.limit_model()
    model = replace(model, steady=(), locked=model.locked | locked)
    return clip_tree(target.motion, model, target.surface.carriers, target.size).calmed()


def _feet(problem: Problem, clip: ClipTree) -> list[Constraints]:
    """Holds the plants, and the steps between them while the body is up."""
    if not problem.supports.contacts.planted.any():
        return []
    limits, count = problem.goals.limits, len(problem.goals.source.pairs)
    is_down = np.delete(limits.pulls[:, count:], _ON_ARMS, axis=1).any(axis=1)
    is_down = np.interp(range(len(clip.motion)), problem.samples, is_down) > 0
    driven = {leg.upper: is_down for leg in problem.target.body.legs}
    return [it for it in contact_constraints(clip, problem.supports, driven) if Kind.FLOOR not in it.kinds]


def _windows(needs: Flags, seconds: Floats) -> Iterator[tuple[slice, Floats]]:
    """The samples to solve together, and the share (samples,) of the change that is kept of each.

    A long stretch has several windows, which overlap.
    """
    times = seconds[needs]
    firsts = np.flatnonzero(np.diff(times, prepend=-np.inf) > 2 * EASING)
    for start, stop in zip(times[firsts], times[np.append(firsts[1:], len(times)) - 1], strict=True):
        cuts = np.linspace(start, stop, int((stop - start) / WINDOW) + 2)
        for first, last in zip(cuts, cuts[1:], strict=False):
            window = slice(*np.searchsorted(seconds, [first - EASING, last + EASING]))
            away = np.maximum(first - seconds[window], seconds[window] - last)
            if window.stop - window.start >= 3:
                yield window, 1 - signals.ease(away, EASING / 3, EASING * 0.9)


def _change(
    problem: Problem, whole: ClipTree, window: slice, feet: list[Constraints], is_whole: bool
) -> Steps[Floats]:
    """(samples, DOFs), for one window."""
    target, samples = problem.target, problem.samples[window]
    clip, shapes = whole.at(samples), target.skinned(samples)
    joints = np.array([clip.joint_of(name) for name in target.surface.carriers])
    pivots = clip.travel[:, None] + clip.heads[:, joints]
    if partner := problem.partner:
        shapes = shapes.beside(partner.skinned(samples), partner.size / target.size)
        joints, pivots = np.append(joints, np.full(PATCHES, WORLD)), np.hstack([pivots, 0 * pivots])

    stiffness = clip.stiffness
    stiffness[2 if is_whole else slice(ROOT_DOFS)] = RISING if is_whole else FIXED
    if is_whole:  # A hand that bears weight lies flat, whatever was captured.
        stiffness[np.isin(clip.tree.dof_joints, joints[2 * HANDS])] *= LOOSE_WRIST
    constants = np.full(len(stiffness), TIME_CONSTANT)
    constants[2] *= 2
    smoothness = smoothness_at(problem.seconds[window], stiffness, constants, (False, False), 0)
    seconds, limits = smoothness.seconds, problem.goals.limits[window]
    if not is_whole:  # What the arms cannot change would only damp them.
        limits = replace(limits, pushes=limits.pushes.copy(), pulls=limits.pulls.copy())
        beyond = len(problem.goals.source.pairs) + np.setdiff1d(range(PATCHES), _ON_ARMS)
        limits.pushes[:, beyond] = limits.pulls[:, beyond] = 0
    surface = SurfaceTerm(shapes, joints, pivots, clip.travel, problem.goals.source.pairs, limits, seconds)
    terms = [surface, clip.limits(seconds)]

    parts = [(it.at(samples), np.inf) for it in feet]
    for place in problem.goals.places:
        if (is_whole or place.patch in _ON_ARMS) and (inside := _inside(place, window)):
            parts += _holding(inside, joints, pivots, clip.travel)
    if parts:
        rows = Constraints.joined([it for it, _ in parts])
        forces = (
            np.concatenate([np.full(len(it.frames), force) for it, force in parts]) * seconds[rows.frames]
        )
        rows = replace(rows, weights=rows.weights * seconds[rows.frames])
        terms.append(ConstraintTerm(rows, forces, np.zeros((len(samples), len(clip.tree), 3, 3))))
    start = np.zeros((len(samples), len(stiffness)))
    return solve_spacetime(clip.reference, start, terms, smoothness, MAX_STEPS, SETTLED)


def _inside(place: Place, window: slice) -> Place | None:
    """The part of a place that is in a window, with its samples counted from that one's start."""
    kept = (place.samples >= window.start) & (place.samples < window.stop)
    samples = place.samples[kept] - window.start
    return (
        place._replace(samples=samples, points=place.points[kept], goals=place.goals[kept])
        if kept.any()
        else None
    )


def _holding(
    place: Place, joints: Indices, pivots: Floats, travel: Floats
) -> Iterator[tuple[Constraints, float]]:
    """A place's constraints, each with its largest force. Hands that touch also tend to keep their orientation."""
    samples, other = place.samples, WORLD if place.other is None else joints[place.other]
    origins = travel[samples] if place.other is None or other == WORLD else pivots[samples, place.other]
    weight, force = place.pull
    rows = Constraints.of(
        Kind.POSITION,
        joints[place.patch],
        samples,
        relative_to=other,
        weights=weight,
        offsets=place.points - pivots[samples, place.patch],
        targets=place.goals - origins,
        directions=np.diag(place.mask),
    )
    yield rows, force
    for patch in {place.patch, place.other}.intersection(2 * HANDS) if place.mask.all() else ():
        yield Constraints.of(Kind.ORIENTATION, joints[patch], samples, weights=STEADY_HAND), np.inf
