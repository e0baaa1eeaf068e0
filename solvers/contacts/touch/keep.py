"""Keeps a source's touches on a target, and the target's skin out of the floor and out of itself."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ...animation import Motion, concatenate, excerpt, shots
from ...animation.cycles import Cycle
from ...maths import signals
from ...maths.vectors import Indices
from ...progress import Steps, stage
from .. import ContactPoint, Contacts
from ..lock.remedies import with_pops_rounded
from ..preserving import cropped_with_ends_kept
from ..soles import MIN_FRAMES
from .detect import Observed, find_touches
from .floor import rested
from .footing import with_plants_apart
from .goals import Goals
from .pairing import Pairing
from .sections import HANDS, PATCHES, SECTIONS
from .shapes import Shapes
from .solve import EASING, meet_goals
from .touches import FLOOR

MISSED = 0.025  # Metres on an adult.
TOUCHING_POPS = 2.5  # Times the usual limit. A clap or a fall has kinks of its own.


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


def keep_touches(pairing: Pairing, cycle: Cycle | None = None) -> Steps[Touched]:
    """Solves each shot on its own. A `cycle` is solved among its repeats, so that it still loops."""
    motion = pairing.target.motion
    if cycle:
        cycle = replace(cycle, margin=max(round(1.5 * EASING * motion.rate), MIN_FRAMES))
        repeats = pairing.on(cycle.phases, cycle.repeated)
        done = yield from _in_shot(repeats, cycle.phases)
        if done.motion is not repeats.target.motion:
            body = pairing.target.body
            motion = cropped_with_ends_kept(cycle, done.motion, motion, (*body.legs, *body.arms))
        # What seems a touch only at the cut ends of the repeats is none.
        touches = done.touches[cycle.one_repeat]
        if not pairing.stated:
            touches = Contacts.empty(len(touches.planted)).joined(touches)
        misses = [it._replace(frame=int(cycle.phases[it.frame])) for it in done.misses]
        return Touched(motion, touches, [it for it in misses if it.touch in touches.points])

    parts, misses, touches = [], [], Contacts.empty(len(motion))
    for shot in shots(pairing.source.motion, pairing.source.body.legs):
        if (count := shot.stop - shot.start) < MIN_FRAMES:
            parts.append(motion[shot])
            continue
        steps = _in_shot(pairing.on(shot, partial(excerpt, frames=shot)), np.arange(count))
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
    source, target, partner, strengths = pairing.source, pairing.target, pairing.partner, pairing.strengths
    samples, other = pairing.samples(phases), partner and partner.target
    nearest = np.rint(np.interp(range(len(phases)), samples, range(len(samples)))).astype(int)
    planted = np.column_stack([pairing.supports.contacts.of(leg.name) for leg in target.body.legs])

    theirs = source.rigid(samples, partner and partner.source)
    observed = Observed(theirs, samples / source.motion.rate, planted[samples], source.surface.is_skin)
    touches = _touches(pairing, observed, nearest)
    shapes, share = target.rigid(samples, other), partner.share if partner else 1
    goals = Goals(
        observed,
        shapes,
        touches,
        strengths,
        target.surface.is_skin,
        pairing.has_floor,
        *pairing.proportions,
        share,
        pairing.is_edit,
    )
    is_free = pairing.free_arms is None and not pairing.is_edit
    if is_free and (motion := with_plants_apart(pairing, samples, goals)) is not target.motion:
        pairing = replace(pairing, target=(target := target.playing(motion)))
        goals = replace(goals, shapes=(shapes := target.rigid(samples, other)))
    if (motion := (yield from meet_goals(pairing, samples, goals))) is not target.motion:
        motion = with_pops_rounded(target.motion, motion, target.body.legs, TOUCHING_POPS)
        target = target.playing(motion)
        shapes = target.rigid(samples, other)

    if pairing.has_floor and goals.is_skin and strengths.floor > 0 and pairing.free_arms is None:
        bears = touches.planted[:, [it.part == FLOOR for it in touches.points]].any(axis=1)
        is_lying = bears[nearest] & ~planted.any(axis=1)
        motion = rested(target, shapes.lowest[:, :PATCHES].min(axis=0), is_lying, strengths.floor)
    return Touched(motion, pairing.stated or touches[nearest], _misses(goals, shapes, samples))


def _touches(pairing: Pairing, source: Observed, nearest: Indices) -> Contacts:
    """The touches to keep, at the samples. `nearest` (frames,) is each frame's sample."""
    if stated := pairing.stated:
        flags = np.zeros((len(source.seconds), len(stated.points)), bool)
        np.logical_or.at(flags, nearest, stated.planted)
        return replace(stated, planted=flags)
    touches = find_touches(source)
    if pairing.free_arms is None:
        return touches
    # A free hand does not follow one that the job has taken elsewhere.
    hands = dict(zip(pairing.target.body.arms, (SECTIONS[it] for it in HANDS), strict=True))
    free = [hands[arm] for arm in pairing.free_arms]
    is_free = [
        it.limb in free and it.part not in set(hands.values()).difference(free) for it in touches.points
    ]
    return replace(touches, planted=touches.planted & np.array(is_free, bool))


def _misses(goals: Goals, shapes: Shapes, frames: Indices) -> list[MissedTouch]:
    """Each hand's worst miss of each section, by the coarse `shapes` at these `frames`."""
    misses = []
    for spell in goals.spells():
        if spell.sections and spell.strength == 1 and not goals.goes_halfway(spell.sections[1]):
            hand, section = spell.sections
            gaps = np.minimum(*(shapes.gaps_of_pair(spell.samples, 2 * hand + it, section) for it in (0, 1)))
            misses.append(
                MissedTouch(spell.touch, float(gaps.max()), int(frames[spell.samples[gaps.argmax()]]))
            )
    worst = {it.touch: it for it in sorted(misses, key=lambda it: it.gap) if it.gap > MISSED}
    return sorted(worst.values(), key=lambda it: -it.gap)
