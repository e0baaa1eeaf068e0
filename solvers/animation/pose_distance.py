"""How alike poses are wherever they stand and whichever way they face, and so whether a clip is a cycle."""

import numpy as np

from ..maths.vectors import LEVEL, Floats, Indices, Planar, to_plane

SHORTEST_CYCLE = 8  # frames
ALREADY_CLOSED = 0.01  # Leg lengths, RMS, between its ends.
ROUGHEST_SEAM = 1.5  # Times the jerk that nine in ten of its other frames stay under.


def period_of(points: Floats) -> int:
    """In frames, or 0 if the clouds (frames, points, 3), in leg lengths, are no cycle.

    Some cycles end in their first pose, and others a frame before it. One that does neither quite
    is still a cycle if it runs on into its start about as smoothly as it runs elsewhere.
    """
    poses, frames = points - points.mean(axis=1, keepdims=True) * LEVEL, len(points)

    at_seam = {period: _changes(poses[np.arange(-3, 3) % period], 3).max() for period in (frames - 1, frames)}
    period = min(at_seam, key=at_seam.__getitem__)
    if at_seam[period] < ROUGHEST_SEAM * np.quantile(_changes(poses, 3), 0.9):
        return period
    (gap,) = gaps(
        points[[0, -1]], np.full(points.shape[1], 1 / points.shape[1]), np.array([0]), np.array([1])
    )
    return frames - 1 if gap < max(ALREADY_CLOSED, np.median(_changes(poses, 1)) / 2) else 0


def gaps(points: Floats, weights: Floats, firsts: Indices, lasts: Indices) -> Floats:
    """The RMS distances between single frames of (frames, points, 3)."""
    places = to_plane(points)
    turns, shifts = best_alignment(places, weights, firsts, lasts, radius=0)
    level = places[lasts] * np.exp(1j * turns)[:, None] + shifts[:, None] - places[firsts]
    return np.asarray(
        np.sqrt((np.abs(level) ** 2 + (points[lasts, :, 2] - points[firsts, :, 2]) ** 2) @ weights)
    )


def best_alignment(
    places: Planar, weights: Floats, fixed: Indices, moving: Indices, radius: int
) -> tuple[Floats, Planar]:
    """The turns (n,) about the origin, and the shifts after them, that lay windows on the `fixed` ones."""
    window = np.arange(-radius, radius + 1)
    a, b = (places[middles[:, None] + window] for middles in (fixed, moving))
    a_middle, b_middle = ((it @ weights).mean(axis=1) for it in (a, b))
    overlap = (a - a_middle[:, None, None]) * np.conj(b - b_middle[:, None, None])
    turns = np.angle((overlap @ weights).sum(axis=1))
    return turns, a_middle - np.exp(1j * turns) * b_middle


def _changes(poses: Floats, order: int) -> Floats:
    """The RMS over the points of the differences of this order."""
    return np.asarray(np.sqrt(np.square(np.diff(poses, order, axis=0)).sum(axis=2).mean(axis=1)))
