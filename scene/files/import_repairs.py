"""Undoes the unwanted changes that Blender's importers make to a file's contents."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object

from ...formats.animation_files import UpAxis
from ...formats.takes import CONTACTS
from ...solvers.animation.up_axis import has_z_up
from ..context import current_layer, kept_selection, scene_unit, select_only, temporarily, without_number
from ..fcurves.curves import assigned_action, bone_of, every_curve, get_points, nla_strips
from ..rig.armature import armature_of, read_skeleton
from ..rig.character import read_character, some_poses

MIN_TRANSLATION = 1e-3  # Of a bone's length. Less is rounding.
HUMAN_SIZE = 2.0  # metres


def stand_up(armature: Object, up: UpAxis | None) -> UpAxis:
    """Rotates a Z-up BVH figure upright. BVH states no up axis, and the importer assumes Y.

    Returns the axis that is up in the file: `up`, or else the one that the figure shows.
    """
    if up is None:
        skeleton, character = read_character(armature, read_skeleton(armature))
        up = "Z" if has_z_up(some_poses(armature, skeleton), character.legs) else "Y"
    if up == "Z":
        armature.rotation_euler.x = -np.pi / 2
        current_layer().update()
    return up


@contextmanager
def props_animated() -> Iterator[None]:
    """Patches the FBX add-on to import props' keys. It skips any mesh under an armature, not just skins."""
    from io_scene_fbx import import_fbx

    def read_animations(*arguments: object, **settings: object) -> None:
        props = [it for it in bpy.data.objects if it not in known and it.parent_type == "BONE"]
        seats = [(it, it.parent, it.parent_bone, it.matrix_parent_inverse.copy()) for it in props]
        for prop in props:
            prop.parent = None
        read(*arguments, **settings)
        for prop, parent, bone, inverse in seats:
            prop.parent, prop.parent_type = parent, "BONE"
            prop.parent_bone, prop.matrix_parent_inverse = bone, inverse

    read, known = import_fbx.blen_read_animations, set(bpy.data.objects)
    with temporarily(import_fbx, blen_read_animations=read_animations):
        yield


def fit_to_unit(armature: Object) -> None:
    """Scales a BVH armature from metres, as Export writes it, unless the scene's unit suits it better."""
    unit, size = scene_unit(), 2 * read_skeleton(armature).radius
    if size and abs(np.log(size / HUMAN_SIZE)) < abs(np.log(size * unit / HUMAN_SIZE)):
        armature.scale = (1 / unit,) * 3


def forget_records(objects: Sequence[Object], actions: Sequence[Action]) -> None:
    """Deletes Surefoot's records, which Blender's glTF exporter writes without what they refer to."""
    for owner in (*objects, *actions):
        for name in [it for it in owner.keys() if it.startswith("surefoot") and it != CONTACTS]:  # noqa: SIM118
            del owner[name]


def disconnect_translating_bones(objects: Sequence[Object], actions: Sequence[Action]) -> None:
    """Disconnects bones with location keys. The FBX importer connects any on its parent's Y axis."""
    curves = [it for action in actions for it in every_curve(action) if it.data_path.endswith("].location")]
    for rig in (obj for obj in objects if obj.type == "ARMATURE" and obj.visible_get()):
        lengths = {it.name: it.parent.length for it in armature_of(rig).bones if it.parent and it.use_connect}
        translating = {
            name
            for curve in curves
            if (name := bone_of(curve.data_path)) in lengths
            and np.abs(get_points(curve)[:, 1]).max(initial=0) > MIN_TRANSLATION * lengths[name]
        }
        if translating:
            with _edit_bones(rig) as bones:
                for name in translating:
                    bones[name].use_connect = False


def rejoin_skins(objects: Sequence[Object], table: Any) -> list[Object]:
    """Merges skins that the glTF importer split, and returns the remaining objects. `table` is the JSON.

    Of a skin whose shape keys are animated, the glTF importer makes an empty and a mesh of another name.
    """
    left = list(objects)
    for node in (it for it in table.get("nodes", ()) if "skin" in it and "mesh" in it and it.get("name")):
        mesh_name = table["meshes"][node["mesh"]].get("name") or f"Mesh_{node['mesh']}"
        empty = next((it for it in left if it.type == "EMPTY" and _is_named(it, node["name"])), None)
        skin = next((it for it in left if it.type == "MESH" and _is_named(it, mesh_name)), None)
        if empty and skin and not (empty.children or assigned_action(empty) or nla_strips(empty)):
            for name, value in empty.items():
                skin[name] = value
            left.remove(empty)
            bpy.data.objects.remove(empty)
            skin.name = node["name"]
    return left


def restore_bone_lengths(objects: Sequence[Object]) -> None:
    """Undoes the glTF importer's division of bone lengths by the armature's scale, which misplaces props.

    The importer means a bone to reach its child, which shows whether this version still divides.
    """
    for rig in (obj for obj in objects if obj.type == "ARMATURE" and obj.visible_get()):
        scale, links = max(rig.scale[:]), [(it, up) for it in armature_of(rig).bones if (up := it.parent)]
        reaches = np.array([(it.head_local - up.head_local).length / up.length for it, up in links])
        as_divided, as_meant = (np.isclose(reaches, it, rtol=0.005).sum() for it in (scale, 1))
        if as_divided > as_meant:
            with _edit_bones(rig) as bones:
                for bone in bones:
                    bone.length *= scale


@contextmanager
def _edit_bones(rig: Object) -> Iterator[Any]:
    with kept_selection():
        select_only([rig])
        bpy.ops.object.mode_set(mode="EDIT")
        yield armature_of(rig).edit_bones
        bpy.ops.object.mode_set(mode="OBJECT")


def _is_named(obj: Object, name: str) -> bool:
    return name in (obj.name, without_number(obj.name))
