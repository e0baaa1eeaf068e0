"""One channel as a cubic Hermite spline, which is a Bézier curve with its handles a third of the way."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg, signal

from ...maths.vectors import TINY, Floats, Indices, length

# What a key's own value or slope weighs, where a sample weighs 1. Looser slopes wobble between frames.
PINNED, LOOSE = 1e9, 0.5
PROMINENT = 0.1  # The share of its range by which a component must turn back for a key to go there.
AT_EXTREME = 1.5  # A new key goes to an extreme, unless the error is so much worse elsewhere.
MAX_STEEPNESS = 3.0  # Times the steps on its calmer side. A steeper mean is the sign of a jump.


class HermiteKeys(NamedTuple):
    """Hermite keys at frame indices `frames` (keys,), with `values` (keys, n) and `slopes` per frame."""

    frames: Indices
    values: Floats
    slopes: Floats


def gentle_slopes(values: Floats) -> Floats:
    """(frames, n): slopes by central differences or, beside a jump, by the smaller one-sided one.

    A mean is linear, so channels that cancel on the frames, as above a planted foot, do so between them.
    """
    steps = np.pad(np.diff(values, axis=0), [(2, 2), (0, 0)], "reflect")
    sizes = np.maximum(np.abs(steps[:-1]), np.abs(steps[1:]))
    max_slopes = MAX_STEEPNESS * np.minimum(sizes[:-2], sizes[2:])
    steps[[1, -2]] = steps[[2, -3]]
    before, after = steps[1:-2], steps[2:-1]
    mean, calmer = (before + after) / 2, np.where(np.abs(before) < np.abs(after), before, after)
    return np.where(np.abs(mean) > max_slopes, calmer, mean)


class Spline:
    """A least-squares spline through `samples` (frames, n), refined by adding keys. `fitted` samples it.

    It starts with keys at the ends, which keep their values and have `end_slopes` (2, n), and flat ones
    where the component that moves most turns back by `min_prominence` or more.
    """

    def __init__(self, samples: Floats, end_slopes: Floats, min_prominence: float) -> None:
        slopes = gentle_slopes(samples)
        slopes[[0, -1]] = end_slopes
        self.samples, self._slopes = samples, slopes
        self._main = int(np.ptp(samples, axis=0).argmax())
        main = samples[:, self._main]
        prominence = max(min_prominence, PROMINENT * float(np.ptp(main)))
        peaks = [signal.find_peaks(sign * main, prominence=prominence)[0] for sign in (1, -1)]
        self._extremes = np.concatenate(peaks)
        steps = np.diff(samples, axis=0)
        self._appeal = np.where(np.pad((steps[1:] * steps[:-1] < 0).any(axis=1), 1), AT_EXTREME, 1.0)
        self._fit(np.union1d(self._extremes, [0, len(samples) - 1]))

    def refine(self, frames: Indices) -> bool:
        """Splits the segments that shape these frames, and returns whether any could be split."""
        knots = self.keys.frames
        segments = np.union1d(*(np.searchsorted(knots, frames, side) - 1 for side in ("left", "right")))
        segments = segments[(segments >= 0) & (segments < len(knots) - 1)]
        if not len(segments := segments[np.diff(knots)[segments] > 1]):
            return False
        # Two keys that nearly touch are seldom the cure, so the middle of a segment is preferred.
        inward = self._shares * (1 - self._shares)
        scores = (length(self.fitted - self.samples) + TINY) * self._appeal * inward**2
        best = np.flatnonzero(scores == np.maximum.reduceat(scores, knots[:-1])[self._segments])
        self._fit(np.union1d(knots, best[np.searchsorted(self._segments[best], segments)]))
        return True

    def _fit(self, knots: Indices) -> None:
        """Fits keys at the frames `knots` by least squares. Values and slopes alternate in one system."""
        samples, gaps = self.samples - self.samples[0], np.diff(knots)
        self._segments = segments = np.append(np.repeat(np.arange(len(gaps)), gaps), len(gaps) - 1)
        self._shares = share = (np.arange(len(samples)) - knots[segments]) / gaps[segments]
        rest, rise = 1 - share, share * share * (3 - 2 * share)
        bend = share * rest * gaps[segments]
        basis = np.array([1 - rise, bend * rest, rise, -bend * share])

        weights = np.tile([0, LOOSE], len(knots))
        weights[:2] = weights[-2:] = PINNED
        targets = np.stack([samples[knots], self._slopes[knots]], axis=1).reshape(len(weights), -1)
        bands, pulls = np.zeros((4, len(weights))), weights[:, None] * targets
        bands[0] = weights
        for row, function in enumerate(basis):
            unknowns = slice(row, row + 2 * len(gaps), 2)
            bands[: 4 - row, unknowns] += np.add.reduceat(function * basis[row:], knots[:-1], axis=1)
            pulls[unknowns] += np.add.reduceat(function * samples.T, knots[:-1], axis=1).T
        solve = partial(linalg.solveh_banded, lower=True, check_finite=False)
        solved = solve(bands, pulls)
        bands[0, 2 * np.searchsorted(knots, self._extremes) + 1] += PINNED  # Flat handles.
        solved[:, self._main] = solve(bands, pulls[:, self._main])

        solved[::2] += self.samples[0]
        self.keys = HermiteKeys(knots, solved[::2], solved[1::2])
        terms = (solved.T.take(2 * segments + row, axis=1) * function for row, function in enumerate(basis))
        self.fitted: Floats = np.asarray(sum(terms)).T
