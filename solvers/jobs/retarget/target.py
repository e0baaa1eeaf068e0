"""The character that a clip is retargeted to: its T-pose, world transform, ankle height and followers.

Followers are bones that move with a part of a limb, but are not its descendants. Such are a 3ds Max Biped's
twist bones, and Unreal's IK targets for hands and feet.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg

from ...animation import CHANNELS, Limb, Motion, Skeleton, forward_kinematics, posed
from ...animation.global_rotations import local_rotations
from ...character import Character
from ...character.model import Roles
from ...character.names import is_ik, is_twist
from ...character.roles import humanoid_of, with_sides_swapped
from ...contacts.skin import Skin
from ...contacts.sole_fitting import THICKEST_SOLE
from ...maths import rotations
from ...maths.vectors import LEVEL, Floats, compose, length
from .t_pose import TPose, t_pose_of
from .transfer import GlobalRotations

# In leg lengths.
USUAL_BALL, USUAL_ANKLE = 0.02, 0.085  # Above the floor.
SOLE_RADIUS, DEEPEST_SOLE = 0.1, 0.5  # Around the ankle and the ball, and below them.
MAX_FOLLOWER_GAP = 0.05  # A share of the limb's first bone.


@dataclass(frozen=True, eq=False)
class TargetCharacter:
    """The target character. `rest` is one frame, and `ankle_height` is above the soles in armature space.

    The `taken` bones are moved by constraints or drivers, or with `followers`, and get no rotations.
    `followers` maps each to its leader.
    """

    rest: Motion
    t_pose: TPose
    ankle_height: float
    taken: Collection[int]
    followers: Mapping[int, int]
    skin: Skin | None

    @property
    def body(self) -> Character:
        return self.t_pose.body

    @property
    def own_body(self) -> Character:
        """The body with its sides as they are in armature space, where a mirrored object has them swapped."""
        if np.linalg.det(self.rest.placement[0, :3, :3]) > 0:
            return self.body
        return humanoid_of(self.rest.skeleton, with_sides_swapped(self.t_pose.roles))

    @property
    def stretch(self) -> Floats:
        """(3, 3): the scale of the hips, along the world's axes."""
        return self._polar[1]

    @cached_property
    def _polar(self) -> tuple[Floats, Floats]:
        """The hips' rest transform, decomposed into a rotation, which may mirror, and then a stretch."""
        rest = self.rest.only(self.t_pose.pelvis[:1])
        axes = forward_kinematics(rest).axes[0, -1] @ rest.skeleton.rest_inverses[-1]
        return linalg.polar(axes, side="left")

    def motion_of(self, global_rotations: GlobalRotations, frames: int, rate: float) -> Motion:
        """The motion in which these bones have these rotations. It has only them and their ancestors."""
        motion = held_still(self.rest.only(global_rotations), frames, rate)
        skeleton, facing = self.t_pose.skeleton, self._polar[0]
        mirror = np.sign(np.linalg.det(facing))  # The T-pose is mirrored too, and the two cancel.
        in_t_pose = rotations.from_matrix(mirror * skeleton.rest_axes)
        orientations = {
            motion.skeleton.index(skeleton.names[bone]): rotations.multiply(rotation, in_t_pose[bone])
            for bone, rotation in global_rotations.items()
        }
        local = local_rotations(motion, orientations, rotations.from_matrix(mirror * facing))
        return replace(motion, rotations=local)

    def with_followers(self, motion: Motion) -> Motion:
        """Adds the followers to a motion, each rigid with its leader."""
        if not self.followers:
            return motion
        names = self.rest.skeleton.names
        still = held_still(self.rest, len(motion), motion.rate)
        motion = still.only([*self.followers, *map(names.index, motion.skeleton.names)]).including(motion)
        skeleton, pose = motion.skeleton, forward_kinematics(motion)
        heads, axes = {}, {}
        for pair in self.followers.items():
            bone, leader = (skeleton.index(names[it]) for it in pair)
            to_leader = skeleton.rest_inverses[leader]
            axes[bone] = compose(pose.axes[:, leader], to_leader @ skeleton.rest_axes[bone])
            if not skeleton.inheritance[bone].connected:
                offset = skeleton.rest_heads[bone] - skeleton.rest_heads[leader]
                heads[bone] = pose.point(leader, to_leader @ offset)
        return posed(motion, heads, axes)


