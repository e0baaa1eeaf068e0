"""Ground height queries, by ray casting against a mesh object."""

from collections.abc import Sequence
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Action, Object
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from ...solvers.animation import Limb, Motion, forward_kinematics, limb_length
from ...solvers.contacts.lock.settings import Ground
from ...solvers.errors import SurefootError
from ...solvers.maths.vectors import Floats
from ..context import chosen_object, current_layer, current_scene, is_evaluated, is_in_scene
from ..stored import record_of
from .clips import Clip

STEP_UP = 0.7  # Leg lengths. A surface higher than this above a point is a roof.
ON_THE_GROUND, MAX_PROBES = 0.3, 100  # Leg lengths from the lower ankle, and frames.
REMEDY = "choose a mesh as the ground, or none"


def ground_named(name: str, clip: Clip) -> Ground:
    obj = chosen_object(name, REMEDY)
    assert obj is not None
    return ground_under(obj, clip.motion, clip.legs)


def ground_under(obj: Object, motion: Motion, legs: Sequence[Limb]) -> Ground:
    current_layer().update()
    return read_ground(obj, limb_length(motion, legs))


def ground_of(action: Action) -> Object | None:
    """The mesh that a result was put on, if that can still be used."""
    obj = current_scene().objects.get(record_of(action).ground)
    return obj if obj and obj.type == "MESH" and is_evaluated(obj) else None


def ground_walked(action: Action, motion: Motion, legs: Sequence[Limb]) -> Ground | None:
    """The action's ground, or None if it or the armature has moved so that the feet are no longer on it."""
    if (obj := ground_of(action)) is None:
        return None
    ground, some = ground_under(obj, motion, legs), motion[:: len(motion) // MAX_PROBES + 1]
    ankles = forward_kinematics(some).heads[:, [motion.skeleton.index(leg.end) for leg in legs]]
    gaps = (ankles[..., 2] - ground(ankles.reshape(-1, 3)).reshape(ankles.shape[:2])).min(axis=1)
    return ground if abs(np.median(gaps)) < ON_THE_GROUND * limb_length(motion, legs) else None


def check_usable(obj: Object) -> None:
    """Raises unless Blender keeps the object's transform and geometry up to date."""
    if not is_in_scene(obj):
        raise SurefootError(f'"{obj.name}" was deleted, or is in another scene: choose another')
    if not is_evaluated(obj):
        raise SurefootError(f'"{obj.name}" is disabled in the viewport, or its collection is: enable it')


def read_ground(obj: Object, leg_length: float) -> Ground:
    """Returns a height function for the evaluated mesh, which casts down from one high step above a point.

    So a bridge can be walked under. A point inside or beneath the mesh gets its top, and one beside it NaN.
    """
    check_usable(obj)
    if obj.type != "MESH":
        raise SurefootError(f'"{obj.name}" is not a mesh: {REMEDY}')
    evaluated = obj.evaluated_get(graph := bpy.context.evaluated_depsgraph_get())
    if not cast(Any, evaluated.data).polygons:
        raise SurefootError(f'"{obj.name}" has no faces to stand on: add some, or realize its instances')
    tree: Any = BVHTree.FromObject(cast(Any, obj), graph)
    to_world = evaluated.matrix_world.copy()
    to_mesh = to_world.inverted_safe()
    down, reach = to_mesh.to_3x3() @ Vector((0, 0, -1)), STEP_UP * leg_length
    top = max((to_world @ Vector(corner)).z for corner in evaluated.bound_box) + reach

    def height(x: float, y: float, z: float) -> float:
        hit, normal, _, _ = tree.ray_cast(to_mesh @ Vector((x, y, z + reach)), down)
        if hit is None or normal.dot(down) > 0:
            hit = tree.ray_cast(to_mesh @ Vector((x, y, top)), down)[0]
        return np.nan if hit is None else (to_world @ hit).z

    def heights(points: Floats) -> Floats:
        return np.array([height(*point) for point in points.tolist()])

    return heights
