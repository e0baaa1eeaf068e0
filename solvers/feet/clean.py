"""Clean Feet on a whole clip: shot by shot, within a span, and with an account of what was done."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from .. import signals
from ..contacts import Contacts
from ..contacts.sole_fitting import fit_soles
from ..contacts.soles import FEWEST_FRAMES, Feet, Sole, contact_points, track_feet
from ..contacts.treadmill import over_ground
from ..cuts import shots
from ..errors import ClipError
from ..kinematics import excerpt, moved
from ..limb import Limb, check_limbs
from ..motion import Motion, blend, concatenate
from ..spots import Spot
from ..vectors import Floats, length
from .floor import floor_within
from .lock import Supports, lock, with_spots_held
from .placing.terrain import land
from .root import topmost
from .settings import Settings
from .slide import Plant, judge_plants, judge_spots

FADE_SECONDS = 0.2
HOPELESS_MISS, SEAMLESS = 0.05, 0.015  # metres at human size


class Joins(NamedTuple):
    """Whether a stretch must meet untouched poses at its start, and at its end."""

    before: bool
    after: bool


@dataclass(frozen=True, eq=False)
class Cleanup:
    """The cleaned motion and its plants, worst first.

    `root_change` is the farthest that the pelvis was moved, in metres at human size. `belt` is the
    ground's velocity (frames - 1, 3) in the world, where the clip is in place. `opens_loop` tells that
    the ends met before, and no longer do.
    """

    motion: Motion
    plants: list[Plant]
    root_change: float = 0
    belt: Floats | None = None
    opens_loop: bool = False

    @property
    def in_place(self) -> bool:
        return self.belt is not None


def clean_feet(
    motion: Motion,
    legs: Sequence[Limb],
    contacts: Contacts,
    settings: Settings | None = None,
    soles: Sequence[Sole] = (),
    spots: Sequence[Spot] = (),
) -> Cleanup:
    """Holds each planted foot still, changing the motion as little and as smoothly as possible.

    `soles`, one for each leg, are learnt from the clip unless given. `spots` are held where planted too.
    """
    settings = settings or Settings()
    check_limbs(motion.skeleton, legs)
    span = settings.span if settings.span is not None else range(len(motion))
    soles = soles or fit_soles(motion, legs)
    feet, parts, done = track_feet(motion, soles), [], []
    for shot in shots(motion, legs):
        start, stop = np.clip([span.start, span.stop], shot.start, shot.stop).tolist()
        inside, planted = excerpt(motion, slice(start, stop)), contacts[start:stop]
        if len(inside) >= FEWEST_FRAMES and planted.stands_on(legs):
            joins = Joins(before=start > shot.start, after=stop < shot.stop)
            floor_height = floor_within(slice(start, stop), feet, contacts, settings)
            local = replace(settings, floor_height=floor_height, period=_within(settings.period, start, stop))
            used = [spot for spot in spots if planted.of(*spot.point).any()]
            cleanup = _clean_shot(inside, soles, used, planted, local, joins)
            inside = cleanup.motion
            done.append(replace(cleanup, plants=[plant.later(start) for plant in cleanup.plants]))
        parts += [motion[shot.start : start], inside, motion[stop : shot.stop]]
    belts = [it.belt for it in done if it.belt is not None]
    return Cleanup(
        concatenate(parts),
        sorted((plant for it in done for plant in it.plants), key=Plant.badness, reverse=True),
        max((it.root_change for it in done), default=0),
        max(belts, key=len, default=None),
        any(it.opens_loop for it in done),
    )


def _within(frames: range | None, start: int, stop: int) -> range | None:
    """The frames as counted from `start`, if they all lie between that and `stop`."""
    if frames is None or frames.start < start or frames.stop > stop:
        return None
    return range(frames.start - start, frames.stop - start)


def _clean_shot(
    motion: Motion,
    soles: Sequence[Sole],
    spots: list[Spot],
    contacts: Contacts,
    settings: Settings,
    joins: Joins,
) -> Cleanup:
    walking = motion if settings.is_carried else over_ground(motion, soles, contacts)
    travel = (walking.placement - motion.placement)[:, :3, 3] if walking is not motion else None
    if travel is not None and settings.ground:
        raise ClipError("The clip walks in place, and so gets nowhere on a ground: press Add Travel first")
    before = track_feet(walking, soles, spots)
    anchors = _anchors(before, settings, joins, in_place=travel is not None)

    locked, misses = lock(walking, Supports(soles, spots, contacts), settings, anchors)
    within_reach = _without_hopeless(contacts, before, misses)
    if within_reach is not contacts:
        stands = within_reach.stands_on(sole.leg for sole in soles)
        locked = (
            lock(walking, Supports(soles, spots, within_reach), settings, anchors)[0] if stands else walking
        )
    if settings.ground:
        locked, short = land(locked, soles, within_reach, settings.ground)
        locked = with_spots_held(locked, Supports(soles, spots, within_reach))
        misses = [miss + more for miss, more in zip(misses, short, strict=True)]

    result = blend(walking, locked, settings.strength * _fade(motion.seconds, joins))
    after, result = track_feet(result, soles, spots), replace(result, placement=motion.placement)
    if travel is not None and settings.add_travel:
        start = settings.period.start if settings.period else 0
        result = moved(result, topmost(motion, [sole.leg for sole in soles]), travel - travel[start])
    return Cleanup(
        motion=result,
        plants=judge_plants(before, after, contacts, misses) + judge_spots(before, after, locked, contacts),
        root_change=float(
            length(after.pelvis - before.pelvis)[settings.period or ...].max() * before.to_human
        ),
        belt=None if travel is None else -np.diff(travel, axis=0) * motion.rate,
        opens_loop=_seam(before) < SEAMLESS < _seam(after) and not settings.is_carried,
    )


def _anchors(feet: Feet, settings: Settings, joins: Joins, in_place: bool) -> list[int]:
    """The frames at which the root must be where it was: in place, the clip would else wander off."""
    frames = settings.period or range(len(feet.pelvis))
    ends = [frames[0], frames[-1]]
    comes_back = length(np.diff(feet.pelvis[ends], axis=0))[0] * feet.to_human < SEAMLESS
    if in_place or (settings.period and comes_back):
        return ends
    return list(compress(ends, joins)) or ends[:1]


def _without_hopeless(contacts: Contacts, feet: Feet, misses: list[Floats]) -> Contacts:
    """A leg that strains toward a place far out of reach looks worse than one that slides."""
    for foot, miss in zip(feet.each, misses, strict=True):
        points = contact_points([foot.leg])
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
