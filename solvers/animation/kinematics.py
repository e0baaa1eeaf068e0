"""Forward kinematics, and its inverse for single bones: from a place in the world to channels."""

from collections.abc import Mapping, Sequence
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
    """Where the bones are: `heads` (frames, bones, 3), and `axes` (frames, bones, 3, 3) with scale."""

    heads: Floats
    axes: Floats

    def __post_init__(self) -> None:
        freeze(self)

    def point(self, bone: int, offset: Floats) -> Floats:
        """(frames, 3): the path of a point that is given in a bone's own axes."""
        return self.heads[:, bone] + transform(self.axes[:, bone], offset)


# A motion never changes, so its poses are kept for as long as it lives.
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


def excerpt(motion: Motion, frames: slice) -> Motion:
    """`motion[frames]`, without having to work its pose out again."""
    part, pose = motion[frames], _in_armature(motion)
    _IN_ARMATURE.setdefault(part, Pose(pose.heads[frames], pose.axes[frames]))
    return part


def at_rate(motion: Motion, rate: float) -> Motion:
    """The same poses at another rate, without having to work them out again."""
    result = replace(motion, rate=rate)
    _IN_ARMATURE[result] = _in_armature(motion)
    return result


def solved_together(motions: Sequence[Motion]) -> Motion:
    """Motions of one skeleton end to end. Each one's pose is then known, for less than it costs alone."""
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
    """The motion with some bones moved to `heads` (frames, 3) and turned to `axes` (frames, 3, 3).

    Both are in world space. Other bones keep their channels, and so follow their parents. Scales
    change only if `rescale` is set. Channels cannot hold shear: a bone's direction is what is kept.
    """
    heads, axes, skeleton, before = heads or {}, axes or {}, motion.skeleton, _in_armature(motion)
    locations = motion.locations.copy("F") if heads else motion.locations
    scales = motion.scales.copy("F") if rescale else motion.scales
    turns = motion.rotations.copy("F")
    from_world, origin = _from_world(motion), motion.placement[:, :3, 3]
    walk = _Walk(skeleton, before.heads.copy("F"), before.axes.copy("F"))
    for bone in skeleton.carried_by([*heads, *axes]):
        socket = walk.socket(bone)
        if bone in heads:
            offset = transform(from_world, heads[bone] - origin) - socket.origin
            locations[:, bone] = transform(inverse(socket.location_axes), offset)
        if bone in axes:
            local = compose(inverse(socket.rotation_axes), from_world, axes[bone])
            local /= socket.late_scale[:, None]
            turns[:, bone], scale = decompose(local, np.copysign(1, once_if_still(scales[:, bone])))
            if rescale:
                scales[:, bone] = scale
        walk.place(bone, socket, locations[:, bone], turns[:, bone], scales[:, bone])
    result = replace(motion, locations=locations, rotations=turns, scales=scales)
    _IN_ARMATURE[result] = Pose(walk.heads, walk.axes)
    return result


def moved(motion: Motion, bone: int, offsets: Floats) -> Motion:
    """The motion with one bone, and all that it carries, displaced by (frames, 3) in the world."""
    before, offsets = _in_armature(motion), transform(_from_world(motion), offsets)
    socket = _Walk(motion.skeleton, before.heads, before.axes).socket(bone)
    locations, heads = motion.locations.copy("F"), before.heads.copy("F")
    locations[:, bone] += transform(inverse(socket.location_axes), offsets)
    for carried in motion.skeleton.carried_by([bone]):
        heads[:, carried] += offsets
    result = replace(motion, locations=locations)
    _IN_ARMATURE[result] = Pose(heads, before.axes)
    return result


def decompose(axes: Floats, signs: Floats | None = None) -> tuple[Floats, Floats]:
    """Rotations (..., 4) and scales (..., 3) of (..., 3, 3), true to the Y axis where there is shear.

    The scales along Y and Z take their signs from `signs` (..., 3). Any mirroring left goes to X.
    """
    square = _squared(axes, signs)
    return rotations.from_matrix(square), dot(square.swapaxes(-1, -2), axes.swapaxes(-1, -2))


def rotation_of(axes: Floats) -> Floats:
    """(..., 4) from (..., 3, 3): `decompose`, without the cost of the scales."""
    return rotations.from_matrix(_squared(axes, None))


def _squared(axes: Floats, signs: Floats | None) -> Floats:
    _, y, z = split(axes)
    if signs is not None and (signs < 0).any():
        y, z = scaled(y, signs[..., 1]), scaled(z, signs[..., 2])
    y = unit(y)
    z = unit(reject(z, y))
    return join([cross(y, z), y, z])


def _from_world(motion: Motion) -> Floats:
    """(frames, 3, 3) or, since most armatures never turn, (3, 3)."""
    axes = motion.placement[:, :3, :3]
    return inverse(axes[0] if (axes == axes[0]).all() else axes)


def _in_armature(motion: Motion) -> Pose:
    if motion not in _IN_ARMATURE:
        bones, frames = len(motion.skeleton), max(len(once_if_still(getattr(motion, it))) for it in CHANNELS)
        walk = _Walk(motion.skeleton, zeros(frames, bones, 3), zeros(frames, bones, 3, 3))
        for bone in range(bones):
            channels = (getattr(motion, name)[:frames, bone] for name in CHANNELS)
            walk.place(bone, walk.socket(bone), *channels)
        heads, axes = (np.broadcast_to(it, (len(motion), *it.shape[1:])) for it in (walk.heads, walk.axes))
        _IN_ARMATURE[motion] = Pose(heads, axes)
    return _IN_ARMATURE[motion]


class _Socket(NamedTuple):
    """What a bone's channels are relative to, in armature space, once its parent is posed."""

    origin: Floats
    location_axes: Floats
    rotation_axes: Floats
    late_scale: Floats


@dataclass(frozen=True)
class _Walk:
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
        turning_axes, late_scale = inherited_axes(rule, parent_axes, parent_rest, from_parent @ rest)
        if not rule.local_location:
            moving_axes = parent_axes
        elif rule.rotation and rule.scale == "FULL":
            moving_axes = turning_axes
        else:
            moving_axes = compose(parent_axes, from_parent @ rest)
        return _Socket(self.heads[:, parent] + to_head, moving_axes, turning_axes, late_scale)

    def place(self, bone: int, socket: _Socket, location: Floats, turn: Floats, scale: Floats) -> None:
        self.heads[:, bone] = socket.origin
        if location.any():
            self.heads[:, bone] += transform(socket.location_axes, location)
        self.axes[:, bone] = compose(socket.rotation_axes, rotations.to_matrix(turn))
        if (scale != 1).any() or (socket.late_scale != 1).any():
            self.axes[:, bone] *= np.multiply(scale, socket.late_scale, order="F")[:, None]
