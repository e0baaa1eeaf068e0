"""Takes a motion whose feet hold on a level floor over uneven ground."""

from collections.abc import Callable, Sequence

import numpy as np

from .. import rotations, signals
from ..contacts import Contacts
from ..limb_ik import Goal
from ..motion import Motion
from ..vectors import LEVEL, UP, Floats, cross, inverse, join, length, scaled, transform, unit
from .replant import Move, moved_goal, replant
from .settings import Ground
from .soles import Feet, Foot, Sole, track_feet

MOST_TILT = np.radians(30)
HALF_WIDTH, ROUGHNESS = 0.04, 0.012  # Leg lengths: of a sole, and of ground that still counts as a plane.
BODY_SECONDS, CLEARING_SECONDS = 0.15, 0.06


def land(
    motion: Motion, soles: Sequence[Sole], contacts: Contacts, ground: Ground
) -> tuple[Motion, list[Floats]]:
    """The locked motion on the ground, and for each foot the vectors (frames, 3) by which it misses that."""
    feet = track_feet(motion, soles)
    floor = min(float(foot.ball[:, 2].min()) - foot.thickness for foot in feet.each)
    near = ground(feet.pelvis * LEVEL + floor * UP)
    return onto_ground(motion, soles, contacts, floor, ground, near), [0 * feet.pelvis for _ in soles]


def onto_ground(
    motion: Motion, soles: Sequence[Sole], contacts: Contacts, floor: float, ground: Ground, near: Floats
) -> Motion:
    """Each plant lands on the ground and tilts with it, swings clear it, and the body follows.

    `floor` is the height that the motion stands on now, and `near` (frames,) roughly the ground's.
    """
    feet = track_feet(motion, soles)

    def rise_under(points: Floats, frames: slice | int) -> Floats:
        heights = ground(points * LEVEL + scaled(UP, near[frames]))
        return np.where(np.isnan(heights), near[frames], heights) - floor

    goals = []
    for foot in feet.each:
        planted = contacts.of(foot.leg.name)
        moves = [_landing(foot, feet, stance, floor, rise_under) for stance in signals.spans(planted)]
        goal = moved_goal(foot, moves)
        lift = signals.envelope(_depth(foot, goal, rise_under) * ~planted, CLEARING_SECONDS * feet.rate)
        free = 1 - signals.envelope(planted.astype(float), CLEARING_SECONDS / 2 * feet.rate)
        goals.append(Goal(goal.position + scaled(UP, lift * free), goal.axes))

    rises = join(
        [goal.position[:, 2] - foot.ankle[:, 2] for foot, goal in zip(feet.each, goals, strict=True)]
    )
    carry = signals.smooth((rises.min(axis=1) + 3 * rises.mean(axis=1)) / 4, BODY_SECONDS * feet.rate)
    return replant(motion, feet.each, goals, contacts, scaled(UP, carry))


def _landing(
    foot: Foot, feet: Feet, stance: slice, floor: float, rise_under: Callable[[Floats, int], Floats]
) -> Move:
    """Lays a sole on the plane that fits the ground under it. Across an edge it stays level, on top."""
    flattest = stance.start + int(foot.up[stance, 2].argmax())
    heel, ball, tip = (point[flattest] * LEVEL for point in (foot.heel, foot.ball, foot.tip))
    aside = HALF_WIDTH * feet.leg_length * unit(cross(ball - heel, UP))
    outline = np.array([ball, heel + aside, heel - aside, ball + aside, ball - aside, tip])
    rises = rise_under(outline, flattest)
    design = np.column_stack([(outline - ball)[:, :2], np.ones(len(outline))])
    plane = np.linalg.lstsq(design, rises, rcond=None)[0]
    is_plane = np.abs(design @ plane - rises).max() < ROUGHNESS * feet.leg_length
    if not is_plane or length(plane[:2]) > np.tan(MOST_TILT):
        plane = np.array([0, 0, rises.max()])
    tilt = rotations.to_rotation_vector(rotations.between(UP, np.array([-plane[0], -plane[1], 1])))
    return Move(stance, ball + floor * UP, tilt, plane[2] * UP)


def _depth(foot: Foot, goal: Goal, rise_under: Callable[[Floats, slice], Floats]) -> Floats:
    """(frames,): how far a foot at its goal is into the ground, beyond what it was into the level floor."""
    standing = np.minimum(foot.heel[:, 2], foot.tip[:, 2])
    depth = np.zeros(len(standing))
    for point in (foot.heel, foot.tip):
        there = goal.position + transform(goal.axes, transform(inverse(foot.axes), point - foot.ankle))
        lowest = np.minimum(point[:, 2], np.percentile(standing, 25))
        depth = np.maximum(depth, rise_under(there, slice(None)) + lowest - there[:, 2])
    return depth
