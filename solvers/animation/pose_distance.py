"""Point-cloud distance between poses, invariant to ground position and yaw, and cycle detection."""

import numpy as np

from ..maths.vectors import LEVEL, Floats, Indices, Planar, to_plane

SHORTEST_CYCLE = 8  # frames
ALREADY_CLOSED = 0.01  # Leg lengths, RMS, between its ends.
ROUGHEST_SEAM = 1.5  # Times the 90th percentile of the clip's jerk.


def period_of(points: Floats) -> int:
    """The period in frames of point clouds (frames, points, 3) in leg lengths, or 0 if they are no cycle.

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
    """The weighted RMS distances between pairs of frames of (frames, points, 3), after 2D alignment."""
    positions = to_plane(points)
    yaws, shifts = best_alignment(positions, weights, firsts, lasts, radius=0)
    horizontal = positions[lasts] * np.exp(1j * yaws)[:, None] + shifts[:, None] - positions[firsts]
    return np.asarray(
        np.sqrt((np.abs(horizontal) ** 2 + (points[lasts, :, 2] - points[firsts, :, 2]) ** 2) @ weights)
    )


def best_alignment(
    places: Planar, weights: Floats, fixed: Indices, moving: Indices, radius: int
) -> tuple[Floats, Planar]:
    """The yaws (n,) about the origin, then translations, that best fit `moving` windows to `fixed` ones."""
    window = np.arange(-radius, radius + 1)
    a, b = (places[middles[:, None] + window] for middles in (fixed, moving))
    a_middle, b_middle = ((it @ weights).mean(axis=1) for it in (a, b))
    covariance = (a - a_middle[:, None, None]) * np.conj(b - b_middle[:, None, None])
    yaws = np.angle((covariance @ weights).sum(axis=1))
    return yaws, a_middle - np.exp(1j * yaws) * b_middle


def _changes(poses: Floats, order: int) -> Floats:
    """The RMS over the points of the finite differences of this order."""
    return np.asarray(np.sqrt(np.square(np.diff(poses, order, axis=0)).sum(axis=2).mean(axis=1)))
