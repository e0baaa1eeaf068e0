"""The ground under a clip that walks in place, which moves like a treadmill's belt."""

from collections.abc import Sequence

import numpy as np

from .. import signals
from ..motion import Motion
from ..vectors import LEVEL, Flags, Floats, dot, length, scaled, unit
from .curves import Contacts
from .drift import fit_drift, likely_support, lower_envelope
from .soles import Feet, Sole, slip, track_feet

# Lengths are in leg lengths, and times in seconds.
SLOWEST_BELT, SHORTEST_WAY = 0.12, 0.3
FARTHEST_IN_PLACE = 2.0
MOST_WANDER = 0.3  # How far an even belt may take the body from its spot. Beyond that the belt gives way.
PACE_SECONDS, DRIFT_SECONDS = 0.4, 0.2
ON_THE_BELT = 0.03  # Above the floor.
LAGGING = 0.15  # The share of a plant, at each end, in which the foot is still landing or already lifting.
AGREEING = 0.45  # A foot that is further than this share from the belt's speed is not on it.
MIN_AGREEMENT = 0.5  # The share of the time that feet are down in which they must be on the belt.


def over_ground(motion: Motion, soles: Sequence[Sole], contacts: Contacts) -> Motion:
    """A clip that walks in place, with its armature carried along so that the ground is still."""
    feet = track_feet(motion, soles)
    belt = belt_velocity(feet)
    if belt.any() and is_even(belt):
        return motion.carried(scaled(-_even_velocity(feet, contacts, belt[0]), motion.seconds))
    return motion.carried(-feet.leg_length * passed(belt, feet.rate))


def belt_velocity(feet: Feet) -> Floats:
    """(frames, 3), in leg lengths a second. Zero unless the body stays on its spot, and its feet take turns
    on ground that passes steadily.

    The belt is even if it can be. That of a clip that turns or stops is as smooth as its pace.
    """
    none = np.zeros((len(feet.pelvis), 3))
    if length(np.ptp(feet.pelvis * LEVEL, axis=0)) > FARTHEST_IN_PLACE * feet.leg_length:
        return none
    velocities, is_down = _steps_of_feet(feet)
    # A runner's foot is down for two or three frames: too few to fit a curve to, but enough for a median.
    even = none + np.median(velocities[is_down], axis=0)
    if _is_walked_on(even, feet, velocities, is_down, agreement=0.9):
        return even
    if np.median(length(velocities[is_down])) < SLOWEST_BELT:
        return none
    pace = feet.smooth(fit_drift(feet, likely_support(feet), DRIFT_SECONDS) * LEVEL, PACE_SECONDS)
    way = passed(pace, feet.rate)
    wanders = length(np.ptp(way - scaled(way[-1], np.linspace(0, 1, len(way))), axis=0)) > MOST_WANDER
    belts = (pace, even) if wanders else (even,)
    return next((it for it in belts if _is_walked_on(it, feet, velocities, is_down, MIN_AGREEMENT)), none)


def is_even(velocities: Floats) -> bool:
    """Whether (frames, 3) are all one."""
    return bool(np.allclose(velocities, velocities[0], rtol=0, atol=1e-6 * length(velocities[0])))


def passed(velocities: Floats, rate: float) -> Floats:
    """(frames, 3): how far a belt has run since the first frame."""
    return np.asarray((np.cumsum(velocities, axis=0) - (velocities + velocities[0]) / 2) / rate)


def _steps_of_feet(feet: Feet) -> tuple[Floats, Flags]:
    """The level velocity (frames - 1, feet, 3) of each foot's lower end, and where that foot is down."""
    heels, balls = (feet.points[:, part : 2 * len(feet.each) : 2] for part in (0, 1))
    heights = np.minimum(heels, balls)[..., 2]
    heights = heights - lower_envelope(heights, feet)
    heights = np.maximum(heights[1:], heights[:-1])
    on_heel = (heels[1:, :, 2] < balls[1:, :, 2] - ON_THE_BELT)[..., None]
    velocities = np.where(on_heel, np.diff(heels, axis=0), np.diff(balls, axis=0)) * LEVEL * feet.rate
    # Keyed feet may skim the floor as they swing, or sink through it. The lowest third of a gait is stance.
    return velocities, heights <= np.clip(
        np.quantile(heights, 0.3, axis=0),
        ON_THE_BELT / 3,
        np.maximum(ON_THE_BELT, np.quantile(heights, 0.15, axis=0)),
    )


def _is_walked_on(belt: Floats, feet: Feet, velocities: Floats, is_down: Flags, agreement: float) -> bool:
    speeds, way = length(belt), float(length(passed(belt, feet.rate)[-1]))
    gone = float(length((feet.pelvis[-1] - feet.pelvis[0]) * LEVEL)) / feet.leg_length
    # Under a dancer whose steps were taken out the ground goes to and fro, and gets nowhere.
    if np.median(speeds) < SLOWEST_BELT or way < max(3 * gone, SHORTEST_WAY, speeds.sum() / feet.rate / 4):
        return False
    misses = length(velocities - belt[1:, None])
    is_on = is_down & (misses < np.maximum(AGREEING * speeds[1:, None], SLOWEST_BELT / 2))
    swings = dot(velocities, unit(belt[1:, None])) < -speeds[1:, None] / 2
    takes_turns = np.count_nonzero(is_on.any(axis=0) & swings.any(axis=0)) >= min(2, len(feet.each))
    return bool(takes_turns and is_on.sum() >= agreement * is_down.sum())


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
