"""Finds the pops that even a smooth change can bring out, and asks for a smooth path through them.

A recording's glitches can cancel, as where a knee snaps straight and the foot goes on smoothly.
In another pose they no longer do.
"""

import numpy as np

from ...maths import signals
from ...maths.vectors import Floats
from .constraints import Constraints, Kind, rows_of
from .joints import Joints
from .posture import posture_of

SMOOTHING, MIN_WIDTH = 0.02, 1.0  # Seconds, and frames.
ROUGHER = 1.3  # A path may be so many times as rough as it was,
HARMLESS = 18.0  # and speed up by so many leg lengths a second squared more, as a quick reach does.
# The firmness at a pop's edge and at its middle, times the rate to the fourth, as a kink's own cost is.
LOOSE, FIRM = 1e-4, 1.0


def pop_marks(joints: Joints, change: Floats, rate: float) -> list[Constraints]:
    """For each joint that the `change` (frames, DOFs) makes pop: smooth places for it around there."""
    width, marks = max(SMOOTHING * rate, MIN_WIDTH), []
    heads = posture_of(joints, change).heads
    for joint in range(len(joints)):
        old, new = (it[:, joint] + joints.travel for it in (joints.heads, heads))
        allowed = ROUGHER * signals.roughness(old, 2 * width) + HARMLESS / rate**2
        pops = signals.roughness(new, 0) > allowed
        if pops.any():
            need = signals.envelope(pops.astype(float), 2 * width)
            frames, blurred = np.flatnonzero(need), signals.smooth(new, width)
            # Blurring cuts the corner of a true curve. Putting back the blur of what it took undoes that.
            places = blurred + signals.smooth(new - blurred, width) - joints.travel
            firmness = rate**4 * LOOSE * (FIRM / LOOSE) ** need[frames]
            points = joints.heads[frames, joint]
            marks.append(
                rows_of(Kind.PLACE, joint, frames, firmness=firmness, points=points, places=places[frames])
            )
    return marks
