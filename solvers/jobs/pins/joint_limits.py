"""The joints' limits, as springs that push only once an angle has passed them."""

from typing import NamedTuple

import numpy as np

from ...maths.vectors import Flags, Floats
from .equations import Equations
from .joints import SLIDES, Joints
from .posture import Posture

LIMIT = 1e7  # The firmness of a joint's limit, to the radian.
# By the share of its range, at each end: a joint gets ever stiffer, and so neither locks nor hits its stop.
CUSHIONS = {0.15: 100.0, 0.07: 2e4}
ARCHING = 8  # How many times more it costs to arch the back than to stoop.


class JointLimits(NamedTuple):
    """Walls at `places` (walls, frames, joints, 3) that the angles should not pass toward their `sides`."""

    places: Floats
    sides: Floats
    firmness: Floats

    def passed(self, angles: Floats) -> Flags:
        return np.asarray((angles - self.places) * self.sides > 0)


def stops_of(joints: Joints) -> JointLimits:
    """The limits and their cushions. A cushion gives way as far as the recording goes, which so is free."""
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


def add_stops(
    equations: Equations, joints: Joints, posture: Posture, stops: JointLimits, weights: Floats
) -> None:
    """`weights` are shaped like the stops' places, and zero for those that do not press."""
    slopes = np.ascontiguousarray(posture.slopes).swapaxes(2, 3)
    torques = slopes @ (weights * (stops.places - posture.angles)).sum(axis=0)[..., None]
    blocks = (slopes * weights.sum(axis=0)[:, :, None]) @ slopes.swapaxes(2, 3)
    places = np.cumsum(joints.free).reshape(-1, 3) + SLIDES - 1
    joint, row, column = np.nonzero(np.triu(joints.free[:, :, None] & joints.free[:, None]))
    equations.blocks[:, places[joint, row], places[joint, column]] += blocks[:, joint, row, column]
    equations.forces[:, SLIDES:] += torques[:, joints.free, 0]
