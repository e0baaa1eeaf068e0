"""Finds the frames at which two markers jump onto each other's trajectories."""

from collections import defaultdict

import numpy as np

from ...maths.vectors import Flags, Floats, length
from .exchanges import Pair

LEAP = 0.02  # Metres from where a marker was heading.
CLEARER = 3  # How many times nearer it must land to the other's path than to its own.


def find_crossings(points: Floats) -> dict[int, tuple[Pair, ...]]:
    """By frame, the pairs that swapped since the frame before. One of a pair may be unseen."""
    is_seen = np.isfinite(points[..., 0])
    misses = np.full(is_seen.shape, np.nan, order="F")
    for marker in range(points.shape[1]):
        path = points[:, marker]
        misses[1:, marker] = _miss(
            path[1:], path[:-1], np.concatenate([path[:1], path[:-2]])[: len(path) - 1]
        )
    is_broken: Flags = misses > LEAP
    is_broken[1:] |= is_seen[1:] != is_seen[:-1]

    crossings = defaultdict(list)
    for frame in np.flatnonzero(is_broken.sum(axis=1) > 1).tolist():
        markers = np.flatnonzero(is_broken[frame])
        now, last, earlier = (points[each, markers] for each in (frame, frame - 1, max(frame - 2, 0)))
        across = _miss(now[:, None], last, earlier)
        across = np.fmax(across, across.T)
        own = np.fmin.outer(misses[frame, markers], misses[frame, markers])
        across[~(across < np.nan_to_num(own / CLEARER, nan=LEAP))] = np.inf
        for first, second in enumerate(best := across.argmin(axis=1)):
            if first < second and best[second] == first and np.isfinite(across[first, second]):
                crossings[frame].append((int(markers[first]), int(markers[second])))
    return {frame: tuple(pairs) for frame, pairs in crossings.items()}


def _miss(now: Floats, last: Floats, earlier: Floats) -> Floats:
    """The error of the better prediction: constant velocity, or rest, since that may be a leap's speed."""
    return np.asarray(np.fmin(length(now - last), length(now - 2 * last + earlier)))
