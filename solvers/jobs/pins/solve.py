"""Solves a clip's pins, one stretch of frames at a time, and measures how far each is missed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from ...animation import (
    HUMAN_LEG,
    Limb,
    Motion,
    Skeleton,
    concatenate,
    excerpt,
    forward_kinematics,
    limb_length,
)
from ...animation.cycles import Cycle
from ...character.joint_limits import LimitModel
from ...contacts.constraints import contact_constraints, driven_below
from ...contacts.lock.shot import Supports
from ...contacts.soles import MIN_FRAMES
from ...contacts.support import long_shots
from ...errors import ClipError
from ...ik.clip_tree import ClipTree
from ...ik.rigging import clip_tree
from ...ik.terms import Constraints
from ...maths import signals
from ...maths.vectors import Flags
from ...progress import Steps, stage
from .descent import find_change
from .pin import MET_ANGLE, MET_DISTANCE, Miss, Pin, PinSettings, unsquashed

MAX_FRAMES = 10_000  # In one stretch. Each takes about 90 kB while it is solved.
CONTEXT_SECONDS = 2.0  # On each side of a stretch: the motion that shows the joints' ranges.
STEADY = np.radians(20) ** -2  # The weight on the world orientation of a head or an arm without a pin.
SETTLING_EASES = 3  # Beyond so many, the ends of a cycle's repeats are not felt in the middle one.


@dataclass(frozen=True, eq=False)
class Pinned:
    """The new motion, and whether each of its frames (frames,) `is_changed`."""

    motion: Motion
    is_changed: Flags


class _Stretch(NamedTuple):
    """Frames that change together, and the `shot` that they are in."""

    span: slice
    shot: slice


def meet_pins(
    motion: Motion, limit_model: LimitModel, supports: Supports, pins: Sequence[Pin], settings: PinSettings
) -> Steps[Pinned]:
    """Changes the motion as little and as smoothly as it can to meet the pins, with its contacts held."""
    if not supports.contacts.planted.any():
        raise ClipError(
            "Nothing is planted near the pins, so nothing would hold the body: plant a foot under Contacts"
        )
    stretches = _stretches(motion, supports.legs, pins, settings.ease)
    placement, (motion, pins) = motion.placement, unsquashed(motion, pins)
    parts, done, is_changed = [], 0, np.zeros(len(motion), bool)
    for number, stretch in enumerate(stretches):
        steps = _meet_in(stretch, motion, limit_model, supports, pins, settings.ease)
        part = yield from stage(steps, number / len(stretches), (number + 1) / len(stretches))
        parts += [motion[done : stretch.span.start], part]
        done, is_changed[stretch.span] = stretch.span.stop, True
    return Pinned(replace(concatenate([*parts, motion[done:]]), placement=placement), is_changed)


def meet_pins_in_cycle(
    cycle: Cycle,
    motion: Motion,
    limit_model: LimitModel,
    supports: Supports,
    pins: Sequence[Pin],
    settings: PinSettings,
) -> Steps[Pinned]:
    """Solves pins on a cycle among its own repeats, each with the same pins, so that it still loops."""
    margin = max(int(SETTLING_EASES * settings.ease * motion.rate), MIN_FRAMES)
    cycle = replace(cycle, margin=margin)
    repeated, frames = cycle.repeated(motion), range(len(motion) + 2 * margin)
    hip = forward_kinematics(repeated).heads[:, motion.skeleton.index(supports.legs[0].upper)]
    travel, laps, every = hip[cycle.period] - hip[0], margin // cycle.period + 1, []
    for pin, lap in product(pins, range(-laps, laps + 1)):
        start, positions = pin.frames.start + margin + lap * cycle.period, pin.positions + lap * travel
        moved = replace(pin, frames=range(start, start + len(pin.frames)), positions=positions).within(frames)
        every += [moved] if moved.frames else []
    holding = replace(supports, contacts=supports.contacts[cycle.phases])
    pinned = yield from meet_pins(repeated, limit_model, holding, every, settings)
    return Pinned(cycle.cropped(pinned.motion, motion), pinned.is_changed[cycle.middle])


def misses_of(motion: Motion, supports: Supports, pins: Sequence[Pin]) -> list[Miss]:
    """Each pin's largest errors. A leading T-pose is no part of the motion, and does not count."""
    legs, counts = supports.legs, np.zeros(len(motion), bool)
    to_human = HUMAN_LEG / limb_length(motion, legs)
    for shot in long_shots(motion, legs):
        counts[shot] = True
    misses = []
    for pin in pins:
        distances, angles = (it * counts[pin.span] for it in pin.errors(motion))
        frame = pin.frames[np.maximum(distances * to_human / MET_DISTANCE, angles / MET_ANGLE).argmax()]
        is_planted = bool(_planted_frames(supports, motion.skeleton, pin.bone)[frame])
        misses.append(Miss(float(distances.max() * to_human), float(angles.max()), frame, is_planted))
    return misses


