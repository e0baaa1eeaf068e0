"""Estimates the white noise in a signal, and tells it from fast motion. Time is the first axis."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ...maths import rotations
from ...maths.signals import ease
from ...maths.vectors import TINY, Floats

NOISE_BLOCK = 256  # Samples to an estimate of the noise. Fewer would make it unsteady.
LOW_ORDER, HIGH_ORDER = 4, 8  # Differences of these orders leave little of the motion, and next to none.
WHITE = 0.55, 0.92  # The noise that the higher shows, over that of the lower: from a sign of motion to none.
LOWER_SHARE, LOWER_MEAN = 0.6, 0.396  # The mean of that share of a normal variable's sizes, in deviations.
TOO_FEW = 10  # Steps. Near so few, an estimate is too doubtful to act on in full.
NOISE_DOUBT = 1.7  # An estimate from n samples is off by about this over √n.
FLAT = 0.25, 0.5  # The least level that a signal shows, over the most: from a sign of motion to none.
REPEATS = 0.95  # The correlation from one lap of a cycle to the next.
MAX_INDEPENDENT = 9  # Signals. Those of one body move together, so more of them add no evidence.
MAX_OVER_SHARED = 1.5  # The noise that other signals vouch for, over their own.


def noise_levels(steps: Floats, prior: float = 1) -> Floats:
    """(blocks, ...): the noise's standard deviation in a signal with differences `steps` (frames - 1, ...).

    The blocks divide the frames evenly. Spikes and impacts are too rare to count. The share `prior`
    of the top octave counts as noise in any case, and the rest only as far as it is shown to be.
    """
    if len(steps) <= TOO_FEW or not steps.size:
        return np.zeros((1, *steps.shape[1:]))
    blocks, signals = max(1, len(steps) // NOISE_BLOCK), steps.T.astype(np.float32)
    rough = np.diff(signals, n=LOW_ORDER - 1)
    low = _white_level(rough, LOW_ORDER, blocks)
    high = _white_level(np.diff(rough, n=HIGH_ORDER - LOW_ORDER), HIGH_ORDER, blocks)
    # Where the spectrum still falls at its top, as in a run at 24 Hz, that is motion and no floor of noise.
    levels = high * ease(high / (low + TINY), *WHITE)
    levels *= max(1 - (TOO_FEW / len(steps)) ** 2, 0)
    # An estimate that only chance sets apart from the usual one takes that, which is far steadier.
    usual = np.median(levels) + TINY
    distances = np.log(levels / usual + TINY) * np.sqrt(len(steps) / blocks) / NOISE_DOUBT
    levels += (usual - levels) * (1 - ease(np.abs(distances), 1.5, 4))
    return levels if prior >= 1 else np.maximum(prior * levels, _proven(levels, high, signals, rough))


def _proven(levels: Floats, high: Floats, steps: NDArray[Any], rough: NDArray[Any]) -> Floats:
    """The part of `levels` (blocks, ...) that a flat spectrum shows to be noise, and not sharp keys.

    White noise has one level in differences of every order and stride, and motion has not. `high` is
    the level of the highest order. `steps` and `rough` (..., samples) are the first and the low order.
    """
    # The laps of a cycle add no evidence.
    blocks, lap = len(levels), _periods(rough[..., :NOISE_BLOCK]).T
    samples = np.maximum(np.minimum(steps.shape[-1] / blocks, lap) - HIGH_ORDER + 1, 1)
    for _ in range(LOW_ORDER):  # This doubles their stride, and so looks an octave lower.
        rough = rough[..., 1:] + rough[..., :-1]
    coarse = _white_level(rough, LOW_ORDER, blocks)
    # Held poses leave no first differences, and linear in-betweens no second ones.
    first, second = _white_level(steps, 1, blocks), _white_level(np.diff(steps), 2, blocks)
    min_level = np.min([first, second, high, coarse], axis=0)
    flatness = min_level / (np.maximum(high, coarse) + TINY)
    # Among many signals one is flat by chance. A joint that shakes is so about two of its axes at least.
    flatness = np.minimum(flatness, np.median(flatness, axis=-1, keepdims=True))

    # What chance may have added to an estimate. Flatness is the ratio of two.
    doubt = np.exp(NOISE_DOUBT / np.sqrt(samples))

    def belief(signals: int) -> Floats:
        return ease(flatness / doubt ** (2 / np.sqrt(signals)), *FLAT)

    # A signal that only shakes, and goes nowhere, has no motion that could pass for noise.
    only_shakes = ease(min_level / doubt / (np.cumsum(steps, axis=-1).std(axis=-1).T + TINY), *FLAT)
    own = levels * np.maximum(belief(1), only_shakes)
    if not (moves := high.any(axis=0)).any():
        return own
    # A fast limb hides its noise. But a capture has noise all over, which its calmer parts show.
    shown = (levels * belief(min(int(moves.sum()), MAX_INDEPENDENT)))[:, moves]
    shared = MAX_OVER_SHARED * np.quantile(shown, 0.75, axis=1)
    return np.maximum(own, np.minimum(levels.T, shared).T)


def _periods(rough: NDArray[Any]) -> NDArray[Any]:
    """(...): each signal's (..., samples) period by autocorrelation, or inf if, like noise, it has none."""
    count, power = rough.shape[-1], np.cumsum(rough**2, axis=-1)
    lags = np.arange(LOW_ORDER, count // 2 + 1)
    products = fft.irfft(np.abs(fft.rfft(rough, 2 * count)) ** 2)[..., lags]
    powers = power[..., count - 1 - lags] + power[..., -1:] - power[..., lags - 1]
    return np.asarray(np.where(2 * products > REPEATS * powers, lags, np.inf).min(axis=-1, initial=np.inf))


def _white_level(rough: NDArray[Any], order: int, blocks: int) -> Floats:
    """(blocks, ...): a robust white-noise level, from the smaller of these differences (..., samples)."""
    size = rough.shape[-1] // blocks
    stride = 1 if blocks == 1 else 2  # Neighbours have much in common, and half of them will do.
    sizes = np.abs(rough[..., : size * blocks].reshape(*rough.shape[:-1], blocks, size)[..., ::stride])
    sizes.partition(rank := int(LOWER_SHARE * sizes.shape[-1]))
    gain = np.linalg.norm(np.diff(np.eye(order + 1), n=order))
    return np.asarray(sizes[..., : rank + 1].mean(axis=-1).T / (gain * LOWER_MEAN), float)


def noise_at(levels: NDArray[Any], shares: Floats) -> NDArray[Any]:
    """(n, ...): `noise_levels`, interpolated at `shares` (n,) of the way through the signal."""
    positions = np.clip(shares * len(levels) - 0.5, 0, len(levels) - 1)
    before = positions.astype(int)
    slopes = np.diff(levels, axis=0, append=levels[-1:])
    rest = (positions - before).astype(levels.dtype)
    return np.asarray(levels.T.take(before, -1) + slopes.T.take(before, -1) * rest).T


def difference(start: Floats, end: Floats) -> Floats:
    """(..., 3): `end - start`, or for quaternions the rotation vector between them in `start`'s space."""
    if start.shape[-1] == 4:
        return rotations.to_rotation_vector(rotations.difference(start, end))
    return end - start


def offset_by(values: Floats, offsets: Floats) -> Floats:
    """Adds vectors, or applies rotation vectors to quaternions: the inverse of `difference`."""
    if values.shape[-1] == 4:
        return rotations.multiply(values, rotations.from_rotation_vector(offsets))
    return values + offsets
