"""Estimates the ground's velocity from the supporting feet: a treadmill's, or the root's drift."""

import numpy as np
from scipy import ndimage

from ..maths import signals
from ..maths.vectors import LEVEL, UP, Floats, join, length, scaled, unit
from .curves import Contacts
from .soles import Feet

# Lengths are in leg lengths, and times in seconds.
CAUCHY_SCALES = (1.2, 0.6, 0.3, 0.18, 0.18)  # Speeds, tightened from pass to pass.
LOW = 0.06  # Above the floor.
FLOOR_SECONDS = 1.0  # Longer than a swing or a flight.
UNACCELERATED = 5.0  # Gravity is about 11.5.
STEADY_SECONDS = 2.0  # Longer than a lunge, a dodge or a skid.
MAX_WOBBLE, MAX_WOBBLE_SHARE, MAX_SINKING = 0.3, 0.2, 0.1  # Speeds, and a share of the body's.


def lower_envelope(heights: Floats, feet: Feet, may_climb: bool = False) -> Floats:
    """Removes swings and flights from `heights` (frames, ...) by a morphological opening, which keeps stairs.

    Unless the clip `may_climb`, what is high at one of its ends is taken for a swing too.
    """
    window = feet.window(FLOOR_SECONDS)
    margins = [(window, window), *[(0, 0)] * (heights.ndim - 1)]
    padded = np.pad(heights, margins, "edge") if may_climb else np.pad(heights, margins, "symmetric")
    lowest = ndimage.minimum_filter1d(padded, window, axis=0)
    return ndimage.maximum_filter1d(lowest, window, axis=0)[window:-window]


def likely_support(feet: Feet) -> Floats:
    """(frames, points): support weights from 0 to 1, high for points that are low and unaccelerated."""
    heights = feet.points[..., 2]
    lowest = heights.min(axis=1)
    # In a flight the lowest foot is no support, but a step up must keep some weight.
    aloft = np.maximum(np.exp(-(((lowest - lower_envelope(lowest, feet)) / LOW) ** 2)), 0.05)
    acceleration = length(feet.velocity(np.gradient(feet.points, axis=0) * feet.rate, 0.025))
    unaccelerated = 1 / (1 + (acceleration / UNACCELERATED) ** 2) ** 2
    return np.asarray(np.exp(-(((heights - lowest[:, None]) / LOW) ** 2)) * aloft[:, None] * unaccelerated)


def known_support(feet: Feet, contacts: Contacts) -> Floats:
    """(frames, points): support weights from known contacts, scaled by `likely_support`."""
    planted = [part for foot in feet.each for part in contacts.heel_and_ball(foot.leg.name)]
    planted += [contacts.of(*site.point) for site in feet.sites]
    return join(planted) * (0.05 + 0.95 * likely_support(feet))


def fit_drift(feet: Feet, support: Floats, seconds: float) -> Floats:
    """(frames, 3), in leg lengths a second: a robust fit of the velocity that supporting points share.

    It follows changes that are slower than `seconds`. Iteratively reweighted least squares rejects outliers.
    """
    velocities, width = np.gradient(feet.points, axis=0) * feet.rate, seconds * feet.rate

    def fit(weights: Floats, width: float) -> Floats:
        total = weights.sum(axis=1)
        mean = (weights[..., None] * velocities).sum(axis=1) / np.maximum(total, 1e-12)[:, None]
        return signals.fit_curve(mean, total, tension=width / 2, stiffness=width)

    drift = fit(support, 3 * width)
    for scale in CAUCHY_SCALES:
        misses = length(velocities - drift[:, None]) / scale
        drift = fit(support / (1 + misses**2) ** 2, width * max(1, 2 * scale))
    return drift


def quick_drift(feet: Feet, support: Floats) -> Floats:
    """Runs `fit_drift` with the least smoothing that the noise allows."""
    return fit_drift(feet, support, max(0.05, 2 * feet.noise_seconds))


def plausible_drift(drift: Floats, treadmill: Floats, feet: Feet) -> Floats:
    """Returns the part of `drift` (frames, 3) that the `treadmill` or an error of the root can explain.

    An error is a small wobble about a steady velocity, which only steps can show: it is no faster than
    they are, nor than the root itself. Beyond that the feet glide, lunge or are dragged, on purpose.
    """
    level, body = drift * LEVEL, feet.velocity(feet.pelvis, 0.1) * LEVEL / feet.leg_length
    steady = treadmill
    if not treadmill.any():
        steady = _running_median(feet.smooth(level, STEADY_SECONDS / 8), feet)
        stepping, travelling = (_running_median(length(it), feet) for it in (body - level, body))
        limit = MAX_WOBBLE + np.minimum(stepping, travelling)
        steady = scaled(steady, 1 - signals.ease(length(steady) / limit, 1, 1.3))
    limit = np.maximum(MAX_WOBBLE, MAX_WOBBLE_SHARE * length(body - steady))
    wobble, size = unit(level - steady), length(level - steady) / limit
    wobble = scaled(wobble, limit * np.minimum(size, 1) * (1 - signals.ease(size, 1.5, 3)))
    return steady + wobble + scaled(UP, np.clip(drift[:, 2], -MAX_SINKING, MAX_SINKING))


def _running_median(values: Floats, feet: Feet) -> Floats:
    """The running median of each column of (frames, ...) over `STEADY_SECONDS`, sampled at about 10 Hz."""
    step = max(1, min(round(feet.rate / 10), len(values) // 10))
    size = min(2 * round(STEADY_SECONDS * feet.rate / step / 2) + 1, 2 * (len(values) // step) + 1)
    medians = ndimage.median_filter(values[::step], size, mode="reflect", axes=(0,))
    return signals.resample(medians, np.arange(len(values)) / step)