def _stretches(motion: Motion, legs: Sequence[Limb], pins: Sequence[Pin], ease: float) -> list[_Stretch]:
    """The stretches to solve. Pins whose eases overlap share one, and none runs across a cut."""
    margin, stretches, unused = max(round(ease * motion.rate), MIN_FRAMES), [], list(pins)
    for shot in long_shots(motion, legs):
        near = np.zeros(len(motion), bool)
        for pin in pins:
            if frames := pin.within(range(shot.start, shot.stop)).frames:
                near[shot][max(frames.start - margin, 0) : frames.stop + margin] = True
                unused = [other for other in unused if other is not pin]
        stretches += [_Stretch(span, shot) for span in signals.spans(near)]
    if unused:
        raise ClipError(
            f'"{unused[0].name}" is on a lone pose, such as a leading T-pose: give it other frames'
        )
    if any(span.stop - span.start > MAX_FRAMES for span, _ in stretches):
        raise ClipError(
            f"The pins and their easing run on for more than {MAX_FRAMES:,} frames: "
            "shorten them, or lower the rate with Prepare Clip"
        )
    return stretches


def _meet_in(
    stretch: _Stretch,
    motion: Motion,
    limit_model: LimitModel,
    supports: Supports,
    pins: Sequence[Pin],
    ease: float,
) -> Steps[Motion]:
    (span, shot), rate, legs = stretch, motion.rate, supports.legs
    pins = [part for pin in pins if (part := pin.within(range(span.start, span.stop))).frames]
    supports, first = supports.during(span), max(span.start - round(CONTEXT_SECONDS * rate), shot.start)
    around = excerpt(motion, slice(first, min(span.stop + round(CONTEXT_SECONDS * rate), shot.stop)))
    size = limb_length(around, legs)

    held = [leg.bones[-1] for leg in legs] + [site.bone for site in supports.sites]
    clip = clip_tree(around, limit_model, held + [bone for pin in pins for bone in pin.bones], size)
    clip = clip.at(slice(span.start - first, span.stop - first)).calmed()
    constraints = _constraints(clip, supports, limit_model.steady, pins)
    following = np.isin(clip.bones, _unpinned_legs(motion.skeleton, legs, pins))
    joins = span.start > shot.start, span.stop < shot.stop
    return clip.changed((yield from find_change(clip, constraints, following, ease, joins)))


def _constraints(
    clip: ClipTree, supports: Supports, steady: Sequence[str], pins: Sequence[Pin]
) -> Constraints:
    motion, parts = clip.motion, []
    driven = {pin.bone: np.zeros(len(motion), bool) for pin in pins}
    for number, pin in enumerate(pins):
        parts += pin.constraints(clip, 2 * number)
        driven[pin.bone][pin.span] = True
    for bone in steady:
        if bone in motion.skeleton.names and not driven_below(motion, bone, driven).any():
            parts.append(clip.keep_orientation(bone, np.full(len(motion), STEADY)))
    return Constraints.joined([*parts, *contact_constraints(clip, supports, driven)])


def _unpinned_legs(skeleton: Skeleton, legs: Sequence[Limb], pins: Sequence[Pin]) -> list[int]:
    """The indices of the bones in the legs that have no pin."""
    led = {bone for pin in pins for bone in skeleton.ancestry(skeleton.index(pin.bone))}
    return skeleton.subtrees({skeleton.index(leg.upper) for leg in legs} - led)


def _planted_frames(supports: Supports, skeleton: Skeleton, bone: str) -> Flags:
    """(frames,): when a bone is a part of a planted foot or hand."""
    contacts = supports.contacts
    above = [skeleton.names[it] for it in skeleton.ancestry(skeleton.index(bone))]
    feet = [contacts.of(leg.name) for leg in supports.legs if leg.end in above]
    hands = [contacts.of(*site.point) for site in supports.sites if site.grips and site.bone in above]
    return np.asarray(np.any([np.zeros(len(contacts.planted), bool), *feet, *hands], axis=0))
