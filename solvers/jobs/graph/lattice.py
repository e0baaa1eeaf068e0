"""The search lattice: a pruned graph as nodes at equal steps of arc length, and the costs of its ends."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ...animation.clip_database import PAUSE, RESTING, SAMPLE_RATE
from ...maths import signals
from ...maths.vectors import Floats, Indices
from .pruning import PrunedGraph
from .settings import FollowSettings

STEP = 0.07  # leg lengths
SHARPEST = 4.0  # Radians to a leg length. A turn on the spot counts as this.
NO_REST = 200.0  # The cost of an end that is not at rest as asked: more than any fair start or stop.
TURNING = 25.0  # And that of a squared radian.


class Lattice:
    """The nodes and edges of the search. Each segment begins on a node, with closed nodes between segments.

    Standing takes no steps, so it is one node, however long it lasts. A standing transition is no edge
    between segments, or repeating it would carry a standing body along. It can only set off, from the node
    before all segments, or stop, in the node after them.
    """

    def __init__(self, pruned: PrunedGraph, settings: FollowSettings, changes_gait: bool) -> None:
        self.pruned = pruned
        self._lay_out_nodes()
        self._describe_nodes()
        self._span_transitions(*self._choose_transitions(settings, changes_gait))

    def __len__(self) -> int:
        return len(self.samples)

    def position_of(self, samples: Floats) -> Floats:
        """The positions of samples in the lattice, as fractional nodes."""
        return np.interp(samples, np.arange(len(self._positions)), self._positions)

    def _lay_out_nodes(self) -> None:
        database = self.pruned.database
        strides = np.maximum(database.speed, 1e-4) / SAMPLE_RATE / STEP
        positions = self._positions = np.zeros(len(database))
        for start, stop in zip(database.starts, database.starts[1:], strict=False):
            along = np.cumsum(strides[start:stop]) - (strides[start:stop] + strides[start]) / 2
            positions[start:stop] = along + np.ceil(positions[start - 1] if start else 0) + 2
        nodes = np.arange(np.ceil(positions[-1]) + 2)
        firsts, lasts = positions[database.starts[:-1]], positions[database.starts[1:] - 1]
        self.segment_of = np.maximum(np.searchsorted(firsts, nodes, "right") - 1, 0)
        self.is_open = (nodes >= firsts[self.segment_of]) & (nodes <= lasts[self.segment_of])
        self.samples = np.interp(nodes, positions, np.arange(len(database)))
        self.nearest = np.rint(self.samples).astype(int)
        self.endless = np.flatnonzero(self.pruned.endless[self.nearest] & self.is_open)

    def _describe_nodes(self) -> None:
        database, positions = self.pruned.database, self._positions
        inside = np.flatnonzero(np.diff(database.segment_of) == 0)
        yaws = np.angle(database.heading[inside + 1] / database.heading[inside])
        curvature = np.clip(yaws / (STEP * np.diff(positions)[inside]), -SHARPEST, SHARPEST)
        middles = (positions[inside] + positions[inside + 1]) / 2
        self.curvature = np.interp(np.arange(len(self)), middles, curvature).astype(np.float32)
        self.log_speed = np.log(np.maximum(database.speed, RESTING / 2))[self.nearest]
        nodes = np.ceil(positions).astype(int)
        self.wait = np.bincount(nodes, database.speed < RESTING, len(self)) / SAMPLE_RATE
        self.crabbing = np.angle(database.heading * np.conj(database.facing))[self.nearest] ** 2

    def _choose_transitions(
        self, settings: FollowSettings, changes_gait: bool
    ) -> tuple[Indices, Indices, Indices]:
        """The usable transitions: those that travel, those that set off from rest, and those that stop."""
        graph, database = self.pruned.graph, self.pruned.database
        numbers = self.pruned.within(self.pruned.usable, forced_too=True)
        source, target = graph.transitions.source[numbers], graph.transitions.target[numbers]
        stands = database.at_rest | (database.speed < RESTING)
        stands |= ndimage.minimum_filter1d(database.is_down.all(axis=1), 2 * graph.radius + 1)
        travels = ~stands[source] & ~stands[target]
        return (
            numbers[travels & (~graph.forced[numbers] | changes_gait)],
            numbers[~travels & database.sets_off(source, target) & settings.start_at_rest],
            numbers[~travels & database.sets_off(target, source) & settings.end_at_rest],
        )

    def _span_transitions(self, travelling: Indices, setting_off: Indices, stopping: Indices) -> None:
        """Sets each `chosen` transition's nodes and `span` in steps, in `groups` that arrive at one node."""
        graph, positions, inner = self.pruned.graph, self._positions, np.append(travelling, setting_off)
        order = np.argsort(graph.transitions.target[inner], kind="stable")
        self.chosen = np.append(inner[order], stopping)
        sets_off, stops = np.flatnonzero(order >= len(travelling)), slice(len(inner), None)
        transitions = graph.transitions[self.chosen]
        outgoing, incoming = graph.database.heading[[transitions.source, transitions.target]]
        self.veer = np.angle(incoming * np.exp(1j * transitions.yaw) / outgoing)
        self.roughness, self.forced = transitions.roughness, graph.forced[self.chosen]
        # Rounded outwards, so that one blend is over before the next begins.
        self.leaves = np.floor(positions[transitions.source - graph.radius]).astype(int)
        self.arrives = np.ceil(positions[transitions.target + graph.radius]).astype(int)
        self.sources, self.targets = np.rint(positions[[transitions.source, transitions.target]]).astype(int)
        self.leaves[sets_off] = self.sources[sets_off] = 0
        self.arrives[stops] = self.targets[stops] = len(self) - 1
        self.second_half = self.arrives - self.targets
        self.span = np.maximum(self.sources - self.leaves + self.second_half, 1)
        self.groups = np.flatnonzero(np.diff(self.arrives, prepend=-1))


