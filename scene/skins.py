"""The meshes that an armature moves."""

import numpy as np
from bpy.types import Mesh, Object

from ..solvers.vectors import Floats
from .stand_ins import character_parts


def skin_at_rest(obj: Object) -> Floats:
    """(n, 3), in armature space: the vertices of the visible meshes that it deforms or its bones carry."""
    parts = [np.zeros((0, 3))]
    for part in character_parts(obj):
        if isinstance(part.data, Mesh) and (matrix := _to_armature(part, obj)) is not None:
            flat = np.empty(3 * len(part.data.vertices), np.float32)
            part.data.vertices.foreach_get("co", flat)
            parts.append(flat.reshape(-1, 3) @ matrix[:3, :3].T + matrix[:3, 3])
    return np.concatenate(parts)


def _to_armature(part: Object, obj: Object) -> Floats | None:
    matrix = obj.matrix_world.inverted_safe() @ part.matrix_world
    if part.find_armature() == obj:
        return np.array(matrix)
    bone = (
        obj.pose.bones.get(part.parent_bone)
        if obj.pose and part.parent == obj and part.parent_type == "BONE"
        else None
    )
    return np.array(bone.bone.matrix_local @ bone.matrix.inverted_safe() @ matrix) if bone else None
