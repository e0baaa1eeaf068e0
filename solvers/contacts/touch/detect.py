"""Finds what touches what in a clip. Lengths are metres on a body of an adult's size."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...maths import signals
from ...maths.vectors import LEVEL, UP, Flags, Floats, Indices, angle_between, length
from .. import ContactPoint, Contacts
from .sections import (
    CHEST,
    FAR_ENDS,
    FEET,
    FOREARMS,
    HANDS,
    HEAD,
    HIPS,
    SECTIONS,
    THIGHS,
    UPPER_ARMS,
    patches_of,
)
from .shapes import Shapes
from .touches import ALL_SECTIONS, FLOOR, GRIP, SITTING, WALL, colliding_pairs, within_reach

# Each for a stand-in, which may be some centimetres off the performer's skin, and for a skin.
TOUCHING, ON_THE_FLOOR = (0.045, 0.025), (0.07, 0.035)
RUBBING, SETTLING, STILL = 0.35, 0.3, 0.1  # m/s: along a surface, towards the floor, and of what is at rest.
SHORTEST, SHORTEST_HOLD = 0.2, 0.5  # Seconds: of a touch, and of one that only steadiness shows.
HANGING, RELAXED = np.radians(25), np.radians(45)  # A forearm from the trunk's line, and an elbow's bend.
STEADY_GRIP, CARRIED = 0.04, 0.15  # How much the hands' distance changes in a hold, and how far a prop goes.
NARROW_GRIP, WIDEST_GRIP = 0.3, 0.75
HELD_OUT, JOSTLING = np.radians(55), 0.6  # A forearm from plumb, and m/s of one hand about the other.
LEANING = 0.05, 3  # A wall shows if the shoulder moves this far, and so many times as far as the hand.
LOWEST_SEAT, LAP, UNBALANCED = 0.15, np.radians(40), 0.17  # Its height; thighs from level; trunk from feet.
LEVEL_ENOUGH = 0.04  # The interquartile range of a body's lowest point, if it lies on a floor.


@dataclass(frozen=True, eq=False)
class Observed:
    """A source's `shapes` at the times `seconds` (samples,), when its feet are `planted` (samples, 2)."""

    shapes: Shapes
    seconds: Floats
    planted: Flags
    is_skin: bool

    @property
    def has_partner(self) -> bool:
        return len(self.shapes.solids.middles) > len(SECTIONS)

    @cached_property
    def pairs(self) -> Indices:
        return colliding_pairs(self.has_partner)

    @cached_property
    def gaps(self) -> Floats:
        """(samples, pairs), up to a little beyond touching, and only where a hand may mean to touch."""
        sections, others = self.pairs[:, 0] // 2, self.pairs[:, 1]
        is_beside = np.isin(others, [HIPS, *THIGHS])
        meant = [
            (sections == hand) & ~(self.hanging[:, [side]] & is_beside) for side, hand in enumerate(HANDS)
        ]
        return self.shapes.gaps_within(self.pairs, 1.1 * TOUCHING[0], meant[0] | meant[1])

    @cached_property
    def hanging(self) -> Flags:
        """(samples, 2): an arm that hangs at the side may brush the hip, but does not mean to touch it."""
        shoulders, elbows, wrists = (self.shapes.heads[:, 2 * it] for it in (UPPER_ARMS, FOREARMS, HANDS))
        down = self.shapes.middles[:, [HIPS]] - self.shapes.middles[:, [CHEST]]
        is_plumb = np.maximum(angle_between(wrists - shoulders, -UP), angle_between(down, -UP)) < HANGING
        is_along = is_plumb | (angle_between(wrists - shoulders, down) < HANGING)
        return np.asarray(is_along & (angle_between(elbows - shoulders, wrists - elbows) < RELAXED))

    @cached_property
    def floor(self) -> float | None:
        """The height of the lowest plants, or else of what the body lies on. None for a swimmer."""
        lowest = self.shapes.lowest
        if self.planted.any():
            soles = lowest[:, patches_of(FEET)].reshape(-1, 2, 2).min(axis=2)
            return signals.quantile(soles[self.planted], 0.25)
        # Fingers are seldom captured, and often point into the floor.
        under = np.delete(lowest[:, : 2 * len(SECTIONS)], patches_of(HANDS), axis=1).min(axis=1)
        low, high = np.quantile(under, [0.25, 0.75])
        is_resting = (lowest < high + ON_THE_FLOOR[self.is_skin]) & (self.speeds < RUBBING)
        return float(high) if high - low < LEVEL_ENOUGH and is_resting.any(axis=1).mean() > 0.75 else None

    @cached_property
    def speeds(self) -> Floats:
        """(samples, patches)."""
        return length(self.rate_of(self.shapes.centres))

    def rate_of(self, values: Floats) -> Floats:
        return np.asarray(np.gradient(values, self.seconds, axis=0))

    def columns(self, hand: int, section: int) -> Indices:
        """(2,): the pairs of each patch of a hand with a section."""
        return np.flatnonzero((self.pairs[:, 0] // 2 == hand) & (self.pairs[:, 1] == section))

    def gap(self, hand: int, section: int) -> Floats:
        """(samples,): from a hand to a section."""
        return np.asarray(self.gaps[:, self.columns(hand, section)].min(axis=1))

    def lasting(self, flags: Flags, seconds: float) -> Flags:
        """(samples,): the flags' spans of so many seconds or more, after brief breaks are closed."""
        flags, times = flags.copy(), self.seconds
        for span in signals.spans(~flags) if flags.any() else ():
            if span.start > 0 and span.stop < len(flags):
                flags[span] = times[span.stop] - times[span.start - 1] < SHORTEST
        for span in signals.spans(flags):
            flags[span] = times[span.stop - 1] - times[span.start] >= min(seconds, np.ptp(times) / 2)
        return flags


def find_touches(source: Observed) -> Contacts:
    """The touches that occur, at the source's samples."""
    found = dict(_on_the_floor(source))
    on_sections = _hand_on_sections(source, 0) | _hand_on_sections(source, 1)
    is_free = [
        ~(source.hanging[:, side] | _touching(found, SECTIONS[hand])) for side, hand in enumerate(HANDS)
    ]
    is_on = [_touching(found | on_sections, SECTIONS[hand]) for hand in HANDS]
    found[GRIP] = _is_gripping(source, is_free[0] & is_free[1], is_on[0] | is_on[1])
    found |= {touch: flags & ~found[GRIP] for touch, flags in on_sections.items()}
    left, right = (_is_leaning(source, side, is_free[side] & ~is_on[side]) for side in range(2))
    found[GRIP] = source.lasting(found[GRIP] & ~(left & right), SHORTEST_HOLD)
    for hand, is_leaning in zip(HANDS, (left, right), strict=True):
        found[ContactPoint(SECTIONS[hand], WALL)] = is_leaning & ~found[GRIP]
    found[SITTING] = _is_sitting(source)
    found = {touch: flags for touch, flags in found.items() if flags.any()}
    return Contacts(tuple(found), np.reshape([*found.values()], (-1, len(source.seconds))).T.astype(bool))


def _touching(found: dict[ContactPoint, Flags], name: str) -> Flags:
    return np.asarray(np.any([flags for touch, flags in found.items() if name in touch], axis=0))


def _on_the_floor(source: Observed) -> Iterator[tuple[ContactPoint, Flags]]:
    """Feet count only beside other sections: those of a body that stands have their plants."""
    lowest = source.shapes.lowest[:, : 2 * len(SECTIONS)].copy()
    lowest[:, FAR_ENDS] = np.inf
    heights = lowest.reshape(len(lowest), -1, 2).min(axis=2)
    floor = -np.inf if source.floor is None else source.floor
    sinking = np.abs(source.rate_of(source.shapes.middles[:, : len(SECTIONS), 2]))
    bears = (heights < floor + ON_THE_FLOOR[source.is_skin]) & (sinking < SETTLING)
    bears = np.column_stack([source.lasting(it, SHORTEST) for it in bears.T])
    is_down = np.delete(bears, np.r_[FEET, HANDS], axis=1).any(axis=1)
    bears[:, FEET] &= is_down[:, None] & ~source.planted
    bears[:, FEET] &= np.column_stack([source.lasting(it, SHORTEST_HOLD) for it in bears[:, FEET].T])
    return zip((ContactPoint(name, FLOOR) for name in SECTIONS), bears.T, strict=True)


def _hand_on_sections(source: Observed, side: int) -> dict[ContactPoint, Flags]:
    """A hand is on one section at a time, and perhaps on the other hand too."""
    shapes, hand = source.shapes, HANDS[side]
    found, spans, is_clasped = {}, [], source.gap(*HANDS) < TOUCHING[0]
    for section in within_reach(side, source.has_partner):
        gap = source.gap(hand, section)
        # Hands that get this near are meant to meet, whatever a crude skin says.
        near = TOUCHING[source.is_skin and section % len(SECTIONS) not in HANDS]
        if gap.min() >= near:
            continue
        touch = ContactPoint(SECTIONS[hand], ALL_SECTIONS[section])
        offsets = shapes.middles[:, hand] - shapes.heads[:, 2 * section]
        speeds = length(source.rate_of(np.einsum("fi,fij->fj", offsets, shapes.axes[:, 2 * section])))
        is_on = (gap < near) & (speeds < RUBBING)
        is_on = source.lasting(is_on & ~(is_clasped & (section in FOREARMS)), SHORTEST)
        if section % len(SECTIONS) in HANDS:
            found[touch] = is_on | _is_clap(gap, near)
        else:
            found[touch] = np.zeros(len(gap), bool)
            spans += [(gap[span].mean(), span.start, span.stop, touch) for span in signals.spans(is_on)]
    is_free = np.ones(len(source.seconds), bool)
    for _, start, stop, touch in sorted(spans):
        is_left = np.zeros_like(is_free)
        is_left[start:stop] = is_free[start:stop]
        found[touch] |= (is_left := source.lasting(is_left, SHORTEST) & is_free)
        is_free &= ~is_left
    return found


def _is_clap(gap: Floats, near: float) -> Flags:
    """(samples,): the nearest moment of each meeting of two hands, however fast, and what is as near."""
    flags = np.zeros(len(gap), bool)
    for span in signals.spans(gap < near):
        flags[span] = gap[span] <= max(gap[span].min(), 0)
    return flags


def _is_gripping(source: Observed, are_free: Flags, is_on: Flags) -> Flags:
    """(samples,): hands at a steady distance, unless one `is_on` the body for longer than it may brush it."""
    left, right = source.shapes.middles[:, HANDS].swapaxes(0, 1)
    apart, around = length(left - right), np.linspace(-0.5, 0.5, 7)[:, None] * SHORTEST_HOLD
    is_steady = np.ptp(np.interp(source.seconds + around, source.seconds, apart), axis=0) < STEADY_GRIP
    is_steady &= (apart < WIDEST_GRIP) & are_free & ~source.lasting(is_on, SHORTEST_HOLD)
    flags = source.lasting(is_steady, SHORTEST_HOLD)
    own, shared = (length(source.rate_of(it)) for it in (left - right, (left + right) / 2))
    forearms = source.shapes.heads[:, 2 * HANDS] - source.shapes.heads[:, 2 * FOREARMS]
    are_held_out = (angle_between(forearms, -UP) > HELD_OUT).all(axis=1)
    for span in signals.spans(flags):
        # Hands that are far apart may just be at rest. Those on one thing are held out, or go somewhere.
        is_carried = length(np.ptp((left + right)[span], axis=0)) / 2 > CARRIED
        is_together = np.median(own[span]) < max(JOSTLING, np.median(shared[span]) / 3)
        is_held = is_carried or are_held_out[span].mean() > 0.9 or apart[span].mean() < NARROW_GRIP
        flags[span] = is_together and is_held
    return flags


def _is_leaning(source: Observed, side: int, is_free: Flags) -> Flags:
    """(samples,): a hand that stays where it is while its shoulder moves is on something."""
    hand, shoulder = source.shapes.middles[:, HANDS[side]], source.shapes.heads[:, 2 * UPPER_ARMS[side]]
    flags = source.lasting(is_free & (length(source.rate_of(hand)) < STILL), SHORTEST_HOLD)
    for span in signals.spans(flags):
        own, other = (length(np.ptp(it[span], axis=0)) for it in (hand, shoulder))
        flags[span] = other > max(LEANING[0], LEANING[1] * float(own))
    return flags


def _is_sitting(source: Observed) -> Flags:
    """(samples,): hips that rest above the floor, too far behind the feet for those to bear the body."""
    shapes = source.shapes
    if source.floor is None:
        return np.zeros(len(shapes), bool)
    is_raised = shapes.lowest[:, 2 * HIPS] > source.floor + LOWEST_SEAT
    thighs = shapes.heads[:, 2 * THIGHS] - shapes.heads[:, 2 * (THIGHS + 1)]
    has_lap = (np.abs(thighs[..., 2]) < np.sin(LAP) * length(thighs)).all(axis=1)
    trunk, feet = shapes.middles[:, [HIPS, CHEST, HEAD]], shapes.middles[:, FEET].mean(axis=1)
    is_behind = length((np.average(trunk, 1, [3, 3, 1]) - feet) * LEVEL) > UNBALANCED
    is_upright = trunk[:, 1, 2] > trunk[:, 0, 2] + np.ptp(trunk[:, :2] * LEVEL, axis=1).max(axis=1) / 2
    is_still = source.speeds[:, 2 * HIPS] < STILL
    return source.lasting(is_raised & has_lap & is_behind & is_upright & is_still, SHORTEST_HOLD)
