"""Followers: bones that move with a part of a limb, but are not its descendants.

Such are a 3ds Max Biped's twist bones, and Unreal's IK targets for hands and feet.
"""

from collections.abc import Collection, Mapping

import numpy as np

from ...animation.kinematics import forward_kinematics, posed
from ...animation.motion import Motion
from ...animation.skeleton import Skeleton
from ...character import Character
from ...character.names import is_ik, is_twist
from ...maths.vectors import compose, length

SAME_PLACE = 0.05  # A share of the limb's first bone.


def find_followers(skeleton: Skeleton, body: Character, taken: Collection[int]) -> dict[int, int]:
    """Maps each follower to the limb bone at whose head it rests."""
    limbs, heads = [limb.joints(skeleton) for limb in (*body.legs, *body.arms)], skeleton.rest_heads
    own = {bone for joints in limbs for bone in skeleton.ancestry(joints[2])}
    followers = {}
    for joints in limbs:
        near = SAME_PLACE * length(heads[joints[1]] - heads[joints[0]])
        for leader, is_kind in zip(joints, (is_twist, is_twist, is_ik), strict=True):
            beside = set(np.flatnonzero(length(heads - heads[leader]) < near).tolist())
            for bone in beside.difference(own, taken, skeleton.subtrees([leader])):
                if is_kind(skeleton.names[bone]):
                    followers[bone] = leader
    return followers


def with_followers(motion: Motion, still: Motion, followers: Mapping[int, int]) -> Motion:
    """Adds the followers, rigid with their leaders. They index `still`, the whole skeleton at rest."""
    names = still.skeleton.names
    motion = still.only([*followers, *map(names.index, motion.skeleton.names)]).including(motion)
    skeleton, pose = motion.skeleton, forward_kinematics(motion)
    heads, axes = {}, {}
    for pair in followers.items():
        bone, leader = (skeleton.index(names[it]) for it in pair)
        to_leader = skeleton.rest_inverses[leader]
        axes[bone] = compose(pose.axes[:, leader], to_leader @ skeleton.rest_axes[bone])
        if not skeleton.inheritance[bone].connected:
            heads[bone] = pose.point(
                leader, to_leader @ (skeleton.rest_heads[bone] - skeleton.rest_heads[leader])
            )
    return posed(motion, heads, axes)
