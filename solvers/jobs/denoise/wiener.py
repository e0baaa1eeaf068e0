"""Separates white noise from motion with a time-varying Wiener filter in each octave. Time is axis 0.

Each octave of a signal keeps the share s / (s + 1) of itself, as in a Wiener filter, where s is
the power of the motion in it, around that moment, over the power of the noise. No phase changes,
so nothing lags. An impact stands out of the noise in every octave, and so is kept.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from ...maths.vectors import Floats
from .noise import noise_at

OCTAVES = 7
MARGIN = 64  # Samples of padding beyond each end.
END_SAMPLES = 20
# Noise alone often reaches the first power over many cycles, and the second for a moment.
STEADY_CHANCE, BRIEF_CHANCE = 1.6, 4.5
STEADY_WIDTH, BRIEF_WIDTH = 41, 5
MAX_POWER = 1e8  # More would swamp the running sums, and spoil the samples that follow.


def jitter_in(steps: Floats, levels: Floats) -> Floats:
    """(frames, ...): the noise in a signal, from its differences `steps` (frames - 1, ...) and `levels`."""
    frames, shape = len(steps) + 1, steps.shape[1:]
    steps, levels = (values.reshape(len(values), -1, order="F") for values in (steps, levels))
    size = 2 * fft.next_fast_len(frames // 2 + MARGIN + 1, real=True)
    # Differences, unlike positions, stay small enough for float32 however far the clip travels.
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
    """The share of each sample that is noise, from its `power` (signals, samples) over the noise's."""
    brief = ndimage.uniform_filter1d(np.minimum(power, MAX_POWER), BRIEF_WIDTH, mode="wrap")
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
    """(signals, size): the differences of a signal that is padded by point reflection at each end.

    That point is the end of a fitted line, as far as noise can explain its distance from the last sample.
    """
    padded = np.pad(steps.T.astype(np.float32), [(0, 0), (MARGIN, size - MARGIN - len(steps))], "symmetric")
    count = min(END_SAMPLES, len(steps))
    weights = np.hanning(2 * count + 3)[count + 1 : -1]
    to_pivot = np.linalg.pinv(np.vander(np.arange(count + 1), 2) * weights[:, None])[-1] * weights
    for end, level, index in ((steps, levels[0], MARGIN - 1), (steps[::-1], levels[-1], MARGIN + len(steps))):
        miss = to_pivot[1:] @ np.cumsum(end[:count], axis=0)
        padded[:, index] -= 2 * miss / np.sqrt(1 + (miss / np.maximum(2 * level, 1e-12)) ** 4)
    return padded
