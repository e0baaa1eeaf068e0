"""Finds the pairs of moments that are alike and in step."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from scipy import ndimage

from ..likeness import best_alignment
from ..progress import Steps
from ..vectors import Flags, Floats, Indices, Planar, to_plane
from .distances import Distances, Tile
from .footage import Footage
from .library import Library
from .settings import SAMPLE_RATE

FOOTFALL_SLACK = 2  # Samples by which a foot may land or lift earlier in one clip than in the other.
BEST_OF_EACH = 8  # Pairs kept for each sample, so that a graph grows only as fast as its library.
WALKING_LIMBS, MOST_COVER = 1.1, 1.6  # The first is the RMS speed of joints about the body, in legs a second.
FORCING = 1.5
PAIRS_AT_ONCE = 500_000
ABOVE_AND_BELOW = [(row, column) for column in (0, -1, 1) for row in (-1, 1)]


@dataclass(frozen=True, eq=False)
class Transitions:
    """Blends around the samples `source` and `target`, at an RMS `distance`. All are (transitions,).

    `roughness` is the distance less what lively motion hides of it.
    The target's strip is turned about the origin by `turn`, then shifted, to meet the source's.
    """

    source: Indices
    target: Indices
    distance: Floats
    roughness: Floats
    turn: Floats
    shift: Planar

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, which: Any) -> "Transitions":
        return Transitions(*(getattr(self, field.name)[which] for field in fields(self)))

    def both_ways(self) -> "Transitions":
        """With each one's reverse, in the order of their sources."""
        undone = -self.turn, -self.shift * np.exp(-1j * self.turn)
        back = (self.target, self.source, self.distance, self.roughness, *undone)
        columns: list[Any] = [np.append(*pair) for pair in zip(vars(self).values(), back, strict=True)]
        both = Transitions(*columns)
        return both[np.lexsort((both.target, both.source))]


def find_transitions(library: Library, weights: Floats, radius: int, threshold: float) -> Steps[Transitions]:
    """The local minima of the distance that are under the threshold and in step, in both directions.

    Few libraries have a clip that breaks into a run, so between a walk and a run more is allowed.
    """
    footage = library.footage
    distances = Distances(library.points, weights, footage.whole_windows(radius), radius)
    phases, cover = Phases(footage, radius), _cover(library, weights, radius)
    signs = [{"walk": 1, "run": -1}.get(footage.gait_of(clip), 0) for clip in range(len(library.rates))]
    gaits = np.array(signs)[footage.clip_of]
    farthest = cover.max() * threshold * (FORCING if np.ptp(gaits) == 2 else 1)
    found: list[Floats] = []
    waiting = 0
    for tile in distances.tiles():
        yield distances.share_done(tile)
        first, second, squared = local_minima(tile, farthest**2)
        most = np.where(gaits[first] * gaits[second] < 0, FORCING * threshold, threshold)
        close = squared < most**2 * cover[first] * cover[second]
        # A jump within one window would only skip or repeat a few frames.
        fit = close & (second - first > 2 * radius) & phases.agree(first, second)
        found.append(np.column_stack([first, second, squared])[fit])
        if (waiting := waiting + len(found[-1])) > PAIRS_AT_ONCE:
            found, waiting = [_best_of_each(np.concatenate(found))], 0
    first, second, squared = _best_of_each(np.concatenate(found)).T
    return aligned(library, weights, radius, first.astype(int), second.astype(int), squared).both_ways()


def aligned(
    library: Library, weights: Floats, radius: int, sources: Indices, targets: Indices, squared: Floats
) -> Transitions:
    turns, shifts = np.zeros(len(sources)), np.zeros(len(sources), complex)
    places = to_plane(library.points)
    for start in range(0, len(sources), 2000):  # Each takes a whole window of clouds.
        some = slice(start, start + 2000)
        turns[some], shifts[some] = best_alignment(places, weights, sources[some], targets[some], radius)
    distance, cover = np.sqrt(np.maximum(squared, 0)), _cover(library, weights, radius)
    return Transitions(
        sources, targets, distance, distance / np.sqrt(cover[sources] * cover[targets]), turns, shifts
    )


def _cover(library: Library, weights: Floats, radius: int) -> Floats:
    """(samples,), from 1: how much farther apart than in a walk two livelier poses may be."""
    poses = library.points - np.einsum("spi,p->si", library.points, weights)[:, None]
    steps = np.square(np.diff(poses, axis=0, append=poses[-1:])).sum(axis=2) @ weights
    steps[library.footage.starts[1:] - 1] = 0
    speeds = np.sqrt(np.maximum(ndimage.uniform_filter1d(steps, 2 * radius + 1), 0)) * SAMPLE_RATE
    return np.asarray(np.clip(speeds / WALKING_LIMBS, 1, MOST_COVER))


def local_minima(tile: Tile, most: float) -> tuple[Indices, Indices, Floats]:
    """The samples, and the mean squared distances, of those under `most`."""
    rimmed = tile.rimmed
    inner = rimmed[1:-1, 1:-1]
    # Two of the neighbours rule out nearly all at once.
    may_be = (inner < most) & (inner <= rimmed[1:-1, 2:]) & (inner <= rimmed[1:-1, :-2])
    rows, columns = np.divmod(np.flatnonzero(may_be), inner.shape[1])
    for down, right in ABOVE_AND_BELOW:
        lowest = rimmed[rows + 1, columns + 1] <= rimmed[rows + 1 + down, columns + 1 + right]
        rows, columns = rows[lowest], columns[lowest]
    return rows + tile.row, columns + tile.column, rimmed[rows + 1, columns + 1].astype(float)


class Phases:
    """Tells whether the same feet are down all through two windows, but for the slack at each footfall."""

    def __init__(self, footage: Footage, radius: int) -> None:
        down, around = footage.is_down, np.ones((2 * FOOTFALL_SLACK + 1, 1), bool)
        strips = np.split(down, footage.starts[1:-1])
        nearly_down, nearly_up = (
            np.concatenate([ndimage.binary_dilation(strip == state, around) for strip in strips])
            for state in (True, False)
        )
        self._states = _window_bits(np.hstack([down, ~down]), radius)
        self._ruled_out = _window_bits(~np.hstack([nearly_down, nearly_up]), radius)

    def agree(self, first: Indices, second: Indices) -> Flags:
        clashes = (self._states[first] & self._ruled_out[second]) | (
            self._states[second] & self._ruled_out[first]
        )
        return np.asarray(~clashes.any(axis=1))


def _window_bits(flags: Flags, radius: int) -> Any:
    """(samples, bytes): all of each window's flags (samples, n)."""
    padded = np.pad(flags, [(radius, radius), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * radius + 1, axis=0)
    return np.packbits(windows.reshape(len(flags), -1), axis=1)


def _best_of_each(pairs: Floats) -> Floats:
    """The rows of (pairs, 3) that are among the nearest of either of their samples."""
    pairs = pairs[np.argsort(pairs[:, 2], kind="stable")]
    samples = pairs[:, :2].astype(np.int32).ravel()
    order = np.argsort(samples, kind="stable")
    ranks = np.empty(len(samples), int)
    ranks[order] = np.arange(len(samples)) - np.searchsorted(samples[order], samples[order])
    return np.asarray(pairs[ranks.reshape(-1, 2).min(axis=1, initial=BEST_OF_EACH) < BEST_OF_EACH])
