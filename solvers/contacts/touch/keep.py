"""Keeps a source's touches on a target, and the target's skin out of the floor and out of itself."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ...animation import Limb, Motion, concatenate, excerpt, forward_kinematics, limb_length, shots
from ...animation.cycles import Cycle
from ...character.joint_limits import LimitModel
from ...maths import signals
from ...maths.vectors import Indices, length
from ...progress import Steps, stage
from .. import ContactPoint, Contacts
from ..lock.shot import Supports
from ..soles import MIN_FRAMES
from .detect import Observed, find_touches
from .floor import rested
from .goals import Goals
from .sections import HANDS, PATCHES, SECTIONS
from .shapes import Shapes
from .solve import EASING, Problem, meet_goals
from .surface import SkinnedClip
from .touches import FLOOR, Strengths

SAMPLE_RATE = 20  # Hz, about. A change is smooth, and so needs no more.
CLAPPING = 0.3  # Metres between two wrists. Their nearest moments within that are sampled too.
MISSED = 0.025  # Metres on an adult.


class Partner(NamedTuple):
    """A second performer on the same frames. The first's hands go this `share` of the way to its hands."""

    source: SkinnedClip
    target: SkinnedClip
    share: float


class MissedTouch(NamedTuple):
    """A touch that is left open by this `gap`, in metres on an adult, at its worst `frame`."""

    touch: ContactPoint
    gap: float
    frame: int


@dataclass(frozen=True, eq=False)
class Touched:
    """A motion with its `touches`, and those that it `misses`, the worst first."""

    motion: Motion
    touches: Contacts
    misses: Sequence[MissedTouch] = ()


@dataclass(frozen=True, eq=False)
class Pairing:
    """A `source` and a `target` on the same frames, whose bones are oriented alike.

    The target's `supports` have the plants of both. Its floor is Z = 0, if it `has_floor`. `stated` touches
    are kept in place of those that are found. If the target `is_edit` of the source, on the same body, touches
    are kept just as they were. With `free_arms`, nothing else may change.
    """

    source: SkinnedClip
    target: SkinnedClip
    supports: Supports
    limit_model: Callable[[], LimitModel]
    has_floor: bool = True
    strengths: Strengths = field(default_factory=Strengths)
    stated: Contacts | None = None
    partner: Partner | None = None
    is_edit: bool = False
    free_arms: tuple[Limb, ...] | None = None

    def on(self, frames: slice | Indices, cut: Callable[[Motion], Motion]) -> "Pairing":
        """The pairing on other frames, which `cut` takes from each motion."""

        def of(clip: SkinnedClip) -> SkinnedClip:
            return clip.playing(cut(clip.motion))

        return replace(
            self,
            source=of(self.source),
            target=of(self.target),
            supports=replace(self.supports, contacts=self.supports.contacts[frames]),
            stated=self.stated and self.stated[frames],
            partner=self.partner
            and Partner(of(self.partner.source), of(self.partner.target), self.partner.share),
        )


def keep_touches(pairing: Pairing, cycle: Cycle | None = None) -> Steps[Touched]:
    """Solves each shot on its own. A `cycle` is solved among its repeats, so that it still loops."""
    if cycle:
        cycle = replace(cycle, margin=max(round(1.5 * EASING * pairing.target.motion.rate), MIN_FRAMES))
        padded = yield from _in_shot(pairing.on(cycle.phases, cycle.repeated), cycle.phases)
        misses = [it._replace(frame=int(cycle.phases[it.frame])) for it in padded.misses]
        return Touched(cycle.cropped(padded.motion, pairing.target.motion), padded.touches[cycle.one_repeat], misses)

    motion, parts, misses = pairing.target.motion, [], []
    touches = Contacts((), np.zeros((len(motion), 0), bool))
    for shot in shots(pairing.source.motion, pairing.source.body.legs):
        if shot.stop - shot.start < MIN_FRAMES:
            parts.append(motion[shot])
            continue
        steps = _in_shot(pairing.on(shot, partial(excerpt, frames=shot)), np.arange(shot.stop - shot.start))
        done = yield from stage(steps, shot.start / len(motion), shot.stop / len(motion))
        parts.append(done.motion)
        misses += [it._replace(frame=shot.start + it.frame) for it in done.misses]
        for touch, flags in zip(done.touches.points, done.touches.planted.T, strict=True):
            for span in signals.spans(flags):
                touches = touches.edited(
                    [touch], range(shot.start + span.start, shot.start + span.stop), True
                )
    return Touched(concatenate(parts), touches, sorted(misses, key=lambda it: -it.gap))


