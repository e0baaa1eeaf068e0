"""Tells white noise from motion, octave by octave and moment by moment. Time is the first axis.

Each octave of a signal keeps the share s / (s + 1) of itself, as in a Wiener filter, where s is
the power of the motion in it, around that moment, over the power of the noise. No phase changes,
so nothing lags. An impact stands out of the noise in every octave, and so is kept.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from ..signals import ease
from ..vectors import TINY, Floats

OCTAVES = 7
MARGIN = 64  # Samples that are made up beyond each end.
END_SAMPLES = 20
NOISE_BLOCK = 256  # Samples to an estimate of the noise. Fewer would make it unsteady.
LOW_ORDER, HIGH_ORDER = 4, 8  # Differences of these orders leave little of the motion, and next to none.
WHITE = 0.55, 0.92  # The noise that the higher shows, over that of the lower: from a sign of motion to none.
LOWER_SHARE, LOWER_MEAN = 0.6, 0.396  # The mean of that share of a normal variable's sizes, in deviations.
TOO_FEW = 10  # Steps. Near so few, an estimate is too doubtful to act on in full.
NOISE_DOUBT = 1.7  # An estimate from n samples is off by about this over √n.
# Noise alone often reaches the first power over many cycles, and the second for a moment.
STEADY_CHANCE, BRIEF_CHANCE = 1.6, 4.5
STEADY_WIDTH, BRIEF_WIDTH = 41, 5
MOST_POWER = 1e8  # More would swamp the running sums, and spoil the samples that follow.


def noise_levels(steps: Floats) -> Floats:
    """(blocks, ...): the deviation of the noise in a signal with these `steps` (frames - 1, ...).

    The blocks divide the frames evenly. Spikes and impacts are too rare to count.
    """
    if len(steps) <= TOO_FEW or not steps.size:
        return np.zeros((1, *steps.shape[1:]))
    blocks = max(1, len(steps) // NOISE_BLOCK)
    rough = np.diff(steps.T.astype(np.float32), n=LOW_ORDER - 1)
    low = _white_level(rough, LOW_ORDER, blocks)
    high = _white_level(np.diff(rough, n=HIGH_ORDER - LOW_ORDER), HIGH_ORDER, blocks)
    # Where the spectrum still falls at its top, as in a run at 24 Hz, that is motion and no floor of noise.
    levels = high * ease(high / (low + TINY), *WHITE)
    levels *= max(1 - (TOO_FEW / len(steps)) ** 2, 0)
    # An estimate that only chance sets apart from the usual one takes that, which is far steadier.
    usual = np.median(levels) + TINY
    distances = np.log(levels / usual + TINY) * np.sqrt(len(steps) / blocks) / NOISE_DOUBT
    return np.asarray(levels + (usual - levels) * (1 - ease(np.abs(distances), 1.5, 4)))


def _white_level(rough: NDArray[Any], order: int, blocks: int) -> Floats:
    """(blocks, ...): the white noise that would explain the smaller of these differences (..., samples)."""
    size = rough.shape[-1] // blocks
    stride = 1 if blocks == 1 else 2  # Neighbours have much in common, and half of them will do.
    sizes = np.abs(rough[..., : size * blocks].reshape(*rough.shape[:-1], blocks, size)[..., ::stride])
    sizes.partition(rank := int(LOWER_SHARE * sizes.shape[-1]))
    gain = np.linalg.norm(np.diff(np.eye(order + 1), n=order))
    return np.asarray(sizes[..., : rank + 1].mean(axis=-1).T / (gain * LOWER_MEAN), float)


def noise_at(levels: NDArray[Any], shares: Floats) -> NDArray[Any]:
    """(places, ...): `noise_levels` at these `shares` (places,) of the way through the signal."""
    places = np.clip(shares * len(levels) - 0.5, 0, len(levels) - 1)
    before = places.astype(int)
    slopes = np.diff(levels, axis=0, append=levels[-1:])
    rest = (places - before).astype(levels.dtype)
    return np.asarray(levels.T.take(before, -1) + slopes.T.take(before, -1) * rest).T


def jitter_in(steps: Floats, levels: Floats) -> Floats:
    """(frames, ...): the noise in a signal with these `steps` (frames - 1, ...) and `noise_levels`."""
    frames, shape = len(steps) + 1, steps.shape[1:]
    steps, levels = (values.reshape(len(values), -1, order="F") for values in (steps, levels))
    size = 2 * fft.next_fast_len(frames // 2 + MARGIN + 1, real=True)
    # Steps, unlike places, stay small enough for float32 however far the clip travels.
    spectrum = fft.rfft(_extended(steps, levels, size))
    to_steps = (np.exp(2j * np.pi * np.arange(1, size // 2 + 1) / size) - 1).astype(np.complex64)
    spectrum[:, 1:] /= to_steps
    noise, powers = np.zeros_like(spectrum), np.maximum(np.square(levels), 1e-18).astype(np.float32)
    for bins, window in _bands(size):
        # As a complex signal, a band shows its power without ripple, and needs few samples.
        count = fft.next_fast_len(len(window) * 5 // 4)
        band = fft.ifft(spectrum[:, bins] * window, count, norm="forward")
        shares = (np.arange(count) * size / count - MARGIN) / frames
        expected = noise_at(powers * np.float32(size * window @ window), shares).T
        band *= _share_of_noise((band.real**2 + band.imag**2) / expected)
        noise[:, bins] += fft.fft(band, norm="forward", overwrite_x=True)[:, : len(window)] * window
    jitter = fft.irfft(noise, size)[:, MARGIN : MARGIN + frames]
    return np.asarray(jitter.astype(float).T.reshape(frames, *shape, order="F"))


def _share_of_noise(power: NDArray[Any]) -> NDArray[Any]:
    """`power` (signals, samples) is in multiples of the noise's."""
    brief = ndimage.uniform_filter1d(np.minimum(power, MOST_POWER), BRIEF_WIDTH, mode="wrap")
    # Capped, so that an impact does not let the noise around it through.
    steady = ndimage.uniform_filter1d(np.minimum(brief, 2 * BRIEF_CHANCE), STEADY_WIDTH, mode="wrap")
    motion = np.maximum(brief - BRIEF_CHANCE, 0) + np.maximum(steady - STEADY_CHANCE, 0)
    return np.asarray(1 / (1 + motion))


