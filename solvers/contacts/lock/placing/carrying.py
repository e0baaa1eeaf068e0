"""Moves the pelvis to follow feet whose plants have been moved."""

from collections.abc import Sequence

import numpy as np

from ....animation import Motion, forward_kinematics, moved, posed
from ....ik.two_bone import EndEffector, easy_reach
from ....maths import rotations, signals
from ....maths.vectors import (
    LEVEL,
    UP,
    Floats,
    compose,
    cross,
    dot,
    from_plane,
    inverse,
    join,
    length,
    scaled,
    to_plane,
    transform,
    unit,
)
from ... import Contacts
from ...soles import Feet, Foot
from ..root import pelvis_of

BODY_SECONDS, YAW_SECONDS, DROP_SECONDS = 0.15, 0.3, 0.12
SWING_WEIGHT = 0.25  # The weight of a swinging foot. A planted one has 1 more.
LONG_BODY = 0.2, 0.35  # Leg lengths from the middle of the hips to each: from a biped's to a quadruped's.
SLANT, MAX_SLANT = 2.5, 1.2  # Downhill, for each unit of drop: as a multiple of the slope, and at most.
MAX_DROP = 0.3  # Leg lengths, in each of two passes.
CHANGE_SECONDS = 0.1
# For a leg that changes by so many leg lengths, the share of its full length that it may stretch to.
SOFT_KNEE = (0, 0.1, 0.2), (0.985, 0.97, 0.89)


def carried(motion: Motion, feet: Feet, goals: Sequence[EndEffector], contacts: Contacts) -> Motion:
    """Translates and yaws the pelvis by the feet's weighted mean change. A quadruped's also pitches."""
    pairs = list(zip(feet.each, goals, strict=True))
    shifts = np.stack([goal.position - foot.ankle for foot, goal in pairs], axis=1)
    headings = join([rotations.twist(compose(goal.axes, inverse(foot.axes))) for foot, goal in pairs])
    weights = SWING_WEIGHT + join([contacts.of(foot.leg.name) for foot in feet.each])
    weights /= weights.sum(axis=1, keepdims=True)
    heading = np.unwrap(np.angle((weights * np.exp(1j * headings)).sum(axis=1)))
    heading = signals.smooth(heading, YAW_SECONDS * feet.rate)

    arms = np.stack([foot.hip - feet.pelvis for foot in feet.each], axis=1)
    slope = signals.smooth(_slope_along_body(arms, shifts[..., 2], feet.leg_length), BODY_SECONDS * feet.rate)
    shifts[..., 2] -= dot(arms, slope[:, None])
    shift = signals.smooth(scaled(shifts, weights).sum(axis=1), BODY_SECONDS * feet.rate)
    pitch = rotations.from_axis_angle(cross(slope, UP), np.arctan(length(slope)))
    rotation = rotations.to_matrix(rotations.multiply(rotations.from_axis_angle(UP, heading), pitch))

    pose, bone = forward_kinematics(motion), pelvis_of(motion, [foot.leg for foot in feet.each])
    head = feet.pelvis + shift + transform(rotation, pose.heads[:, bone] - feet.pelvis)
    return posed(motion, {bone: head}, {bone: compose(rotation, pose.axes[:, bone])})


def within_reach(motion: Motion, feet: Feet, goals: Sequence[EndEffector]) -> Motion:
    """Lowers the pelvis until every goal, in swings too, is in easy reach. `feet` are the unmoved ones."""
    pairs = list(zip(feet.each, goals, strict=True))
    spans = [_longest_span(motion, foot, feet, goal) for foot, goal in pairs]
    for down in (_downhill(feet, goals), -UP):  # Downhill alone can leave a trailing foot behind.
        heads, needed = forward_kinematics(motion).heads, np.zeros(len(motion))
        for (foot, goal), span in zip(pairs, spans, strict=True):
            to_hip = heads[:, motion.skeleton.index(foot.leg.upper)] - goal.position
            needed = np.maximum(needed, _drop(to_hip, span, down))
        needed = np.minimum(needed, MAX_DROP * feet.leg_length)
        drop = signals.smooth_upper_bound(needed, DROP_SECONDS * motion.rate, np.zeros(len(motion), bool))
        motion = moved(motion, pelvis_of(motion, [foot.leg for foot in feet.each]), scaled(down, drop))
    return motion


def _longest_span(motion: Motion, foot: Foot, feet: Feet, goal: EndEffector) -> Floats:
    """(frames,): the hip-to-ankle limit. It shrinks as the leg changes, since a straight knee would pop."""
    pose, recorded = forward_kinematics(motion), foot.hip - foot.ankle
    hip, knee, ankle = foot.leg.paths(motion.skeleton, pose)
    change = signals.envelope(length(hip - goal.position - recorded), CHANGE_SECONDS * feet.rate)
    soft = np.interp(change / feet.leg_length, *SOFT_KNEE) * (length(hip - knee) + length(knee - ankle))
    return np.minimum(np.maximum(soft, length(recorded) - change), easy_reach(motion, pose, foot.leg))


def _drop(to_hip: Floats, farthest: Floats, down: Floats) -> Floats:
    """(frames,): how far along `down` a hip must go to be within reach of its goal, or nearest to it."""
    along, steepness = -dot(to_hip, down), dot(down, down)
    spare = along**2 - steepness * (dot(to_hip, to_hip) - farthest**2)
    return np.where(length(to_hip) > farthest, (along - np.sqrt(np.maximum(spare, 0))) / steepness, 0)


def _downhill(feet: Feet, goals: Sequence[EndEffector]) -> Floats:
    """(frames, 3): the direction in which to lower the pelvis: Z of -1, slanted toward the lowered feet.

    On stairs that brings them within reach sooner, and spares the upper leg from folding up.
    """
    positions = np.stack([goal.position for goal in goals], axis=1)
    rises = positions[..., 2] - join([foot.ankle[:, 2] for foot in feet.each])
    offsets, width = (positions - positions.mean(axis=1, keepdims=True)) * LEVEL, YAW_SECONDS * feet.rate
    spread = signals.smooth(dot(offsets, offsets).sum(axis=1), width).clip(0) + (0.1 * feet.leg_length) ** 2
    slope = scaled(signals.smooth(scaled(offsets, rises).sum(axis=1), width), 1 / spread)
    return np.asarray(-UP - scaled(unit(slope), signals.saturate(SLANT * length(slope), 0, MAX_SLANT)))


def _slope_along_body(arms: Floats, rises: Floats, leg_length: float) -> Floats:
    """(frames, 3): the gradient of the feet's `rises` (frames, legs) along the hips' longest axis.

    `arms` (frames, legs, 3) lead from the middle of the hips to each. A biped's are too short to count.
    """
    positions = to_plane(arms)
    axis = from_plane(np.exp(0.5j * np.angle((positions**2).sum(axis=1))))
    along = dot(arms, axis[:, None])
    spread = np.maximum((along**2).mean(axis=1), 1e-12)
    is_long = signals.ease(np.sqrt(spread) / leg_length, *LONG_BODY)
    return scaled(axis, is_long * (along * rises).mean(axis=1) / spread)
