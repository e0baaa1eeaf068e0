"""Fills a marker's gaps, from three markers that move with it or else, if they are short, by a spline."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from ...maths import signals
from ...maths.vectors import Flags, Floats, Indices, cross, join, length, reject, transform, unit
from .rigidity import RigidityConstraints

SHORT_GAP = 0.1  # Seconds.
FAITHFUL = 0.015  # Metres: how well three markers must predict a fourth, where all are seen.
MAX_NEIGHBOURS = 6
SAMPLED_FRAMES = 200


def from_neighbours(
    points: Floats, marker: int, constraints: RigidityConstraints
) -> Iterator[tuple[Indices, Floats]]:
    """Rigid fills: frames and points (frames, 3) for gaps throughout which three good neighbours are seen."""
    is_seen = np.isfinite(points[:, marker, 0])
    gaps = np.array([(gap.start, gap.stop) for gap in signals.spans(~is_seen)])
    for trio in _faithful_trios(points, marker, constraints):
        is_framed = np.isfinite(points[:, trio, 0]).all(axis=1)
        unframed = np.concatenate([[0], np.cumsum(~is_framed)])
        is_covered = unframed[gaps[:, 0]] == unframed[gaps[:, 1]]
        if not is_covered.any():
            continue
        frames = np.concatenate([np.arange(*gap) for gap in gaps[is_covered]])
        # The marker's position in the trio's frame is interpolated across the gap.
        known = np.flatnonzero(is_seen & is_framed)
        after = np.searchsorted(known, frames)
        ends = known[np.unique(np.clip([after - 1, after], 0, len(known) - 1))]
        local = join([np.interp(frames, ends, axis) for axis in _among(points[ends], marker, trio).T])
        origins, axes = _frame_of(points[frames][:, trio])
        yield frames, origins + transform(axes, local)
        gaps = gaps[~is_covered]


def by_spline(path: Floats, rate: float) -> tuple[Indices, Floats]:
    """Frames and points (frames, 3) for the short gaps of a path (frames, 3) that are not at its ends."""
    is_seen: Flags = np.isfinite(path[:, 0])
    is_short = np.zeros(len(path), bool)
    for gap in signals.spans(~is_seen):
        is_inside = gap.start > 0 and gap.stop < len(path)
        is_short[gap] = is_inside and gap.stop - gap.start <= max(1, SHORT_GAP * rate)
    frames = np.flatnonzero(is_short)
    if len(frames) == 0:
        return frames, path[frames]
    return frames, signals.fit_curve(np.nan_to_num(path), is_seen.astype(float), 0, rate / 200)[frames]


def _faithful_trios(points: Floats, marker: int, constraints: RigidityConstraints) -> list[list[int]]:
    """The trios of neighbours that predict a marker to within FAITHFUL, the best first."""
    constraints = constraints[constraints.touching(marker)]
    neighbours = (constraints.ends.sum(axis=1) - marker)[np.argsort(constraints.deviations)[:MAX_NEIGHBOURS]]
    seen = np.flatnonzero(np.isfinite(points[:, marker, 0]))
    sample, errors = points[seen[:: len(seen) // SAMPLED_FRAMES + 1]], {}
    for trio in combinations(neighbours.tolist(), 3):
        local = _among(sample, marker, list(trio))
        local = local[np.isfinite(local[:, 0])]
        if len(local) >= 5:
            errors[trio] = np.sqrt(local.var(axis=0).sum()) + 0.001 * _leverage(sample, marker, list(trio))
    return [list(trio) for trio in sorted(errors, key=errors.__getitem__) if errors[trio] < FAITHFUL]


def _leverage(points: Floats, marker: int, trio: list[int]) -> float:
    """How much three markers magnify their own errors at a fourth: much, if they are nearly in line."""
    a, b, c = (points[:, each] for each in trio)
    longest_sides = length(points[:, trio] - points[:, np.roll(trio, 1)]).max(axis=1)
    heights = length(cross(b - a, c - a)) / np.maximum(longest_sides, 1e-9)
    return float(np.nanmedian(length(points[:, marker] - (a + b + c) / 3) / np.maximum(heights, 1e-9)))


def _among(points: Floats, marker: int, trio: list[int]) -> Floats:
    """(frames, 3): a marker's position in the coordinate frame of three others."""
    origins, axes = _frame_of(points[:, trio])
    return transform(axes.swapaxes(1, 2), points[:, marker] - origins)


def _frame_of(corners: Floats) -> tuple[Floats, Floats]:
    """The centre (frames, 3) and the axes (frames, 3, 3) of triangles (frames, 3 corners, 3)."""
    x = unit(corners[:, 1] - corners[:, 0])
    y = unit(reject(corners[:, 2] - corners[:, 0], x))
    return corners.mean(axis=1), join([x, y, cross(x, y)])
