"""The standard T-pose, in which any two humanoids can be compared.

Z is up, the body faces -Y and its left is +X. The legs hang straight and the knees hinge about X.
The feet are flat and point to -Y. The arms lie along X, the elbows hinge about Z and the palms face down.
Only the heads of bones are used, because importers make up tails and rolls.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..animation import Limb, Skeleton, rest_joints
from ..errors import RigError
from ..maths.rotations import aligning, shortest_arc_matrix
from ..maths.vectors import LEVEL, UP, Floats, angle_between, dot, length, nearest_axis, reject, unit
from . import Character
from .hands import hand_directions
from .upper_body import toes_lead

LEFT, FORWARD = np.array([1.0, 0.0, 0.0]), np.array([0.0, -1.0, 0.0])

SNAP = np.radians(10)  # A body this near to the armature's axes was built along them.
MAX_STOOP = np.radians(40)  # Between the trunk and the legs, or the shoulders and the hips.
CLEAR_BEND = np.radians(15)  # Less may be the shape of the limb, and not its hinge.
CLEAR_WRIST_ANGLE = np.radians(15)  # Less may be the shape of the hand.
CLEAR_TIPTOE = np.radians(10)  # Between the slopes of the two feet.
CLEAR_SPREAD = np.radians(10)  # Between the legs.
IN_LEG_PLANE = np.radians(0.3)  # Tight, so that flat feet that point outwards seldom pass for tilted.


class Hinge(NamedTuple):
    """A knee's or elbow's bend direction, and the most that the rest pose may be twisted away from it."""

    bends_to: Floats
    max_twist: float


KNEE, ELBOW = Hinge(-FORWARD, np.radians(60)), Hinge(FORWARD, np.radians(120))


def t_pose_rotations(skeleton: Skeleton, humanoid: Character) -> Floats:
    """(bones, 3, 3): the rotation that takes each bone from its rest in armature space to the T-pose.

    The axes in the T-pose are `result @ skeleton.rest_axes`. Trunk, neck, head and collars keep
    their posture, and a bone without a role rotates with its parent.
    """
    _check_standing(skeleton, humanoid)
    upright = _upright(skeleton, humanoid)
    heads = skeleton.rest_heads @ upright.T
    own = _leg_rotations(skeleton, heads, humanoid.legs)
    for arm, outward in zip(humanoid.arms, (LEFT, -LEFT), strict=True):
        upper, lower = straightened(heads[arm.joints(skeleton)], outward, ELBOW)
        hand = _palm_down(skeleton, arm, lower @ upright, outward) @ lower
        own |= zip(arm.joints(skeleton), (upper, lower, hand), strict=True)
    return np.asarray(inherited(skeleton, own) @ upright)


def inherited(skeleton: Skeleton, own: Mapping[int, Floats]) -> Floats:
    """Rotations (bones, 3, 3): a bone's `own` (3, 3) if it has one, or else its parent's."""
    matrices: list[Floats] = []
    for bone, parent in enumerate(skeleton.parents):
        matrices.append(own.get(bone, matrices[parent] if parent >= 0 else np.eye(3)))
    return np.array(matrices)


def reposed(skeleton: Skeleton, matrices: Floats) -> Skeleton:
    """The skeleton with a new rest pose, each bone rotated by `matrices` (bones, 3, 3) in armature space."""
    heads = t_pose_heads(skeleton, matrices)
    return replace(skeleton, rest_heads=heads, rest_axes=matrices @ skeleton.rest_axes)


def t_pose_heads(skeleton: Skeleton, matrices: Floats) -> Floats:
    """The heads (bones, 3) after the rotations `matrices` (bones, 3, 3). Roots rotate about the origin."""
    rest, heads = skeleton.rest_heads, np.zeros((len(skeleton), 3))
    for bone, parent in enumerate(skeleton.parents):
        if parent < 0:
            heads[bone] = matrices[bone] @ rest[bone]
        else:
            heads[bone] = heads[parent] + matrices[parent] @ (rest[bone] - rest[parent])
    return heads


def stoops(skeleton: Skeleton, humanoid: Character) -> bool:
    """Whether the legs are far out of line with the trunk at rest, as when it sits."""
    hips, knees, ankles = rest_joints(skeleton, humanoid.legs)
    trunk = (rest_joints(skeleton, humanoid.arms)[0] - hips).mean(axis=0)
    return any(angle_between(trunk, (hips - ends).mean(axis=0)) > MAX_STOOP for ends in (knees, ankles))


def is_twisted(skeleton: Skeleton, humanoid: Character) -> bool:
    """Whether the shoulder line is twisted far from the hip line at rest."""
    hips, shoulders = (rest_joints(skeleton, limbs)[0] for limbs in (humanoid.legs, humanoid.arms))
    return bool(angle_between(shoulders[0] - shoulders[1], hips[0] - hips[1]) > MAX_STOOP)


def _check_standing(skeleton: Skeleton, humanoid: Character) -> None:
    if stoops(skeleton, humanoid) or is_twisted(skeleton, humanoid):
        raise RigError("The rest pose is not standing: stand the armature up, then Apply Pose as Rest Pose")
    if toes_lead(skeleton, humanoid.legs) is False:
        raise RigError(
            "The feet point backwards at rest: swap left and right in the bones' names, or in their map"
        )


def _upright(skeleton: Skeleton, humanoid: Character) -> Floats:
    """The body's rotation (3, 3) that puts the shoulders over the ankles and the left hip at +X."""
    hips, _, ankles = rest_joints(skeleton, humanoid.legs)
    up = (rest_joints(skeleton, humanoid.arms)[0] - ankles).mean(axis=0)
    left = hips[0] - hips[1]
    up_axis, left_axis = _axis_near(up), _axis_near(left)
    if up_axis is None and left_axis is not None:
        return aligning(left_axis, up, LEFT, UP)
    return aligning(up if up_axis is None else up_axis, left if left_axis is None else left_axis, UP, LEFT)


