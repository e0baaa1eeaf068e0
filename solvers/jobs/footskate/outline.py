"""The shape in which a footprint is shown."""

import numpy as np

from ...maths.vectors import UP, Floats, cross

# Half of a sole: how far along from heel to tip, and how far out, in foot lengths.
HALF_SOLE = np.array(
    [(-0.3, 0), (-0.26, 0.11), (-0.1, 0.16), (0.25, 0.15), (0.65, 0.22), (0.95, 0.16), (1.08, 0)]
)
OUTLINE = np.concatenate([HALF_SOLE, HALF_SOLE[-2::-1] * (1, -1)])
BEHIND_HEEL = float(-OUTLINE[0, 0])  # foot lengths


def sole_outline(heel: Floats, tip: Floats) -> Floats:
    """(n, 3): clockwise around a level sole, from behind its `heel` (3,) back to there."""
    return np.asarray(
        heel + np.outer(OUTLINE[:, 0], tip - heel) + np.outer(OUTLINE[:, 1], cross(UP, tip - heel))
    )
