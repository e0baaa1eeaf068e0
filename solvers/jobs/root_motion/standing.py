"""Finds when a body stands. Only steps count as travel: over feet that stay put, the hips merely sway."""

import numpy as np

from ...maths import signals
from ...maths.vectors import Flags, Floats, length, to_plane

# Lengths are in leg lengths, and times in seconds.
MIN_WALK_SPEED, MAX_CREEP = 0.25, 0.025  # Speeds: of the hips, and of a foot that counts as planted.
SAME_POSITION, MAX_STRAY, MAX_LUNGE = 0.15, 0.25, 0.75
MIN_STAND = 1.0  # Longer than both feet are down in a slow walk.
SETTLING, SPEED_SMOOTHING = 0.35, 0.1
LOOKS_PER_SECOND = 10
# A pelvis twists so far from side to side over planted feet, whose line turns by no more than the second.
MAX_TWIST, SAME_HEADING = np.radians(120), np.radians(15)


def speeds_of(hips: Floats, rate: float) -> Floats:
    """(frames - 1,): the speed along a smoothed path (frames, 2)."""
    return length(np.diff(signals.smooth(hips, SPEED_SMOOTHING * rate), axis=0)) * rate


def stays_put(hips: Floats, feet: Floats, rate: float) -> bool:
    """Whether a shot has no travel, by the XY paths of its hips (frames, 2) and feet (frames, n, 2).

    It lunges and comes back, or else the hips or a foot stay put, as the hips do on a treadmill.
    That holds for a piece of a stride too, but there the hips come in or go out at speed.
    """
    if len(hips) < 2:
        return True
    gone = length(hips - hips[0])
    comes_back = gone.max() < MAX_LUNGE and length(feet[-1] - feet[0]).max() < SAME_POSITION
    pace = min(gone[-1] * rate / (len(hips) - 1), speeds_of(hips, rate)[[0, -1]].max() / 2)
    return bool((comes_back or _is_anchored(hips, feet)[-1]) and pace < MIN_WALK_SPEED)


def find_stands(hips: Floats, feet: Floats, rate: float) -> list[slice]:
    """The stretches without travel, with time between them to get from one to the next."""
    if stays_put(hips, feet, rate):
        return [slice(0, len(hips))]
    step, margin = max(1, round(rate / LOOKS_PER_SECOND)), max(1, round(SETTLING * rate))
    is_slow = np.pad(speeds_of(hips, rate) < MIN_WALK_SPEED, (0, 1), mode="edge")
    stands, start = [], 0
    while start < len(hips):
        stop = _last_return(hips, feet, start, round(MIN_STAND * rate)) + 1 if is_slow[start] else start
        # The hips set off before the first foot does.
        stop = start + int(np.flatnonzero(is_slow[start:stop]).max(initial=0)) + 1
        first = start + margin if start > margin else 0
        stand = slice(first, stop - margin if stop < len(hips) - margin else len(hips))
        if stop - start > MIN_STAND * rate and _makes_no_headway(hips[stand], feet[stand], rate):
            stands.append(stand)
            start = stop
        else:
            start += step
    return stands


def only_twists(headings: Floats, feet: Floats) -> bool:
    """Whether a standing body's `headings` (frames,) only twist over its feet, with no spin or turn."""
    first, last = to_plane(feet[[0, -1], 0] - feet[[0, -1], 1])
    return bool(np.ptp(headings) < MAX_TWIST and abs(np.angle(last * first.conjugate())) < SAME_HEADING)


def held_still(track: Floats, stands: list[slice], values: Floats, width: float) -> Floats:
    """Holds `track` (frames, ...) at these `values` in the `stands`, blending over about `width` frames."""
    offsets, known = np.zeros_like(track), np.zeros(len(track), bool)
    for stand, value in zip(stands, values, strict=True):
        offsets[stand], known[stand] = value - track[stand], True
    return track + np.where(known, offsets.T, signals.bridge(offsets, known, width).T).T if stands else track


def _is_anchored(hips: Floats, feet: Floats) -> Flags:
    """(frames,): whether the hips or a foot have stayed near their first position so far."""
    points = np.concatenate([hips[:, None], feet], axis=1)
    return np.asarray(np.maximum.accumulate(length(points - points[0])).min(axis=1) < MAX_STRAY)


def _last_return(hips: Floats, feet: Floats, start: int, window: int) -> int:
    """The last frame with all feet where they were on `start`, if the body has gone nowhere meanwhile."""
    while True:  # The window doubles, so that the search is linear in the clip's length.
        seen = slice(start, start + (window := 2 * window + 1))
        anchored = _is_anchored(hips[seen], feet[seen])
        if not anchored[-1] or seen.stop >= len(hips):
            are_back = length(feet[seen] - feet[start]).max(axis=1) < SAME_POSITION
            return start + int(np.flatnonzero(anchored & are_back)[-1])


def _makes_no_headway(hips: Floats, feet: Floats, rate: float) -> bool:
    """Whether hips and feet stay put, unlike in a very slow walk's double support or in a glide."""
    seconds = len(hips) / rate
    gone, crept = length(hips[-1] - hips[0]), length(feet[-1] - feet[0]).min()
    return bool(gone < MIN_WALK_SPEED / 2 * seconds and crept < MAX_CREEP * max(seconds, MIN_STAND))
