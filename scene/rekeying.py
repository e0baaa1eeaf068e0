"""A changed `KeyedClip` as keys in the assigned copy of its action."""

import numpy as np
from bpy.types import FCurve, Object

from ..solvers import rotations
from ..solvers.kinematics import decompose
from ..solvers.motion import Motion
from ..solvers.vectors import Flags, Floats, compose, inverse, join, once_if_still, transform
from .armature import pose_bones
from .channels import Owner, from_quaternions, read_channel, read_rotations, rotation_property
from .curves import Curves, is_linear, set_points
from .keyed import KeyedClip
from .writing import UNCHANGED, write_channel


class RekeyedCurves(Curves):
    """Those of the assigned action. It notes which are `written`, and keeps keys that it would read back."""

    def __init__(self, obj: Object) -> None:
        super().__init__(obj)
        self.written: list[FCurve] = []
        self._keys: dict[int, Floats] = {}

    def keys_of(self, curve: FCurve) -> Floats:
        keys = self._keys.get(curve.as_pointer())
        return super().keys_of(curve) if keys is None else keys

    def replace_values(self, curve: FCurve, keys: Floats, values: Floats, where: Flags) -> None:
        """`keys` (keys, 2) are those that it has."""
        keys = self._keys[curve.as_pointer()] = keys.copy()
        np.copyto(keys[:, 1], values, "same_kind", where)
        set_points(curve, "co", keys)
        self.written.append(curve)


def write_keyed_clip(obj: Object, clip: KeyedClip, motion: Motion) -> RekeyedCurves:
    """Keys the channels in which `motion` differs from the clip's."""
    curves, before = RekeyedCurves(obj), clip.motion
    turned, moved, scaled = (
        (once_if_still(getattr(motion, name)) != once_if_still(getattr(before, name)))
        .any(axis=0)
        .any(axis=-1)
        for name in ("rotations", "locations", "scales")
    )
    for index, name in enumerate(motion.skeleton.names):
        bone = pose_bones(obj)[name]
        for channel, changed in (("location", moved), ("rotation", turned), ("scale", scaled)):
            if changed[index]:
                values = getattr(motion, channel + "s")[:, index]
                _write(bone, channel, values, clip, curves)
    _write_path(obj, clip, motion.placement, curves)
    curves.action.update_tag()
    return curves


def _write(owner: Owner, channel: str, values: Floats, clip: KeyedClip, curves: RekeyedCurves) -> None:
    """With a linear key on every frame, as importers make them, only the values need to be replaced."""
    name = rotation_property(owner) if channel == "rotation" else channel
    path, count = owner.path_from_id(name), len(getattr(owner, name))
    pairs = [(clip.curves.playing(path, index), curves.playing(path, index)) for index in range(count)]
    dense = [(new, clip.curves.keys_of(old)) for old, new in pairs if old and new and _is_dense(old, clip)]
    if len(dense) < len(pairs):
        curves.written += write_channel(owner, channel, values, curves, clip.frames)
        return
    recorded = join([keys[:, 1] for _, keys in dense])
    if channel == "rotation":
        values = from_quaternions(owner, values, recorded)
    differs = np.abs(values - recorded) > UNCHANGED * (1 + np.abs(recorded))
    for (curve, keys), column, where in zip(dense, values.T, differs.T, strict=True):
        if where.any():
            curves.replace_values(curve, keys, column, where)


def _is_dense(curve: FCurve, clip: KeyedClip) -> bool:
    on_frames = np.array_equal(clip.curves.keys_of(curve)[:, 0], clip.frames)
    return on_frames and not curve.modifiers and is_linear(curve)


def _write_path(obj: Object, clip: KeyedClip, placement: Floats, curves: RekeyedCurves) -> None:
    """Changes the object's own keys so that it is at `placement` (frames, 4, 4). Parent and deltas stay."""
    before, frames = clip.motion.placement, clip.frames
    if np.array_equal(placement, before):
        return
    # The change is the same in the object's own axes, whatever carries it.
    own = clip.own_transform[:, :3, :3]
    to_local = compose(own, inverse(before[:, :3, :3]))
    if (shifts := transform(to_local, (placement - before)[:, :3, 3])).any():
        locations = read_channel(obj, "location", curves, frames) + shifts
        _write(obj, "location", locations, clip, curves)
    if not np.array_equal(placement[:, :3, :3], before[:, :3, :3]):
        old, new = decompose(own)[0], decompose(compose(to_local, placement[:, :3, :3]))[0]
        change = rotations.multiply(rotations.conjugate(old), new)
        turns = rotations.multiply(read_rotations(obj, curves, frames), change)
        _write(obj, "rotation", turns, clip, curves)
