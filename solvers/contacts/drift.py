"""The error in the root's velocity, seen in feet that should be still."""

import numpy as np

from .. import signals
from ..vectors import LEVEL, UP, Floats, join, length, scaled, split, unit
from .curves import Contacts
from .soles import Feet

TOLERANCES = (1.2, 0.6, 0.3, 0.18, 0.18)  # Leg lengths a second, tightened from pass to pass.
LOW = 0.06  # Leg lengths above the lowest point.
UNACCELERATED = 5.0  # Leg lengths a second squared; gravity is about 11.5.
FASTEST_DRIFT, FASTEST_SINKING = 1.0, 0.1  # Leg lengths a second.
SPOT_RADIUS = 0.06  # Leg lengths from a wrist or a knee to the ground that it rests on.


def _points(feet: Feet) -> Floats:
    """(frames, points, 3), in leg lengths: each heel and ball, and then the underside of each spot."""
    points = [point - foot.paw_rise * UP for foot in feet.each for point in (foot.heel, foot.ball)]
    points += [path - SPOT_RADIUS * feet.leg_length * UP for path in feet.spots.values()]
    return join([join(parts) for parts in zip(*map(split, points), strict=True)]) / feet.leg_length


def likely_support(feet: Feet) -> Floats:
    """(frames, points), from 0 to 1: points that are low and unaccelerated probably bear weight."""
    points = _points(feet)
    height = points[..., 2] - points[..., 2].min(axis=1, keepdims=True)
    acceleration = length(feet.velocity(feet.velocity(points, 0.02), 0.02))
    return np.exp(-((height / LOW) ** 2)) / (1 + (acceleration / UNACCELERATED) ** 2) ** 2


def known_support(feet: Feet, contacts: Contacts) -> Floats:
    """Like `likely_support`, once the contacts are known."""
    planted = [part for foot in feet.each for part in contacts.heel_and_ball(foot.leg.name)]
    planted += [contacts.of(*spot.point) for spot in feet.spots]
    return join(planted) * (0.05 + 0.95 * likely_support(feet))


def fit_drift(feet: Feet, support: Floats, seconds: float) -> Floats:
    """(frames, 3), in leg lengths a second: the velocity that the supporting points have in common.

    It follows changes that are slower than `seconds`. Points that disagree with it lose their say.
    """
    velocities, width = feet.velocity(_points(feet)), seconds * feet.rate

    def fit(weights: Floats, width: float) -> Floats:
        total = weights.sum(axis=1)
        mean = (weights[..., None] * velocities).sum(axis=1) / np.maximum(total, 1e-12)[:, None]
        return signals.fit_curve(mean, total, tension=width / 2, stiffness=width)

    drift = fit(support, 3 * width)
    for tolerance in TOLERANCES:
        misses = length(velocities - drift[:, None]) / tolerance
        drift = fit(support / (1 + misses**2) ** 2, width * max(1, 2 * tolerance))
    return drift


def believable(drift: Floats, belt: Floats, feet: Feet) -> Floats:
    """Limits a drift to the `belt`'s and what an error can add. Beyond that the feet jump or glide."""
    level = (drift - belt) * LEVEL
    most = np.maximum(FASTEST_DRIFT, length(feet.velocity(feet.pelvis, 0.1) * LEVEL) / feet.leg_length / 2)
    sinking = np.clip(drift[:, 2], -FASTEST_SINKING, FASTEST_SINKING)
    return belt + scaled(unit(level), np.minimum(length(level), most)) + scaled(UP, sinking)
