"""Clips that are exactly one cycle, as games have them."""

import numpy as np

from .. import rotations
from ..motion import Motion, concatenate
from ..vectors import LEVEL, Floats, Indices, to_plane
from .distances import best_alignment
from .rig import Rig

ALREADY_CLOSED = 0.01  # Leg lengths, RMS, between its ends.
ROUGHEST_SEAM = 1.5


def period_of(points: Floats) -> int:
    """In frames, or 0 if the clouds (frames, points, 3) are no cycle.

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


def net_turn(rig: Rig, loose: Motion) -> float:
    """Of the pelvis about the vertical, from the first frame to the last."""
    first, last = loose.rotations[[0, -1], rig.pelvis]
    return float(rotations.to_rotation_vector(rotations.multiply(last, rotations.conjugate(first)))[2])


def repeated(rig: Rig, loose: Motion, period: int, repeats: range) -> Motion:
    """These repeats of a cycle in the loose form, with a closing frame. Repeat 0 is where the cycle is."""
    if len(loose) == period:
        centre = rig.centre(loose)
        step = (centre[1] - centre[0] + centre[-1] - centre[-2]) / 2
        loose = concatenate([loose, rig.moved(loose[:1], np.zeros(1), centre[-1:] + step - centre[0])])
    turn, (start, end) = net_turn(rig, loose), rig.centre(loose)[[0, -1]]
    counts, frames = np.divmod(np.arange(repeats.start * period, repeats.stop * period + 1), period)
    # Each repeat sets off where the one before arrived, turned a little more.
    travel = (end - start) * np.exp(0.5j * turn * (counts - 1)) * counts
    travel *= np.sinc(turn * counts / (2 * np.pi)) / np.sinc(turn / (2 * np.pi))
    return rig.moved(loose[frames], turn * counts, start + travel - np.exp(1j * turn * counts) * start)


def _changes(poses: Floats, order: int) -> Floats:
    """The RMS over the points of the differences of this order."""
    return np.asarray(np.sqrt(np.square(np.diff(poses, order, axis=0)).sum(axis=2).mean(axis=1)))
