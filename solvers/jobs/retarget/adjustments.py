"""What an animator can adjust in a retarget, and how each adjustment changes the pose."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ...animation import Motion, moved
from ...character.pelvis import pelvis_bone
from ...character.roles import FINGERS, SIDES
from ...character.t_pose import FORWARD, LEFT
from ...contacts.soles import Feet
from ...contacts.touch import Strengths
from ...contacts.treadmill import treadmill_velocity
from ...ik.two_bone import EndEffector, solve_two_bone_ik
from ...maths import rotations
from ...maths.vectors import LEVEL, UP, Floats, cross, dot, length, scaled, unit
from .t_pose import TPose
from .transfer import GlobalRotations

Vector = tuple[float, float, float]

# A relaxed hand: how far each bone of the index finger points below the palm, and each further finger more.
CURL, MORE_CURL = np.radians([12, 32, 46]), 0.15
CLOSING = 0.5  # The share of the fingers' spread at rest that is taken out.
WALKING, PACE_SECONDS = (
    0.3,
    0.3,
)  # Leg lengths a second from which strides are scaled fully, and its smoothing.


@dataclass(frozen=True)
class Adjustments:
    """Angles are in radians, and all vectors are in the axes of the T-pose.

    The retarget `pose` has a rotation vector by role, which the bones below follow. `shoulders` are raised
    and brought forward by two angles, and the `head` is rotated, with nothing following. `hips` are moved,
    in the world's units, while the feet stay. `stride` scales the steps and the travel.
    """

    pose: Mapping[str, Vector] = field(default_factory=dict)
    arm_spacing: float = 0
    shoulders: tuple[float, float] = (0, 0)
    head: Vector = (0, 0, 0)
    hips: Vector = (0, 0, 0)
    stride: float = 1
    relaxes_hands: bool = True
    strengths: Strengths = field(default_factory=Strengths)

    @property
    def keeps_the_pose(self) -> bool:
        return self == Adjustments(relaxes_hands=self.relaxes_hands, strengths=self.strengths)


def pose_offsets(t_pose: TPose, pose: Mapping[str, Vector]) -> Floats:
    """(bones, 4): each bone's global rotation from the T-pose to the retarget `pose`."""
    own = {
        t_pose.bone(role): np.array(vector, float) for role, vector in pose.items() if role in t_pose.roles
    }
    offsets = np.tile(rotations.IDENTITY, (len(t_pose.skeleton) + 1, 1))
    for bone, parent in enumerate(t_pose.skeleton.parents):
        offsets[bone] = offsets[parent]
        if bone in own:
            offsets[bone] = rotations.multiply(offsets[parent], rotations.from_rotation_vector(own[bone]))
    return offsets[:-1]


def pose_from_offsets(t_pose: TPose, offsets: Mapping[str, Floats]) -> dict[str, Vector]:
    """The retarget pose in which the roles' bones have these global rotations (4,) from the T-pose."""
    by_bone, pose = {t_pose.bone(role): offset for role, offset in offsets.items()}, {}
    for role, offset in offsets.items():
        above = [by_bone[it] for it in t_pose.skeleton.ancestry(t_pose.bone(role))[:-1] if it in by_bone]
        x, y, z = rotations.to_rotation_vector(rotations.difference(above[-1], offset) if above else offset)
        pose[role] = float(x), float(y), float(z)
    return pose


def adjusted(known: GlobalRotations, t_pose: TPose, adjustments: Adjustments) -> GlobalRotations:
    """The rotations with the retarget pose, the arm spacing, and the offsets of shoulders and head."""
    skeleton, body, result = t_pose.skeleton, t_pose.body, dict(known)

    def rotate(bone: int, vector: Floats) -> None:
        result[bone] = rotations.multiply(result[bone], rotations.from_rotation_vector(vector))

    def swing(bone: int, vectors: Floats) -> None:
        """Rotates a bone and all below it, about the world's axes."""
        rotation = rotations.from_rotation_vector(vectors)
        result.update(
            {it: rotations.multiply(rotation, result[it]) for it in result.keys() & skeleton.subtrees([bone])}
        )

    posed = {t_pose.bone(role): vector for role, vector in adjustments.pose.items() if role in t_pose.roles}
    for bone in sorted(posed.keys() & result):
        swing(bone, rotations.rotate(result[bone], np.array(posed[bone], float)))
    if body.head and any(adjustments.head) and skeleton.index(body.head) in result:
        rotate(skeleton.index(body.head), np.array(adjustments.head, float))
    chest = result[skeleton.index(next(reversed(body.spine), body.pelvis))]
    for arm, collar, outward in zip(body.arms, body.collars, (LEFT, -LEFT), strict=True):
        if collar and any(adjustments.shoulders):
            result.setdefault(skeleton.index(collar), chest)
            rotate(skeleton.index(collar), adjustments.shoulders @ np.cross(outward, [UP, FORWARD]))
        if adjustments.arm_spacing:
            upper = skeleton.index(arm.upper)
            axis = cross(rotations.rotate(result[upper], outward), rotations.rotate(chest, outward))
            swing(upper, adjustments.arm_spacing * axis)
    return result


def relaxed_fingers(known: GlobalRotations, t_pose: TPose, curls: Mapping[str, Floats]) -> GlobalRotations:
    """Rotations for the fingers that have none. `curls` (frames,), by side, go from 0 for flat to 1."""
    heads, result = t_pose.skeleton.rest_heads, {}
    for side, outward in zip(SIDES, (LEFT, -LEFT), strict=True):
        hand, fingers = known[t_pose.bone(f"{side} Hand")], [it for it in FINGERS if it[0].startswith(side)]
        for number, roles in enumerate(fingers[1:]):  # A thumb is modelled about as it hangs.
            bones = [t_pose.bone(role) for role in roles if role in t_pose.roles]
            if len(bones) < 2 or known.keys() & bones:
                continue
            segments = np.diff(heads[bones], axis=0)
            flat = unit(unit(segments[0] * LEVEL) * (1 - CLOSING) + CLOSING * outward)
            for bone, rest, pitch in zip(bones, [*segments, segments[-1]], CURL, strict=False):
                curl = rotations.from_axis_angle(
                    cross(UP, flat), pitch * (1 + MORE_CURL * number) * curls[side]
                )
                result[bone] = rotations.multiply(
                    hand, rotations.multiply(curl, rotations.between(rest, flat))
                )
    return result


def with_strides(motion: Motion, feet: Feet, stride: float) -> Motion:
    """Scales how far each foot is ahead of its hip, or behind it, along the way that the body goes."""
    velocity = feet.velocity(feet.pelvis, PACE_SECONDS) * LEVEL / feet.leg_length - treadmill_velocity(feet)
    ahead = scaled(velocity, 1 / np.maximum(length(velocity), WALKING))
    goals = {
        foot.leg: EndEffector(
            foot.ankle + scaled(ahead, (stride - 1) * dot(foot.ankle - foot.hip, ahead)), foot.axes
        )
        for foot in feet.each
    }
    return solve_two_bone_ik(motion, goals)


def with_hips_moved(motion: Motion, feet: Feet, offset: Vector) -> Motion:
    """Moves the pelvis by an `offset` that turns with its heading. The feet stay where they are."""
    left, right = feet.each
    across = unit((left.hip - right.hip) * LEVEL)
    shift = offset[0] * across + offset[1] * cross(UP, across) + offset[2] * UP
    motion = moved(motion, pelvis_bone(motion.skeleton, [foot.leg for foot in feet.each]), shift)
    return solve_two_bone_ik(motion, {foot.leg: EndEffector(foot.ankle, foot.axes) for foot in feet.each})
