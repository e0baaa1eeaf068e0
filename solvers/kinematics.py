"""Forward kinematics, and its inverse for single bones: from a place in the world to channels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from . import rotations
from .inheritance import inherited_axes
from .motion import Motion
from .skeleton import Skeleton
from .vectors import Floats, dot, freeze, inverse, reject, transform, unit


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


def forward_kinematics(motion: Motion) -> Pose:
    """The pose in world space."""
    walk = _Walk(motion.skeleton, len(motion))
    for bone in range(len(motion.skeleton)):
        channels = motion.locations[:, bone], motion.rotations[:, bone], motion.scales[:, bone]
        walk.place(bone, walk.socket(bone), *channels)
    axes, origin = motion.placement[:, :3, :3], motion.placement[:, None, :3, 3]
    return Pose(walk.heads @ np.swapaxes(axes, 1, 2) + origin, axes[:, None] @ walk.axes)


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
    locations, turns, scales = motion.locations.copy(), motion.rotations.copy(), motion.scales.copy()
    from_world, origin = inverse(motion.placement[:, :3, :3]), motion.placement[:, :3, 3]
    walk = _Walk(motion.skeleton, len(motion))
    for bone in range(len(motion.skeleton)):
        socket = walk.socket(bone)
        if heads and bone in heads:
            offset = transform(from_world, heads[bone] - origin) - socket.origin
            locations[:, bone] = transform(inverse(socket.location_axes), offset)
        if axes and bone in axes:
            local = inverse(socket.rotation_axes) @ from_world @ axes[bone] / socket.late_scale[:, None]
            turns[:, bone], scale = decompose(local, np.copysign(1, scales[:, bone]))
            if rescale:
                scales[:, bone] = scale
        walk.place(bone, socket, locations[:, bone], turns[:, bone], scales[:, bone])
    return replace(motion, locations=locations, rotations=turns, scales=scales)


def moved(motion: Motion, bone: int, offsets: Floats) -> Motion:
    """The motion with one bone, and all that it carries, displaced by (frames, 3) in the world."""
    return posed(motion, heads={bone: forward_kinematics(motion).heads[:, bone] + offsets})


def decompose(axes: Floats, signs: Floats | None = None) -> tuple[Floats, Floats]:
    """Rotations (..., 4) and scales (..., 3) of (..., 3, 3), true to the Y axis where there is shear.

    The scales along Y and Z take their signs from `signs` (..., 3). Any mirroring left goes to X.
    """
    _, y, z = np.moveaxis(axes if signs is None else axes * signs[..., None, :], -1, 0)
    y = unit(y)
    z = unit(reject(z, y))
    square = np.stack([np.cross(y, z), y, z], axis=-1)
    return rotations.from_matrix(square), dot(np.swapaxes(square, -1, -2), np.swapaxes(axes, -1, -2))


class _Socket(NamedTuple):
    """What a bone's channels are relative to, in armature space, once its parent is posed."""

    origin: Floats
    location_axes: Floats
    rotation_axes: Floats
    late_scale: Floats


class _Walk:
    """A pose in armature space, filled in from the root to the leaves."""

    def __init__(self, skeleton: Skeleton, frames: int) -> None:
        self.skeleton = skeleton
        self.heads = np.empty((frames, len(skeleton), 3))
        self.axes = np.empty((frames, len(skeleton), 3, 3))

    def socket(self, bone: int) -> _Socket:
        skeleton = self.skeleton
        parent, rule = skeleton.parents[bone], skeleton.inheritance[bone]
        head, rest = skeleton.rest_heads[bone], skeleton.rest_axes[bone]
        if parent < 0:
            return _Socket(head, rest if rule.local_location else np.eye(3), rest, np.ones((1, 3)))
        parent_axes, parent_rest = self.axes[:, parent], skeleton.rest_axes[parent]
        from_parent = inverse(parent_rest)
        origin = self.heads[:, parent] + parent_axes @ (from_parent @ (head - skeleton.rest_heads[parent]))
        location_axes = parent_axes @ (from_parent @ rest) if rule.local_location else parent_axes
        inherited = inherited_axes(rule, parent_axes, parent_rest, from_parent @ rest)
        return _Socket(origin, location_axes, *inherited)

    def place(self, bone: int, socket: _Socket, location: Floats, turn: Floats, scale: Floats) -> None:
        self.heads[:, bone] = socket.origin + transform(socket.location_axes, location)
        turned = socket.rotation_axes @ rotations.to_matrix(turn)
        self.axes[:, bone] = turned * (scale * socket.late_scale)[:, None]
