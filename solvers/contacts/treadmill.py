"""Estimates the treadmill of an in-place clip: the velocity of the ground under its planted feet."""

from collections.abc import Callable, Sequence

import numpy as np

from ..animation import Motion
from ..maths import signals
from ..maths.signals import between_frames
from ..maths.vectors import LEVEL, Flags, Floats, dot, length, scaled, unit
from .curves import Contacts
from .drift import lower_envelope
from .soles import Feet, Sole, track_feet

# Lengths are in leg lengths, and times in seconds.
SLOWEST_TREADMILL, MIN_DISTANCE = 0.12, 0.3
FARTHEST_IN_PLACE = 2.0
MAX_WANDER = 0.3  # How far the body may stray on a constant treadmill before a varying one is fitted.
PACE_SECONDS = 0.5
ON_THE_TREADMILL = 0.03  # Above the floor.
LAGGING = 0.15  # The share of a plant, at each end, in which the foot is still landing or already lifting.
AGREEING = 0.4  # The share of the treadmill's speed that tells a foot on it from one that is not.
MAX_REFINEMENT = 0.2  # A share of its speed. A sprinter's plants are a step or two, and little to go by.
MAX_VEER = np.radians(30)
MIN_AGREEMENT = 0.45  # The share of the time that a foot is down in which it must be on the treadmill.


def over_ground(motion: Motion, soles: Sequence[Sole], contacts: Contacts) -> Motion:
    """Returns an in-place clip with its armature translated so that the ground is still. Others are kept."""
    feet = track_feet(motion, soles)
    planted = [contacts.of(foot.leg.name) for foot in feet.each]
    treadmill = refined_treadmill(feet, planted, treadmill_velocity(feet), np.mean)
    return motion.carried(-feet.leg_length * passed(treadmill, feet.rate))


def treadmill_velocity(feet: Feet) -> Floats:
    """(frames, 3): the treadmill's velocity in leg lengths a second, or zero if the clip has none.

    It has one if the body stays in place while its feet alternate on steadily passing ground. The velocity is
    constant if that fits, and a smooth curve for a clip that turns or stops.
    """
    none = np.zeros((len(feet.pelvis), 3))
    if length(np.ptp(feet.pelvis * LEVEL, axis=0)) > FARTHEST_IN_PLACE * feet.leg_length:
        return none
    velocities, is_down = feet.smooth(_lower_ends(feet)), _down(feet)
    if np.median(length(velocities[is_down])) < SLOWEST_TREADMILL:
        return none
    # A runner's foot is down for two or three frames, which is enough for a median.
    even, pace = none + np.median(velocities[is_down], axis=0), _pace(feet, velocities, is_down)
    path = passed(pace, feet.rate)
    wanders = length(np.ptp(path - scaled(path[-1], np.linspace(0, 1, len(path))), axis=0)) > MAX_WANDER
    misses = [np.median(length(velocities - it[1:, None])[is_down]) for it in (pace, even)]
    varies = wanders and misses[0] < misses[1] and len(pace) > 4 * PACE_SECONDS * feet.rate
    treadmill = pace if varies else even
    return treadmill if _is_walked_on(treadmill, feet, velocities, is_down) else none


def refined_treadmill(
    feet: Feet, planted: Sequence[Flags], treadmill: Floats, average: Callable[..., Floats]
) -> Floats:
    """Refits a `treadmill` to the middle of each foot's plants (frames,). It is exact once they hold.

    As the `average`, the mean shares the feet's disagreement among them, and the median shows the odd one.
    """
    if not treadmill.any():
        return treadmill
    velocities = _lower_ends(feet)
    is_down, paces = np.zeros(velocities.shape[:2], bool), []
    for index, flags in enumerate(planted):
        for plant in (it for it in signals.spans(flags) if it.stop - it.start > 1):
            margin = int(LAGGING * (plant.stop - plant.start - 1))
            steps = slice(plant.start + margin, plant.stop - 1 - margin)
            is_down[steps, index] = True
            # A plant that is too short to trim still has its landing in it.
            pace = (average if margin else np.median)(velocities[steps, index], axis=0)
            paces += [pace] * (steps.stop - steps.start)
    if not paces:
        return treadmill
    if is_even(treadmill):
        change = average(paces, axis=0) - treadmill[0]
        max_change = MAX_REFINEMENT * float(length(treadmill[0]))
        return treadmill + unit(change) * min(float(length(change)), max_change)
    return _pace(feet, velocities, is_down, PACE_SECONDS / 3)


