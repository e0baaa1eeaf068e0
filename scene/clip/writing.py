"""Writes a `Motion` as keys in the assigned action."""

from collections.abc import Collection

import numpy as np
from bpy.types import FCurve, Object

from ...solvers.animation import Motion
from ...solvers.character.grafts import own_motion
from ...solvers.maths.vectors import Flags, Floats, length, once_if_still
from ..fcurves.channels import (
    OBJECT_GROUP,
    Owner,
    channel_property,
    from_quaternions,
    is_transform,
    read_channel,
    snapshot_of,
)
from ..fcurves.curves import (
    Curves,
    KnownKeys,
    get_points,
    is_linear,
    owner_of,
    set_choice,
    set_keys,
    set_points,
)
from ..rig.armature import pose_bones
from .sampling import hidden_bones

MERGED = 0.0101  # Frames. Blender merges keys that are closer than this.
NO_ROTATION = {
    "rotation_euler": (0, 0, 0),
    "rotation_quaternion": (1, 0, 0, 0),
    "rotation_axis_angle": (0, 0, 1, 0),
}
AT_REST = {"location": (0, 0, 0), "scale": (1, 1, 1), **NO_ROTATION}
UNCHANGED = 1e-6  # Radians, or a share of the value: about what a float32 key can hold.


def key_motion(
    obj: Object, motion: Motion, frames: Floats, bones: Collection[str] | None = None, dense: bool = False
) -> KnownKeys:
    """Replaces the keys of all or some bones. A static channel gets a single key, unless `dense`.

    A part that is hidden by a scale of zero stays so, unless it is most of the body.
    """
    known: KnownKeys = {}
    motion = own_motion(motion)
    names = [name for name in motion.skeleton.names if bones is None or name in bones]
    curves, paths = Curves(obj), {pose_bones(obj)[name].path_from_id() for name in names}
    for curve in filter(is_transform, curves):
        if owner_of(curve) in paths:
            curves.remove(curve)
    skeleton, hidden = motion.skeleton, hidden_bones(obj)
    for name in names:
        bone = skeleton.index(name)
        stays_hidden = name in hidden and 2 * len(skeleton.subtrees([bone])) < len(skeleton)
        for channel in ("location", "rotation", "scale"):
            values = getattr(motion, channel + "s")[:, bone] * (channel != "scale" or not stays_hidden)
            moves = (once_if_still(values) != values[0]).any() and differs(channel, values, values[:1])
            keys = slice(None if moves or dense else 1)
            known |= _key_channel(pose_bones(obj)[name], channel, values[keys], curves, frames[keys])
    curves.action.update_tag()
    return known


def key_in_place(obj: Object, frame: float) -> None:
    """Keys the object's current transform once, so that another action cannot leave it elsewhere."""
    curves = Curves(obj)
    for name, values in snapshot_of(obj).values.items():
        for index, value in enumerate(values):
            set_keys(curves.new(name, index, OBJECT_GROUP), np.array([frame]), np.array([value]))


def differs(channel: str, values: Floats, before: Floats) -> bool:
    if channel == "rotation":  # A quaternion and its negative are one rotation.
        return bool(np.minimum(length(values - before), length(values + before)).max() > UNCHANGED / 2)
    return bool(_changes(values, before, UNCHANGED / 100).any())


def _changes(values: Floats, before: Floats, tolerance: float) -> Flags:
    return np.abs(values - before) > tolerance + UNCHANGED * np.abs(before)


def _key_channel(owner: Owner, channel: str, values: Floats, curves: Curves, frames: Floats) -> KnownKeys:
    """Keys one channel. Rotations start near zero, so the keys do not depend on the bone's earlier pose."""
    name = channel_property(owner, channel)
    if channel == "rotation":
        values = from_quaternions(owner, values, np.array([NO_ROTATION[name]]))
    path = owner.path_from_id(name)
    return {
        (path, index): set_keys(curves.new(path, index, owner.name), frames, column)
        for index, column in enumerate(values.T)
    }


def write_channel(owner: Owner, channel: str, values: Floats, curves: Curves, frames: Floats) -> list[FCurve]:
    name = channel_property(owner, channel)
    recorded = read_channel(owner, name, curves, frames)
    if channel == "rotation":
        values = from_quaternions(owner, values, recorded)
    path, written = owner.path_from_id(name), []
    for index in range(values.shape[1]):
        curve = curves.playing(path, index)
        # Modifiers are part of what was read. Only Cycles, which acts outside the keys, can stay.
        if curve and curve.keyframe_points and all(modifier.type == "CYCLES" for modifier in curve.modifiers):
            changed = frames[_changes(values[:, index], recorded[:, index], UNCHANGED)]
        else:
            curve, changed = curves.new(path, index, owner.name), frames
        if len(changed):
            _rekey(curve, frames, values[:, index], changed[0], changed[-1])
            written.append(curve)
    return written


def _rekey(curve: FCurve, frames: Floats, values: Floats, first: float, last: float) -> None:
    """Gives the curve a linear key on every frame from `first` to `last`, and keeps its shape elsewhere."""
    points = get_points(curve)
    old = points[:, 0]
    first, last = _whole_segments(old, frames, first, last, repeats=bool(curve.modifiers))
    outside = ((old <= first) & (first > frames[0])) | ((old >= last) & (last < frames[-1]))
    outside |= (old < frames[0] - MERGED) | (old > frames[-1] + MERGED)  # Beyond a Manual Frame Range.
    if outside.any() and not is_linear(curve):
        for side in ("handle_left_type", "handle_right_type"):
            set_choice(curve, side, "FREE", outside)  # Automatic handles would swing round to the new keys.

    if not np.array_equal(old, frames):
        wanted = frames[(frames >= first) & (frames <= last)]
        missing = wanted[np.searchsorted(old, wanted - MERGED) == np.searchsorted(old, wanted + MERGED)]
        curve.keyframe_points.add(len(missing))
        points = np.concatenate([points, np.column_stack([missing, missing])])
    inside = np.concatenate([~outside, np.ones(len(points) - len(old), bool)])
    points[inside, 1] = np.interp(points[inside, 0], frames, values)
    set_points(curve, "co", points)
    set_choice(curve, "interpolation", "LINEAR", inside | (points[:, 0] == first))
    if len(points) > len(old) or not is_linear(curve):  # Only then are there keys to sort, or handles to aim.
        curve.update()


def _whole_segments(
    keys: Floats, frames: Floats, first: float, last: float, repeats: bool
) -> tuple[float, float]:
    """Widens a range to the keys around it, since a sparse segment would change its shape if it were cut."""
    if repeats and (keys[0] > frames[0] or keys[-1] < frames[-1]):
        return frames[0], frames[-1]  # New keys would lengthen the cycle that fills the rest.
    return float(keys[keys < first].max(initial=frames[0])), float(keys[keys > last].min(initial=frames[-1]))
