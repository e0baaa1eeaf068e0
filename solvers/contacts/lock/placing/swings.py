"""Lifts swinging feet clear of the ground."""

import numpy as np
from scipy import ndimage

from ....ik.two_bone import EndEffector
from ....maths import signals
from ....maths.vectors import LEVEL, UP, Flags, Floats, scaled, unit
from ...soles import Feet, Foot
from ..goals import SOLE_TOLERANCE
from ..settings import Ground
from .replant import at_goal, pointing

# Lengths are in leg lengths.
HEEL_ROOM, TIP_ROOM = 0.05, 0.02  # Behind the heel and ahead of the tip.
DEEPEST_PLANT = 0.03  # How far into the ground a point may be beside a plant in which it is as deep.
SLANT, STAIR = 0.9, (0.03, 0.12)  # How far a foot backs off for each unit of lift, and the climb that takes.
CLEARING_SECONDS = 0.08
# Right beside a plant, a graze shows less than a jerk would. So a lift may grow by only so many
# leg lengths a second squared: for the sole itself, and for the room around it.
QUICKEST_LIFTS = 34.0, 8.0
HALVINGS = 6


def cleared(foot: Foot, feet: Feet, goal: EndEffector, planted: Flags, ground: Ground) -> EndEffector:
    """Returns the goal with its swings lifted over the ground.

    Straight up, a toe would have to jump the moment that it met a riser. So on stairs the foot also
    backs off: it sets off later going up, and gets there sooner going down.
    """
    there, frames = at_goal(foot, goal), np.flatnonzero(ndimage.binary_dilation(~planted))
    forward = pointing(there) * LEVEL * feet.leg_length
    outward, needed = _lift_directions(there.ball, planted, ground, feet.leg_length), np.zeros(len(planted))
    seconds = ndimage.distance_transform_edt(~planted)[frames] / feet.rate if planted.any() else np.inf
    sole = there.heel, there.ball, there.tip
    room = there.heel - HEEL_ROOM * forward, there.tip + TIP_ROOM * forward
    for points, quickest in zip((sole, room), QUICKEST_LIFTS, strict=True):
        max_lifts = quickest * feet.leg_length * seconds**2 / 2
        for point in points:
            positions = point[frames] - (foot.thickness - SOLE_TOLERANCE * feet.leg_length) * UP
            lifts = _lifts(positions, outward[frames], ground)
            if (is_edge := planted[frames]).any():
                usual = np.minimum(lifts[is_edge], DEEPEST_PLANT * feet.leg_length)
                lifts -= np.interp(frames, frames[is_edge], usual)
            needed[frames] = np.maximum(needed[frames], np.minimum(lifts, max_lifts))
    lift = signals.smooth_upper_bound(needed, CLEARING_SECONDS * feet.rate, planted)
    return EndEffector(goal.position + scaled(outward, lift), goal.axes)


def _lift_directions(ball: Floats, planted: Flags, ground: Ground, leg_length: float) -> Floats:
    """(frames, 3): each swing's lift direction, with Z = 1, slanted away from any step up or down."""
    directions = np.tile(UP, (len(ball), 1))
    for swing in signals.spans(~planted):
        ends = ball[[max(swing.start - 1, 0), min(swing.stop, len(ball) - 1)]]
        climb = np.nan_to_num(np.diff(ground(ends))) / leg_length
        slant = SLANT * np.sign(climb) * signals.ease(np.abs(climb), *STAIR)
        directions[swing] -= slant * unit((ends[1] - ends[0]) * LEVEL)
    return directions


def _lifts(positions: Floats, outward: Floats, ground: Ground) -> Floats:
    """(n,): by bisection, how far each of `positions` (n, 3) must go along `outward` to clear the ground."""
    enough = np.fmax(ground(positions) - positions[:, 2], 0)
    sunk, too_little = np.flatnonzero(enough), np.zeros(len(positions))
    for _ in range(HALVINGS):
        middle = (too_little[sunk] + enough[sunk]) / 2
        tried = positions[sunk] + scaled(outward[sunk], middle)
        is_inside = ground(tried) > tried[:, 2]
        too_little[sunk[is_inside]], enough[sunk[~is_inside]] = middle[is_inside], middle[~is_inside]
    return np.asarray(enough)
