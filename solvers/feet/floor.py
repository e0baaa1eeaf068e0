"""The height of the ground under each stance: a level floor, or a stair."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .. import signals
from ..contacts import Contacts
from ..contacts.soles import Feet, Foot
from ..vectors import Floats
from .settings import Floor, Settings

SMALLEST_STAIR = 0.085  # Leg lengths. Smaller differences between stances are errors of the capture.
FLAT, POINTE = np.radians(15), np.radians(40)
ROCKING = 0.01, 0.04  # Leg lengths of heel below ball: from noise to a real lift.
DRIFT_SECONDS = 1.0


@dataclass(frozen=True)
class Stance:
    """Frames in which some part of one foot is planted, and the height in the world of its ground."""

    foot: int
    frames: slice
    ground: float


def ball_lift(foot: Foot, feet: Feet, toes_from: float = FLAT) -> Floats:
    """(frames,): how far above the ground the ball may be, rocking on the heel or rising on the toes.

    Toes are noisy, so they count only when the foot is tilted by more than `toes_from`.
    """
    on_heel = foot.ball[:, 2] - foot.heel[:, 2]
    on_heel = on_heel * signals.ease(on_heel / feet.leg_length, *ROCKING)
    on_toes = (foot.ball[:, 2] - foot.tip[:, 2]) * signals.ease(_tilt(foot), toes_from, toes_from + 2 * FLAT)
    return np.maximum(on_heel, on_toes)


def flatness(foot: Foot) -> Floats:
    """(frames,), from 0 to 1: how surely the ball of a planted foot is on the ground."""
    return 1 - 0.98 * signals.ease(_tilt(foot), FLAT / 3, 2 * FLAT)


def find_stances(feet: Feet, contacts: Contacts, settings: Settings) -> list[Stance]:
    """Every stance, in order of time, on the ground that the settings give it."""
    stances = _recorded_stances(feet, contacts)
    if settings.floor is Floor.NONE or settings.ground:  # Levelling would hide a recorded ramp.
        return stances
    return _level(stances, feet, settings.floor_height if settings.floor is Floor.HEIGHT else None)


def floor_within(frames: slice, feet: Feet, contacts: Contacts, settings: Settings) -> float:
    """The given floor height for the lowest stances among some frames, which may all be up a stair."""
    if settings.floor is not Floor.HEIGHT:
        return settings.floor_height
    stances = _level(_recorded_stances(feet, contacts), feet, floor=0)
    inside = [
        stance
        for stance in stances
        if frames.start < stance.frames.stop and stance.frames.start < frames.stop
    ]
    return (
        settings.floor_height
        + min(stance.ground for stance in inside)
        - min(stance.ground for stance in stances)
    )


def _recorded_stances(feet: Feet, contacts: Contacts) -> list[Stance]:
    stances = []
    for index, foot in enumerate(feet.each):
        heights, weights = sole_height(foot, feet), flatness(foot)
        for frames in signals.spans(contacts.of(foot.leg.name)):
            stances.append(Stance(index, frames, float(np.average(heights[frames], weights=weights[frames]))))
    return sorted(stances, key=lambda stance: stance.frames.start)


def sole_height(foot: Foot, feet: Feet) -> Floats:
    """(frames,): the height at which a planted foot meets the ground."""
    return foot.ball[:, 2] - ball_lift(foot, feet, POINTE)


def _level(stances: list[Stance], feet: Feet, floor: float | None) -> list[Stance]:
    """Gives one foot's stances on one stair one height, and puts the lowest stair at `floor`, if given.

    Each foot is levelled on its own, because a capture often has one ball higher than the other.
    """
    rises = np.array([feet.each[stance.foot].paw_rise for stance in stances])
    heights = np.array([stance.ground for stance in stances]) - rises
    stairs = _nominal_stairs(heights, SMALLEST_STAIR * feet.leg_length)
    heights = heights - _slow_drift(stances, heights - stairs, feet)
    sides = np.array([stance.foot for stance in stances])
    for stair, side in set(zip(stairs, sides, strict=True)):
        alike = (stairs == stair) & (sides == side)
        heights[alike] = np.median(heights[alike])
    if floor is not None:
        lowest = stairs == stairs.min()
        floor += np.mean([foot.thickness - foot.paw_rise for foot in feet.each]).item()
        heights = np.where(lowest, floor, heights + floor - heights[lowest].mean())
    heights += rises
    return [Stance(stance.foot, stance.frames, float(h)) for stance, h in zip(stances, heights, strict=True)]


def ground_under(foot: int, stances: list[Stance], frames: int) -> Floats:
    """(frames,): the ground under one foot. In a swing it is the lower of the stances around it."""
    own = [stance for stance in stances if stance.foot == foot]
    # Before its first stance and after its last, a foot on stairs may be one more step down.
    step = max((abs(a.ground - b.ground) for a, b in pairwise(own)), default=0)
    ground = np.full(frames, min(stance.ground for stance in stances) - step)
    for stance, following in pairwise(own):
        ground[stance.frames.stop : following.frames.start] = min(stance.ground, following.ground)
    for stance in own:
        ground[stance.frames] = stance.ground
    return ground


def _tilt(foot: Foot) -> Floats:
    return np.arccos(np.clip(foot.up[:, 2], -1, 1))


def _nominal_stairs(heights: Floats, smallest: float) -> Floats:
    """For each height, that of the first stance on the same stair, following the drift on the way."""
    known, stairs, drift = [heights[0]], [], 0.0
    for height in heights:
        nearest = min(known, key=lambda stair: abs(height - drift - stair))
        if abs(height - drift - nearest) < smallest:
            drift += (height - drift - nearest) / 2
        else:
            known.append(nearest := height - drift)
        stairs.append(nearest)
    return np.array(stairs)


def _slow_drift(stances: list[Stance], errors: Floats, feet: Feet) -> Floats:
    """The smooth part of the stances' errors in height, around their median."""
    # Ten bins to a second are plenty for a curve this slow.
    bins = np.array([int(5 * (stance.frames.start + stance.frames.stop) / feet.rate) for stance in stances])
    counts = np.bincount(bins).astype(float)
    means = np.bincount(bins, errors) / np.maximum(counts, 1)
    drift = signals.fit_curve(means, counts, tension=1, stiffness=10 * DRIFT_SECONDS)[bins]
    return np.asarray(drift - np.median(drift))
