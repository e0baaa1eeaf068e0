"""Adapts a motion with locked feet to uneven ground."""

from collections.abc import Sequence

import numpy as np

from ....animation import Motion
from ....errors import ClipError
from ....ik.two_bone import EndEffector
from ....maths import rotations, signals
from ....maths.vectors import LEVEL, UP, Floats, length, scaled, unit
from ... import Contacts
from ...soles import BALL, Feet, Foot, Sole, track_feet
from ..settings import Ground
from .footholds import Foothold, find_foothold
from .footing import Footing, find_footings
from .replant import Move, at_goal, moved_goals, pointing, replant
from .swings import cleared

PROBE_SPACING, HARMLESS_DEPTH = 0.25, 0.002  # leg lengths
LIFT_SECONDS = 0.04


def land(
    motion: Motion, soles: Sequence[Sole], contacts: Contacts, ground: Ground, near: Floats | None = None
) -> tuple[Motion, list[Floats]]:
    """Puts each locked plant on the ground and tilts it to match, clears the swings, and moves the body.

    `near` (frames,) is roughly the ground's height under the body, where that is known.
    Returns the motion, and for each foot the vectors (frames, 3) by which it misses its goal.
    """
    feet = track_feet(motion, soles)
    footings = find_footings(feet, contacts, motion.placement)
    if not any(footings):
        return motion, [np.zeros_like(feet.pelvis) for _ in soles]
    near = _heights_under_body(feet, ground) if near is None else near
    footholds = [
        [_foothold(foot, along, feet, it, ground, near) for it in own]
        for foot, along, own in zip(feet.each, map(pointing, feet.each), footings, strict=True)
    ]
    moves = [list(map(_landing, *pair)) for pair in zip(footings, footholds, strict=True)]
    goals = moved_goals(feet, contacts, moves)
    for index, foot in enumerate(feet.each):
        goal = _on_top(foot, feet, goals[index], contacts, footholds[index])
        goals[index] = cleared(foot, feet, goal, contacts.of(foot.leg.name), ground)
    return replant(motion, soles, goals, contacts)


def _heights_under_body(feet: Feet, ground: Ground) -> Floats:
    """(frames,): the ground's height under the pelvis. Probes are chained, to pass over or under a bridge."""
    steps = length(np.diff(feet.pelvis * LEVEL, axis=0, prepend=feet.pelvis[:1] * LEVEL))
    frames = np.unique(np.cumsum(steps) // (PROBE_SPACING * feet.leg_length), return_index=True)[1]
    heights = [min(float(foot.ball[0, 2]) for foot in feet.each)]
    for position in feet.pelvis[frames] * LEVEL:
        (height,) = ground(np.array([position + heights[-1] * UP]))
        heights.append(heights[-1] if np.isnan(height) else height)
    return np.interp(np.arange(len(steps)), frames, heights[1:])


def _foothold(
    foot: Foot, along: Floats, feet: Feet, footing: Footing, ground: Ground, near: Floats
) -> Foothold:
    """Finds a footing's foothold, or raises. A foot recorded on stairs needs no extra room at a riser."""
    sole = np.array([point[footing.frame] for point in (foot.heel, foot.ball, foot.tip)])
    sole, along = sole * LEVEL + near[footing.frame] * UP, along[footing.frame]
    foothold = find_foothold(sole, along, ground, feet.leg_length, needs_room=not footing.climbs)
    if foothold is None:
        raise ClipError(
            f"The ground is not under the path, at X {sole[1, 0]:.2f}, Y {sole[1, 1]:.2f}: "
            "move or enlarge the mesh, or choose none"
        )
    return foothold


def _landing(footing: Footing, foothold: Foothold) -> Move:
    tilt = rotations.between(UP - footing.slope_on(foothold.slope), UP - foothold.slope)
    shift = foothold.position - footing.position
    return Move(footing.frames, footing.position, rotations.to_rotation_vector(tilt), shift)


def _on_top(
    foot: Foot, feet: Feet, goal: EndEffector, contacts: Contacts, footholds: Sequence[Foothold]
) -> EndEffector:
    """Lifts the planted heel or ball out of the ground, where the lock gave up height for a smooth knee."""
    there, name = at_goal(foot, goal), foot.leg.name
    bearing = np.where(contacts.of(name, BALL)[:, None], there.ball, there.heel)
    sunk = np.zeros(len(bearing))
    for stance, foothold in zip(signals.spans(contacts.of(name)), footholds, strict=True):
        sunk[stance] = foot.thickness - (bearing[stance] - foothold.position) @ unit(UP - foothold.slope)
    lift = signals.envelope(np.maximum(sunk - HARMLESS_DEPTH * feet.leg_length, 0), LIFT_SECONDS * feet.rate)
    return EndEffector(goal.position + scaled(UP, lift), goal.axes)
