"""Where a touch has a target's hand, elbow, knee or foot: over a spot of the body, or still in the world."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...maths import signals
from ...maths.vectors import LEVEL, Flags, Floats, Indices, length, scaled, transform, unit
from .detect import RUBBING, SHORTEST, STILL, Observed
from .goals import Goals, Spell
from .sections import FEET, FOREARMS, HANDS, SECTIONS, SHINS
from .shapes import Shapes
from .touches import FLOOR, GRIP, WALL

# A weight, and a largest force.
LOOSELY, FIRMLY, ANCHORED = (200.0, 4.0), (2e4, 15.0), (1e5, 40.0)
PALM = 0.06  # The farthest that the middle of a hand is from what it touches.
SKATING = 0.08  # A joint on the floor that goes farther is dragged.
ALL_AXES = np.ones(3)
PROPPING = [SECTIONS[it] for it in (*HANDS, *FOREARMS, *SHINS, *FEET)]  # Their joints may stay on the floor.


class Spot(NamedTuple):
    """In some `samples`, a patch's `points` (samples, 3) belong at `goals`, along the axes of `mask` (3,).

    The goals move with the `other` patch, if there is one. `pull` is a weight and a largest force.
    """

    patch: int
    other: int | None
    samples: Indices
    points: Floats
    goals: Floats
    mask: Floats
    pull: tuple[float, float]

    def partly(self, share: float) -> "Spot":
        return self._replace(goals=self.points + share * (self.goals - self.points))

    def carried(self, before: Shapes, after: Shapes) -> "Spot":
        """The same spot on a body that has changed from one pose to another."""

        def along(points: Floats, patch: int) -> Floats:
            at = self.samples, patch
            local = transform(before.axes[at].swapaxes(1, 2), points - before.heads[at])
            return np.asarray(after.heads[at] + transform(after.axes[at], local))

        goals = self.goals if self.other is None else along(self.goals, self.other)
        return self._replace(points=along(self.points, self.patch), goals=goals)

    def within(self, window: slice) -> "Spot":
        """The part that is in a window of samples, which are then counted from its start."""
        kept = (self.samples >= window.start) & (self.samples < window.stop)
        return self._replace(
            samples=self.samples[kept] - window.start, points=self.points[kept], goals=self.goals[kept]
        )


def spots_of(goals: Goals) -> list[Spot]:
    return [spot.partly(spell.strength) for spell in goals.spells() for spot in _spots(goals, spell)]


def _spots(goals: Goals, spell: Spell) -> Iterator[Spot]:
    touch, samples, source = spell.touch, spell.samples, goals.source
    if touch == GRIP:
        yield _over_section(goals, HANDS[0], HANDS[1], samples, is_exact=True)
    elif spell.sections:
        spot = _over_section(goals, *spell.sections, samples, is_exact=goals.is_edit)
        yield spot.partly(goals.share) if goals.goes_halfway(spell.sections[1]) else spot
    elif touch.part == WALL:
        spot = _anchored(goals, patch := 2 * SECTIONS.index(touch.limb), samples, ALL_AXES)
        yield spot._replace(goals=source.shapes.heads[samples, patch]) if goals.is_edit else spot
    elif touch.part == FLOOR and touch.limb in PROPPING and not goals.is_edit:  # An edit has its plants.
        patch = 2 * SECTIONS.index(touch.limb)
        for stay in signals.spans(_is_planted(source, patch, samples)):
            yield _anchored(goals, patch, np.r_[stay], LEVEL)


def _is_planted(source: Observed, patch: int, samples: Indices) -> Flags:
    """Where a patch's joint is still on the floor in these `samples`, or only skates, as in a capture."""
    path = source.shapes.heads[:, patch]
    speeds = np.where(np.isin(range(len(path)), samples), length(source.rate_of(path)), np.inf)
    is_planted = source.lasting(speeds < STILL, SHORTEST)
    for stay in signals.spans(source.lasting(speeds < RUBBING, SHORTEST)):
        is_planted[stay] |= length(np.ptp(path[stay] * LEVEL, axis=0)) < SKATING
    return is_planted


def _anchored(goals: Goals, patch: int, samples: Indices, mask: Floats) -> Spot:
    """Holds a patch's joint at its mean position."""
    path = goals.shapes.heads[samples, patch]
    return Spot(patch, None, samples, path, np.broadcast_to(path.mean(axis=0), path.shape), mask, ANCHORED)


def _over_section(goals: Goals, hand: int, section: int, samples: Indices, is_exact: bool) -> Spot:
    """Puts a hand over the spot of a section that corresponds to the source's, and if `is_exact` as far off.

    The two solids are matched by the linear map between their ellipsoids, along rays from their middles.
    """
    theirs, own = goals.source.shapes, goals.shapes
    outward = theirs.middles[samples, hand] - theirs.middles[samples, section]
    above = theirs.middles[samples, hand] - theirs.surface_along(samples, section, outward)
    above = above if is_exact else scaled(unit(above), np.minimum(length(above), PALM))
    mapping = own.spreads(samples, section) @ np.linalg.inv(theirs.spreads(samples, section))
    wanted = own.surface_along(samples, section, transform(mapping, outward)) + goals.arms * above
    pull = FIRMLY if is_exact else LOOSELY
    return Spot(2 * hand, 2 * section, samples, own.middles[samples, hand], wanted, ALL_AXES, pull)
