"""A mesh with its modifiers applied and its shape keys kept, which Blender's exporters cannot make."""

from collections.abc import Collection
from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from scipy.spatial import KDTree

from ....solvers.maths.vectors import Floats
from ...context import current_scene, read_array

# A key is tried at its full value, and then at one too small to change which vertices a modifier merges.
KEY_VALUES = (1.0, 1 / 512)


def needs_applying(obj: Object, rigs: Collection[Object]) -> bool:
    """Whether it is a curve or text, or has modifiers besides those of these armatures."""
    return obj.type != "MESH" or any(it.show_viewport and not _is_skinning(it, rigs) for it in obj.modifiers)


def applied_mesh(obj: Object, rigs: Collection[Object]) -> Any:
    """A new mesh, as the object shows before these armatures deform it."""
    copy: Any = obj.copy()
    data = copy.data = copy.data.copy()
    try:
        current_scene().collection.objects.link(copy)
        copy.animation_data_clear()
        copy.hide_viewport = copy.show_only_shape_key = False
        for modifier in copy.modifiers:
            modifier.show_viewport &= not _is_skinning(modifier, rigs)
        if not (keys := obj.type == "MESH" and data.shape_keys):
            return _evaluated(copy)
        keys.animation_data_clear()
        keys.use_relative = True
        for key in keys.key_blocks:
            key.slider_min, key.slider_max, key.value, key.mute = 0, 1, 0, False
        mesh = _evaluated(copy)
        shapes = {key.name: _shape(copy, key, mesh) for key in keys.key_blocks[1:]}
        copy.data = mesh
        copy.shape_key_add(name=keys.key_blocks[0].name, from_mix=False)
        for name, points in shapes.items():
            added = copy.shape_key_add(name=name, from_mix=False)
            added.data.foreach_set("co", points.astype(np.float32).ravel())
        return mesh
    finally:
        bpy.data.batch_remove([copy, data])


def _is_skinning(modifier: Any, rigs: Collection[Object]) -> bool:
    return bool(modifier.type == "ARMATURE" and modifier.object in rigs)


def _evaluated(obj: Object) -> Any:
    graph = bpy.context.evaluated_depsgraph_get()
    evaluated = obj.evaluated_get(graph)
    return bpy.data.meshes.new_from_object(evaluated, preserve_all_data_layers=True, depsgraph=graph)


def _shape(obj: Any, key: Any, basis: Any) -> Floats:
    """Where a shape key puts the vertices (vertices, 3) of `basis`, the mesh after its modifiers."""
    start, edges = _points(basis.vertices), _edges(basis)
    for value in KEY_VALUES:
        key.value = value
        shown = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        points, is_alike = _points(shown.vertices), np.array_equal(_edges(shown), edges)
        key.value = 0
        if is_alike and len(points) == len(start):
            return start + (points - start) / value
    # The modifiers change the topology per shape, so each vertex takes the nearest original's offset.
    _, nearest = KDTree(_points(obj.data.vertices)).query(start)
    return np.asarray(start + (_points(key.data) - _points(key.relative_key.data))[nearest])


def _points(vertices: Any) -> Floats:
    return read_array(vertices, "co", 3).astype(float)


def _edges(mesh: Any) -> Any:
    ends = read_array(mesh.edges, "vertices", 2, np.int32)
    return np.sort(ends.ravel())  # Some modifiers list them in no fixed order.
