"""The location, rotation and scale channels that objects and pose bones have in common."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from bpy.types import FCurve, Object, PoseBone

from ...solvers.errors import ClipError
from ...solvers.maths import rotations
from ...solvers.maths.vectors import Floats, dot, length, unit, zeros
from .curves import ChannelPath, Curves, channel_of, plays


class Snapshot(NamedTuple):
    """A copy of an object's or pose bone's transform channels, readable after the owner is deleted."""

    name: str
    path: str
    rotation_mode: str
    values: dict[str, list[float]]

    def path_from_id(self, channel: str) -> str:
        return f"{self.path}.{channel}" if self.path else channel

    def path_resolve(self, channel: str) -> list[float]:
        return self.values[channel]


Owner: TypeAlias = Object | PoseBone | Snapshot

OBJECT_GROUP = "Object Transforms"  # As Blender groups the curves of an object's own channels.
ROTATION_PROPERTIES = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}
TRANSFORM_PROPERTIES = {"location", "scale", "rotation_euler", *ROTATION_PROPERTIES.values()}


def is_transform(curve: FCurve) -> bool:
    """Whether a curve moves the object itself or one of its bones."""
    owner, _, name = curve.data_path.rpartition(".")
    is_bone = owner.startswith("pose.bones[") and owner.endswith("]") and '"].constraints[' not in owner
    return name.removeprefix("delta_") in TRANSFORM_PROPERTIES and (is_bone or not owner)


def playing_transforms(curves: Iterable[FCurve]) -> list[FCurve]:
    """The curves that move the object or a bone, without those that are muted or empty."""
    return [curve for curve in curves if is_transform(curve) and plays(curve)]


def keyed_channels(curves: Iterable[FCurve]) -> set[ChannelPath]:
    """The transform channels that these curves animate."""
    return set(map(channel_of, playing_transforms(curves)))


def moves_object(curve: FCurve) -> bool:
    return is_transform(curve) and "." not in curve.data_path


def rotation_property(owner: Owner) -> str:
    return ROTATION_PROPERTIES.get(owner.rotation_mode, "rotation_euler")


def channel_property(owner: Owner, channel: str) -> str:
    """The name of the property that holds the owner's "location", "rotation" or "scale"."""
    return rotation_property(owner) if channel == "rotation" else channel


def snapshot_of(owner: Object | PoseBone) -> Snapshot:
    names, is_object = ["location", rotation_property(owner), "scale"], isinstance(owner, Object)
    names += [f"delta_{name}" for name in names if is_object and hasattr(owner, f"delta_{name}")]
    values = {name: list(getattr(owner, name)) for name in names}
    return Snapshot(owner.name, "" if is_object else owner.path_from_id(), owner.rotation_mode, values)


def read_channel(owner: Owner, name: str, curves: Curves | None, frames: Floats) -> Floats:
    """Samples a channel: (frames, components). A component with no curve keeps its current value."""
    present: Any = owner.path_resolve(name)
    values, path = zeros(len(frames), len(present)), owner.path_from_id(name)
    for index, value in enumerate(present):
        curve = curves.playing(path, index) if curves else None
        values[:, index] = curves.values_at(curve, frames) if curves and curve else value
    _check_finite(values, frames, f'The {name.replace("_", " ")} of "{owner.name}"')
    return values


def check_numbers(curves: Curves) -> None:
    """Raises at any non-finite transform key, also on bones that the job would only copy."""
    for curve in filter(is_transform, curves):
        keys = curves.keys_of(curve)
        _check_finite(keys, keys[:, 0], f"The key of {curve.data_path}")


def read_rotations(owner: Owner, curves: Curves | None, frames: Floats, prefix: str = "") -> Floats:
    """Samples the rotation as quaternions (frames, 4), whatever the rotation mode."""
    return to_quaternions(owner, read_channel(owner, prefix + rotation_property(owner), curves, frames))


def object_matrices(
    obj: Owner, curves: Curves | None, frames: Floats, instead: tuple[Floats, Floats] | None = None
) -> Floats:
    """An object's local matrices (frames, 4, 4). `instead` overrides its location and rotation."""
    names = "location", rotation_property(obj)
    location, rotation = instead or (read_channel(obj, name, curves, frames) for name in names)
    delta_locations, delta_rotations, scales = read_deltas(obj, curves, frames)
    matrices = zeros(len(frames), 4, 4)
    orientations = rotations.multiply(delta_rotations, to_quaternions(obj, rotation))
    matrices[:, :3, :3] = rotations.to_matrix(orientations) * scales[:, None]
    matrices[:, :3, 3], matrices[:, 3, 3] = location + delta_locations, 1
    return matrices


def read_deltas(obj: Owner, curves: Curves | None, frames: Floats) -> tuple[Floats, Floats, Floats]:
    """Samples an object's delta location, delta rotation and total scale."""
    has_rotation = obj.rotation_mode != "AXIS_ANGLE"  # That mode has no delta that users can set.
    return (
        read_channel(obj, "delta_location", curves, frames),
        read_rotations(obj, curves, frames, "delta_") if has_rotation else rotations.IDENTITY,
        read_channel(obj, "scale", curves, frames) * read_channel(obj, "delta_scale", curves, frames),
    )


def to_quaternions(owner: Owner, values: Floats) -> Floats:
    if owner.rotation_mode == "QUATERNION":
        # Blender reads four zeros as 180 degrees about X.
        return np.where(length(values)[:, None] > 0, unit(values), [0.0, 1.0, 0.0, 0.0])
    if owner.rotation_mode == "AXIS_ANGLE":
        return rotations.from_axis_angle(values[:, 1:], values[:, 0])
    return rotations.from_euler(values, owner.rotation_mode)


def from_quaternions(owner: Owner, quaternions: Floats, recorded: Floats) -> Floats:
    """Converts quaternions to continuous values in the owner's rotation mode, compatible with `recorded`."""
    if owner.rotation_mode in rotations.EULER_ORDERS:
        return rotations.to_euler(quaternions, owner.rotation_mode, start=recorded[0])
    quaternions = quaternions * np.copysign(1, dot(quaternions[0], to_quaternions(owner, recorded[:1])[0]))
    if owner.rotation_mode == "QUATERNION":
        # Between keys Blender's quaternions are shorter than 1; keeping that leaves such frames unchanged.
        return rotations.continuous(quaternions) * np.maximum(length(recorded), 0.1)[:, None]
    axes, angles = rotations.to_axis_angle(quaternions)
    return np.asarray(np.column_stack([angles, axes]) * np.copysign(1, dot(axes, recorded[:, 1:]).sum()))


def _check_finite(values: Floats, frames: Floats, subject: str) -> None:
    if not np.isfinite(values).all():
        frame = frames[np.isfinite(values).all(axis=1).argmin()]
        raise ClipError(f"{subject} is not a number at frame {frame:g}: correct or delete that key")
