"""The error in the root's velocity, seen in feet that should be still."""

import numpy as np

from .. import signals
from ..contacts import Contacts
from ..vectors import LEVEL, Floats, join, length, split
from .soles import PARTS, Feet

NOISE_SECONDS = 0.015
TOLERANCES = (1.2, 0.6, 0.3, 0.18, 0.18)  # Leg lengths a second, tightened from pass to pass.
LOW = 0.06  # Leg lengths above the lowest point.
UNACCELERATED = 5.0  # Leg lengths a second squared; gravity is about 11.5.
SLOWEST_BELT = 0.3  # Leg lengths a second.


def velocity(path: Floats, rate: float, seconds: float = NOISE_SECONDS) -> Floats:
    """The rate of change of (frames, ...), a second, with noise smoothed away."""
    return np.gradient(signals.smooth(path, seconds * rate), axis=0) * rate


def sole_points(feet: Feet) -> Floats:
    """(frames, feet * 2, 3): each heel and ball, in leg lengths."""
    points = [point for foot in feet.each for point in (foot.heel, foot.ball)]
    return join([join(parts) for parts in zip(*map(split, points), strict=True)]) / feet.leg_length


def likely_support(feet: Feet) -> Floats:
    """(frames, feet * 2), from 0 to 1: points that are low and unaccelerated probably bear weight."""
    points = sole_points(feet)
    height = points[..., 2] - points[..., 2].min(axis=1, keepdims=True)
    acceleration = length(velocity(velocity(points, feet.rate, 0.02), feet.rate, 0.02))
    return np.exp(-((height / LOW) ** 2)) / (1 + (acceleration / UNACCELERATED) ** 2) ** 2


def known_support(feet: Feet, contacts: Contacts) -> Floats:
    """Like `likely_support`, once the contacts are known."""
    planted = join([contacts.of(foot.leg.name, part) for foot in feet.each for part in PARTS])
    return planted * (0.05 + 0.95 * likely_support(feet))


def fit_drift(feet: Feet, support: Floats, seconds: float) -> Floats:
    """(frames, 3), in leg lengths a second: the velocity that the supporting points have in common.

    It follows changes that are slower than `seconds`. Points that disagree with it lose their say.
    """
    velocities, width = velocity(sole_points(feet), feet.rate), seconds * feet.rate

    def fit(weights: Floats, width: float) -> Floats:
        total = weights.sum(axis=1)
        mean = (weights[..., None] * velocities).sum(axis=1) / np.maximum(total, 1e-12)[:, None]
        return signals.fit_curve(mean, total, tension=width / 2, stiffness=width)

    drift = fit(support, 3 * width)
    for tolerance in TOLERANCES:
        misses = length(velocities - drift[:, None]) / tolerance
        drift = fit(support / (1 + misses**2) ** 2, width * max(1, 2 * tolerance))
    return drift


def belt_velocity(feet: Feet, support: Floats) -> Floats:
    """(3,), in the world: how the ground moves under a clip that walks in place. Zero for any other."""
    drift = fit_drift(feet, support, 0.2) * LEVEL
    belt = np.asarray(np.median(drift, axis=0))
    passed = length(belt) * len(drift) / feet.rate
    travelled = length(np.ptp(feet.pelvis * LEVEL, axis=0)) / feet.leg_length
    return np.asarray(belt * feet.leg_length * (length(belt) > SLOWEST_BELT and travelled < passed / 3))
