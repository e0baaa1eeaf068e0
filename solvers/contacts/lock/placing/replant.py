"""Moves locked plants rigidly, so that they still hold, and solves the body to follow."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ....animation import Limb, Motion, forward_kinematics, posed
from ....ik.two_bone import EndEffector, solve_two_bone_ik
from ....maths import rotations, signals
from ....maths.vectors import (
    Floats,
    compose,
    cross,
    dot,
    inverse,
    length,
    reject,
    scaled,
    transform,
    unit,
    zeros,
)
from ... import Contacts
from ...soles import Feet, Foot, Sole, slip, track_feet
from ..goals import Goals
from .carrying import carried, within_reach

ARM_ROOM = 0.1  # Leg lengths past its plant over which the lever arm of that plant's rotation saturates.
HOLD_SECONDS, WHOLE_SWING_SECONDS = 0.06, 0.4
HIP_HIGH = -0.5, -0.1  # Leg lengths of ankle over hip.
STEADYING_SECONDS = 0.02
NEARLY_STRAIGHT = 0.1  # Thigh lengths from the line. Swivelling moves a knee this close to it too little.


@dataclass(frozen=True, eq=False)
class Move:
    """A rigid transform of a foot over `frames`: the `rotation` vector about `pivot`, then `shift`."""

    frames: slice
    pivot: Floats
    rotation: Floats
    shift: Floats


def moved_goals(feet: Feet, contacts: Contacts, moves: Sequence[Sequence[Move]]) -> list[EndEffector]:
    """Returns `moved_goal` for each foot. One in the air at an end of the clip follows those that stand."""
    every = [move for own in moves for move in own]
    first, last = min(every, key=lambda it: it.frames.start), max(every, key=lambda it: it.frames.stop)
    count, goals = len(feet.pelvis), []
    for foot, own in zip(feet.each, moves, strict=True):
        opening, closing = (own[0], own[-1]) if own else (first, last)
        lead, tail = (opening.frames.start, count - closing.frames.stop) if own else (count, count)
        before = [_in_the_air(foot, 0, opening, first, lead / feet.rate)] if lead else []
        after = [_in_the_air(foot, count - 1, closing, last, tail / feet.rate)] if tail else []
        goals.append(_held(foot, feet, contacts, moved_goal(foot, [*before, *own, *after])))
    return goals


def moved_goal(foot: Foot, moves: Sequence[Move]) -> EndEffector:
    """Returns a foot's IK goal under these `moves`, in time order, interpolated through the swings."""
    count, room = len(foot.ankle), ARM_ROOM * float(length(foot.hip[0] - foot.ankle[0]))
    shifts, orientations = zeros(count, 3), np.tile(rotations.IDENTITY, (count, 1))

    def effect(move: Move, frames: slice) -> tuple[Floats, Floats]:
        rotation, arm = rotations.from_rotation_vector(move.rotation), foot.ankle[frames] - move.pivot
        longest = float(length(foot.ankle[move.frames] - move.pivot).max())
        arm = scaled(unit(arm), signals.saturate(length(arm), longest, longest + room))
        return rotations.rotate(rotation, arm) - arm + move.shift, rotation

    for move in moves:
        stop = count if move is moves[-1] else move.frames.stop
        frames = slice(0 if move is moves[0] else move.frames.start, stop)
        shifts[frames], orientations[frames] = effect(move, frames)
    for before, after in pairwise(moves):
        swing = slice(before.frames.stop, after.frames.start)
        shares = signals.ease(np.arange(swing.start, swing.stop, dtype=float), swing.start - 1, swing.stop)
        (start, first), (end, last) = effect(before, swing), effect(after, swing)
        shifts[swing] = start + scaled(end - start, shares)
        orientations[swing] = rotations.slerp(first, last, shares)
    return EndEffector(foot.ankle + shifts, compose(rotations.to_matrix(orientations), foot.axes))


def replant(
    motion: Motion, soles: Sequence[Sole], goals: Sequence[EndEffector], contacts: Contacts
) -> tuple[Motion, list[Floats]]:
    """Solves each foot to its goal. The pelvis follows, and is lowered where a goal is out of reach.

    Returns the motion, and for each foot the vectors (frames, 3) by which its ankle misses its goal.
    """
    before, feet = motion, track_feet(motion, soles)
    motion = carried(motion, feet, goals, contacts)
    motion = within_reach(motion, feet, _left_to_the_body(motion, feet, goals, contacts))
    goals = _left_to_the_body(motion, feet, goals, contacts)
    pairs = zip(feet.each, goals, strict=True)
    always = np.ones(len(motion), bool)  # A swing must clear its stair too.
    by_leg = {foot.leg: replace(goal, exact=always) for foot, goal in pairs}
    motion = solve_two_bone_ik(_with_knees_yawed(motion, by_leg), by_leg)
    misses = [by_leg[foot.leg].position - foot.ankle for foot in track_feet(motion, soles).each]
    return _with_knees_steadied(motion, before, by_leg), misses


def at_goal(foot: Foot, goal: EndEffector) -> Foot:
    """Returns the foot's trajectory, transformed rigidly onto its goal."""
    rotation, points = compose(goal.axes, inverse(foot.axes)), (foot.heel, foot.ball, foot.tip)
    heel, ball, tip = (goal.position + transform(rotation, it - foot.ankle) for it in points)
    up = transform(rotation, foot.up)
    return replace(foot, ankle=goal.position, heel=heel, ball=ball, tip=tip, up=up, axes=goal.axes)


