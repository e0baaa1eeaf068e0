"""Detects discontinuities in a channel: spikes, which return faster than motion could, and lasting steps."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ...maths.vectors import Flags, Floats, Indices, dot, inverse, length, unit
from .noise import difference, noise_at

MAX_SPIKE_FRAMES = 3
OVER_NOISE = 3.3  # Times the length of the noise.
# A spike must pass one of these thresholds. Each gives a quantile of nearby second differences, what noise
# alone makes of that, and how many times the noise's limit and the rest of that quantile a jump must be.
# The second is for spikes that come so close together that they raise the first.
THRESHOLDS = (0.45, 2.6, 1.0, 7.0), (0.2, 2.0, 1.5, 25.0)
MIN_JUMP = np.radians(3)
# In radians a second squared. Any limb goes out and back with the first; the snappiest keys reach the second.
EASY_ACCELERATION, MAX_ACCELERATION = 85.0, 700.0
OVER_BESIDE = 4.0  # A spike, over the largest second difference beside it. Noise peaks as far over its level.
BESIDE_RADIUS = 3
STEP_OVER_SPIKE = 2.0
SUSPECT = 0.75  # The share of the limit from which a step is looked at.
TREND_RADIUS, CALM_RADIUS, BRIDGE_RADIUS = 4, 7, 6


class Jumps(NamedTuple):
    """Flags for outlier poses, `spikes` (frames, channels), and lasting `steps` (frames - 1, channels)."""

    spikes: Flags
    steps: Flags


def find_jumps(values: Floats, steps: Floats, levels: Floats, rate: float, scale: float) -> Jumps:
    """Finds the jumps in `values` (frames, channels, n), from their differences `steps` and noise `levels`.

    A jump is a step that is far from the median of those around it. An impact changes the speed for
    good, which a median follows. `rate` is in Hz, and a change of `scale` counts as a radian does.
    """
    found = Jumps(np.zeros(values.shape[:2], bool, order="F"), np.zeros(steps.shape[:2], bool, order="F"))
    noise = noise_at(length(levels), np.linspace(0, 1, len(steps)))
    limits = np.maximum(OVER_NOISE * noise, MIN_JUMP * scale)
    frames, channels, trend, size = _suspects(steps, limits)
    noise = noise[frames, channels]
    limit = _thresholds(steps, frames, channels, noise, limits[frames, channels])

    sizes = np.zeros((len(steps) + MAX_SPIKE_FRAMES, steps.shape[1]), order="F")
    sizes[frames, channels] = size
    for width in range(1, MAX_SPIKE_FRAMES + 1):
        back, after = sizes[frames + width, channels], np.minimum(frames + width + 1, len(steps))
        gap = length(difference(values[frames, channels], values[after, channels]) - (width + 1) * trend)
        is_spike = ((size + back) / 2 > limit) & (back > 0) & (gap < np.minimum(size, back) / 2 + noise)
        at, own = frames[is_spike], channels[is_spike]
        of_motion = _reach_of_motion(steps, at, own, width, noise[is_spike], scale / rate**2)
        is_sudden = np.minimum(size, back)[is_spike] > of_motion
        found.spikes[at[is_sudden, None] + np.arange(1, width + 1), own[is_sudden, None]] = True
    lasts = (size > STEP_OVER_SPIKE * limit) & ~found.spikes[frames, channels]
    found.steps[frames, channels] = lasts & ~found.spikes[frames + 1, channels]
    return found


def _suspects(steps: Floats, limits: Floats) -> tuple[Indices, Indices, Floats, Floats]:
    """The frames and channels (n,) of steps far from their trend, that trend (n, 3), and how far (n,)."""
    rough = steps - ndimage.uniform_filter1d(steps, 5, axis=0, output=np.empty_like(steps), mode="mirror")
    frames, channels = indices_of(length(rough) > SUSPECT * limits)
    # A mean is quick, but it also picks the neighbours of a jump. The median clears them.
    trend = trend_at(steps, frames, channels)
    size = length(steps[frames, channels] - trend)
    is_jump = size > SUSPECT * limits[frames, channels]
    return frames[is_jump], channels[is_jump], trend[is_jump], size[is_jump]


def _thresholds(steps: Floats, frames: Indices, channels: Indices, noise: Floats, limits: Floats) -> Floats:
    """(n,): the size from which each of these steps is a spike: the lowest of the `THRESHOLDS`."""
    around = steps[_around(frames, CALM_RADIUS, len(steps)), channels[:, None]]
    accelerations, thresholds = np.sort(length(np.diff(around, axis=1))), []
    for share, of_noise, over_noise, over_motion in THRESHOLDS:
        quantile = accelerations[:, int(share * accelerations.shape[1])]
        thresholds.append(over_noise * limits + over_motion * np.maximum(quantile - of_noise * noise, 0))
    return np.asarray(np.min(thresholds, axis=0))


def _reach_of_motion(
    steps: Floats, frames: Indices, channels: Indices, width: int, noise: Floats, to_kink: float
) -> Floats:
    """(n,): how far real motion could go out and back within the `width` poses after these frames.

    That grows with the square of the time. And fast motion has a run-up and a follow-through, which
    a spike has not. `to_kink` takes an acceleration to a second difference.
    """
    reach = np.arange(1, BESIDE_RADIUS + 2)
    sides = np.clip(frames[:, None, None] + np.array([-reach, width + reach]), 0, len(steps) - 1)
    accelerations = length(np.diff(steps[sides, channels[:, None, None]], axis=2)).max(axis=(1, 2))
    is_at_end = (frames < 2) | (frames + width + 2 >= len(steps))
    accelerations[is_at_end] = np.inf  # An end hides what is beside it.
    # What is sharper than any motion is another spike.
    beside = np.minimum(accelerations - OVER_BESIDE * noise, MAX_ACCELERATION * to_kink)
    return np.asarray(np.maximum(OVER_BESIDE * beside, EASY_ACCELERATION * to_kink * width**2))


def indices_of(flags: Flags) -> tuple[Indices, Indices]:
    """The frame and channel indices at which (frames, channels) is true. Far faster than `np.nonzero`."""
    channels, frames = np.divmod(np.flatnonzero(flags.T), len(flags))
    return frames, channels


def trend_at(steps: Floats, frames: Indices, channels: Indices) -> Floats:
    """(n, 3): the local median of `steps` (frames - 1, channels, 3) at these frames and channels."""
    around = np.sort(steps[_around(frames, TREND_RADIUS, len(steps)), channels[:, None]], axis=1)
    return around[:, around.shape[1] // 2]


def bridged(values: Floats, spikes: Flags) -> Floats:
    """(spiked poses, n): new values at `indices_of(spikes)`, on a parabola fitted to nearby inliers."""
    frames, channels = indices_of(spikes)
    offsets = np.arange(-BRIDGE_RADIUS, BRIDGE_RADIUS + 1)
    indices = frames[:, None] + offsets
    near = np.clip(indices, 0, len(values) - 1), channels[:, None]
    weights = (~spikes[near] & (indices == near[0])) / (1 + (offsets / 2) ** 4) + 1e-9
    samples, are_rotations = values[near], values.shape[-1] == 4
    if are_rotations:
        nearest = samples[np.arange(len(samples)), weights.argmax(axis=1)]
        samples = samples * np.copysign(1, dot(samples, nearest[:, None]))[..., None]
    powers = np.vander(offsets, 3)
    moments = (weights @ (powers[:, :, None] * powers[:, None]).reshape(-1, 9)).reshape(-1, 3, 3)
    fitted = np.einsum("pw,pwn->pn", weights * (inverse(moments)[:, -1] @ powers.T), samples)
    return unit(fitted) if are_rotations else fitted


def _around(frames: Indices, radius: int, count: int) -> Indices:
    """(n, window): the indices of a window about each of these frames, shifted inward at the ends."""
    size = min(2 * radius + 1, count)
    return np.clip(frames - radius, 0, count - size)[:, None] + np.arange(size)
