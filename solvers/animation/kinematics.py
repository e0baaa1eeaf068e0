"""Forward kinematics, and its inverse for single bones: from world transforms to local channels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..maths import rotations
from ..maths.vectors import (
    Floats,
    compose,
    cross,
    dot,
    freeze,
    inverse,
    join,
    once_if_still,
    reject,
    scaled,
    split,
    transform,
    unit,
    zeros,
)
from .inheritance import inherited_axes
from .motion import CHANNELS, Motion, concatenate
from .skeleton import Skeleton


@dataclass(frozen=True, eq=False)
class Pose:
    """The bones' global transforms: `heads` (frames, bones, 3), and scaled `axes` (frames, bones, 3, 3)."""

    heads: Floats
    axes: Floats

    def __post_init__(self) -> None:
        freeze(self)

    def point(self, bone: int, offset: Floats) -> Floats:
        """The path (frames, 3) of a point at an `offset` in a bone's local space."""
        return self.heads[:, bone] + transform(self.axes[:, bone], offset)


# A motion is immutable, so its poses are cached for as long as it lives.
_IN_ARMATURE: WeakKeyDictionary[Motion, Pose] = WeakKeyDictionary()
_IN_WORLD: WeakKeyDictionary[Motion, Pose] = WeakKeyDictionary()


def forward_kinematics(motion: Motion) -> Pose:
    """The pose in world space."""
    if motion not in _IN_WORLD:
        pose = _in_armature(motion)
        axes, origin = motion.placement[:, None, :3, :3], motion.placement[:, None, :3, 3]
        if (axes != np.eye(3)).any():
            pose = Pose(transform(axes, pose.heads), compose(axes, pose.axes))
        _IN_WORLD[motion] = Pose(pose.heads + origin, pose.axes) if origin.any() else pose
    return _IN_WORLD[motion]


def rest_pose(motion: Motion) -> Pose:
    """One frame: the skeleton at rest in world space, where the motion first has the armature."""
    skeleton, axes, origin = motion.skeleton, motion.placement[0, :3, :3], motion.placement[0, :3, 3]
    return Pose(skeleton.rest_heads[None] @ axes.T + origin, axes @ skeleton.rest_axes[None])


def excerpt(motion: Motion, frames: slice) -> Motion:
    """`motion[frames]`, reusing the cached forward kinematics."""
    part, pose = motion[frames], _in_armature(motion)
    _IN_ARMATURE.setdefault(part, Pose(pose.heads[frames], pose.axes[frames]))
    return part


def only_bones(motion: Motion, bones: Iterable[int]) -> Motion:
    """`motion.only(bones)`, reusing its forward kinematics if those are cached."""
    part = motion.only(bones)
    if pose := _IN_ARMATURE.get(motion):
        kept = [motion.skeleton.index(name) for name in part.skeleton.names]
        _IN_ARMATURE[part] = Pose(*(it.T.take(kept, axis=-2).T for it in (pose.heads, pose.axes)))
    return part


def at_rate(motion: Motion, rate: float) -> Motion:
    """The same poses at another rate, reusing the cached forward kinematics."""
    result = replace(motion, rate=rate)
    _IN_ARMATURE[result] = _in_armature(motion)
    return result


def solved_together(motions: Sequence[Motion]) -> Motion:
    """Concatenates motions of one skeleton, and caches each one's forward kinematics from one batch."""
    whole = concatenate(motions)
    pose, start = _in_armature(whole), 0
    for motion in motions:
        frames, start = slice(start, start + len(motion)), start + len(motion)
        _IN_ARMATURE.setdefault(motion, Pose(pose.heads[frames], pose.axes[frames]))
    return whole


def posed(
    motion: Motion,
    heads: Mapping[int, Floats] | None = None,
    axes: Mapping[int, Floats] | None = None,
    rescale: bool = False,
) -> Motion:
    """The motion with some bones moved to `heads` (frames, 3) and rotated to `axes` (frames, 3, 3).

    Both are in world space. Other bones keep their channels, and so follow their parents. Scales
    change only if `rescale` is set. Channels cannot hold shear: a bone's direction is what is kept.
    """
    heads, axes, skeleton, before = heads or {}, axes or {}, motion.skeleton, _in_armature(motion)
    locations = motion.locations.copy("F") if heads else motion.locations
    scales = motion.scales.copy("F") if rescale else motion.scales
    quaternions = motion.rotations.copy("F")
    from_world, origin = _from_world(motion), motion.placement[:, :3, 3]
    builder = _PoseBuilder(skeleton, before.heads.copy("F"), before.axes.copy("F"))
    for bone in skeleton.subtrees([*heads, *axes]):
        socket = builder.socket(bone)
        if bone in heads:
            offset = transform(from_world, heads[bone] - origin) - socket.origin
            locations[:, bone] = transform(inverse(socket.location_axes), offset)
        if bone in axes:
            local = compose(inverse(socket.rotation_axes), from_world, axes[bone])
            local /= socket.late_scale[:, None]
            quaternions[:, bone], scale = decompose(local, np.copysign(1, once_if_still(scales[:, bone])))
            if rescale:
                scales[:, bone] = scale
        builder.place(bone, socket, locations[:, bone], quaternions[:, bone], scales[:, bone])
    result = replace(motion, locations=locations, rotations=quaternions, scales=scales)
    _IN_ARMATURE[result] = Pose(builder.heads, builder.axes)
    return result


