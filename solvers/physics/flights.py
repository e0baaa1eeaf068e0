"""Tells a true flight from a stretch in which no contact happens to be known."""

import numpy as np

from .. import signals
from ..vectors import Flags, Floats, Indices
from .subject import Subject

# Lengths are in leg lengths, and times in seconds.
CLEARANCE, HIGH = 0.025, 0.15  # Of the lowest foot, above where it left the ground or meets it.
SHORTEST, FEWEST_FRAMES, LONGEST = 0.08, 3, 3.0
LEAST_FALL, LEAST_FLOAT = 0.45, 0.05  # Shares of gravity. Only a high and long flight may be a floating one.
SHORTEST_FLOAT = 0.3


def find_flights(subject: Subject, borne: Flags, lowest: Floats) -> Flags:
    """(frames,): where the body is not `borne`, its `lowest` foot is clear of the ground, and it falls."""
    airborne, rate = np.zeros(len(borne), bool), subject.motion.rate
    heights = lowest / subject.feet.leg_length
    for shot in subject.shots:
        for gap in signals.spans(~borne[shot]):
            start, stop = shot.start + gap.start, shot.start + gap.stop
            sides = [heights[side] for side in (start - 1, stop) if shot.start <= side < shot.stop]
            if not sides:
                continue
            frames = start + _off_the_ground(heights[start:stop], sides, start > shot.start, stop < shot.stop)
            for piece in np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1):
                if max(SHORTEST * rate, FEWEST_FRAMES) <= len(piece) <= LONGEST * rate:
                    may_float = (
                        heights[piece].max() > min(sides) + HIGH and len(piece) > SHORTEST_FLOAT * rate
                    )
                    airborne[piece] = _fall(subject, piece) > (LEAST_FLOAT if may_float else LEAST_FALL)
    return airborne


def _off_the_ground(heights: Floats, sides: list[float], takes_off: bool, lands: bool) -> Indices:
    """The places in a gap at which the feet have left the first side's level, and not come to the last's."""
    is_clear = heights > min(sides) + CLEARANCE
    if takes_off:
        is_clear &= np.logical_or.accumulate(np.abs(heights - sides[0]) > CLEARANCE)
    if lands:
        is_clear &= np.logical_or.accumulate(np.abs(heights - sides[-1])[::-1] > CLEARANCE)[::-1]
    return np.flatnonzero(is_clear)


def _fall(subject: Subject, frames: Indices) -> float:
    """The downward acceleration of the centre of mass, over gravity."""
    seconds = np.arange(len(frames)) / subject.motion.rate
    return float(-2 * np.polyfit(seconds, subject.momenta.centre[frames, 2], 2)[0] / subject.body.gravity)
