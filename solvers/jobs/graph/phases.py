"""Whether two moments are in step. A blend between two that are not would slide a planted foot."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ...maths.vectors import Flags, Indices
from .database import ClipDatabase

FOOTFALL_SLACK = 2  # Samples by which a foot may land or lift earlier in one clip than in the other.


class Phases:
    """Tells whether the same feet are down all through two windows, but for the slack at each footfall."""

    def __init__(self, database: ClipDatabase, radius: int) -> None:
        down, around = database.is_down, np.ones((2 * FOOTFALL_SLACK + 1, 1), bool)
        strips = np.split(down, database.starts[1:-1])
        nearly_down, nearly_up = (
            np.concatenate([ndimage.binary_dilation(strip == state, around) for strip in strips])
            for state in (True, False)
        )
        self._down, self._up, self._surely_down, self._surely_up = (
            _window_bits(flags, radius) for flags in (down, ~down, ~nearly_up, ~nearly_down)
        )

    def agree(self, first: Indices, second: Indices) -> Flags:
        return self._within(first, second) & self._within(second, first)

    def nest(self, first: Indices, second: Indices) -> Flags:
        """Whether one window's plants lie within the other's, as a run's may within a walk's."""
        return self._within(first, second) | self._within(second, first)

    def _within(self, inner: Indices, outer: Indices) -> Flags:
        clashes = (self._down[inner] & self._surely_up[outer]) | (self._surely_down[inner] & self._up[outer])
        return np.asarray(~clashes.any(axis=1))


def _window_bits(flags: Flags, radius: int) -> NDArray[np.uint8]:
    """(samples, bytes): all of each window's flags (samples, n)."""
    padded = np.pad(flags, [(radius, radius), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * radius + 1, axis=0)
    return np.packbits(windows.reshape(len(flags), -1), axis=1)