def target_character(
    rest: Motion,
    roles: Roles,
    skin: Skin | None,
    taken: Collection[int],
    some_poses: Callable[[], Motion | None],
) -> TargetCharacter:
    """Builds the target from one `rest` frame. `some_poses` is called only if that is no usable pose."""
    skin = skin if skin and len(skin.points) else None
    points = skin.points if skin else np.zeros((0, 3))
    t_pose = t_pose_of(rest, roles, some_poses)
    heights = [_ankle_height(rest, t_pose, leg, points) for leg in t_pose.body.legs]
    mapped = map(rest.skeleton.index, roles.values())
    followers = _find_followers(rest.skeleton, t_pose.body, {*taken, *mapped})
    taken = {*taken, *rest.skeleton.subtrees(followers)}
    return TargetCharacter(rest, t_pose, float(np.mean(heights)), taken, followers, skin)


def held_still(pose: Motion, frames: int, rate: float) -> Motion:
    """Repeats a one-frame motion, without copying it."""
    still: dict[str, Any] = {
        name: np.broadcast_to(getattr(pose, name), (frames, *getattr(pose, name).shape[1:]))
        for name in (*CHANNELS, "placement")
    }
    return replace(pose, rate=rate, **still)


def _ankle_height(rest: Motion, t_pose: TPose, leg: Limb, skin: Floats) -> float:
    """The ankle's height above the lowest skin under the foot, or else the origin if it stands on that.

    Unlike `with_sole_vertices`, this needs no weights and no clip, since the T-pose tells which way is down.
    """
    skeleton, size = t_pose.skeleton, t_pose.leg_length
    foot, toe = skeleton.index(leg.end), skeleton.index(leg.bones[-1])
    rotation = skeleton.rest_axes[foot] @ rest.skeleton.rest_axes[foot].T
    ankle = rest.skeleton.rest_heads[foot]
    points, ball = (skin - ankle) @ rotation.T, skeleton.rest_heads[toe] - skeleton.rest_heads[foot]
    # A large boot of few polygons has no vertex right under its joints.
    radius = max(SOLE_RADIUS * size, 0.6 * float(length(ball * LEVEL)))
    is_near = np.minimum(length(points * LEVEL), length((points - ball) * LEVEL)) < radius
    depths = -points[is_near & (points[:, 2] < 0) & (points[:, 2] > -DEEPEST_SOLE * size), 2]
    if len(depths):
        return float(max(depths.max(), -ball[2] if leg.digit else 0))
    above_origin = float((rotation @ ankle)[2])
    if 0 < above_origin + ball[2] < (THICKEST_SOLE + (0 if leg.digit else USUAL_ANKLE)) * size:
        return above_origin
    return float(USUAL_BALL * size - ball[2]) if leg.digit else USUAL_ANKLE * size


def _find_followers(skeleton: Skeleton, body: Character, taken: Collection[int]) -> dict[int, int]:
    """Maps each follower to the limb bone at whose head it rests."""
    limbs, heads = [limb.joints(skeleton) for limb in (*body.legs, *body.arms)], skeleton.rest_heads
    own = {bone for joints in limbs for bone in skeleton.ancestry(joints[2])}
    followers = {}
    for joints in limbs:
        near = MAX_FOLLOWER_GAP * length(heads[joints[1]] - heads[joints[0]])
        for leader, is_kind in zip(joints, (is_twist, is_twist, is_ik), strict=True):
            beside = set(np.flatnonzero(length(heads - heads[leader]) < near).tolist())
            for bone in beside.difference(own, taken, skeleton.subtrees([leader])):
                if is_kind(skeleton.names[bone]):
                    followers[bone] = leader
    return followers