def is_even(velocities: Floats) -> bool:
    """Whether `velocities` (frames, 3) are constant."""
    return bool(np.allclose(velocities, velocities[0], rtol=0, atol=1e-6 * length(velocities[0])))


def passed(velocities: Floats, rate: float) -> Floats:
    """(frames, 3): the treadmill's displacement since the first frame, by the trapezoid rule."""
    return np.asarray((np.cumsum(velocities, axis=0) - (velocities + velocities[0]) / 2) / rate)


def _lower_ends(feet: Feet) -> Floats:
    """(frames - 1, feet, 3): the horizontal velocity of each foot's ball, or its heel while it is on that."""
    steps = []
    for foot in feet.each:
        on_heel = between_frames(foot.ball[:, 2] - foot.heel[:, 2]) > ON_THE_TREADMILL * feet.leg_length / 3
        steps.append(np.where(on_heel[:, None], np.diff(foot.heel, axis=0), np.diff(foot.ball, axis=0)))
    return np.asarray(np.stack(steps, axis=1) * LEVEL * feet.rate / feet.leg_length)


def _down(feet: Feet) -> Flags:
    """(frames - 1, feet): where each foot is about at its lowest."""
    heights = np.minimum(*(feet.points[:, part : 2 * len(feet.each) : 2, 2] for part in (0, 1)))
    highest = lower_envelope(heights.min(axis=1), feet)[:, None] + 2 * ON_THE_TREADMILL
    heights = heights - np.minimum(lower_envelope(heights, feet), highest)
    heights = np.maximum(heights[1:], heights[:-1])
    # Keyed feet may skim the floor as they swing, or sink through it. The lowest third of a gait is stance.
    highest_down = np.clip(np.quantile(heights, 0.3, axis=0), ON_THE_TREADMILL / 3, ON_THE_TREADMILL)
    return np.asarray(heights <= np.maximum(highest_down, np.quantile(heights, 0.15, axis=0)))


def _pace(feet: Feet, velocities: Floats, is_down: Flags, seconds: float = PACE_SECONDS) -> Floats:
    """(frames, 3): a robust, smooth fit to the velocities of the feet that are down."""
    weights, width = is_down.astype(float), seconds * feet.rate
    for _ in range(3):
        total = weights.sum(axis=1)
        mean = scaled(scaled(velocities, weights).sum(axis=1), 1 / np.maximum(total, 1e-12))
        pace = signals.fit_curve(mean, total / total.mean(), tension=width / 2, stiffness=width)
        scale = np.maximum(AGREEING * length(pace), SLOWEST_TREADMILL)[:, None]
        weights = is_down / (1 + (length(velocities - pace[:, None]) / scale) ** 2) ** 2
    return np.asarray(np.concatenate([pace[:1], between_frames(pace), pace[-1:]]))


def _is_walked_on(treadmill: Floats, feet: Feet, velocities: Floats, is_down: Flags) -> bool:
    """Whether the ground gets somewhere, and most of the feet both ride it and swing against it."""
    speeds, distance = length(treadmill), float(length(passed(treadmill, feet.rate)[-1]))
    gone = float(length((feet.pelvis[-1] - feet.pelvis[0]) * LEVEL)) / feet.leg_length
    # Under a dancer whose steps were taken out the ground goes to and fro, and gets nowhere.
    min_distance = max(3 * gone, MIN_DISTANCE, speeds.sum() / feet.rate / 4)
    if np.median(speeds) < SLOWEST_TREADMILL or distance < min_distance:
        return False
    # Keyed feet go at paces of their own, but all one way.
    along, min_speed = dot(velocities, unit(treadmill[1:, None])), AGREEING * speeds[1:, None]
    is_on = is_down & (along > np.maximum(min_speed, np.cos(MAX_VEER) * length(velocities)))
    rides, swings = is_on.sum(axis=0) >= MIN_AGREEMENT * is_down.sum(axis=0), (along < -min_speed).any(axis=0)
    return bool((rides & swings).mean() > 2 / 3)
