"""Evaluates a control rig's hierarchy and constraints when some bones are posed, without Blender."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from ...animation import Motion, forward_kinematics, rotation_of
from ...maths import rotations
from ...maths.vectors import Floats, length, scaled
from .rig import ConstraintKind, Mechanism


class BoneTransforms:
    """A motion's bone transforms in armature space, by name. A `rotation` (frames, 4) is from rest."""

    def __init__(self, motion: Motion) -> None:
        self.motion = replace(motion, placement=np.broadcast_to(np.eye(4), motion.placement.shape))
        self.pose, self._index = forward_kinematics(self.motion), motion.skeleton.index
        self.rotation = cache(self._rotation)

    def head(self, name: str) -> Floats:
        return self.pose.heads[:, self._index(name)]

    def rest(self, name: str) -> Floats:
        return np.asarray(self.motion.skeleton.rest_heads[self._index(name)])

    def size(self, name: str) -> Floats:
        return length(self.pose.axes[:, self._index(name), :, 1])

    def parent(self, name: str) -> str | None:
        parent = self.motion.skeleton.parents[self._index(name)]
        return self.motion.skeleton.names[parent] if parent >= 0 else None

    def socket(self, name: str) -> Floats:
        """The position (frames, 3) that a bone's head would have if only its parent moved it."""
        skeleton = self.motion.skeleton
        parent = skeleton.parents[self._index(name)]
        offset = self.rest(name) - skeleton.rest_heads[parent]
        return self.pose.point(parent, offset @ skeleton.rest_axes[parent])

    def _rotation(self, name: str) -> Floats:
        bone = self._index(name)
        rest = rotations.from_matrix(self.motion.skeleton.rest_axes[bone].T)
        return rotations.multiply(rotation_of(self.pose.axes[:, bone]), rest)


class BoneTarget(NamedTuple):
    """A bone's new `head` (frames, 3), and the `change` (frames, 4) from its current rotation."""

    head: Floats
    change: Floats


class Follower:
    """Evaluates the mechanism with some rotations and heads set. Other bones follow parents and links."""

    def __init__(
        self,
        mechanism: Mechanism,
        now: BoneTransforms,
        orientations: Mapping[str, Floats],
        heads: Mapping[str, Floats],
    ) -> None:
        self._mechanism, self._now, self._orientations, self._heads = mechanism, now, orientations, heads
        self.target_of = cache(self._target_of)

    def _target_of(self, name: str) -> BoneTarget:
        if name in self._orientations and name in self._heads:
            return BoneTarget(self._heads[name], self._change_to(name, self._orientations[name]))
        head, change = self._following(name, self._now.parent(name))
        for link, weights in zip(self._mechanism.rig.links, self._mechanism.weights.T, strict=True):
            if link.bone != name or not weights.any():
                continue
            goal = self._following(name, link.target)
            if link.kind is ConstraintKind.TRACK:
                goal = BoneTarget(head, self._aimed(name, self.target_of(link.target).head - head))
            elif link.kind is ConstraintKind.TRANSFORM:
                head = head + scaled(goal.head - head, weights)
            change = rotations.slerp(change, goal.change, weights)
        if name in self._orientations:
            change = self._change_to(name, self._orientations[name])
        return BoneTarget(self._heads.get(name, head), change)

    def _following(self, name: str, parent: str | None) -> BoneTarget:
        """A bone's target if it moves rigidly with this `parent`."""
        head = self._now.head(name)
        if parent is None:
            return BoneTarget(head, np.broadcast_to(rotations.IDENTITY, (len(head), 4)))
        moved = self.target_of(parent)
        offset = rotations.rotate(moved.change, head - self._now.head(parent))
        return BoneTarget(moved.head + offset, moved.change)

    def _aimed(self, name: str, direction: Floats) -> Floats:
        """The rotation change that aims a bone along `direction`, by the shortest arc from its local rest."""
        skeleton, parent = self._now.motion.skeleton, self._now.parent(name)
        unaimed = rotations.IDENTITY
        if parent:
            unaimed = rotations.multiply(self.target_of(parent).change, self._now.rotation(parent))
        along = rotations.rotate(unaimed, skeleton.rest_axes[skeleton.index(name), :, 1])
        return self._change_to(name, rotations.multiply(rotations.between(along, direction), unaimed))

    def _change_to(self, name: str, rotation: Floats) -> Floats:
        return rotations.multiply(rotation, rotations.conjugate(self._now.rotation(name)))
