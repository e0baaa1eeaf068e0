"""A pruned graph by arc length: its strips cut into nodes that are equal steps of travel apart."""

import numpy as np

from ..vectors import Floats, Indices
from .footage import RESTING
from .pruning import Pruned
from .settings import SAMPLE_RATE

STEP = 0.07  # leg lengths
SHARPEST = 4.0  # Radians to a leg length. A turn on the spot counts as this.


class Lattice:
    """Each strip begins on a node. Between two strips lie nodes that are not open.

    Standing still takes no steps, so it is one node, however long it lasts.
    """

    def __init__(self, pruned: Pruned, changes_gait: bool) -> None:
        self.pruned = pruned
        self._lay_out_nodes()
        self._describe_nodes()
        self._span_transitions(pruned.within(pruned.usable, changes_gait))

    def __len__(self) -> int:
        return len(self.samples)

    def place_of(self, samples: Floats) -> Floats:
        """As fractional nodes."""
        return np.interp(samples, np.arange(len(self._places)), self._places)

    def _lay_out_nodes(self) -> None:
        footage = self.pruned.graph.footage
        strides = np.maximum(footage.speed, 1e-4) / SAMPLE_RATE / STEP
        places = self._places = np.zeros(len(footage))
        for start, stop in zip(footage.starts, footage.starts[1:], strict=False):
            travel = np.cumsum(strides[start:stop]) - (strides[start:stop] + strides[start]) / 2
            places[start:stop] = travel + (np.ceil(places[start - 1]) + 2 if start else 1)
        nodes = np.arange(np.ceil(places[-1]) + 1)
        firsts, lasts = places[footage.starts[:-1]], places[footage.starts[1:] - 1]
        self.strip_of = np.maximum(np.searchsorted(firsts, nodes, "right") - 1, 0)
        self.is_open = (nodes >= firsts[self.strip_of]) & (nodes <= lasts[self.strip_of])
        self.samples = np.interp(nodes, places, np.arange(len(footage)))
        self.nearest = np.rint(self.samples).astype(int)
        self.endless = np.flatnonzero(self.pruned.endless[self.nearest] & self.is_open)

    def _describe_nodes(self) -> None:
        footage, places = self.pruned.graph.footage, self._places
        inside = np.flatnonzero(np.diff(footage.strip_of) == 0)
        turns = np.angle(footage.heading[inside + 1] / footage.heading[inside])
        curvature = np.clip(turns / (STEP * np.diff(places)[inside]), -SHARPEST, SHARPEST)
        middles = (places[inside] + places[inside + 1]) / 2
        self.curvature = np.interp(np.arange(len(self)), middles, curvature).astype(np.float32)
        self.log_speed = np.log(np.maximum(footage.speed, RESTING / 2))[self.nearest]
        self.wait = np.bincount(np.ceil(places).astype(int), footage.speed < RESTING) / SAMPLE_RATE
        self.crabbing = np.angle(footage.heading * np.conj(footage.facing))[self.nearest] ** 2

    def _span_transitions(self, chosen: Indices) -> None:
        """Those `chosen` are in `groups` that arrive at one node. A blend takes `span` steps."""
        graph, places = self.pruned.graph, self._places
        self.chosen = chosen[np.argsort(graph.transitions.target[chosen], kind="stable")]
        transitions = graph.transitions[self.chosen]
        heading = graph.footage.heading
        self.veer = np.angle(
            heading[transitions.target] * np.exp(1j * transitions.turn) / heading[transitions.source]
        )
        self.roughness = transitions.roughness
        # Rounded outwards, so that one blend is over before the next begins.
        self.leaves = np.floor(places[transitions.source - graph.radius]).astype(int)
        self.arrives = np.ceil(places[transitions.target + graph.radius]).astype(int)
        self.sources, self.targets = (
            np.rint(places[it]).astype(int) for it in (transitions.source, transitions.target)
        )
        self.second_half = self.arrives - self.targets
        self.span = np.maximum(self.sources - self.leaves + self.second_half, 1)
        self.groups = np.flatnonzero(np.diff(self.arrives, prepend=-1))
