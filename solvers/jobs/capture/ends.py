"""Finds the frames at a clip's ends that are no part of the performance."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...animation import Motion, shots
from ...animation.capture_rate import GRAVITY
from ...character import Character
from ...maths.vectors import Floats, length, reject, unit
from .body import limb_joints, trunk_line

# Speeds are in leg lengths a second.
STOP_SECONDS = 0.1, 0.25  # A tracker's filter stops at once, or as the joints leave the picture one by one.
BRAKING = 0.8 * GRAVITY  # Feet slip before they brake so hard.
FROZEN, MOSTLY_FROZEN = 0.1, 0.02  # Of the speed before the stop: the joints' highest, and their median.
RUNNING = 4.0
FALLEN = 0.5  # The cosine of the trunk's angle to its usual direction. A fall ends abruptly too.


class Performance(NamedTuple):
    """The `frames` to repair. Outside them are `lead` calibration poses, and `held` poses of a tracker."""

    frames: slice
    lead: int = 0
    held: int = 0


def find_performance(motion: Motion, body: Character, drops_held: bool = True) -> Performance:
    """Leaves out a leading calibration pose and, if it `drops_held`, the poses that a tracker only held."""
    first = shots(motion, body.legs)[0].stop
    lead = first if first <= 2 else 0
    head, tail = _held_poses(motion[lead:], body) if drops_held and len(motion) > lead + 1 else (0, 0)
    return Performance(slice(lead + head, len(motion) - tail), lead, head + tail)


def _held_poses(motion: Motion, body: Character) -> tuple[int, int]:
    """How many frames at the start and at the end hold a pose, as a tracker does that lacks its person.

    Such a pose begins in mid-stride, with no braking. The frames in which the body comes to it count too.
    """
    steps, trunk = np.diff(limb_joints(motion, body), axis=0) * motion.rate, trunk_line(motion, body)
    up, speeds = unit(trunk.mean(axis=0)), length(steps).mean(axis=(1, 2))
    # The hips show the travel, or else both feet do. A landing may well be abrupt, so it does not count.
    legs, is_up = reject(steps[:, :2], up), trunk @ up > FALLEN
    travel = np.maximum(length(legs[:, :, 0].mean(axis=1)), length(legs[:, :, 2]).min(axis=1))
    head, tail = (
        max(_held(travel[::way], speeds[::way], seconds, motion.rate) for seconds in STOP_SECONDS)
        for way in (-1, 1)
    )
    head, tail = head * bool(is_up[0]), tail * bool(is_up[-1])
    return (head, tail) if len(motion) - head - tail > 2 * STOP_SECONDS[1] * motion.rate else (0, 0)


def _held(travel: Floats, speeds: Floats, seconds: float, rate: float) -> int:
    """How many of these steps (frames - 1,), at the end, are a stop within `seconds` and then a freeze."""
    stop, highest = max(round(seconds * rate), 1), np.maximum.accumulate(speeds[::-1])[::-1]
    # The travel must have lasted, as a cut's does not.
    lasting = max(round(STOP_SECONDS[1] * rate), 2)
    windows = sliding_window_view(np.pad(travel, (stop + lasting - 1, 0)), lasting)[: len(travel)]
    before = np.minimum(np.quantile(windows, 0.3, axis=1), RUNNING)  # Beside a wild root, all seems frozen.
    starts = np.flatnonzero((before > BRAKING * seconds) & (highest < FROZEN * before))
    if not len(starts) or len(speeds) - starts[0] < STOP_SECONDS[1] * rate:
        return 0
    start = int(starts[0])
    return len(speeds) - start + stop if np.median(speeds[start:]) < MOSTLY_FROZEN * before[start] else 0