def _axis_near(direction: Floats) -> Floats | None:
    axis = nearest_axis(direction)
    return axis if angle_between(direction, axis) < SNAP else None


def straightened(joints: Floats, goal: Floats, hinge: Hinge) -> tuple[Floats, Floats]:
    """The rotations (3, 3) of a limb's two long bones that align its joints (3, 3) with `goal`."""
    upper, lower = np.diff(joints, axis=0)
    rotation = shortest_arc_matrix(upper, goal)
    is_bent = angle_between(upper, lower) > CLEAR_BEND
    if is_bent and angle_between(reject(rotation @ lower, goal), hinge.bends_to) < hinge.max_twist:
        rotation = aligning(upper, lower, goal, hinge.bends_to)
    return rotation, shortest_arc_matrix(rotation @ lower, goal) @ rotation


def _leg_rotations(skeleton: Skeleton, heads: Floats, legs: Sequence[Limb]) -> dict[int, Floats]:
    """The rotations (3, 3) of thighs, shins and feet, for the `heads` (bones, 3) of an upright body."""
    joints = np.array([leg.joints(skeleton) for leg in legs])
    ankles = heads[joints[:, 2]]
    toes = heads[[skeleton.index(leg.bones[-1]) for leg in legs]] - ankles
    thighs, shins = zip(*(straightened(heads[bones], -UP, KNEE) for bones in joints), strict=True)
    normals = _sole_normals(heads[joints[:, 0]] - ankles, toes)
    feet = [_flat_foot(*foot) for foot in zip(normals, toes, shins, strict=True)]
    # Joints do not show where a sole is. In mid-step, the lower foot shows how a flat one slopes.
    low, high = np.argsort(ankles[:, 2])
    flat = feet[low] @ toes[low]
    if all(leg.digit for leg in legs) and angle_between(feet[high] @ toes[high], flat) > CLEAR_TIPTOE:
        feet[high] = aligning(toes[high], LEFT @ shins[high], flat, LEFT)
    return dict(zip(joints.T.ravel().tolist(), (*thighs, *shins, *feet), strict=True))


def _sole_normals(legs: Floats, toes: Floats) -> Floats:
    """Each foot's sole normal (2, 3), from the vectors (2, 3) from its ankle to its hip and to its toe.

    Feet are flat at rest, unless both toes are exactly where they would be if spread with the legs.
    """
    legs, toes = unit(legs), unit(toes)
    off_leg = np.abs(dot(toes, unit(reject(legs[::-1], legs))))
    off_ahead = np.abs(dot(toes, unit(legs[0] - legs[1])))
    spread = angle_between(*legs) > CLEAR_SPREAD and off_leg.max() < IN_LEG_PLANE < off_ahead.min() / 2
    return reject(legs, FORWARD) if spread else np.array([UP, UP])


def _flat_foot(normal: Floats, toe: Floats, shin_rotation: Floats) -> Floats:
    """The rotation (3, 3) that lays a foot flat and forward. With no `toe` (3,), it follows its knee."""
    if length(toe * LEVEL) <= 0.1 * length(toe):
        return aligning(normal, LEFT @ shin_rotation, UP, LEFT)
    return aligning(normal, toe, UP, FORWARD)


def _palm_down(skeleton: Skeleton, arm: Limb, forearm_rotation: Floats, outward: Floats) -> Floats:
    """A hand's rotation (3, 3), after its forearm's, that faces the palm down, judged by the fingers."""
    if directions := hand_directions(skeleton, arm):
        along, across = (forearm_rotation @ direction for direction in directions)
        if max(angle_between(along, outward), angle_between(across, FORWARD)) > CLEAR_WRIST_ANGLE:
            return aligning(along, across, outward, FORWARD)
    return np.eye(3)
