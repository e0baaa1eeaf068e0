"""Root motion on the armature's object: its rest transform, and the keys that move it from there."""

from dataclasses import dataclass

import numpy as np
from bpy.types import FCurve, Object

from ...solvers.animation import rotation_of
from ...solvers.animation.travel import levelled
from ...solvers.errors import RigError
from ...solvers.jobs.root_motion import MAX_SHEAR
from ...solvers.maths import rotations
from ...solvers.maths.vectors import Floats, column_lengths
from ..fcurves.channels import (
    OBJECT_GROUP,
    from_quaternions,
    object_matrices,
    read_channel,
    read_deltas,
    rotation_property,
)
from ..fcurves.curves import Curves, set_keys
from ..rig.influences import is_held
from ..rig.rest_values import saved_rest_values

SAME = 1e-6  # As a share of a matrix's largest number.


@dataclass(frozen=True, eq=False)
class ObjectSpaces:
    """The object's `parent` space and `rest` transform, as world matrices (frames, 4, 4).

    `rest` is where the object was before it was given root motion, or else where it starts. It `is_free` if
    it has no keys of its own, and so stays there without any.
    """

    parent: Floats
    rest: Floats
    is_free: bool

    @property
    def space(self) -> Floats:
        """The space (4, 4) that moves and scales with the character when the user transforms it."""
        return np.asarray((self.rest if self.is_free else self.parent)[0])


def read_object_spaces(obj: Object, placement: Floats, frames: Floats) -> ObjectSpaces:
    """Finds the parent space and rest transform of an object whose world matrices are `placement`."""
    if is_held(obj):  # Its keys do not say where it is, so it is left alone.
        return ObjectSpaces(placement, placement, is_free=True)
    curves, kept = Curves(obj), saved_rest_values(obj)
    now = {name: read_channel(obj, name, curves, frames) for name in ("location", rotation_property(obj))}
    start = [
        np.tile([kept.get((name, index), value) for index, value in enumerate(values[0])], (len(frames), 1))
        for name, values in now.items()
    ]
    keyed = {(name, index) for name in now for index in range(4) if curves.playing(name, index)}
    parent = placement @ np.linalg.inv(object_matrices(obj, curves, frames))
    rest = parent @ object_matrices(obj, curves, frames, (start[0], start[1]))
    is_free = keyed <= kept.keys()
    return ObjectSpaces(parent, rest if is_free else levelled(rest, placement), is_free)


def object_keys(
    obj: Object, spaces: ObjectSpaces, placement: Floats, read_as: Floats, frames: Floats
) -> dict[str, Floats | None]:
    """Values (frames, n) for the channels that must change to give `placement`; None for no keys at all."""
    curves, name = Curves(obj), rotation_property(obj)
    if _same(placement, read_as):
        return {}
    if spaces.is_free and _same(placement, spaces.rest):
        return {"location": None, name: None}
    if is_held(obj):
        raise RigError(f'"{obj.name}" is held by a constraint, a driver or a bone: clear that, or use a root')
    delta_locations, delta_rotations, scales = read_deltas(obj, curves, frames)
    basis = np.linalg.inv(spaces.parent) @ placement
    axes = basis[:, :3, :3] / scales[:, None]
    wanted = rotation_of(axes)
    if column_lengths(rotations.to_matrix(wanted) - axes).max() > MAX_SHEAR:
        raise RigError(f'An uneven scale above "{obj.name}" would shear it as it turns: make that scale even')
    own = rotations.difference(delta_rotations, wanted)
    recorded = read_channel(obj, name, curves, frames)
    return {"location": basis[:, :3, 3] - delta_locations, name: from_quaternions(obj, own, recorded)}


def write_object_keys(obj: Object, keys: dict[str, Floats | None], frames: Floats) -> list[FCurve]:
    curves, written = Curves(obj), []
    for curve in curves:
        if curve.data_path in keys:
            curves.remove(curve)
    for name, values in keys.items():
        for index, column in enumerate(() if values is None else values.T):
            written.append(curves.new(name, index, OBJECT_GROUP))
            set_keys(written[-1], frames, column)
    return written


def _same(first: Floats, second: Floats) -> bool:
    axes, origins = np.s_[:, :3, :3], np.s_[:, :3, 3]
    size = np.abs(second[axes]).max()
    has_same_axes = np.abs(first[axes] - second[axes]).max() < SAME * size
    return bool(has_same_axes and np.allclose(first[origins], second[origins], rtol=SAME, atol=SAME * size))
