"""A rig's keyed channels, in their curves' own form, and the world-space effect of an error in each."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...animation import CHANNELS, Motion, forward_kinematics
from ...maths import rotations
from ...maths.vectors import Floats, Indices, column_lengths, compose, cross, inverse, transform

OBJECT = -1  # In place of a bone.


@dataclass(frozen=True, eq=False)
class Channel:
    """The `values` (frames, n) of a location, rotation or scale, which is its `kind`.

    `to_pose` turns such values into those of a `Motion`. Its curves now have `keys` keys each, and
    with `repeats` they are one cycle of many.
    A rotation that has all its curves has `from_pose`, which gives values in the form of some others.
    """

    bone: int
    kind: str
    values: Floats
    keys: int
    repeats: bool = False
    to_pose: Callable[[Floats], Floats] = np.asarray
    from_pose: Callable[[Floats, Floats], Floats] | None = None

    @property
    def control(self) -> int:
        """The bone by which its error is judged. For the object that is the first one."""
        return max(self.bone, 0)


@dataclass(frozen=True, eq=False)
class ChannelRig:
    """Channels and their `motion`. `parent_axes` (frames, 3, 3) take the object's location to the world."""

    motion: Motion
    channels: Sequence[Channel]
    parent_axes: Floats

    def unit_of(self, channel: Channel) -> float:
        """The change of a channel's values that moves the rig by about its radius."""
        if channel.kind != "location":
            return float(np.abs(channel.values[0]).max()) if channel.kind == "scale" else 1.0
        in_world = column_lengths(self.motion.placement[0, :3, :3]).mean()
        in_parent = float(in_world / column_lengths(self.parent_axes[0]).mean())
        return self.motion.skeleton.radius * (in_parent if channel.bone == OBJECT else 1)

    def only(self, bones: Iterable[int]) -> "ChannelRig":
        """Keeps these bones and their ancestors. The other bones' channels stay, and must have one key."""
        motion, names = self.motion.only(bones), self.motion.skeleton.names
        indices = {names.index(name): index for index, name in enumerate(motion.skeleton.names)}
        channels = [replace(channel, bone=indices.get(channel.bone, OBJECT)) for channel in self.channels]
        return ChannelRig(motion, channels, self.parent_axes)

    def __getitem__(self, frames: slice) -> "ChannelRig":
        channels = [replace(channel, values=channel.values[frames]) for channel in self.channels]
        # Always a new motion, so that the pose which is cached for it goes when the window does.
        return ChannelRig(replace(self.motion[frames]), channels, self.parent_axes[frames])


class Trial:
    """A rig with candidate values in its channels, for measuring their error."""

    def __init__(self, rig: ChannelRig) -> None:
        self._rig, self._pose = rig, forward_kinematics(rig.motion)
        self._true = [channel.to_pose(channel.values) for channel in rig.channels]
        self._tried = list(self._true)

    def aim(self, index: int, values: Floats) -> None:
        """Measures a channel's error from these values from now on. The object's must stay as they are."""
        self._true[index] = self._rig.channels[index].to_pose(values)

    def set(self, index: int, values: Floats) -> None:
        self._tried[index] = self._rig.channels[index].to_pose(values)

    def motion(self) -> Motion:
        motion = self._rig.motion
        arrays = {name: getattr(motion, name).copy("F") for name in CHANNELS}
        placement = motion.placement.copy("F")
        for channel, true, tried in zip(self._rig.channels, self._true, self._tried, strict=True):
            if channel.bone != OBJECT:
                if not (channel.kind == "location" and motion.skeleton.inheritance[channel.bone].connected):
                    arrays[channel.kind + "s"][:, channel.bone] = tried
            elif channel.kind == "location":
                placement[:, :3, 3] += transform(self._rig.parent_axes, tried - true)
            elif channel.kind == "scale":
                placement[:, :3, :3] *= (tried / true)[:, None]
            else:
                rotation = rotations.to_matrix(rotations.difference(true, tried))
                placement[:, :3, :3] = _rotated(placement[:, :3, :3], rotation)
        return replace(motion, placement=placement, **arrays)

    def effect(self, index: int, frames: Indices, points: Floats) -> Floats:
        """(points, 3): the first-order displacement of descendant `points` by a channel's error."""
        channel, motion = self._rig.channels[index], self._rig.motion
        true, tried = self._true[index][frames], self._tried[index][frames]
        if channel.bone == OBJECT:
            head, axes = motion.placement[frames, :3, 3], motion.placement[frames, :3, :3]
        else:
            head, axes = self._pose.heads[frames, channel.bone], self._pose.axes[frames, channel.bone]
        if channel.kind == "location":
            return transform(self._moving_axes(channel.bone, frames), tried - true)
        arms = transform(inverse(axes), points - head)
        if channel.kind == "scale":
            return transform(axes, arms * (tried / true - 1))
        deltas = rotations.to_rotation_vector(rotations.difference(true, tried))
        return transform(axes, cross(deltas, arms))

    def _moving_axes(self, bone: int, frames: Indices) -> Floats:
        """(frames, 3, 3): the matrices that take a change of a bone's location to the world."""
        if bone == OBJECT:
            return self._rig.parent_axes[frames]
        skeleton = self._rig.motion.skeleton
        parent, rule = skeleton.parents[bone], skeleton.inheritance[bone]
        axes, rest = self._rig.motion.placement[frames, :3, :3], skeleton.rest_axes[bone]
        if parent >= 0:
            axes, rest = self._pose.axes[frames, parent], skeleton.rest_axes[parent].T @ rest
        return (compose(axes, rest) if rule.local_location else axes) * (not rule.connected)


def _rotated(axes: Floats, rotation: Floats) -> Floats:
    """Applies a local rotation to `axes` (frames, 3, 3), ahead of their scale."""
    scales = column_lengths(axes)[:, None]
    return compose(axes / scales, rotation) * scales
