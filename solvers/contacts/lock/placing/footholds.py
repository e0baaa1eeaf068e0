"""Finds a foothold: the position and slope at which one sole rests on the ground."""

from typing import NamedTuple

import numpy as np

from ....maths.vectors import LEVEL, UP, Floats, cross, length, unit
from ..settings import Ground

# Lengths are in leg lengths.
HALF_WIDTH, MARGIN, SHORTEST_SOLE = 0.04, 0.015, 0.03
ROUGHNESS = 0.02  # Of ground that still counts as a plane.
MAX_NUDGE, NUDGES = 0.22, 45
STEEPEST = np.tan(np.radians(35))
ROOM = np.array([0.04, 0.07, 0.1])  # Ahead of the tip and behind the heel, for the swing to get past a riser.
# Costs, with the largest nudge as 1: of leaving the ball, the heel, each side of the ball, and the margins
# behind the heel and ahead of the tip in the air; and of each bit of room that a riser takes.
OVERHANG_COSTS, RISER_COST = np.array([32, 8, 4, 4, 2, 3]), 0.4


class Foothold(NamedTuple):
    """A sole's support: the surface `position` (3,) under the ball, and the gradient `slope` (3,)."""

    position: Floats
    slope: Floats


def find_foothold(
    sole: Floats, along: Floats, ground: Ground, leg_length: float, needs_room: bool
) -> Foothold | None:
    """Finds the best foothold for a heel, ball and tip (3, 3) that point `along` (3,). None over a void.

    A sole across an edge is nudged along its heading to where most of it is borne, and one that
    `needs_room` also away from the risers. If it fits nowhere, it lies level on the highest ground.
    """
    heel, ball, tip = sole
    forward = unit(along * LEVEL)
    aside, half_width = cross(UP, forward), HALF_WIDTH * leg_length
    back = max(float(length((ball - heel) * LEVEL)), SHORTEST_SOLE * leg_length)
    front = float(length((tip - ball) * LEVEL))
    ahead = [0, -back, 0, 0, -back - MARGIN * leg_length, front + MARGIN * leg_length]
    outline = np.outer(ahead, forward) + np.outer([0, 0, half_width, -half_width, 0, 0], aside)
    beyond = [*(front + ROOM * leg_length), *(-back - ROOM * leg_length)] if needs_room else []
    room = np.outer(beyond, forward)
    roughness = ROUGHNESS * leg_length

    def footholds_at(nudges: Floats) -> tuple[Floats, Floats, Floats]:
        """Returns the positions (n, 3), slopes (n, 3) and costs (n,) of the nudged soles."""
        positions = ball + np.outer(nudges * leg_length, forward)
        heights, around = (
            ground((positions[:, None] + points).reshape(-1, 3)).reshape(len(nudges), -1)
            for points in (outline, room)
        )
        slopes = np.outer(heights[:, 0] - heights[:, 1], forward / back)
        slopes += np.outer(heights[:, 2] - heights[:, 3], aside / (2 * half_width))
        errors = np.abs(heights[:, :1] + slopes @ outline.T - heights).max(axis=1)
        is_plane = (errors < roughness) & (length(slopes) < STEEPEST)
        slopes[~is_plane] = 0
        positions[:, 2] = np.where(is_plane, heights[:, 0], np.fmax.reduce(heights, axis=1))
        is_borne = is_plane[:, None] | (positions[:, 2:] - heights < roughness / 4)
        risers = (around - positions[:, 2:] - slopes @ room.T > 3 * roughness).sum(axis=1)
        costs = ~is_borne @ OVERHANG_COSTS + RISER_COST * risers + np.abs(nudges) / MAX_NUDGE
        return positions, slopes, costs

    positions, slopes, costs = footholds_at(np.zeros(1))
    if costs[0] and not np.isnan(positions[0, 2]):
        positions, slopes, costs = footholds_at(np.linspace(-MAX_NUDGE, MAX_NUDGE, NUDGES))
    best = costs.argmin()
    return None if np.isnan(positions[best, 2]) else Foothold(positions[best], slopes[best])
