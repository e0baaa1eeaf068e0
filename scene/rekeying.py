"""A changed `KeyedClip` as keys in the assigned copy of its action."""

import numpy as np
from bpy.types import FCurve, Object

from ..solvers import rotations
from ..solvers.kinematics import decompose
from ..solvers.motion import Motion
from ..solvers.vectors import Floats, compose, inverse, transform
from .armature import pose_bones
from .channels import Owner, from_quaternions, read_channel, read_rotations, rotation_property
from .curves import Curves, is_linear, set_points
from .keyed import KeyedClip
from .writing import UNCHANGED, write_channel


def write_keyed_clip(obj: Object, clip: KeyedClip, motion: Motion) -> list[FCurve]:
    """Keys the channels in which `motion` differs from the clip's, and returns the curves that changed."""
    curves, written, before = Curves(obj), [], clip.motion
    turned, moved, scaled = (
        (getattr(motion, name) != getattr(before, name)).any(axis=0).any(axis=-1)
        for name in ("rotations", "locations", "scales")
    )
    for index, name in enumerate(motion.skeleton.names):
        bone = pose_bones(obj)[name]
        for channel, changed in (("location", moved), ("rotation", turned), ("scale", scaled)):
            if changed[index]:
                values = getattr(motion, channel + "s")[:, index]
                written += _write(bone, channel, values, clip, curves)
    written += _write_path(obj, clip, motion.placement, curves)
    curves.action.update_tag()
    return written


def _write(owner: Owner, channel: str, values: Floats, clip: KeyedClip, curves: Curves) -> list[FCurve]:
    """With a linear key on every frame, as importers make them, only the values need to be replaced."""
    name = rotation_property(owner) if channel == "rotation" else channel
    path, recorded = owner.path_from_id(name), read_channel(owner, name, clip.curves, clip.frames)
    dense, written = [], []
    for index in range(recorded.shape[1]):
        old, new = clip.curves.playing(path, index), curves.playing(path, index)
        if not (old and new and _is_dense(old, clip)):
            return write_channel(owner, channel, values, curves, clip.frames)
        dense.append(new)
    if channel == "rotation":
        values = from_quaternions(owner, values, recorded)
    for curve, column, before in zip(dense, values.T, recorded.T, strict=True):
        if (differs := np.abs(column - before) > UNCHANGED * (1 + np.abs(before))).any():
            set_points(curve, "co", np.column_stack([clip.frames, np.where(differs, column, before)]))
            written.append(curve)
    return written


def _is_dense(curve: FCurve, clip: KeyedClip) -> bool:
    on_frames = np.array_equal(clip.curves.keys_of(curve)[:, 0], clip.frames)
    return on_frames and not curve.modifiers and is_linear(curve)


def _write_path(obj: Object, clip: KeyedClip, placement: Floats, curves: Curves) -> list[FCurve]:
    """Changes the object's own keys so that it is at `placement` (frames, 4, 4). Parent and deltas stay."""
    before, frames, written = clip.motion.placement, clip.frames, []
    if np.array_equal(placement, before):
        return []
    # The change is the same in the object's own axes, whatever carries it.
    own = clip.own_transform[:, :3, :3]
    to_local = compose(own, inverse(before[:, :3, :3]))
    if (shifts := transform(to_local, (placement - before)[:, :3, 3])).any():
        locations = read_channel(obj, "location", curves, frames) + shifts
        written += _write(obj, "location", locations, clip, curves)
    if not np.array_equal(placement[:, :3, :3], before[:, :3, :3]):
        old, new = decompose(own)[0], decompose(compose(to_local, placement[:, :3, :3]))[0]
        change = rotations.multiply(rotations.conjugate(old), new)
        turns = rotations.multiply(read_rotations(obj, curves, frames), change)
        written += _write(obj, "rotation", turns, clip, curves)
    return written
