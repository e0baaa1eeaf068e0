"""Footprints as objects. docs/formats.md lists what they store; a change needs a new format version."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import bpy
import numpy as np
from bpy.props import FloatProperty, IntProperty, PointerProperty, StringProperty
from bpy.types import Object, PropertyGroup
from mathutils import Matrix

from ...solvers.animation import rotation_of
from ...solvers.errors import ClipError, RigError
from ...solvers.jobs.footskate.trail import Step
from ...solvers.maths import rotations
from ...solvers.maths.vectors import Floats, determinant
from ..context import current_layer, current_scene, is_in_scene
from ..fcurves.digests import numbers_digest
from ..records import FORMAT_VERSION, Records
from ..stored import check_format

ATTRIBUTE = "surefoot_footprint"


class FootprintRecord(PropertyGroup):
    """A footprint's record, `Object.surefoot_footprint`. `plants` is a digest of all plants shown with it."""

    version: IntProperty()
    rig: PointerProperty(type=Object)
    leg: StringProperty()
    first: FloatProperty()
    plants: StringProperty()


def is_footprint(obj: Object) -> bool:
    return obj.is_property_set(ATTRIBUTE) and _record(obj).version > 0


def rig_of(footprint: Object) -> Object:
    check_format(footprint, _record(footprint))
    rig: Object = _record(footprint).rig
    if not is_in_scene(rig):
        raise RigError(f'The armature of "{footprint.name}" was deleted: delete its footprints too')
    return rig


def footprints_of(rig: Object) -> list[Object]:
    return [obj for obj in current_scene().objects if is_footprint(obj) and _record(obj).rig == rig]


def add_footprints(rig: Object, transforms: Mapping[Step, Floats], frames: Floats) -> None:
    """Creates footprint objects in a new collection, replacing any old ones. `frames` are the clip's."""
    remove_footprints(rig)
    collection, digest = bpy.data.collections.new(f"{rig.name} Footprints"), _digest(list(transforms), frames)
    current_scene().collection.children.link(collection)
    for step, matrix in transforms.items():
        mesh = bpy.data.meshes.new(_name(step, frames))
        corners = step.outline[:0:-1]  # Anticlockwise, so that the face looks up.
        mesh.from_pydata(corners.tolist(), [], [list(range(len(corners)))])
        obj = bpy.data.objects.new(_name(step, frames), mesh)
        obj.matrix_world = Matrix(matrix.tolist())
        cast(Any, obj).lock_scale = True, True, True
        # In front, or it would flicker in the floor. Its wire keeps it apart from a floor of its colour.
        obj.hide_render = obj.show_in_front = obj.show_wire = True
        record = _record(obj)
        record.version, record.rig, record.plants = FORMAT_VERSION, rig, digest
        record.leg, record.first = step.leg, _first(step, frames)
        collection.objects.link(obj)


def remove_footprints(rig: Object) -> int:
    """Deletes a rig's footprints, their meshes and any emptied collection. Returns how many there were."""
    found = footprints_of(rig)
    if current_layer().objects.active in found:
        current_layer().objects.active = rig if rig.name in current_layer().objects else None
    meshes = {obj.data for obj in found}
    collections = {it for obj in found for it in obj.users_collection if not it.is_embedded_data}
    bpy.data.batch_remove(found)
    unused: list[Any] = [mesh for mesh in meshes if mesh and not mesh.users]
    unused += [it for it in collections if not (it.objects or it.children)]
    bpy.data.batch_remove(unused)
    return len(found)


def matched_footprints(rig: Object, steps: Sequence[Step], frames: Floats) -> dict[Step, Object]:
    """Finds each step's footprint object. Raises unless it has exactly one."""
    found: dict[tuple[str, float], list[Object]] = {}
    digest = _digest(steps, frames)
    for obj in footprints_of(rig):
        check_format(obj, record := _record(obj))
        if record.plants != digest:
            raise ClipError(
                "The clip's plants have changed since they were shown: press Edit Footprints again"
            )
        found.setdefault((record.leg, record.first), []).append(obj)
    matched = {}
    for step in steps:
        objects = found.get((step.leg, _first(step, frames)), [])
        if not objects:
            raise ClipError(
                f'The footprint "{_name(step, frames)}" was deleted: undo, or press Edit Footprints again'
            )
        if len(objects) > 1:
            raise ClipError(f'"{objects[0].name}" and "{objects[1].name}" are for one plant: delete either')
        matched[step] = objects[0]
    return matched


def read_transforms(footprints: Mapping[Step, Object]) -> dict[Step, Floats]:
    """Each footprint's world transform (4, 4), without scale."""
    current_layer().update()
    transforms = {}
    for step, obj in footprints.items():
        # Blender does not keep `matrix_world` up to date in a collection that is turned off.
        matrix = np.array(obj.matrix_world if obj.parent or obj.constraints else obj.matrix_basis, np.float64)
        if not (np.isfinite(matrix).all() and determinant(matrix[:3, :3]) > 0):
            raise ClipError(f'"{obj.name}" is mirrored, flat or nowhere: clear its scale, and place it again')
        matrix[:3, :3] = rotations.to_matrix(rotation_of(matrix[:3, :3]))
        transforms[step] = matrix
    return transforms


def _record(obj: Object) -> Any:
    return getattr(obj, ATTRIBUTE)


def _first(step: Step, frames: Floats) -> float:
    """The step's first frame, rounded to float32 as it is stored."""
    return float(np.float32(frames[max(step.frames.start, 0)]))


def _name(step: Step, frames: Floats) -> str:
    return f"{step.leg} {_first(step, frames):.0f}"


def _digest(steps: Sequence[Step], frames: Floats) -> str:
    spans = [(_first(step, frames), len(step.frames)) for step in steps]
    return numbers_digest(repr([step.leg for step in steps]), spans)


RECORDS = Records((FootprintRecord,), {(Object, ATTRIBUTE): PointerProperty(type=FootprintRecord)})
