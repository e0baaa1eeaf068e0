"""Writes a changed motion into the assigned copy of the action that it was read from."""

from dataclasses import replace
from typing import Any

import numpy as np
from bpy.types import FCurve, Object

from ...solvers.animation import CHANNELS, Motion, rotation_of
from ...solvers.character.grafts import own_motion
from ...solvers.maths import rotations
from ...solvers.maths.vectors import Flags, Floats, compose, inverse, join, length, once_if_still, transform
from ..fcurves.channels import Owner, channel_property, from_quaternions, read_channel, read_rotations
from ..fcurves.curves import Curves, FixedCurves, is_linear, set_points
from ..rig.armature import pose_bones
from ..rig.snapshots import Setup
from .reading import read_keyed_motion
from .writing import UNCHANGED, differs, write_channel


class RekeyedCurves(Curves):
    """The curves of the assigned copy of a `source` action that was read at `frames`.

    It records which curves were `written`, and caches their keys to avoid reading them back.
    """

    def __init__(self, obj: Object, source: Curves, frames: Floats) -> None:
        super().__init__(obj)
        self.source, self.frames = source, frames
        self.written: list[FCurve] = []
        self._keys: dict[int, Floats] = {}

    def keys_of(self, curve: FCurve) -> Floats:
        keys = self._keys.get(curve.as_pointer())
        return super().keys_of(curve) if keys is None else keys

    def replace_values(self, curve: FCurve, keys: Floats, values: Floats, where: Flags) -> None:
        """Overwrites key values under the mask `where`. `keys` (keys, 2) are the curve's current keys."""
        keys = self._keys[curve.as_pointer()] = keys.copy()
        np.copyto(keys[:, 1], values, "same_kind", where)
        set_points(curve, "co", keys)
        self.written.append(curve)


def rekey_motion(
    obj: Object, before: Motion, motion: Motion, frames: Floats, source: Curves | None = None
) -> RekeyedCurves:
    """Keys the bones' channels in which `motion` differs from `before`, the motion as it was read.

    With the `source` of the assigned copy, keys that were read from that are not read again.
    """
    curves = RekeyedCurves(obj, source or FixedCurves(obj), frames)
    before, motion = own_motion(before), own_motion(motion)
    for channel in ("location", "rotation", "scale"):
        old, new = (getattr(it, channel + "s") for it in (before, motion))
        for bone in np.flatnonzero((once_if_still(new) != once_if_still(old)).any(axis=0).any(axis=-1)):
            owner = pose_bones(obj)[motion.skeleton.names[bone]]
            values, was = new[:, bone], old[:, bone]
            if not _replace_values(owner, channel, values, curves) and differs(channel, values, was):
                curves.written += write_channel(owner, channel, values, curves, frames)
    curves.action.update_tag()
    return curves


def rekey_placement(
    obj: Object, curves: RekeyedCurves, own: Floats, before: Floats, placement: Floats
) -> None:
    """Changes the object's keys, which give `own`, so that it is at `placement`. All are (frames, 4, 4)."""
    if np.array_equal(placement, before):
        return
    # The change is the same in the object's own axes, whatever its parent. Parent and deltas stay.
    frames, own, changed = curves.frames, own[:, :3, :3], {}
    to_local = compose(own, inverse(before[:, :3, :3]))
    if (shifts := transform(to_local, (placement - before)[:, :3, 3])).any():
        changed["location"] = read_channel(obj, "location", curves, frames) + shifts
    if not np.array_equal(placement[:, :3, :3], before[:, :3, :3]):
        old, new = rotation_of(own), rotation_of(compose(to_local, placement[:, :3, :3]))
        change = rotations.difference(old, new)
        changed["rotation"] = rotations.multiply(read_rotations(obj, curves, frames), change)
    for channel, values in changed.items():
        if not _replace_values(obj, channel, values, curves):
            curves.written += write_channel(obj, channel, values, curves, frames)


def _replace_values(owner: Owner, channel: str, values: Floats, curves: RekeyedCurves) -> bool:
    """Overwrites values if every frame has a linear key, as after import. Returns whether it could."""
    name = channel_property(owner, channel)
    path, count, source = owner.path_from_id(name), len(getattr(owner, name)), curves.source
    pairs = [(source.playing(path, index), curves.playing(path, index)) for index in range(count)]
    dense = [(new, source.keys_of(old)) for old, new in pairs if old and new and _is_dense(old, curves)]
    if len(dense) < len(pairs):
        return False
    recorded = join([keys[:, 1] for _, keys in dense])
    if channel == "rotation":
        values = from_quaternions(owner, values, recorded)
    changes = np.abs(values - recorded) > UNCHANGED * (1 + np.abs(recorded))
    for (curve, keys), column, where in zip(dense, values.T, changes.T, strict=True):
        if where.any():
            curves.replace_values(curve, keys, column, where)
    return True


def _is_dense(curve: FCurve, curves: RekeyedCurves) -> bool:
    on_frames = np.array_equal(curves.source.keys_of(curve)[:, 0], curves.frames)
    return on_frames and not curve.modifiers and is_linear(curve)


def write_change(obj: Object, before: Motion, after: Motion, frames: Floats, every: Floats) -> list[FCurve]:
    """Changes the keys by as much as `after` differs from `before`, and returns the curves that changed.

    Both have a pose for each of `frames`, a subset of the clip's frames `every`.
    """
    before, after = own_motion(before), own_motion(after)
    changes = {
        "locations": after.locations - before.locations,
        "rotations": rotations.multiply(after.rotations, rotations.conjugate(before.rotations)),
        "scales": after.scales / before.scales - 1,
    }
    # A quaternion's vector part is 0 for the identity, whatever its sign.
    is_changed = {name: length(change[..., -3:]) > UNCHANGED for name, change in changes.items()}
    names = np.compress(np.any(list(is_changed.values()), axis=(0, 1)), before.skeleton.names).tolist()
    curves = FixedCurves(obj)
    keyed = read_keyed_motion(Setup.of(obj).only(names), curves, every, before.rate)
    channels: dict[str, Any] = {name: getattr(keyed, name).copy("F") for name in CHANNELS}
    for name, values in channels.items():
        for bone in np.flatnonzero(is_changed[name].any(axis=0)):
            where = np.searchsorted(every, frames), keyed.skeleton.index(before.skeleton.names[bone])
            old, change = values[where], changes[name][:, bone]
            if name == "rotations":
                values[where] = rotations.multiply(change, old)
            else:
                values[where] = old + change * (old if name == "scales" else 1)
    return rekey_motion(obj, keyed, replace(keyed, **channels), every, curves).written