def _bands(size: int) -> Iterator[tuple[slice, NDArray[np.float32]]]:
    """Overlapping windows on a spectrum, from the highest down. Their squares add up to 1."""
    depth = -np.log2(np.maximum(np.arange(size // 2 + 1), 1e-3) / (size / 2))
    for band in range(OCTAVES):
        offsets = np.maximum(depth, 0.5) - 0.5 - band
        if len(inside := np.flatnonzero(np.abs(offsets) < 1)):
            yield slice(inside[0], inside[-1] + 1), np.cos(np.pi / 2 * offsets[inside]).astype(np.float32)


def _extended(steps: Floats, levels: Floats, size: int) -> NDArray[np.float32]:
    """(signals, size): the steps of a signal that is mirrored through a point at each end.

    That point is the end of a fitted line, as far as noise can explain its distance from the last sample.
    """
    padded = np.pad(steps.T.astype(np.float32), [(0, 0), (MARGIN, size - MARGIN - len(steps))], "symmetric")
    count = min(END_SAMPLES, len(steps))
    weights = np.hanning(2 * count + 3)[count + 1 : -1]
    to_pivot = np.linalg.pinv(np.vander(np.arange(count + 1), 2) * weights[:, None])[-1] * weights
    for end, level, place in ((steps, levels[0], MARGIN - 1), (steps[::-1], levels[-1], MARGIN + len(steps))):
        miss = to_pivot[1:] @ np.cumsum(end[:count], axis=0)
        padded[:, place] -= 2 * miss / np.sqrt(1 + (miss / np.maximum(2 * level, 1e-12)) ** 4)
    return padded
