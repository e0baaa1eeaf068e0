"""A route through a graph, and which samples of which segments it plays when."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...animation.clip_database import FOOTFALL_SLACK, ClipDatabase, footfalls
from ...errors import GraphError
from ...maths import signals
from ...maths.vectors import Floats, Indices, Planar
from .graph import Transitions


class NoRouteError(GraphError):
    """No route through the graph is long enough, and has the ends that are asked for."""


class Playback(NamedTuple):
    """For each frame, a piece of the route and a fractional sample of that piece's segment."""

    pieces: Indices
    samples: Floats


class Mix(NamedTuple):
    """What each frame plays: `outgoing` blended into `incoming` by `weights`. Outside blends they are equal.

    `cut` has a cut at the middle of each blend.
    """

    outgoing: Playback
    incoming: Playback
    cut: Playback
    weights: Floats

    def of(self, frames: slice) -> "Mix":
        outgoing, incoming, cut = (Playback(it.pieces[frames], it.samples[frames]) for it in self[:3])
        return Mix(outgoing, incoming, cut, self.weights[frames])


@dataclass(frozen=True, eq=False)
class Route:
    """A walk through the graph, from the sample `start` to `end` by these transitions.

    Its pieces lie between the transitions' middles. Its clock counts the samples played.
    """

    database: ClipDatabase
    radius: int
    start: float
    transitions: Transitions
    end: float

    @cached_property
    def enters(self) -> Floats:
        """(pieces,): each one's first sample."""
        return np.concatenate([[self.start], self.transitions.target])

    @cached_property
    def leaves(self) -> Floats:
        return np.concatenate([self.transitions.source, [self.end]])

    @cached_property
    def times(self) -> Floats:
        """(pieces + 1,): the clock at the start of each piece, and at the end."""
        return np.concatenate([[0], np.cumsum(self.leaves - self.enters)])

    @cached_property
    def segments(self) -> Indices:
        return self.database.segment_of.take(self.enters.astype(int))

    def placements(self) -> tuple[Floats, Planar]:
        """For each piece, the yaw and the translation that align it with the first."""
        yaws = np.concatenate([[0], np.cumsum(self.transitions.yaw)])
        return yaws, np.concatenate([[0], np.cumsum(np.exp(1j * yaws[:-1]) * self.transitions.shift)])

    def track(self, clock: Floats) -> Playback:
        """The piece and sample at each `clock` reading, with a cut at the middle of each blend."""
        pieces = np.clip(np.searchsorted(self.times, clock, "right") - 1, 0, len(self.enters) - 1)
        return Playback(pieces, self.enters[pieces] + clock - self.times[pieces])

    def mix(self, clock: Floats) -> Mix:
        """The blend at each `clock` reading. Clips are time-warped as they fade, to align their footfalls."""
        outgoing, incoming, weights = self.track(clock), self.track(clock), np.zeros(len(clock))
        for piece, middle in enumerate(self.times[1:-1]):
            frames = slice(*np.searchsorted(clock, [middle - self.radius, middle + self.radius]))
            offsets = clock[frames] - middle
            share = weights[frames] = signals.ease(offsets, -self.radius, self.radius)
            lag = self._lag(piece, offsets)
            outgoing.pieces[frames], incoming.pieces[frames] = piece, piece + 1
            outgoing.samples[frames] = self.leaves[piece] + offsets - share * lag
            incoming.samples[frames] = self.enters[piece + 1] + offsets + (1 - share) * lag
        return Mix(outgoing, incoming, self.track(clock), weights)

    def _lag(self, piece: int, offsets: Floats) -> Floats:
        """How many samples later the next piece has the footfalls that this one has at these offsets."""
        old = self._footfalls(piece, self.leaves[piece])
        new = self._footfalls(piece + 1, self.enters[piece + 1])
        pairs = [
            ((a + b) / 2, b - a)
            for kind, times in old.items()
            for a in times[np.abs(times) < self.radius + FOOTFALL_SLACK]
            for b in new[kind][np.abs(new[kind] - a) <= FOOTFALL_SLACK + 0.5]
        ]
        if not pairs:
            return np.zeros(len(offsets))
        times, lags = np.transpose(pairs)
        # Each footfall's lag dominates when it happens. Two that are close together are averaged.
        weights = 1 / (1 + (offsets[:, None] - times) ** 2) ** 2
        return np.asarray(np.clip(weights @ lags / weights.sum(axis=1), -self.radius / 2, self.radius / 2))

    def _footfalls(self, piece: int, sample: float) -> dict[tuple[int, int], Floats]:
        """The `footfalls` of a piece's segment, in samples from this one."""
        index = self.segments[piece]
        segment, middle = self.database.segments[index], sample - self.database.starts[index]
        return {
            kind: frames / segment.frame_at(1) - middle for kind, frames in footfalls(segment.planted).items()
        }
