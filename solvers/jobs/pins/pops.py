"""Finds the pops that even a smooth change can expose, and constrains those joints to smoothed paths.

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
HARMLESS = 18.0  # and accelerate by so many leg lengths a second squared more, as a quick reach does.
# The weight at a pop's edge and at its middle. It is scaled by rate⁴, as the smoothness cost of a kink is.
LOOSE, FIRM = 1e-4, 1.0


def pop_constraints(joints: Joints, change: Floats, rate: float) -> list[Constraints]:
    """Constraints to a smoothed path, around each pop that the `change` (frames, DOFs) gives a joint."""
    width, constraints = max(SMOOTHING * rate, MIN_WIDTH), []
    heads = posture_of(joints, change).heads
    for joint in range(len(joints)):
        old, new = (it[:, joint] + joints.travel for it in (joints.heads, heads))
        allowed = ROUGHER * signals.roughness(old, 2 * width) + HARMLESS / rate**2
        pops = signals.roughness(new, 0) > allowed
        if pops.any():
            need = signals.envelope(pops.astype(float), 2 * width)
            frames, blurred = np.flatnonzero(need), signals.smooth(new, width)
            # Smoothing cuts the corner of a true curve. Adding back the smoothed residual undoes that.
            places = blurred + signals.smooth(new - blurred, width) - joints.travel
            firmness = rate**4 * LOOSE * (FIRM / LOOSE) ** need[frames]
            points = joints.heads[frames, joint]
            constraints.append(
                rows_of(Kind.POSITION, joint, frames, firmness=firmness, points=points, places=places[frames])
            )
    return constraints
