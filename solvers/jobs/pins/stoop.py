"""The initial guess. An upright back that is pressed down can fold either way, and people stoop."""

import numpy as np

from ...maths import signals
from ...maths.vectors import Floats, transform, zeros
from .constraints import NO_PIN, Constraints, Kind
from .joints import SLIDES, Joints

STOOP = np.radians(50)  # Of the whole spine. Where no pin needs it, the first steps take it out again.
DROPS = (0.03, 0.2)  # Leg lengths: how far down a pin must be for any of it, and for all.


def first_guess(joints: Joints, constraints: Constraints, ease_frames: float) -> Floats:
    """A change (frames, DOFs) that bends the spine forward under pins that pull down."""
    frames, is_spine = len(joints.heads), joints.is_spine
    is_above = joints.moves[is_spine[joints.owners]].any(axis=0)
    rows = (constraints.pins != NO_PIN) & (constraints.kinds == Kind.POSITION) & is_above[constraints.joints]
    directions, drops = constraints.directions[rows], np.zeros(frames)
    ways = transform(directions.swapaxes(1, 2) @ directions, (constraints.places - constraints.points)[rows])
    np.maximum.at(drops, constraints.frames[rows], -ways[:, 2])
    bends = signals.envelope(signals.ease(drops, *DROPS), ease_frames) * STOOP / max(is_spine.sum(), 1)
    vectors = zeros(frames, len(joints), 3)
    vectors[..., 0] = np.outer(bends, is_spine)
    return np.column_stack([np.zeros((frames, SLIDES)), vectors[:, joints.free]])
