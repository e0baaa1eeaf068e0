"""Turns a source's touches into goals on the target: limits on its gaps, and places for its hands.

Lengths are metres on a body of an adult's size. Forces are relative to a joint's stiffness, which is one over
the square of its typical change.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...maths import signals
from ...maths.vectors import LEVEL, Flags, Floats, Indices, length, scaled, unit
from .. import ContactPoint, Contacts
from .detect import ON_THE_FLOOR, SHORTEST, STILL, Observed
from .sections import FEET, FOREARMS, HANDS, HEAD, HIPS, PATCHES, SECTIONS, SHINS, THIGHS, patches_of
from .shapes import Shapes
from .term import Limits
from .touches import ALL_SECTIONS, FLOOR, GRIP, SITTING, WALL, Strengths, is_hand_on_hand

# How deep a patch may press into a section. Fingers also interlace, and an elbow sinks into the flank.
GIVE, CLASP, INTERLACED, FLANK = 0.006, 0.01, 0.03, 0.025
# The largest forces.
FLOOR_PUSH, TRUNK_PULL, LIMB_PULL = 3000, 150, 15
HAND_PUSH, FOREARM_PUSH, ELBOW_PUSH = 40, 10, 3
CLASP_PULL, TOUCH_PULL = 60, 8
# For a hand's place: its weight and its largest force. The weight on its orientation.
ON_SURFACE, ON_PROP, ANCHORED = (200, 4), (2e4, 15), (1e5, 40)
STEADY_HAND = 15
CUSHION = 0.04  # The most that hips are moved to the source's seat. A stouter body gets a seat of its own.
PALM = 0.06  # The farthest that the middle of a hand is from what it touches.


class Place(NamedTuple):
    """In some `samples`, the `points` (samples, 3) of a patch belong at `goals`, along the axes in `mask` (3,).

    The goals move with the `other` patch, if there is one. `pull` is a weight and a largest force.
    """

    patch: int
    other: int | None
    samples: Indices
    points: Floats
    goals: Floats
    mask: Floats
    pull: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Goals:
    """What the `touches` of a `source` ask of a target with these rigid `shapes`, at the same samples.

    The floor is Z = 0 if it `has_floor`. `legs` and `arms` are the target's lengths over the source's. Two
    hands of which one is a partner's go this `share` of the way to each other. A target that `is_edit` of the source
    has its hands just where they were on what they touch.
    """

    source: Observed
    shapes: Shapes
    touches: Contacts
    strengths: Strengths
    is_skin: bool
    has_floor: bool
    legs: float
    arms: float
    share: float = 1
    is_edit: bool = False

    @cached_property
    def gaps(self) -> Floats:
        """(samples, columns): the target's as they are, for each of the source's pairs and then the floor."""
        pairs = self.shapes.gaps_within(self.source.pairs, GIVE)
        return np.hstack([pairs, self.shapes.lowest[:, :PATCHES]])

    @cached_property
    def limits(self) -> Limits:
        limits = Limits(*np.zeros((4, *self.gaps.shape)))
        self._keep_clear(limits)
        for touch, flags, strength in self.kept():
            for span in signals.spans(flags):
                for column, size, pull in self._held(touch, span):
                    limits.most[span, column] = size + (1 - strength) * (self._gap(span, column) - size)
                    limits.pulls[span, column] = pull
                    if touch == SITTING:
                        limits.least[span, column] = limits.most[span, column]
                        limits.pushes[span, column] = pull
        return limits

    def kept(self) -> Iterator[tuple[ContactPoint, Flags, float]]:
        """Each touch that is to be kept, with its flags (samples,) and its strength."""
        for touch, flags in zip(self.touches.points, self.touches.planted.T, strict=True):
            is_possible = self.has_floor or (touch != SITTING and touch.part != FLOOR)
            is_possible &= self.source.has_partner or touch.part not in ALL_SECTIONS[len(SECTIONS) :]
            if is_possible and (strength := self.strengths.of(touch)) > 0:
                yield touch, flags, strength

    def columns_of(self, touch: ContactPoint) -> Indices:
        """The columns of the gaps that a touch closes."""
        pairs = self.source.pairs
        if touch.part in ALL_SECTIONS:
            hand, section = SECTIONS.index(touch.limb), ALL_SECTIONS.index(touch.part)
            return np.flatnonzero((pairs[:, 0] // 2 == hand) & (pairs[:, 1] == section))
        if touch == SITTING:
            return len(pairs) + np.r_[2 * HIPS, 2 * THIGHS]
        return (
            len(pairs) + patches_of(SECTIONS.index(touch.limb)) if touch.part == FLOOR else np.zeros(0, int)
        )

    @cached_property
    def places(self) -> list[Place]:
        places = []
        for touch, flags, strength in self.kept():
            for span in signals.spans(flags):
                for it in self._places(touch, np.arange(span.start, span.stop)):
                    places.append(it._replace(goals=it.points + strength * (it.goals - it.points)))
        return places

    def _gap(self, span: slice, column: int) -> Floats:
        if column >= len(self.source.pairs):
            return self.gaps[span, column]
        samples = np.arange(span.start, span.stop)
        return self.shapes.gaps(samples, *np.tile(self.source.pairs[column], (len(samples), 1)).T).sizes

    def _keep_clear(self, limits: Limits) -> None:
        """No patch goes into the floor, or deeper into a section than a like source's does."""
        (sections, others), count = self.source.pairs.T // [[2], [1]], len(self.source.pairs)
        is_hand, is_elbow = np.isin(sections, HANDS), np.isin(self.source.pairs[:, 0], 2 * FOREARMS)
        is_clasp = is_hand & np.isin(others % len(SECTIONS), HANDS)
        least = -np.select([is_clasp, is_elbow], [CLASP, FLANK], GIVE)
        is_alike = self.source.is_skin or not self.is_skin
        least = np.minimum(least, np.maximum(self.source.gaps, -np.inf if is_alike else -INTERLACED * is_clasp))
        limits.least[:, :count] = least + (1 - self.strengths.clear) * np.minimum(
            self.gaps[:, :count] - least, 0
        )
        pushes = np.select([is_hand, is_elbow], [HAND_PUSH, ELBOW_PUSH], FOREARM_PUSH)
        limits.pushes[:, :count] = pushes * (self.strengths.clear > 0)
        limits.least[:, count:] = (1 - self.strengths.floor) * np.minimum(self.gaps[:, count:], 0)
        limits.pushes[:, count:] = FLOOR_PUSH * (self.has_floor and self.strengths.floor > 0)

    def _held(self, touch: ContactPoint, span: slice) -> Iterator[tuple[int, float, float]]:
        """The columns that a touch pulls on, with the gap that each should have and the largest force."""
        source, columns = self.source, self.columns_of(touch)
        if touch.part in ALL_SECTIONS:
            is_clasp = ALL_SECTIONS.index(touch.part) % len(SECTIONS) in HANDS
            nearest = columns[source.gaps[span, columns].mean(axis=0).argmin()]
            pull = CLASP_PULL if is_clasp else TOUCH_PULL
            is_halfway = is_clasp and not is_hand_on_hand(touch) and self.share < 1
            if not (is_halfway or self.is_edit):
                yield nearest, -CLASP if is_clasp else 0, pull
        elif len(columns):
            heights = source.shapes.lowest[span, columns - len(source.pairs)].mean(axis=0) - (
                source.floor or 0
            )
            if touch == SITTING and self.is_edit:
                return
            if touch == SITTING:
                own = self.gaps[span, columns].mean(axis=0)
                rise = np.clip(self.legs * heights.min() - own.min(), -CUSHION, CUSHION)
                yield columns[own.argmin()], float(own.min() + rise), TRUNK_PULL
                return
            section = SECTIONS.index(touch.limb)
            is_down = heights <= max(heights.min(), ON_THE_FLOOR[source.is_skin] / 2)
            is_down[1] &= section not in (*SHINS, *FOREARMS)  # Those ends are low whenever a foot or a hand is.
            is_down[0] |= not is_down.any()
            yield from ((it, 0, TRUNK_PULL if section < HEAD else LIMB_PULL) for it in columns[is_down])

    def _places(self, touch: ContactPoint, samples: Indices) -> Iterator[Place]:
        if touch == GRIP:
            yield self._on_section(HANDS[0], HANDS[1], samples, np.inf, ON_PROP)
        elif touch.part in ALL_SECTIONS:
            hand, section = SECTIONS.index(touch.limb), ALL_SECTIONS.index(touch.part)
            place = self._on_section(
                hand, section, samples, *((np.inf, ON_PROP) if self.is_edit else (PALM, ON_SURFACE))
            )
            if section - len(SECTIONS) in HANDS:
                place = place._replace(goals=place.points + self.share * (place.goals - place.points))
            yield place
        elif self.is_edit and touch.part == WALL:
            patch = 2 * SECTIONS.index(touch.limb)
            yield self._anchored(patch, samples, np.ones(3))._replace(
                goals=self.source.shapes.heads[samples, patch]
            )
        elif self.is_edit:
            return  # The job's own plants say what stays where it is on the floor.
        elif touch.part == WALL:
            yield self._anchored(2 * SECTIONS.index(touch.limb), samples, np.ones(3))
        elif (
            touch.part == FLOOR
            and (section := SECTIONS.index(touch.limb)) in np.r_[HANDS, FOREARMS, SHINS, FEET]
        ):
            # A wrist, an elbow, a knee or an ankle that stays where it is must not slide on the target.
            is_still = length(self.source.rate_of(self.source.shapes.heads[:, 2 * section])) < STILL
            is_still = self.source.lasting(is_still & np.isin(range(len(is_still)), samples), SHORTEST)
            for stay in signals.spans(is_still):
                yield self._anchored(2 * section, np.arange(stay.start, stay.stop), LEVEL)

    def _anchored(self, patch: int, samples: Indices, mask: Floats) -> Place:
        path = self.shapes.heads[samples, patch]
        goals = np.broadcast_to(path.mean(axis=0), path.shape)
        return Place(patch, None, samples, path, goals, mask, ANCHORED)

    def _on_section(
        self, hand: int, section: int, samples: Indices, farthest: float, pull: tuple[float, float]
    ) -> Place:
        """Puts a hand over the spot of a section that corresponds to the source's.

        The two solids are matched by the linear map between their ellipsoids, along rays from their middles.
        """
        theirs, own = self.source.shapes, self.shapes
        outward = theirs.middles[samples, hand] - theirs.middles[samples, section]
        above = theirs.middles[samples, hand] - theirs.surface_along(samples, section, outward)
        mapped = own.spreads(samples, section) @ np.linalg.solve(
            theirs.spreads(samples, section), outward[..., None]
        )
        spot = own.surface_along(samples, section, mapped[..., 0])
        goals = spot + self.arms * scaled(unit(above), np.minimum(length(above), farthest))
        return Place(2 * hand, 2 * section, samples, own.middles[samples, hand], goals, np.ones(3), pull)