def moved(motion: Motion, bone: int, offsets: Floats) -> Motion:
    """The motion with one bone and its descendants translated by (frames, 3) in world space."""
    before, offsets = _in_armature(motion), transform(_from_world(motion), offsets)
    socket = _PoseBuilder(motion.skeleton, before.heads, before.axes).socket(bone)
    locations, heads = motion.locations.copy("F"), before.heads.copy("F")
    locations[:, bone] += transform(inverse(socket.location_axes), offsets)
    for descendant in motion.skeleton.subtrees([bone]):
        heads[:, descendant] += offsets
    result = replace(motion, locations=locations)
    _IN_ARMATURE[result] = Pose(heads, before.axes)
    return result


def decompose(axes: Floats, signs: Floats | None = None) -> tuple[Floats, Floats]:
    """Rotations (..., 4) and scales (..., 3) of (..., 3, 3), true to the Y axis where there is shear.

    The scales along Y and Z take their signs from `signs` (..., 3). Any mirroring left goes to X.
    """
    orthonormal = _orthonormalised(axes, signs)
    return rotations.from_matrix(orthonormal), dot(orthonormal.swapaxes(-1, -2), axes.swapaxes(-1, -2))


def rotation_of(axes: Floats) -> Floats:
    """The rotations (..., 4) of matrices (..., 3, 3): `decompose`, without the cost of the scales."""
    return rotations.from_matrix(_orthonormalised(axes, None))


def _orthonormalised(axes: Floats, signs: Floats | None) -> Floats:
    _, y, z = split(axes)
    if signs is not None and (signs < 0).any():
        y, z = scaled(y, signs[..., 1]), scaled(z, signs[..., 2])
    y = unit(y)
    z = unit(reject(z, y))
    return join([cross(y, z), y, z])


def _from_world(motion: Motion) -> Floats:
    """The world-to-armature matrices (frames, 3, 3), or one (3, 3) if constant, as for most armatures."""
    axes = motion.placement[:, :3, :3]
    return inverse(axes[0] if (axes == axes[0]).all() else axes)


def _in_armature(motion: Motion) -> Pose:
    if motion not in _IN_ARMATURE:
        bones, frames = len(motion.skeleton), max(len(once_if_still(getattr(motion, it))) for it in CHANNELS)
        builder = _PoseBuilder(motion.skeleton, zeros(frames, bones, 3), zeros(frames, bones, 3, 3))
        for bone in range(bones):
            channels = (getattr(motion, name)[:frames, bone] for name in CHANNELS)
            builder.place(bone, builder.socket(bone), *channels)
        heads, axes = (
            np.broadcast_to(it, (len(motion), *it.shape[1:])) for it in (builder.heads, builder.axes)
        )
        _IN_ARMATURE[motion] = Pose(heads, axes)
    return _IN_ARMATURE[motion]


class _Socket(NamedTuple):
    """The space of a bone's channels, in armature space, given its parent's pose."""

    origin: Floats
    location_axes: Floats
    rotation_axes: Floats
    late_scale: Floats


@dataclass(frozen=True)
class _PoseBuilder:
    """A pose in armature space, filled in from the root to the leaves."""

    skeleton: Skeleton
    heads: Floats
    axes: Floats

    def socket(self, bone: int) -> _Socket:
        skeleton = self.skeleton
        parent, rule = skeleton.parents[bone], skeleton.inheritance[bone]
        head, rest = skeleton.rest_heads[bone], skeleton.rest_axes[bone]
        if parent < 0:
            return _Socket(head, rest if rule.local_location else np.eye(3), rest, np.ones((1, 3)))
        parent_axes, parent_rest = self.axes[:, parent], skeleton.rest_axes[parent]
        from_parent = skeleton.rest_inverses[parent]
        to_head = transform(parent_axes, from_parent @ (head - skeleton.rest_heads[parent]))
        rotation_axes, late_scale = inherited_axes(rule, parent_axes, parent_rest, from_parent @ rest)
        if not rule.local_location:
            location_axes = parent_axes
        elif rule.rotation and rule.scale == "FULL":
            location_axes = rotation_axes
        else:
            location_axes = compose(parent_axes, from_parent @ rest)
        return _Socket(self.heads[:, parent] + to_head, location_axes, rotation_axes, late_scale)

    def place(self, bone: int, socket: _Socket, location: Floats, rotation: Floats, scale: Floats) -> None:
        self.heads[:, bone] = socket.origin
        if location.any():
            self.heads[:, bone] += transform(socket.location_axes, location)
        self.axes[:, bone] = compose(socket.rotation_axes, rotations.to_matrix(rotation))
        if (scale != 1).any() or (socket.late_scale != 1).any():
            self.axes[:, bone] *= np.multiply(scale, socket.late_scale, order="F")[:, None]
