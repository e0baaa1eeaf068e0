"""The search lattice: a pruned graph's strips, cut into nodes at equal steps of arc length."""

import numpy as np
from scipy import ndimage

from ...animation.clip_database import RESTING, SAMPLE_RATE
from ...maths.vectors import Floats, Indices
from .pruning import Pruned
from .settings import FollowSettings

STEP = 0.07  # leg lengths
SHARPEST = 4.0  # Radians to a leg length. A turn on the spot counts as this.


class Lattice:
    """The nodes and edges of the search. Each strip begins on a node, with closed nodes between strips.

    Standing takes no steps, so it is one node, however long it lasts. A standing transition is no edge
    between strips, or repeating it would carry a standing body along. It can only set off, from the node
    before all strips, or stop, in the node after them.
    """

    def __init__(self, pruned: Pruned, travel: FollowSettings, changes_gait: bool) -> None:
        self.pruned = pruned
        self._lay_out_nodes()
        self._describe_nodes()
        self._span_transitions(*self._choose_transitions(travel, changes_gait))

    def __len__(self) -> int:
        return len(self.samples)

    def place_of(self, samples: Floats) -> Floats:
        """The positions of samples in the lattice, as fractional nodes."""
        return np.interp(samples, np.arange(len(self._places)), self._places)

    def _lay_out_nodes(self) -> None:
        database = self.pruned.graph.database
        strides = np.maximum(database.speed, 1e-4) / SAMPLE_RATE / STEP
        places = self._places = np.zeros(len(database))
        for start, stop in zip(database.starts, database.starts[1:], strict=False):
            travel = np.cumsum(strides[start:stop]) - (strides[start:stop] + strides[start]) / 2
            places[start:stop] = travel + np.ceil(places[start - 1] if start else 0) + 2
        nodes = np.arange(np.ceil(places[-1]) + 2)
        firsts, lasts = places[database.starts[:-1]], places[database.starts[1:] - 1]
        self.strip_of = np.maximum(np.searchsorted(firsts, nodes, "right") - 1, 0)
        self.is_open = (nodes >= firsts[self.strip_of]) & (nodes <= lasts[self.strip_of])
        self.samples = np.interp(nodes, places, np.arange(len(database)))
        self.nearest = np.rint(self.samples).astype(int)
        self.endless = np.flatnonzero(self.pruned.endless[self.nearest] & self.is_open)

    def _describe_nodes(self) -> None:
        database, places = self.pruned.graph.database, self._places
        inside = np.flatnonzero(np.diff(database.strip_of) == 0)
        turns = np.angle(database.heading[inside + 1] / database.heading[inside])
        curvature = np.clip(turns / (STEP * np.diff(places)[inside]), -SHARPEST, SHARPEST)
        middles = (places[inside] + places[inside + 1]) / 2
        self.curvature = np.interp(np.arange(len(self)), middles, curvature).astype(np.float32)
        self.log_speed = np.log(np.maximum(database.speed, RESTING / 2))[self.nearest]
        self.wait = (
            np.bincount(np.ceil(places).astype(int), database.speed < RESTING, len(self)) / SAMPLE_RATE
        )
        self.crabbing = np.angle(database.heading * np.conj(database.facing))[self.nearest] ** 2

    def _choose_transitions(
        self, travel: FollowSettings, changes_gait: bool
    ) -> tuple[Indices, Indices, Indices]:
        """The usable transitions: those that travel, those that set off from rest, and those that stop."""
        graph, database = self.pruned.graph, self.pruned.graph.database
        numbers = self.pruned.within(self.pruned.usable, forced_too=True)
        source, target = graph.transitions.source[numbers], graph.transitions.target[numbers]
        stands = database.at_rest | (database.speed < RESTING)
        stands |= ndimage.minimum_filter1d(database.is_down.all(axis=1), 2 * graph.radius + 1)
        travels = ~stands[source] & ~stands[target]
        return (
            numbers[travels & (~graph.forced[numbers] | changes_gait)],
            numbers[~travels & database.standing[source] & ~database.at_rest[target] & travel.start_at_rest],
            numbers[~travels & database.standing[target] & ~database.at_rest[source] & travel.end_at_rest],
        )

    def _span_transitions(self, travelling: Indices, setting_off: Indices, stopping: Indices) -> None:
        """Sets each `chosen` transition's nodes and `span` in steps, in `groups` that arrive at one node."""
        graph, places, inner = self.pruned.graph, self._places, np.append(travelling, setting_off)
        order = np.argsort(graph.transitions.target[inner], kind="stable")
        self.chosen = np.append(inner[order], stopping)
        sets_off, stops = np.flatnonzero(order >= len(travelling)), slice(len(inner), None)
        transitions = graph.transitions[self.chosen]
        heading = graph.database.heading
        self.veer = np.angle(
            heading[transitions.target] * np.exp(1j * transitions.turn) / heading[transitions.source]
        )
        self.roughness, self.forced = transitions.roughness, graph.forced[self.chosen]
        # Rounded outwards, so that one blend is over before the next begins.
        self.leaves = np.floor(places[transitions.source - graph.radius]).astype(int)
        self.arrives = np.ceil(places[transitions.target + graph.radius]).astype(int)
        self.sources, self.targets = (
            np.rint(places[it]).astype(int) for it in (transitions.source, transitions.target)
        )
        self.leaves[sets_off] = self.sources[sets_off] = 0
        self.arrives[stops] = self.targets[stops] = len(self) - 1
        self.second_half = self.arrives - self.targets
        self.span = np.maximum(self.sources - self.leaves + self.second_half, 1)
        self.groups = np.flatnonzero(np.diff(self.arrives, prepend=-1))
