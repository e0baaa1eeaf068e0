"""Where in a lattice a route may begin and finish, and at what cost."""

from typing import NamedTuple

import numpy as np

from ...animation.clip_database import PAUSE
from ...maths import signals
from ...maths.vectors import Floats, Indices
from .lattice import Lattice

NO_REST = 200.0  # The cost of an end that is not at rest as asked: more than any fair start or stop.
TURNING = 25.0  # And that of a squared radian.


class Ends(NamedTuple):
    """(nodes,): the cost of an end at each node, which may be infinite, and the sample that it stands for."""

    costs: Floats
    samples: Floats


def starts_of(lattice: Lattice, at_rest: bool, given: float | None) -> Ends:
    """The start costs: at the `given` sample, else at rest if asked and possible, else anywhere moving."""
    starts = _on_the_move(lattice, at_rest)
    if given is not None:
        starts.costs[:], samples = np.inf, np.array([given])
    elif at_rest:
        first, last = _rests(lattice)
        starts.costs[0], samples = 0, np.maximum(first, last - PAUSE)
    else:
        return starts
    nodes = np.ceil(lattice.place_of(samples) - 1e-9).astype(int)
    starts.costs[nodes], starts.samples[nodes] = _turning(lattice, samples, nodes), samples
    return starts


def finishes_of(lattice: Lattice, at_rest: bool) -> Ends:
    """The finish costs: at rest if that is asked and possible, or else anywhere on the move."""
    finishes = _on_the_move(lattice, at_rest)
    if at_rest:
        first, last = _rests(lattice)
        samples = np.minimum(last, first + PAUSE)[::-1]  # Of two rests in one node, the earlier.
        nodes = np.floor(lattice.place_of(samples) + 1e-9).astype(int)
        finishes.costs[nodes], finishes.samples[nodes] = _turning(lattice, samples, nodes), samples
        finishes.costs[-1] = 0
    return finishes


def _turning(lattice: Lattice, samples: Floats, nodes: Indices) -> Floats:
    """The cost of turning on the spot between these ends and their nodes, which the warp must undo."""
    heading = lattice.pruned.graph.database.heading
    turns = np.angle(heading[np.rint(samples).astype(int)] / heading[lattice.nearest[nodes]])
    return np.asarray(TURNING * turns**2)


def _on_the_move(lattice: Lattice, at_rest: bool) -> Ends:
    costs = np.full(len(lattice), np.inf)
    costs[lattice.endless] = NO_REST * at_rest
    return Ends(costs, lattice.samples.copy())


def _rests(lattice: Lattice) -> Floats:
    """(2, rests): each rest's first and last sample. One that spans two strips counts as two."""
    database = lattice.pruned.graph.database
    resting = np.split(database.at_rest & lattice.pruned.usable, database.starts[1:-1])
    rests = [
        (first + it.start, first + it.stop - 1)
        for first, strip in zip(database.starts, resting, strict=False)
        for it in signals.spans(strip)
    ]
    return np.array(rests, float).reshape(-1, 2).T
