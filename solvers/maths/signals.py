"""Filters and fits along the first axis, which is time. Widths are in samples."""

import math
from functools import lru_cache

import numpy as np
from scipy import linalg, ndimage

from .vectors import Flags, Floats, Planar, join, length, to_plane, zeros


def spans(mask: Flags) -> list[slice]:
    """The runs of consecutive true values in a mask (frames,)."""
    padded = np.concatenate([[False], mask, [False]])
    edges = (padded[1:] != padded[:-1]).nonzero()[0].tolist()
    return [slice(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]


def median(values: Floats) -> float:
    """The median of (frames,). On short arrays, `np.median` takes ten times as long in overhead."""
    ordered = np.sort(values)
    return float(ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2


def quantile(values: Floats, share: float) -> float:
    """As `np.quantile` of (frames,), without its overhead."""
    before, part = divmod(share * (len(values) - 1), 1)
    ends = [int(before), min(int(before) + 1, len(values) - 1)]
    low, high = np.partition(values, ends)[ends]
    return float(low + part * (high - low))


def quantiles(values: Floats, share: float) -> Floats:
    """(n,): as `np.nanquantile` of each column of (frames, n), without its loop over them."""
    ordered, columns = np.sort(values, axis=0), np.arange(values.shape[1])
    ranks = share * np.maximum(len(values) - 1 - np.isnan(values).sum(axis=0), 0)
    low, high = ordered[ranks.astype(int), columns], ordered[np.ceil(ranks).astype(int), columns]
    return np.asarray(low + ranks % 1 * (high - low))


def dilate(mask: Flags, radius: int) -> Flags:
    """(frames,): whether the mask is true within `radius` frames."""
    return np.asarray(ndimage.maximum_filter1d(mask, 2 * radius + 1))


def between_frames(values: Floats) -> Floats:
    """(frames - 1, ...): the means of neighbouring frames."""
    return (values[1:] + values[:-1]) / 2


def ease(values: Floats, start: float, end: float) -> Floats:
    """Smoothstep: 0 up to `start`, and 1 from `end`."""
    share = np.clip((values - start) / (end - start), 0, 1)
    return share * share * (3 - 2 * share)


def saturate(values: Floats, free: Floats | float, limit: Floats | float) -> Floats:
    """A soft clamp: values up to `free` are unchanged, and larger ones approach `limit` along a tanh."""
    room = np.maximum(limit - free, 1e-12)
    return np.asarray(np.minimum(values, free) + room * np.tanh(np.maximum(values - free, 0) / room))


def smooth(values: Floats, width: float) -> Floats:
    """A Gaussian blur that keeps the slope at both ends."""
    margin = min(int(3 * width) + 1, len(values) - 1)
    if margin < 1:
        return values
    kernel, to_pivot = _smoothing_weights(margin, width)
    padded = zeros(len(values) + 2 * margin, *values.shape[1:])
    padded[margin:-margin] = values
    for end, pad in ((values, padded[margin - 1 :: -1]), (values[::-1], padded[-margin:])):
        pad[:] = 2 * (end[: len(to_pivot)].T @ to_pivot).T - end[1 : margin + 1]
    blurred = ndimage.correlate1d(padded, kernel, axis=0, output=np.empty_like(padded))
    return blurred[margin:-margin]


def smooth_planar(positions: Planar, width: float) -> Planar:
    """Gaussian smoothing of ground-plane positions (frames,)."""
    return to_plane(smooth(join([positions.real, positions.imag]), width))


@lru_cache(maxsize=64)
def _smoothing_weights(count: int, width: float) -> tuple[Floats, Floats]:
    """The Gaussian kernel, and the weights that give the pivot through which an end is reflected.

    The pivot is the start of a fitted line, which is steadier than the first sample.
    """
    kernel = np.exp(-((np.arange(-count, count + 1) / width) ** 2) / 2)
    if count < 3:
        return kernel / kernel.sum(), np.ones(1)
    offsets, weights = np.arange(count), kernel[count:-1]
    to_pivot = weights * (weights @ offsets**2 - offsets * (weights @ offsets))
    return kernel / kernel.sum(), to_pivot / to_pivot.sum()


def resample(values: Floats, positions: Floats) -> Floats:
    """Samples `values` (frames, ...) at fractional frames on a Catmull-Rom spline, clamped at the ends."""
    positions = np.clip(positions, 0, len(values) - 1)
    before = np.floor(positions).astype(int)
    share = positions - before
    if not share.any():
        return np.asarray(values.T[..., before].T)
    padded = np.concatenate([2 * values[:1] - values[1:2], values, 2 * values[-1:] - values[-2:-1]]).T
    rest = 1 - share
    weights = (
        -share * rest**2 / 2,
        rest * (1 + share - 1.5 * share**2),
        share * (1 + rest - 1.5 * rest**2),
        -rest * share**2 / 2,
    )
    taps = (padded.take(before + tap, axis=-1, mode="clip") * weight for tap, weight in enumerate(weights))
    return np.asarray(sum(taps)).T


def repeated(values: Floats, margin: int, travel: Floats) -> Floats:
    """Pads a cycle (frames, ...), which includes its closing frame, with `margin` frames on each side.

    The padding repeats the cycle, and each repeat is offset from the one before by `travel` (...).
    """
    laps, frames = np.divmod(np.arange(-margin, len(values) + margin), len(values) - 1)
    return np.asarray(values[frames] + np.multiply.outer(laps, travel))


def envelope(values: Floats, radius: float) -> Floats:
    """A smooth upper envelope of `values` (frames, ...). A peak affects it up to two radii away."""
    size = 2 * max(1, round(radius)) + 1
    window = np.hanning(size + 2)[1:-1]
    peaks = ndimage.maximum_filter1d(values, size, axis=0, mode="nearest")
    return ndimage.convolve1d(peaks, window / window.sum(), axis=0, mode="nearest")


def jitter(path: Floats, order: int = 3) -> float:
    """Estimates the standard deviation of the white noise per axis of (frames, 3), where it is calmest.

    Differences of a higher `order` mistake less of the motion for noise.
    """
    return float(jitters(path[:, None], order)[0])


def jitters(paths: Floats, order: int = 3) -> Floats:
    """(paths,): the `jitter` of each of (frames, paths, 3). Gaps are NaN, and a path too short gives 0."""
    if len(paths) <= order:
        return np.zeros(paths.shape[1])
    # Differences multiply the variance, and the lower quartile of their length is 1.1 deviations.
    gain = math.sqrt(math.comb(2 * order, order))
    return np.asarray(np.fmax(quantiles(length(np.diff(paths, n=order, axis=0)), 0.25), 0) / (1.1 * gain))


def roughness(path: Floats, radius: float) -> Floats:
    """(frames,): the largest second difference of a path (frames, 3) within `radius` of each frame."""
    accelerations = np.zeros(len(path))
    accelerations[1:-1] = length(np.diff(path, n=2, axis=0))
    return ndimage.maximum_filter1d(accelerations, 2 * max(1, round(radius)) + 1)


def fit_curve(values: Floats, weights: Floats, tension: Floats | float, stiffness: float = 0) -> Floats:
    """The curve x, shaped like `values` (frames, ...), that minimises the sum over time of

        weights |x - values|² + tension² |x'|² + stiffness⁴ |x''|².

    Where the weights (frames,) are zero it bridges the gap. The tension may vary, as (frames - 1,).
    One banded solve, so linear in time.
    """
    rhs = weights[:, None] * values.reshape(len(values), -1)
    return _solve(weights, tension**2, stiffness**4, rhs).reshape(values.shape)


def fit_curves(values: Floats, weights: Floats, tension: float, stiffness: float) -> Floats:
    """`fit_curve` for each column of (frames, n) with its own weights, stacked into one banded solve."""
    bands = np.tile(smoothness_bands(np.zeros(len(values)), tension**2, stiffness**4), values.shape[1])
    bands[0] += weights.ravel("F")
    curves = linalg.solveh_banded(bands, (weights * values).ravel("F"), lower=True, check_finite=False)
    return np.reshape(curves, values.shape, order="F")


def bridge(values: Floats, known: Flags, width: float) -> Floats:
    """Keeps `values` (frames, ...) where they are known, and eases them to zero away from there.

    The curve leaves each known stretch at its slope, like a critically damped spring.
    """
    pinned = np.where(known.reshape(-1, *[1] * (values.ndim - 1)), values, 0)
    weights = np.where(known, 1e8 * (1 + width**4), 1.0)
    return fit_curve(pinned, weights, tension=np.sqrt(2) * width, stiffness=width)


def settle(values: Floats, known: Flags, width: float) -> Floats:
    """Offsets each known span of `values` (frames, n) rigidly, to minimise the cost of `bridge`'s curve.

    The cost includes the decay to zero beyond the ends, or a span there would be pushed far to one side.
    """
    margin = int(3 * width) + 1
    values, known = np.pad(values, [(margin, margin), (0, 0)]), np.pad(known, margin)
    rigidity = 1e6 * (1 + width**4) * (known[1:] & known[:-1])
    rhs = -np.diff(rigidity[:, None] * np.diff(values, axis=0), axis=0, prepend=0, append=0)
    settled = _solve(np.ones(len(values)), 2 * width**2 + rigidity, width**4, rhs)
    for stretch in spans(known):
        settled[stretch] = values[stretch] + (settled[stretch] - values[stretch]).mean(axis=0)
    return settled[margin:-margin]


def smooth_upper_bound(needed: Floats, width: float, pinned: Flags) -> Floats:
    """The curve x (frames,) that is at least `needed`, and 0 where `pinned`, with the least sum of

        x² + width² x'² + width⁴ x''².

    An `envelope` would rise as quickly for a stair as for a pebble. This is a penalty method: frames
    below `needed` are weighted more heavily in each pass.
    """
    needed, cover = needed * ~pinned, np.zeros(len(needed))
    for penalty in np.geomspace(1, 1e4 * (1 + width**3), 24) if needed.any() else ():
        weights = np.where(pinned, 1e8 * (1 + width**4), 1 + penalty * (cover < needed))
        cover = fit_curve(needed * (1 - 1 / weights), weights, tension=width, stiffness=width)
    return np.asarray(np.maximum(cover, needed) * ~pinned)


def _solve(weights: Floats, on_slope: Floats | float, on_curvature: float, rhs: Floats) -> Floats:
    """Solves (W + D₁ᵀ on_slope D₁ + D₂ᵀ on_curvature D₂) x = rhs, where Dₙ takes n-th differences."""
    bands = smoothness_bands(weights, on_slope, on_curvature)[: len(weights)]
    return linalg.solveh_banded(bands, rhs, lower=True, check_finite=False)


def smoothness_bands(weights: Floats, on_slope: Floats | float, on_curvature: float) -> Floats:
    """W + D₁ᵀ on_slope D₁ + D₂ᵀ on_curvature D₂, in lower banded form (3, frames)."""
    count = len(weights)
    bands = np.zeros((3, count))
    bands[0] = weights + 1e-9  # With no weight anywhere, the curve is zero.
    for stencil, strength in (((-1, 1), on_slope), ((1, -2, 1), on_curvature)):
        rows = max(count - len(stencil) + 1, 0)
        for first, a in enumerate(stencil):
            for distance, b in enumerate(stencil[first:]):
                bands[distance, first : first + rows] += strength * a * b
    return bands
