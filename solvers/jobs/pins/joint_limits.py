"""Joint limits, as one-sided springs that push only once an angle has passed them."""

from typing import NamedTuple

import numpy as np

from ...maths.vectors import Flags, Floats
from .equations import Equations
from .joints import SLIDES, Joints
from .posture import Posture

LIMIT = 1e7  # The weight of a joint limit, for errors in radians.
# Soft limits, as share of the range at each end: weight. A joint stiffens before it hits its hard limit.
CUSHIONS = {0.15: 100.0, 0.07: 2e4}
ARCHING = 8  # How many times more it costs to arch the back than to stoop.


class JointLimits(NamedTuple):
    """One-sided bounds at `places` (bounds, frames, joints, 3). `sides` is -1 for lower, 1 for upper."""

    places: Floats
    sides: Floats
    firmness: Floats

    def passed(self, angles: Floats) -> Flags:
        return np.asarray((angles - self.places) * self.sides > 0)


def joint_limits_of(joints: Joints) -> JointLimits:
    """The hard and soft limits. Soft limits widen to the recorded angles, so the recording costs nothing."""
    is_limited = joints.free & np.isfinite(joints.lowest)
    lowest, highest = (np.where(is_limited, it, 0) for it in (joints.lowest, joints.highest))
    walls = [(lowest, -1, LIMIT), (highest, 1, LIMIT)]
    for share, firmness in CUSHIONS.items():
        walls.append((np.minimum(lowest + share * (highest - lowest), joints.angles), -1, firmness))
        walls.append((np.maximum(highest - share * (highest - lowest), joints.angles), 1, firmness))
    arching = np.zeros(joints.spreads.shape)
    arching[joints.is_spine, 0] = ARCHING * joints.spreads[joints.is_spine, 0] ** -2
    places, sides, firm = zip(*walls, (joints.angles, -1, arching), strict=True)
    limited = np.array([it * is_limited for it in firm])
    return JointLimits(np.array(places), np.reshape(sides, (-1, 1, 1, 1)), limited)


def add_joint_limits(
    equations: Equations, joints: Joints, posture: Posture, limits: JointLimits, weights: Floats
) -> None:
    """Adds the limits to the equations. `weights` are shaped like `stops.places`, and zero if inactive."""
    slopes = np.ascontiguousarray(posture.slopes).swapaxes(2, 3)
    torques = slopes @ (weights * (limits.places - posture.angles)).sum(axis=0)[..., None]
    blocks = (slopes * weights.sum(axis=0)[:, :, None]) @ slopes.swapaxes(2, 3)
    places = np.cumsum(joints.free).reshape(-1, 3) + SLIDES - 1
    joint, row, column = np.nonzero(np.triu(joints.free[:, :, None] & joints.free[:, None]))
    equations.blocks[:, places[joint, row], places[joint, column]] += blocks[:, joint, row, column]
    equations.forces[:, SLIDES:] += torques[:, joints.free, 0]
