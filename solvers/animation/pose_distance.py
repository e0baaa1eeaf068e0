"""Kovar's point-cloud distance between poses, and between windows of them, invariant to position and yaw.

With floor positions as complex numbers, taken from each window's weighted centroid, the least weighted
squared distance over yaw and translation along the floor is

    D(i, j) = n(i) + n(j) - 2 (|S| + Z),    S = Σ w p̄ᵢ pⱼ,    Z = Σ w zᵢ zⱼ,    n = Σ w (|p|² + z²).

The sums run over the window and the points. For all pairs of windows, those over the points are three
matrix products, and those over the window then run along their diagonals.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..maths.vectors import Flags, Floats, Indices, Planar, Singles, to_plane
from .clip_database import ClipDatabase

TILE = 192  # Samples to a side. The tile's products then stay in the processor's cache.
ABOVE_AND_BELOW = [(row, column) for column in (0, -1, 1) for row in (-1, 1)]


def gaps(points: Floats, weights: Floats, firsts: Indices, lasts: Indices) -> Floats:
    """The weighted RMS distances between pairs of frames of (frames, points, 3), after 2D alignment."""
    positions = to_plane(points)
    yaws, shifts = best_alignment(positions, weights, firsts, lasts, radius=0)
    horizontal = positions[lasts] * np.exp(1j * yaws)[:, None] + shifts[:, None] - positions[firsts]
    vertical = points[lasts, :, 2] - points[firsts, :, 2]
    return np.asarray(np.sqrt((np.abs(horizontal) ** 2 + vertical**2) @ weights))


def end_gap(points: Floats, weights: Floats) -> float:
    """The distance, as in `gaps`, between the first and the last frame."""
    return float(gaps(points[[0, -1]], weights, np.array([0]), np.array([1]))[0])


def best_alignment(
    positions: Planar, weights: Floats, fixed: Indices, moving: Indices, radius: int
) -> tuple[Floats, Planar]:
    """The yaws (n,) about the origin, then translations, that best fit `moving` windows to `fixed` ones."""
    window = np.arange(-radius, radius + 1)
    a, b = (positions[middles[:, None] + window] for middles in (fixed, moving))
    a_middle, b_middle = ((it @ weights).mean(axis=1) for it in (a, b))
    covariance = (a - a_middle[:, None, None]) * np.conj(b - b_middle[:, None, None])
    yaws = np.angle((covariance @ weights).sum(axis=1))
    return yaws, a_middle - np.exp(1j * yaws) * b_middle


class Tile(NamedTuple):
    """A block of mean squared distances, from `row` and `column` on, with a rim of one sample."""

    row: int
    column: int
    rimmed: Singles


class DistanceMatrix:
    """The distance matrix of the windows of `points` (samples, points, 3), computed in tiles.

    Windows that are not `whole` are infinitely far. Each cloud is split into its centroid and the rest in
    float64, so float32 does for the products, however far from the origin the clips are.
    """

    def __init__(self, points: Floats, weights: Floats, whole: Flags, radius: int) -> None:
        self.count, self._radius = len(points), radius
        width, positions = 2 * radius + 1, to_plane(points)
        centroids = positions @ weights
        roots = np.sqrt(weights / width)
        poses = (positions - centroids[:, None]) * roots
        heights = (points[..., 2] - points[..., 2].mean(axis=0)) * roots
        paths = sliding_window_view(np.pad(centroids, radius, mode="edge"), width)
        paths = (paths - paths.mean(axis=1, keepdims=True)) / np.sqrt(width)
        own = np.square(np.abs(poses)).sum(axis=1) + np.square(heights).sum(axis=1)
        norms = np.convolve(own, np.ones(width))[radius:-radius] + np.square(np.abs(paths)).sum(axis=1)

        self._poses, self._rotated_poses = (_table(_as_real(it), radius + 1) for it in (poses, 1j * poses))
        self._paths, self._rotated_paths = (_table(_as_real(it), 1) for it in (paths, 1j * paths))
        self._heights = _table(heights, radius + 1)
        self._norms = np.pad(np.where(whole, norms, np.inf), 1, constant_values=np.inf).astype(np.float32)

    def tile(self, row: int, column: int) -> Tile:
        rows, columns = (slice(start, min(start + TILE, self.count) + 2) for start in (row, column))
        real = self._windowed(self._poses, self._poses, rows, columns)
        real += self._paths[rows] @ self._paths[columns].T
        imaginary = self._windowed(self._rotated_poses, self._poses, rows, columns)
        imaginary += self._rotated_paths[rows] @ self._paths[columns].T
        # In place, since a new array for each step would cost as much as the products.
        squared = np.square(real, out=real)
        squared += np.square(imaginary, out=imaginary)
        np.sqrt(squared, out=squared)
        squared += self._windowed(self._heights, self._heights, rows, columns)
        squared *= -2
        squared += self._norms[rows, None]
        squared += self._norms[columns]
        return Tile(row, column, squared)

    def tiles(self) -> Iterator[Tile]:
        """The tiles on and above the diagonal, row by row. The matrix is symmetric."""
        for row in range(0, self.count, TILE):
            for column in range(row, self.count, TILE):
                yield self.tile(row, column)

    def share_done(self, tile: Tile) -> float:
        return 1 - (1 - tile.row / self.count) ** 2

    def _windowed(self, left: Singles, right: Singles, rows: slice, columns: slice) -> Singles:
        reach = 2 * self._radius
        products = left[rows.start : rows.stop + reach] @ right[columns.start : columns.stop + reach].T
        return _diagonal_sums(products, reach + 1)


@dataclass(frozen=True, eq=False)
class PoseClouds:
    """A clip `database` with each sample's point cloud: `points` (samples, points, 3) and their `weights`."""

    database: ClipDatabase
    points: Floats
    weights: Floats

    def distances(self, radius: int, among: Flags | bool = True) -> DistanceMatrix:
        """The distances between the windows that lie within one segment, around the samples `among`."""
        return DistanceMatrix(self.points, self.weights, self.database.whole_windows(radius) & among, radius)