def _in_shot(pairing: Pairing, phases: Indices) -> Steps[Touched]:
    """`phases` (frames,) count the frames, and start anew with each repeat of a cycle."""
    source, target, partner = pairing.source, pairing.target, pairing.partner
    samples = _samples(pairing, phases)
    nearest = np.rint(np.interp(range(len(target.motion)), samples, range(len(samples)))).astype(int)
    planted = np.column_stack([pairing.supports.contacts.of(leg.name) for leg in target.body.legs])
    shapes = _rigid(source, partner and partner.source, samples)
    observed = Observed(shapes, samples / source.motion.rate, planted[samples], source.surface.is_skin)
    if stated := pairing.stated:
        flags = np.zeros((len(samples), len(stated.points)), bool)
        np.logical_or.at(flags, nearest, stated.planted)
        touches = replace(stated, planted=flags)
    else:
        touches = find_touches(observed)
    if pairing.free_arms is not None:
        free = [
            SECTIONS[hand]
            for hand, arm in zip(HANDS, target.body.arms, strict=True)
            if arm in pairing.free_arms
        ]
        is_free = [
            it.limb in free and it.part not in (SECTIONS[hand] for hand in HANDS) for it in touches.points
        ]
        touches = replace(touches, planted=touches.planted & np.array(is_free, bool))

    legs, arms = (
        limb_length(target.motion, own) / target.size / limb_length(source.motion, theirs) * source.size
        for own, theirs in ((target.body.legs, source.body.legs), (target.body.arms, source.body.arms))
    )
    shapes = _rigid(target, partner and partner.target, samples)
    is_skin, share = target.surface.is_skin, partner.share if partner else 1
    goals = Goals(
        observed,
        shapes,
        touches,
        pairing.strengths,
        is_skin,
        pairing.has_floor,
        legs,
        arms,
        share,
        pairing.is_edit,
    )
    problem = Problem(
        target,
        partner and partner.target,
        pairing.limit_model,
        pairing.supports,
        samples,
        goals,
        pairing.free_arms,
    )
    if (motion := (yield from meet_goals(problem))) is not target.motion:
        target = target.playing(motion)
        shapes = _rigid(target, partner and partner.target, samples)

    if pairing.has_floor and is_skin and pairing.strengths.floor > 0 and pairing.free_arms is None:
        bears = [flags for touch, flags, _ in goals.kept() if touch.part == FLOOR]
        is_lying = np.any([np.zeros(len(samples), bool), *bears], axis=0)[nearest] & ~planted.any(axis=1)
        motion = rested(target, shapes.lowest[:, :PATCHES].min(axis=0), is_lying, pairing.strengths.floor)
    misses = [it._replace(frame=int(samples[it.frame])) for it in _misses(goals, shapes)]
    return Touched(motion, stated or touches[nearest], sorted(misses, key=lambda it: -it.gap))


def _samples(pairing: Pairing, phases: Indices) -> Indices:
    """Evenly spaced frames, and those in which two hands are nearest, since a clap is over at once."""
    source, partner = pairing.source, pairing.partner
    count, stride = len(source.motion), max(1, round(source.motion.rate / SAMPLE_RATE))
    samples = [np.flatnonzero(phases % min(stride, count // 3) == 0), [0, count - 1]]
    wrists = [
        forward_kinematics(it.motion).heads[:, it.motion.skeleton.index(arm.end)]
        for it in (source, *([partner.source] if partner else []))
        for arm in it.body.arms
    ]
    for first, second in combinations(wrists, 2):
        apart = length(first - second)
        is_least = apart <= ndimage.minimum_filter1d(apart, 2 * stride + 1)
        samples.append(
            np.flatnonzero(is_least & (apart < CLAPPING * source.size) & (np.gradient(apart) != 0))
        )
    return np.unique(np.concatenate(samples))


def _rigid(clip: SkinnedClip, partner: SkinnedClip | None, samples: Indices) -> Shapes:
    shapes = clip.rigid(samples)
    return shapes.beside(partner.rigid(samples), partner.size / clip.size) if partner else shapes


def _misses(goals: Goals, shapes: Shapes) -> Iterator[MissedTouch]:
    """The hands that stay away from a section, by the samples' coarse `shapes`."""
    for touch, flags, strength in goals.kept():
        columns, samples = goals.columns_of(touch), np.flatnonzero(flags)
        is_halfway = goals.share < 1 and touch.part not in SECTIONS and touch.part.endswith("Hand")
        if strength == 1 and not is_halfway and len(samples) and len(columns) and columns[0] < len(goals.source.pairs):
            pairs = (np.tile(goals.source.pairs[it], (len(samples), 1)).T for it in columns)
            gaps = np.min([shapes.gaps(samples, *it).sizes for it in pairs], axis=0)
            if gaps.max() > MISSED:
                yield MissedTouch(touch, float(gaps.max()), int(samples[gaps.argmax()]))
