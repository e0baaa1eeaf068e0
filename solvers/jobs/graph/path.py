"""A polyline on the floor, parameterised by arc length."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...errors import GraphError
from ...maths import signals
from ...maths.vectors import Floats, Planar

SPACING = 0.02  # leg lengths
SHORTEST, LONGEST = 1.0, 3000.0


@dataclass(frozen=True, eq=False)
class Path:
    """A dense polyline (n,) in leg lengths. It may be a curve's end, after a length of `lead`."""

    positions: Planar
    lead: float = 0

    @classmethod
    def through(cls, corners: Planar) -> "Path":
        """The path through these corners, resampled evenly."""
        rough = cls(corners)
        if not rough.length >= SHORTEST:
            raise GraphError(
                f"Seen from above, the curve is {rough.length:.2g} times as long as the character's leg: "
                "draw a longer one, or scale it up"
            )
        if rough.length > LONGEST:
            raise GraphError(
                f"The curve is {rough.length:,.0f} leg lengths long: "
                f"split it, or scale it down, to {LONGEST:,.0f}"
            )
        return cls(rough.at(np.linspace(0, rough.length, round(rough.length / SPACING) + 1)))

    @cached_property
    def distances(self) -> Floats:
        """(n,): the arc length up to each point."""
        return np.concatenate([[0], np.cumsum(np.abs(np.diff(self.positions)))])

    @property
    def length(self) -> float:
        return float(self.distances[-1])

    @cached_property
    def headings(self) -> Floats:
        """(n,): the tangent's angles, unwrapped."""
        return np.unwrap(np.angle(np.gradient(self.positions)))

    def percent(self, distance: float) -> str:
        """A distance along the path, as a percentage of the whole curve."""
        return f"{(self.lead + distance) / (self.lead + self.length):.0%}"

    def at(self, distances: Floats) -> Planar:
        return np.interp(distances, self.distances, self.positions)

    def heading_at(self, distances: Floats) -> Floats:
        return np.interp(distances, self.distances, self.headings)

    def smoothed(self, width: float) -> "Path":
        """The path smoothed point for point, so that the two paths' `distances` correspond."""
        return Path(signals.smooth_planar(self.positions, width / SPACING))

    def nearest(self, positions: Planar, guesses: Floats, reach: float) -> Floats:
        """The distances along the path that are nearest to `positions`, within `reach` of the guesses."""
        best = guesses
        for radius in (reach, reach / 8, reach / 64):
            tries = np.clip(best[:, None] + np.linspace(-radius, radius, 17), 0, self.length)
            best = tries[np.arange(len(tries)), np.abs(self.at(tries) - positions[:, None]).argmin(axis=1)]
        return best

    def joined(self, distance: float, position: complex, heading: float) -> "Path":
        """The rest of the path after `distance`, bent so that it leaves `position` at `heading`."""
        rest = np.arange(distance, self.length, SPACING)
        gap = position - self.at(rest[:1])[0]
        veer = np.exp(1j * heading) - np.exp(1j * self.heading_at(rest[:1])[0])
        reach = min(max(3, 4 * abs(gap)), self.length - distance)
        share = np.minimum((rest - distance) / reach, 1)
        bends = gap * (1 - signals.ease(share, 0, 1)) + veer * reach * share * (1 - share) ** 2
        return Path(Path.through(self.at(rest) + bends).positions, distance)