def resting_frame(foot: Foot, feet: Feet, contacts: Contacts, stance: slice) -> tuple[int, bool]:
    """Returns a plant's representative frame, and whether its whole sole is down there.

    It is the stillest of those with heel and ball planted, or without any, the flattest.
    """
    heel, ball = contacts[stance].heel_and_ball(foot.leg.name)
    is_flat = heel & ball
    if is_flat.sum() < 2:
        return stance.start + int(foot.up[stance, 2].argmax()), False
    angular_speed = length(feet.velocity(foot.up[stance], 0.02))
    return stance.start + int(np.where(is_flat, angular_speed, np.inf).argmin()), True


def pointing(foot: Foot) -> Floats:
    """(frames, 3): the unit vector along a sole. A paw has no heel to show it, and a hoof no toes either."""
    candidates = foot.ball - foot.heel, foot.tip - foot.ball, foot.axes[..., 1], foot.axes[..., 2]
    along = next(it for it in candidates if length(reject(unit(it[0]), foot.up[0])) > 0.1)
    return unit(reject(along, foot.up))


def _in_the_air(foot: Foot, frame: int, own: Move, standing: Move, seconds: float) -> Move:
    """The move for a swing `frame`: the foot's `own` nearest, blended to the `standing` one by `seconds`."""
    share = float(signals.ease(np.array(seconds), 0, WHOLE_SWING_SECONDS))
    start, end = (rotations.from_rotation_vector(move.rotation) for move in (own, standing))
    arm = foot.ankle[frame] - own.pivot
    shift = own.shift + rotations.rotate(start, arm) - arm
    rotation = rotations.to_rotation_vector(rotations.slerp(start, end, share))
    shift += share * (standing.shift - shift)
    return Move(slice(frame, frame + 1), foot.ankle[frame], rotation, shift)


def _held(foot: Foot, feet: Feet, contacts: Contacts, goal: EndEffector) -> EndEffector:
    """Removes from a goal the slide that tilting a plant gives a ball that rises in it."""
    heel, ball = contacts.heel_and_ball(foot.leg.name)
    there = at_goal(foot, goal)
    offsets = -slip(there.heel, there.ball, heel, ball)
    for stance in signals.spans(heel | ball):
        offsets[stance] -= offsets[resting_frame(foot, feet, contacts, stance)[0]].copy()
    offsets = signals.bridge(offsets, heel | ball, HOLD_SECONDS * feet.rate)
    return EndEffector(goal.position + offsets, goal.axes)


def _left_to_the_body(
    motion: Motion, feet: Feet, goals: Sequence[EndEffector], contacts: Contacts
) -> list[EndEffector]:
    """Blends the goal of a foot near hip height, as in a kick, toward where the moved body takes it."""
    heads, left = forward_kinematics(motion).heads, []
    for foot, goal in zip(feet.each, goals, strict=True):
        share = signals.ease((foot.ankle - foot.hip)[:, 2] / feet.leg_length, *HIP_HIGH)
        share *= 1 - signals.envelope(contacts.of(foot.leg.name).astype(float), HOLD_SECONDS * feet.rate)
        taken = heads[:, motion.skeleton.index(foot.leg.end)]
        left.append(replace(goal, position=goal.position + scaled(taken - goal.position, share)))
    return left


def _with_knees_yawed(motion: Motion, goals: Goals) -> Motion:
    """Swivels each knee to follow the yaw that its goal gives the foot."""
    pose, angles = forward_kinematics(motion), {}
    for leg, goal in goals.items():
        hip, _, ankle = leg.paths(motion.skeleton, pose)
        rotation = compose(goal.axes, inverse(pose.axes[:, motion.skeleton.index(leg.end)]))
        angles[leg] = np.unwrap(rotations.twist(rotation)) * unit(hip - ankle)[:, 2]
    return _swivelled(motion, angles)


def _with_knees_steadied(motion: Motion, before: Motion, legs: Iterable[Limb]) -> Motion:
    """Swivels the knees to cancel jitter: a straight leg's noisy twist shakes the knee once it is bent."""
    skeleton, pose, was, angles = motion.skeleton, forward_kinematics(motion), forward_kinematics(before), {}
    for leg in legs:
        (hip, knee, ankle), recorded = leg.paths(skeleton, pose), leg.paths(skeleton, was)[1]
        shake = recorded + signals.smooth(knee - recorded, STEADYING_SECONDS * motion.rate) - knee
        sideways = cross(unit(hip - ankle), knee - hip)
        damping = NEARLY_STRAIGHT**2 * dot(knee - hip, knee - hip)
        angles[leg] = dot(shake, sideways) / (dot(sideways, sideways) + damping)
    return _swivelled(motion, angles)


def _swivelled(motion: Motion, angles: Mapping[Limb, Floats]) -> Motion:
    pose = forward_kinematics(motion)
    axes: dict[int, Floats] = {}
    for leg, angle in angles.items():
        (hip, _, ankle), (thigh, shin, foot) = leg.paths(motion.skeleton, pose), leg.joints(motion.skeleton)
        rotation = rotations.axis_angle_matrix(hip - ankle, angle)
        axes |= {bone: compose(rotation, pose.axes[:, bone]) for bone in (thigh, shin)}
        axes[foot] = pose.axes[:, foot]
    return posed(motion, axes=axes)
