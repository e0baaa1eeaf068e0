"""The ground under a clip that walks in place, which moves like a treadmill's belt."""

from collections.abc import Sequence

import numpy as np

from .. import signals
from ..motion import Motion
from ..vectors import LEVEL, Floats, length, scaled
from .curves import Contacts
from .drift import fit_drift, known_support, likely_support
from .soles import Feet, Sole, slip, track_feet

# Lengths are in leg lengths, and times in seconds.
SLOWEST_BELT = 0.3
FARTHEST_IN_PLACE = 2.0
MOST_WANDER = 0.3  # How far an even belt may take the body from its spot. Beyond that the belt gives way.
PACE_SECONDS, DRIFT_SECONDS = 0.4, 0.2
LAGGING = 0.15  # The share of a plant, at each end, in which the foot is still landing or already lifting.
AGREEING = 0.4  # A plant that is further than this share from the usual speed is left out.


def over_ground(motion: Motion, soles: Sequence[Sole], contacts: Contacts) -> Motion:
    """A clip that walks in place, with its armature carried along so that the ground is still."""
    feet = track_feet(motion, soles)
    if _travel(feet) > FARTHEST_IN_PLACE:
        return motion
    belt = belt_velocity(feet, fit_drift(feet, known_support(feet, contacts), DRIFT_SECONDS))
    if belt.any() and is_even(belt):
        return motion.carried(scaled(-_even_velocity(feet, contacts, belt[0]), motion.seconds))
    return motion.carried(-feet.leg_length * _passed(belt, feet.rate))


def walks_in_place(feet: Feet) -> bool:
    """Whether there is a belt under them, told without contacts."""
    return bool(belt_velocity(feet, fit_drift(feet, likely_support(feet), DRIFT_SECONDS)).any())


def belt_velocity(feet: Feet, drift: Floats) -> Floats:
    """(frames, 3), like `drift`. Zero unless the ground passes steadily, and the body stays on its spot.

    The belt is even if it can be. That of a clip that turns or stops is as smooth as its pace.
    """
    none, level = np.zeros_like(drift), drift * LEVEL
    if _travel(feet) > FARTHEST_IN_PLACE or np.median(length(level)) < SLOWEST_BELT:
        return none
    pace = feet.smooth(level, PACE_SECONDS)
    passed = _passed(pace, feet.rate)
    gone = length((feet.pelvis[-1] - feet.pelvis[0]) * LEVEL) / feet.leg_length
    # Under a dancer whose steps were taken out the ground goes to and fro, and gets nowhere.
    least = max(3 * float(gone), length(pace).sum() / feet.rate / 4)
    if np.median(length(pace)) < SLOWEST_BELT or length(passed[-1]) < least:
        return none
    wander = passed - scaled(passed[-1], np.linspace(0, 1, len(pace)))
    return pace if length(np.ptp(wander, axis=0)) > MOST_WANDER else none + np.median(level, axis=0)


def is_even(velocities: Floats) -> bool:
    """Whether (frames, 3) are all one."""
    return bool(np.allclose(velocities, velocities[0], rtol=0, atol=1e-6 * length(velocities[0])))


def _even_velocity(feet: Feet, contacts: Contacts, rough: Floats) -> Floats:
    """(3,), in the world: that of the planted feet. It is exact once they hold, which `rough` is not."""
    velocities, counts = [], []
    for foot in feet.each:
        heel, ball = contacts.heel_and_ball(foot.leg.name)
        travel = slip(foot.heel, foot.ball, heel, ball) * feet.rate
        for plant in signals.spans(heel | ball):
            margin = int(LAGGING * (plant.stop - plant.start - 1))
            if count := plant.stop - plant.start - 1 - 2 * margin:
                velocities.append((travel[plant.stop - 1 - margin] - travel[plant.start + margin]) / count)
                counts.append(count)
    usual = rough * feet.leg_length
    weights = np.multiply(counts, length(np.reshape(velocities, (-1, 3)) - usual) < AGREEING * length(usual))
    return np.asarray(np.average(velocities, axis=0, weights=weights)) if weights.any() else usual


def _passed(velocities: Floats, rate: float) -> Floats:
    """(frames, 3): how far the belt has run since the first frame."""
    return np.asarray((np.cumsum(velocities, axis=0) - (velocities + velocities[0]) / 2) / rate)


def _travel(feet: Feet) -> float:
    """The extent of the pelvis's path on the floor, in leg lengths."""
    return float(length(np.ptp(feet.pelvis * LEVEL, axis=0)) / feet.leg_length)
