"""Locks the contacts of a whole clip, shot by shot and within a span, and measures the result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from ...animation import Motion, blend, concatenate, excerpt, moved, shots
from ...animation.cycles import Cycle
from ...errors import ClipError
from ...maths import signals
from ...maths.vectors import Floats, length
from .. import Contacts
from ..comparison import Comparison, Harm
from ..metrics import ContactGeometry, Flaws, measure
from ..points import ContactSite
from ..soles import MIN_FRAMES, Feet, contact_points, track_feet
from ..treadmill import over_ground
from .placing.terrain import land
from .plants import Plant, judge_plants, shortfall
from .root import floor_within, topmost
from .settings import LockSettings
from .shot import Supports, lock, with_sites_held

FADE_SECONDS = 0.2
HOPELESS_MISS, SEAMLESS = 0.05, 0.015  # metres at human size


class Joins(NamedTuple):
    """Whether a stretch must meet untouched poses at its start, and at its end."""

    before: bool
    after: bool


@dataclass(frozen=True, eq=False)
class Locked:
    """The lock's output: the `motion`, and in `misses` the `shortfall` (frames,) of each foot and site.

    `travel` (frames, 3) is how far the body has walked on its treadmill, where the clip is in place.
    `opens_loop` tells that the ends met before, and no longer do.
    """

    motion: Motion
    misses: Mapping[str, Floats] = field(default_factory=dict)
    travel: Floats | None = None
    opens_loop: bool = False


@dataclass(frozen=True, eq=False)
class Cleanup:
    """A measured `Locked` motion, with the `contacts` used, its `plants`, worst first, and a `comparison`.

    `left_out` are the stretches in which a correction was dropped, and why.
    """

    motion: Motion
    contacts: Contacts
    plants: list[Plant]
    comparison: Comparison
    travel: Floats | None = None
    opens_loop: bool = False
    left_out: Sequence[Harm] = ()

    @property
    def in_place(self) -> bool:
        return self.travel is not None


def lock_clip(
    motion: Motion, geometry: ContactGeometry, contacts: Contacts, settings: LockSettings
) -> Locked:
    """Locks each shot on its own, within the settings' span."""
    span = settings.span if settings.span is not None else range(len(motion))
    feet = track_feet(motion, geometry.soles)
    whole = Supports(geometry.soles, geometry.sites, contacts, geometry.hull)
    misses: dict[str, Floats] = {}
    parts, travel, opens_loop = [], np.zeros((len(motion), 3)), False
    for shot in shots(motion, geometry.legs):
        start, stop = np.clip([span.start, span.stop], shot.start, shot.stop).tolist()
        frames = slice(start, stop)
        inside, supports = excerpt(motion, frames), whole.during(frames)
        if len(inside) >= MIN_FRAMES and (supports.sites or supports.contacts.stands_on(geometry.legs)):
            joins = Joins(before=start > shot.start, after=stop < shot.stop)
            floor, period = floor_within(frames, feet, contacts, settings), _within(settings.period, frames)
            local = replace(settings.on(frames), floor_height=floor, period=period)
            locked = _lock_shot(inside, supports, local, joins)
            inside, opens_loop = locked.motion, opens_loop or locked.opens_loop
            if locked.travel is not None:
                travel[frames] = locked.travel - locked.travel[0]
            for name, miss in locked.misses.items():
                misses.setdefault(name, np.zeros(len(motion)))[frames] = miss
        parts += [motion[shot.start : start], inside, motion[stop : shot.stop]]
    return Locked(concatenate(parts), misses, travel if travel.any() else None, opens_loop)


def lock_cycle(
    cycle: Cycle, motion: Motion, geometry: ContactGeometry, contacts: Contacts, settings: LockSettings
) -> Locked:
    """Pads the clip with its repeats, locks that, and crops the result to the clip."""
    cycle = covering_plants(cycle, contacts)
    settings = replace(settings.on(cycle.phases), period=cycle.lap)
    locked = lock_clip(cycle.repeated(motion), geometry, contacts[cycle.phases], settings)
    misses = {name: miss[cycle.middle] for name, miss in locked.misses.items()}
    travel = None if locked.travel is None else locked.travel[cycle.middle] - locked.travel[cycle.margin]
    travel = travel if travel is not None and travel.any() else None
    return Locked(cycle.closed(locked.motion[cycle.middle]), misses, travel)


def judged(before: Flaws, locked: Locked, contacts: Contacts, settings: LockSettings) -> Cleanup:
    """Measures a locked motion against the flaws that it had `before`, within the settings' span."""
    after, inside = measure(locked.motion, before.geometry, settings.given_floor, settings.is_level), contacts
    if settings.span is not None:
        before, after = before.within(settings.span), after.within(settings.span)
        is_inside = np.isin(range(len(locked.motion)), settings.span)
        inside = replace(contacts, planted=contacts.planted & is_inside[:, None])
    plants = judge_plants(before, after, inside, locked.misses, wraps=settings.period is not None)
    comparison = Comparison(before, after)
    return Cleanup(locked.motion, contacts, plants, comparison, locked.travel, locked.opens_loop)


