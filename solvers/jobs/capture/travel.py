"""Rebuilds the root's path from the steps: whatever bears the body is on the floor, and still."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.spatial import distance

from ...animation import Motion, moved
from ...animation.capture_rate import GRAVITY
from ...character import Character
from ...contacts.drift import fit_drift, likely_support
from ...contacts.floor import SMALLEST_STAIR
from ...contacts.lock.root import find_root
from ...contacts.sole_fitting import fit_soles
from ...contacts.soles import Feet, track_feet
from ...contacts.treadmill import passed
from ...maths import signals
from ...maths.vectors import LEVEL, TINY, UP, Floats, length, scaled
from .flights import OFF_THE_FLOOR, TUCKED, Leap, recorded_flights, unrecorded_leaps
from .floor import STRAIGHT, STRIDE_SECONDS, lowest_of_body
from .pace import pace_of

# Lengths are in leg lengths, and times in seconds.
STILL, STILL_SHARE = 0.035, 0.08  # A foot is still under this speed, plus this share of the body's.
OFF_PIVOT = 0.05  # How far from the ball or the tip a foot may really pivot.
SPIN = 2.0, 4.0  # Radians a second, from a turn that is stepped to one on the spot.
HEIGHT_SECONDS, PATH_SECONDS = 0.03, 0.07
SWINGING = 0.8  # The speed over the ground at which a low foot counts half as a support.
OUTRUN = 0.2, 0.6  # Speeds, from what a depth sensor's legs err by to travel that is really missing.
WILD = 5 * GRAVITY
RESTING, RESTING_SECONDS = 0.35, 0.3  # A speed under which a foot rests, if it stays so for this long.
MAX_FOOTPRINTS = 1000
FOOTPRINT, LADDER = 0.2, 0.7  # The width of one place, and a rise in one that is no drift.
LYING = 0.45  # The hips' height over the feet.


def is_sound(feet: Feet) -> bool:
    """Whether the root agrees with the steps, as in a studio: in each step, some foot is really still."""
    tips = feet.smooth(np.stack([foot.tip for foot in feet.each], axis=1)) / feet.leg_length
    stillest = length(np.diff(np.hstack([feet.points, tips]), axis=0)).min(axis=1) * feet.rate
    # A body that spins does so on a point that the skeleton may not have, above all without toes.
    across = feet.each[0].hip - feet.each[-1].hip
    spins = np.abs(feet.velocity(np.unwrap(np.arctan2(across[:, 1], across[:, 0])), 0.1))[1:]
    stillest -= OFF_PIVOT * spins * signals.ease(spins, *SPIN)
    pace = length(feet.velocity(feet.pelvis, 0.1))[1:] / feet.leg_length
    speeds = ndimage.uniform_filter1d(stillest, feet.window(0.07)) / (STILL + STILL_SHARE * pace)
    speeds = ndimage.minimum_filter1d(speeds, feet.window(STRIDE_SECONDS))
    is_up = feet.pelvis[1:, 2] / feet.leg_length - feet.points[1:, :, 2].min(axis=1) > LYING
    # A pirouette or a skid takes a moment, and a capture's error lasts.
    return bool(not is_up.any() or (np.quantile(speeds[is_up], (0.5, 0.8)) < (1, 2)).all())


def has_two_floors(feet: Feet) -> bool:
    """Whether the body stands at two heights in one place, as under a tracker's drift and on no stairs."""
    frames, lowest = np.arange(len(feet.pelvis)), feet.points[..., 2].argmin(axis=1)
    points, steps = feet.points[frames, lowest], np.gradient(feet.points, axis=0)[frames, lowest]
    stands = (length(steps) * feet.rate < RESTING) & (
        feet.pelvis[:, 2] / feet.leg_length - points[:, 2] > STRAIGHT[0]
    )
    points = points[ndimage.binary_opening(stands, np.ones(feet.window(RESTING_SECONDS), bool))]
    if not len(points) or np.ptp(points[:, 2]) > LADDER:
        return False
    points = points[:: 1 + len(points) // MAX_FOOTPRINTS]
    are_together = distance.pdist(points[:, :2]) < FOOTPRINT
    return bool((are_together & (distance.pdist(points[:, 2:]) > 1.5 * SMALLEST_STAIR)).any())


def grounded(motion: Motion, body: Character) -> Motion:
    """Moves the root so that the body stands on Z = 0, and the feet that bear it stay where they are."""
    soles = fit_soles(motion, body.legs)
    root, feet = find_root(motion, body.legs, correct_path=True), track_feet(motion, soles)
    assert root.pelvis is not None and root.travel is not None
    if _is_wild(feet):
        motion = moved(motion, root.travel, feet.pelvis[0] - feet.pelvis)
        feet = track_feet(motion, soles)
    size, of_feet = feet.leg_length, feet.points[..., 2].min(axis=1)
    lowest = np.minimum(of_feet, lowest_of_body(motion, body) / size)
    on_floor, on_feet = ~recorded_flights(lowest, feet), 1 - signals.ease(of_feet - lowest, 0.05, 0.2)
    leaps, lifts = list(unrecorded_leaps(lowest, on_feet, feet)), np.zeros(len(motion))
    for leap in leaps:
        lifts[leap.frames] = leap.lifts
    stands = on_floor * on_feet * (lifts < OFF_THE_FLOOR)

    def lowered(weights: Floats) -> Motion:
        width = HEIGHT_SECONDS * feet.rate
        floor = signals.fit_curve(
            lowest - lifts, weights * on_floor + TINY, tension=width / 2, stiffness=width
        )
        floor -= signals.envelope(np.maximum(floor - lowest - OFF_THE_FLOOR, 0), width)
        return moved(motion, root.pelvis or 0, scaled(UP, -floor * size))

    flat = lowered(np.ones(len(motion)))
    level = track_feet(flat, soles)
    # The fine fit trusts only feet that hardly accelerate, so a run that the root lacks has to come first.
    drift = _missing_pace(level, stands)
    paced = track_feet(moved(flat, root.travel, -size * passed(drift, feet.rate)), soles)
    drift += fit_drift(paced, likely_support(paced) * stands[:, None], PATH_SECONDS) * LEVEL
    # Where no foot bears the body for long, nothing shows an error, and the recorded path is kept.
    drift = scaled(drift, signals.envelope(on_feet, STRIDE_SECONDS * feet.rate / 2))
    drift = _in_flight(drift, leaps, level)
    # A run that was captured with its hips held still has no flights, but for its feet all being fast.
    slips = length(np.gradient(level.points, axis=0) * LEVEL * feet.rate - drift[:, None])
    slips = np.where(level.points[..., 2] < (of_feet - lowest + 4 * OFF_THE_FLOOR)[:, None], slips, np.inf)
    bears = np.maximum(1 / (1 + (slips.min(axis=1) / SWINGING) ** 4), signals.ease(of_feet - lowest, 0, 0.05))
    return moved(lowered(np.maximum(bears, lifts > 0)), root.travel, -size * passed(drift, feet.rate))


def _missing_pace(feet: Feet, stands: Floats) -> Floats:
    """(frames, 3), in leg lengths a second: the ground's velocity where the steps outrun the root."""
    hips = feet.pelvis / feet.leg_length
    recorded = np.gradient(hips, axis=0) * feet.rate * LEVEL
    pace = pace_of(feet.points - hips[:, None], UP, stands, feet.rate)
    shares = signals.ease(feet.smooth(length(pace) - length(recorded), 0.1), *OUTRUN)
    return scaled(recorded - pace, signals.envelope(shares, STRIDE_SECONDS * feet.rate / 2))


def _in_flight(drift: Floats, leaps: Sequence[Leap], feet: Feet) -> Floats:
    """The `drift` (frames, 3), changed so that the hips keep their velocity throughout each leap."""
    paces = np.gradient(feet.pelvis, axis=0) * feet.rate / feet.leg_length * LEVEL - drift
    changes = np.zeros_like(drift)
    # The steps around a low one tell its pace better.
    for leap in (it for it in leaps if it.lifts.max() > TUCKED):
        changes[leap.frames] = paces[leap.frames] - leap.velocity
    return drift + signals.smooth(changes, HEIGHT_SECONDS * feet.rate)


def _is_wild(feet: Feet) -> bool:
    """Whether the hips often accelerate as no body can, so that their recorded path is of no use."""
    accelerations = length(feet.velocity(feet.velocity(feet.pelvis, 0.04))) / feet.leg_length
    return signals.quantile(accelerations, 0.9) > WILD
