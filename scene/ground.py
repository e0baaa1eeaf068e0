"""A mesh object as the height of the ground."""

from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from ..solvers.errors import GraphError
from ..solvers.feet.settings import Ground
from ..solvers.kinematics import forward_kinematics
from ..solvers.limb import limb_length
from ..solvers.vectors import Floats
from .clip import Clip


def ground_named(name: str, clip: Clip) -> Ground:
    size = limb_length(clip.motion.skeleton, forward_kinematics(clip.motion), clip.legs)
    return read_ground(bpy.data.objects[name], size)


def read_ground(obj: Object, reach: float) -> Ground:
    """With its modifiers. The ground of a place is the first floor below a point `reach` above it.

    So a bridge can be walked under. A place inside or beneath the mesh gets its top, and one beside it NaN.
    """
    if obj.type != "MESH":
        raise GraphError(f'"{obj.name}" is not a mesh: choose a mesh as the ground, or none')
    evaluated = obj.evaluated_get(graph := bpy.context.evaluated_depsgraph_get())
    tree: Any = BVHTree.FromObject(cast(Any, obj), graph)
    to_world = evaluated.matrix_world.copy()
    to_mesh = to_world.inverted_safe()
    down = to_mesh.to_3x3() @ Vector((0, 0, -1))
    top = max((to_world @ Vector(corner)).z for corner in evaluated.bound_box) + reach

    def height(x: float, y: float, z: float) -> float:
        hit, normal, _, _ = tree.ray_cast(to_mesh @ Vector((x, y, z + reach)), down)
        if hit is None or normal.dot(down) > 0:
            hit = tree.ray_cast(to_mesh @ Vector((x, y, top)), down)[0]
        return np.nan if hit is None else (to_world @ hit).z

    def heights(places: Floats) -> Floats:
        return np.array([height(*place) for place in places.tolist()])

    return heights
