"""The geometry of rays, each from a camera's centre along a unit direction."""

from collections.abc import Sequence

import numpy as np

from ...maths.vectors import TINY, Floats, cross, dot, join, scaled, split, unit
from .camera import Camera

MIN_ANGLE = np.radians(1)  # Rays that are nearer to parallel give no depth.


def centres_of(cameras: Sequence[Camera]) -> Floats:
    return np.array([camera.centre for camera in cameras])


def intersect(centres: Floats, rays: Floats, weights: Floats) -> Floats:
    """The points (points, 3) with the least weighted sum of squared distances to their rays.

    `centres` are (cameras, 3), `rays` (points, cameras, 3) and `weights` (points, cameras). Solves
    Σ w (I - d dᵀ) (p - c) = 0 by cofactors. A point is NaN unless two rays cross at it.
    """
    total, (x, y, z), (wx, wy, wz) = weights.sum(axis=1), split(rays), split(scaled(rays, weights))
    a, d, f = total - dot(wx, x), total - dot(wy, y), total - dot(wz, z)
    b, c, e = -dot(wx, y), -dot(wx, z), -dot(wy, z)
    along = dot(rays, centres)
    u, v, w = (weights @ axis - dot(it, along) for axis, it in zip(centres.T, (wx, wy, wz), strict=True))
    xx, xy, xz = d * f - e * e, c * e - b * f, b * e - c * d
    yy, yz, zz = a * f - c * c, b * c - a * e, a * d - b * b
    determinant = a * xx + b * xy + c * xz
    # For two rays it is w₁ w₂ (w₁ + w₂) times the squared sine of their angle.
    least = total * (total**2 - dot(weights, weights)) / 2 * MIN_ANGLE**2
    inverse = 1 / np.where(determinant > least + 1e-12 * total**3, determinant, np.nan)
    return scaled(
        join([xx * u + xy * v + xz * w, xy * u + yy * v + yz * w, xz * u + yz * v + zz * w]), inverse
    )


def midpoints(centres: Floats, first: Floats, second: Floats) -> Floats:
    """(..., 3): where rays (..., 3) from two `centres` (2, 3) come nearest. NaN unless that is ahead."""
    baseline, cosine = centres[1] - centres[0], dot(first, second)
    a, b = dot(first, baseline), dot(second, baseline)
    sines = 1 - cosine**2
    ranges = a - cosine * b, cosine * a - b
    half = 0.5 / np.where((sines > MIN_ANGLE**2) & (np.minimum(*ranges) > 0), sines, np.nan)
    return np.asarray(
        centres.mean(axis=0) + scaled(first, ranges[0] * half) + scaled(second, ranges[1] * half)
    )


def misses(centres: Floats, rays: Floats, points: Floats) -> Floats:
    """(points, cameras): the distance from each point (points, 3) to its rays (points, cameras, 3)."""
    offsets = np.subtract(points[:, None], centres, order="F")
    ahead = np.maximum(dot(offsets, rays), 0)
    return np.asarray(np.sqrt(np.abs(dot(offsets, offsets) - ahead**2)))


def epipolar_errors(centres: Floats, first: Floats, second: Floats) -> Floats:
    """The angle by which rays from two `centres` (2, 3) must turn to meet: Sampson's distance, on a sphere.

    The rays are (frames, slots, keypoints, 3), and the result (frames, slots, slots, keypoints). Rays that
    diverge must turn at least until they are parallel.
    """
    baseline = unit(centres[1] - centres[0])
    normals, others = cross(first, baseline), cross(second, baseline)
    volumes = dot(normals[:, :, None], second[:, None])
    spans = dot(normals, normals)[:, :, None] + dot(others, others)[:, None]
    spreads = dot(second, baseline)[:, None] - dot(first, baseline)[:, :, None]
    return np.asarray(np.maximum(np.abs(volumes), spreads) / np.sqrt(spans + TINY))
