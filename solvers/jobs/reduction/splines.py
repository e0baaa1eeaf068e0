"""One channel as a cubic Hermite spline, which is a Bézier curve with its handles a third of the way."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, signal

from ...maths.vectors import TINY, Floats, Indices, length

# What a key's own value or slope weighs, where a sample weighs 1. Looser slopes wobble between frames.
PINNED, LOOSE = 1e9, 0.5
PROMINENT = 0.1  # The share of its range by which a component must turn back for a key to go there.
AT_EXTREME = 1.5  # A new key goes to an extreme, unless the error is so much worse elsewhere.
STEEPEST = 3.0  # Times the steps on its calmer side. A steeper mean is the sign of a jump.


class HermiteKeys(NamedTuple):
    """Hermite keys at frame indices `places` (keys,), with `values` (keys, n) and `slopes` per frame."""

    places: Indices
    values: Floats
    slopes: Floats


def gentle_slopes(values: Floats) -> Floats:
    """(frames, n): slopes by central differences or, beside a jump, by the smaller one-sided one.

    A mean is linear, so channels that cancel on the frames, as above a planted foot, do so between them.
    """
    steps = np.pad(np.diff(values, axis=0), [(2, 2), (0, 0)], "reflect")
    sizes = np.maximum(np.abs(steps[:-1]), np.abs(steps[1:]))
    most = STEEPEST * np.minimum(sizes[:-2], sizes[2:])
    steps[[1, -2]] = steps[[2, -3]]
    before, after = steps[1:-2], steps[2:-1]
    mean, calmer = (before + after) / 2, np.where(np.abs(before) < np.abs(after), before, after)
    return np.where(np.abs(mean) > most, calmer, mean)


class Spline:
    """A least-squares spline through `samples` (frames, n), refined by adding keys. `fitted` samples it.

    It starts with keys at the ends, which keep their values and have `end_slopes` (2, n), and flat ones
    where the component that moves most turns back by `least` or more.
    """

    def __init__(self, samples: Floats, end_slopes: Floats, least: float) -> None:
        slopes = gentle_slopes(samples)
        slopes[[0, -1]] = end_slopes
        self.samples, self._slopes = samples, slopes
        self._main = int(np.ptp(samples, axis=0).argmax())
        main = samples[:, self._main]
        prominence = max(least, PROMINENT * float(np.ptp(main)))
        self._extremes = np.concatenate(
            [signal.find_peaks(sign * main, prominence=prominence)[0] for sign in (1, -1)]
        )
        steps = np.diff(samples, axis=0)
        self._appeal = np.where(np.pad((steps[1:] * steps[:-1] < 0).any(axis=1), 1), AT_EXTREME, 1.0)
        self._fit(np.union1d(self._extremes, [0, len(samples) - 1]))

    def refine(self, frames: Indices) -> bool:
        """Splits the segments that shape these frames, and returns whether any could be split."""
        places = self.keys.places
        segments = np.union1d(*(np.searchsorted(places, frames, side) - 1 for side in ("left", "right")))
        segments = segments[(segments >= 0) & (segments < len(places) - 1)]
        if not len(segments := segments[np.diff(places)[segments] > 1]):
            return False
        # Two keys that nearly touch are seldom the cure, so the middle of a segment is preferred.
        inward = self._shares * (1 - self._shares)
        scores = (length(self.fitted - self.samples) + TINY) * self._appeal * inward**2
        best = np.flatnonzero(scores == np.maximum.reduceat(scores, places[:-1])[self._segments])
        self._fit(np.union1d(places, best[np.searchsorted(self._segments[best], segments)]))
        return True

    def _fit(self, places: Indices) -> None:
        """Least squares for all values and slopes at once. They alternate in one banded system."""
        samples, gaps = self.samples - self.samples[0], np.diff(places)
        self._segments = segments = np.append(np.repeat(np.arange(len(gaps)), gaps), len(gaps) - 1)
        self._shares = share = (np.arange(len(samples)) - places[segments]) / gaps[segments]
        rest, rise = 1 - share, share * share * (3 - 2 * share)
        bend = share * rest * gaps[segments]
        basis = np.array([1 - rise, bend * rest, rise, -bend * share])

        weights = np.tile([0, LOOSE], len(places))
        weights[:2] = weights[-2:] = PINNED
        targets = np.stack([samples[places], self._slopes[places]], axis=1).reshape(len(weights), -1)
        bands, pulls = np.zeros((4, len(weights))), weights[:, None] * targets
        bands[0] = weights
        for row, function in enumerate(basis):
            unknowns = slice(row, row + 2 * len(gaps), 2)
            bands[: 4 - row, unknowns] += np.add.reduceat(function * basis[row:], places[:-1], axis=1)
            pulls[unknowns] += np.add.reduceat(function * samples.T, places[:-1], axis=1).T
        solved = linalg.solveh_banded(bands, pulls, lower=True, check_finite=False)
        bands[0, 2 * np.searchsorted(places, self._extremes) + 1] += PINNED  # Flat handles.
        solved[:, self._main] = linalg.solveh_banded(
            bands, pulls[:, self._main], lower=True, check_finite=False
        )

        solved[::2] += self.samples[0]
        self.keys = HermiteKeys(places, solved[::2], solved[1::2])
        terms = (solved.T.take(2 * segments + row, axis=1) * function for row, function in enumerate(basis))
        self.fitted: Floats = np.asarray(sum(terms)).T
