"""Finds where the body is in the air: by its recorded height, or else by what its legs do."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import signal

from ...animation.capture_rate import GRAVITY
from ...contacts.drift import lower_envelope
from ...contacts.soles import Feet
from ...contacts.support import MIN_FALL
from ...maths import signals
from ...maths.vectors import LEVEL, Flags, Floats, length

# Lengths are in leg lengths, and times in seconds.
OFF_THE_FLOOR = 0.03
FLIGHT_SECONDS = 0.2, 1.0
SLOWEST_PUSH = 0.6
HELD = 0.3  # Hips that move farther were tracked, and would show a jump.
SEEN_SPEED = 1 / 3  # The share of a flight's speeds that the legs must show. Real ones show about half.
TUCKED, SWUNG = 0.15, 1.5  # A height and a speed that neither noise nor a runner's flight explains.
TOGETHER, TOGETHER_SECONDS = 0.9, 0.15  # The gap between the feet, plus what it changes by in that time.
THRUST = 0.3, 0.8  # Speeds, from that of hips which only straighten up to that of a jump ahead.
UNLOADED = 0.8 * GRAVITY


def recorded_flights(lowest: Floats, feet: Feet) -> Flags:
    """(frames,): where the `lowest` point leaves the floor, and the hips fall as gravity has them."""
    heights, flights = lowest - lower_envelope(lowest, feet), np.zeros(len(lowest), bool)
    falls = -feet.velocity(feet.velocity(feet.pelvis[:, 2], 0.04)) / feet.leg_length
    for span in signals.spans(heights > OFF_THE_FLOOR):
        flights[span] = np.average(falls[span], weights=heights[span] ** 2) > MIN_FALL
    return flights


class Leap(NamedTuple):
    """A flight's `frames`, with the `lifts` (frames,) that the body lacks and its level `velocity` (3,)."""

    frames: slice
    lifts: Floats
    velocity: Floats


def unrecorded_leaps(lowest: Floats, on_feet: Floats, feet: Feet) -> Iterator[Leap]:
    """Yields the jumps that only the legs show, as the hips are held. `lowest` (frames,) is the underside.

    A floor cannot pull, so legs that stop extending as abruptly as gravity slows a body have left it.
    They land where they give way again. The hips get a parabola, at the pace of the push and the landing.
    """
    hips = feet.pelvis / feet.leg_length
    if length(np.ptp(hips, axis=0)) > HELD:
        return
    stance = hips[:, 2] - lowest
    rises, recorded = (np.gradient(it) * feet.rate for it in (stance, hips[:, 2]))
    falls = -np.gradient(rises) * feet.rate
    strides = np.gradient(hips[:, None] - feet.points, axis=0) * feet.rate * LEVEL
    paces = strides[np.arange(len(hips)), feet.points[..., 2].argmin(axis=1)]
    pushes = signal.find_peaks(rises * on_feet, SLOWEST_PUSH)[0]
    landings = signal.find_peaks(-rises * on_feet, SLOWEST_PUSH / 2)[0]
    # In a run, the lowest foot changes in the air, which looks like a push.
    gap = (feet.each[0].ankle - feet.each[-1].ankle) / feet.leg_length
    are_together, landed = length(gap) + TOGETHER_SECONDS * length(feet.velocity(gap)) < TOGETHER, 0
    for push in (it for it in pushes if it >= landed):
        seconds, speeds = (landings - push) / feet.rate, rises[push] - rises[landings]
        fits = (seconds >= FLIGHT_SECONDS[0]) & (seconds <= FLIGHT_SECONDS[1])
        fits &= recorded[push] - recorded[landings] < speeds / 2
        suits = (
            fits & (are_together[push] | are_together[landings]) & (speeds > SEEN_SPEED * GRAVITY * seconds)
        )
        suits &= -rises[landings] > SLOWEST_PUSH
        # The last that suits, since a tuck in the air looks like a landing too.
        landing = max(landings[suits], default=0)
        if aloft := _surely_aloft(stance[push:], rises[push], strides[push:], are_together[push:], feet.rate):
            fits &= (landings >= push + aloft) & (speeds > SEEN_SPEED / 2 * GRAVITY * seconds)
            landing = max(landing, min(landings[fits], default=0))
        if landing and falls[push:landing].max() > UNLOADED:
            frames, times = slice(push, landing + 1), np.arange(landing - push + 1) / feet.rate
            arc = np.linspace(stance[push], stance[landing], len(times)) + GRAVITY / 2 * times * times[::-1]
            pace = (paces[push] + paces[landing]) / 2
            pace *= signals.ease(length(pace), *THRUST)
            yield Leap(frames, np.maximum(arc - stance[frames], 0), pace)
            landed = landing


def _surely_aloft(stance: Floats, rise: float, strides: Floats, are_together: Flags, rate: float) -> int:
    """For how many frames after a push the legs do what none could on a floor, or 0.

    They shorten faster than the hips can fall, or both swing ahead faster than friction could stop the body.
    `stance` (frames,) is the hips' height over the feet, and `strides` (frames, points, 3) their velocity.
    """
    times = np.arange(min(len(stance), round(FLIGHT_SECONDS[1] * rate / 2))) / rate
    clearances = stance[0] + rise * times - GRAVITY / 2 * times**2 - stance[: len(times)]
    swings = length(strides[: len(times)] - strides[0]).min(axis=1) - GRAVITY * times
    swings *= np.logical_and.accumulate(are_together[: len(times)])
    if clearances.max() < TUCKED and swings.max() < SWUNG:
        return 0
    return int(np.flatnonzero((clearances > 0) | (swings > 0))[-1])
