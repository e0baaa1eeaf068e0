"""The error in the root's velocity, seen in feet that should be still."""

from collections.abc import Sequence

import numpy as np

from .. import signals
from ..contacts import Contacts
from ..motion import Motion
from ..vectors import LEVEL, UP, Floats, join, length, scaled, split, unit
from .soles import PARTS, Feet, Sole, track_feet

TOLERANCES = (1.2, 0.6, 0.3, 0.18, 0.18)  # Leg lengths a second, tightened from pass to pass.
LOW = 0.06  # Leg lengths above the lowest point.
UNACCELERATED = 5.0  # Leg lengths a second squared; gravity is about 11.5.
SLOWEST_BELT, FASTEST_DRIFT, FASTEST_SINKING = 0.3, 1.0, 0.1  # Leg lengths a second.
FARTHEST_IN_PLACE = 2.0  # leg lengths


def sole_points(feet: Feet) -> Floats:
    """(frames, feet * 2, 3): each heel and ball, in leg lengths."""
    points = [point for foot in feet.each for point in (foot.heel, foot.ball)]
    return join([join(parts) for parts in zip(*map(split, points), strict=True)]) / feet.leg_length


def likely_support(feet: Feet) -> Floats:
    """(frames, feet * 2), from 0 to 1: points that are low and unaccelerated probably bear weight."""
    points = sole_points(feet)
    height = points[..., 2] - points[..., 2].min(axis=1, keepdims=True)
    acceleration = length(feet.velocity(feet.velocity(points, 0.02), 0.02))
    return np.exp(-((height / LOW) ** 2)) / (1 + (acceleration / UNACCELERATED) ** 2) ** 2


def known_support(feet: Feet, contacts: Contacts) -> Floats:
    """Like `likely_support`, once the contacts are known."""
    planted = join([contacts.of(foot.leg.name, part) for foot in feet.each for part in PARTS])
    return planted * (0.05 + 0.95 * likely_support(feet))


def fit_drift(feet: Feet, support: Floats, seconds: float) -> Floats:
    """(frames, 3), in leg lengths a second: the velocity that the supporting points have in common.

    It follows changes that are slower than `seconds`. Points that disagree with it lose their say.
    """
    velocities, width = feet.velocity(sole_points(feet)), seconds * feet.rate

    def fit(weights: Floats, width: float) -> Floats:
        total = weights.sum(axis=1)
        mean = (weights[..., None] * velocities).sum(axis=1) / np.maximum(total, 1e-12)[:, None]
        return signals.fit_curve(mean, total, tension=width / 2, stiffness=width)

    drift = fit(support, 3 * width)
    for tolerance in TOLERANCES:
        misses = length(velocities - drift[:, None]) / tolerance
        drift = fit(support / (1 + misses**2) ** 2, width * max(1, 2 * tolerance))
    return drift


def belt_velocity(feet: Feet, drift: Floats) -> Floats:
    """(3,), like `drift`: how the ground moves under a clip that walks in place. Zero for any other."""
    belt = np.asarray(np.median(drift, axis=0) * LEVEL)
    passed = float(length(belt)) * len(drift) / feet.rate
    return (
        belt
        if length(belt) > SLOWEST_BELT and _travel(feet) < min(passed / 3, FARTHEST_IN_PLACE)
        else np.zeros(3)
    )


def believable(drift: Floats, feet: Feet) -> Floats:
    """Limits a drift to what an error can be. Beyond that the feet really move, as in a jump or a glide."""
    belt = belt_velocity(feet, drift)
    level = (drift - belt) * LEVEL
    most = np.maximum(FASTEST_DRIFT, length(feet.velocity(feet.pelvis, 0.1) * LEVEL) / feet.leg_length / 2)
    sinking = np.clip(drift[:, 2], -FASTEST_SINKING, FASTEST_SINKING)
    return belt + scaled(unit(level), np.minimum(length(level), most)) + scaled(UP, sinking)


def over_ground(motion: Motion, soles: Sequence[Sole], contacts: Contacts) -> Motion:
    """A clip that walks in place, with its armature carried along so that the ground is still."""
    feet = track_feet(motion, soles)
    if _travel(feet) > FARTHEST_IN_PLACE:
        return motion
    belt = belt_velocity(feet, fit_drift(feet, known_support(feet, contacts), 0.2))
    return motion.carried(scaled(-belt * feet.leg_length, motion.seconds))


def _travel(feet: Feet) -> float:
    return float(length(np.ptp(feet.pelvis * LEVEL, axis=0)) / feet.leg_length)
