"""Finds samples that are not where their neighbours on the body say they are."""

import numpy as np
from scipy import ndimage

from ..vectors import Flags, Floats
from .ties import Ties

SPIKE_SECONDS = 0.025  # A fault no longer than this is told by its suddenness, even if it is small.
SUDDEN = 0.015  # Metres.


def find_strays(points: Floats, ties: Ties, rate: float) -> Flags:
    """(frames, markers): the fewest samples whose removal mends the broken ties."""
    stretches = ties.stretches(points)
    is_measured, is_broken = np.isfinite(stretches), np.abs(stretches) > ties.tolerances
    window = 2 * max(1, round(SPIKE_SECONDS * rate)) + 1
    for tie, stretch in enumerate(stretches.T if len(points) > window else ()):
        known = stretch[is_measured[:, tie]]
        if len(known) > window and np.abs(np.diff(known)).max() > SUDDEN:
            sudden = np.abs(known - ndimage.median_filter(known, window, mode="nearest"))
            is_broken[is_measured[:, tie], tie] |= sudden > max(SUDDEN, 8 * np.mean(sudden))

    strays = np.zeros(points.shape[:2], bool, order="F")
    touches = np.zeros((len(ties.ends), points.shape[1]), np.float32)
    np.put_along_axis(touches, ties.ends, 1, axis=1)
    frames = np.flatnonzero(is_broken.any(axis=1))
    is_measured, is_broken = is_measured[frames], is_broken[frames]
    while len(frames):
        broken = is_broken @ touches
        shares = np.where(broken >= 2, broken / (is_measured @ touches + 0.5), 0)
        worst, is_blamed = shares.argmax(axis=1), shares.max(axis=1) > 0.45
        frames, worst = frames[is_blamed], worst[is_blamed]
        strays[frames, worst] = True
        is_left = touches.T[worst] == 0
        is_measured, is_broken = is_measured[is_blamed] & is_left, is_broken[is_blamed] & is_left
    return strays
