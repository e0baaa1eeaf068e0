"""Lets the limbs compensate for the fitting error of the pelvis.

A captured pelvis shakes, and the legs shake against it, so that a planted foot is still. Fitted
one by one, all of them would need every shake. On a smoothed pelvis the legs come out smooth too.
"""

from collections.abc import Collection, Sequence

import numpy as np

from ...animation import Limb, Motion, forward_kinematics, posed
from ...ik.two_bone import EndEffector, solve_two_bone_ik
from ...maths.vectors import Floats
from .rig import OBJECT, ChannelRig

MAX_CHANGE = 0.2  # Of a channel's values. Near gimbal lock, a small rotation would take more.


class Compensation:
    """Re-solves the legs and spine under a fitted pelvis, so that feet and trunk keep their world pose.

    `ancestors` are the channels of the legs' common ancestors, and `compensating` make up for them. Both are
    empty unless every joint of the legs is among the `moving` channels.
    """

    def __init__(self, rig: ChannelRig, legs: Sequence[Limb], moving: Collection[int]) -> None:
        skeleton, pose, channels = rig.motion.skeleton, forward_kinematics(rig.motion), rig.channels
        rotating = {channels[index].bone: index for index in moving if channels[index].from_pose}
        joints = [bone for leg in legs for bone in leg.joints(skeleton)]
        self.ancestors: list[int] = []
        self.compensating: list[int] = []
        if not joints or not rotating.keys() >= set(joints):
            return
        above = {OBJECT, *skeleton.common_ancestors(joints)}
        # The first rotating bone of each other branch, such as the spine, keeps its global rotation.
        firsts = [
            bone
            for bone in rotating.keys() - above - set(joints)
            if above.issuperset(rotating.keys() & skeleton.ancestry(bone)[:-1])
        ]
        self.ancestors = [index for index in moving if channels[index].bone in above]
        self.compensating = [rotating[bone] for bone in (*joints, *firsts)]
        self._rig, self._axes = rig, {bone: pose.axes[:, bone] for bone in firsts}
        ends = zip(legs, joints[2::3], strict=True)
        self._goals = {leg: EndEffector(pose.heads[:, end], pose.axes[:, end]) for leg, end in ends}

    def values(self, carried: Motion) -> dict[int, Floats]:
        """Returns new values for each of `compensating`, for a motion with errors only in the `ancestors`."""
        solved, values = solve_two_bone_ik(posed(carried, axes=self._axes), self._goals).rotations, {}
        for index in self.compensating:
            channel = self._rig.channels[index]
            assert channel.from_pose is not None
            new = channel.from_pose(solved[:, channel.bone], channel.values)
            is_near = np.abs(new - channel.values).max(axis=1, keepdims=True) < MAX_CHANGE
            values[index] = np.where(is_near, new, channel.values)
        return values
