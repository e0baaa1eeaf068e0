"""Clean Feet on a whole clip: shot by shot, within a span, and with an account of what was done."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .. import signals
from ..contacts import ContactPoint, Contacts
from ..kinematics import excerpt
from ..limb import Limb, check_limbs
from ..motion import Motion, blend, concatenate
from ..timing import shots
from ..vectors import Floats, length
from .drift import over_ground
from .floor import floor_within
from .lock import Joins, lock
from .settings import Settings
from .slide import Plant, judge_plants
from .soles import FEWEST_FRAMES, PARTS, Feet, Sole, fit_soles, track_feet
from .terrain import land

FADE_SECONDS = 0.2
HOPELESS_MISS, SEAMLESS = 0.05, 0.015  # metres at human size


@dataclass(frozen=True)
class Cleanup:
    """The cleaned motion and its plants, worst first.

    `root_change` is the farthest that the pelvis was moved, in metres at human size. If `in_place`,
    the ground moves like a belt. `opens_loop` tells that the ends met before, and no longer do.
    """

    motion: Motion
    plants: list[Plant]
    root_change: float
    in_place: bool
    opens_loop: bool


def clean_feet(
    motion: Motion,
    legs: Sequence[Limb],
    contacts: Contacts,
    settings: Settings | None = None,
    soles: list[Sole] | None = None,
) -> Cleanup:
    """Holds each planted foot still, changing the motion as little and as smoothly as possible."""
    settings = settings or Settings()
    check_limbs(motion.skeleton, legs)
    span = settings.span if settings.span is not None else range(len(motion))
    soles = soles or fit_soles(motion, legs)
    feet = track_feet(motion, soles)
    parts, plants, root_change, in_place, opens_loop = [], [], 0.0, False, False
    for shot in shots(motion, legs):
        start, stop = np.clip([span.start, span.stop], shot.start, shot.stop).tolist()
        inside = excerpt(motion, slice(start, stop))
        if len(inside) >= FEWEST_FRAMES and contacts.planted[start:stop].any():
            joins = Joins(before=start > shot.start, after=stop < shot.stop)
            local = replace(settings, floor_height=floor_within(slice(start, stop), feet, contacts, settings))
            done = _clean_shot(inside, soles, contacts[start:stop], local, joins)
            inside, root_change = done.motion, max(root_change, done.root_change)
            in_place, opens_loop = in_place or done.in_place, opens_loop or done.opens_loop
            plants += [plant.later(start) for plant in done.plants]
        parts += [motion[shot.start : start], inside, motion[stop : shot.stop]]
    plants.sort(key=Plant.badness, reverse=True)
    return Cleanup(concatenate(parts), plants, root_change, in_place, opens_loop)


def _clean_shot(
    motion: Motion, soles: list[Sole], contacts: Contacts, settings: Settings, joins: Joins
) -> Cleanup:
    walking = over_ground(motion, soles, contacts)
    in_place = walking is not motion
    # In place, the root must end where it did, or the clip would wander off.
    pinned = Joins(before=True, after=True) if in_place else joins
    before = track_feet(walking, soles)

    locked, misses = lock(walking, soles, contacts, settings, pinned)
    within_reach = _without_hopeless(contacts, before, misses)
    if within_reach is not contacts:
        locked = (
            lock(walking, soles, within_reach, settings, pinned)[0] if within_reach.planted.any() else walking
        )

    if settings.ground:
        locked, short = land(locked, soles, within_reach, settings.ground)
        misses = [miss + more for miss, more in zip(misses, short, strict=True)]

    result = blend(walking, locked, settings.strength * _fade(motion.seconds, joins))
    after = track_feet(result, soles)
    return Cleanup(
        motion=replace(result, placement=motion.placement),
        plants=judge_plants(before, after, contacts, misses),
        root_change=float(length(after.pelvis - before.pelvis).max() * before.to_human),
        in_place=in_place,
        opens_loop=_seam(before) < SEAMLESS < _seam(after),
    )


def _without_hopeless(contacts: Contacts, feet: Feet, misses: list[Floats]) -> Contacts:
    """A leg that strains toward a place far out of reach looks worse than one that slides."""
    for foot, miss in zip(feet.each, misses, strict=True):
        points = [ContactPoint(foot.leg.name, part) for part in PARTS]
        for stance in signals.spans(contacts.of(foot.leg.name)):
            if length(miss[stance]).max() * feet.to_human > HOPELESS_MISS:
                contacts = contacts.edited(points, range(stance.start, stance.stop), planted=False)
    return contacts


def _seam(feet: Feet) -> float:
    """How far an ankle is, relative to its hip, from where it started; in metres at human size."""
    legs = np.array([foot.ankle[[0, -1]] - foot.hip[[0, -1]] for foot in feet.each])
    return float(length(legs[:, 1] - legs[:, 0]).max() * feet.to_human)


def _fade(seconds: Floats, joins: Joins) -> Floats:
    """(frames,): 1, but easing to 0 toward untouched poses."""
    weights = np.ones(len(seconds))
    for is_joined, distance in zip(joins, (seconds, seconds[::-1]), strict=True):
        if is_joined:
            weights *= signals.ease(distance, 0, FADE_SECONDS)
    return weights
