"""Finds where a pose estimator has mixed up left and right."""

from collections.abc import Sequence

import numpy as np

from ....character.keypoints import Part, part_of, twins
from ....character.posture import CLEAR_LEAD, forward_leads
from ....maths.vectors import Flags, Floats, Indices, dot, mean_of_seen

LONGEST_SWAP, LONGEST_GAP = 2.0, 0.1  # Seconds.
REVERSED = -0.5  # The cosine between the lines from right to left, in one frame and the next.


def sources_of(points: Floats, names: Sequence[str], rate: float) -> Indices:
    """(frames, keypoints): the column of `points` (frames, keypoints, 3) that has each of the `names`."""
    own, others = np.arange(len(names)), twins(names)
    # Fingers are too noisy in depth to show a swap of their own.
    parts = [Part.ARM if it is Part.FINGERS else it for it in map(part_of, names)]
    is_swapped = np.zeros(points.shape[:2], bool)
    for part in set(parts):
        members = own[np.array([it is part for it in parts]) & (others != own)]
        lefts = members[members < others[members]]
        is_swapped[:, members] = _swapped(points[:, lefts] - points[:, others[lefts]], rate)[:, None]
    sources = np.where(is_swapped, others, own)
    mended = np.take_along_axis(points, sources[..., None], axis=1)
    return sources[:, others] if mean_of_seen(forward_leads(mended, names)) < -CLEAR_LEAD else sources


def _swapped(across: Floats, rate: float) -> Flags:
    """(frames,): the short spans between two sudden reversals of the lines `across` (frames, pairs, 3)."""
    is_swapped, frames = np.zeros(len(across), bool), np.flatnonzero(np.isfinite(across[..., 0]).any(axis=1))
    before, after = across[frames[:-1]], across[frames[1:]]
    products = dot(before, after)
    squares = [np.sum(dot(it, it), axis=1, where=np.isfinite(products)) for it in (before, after)]
    is_reversal = np.nansum(products, axis=1) < REVERSED * np.sqrt(squares[0] * squares[1])
    flips = frames[1:][is_reversal & (np.diff(frames) <= 1 + LONGEST_GAP * rate)]
    # One reversal may have been missed, so they are paired by the shortest spans, and not in turn.
    is_paired = np.zeros(len(flips), bool)
    for first in np.argsort(np.diff(flips), kind="stable"):
        start, stop = flips[first : first + 2]
        if stop - start <= LONGEST_SWAP * rate and not is_paired[first : first + 2].any():
            is_paired[first : first + 2] = is_swapped[start:stop] = True
    return is_swapped
