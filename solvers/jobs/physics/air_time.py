"""Retimes each jump to the air time that its new height needs."""

from collections.abc import Sequence

import numpy as np

from ...contacts.flight import MIN_FRAMES
from ...maths import signals
from ...maths.vectors import Floats
from .subject import Subject

MIN_JUMP_SECONDS = 0.2  # Seconds. A shorter flight is a running step.


def jumps_among(subject: Subject, flights: Sequence[slice]) -> list[slice]:
    """The flights that are long enough to be jumps, and lie within the clip's own frames and one shot."""
    own, shortest = subject.own, MIN_JUMP_SECONDS * subject.motion.rate
    return [
        flight
        for flight in flights
        if flight.stop - flight.start >= shortest
        and any(
            max(shot.start, own.start) < flight.start and flight.stop < min(shot.stop, own.stop)
            for shot in subject.shots
        )
    ]


def frames_for_height(subject: Subject, jumps: Sequence[slice], factor: float) -> Floats:
    """The fractional source frame for each new frame, with jumps `factor` times as high.

    Outside the jumps they are whole frames, so that nothing there is resampled.
    """
    parts, done = [], subject.own.start
    for jump in jumps:
        steps = jump.stop - jump.start - 1
        climb = float(subject.momenta.centre[jump.stop - 1, 2] - subject.momenta.centre[jump.start, 2])
        seconds = air_time(steps / subject.motion.rate, climb, factor, subject.body.gravity)
        aloft = jump.start + _warp(steps, round(seconds * subject.motion.rate))
        # After a single frame on the ground, this jump's first frame is the last of the one before.
        parts += [np.arange(done, jump.start), aloft[1:] if jump.start < done else aloft]
        done = jump.stop
    return np.asarray(np.concatenate([*parts, np.arange(done, subject.own.stop)]) - subject.own.start, float)


def air_time(seconds: float, climb: float, factor: float, gravity: float) -> float:
    """A flight's seconds if it lands `climb` higher and peaks `factor` times as far above its higher end."""
    speed = abs(climb) / seconds - gravity * seconds / 2  # Upward, at the higher end.
    if speed >= 0:  # It only rises, or only drops.
        return seconds
    peak = factor * speed**2 / (2 * gravity)
    return float(np.sqrt(2 * peak / gravity) + np.sqrt(2 * (peak + abs(climb)) / gravity))


def _warp(old: int, new: int) -> Floats:
    """A time warp (new + 1,) from 0 to `old`. It starts and ends at the old speed, so limbs do not jerk."""
    new = max(new, MIN_FRAMES)
    if new <= old:
        steps = np.arange(new + 1.0)
        return steps + (old - new) * signals.ease(steps, 0, new)
    fine = np.linspace(0, old, 16 * new)
    return np.interp(np.arange(new + 1), fine + (new - old) * signals.ease(fine, 0, old), fine)
