"""Finds the cycle in a clip."""

import math
from itertools import product

import numpy as np

from ...animation.pose_distance import gaps
from ...errors import ClipError
from ...maths.vectors import Floats, length
from .distances import TILE, Distances, local_minima
from .library import Library
from .phases import Phases
from .settings import SAMPLE_RATE

WIDEST_GAP = 0.17  # Leg lengths, RMS, between the ends of a cycle.
# The gaps that cost as much as a radian of net yaw, and as a cycle e times as lively as the clip.
TURNING, UNTYPICAL = 0.05, 0.15
MAX_EXCESS = 10.0  # Seconds by which a cycle may be longer than asked, unless the clip has no such cycle.


def best_cycle(
    library: Library, index: int, points: Floats, weights: Floats, radius: int, shortest: float
) -> tuple[int, int]:
    """The first and last frame of the best cycle in a strip, whose clouds are (frames, points, 3).

    Only a band of the distance matrix is searched and, failing that, its first rows. So the time is linear.
    """
    strip, start = library.database.strips[index], library.database.starts[index]
    least = max(math.ceil(shortest * SAMPLE_RATE), 3)
    band = range(start, start + len(strip)), range(least, least + round(MAX_EXCESS * SAMPLE_RATE))
    opening = band[0][:TILE], range(band[1].stop, len(strip))
    # A short clip has no room for the whole window beside its cycle.
    for room, (firsts, lengths) in product(range(radius, 0, -1), (band, opening)):
        if lengths and (found := _candidates(library, index, weights, room, firsts, lengths)):
            first, last = (round(strip.frame_at(sample - start)) for sample in min(found)[1:])
            reach = round(strip.frame_at(1))
            ends = np.minimum(last + np.arange(-reach, reach + 1), len(points) - 1)
            return first, int(ends[gaps(points, weights, np.full(len(ends), first), ends).argmin()])
    raise ClipError(
        f"The clip never comes back to a pose after {shortest:g} s or more: "
        "use one with a whole cycle, or allow a shorter loop"
    )


def _candidates(
    library: Library, index: int, weights: Floats, radius: int, firsts: range, lengths: range
) -> list[tuple[float, int, int]]:
    """Costs, and first and last samples, of the best cycles that have one of these starts and lengths.

    The best are alike and in step at their ends, go straight, and are typical of the clip.
    """
    database = library.database
    inside = database.whole_windows(radius) & (database.strip_of == index)
    distances, phases = Distances(library.points, weights, inside, radius), Phases(database, radius)
    # Else the best loop of a walk would be the moment of standing before it.
    liveliness = np.cumsum(np.append(0, length(np.diff(library.points, axis=0)) @ weights + 1e-4))
    usual = np.quantile(np.diff(liveliness)[inside[1:]], 0.6) if inside[1:].any() else 1
    best = []
    stop = database.starts[index + 1]
    tiles = (
        distances.tile(row, column)
        for row in firsts[::TILE]
        for column in range(row + lengths.start, min(row + TILE + lengths.stop, stop), TILE)
    )
    for tile in tiles:
        first, last, squared = local_minima(tile, WIDEST_GAP**2)
        fit = (last - first >= lengths.start) & (last - first < lengths.stop) & phases.agree(first, last)
        # A short window can miss that the other foot is down.
        fit &= (database.is_down[first] == database.is_down[last]).any(axis=1)
        first, last, squared = first[fit], last[fit], np.maximum(squared[fit], 0)
        turn = np.abs(np.angle(database.facing[last] / database.facing[first]))
        untypical = np.abs(np.log((liveliness[last] - liveliness[first]) / (last - first) / usual))
        costs = np.sqrt(squared) + TURNING * turn + UNTYPICAL * untypical
        best += [(costs[it], first[it], last[it]) for it in np.argsort(costs)[:1]]
    return best