def local_minima(tile: Tile, limit: float) -> tuple[Indices, Indices, Floats]:
    """A tile's local minima under `limit`: their row and column samples, and mean squared distances."""
    rimmed = tile.rimmed
    inner = rimmed[1:-1, 1:-1]
    # Two of the neighbours rule out nearly all at once.
    may_be = (inner < limit) & (inner <= rimmed[1:-1, 2:]) & (inner <= rimmed[1:-1, :-2])
    rows, columns = np.divmod(np.flatnonzero(may_be), inner.shape[1])
    for down, right in ABOVE_AND_BELOW:
        lowest = rimmed[rows + 1, columns + 1] <= rimmed[rows + 1 + down, columns + 1 + right]
        rows, columns = rows[lowest], columns[lowest]
    return rows + tile.row, columns + tile.column, rimmed[rows + 1, columns + 1].astype(float)


def _diagonal_sums(matrix: Singles, width: int) -> Singles:
    """Sums `width` entries down the diagonal from each entry, by doubling strides on the flat array."""
    rows, columns = matrix.shape
    stride, size = columns + 1, matrix.size - (width - 1) * (columns + 1)
    total, run, length, done = np.empty(matrix.size, np.float32), matrix.ravel(), 1, 0
    while length <= width:
        if width & length:
            part = run[done * stride :][:size]
            if done:
                total[:size] += part
            else:
                total[:size] = part
            done += length
        if 2 * length <= width:
            run = run[: -length * stride] + run[length * stride :]
        length *= 2
    return total.reshape(rows, columns)[: rows - width + 1, : columns - width + 1].copy()


def _as_real(values: Planar) -> Floats:
    return np.hstack([values.real, values.imag])


def _table(values: Any, margin: int) -> Singles:
    return np.ascontiguousarray(np.pad(values, [(margin, margin), (0, 0)]), np.float32)
