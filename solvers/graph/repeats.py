"""Clips that are exactly one cycle, as games have them."""

import numpy as np

from .. import rotations
from ..motion import Motion, concatenate
from ..vectors import Floats, Indices, to_plane
from .distances import best_alignment
from .rig import Rig

ALREADY_CLOSED = 0.01  # Leg lengths, RMS, between its ends.
ENDS = np.array([0, -2, -1])


def period_of(ends: Floats, frames: int) -> int:
    """In frames, or 0 if the clip is no cycle. `ends` (3, points, 3) are its clouds at the frames `ENDS`.

    Some cycles end in their first pose, and others a frame before it.
    """
    points, weights = (
        np.concatenate([ends, 2 * ends[2:] - ends[1:2]]),
        np.full(ends.shape[1], 1 / ends.shape[1]),
    )
    closing, following, step = gaps(points, weights, np.array([0, 0, 2]), np.array([2, 3, 3]))
    if closing < min(ALREADY_CLOSED, following + 1e-9):
        return frames - 1
    return frames if following < min(max(0.6 * step, ALREADY_CLOSED), closing) else 0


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