def with_travel(cleanup: Cleanup) -> Motion:
    """Returns an in-place clip's cleaned motion with the treadmill's travel added as root motion."""
    assert cleanup.travel is not None
    legs = cleanup.comparison.before.geometry.legs
    return moved(cleanup.motion, topmost(cleanup.motion, legs), cleanup.travel)


def _within(frames: range | None, part: slice) -> range | None:
    """Returns `frames` counted from the start of `part`, or None unless they all lie in it."""
    if frames is None or frames.start < part.start or frames.stop > part.stop:
        return None
    return range(frames.start - part.start, frames.stop - part.start)


def _lock_shot(motion: Motion, supports: Supports, settings: LockSettings, joins: Joins) -> Locked:
    soles, contacts, legs = supports.soles, supports.contacts, supports.legs
    walking = motion if settings.is_carried else over_ground(motion, soles, contacts)
    travel = (walking.placement - motion.placement)[:, :3, 3] if walking is not motion else None
    if travel is not None and settings.ground:
        raise ClipError("The clip walks in place, and so gets nowhere on a ground: press Add Travel first")
    before = track_feet(walking, soles)
    anchors = _anchors(before, settings, joins, in_place=travel is not None)

    locked, errors = lock(walking, supports, settings, anchors)
    supports = replace(supports, contacts=_without_hopeless(contacts, before, errors))
    if supports.contacts is not contacts:
        locked = lock(walking, supports, settings, anchors)[0]
    if settings.ground:
        locked, short = land(locked, soles, supports.contacts, settings.ground)
        locked = with_sites_held(locked, supports)
        errors = [error + more for error, more in zip(errors, short, strict=True)]
    misses = {leg.name: shortfall(error * before.to_human) for leg, error in zip(legs, errors, strict=True)}
    misses |= {it.name: shortfall(_slip(it, locked, contacts) * before.to_human) for it in supports.sites}

    result = blend(walking, locked, settings.strength * _fade(motion.seconds, joins))
    opens_loop = _seam(before) < SEAMLESS < _seam(track_feet(result, soles)) and not settings.is_carried
    result = result if travel is None else replace(result, placement=motion.placement)
    return Locked(result, misses, travel, opens_loop)


def _anchors(feet: Feet, settings: LockSettings, joins: Joins, in_place: bool) -> list[int]:
    """The frames at which the root keeps its recorded position. An in-place clip needs both ends."""
    frames = settings.period or range(len(feet.pelvis))
    ends = [frames[0], frames[-1]]
    comes_back = length(np.diff(feet.pelvis[ends], axis=0))[0] * feet.to_human < SEAMLESS
    if in_place or (settings.period and comes_back):
        return ends
    return list(compress(ends, joins)) or ends[:1]


def _without_hopeless(contacts: Contacts, feet: Feet, misses: list[Floats]) -> Contacts:
    """Releases the plants that are far out of reach: a straining leg looks worse than a sliding one."""
    for foot, miss in zip(feet.each, misses, strict=True):
        points = contact_points([foot.leg])
        for stance in signals.spans(contacts.of(foot.leg.name)):
            if length(miss[stance]).max() * feet.to_human > HOPELESS_MISS:
                contacts = contacts.edited(points, range(stance.start, stance.stop), planted=False)
    return contacts


def _slip(site: ContactSite, locked: Motion, contacts: Contacts) -> Floats:
    """(frames, 3): a site's remaining horizontal offset from where each of its plants starts."""
    path, slips = site.path(locked), np.zeros((len(locked), 3))
    for stay in signals.spans(contacts.of(*site.point)):
        slips[stay, :2] = (path[stay] - path[stay.start])[:, :2]
    return slips


def _fade(seconds: Floats, joins: Joins) -> Floats:
    """(frames,): the correction's blend weight, which eases from 1 to 0 toward untouched poses."""
    weights = np.ones(len(seconds))
    for is_joined, distance in zip(joins, (seconds, seconds[::-1]), strict=True):
        if is_joined:
            weights *= signals.ease(distance, 0, FADE_SECONDS)
    return weights


def _seam(feet: Feet) -> float:
    """The largest gap between an ankle's first and last hip-relative positions, in metres at human size."""
    legs = np.array([foot.ankle[[0, -1]] - foot.hip[[0, -1]] for foot in feet.each])
    return float(length(legs[:, 1] - legs[:, 0]).max() * feet.to_human)


def covering_plants(cycle: Cycle, contacts: Contacts) -> Cycle:
    """Returns the cycle with margins that cover any plant across the seam, so it gets one position."""
    stays = (contacts.of(limb) | contacts.of(limb, part) for limb, part in contacts.points)
    lifts = (np.flatnonzero(~planted) for planted in stays)
    longest = max((max(it[0], cycle.length - 1 - it[-1]) for it in lifts if len(it)), default=0)
    return replace(cycle, margin=max(cycle.margin, int(longest) + cycle.margin // 2))