class EndCosts(NamedTuple):
    """The cost (nodes,) of starting or finishing at each node, maybe infinite, and its sample."""

    costs: Floats
    samples: Floats


def start_costs(lattice: Lattice, at_rest: bool, given: float | None) -> EndCosts:
    """The start costs: at the `given` sample, else at rest if asked and possible, else anywhere moving."""
    starts = _on_the_move(lattice, at_rest)
    if given is not None:
        starts.costs[:], samples = np.inf, np.array([given])
    elif at_rest:
        first, last = _rests(lattice)
        starts.costs[0], samples = 0, np.maximum(first, last - PAUSE)
    else:
        return starts
    nodes = np.ceil(lattice.position_of(samples) - 1e-9).astype(int)
    starts.costs[nodes], starts.samples[nodes] = _turning(lattice, samples, nodes), samples
    return starts


def finish_costs(lattice: Lattice, at_rest: bool) -> EndCosts:
    """The finish costs: at rest if that is asked and possible, or else anywhere on the move."""
    finishes = _on_the_move(lattice, at_rest)
    if at_rest:
        first, last = _rests(lattice)
        samples = np.minimum(last, first + PAUSE)[::-1]  # Of two rests in one node, the earlier.
        nodes = np.floor(lattice.position_of(samples) + 1e-9).astype(int)
        finishes.costs[nodes], finishes.samples[nodes] = _turning(lattice, samples, nodes), samples
        finishes.costs[-1] = 0
    return finishes


def _turning(lattice: Lattice, samples: Floats, nodes: Indices) -> Floats:
    """The cost of turning on the spot between these ends and their nodes, which the warp must undo."""
    heading = lattice.pruned.database.heading
    yaws = np.angle(heading[np.rint(samples).astype(int)] / heading[lattice.nearest[nodes]])
    return np.asarray(TURNING * yaws**2)


def _on_the_move(lattice: Lattice, at_rest: bool) -> EndCosts:
    costs = np.full(len(lattice), np.inf)
    costs[lattice.endless] = NO_REST * at_rest
    return EndCosts(costs, lattice.samples.copy())


def _rests(lattice: Lattice) -> Floats:
    """(2, rests): each rest's first and last sample. One that spans two segments counts as two."""
    database = lattice.pruned.database
    resting = database.split(database.at_rest & lattice.pruned.usable)
    rests = [
        (first + it.start, first + it.stop - 1)
        for first, segment in zip(database.starts, resting, strict=False)
        for it in signals.spans(segment)
    ]
    return np.array(rests, float).reshape(-1, 2).T
