"""Short-lived copies of a character, with one baked action, for Blender's exporters to read.

Exporting the character itself would also write its other actions, miss keys between frames and,
in BVH, leave out the object's transform.
"""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, ArmatureModifier, Mesh, Object
from mathutils import Matrix

from ..solvers import rotations
from ..solvers.inheritance import Inheritance
from ..solvers.kinematics import decompose, forward_kinematics, posed
from ..solvers.motion import Motion
from ..solvers.vectors import Floats, length
from .armature import create_armature, pose_bones
from .context import current_layer, current_scene, select_only, temporarily
from .curves import assign
from .writing import write_motion, write_placement


def add_character(obj: Object, motion: Motion, cleanup: ExitStack) -> None:
    """Selects copies of the armature and its visible meshes, under their names, keyed from frame 0."""
    meshes = [other for other in current_layer().objects if _is_skin(other, obj) and other.visible_get()]
    rig = _copy(obj, cleanup)
    for bone in pose_bones(rig):
        for constraint in list(bone.constraints):
            bone.constraints.remove(constraint)
    rig.parent = None
    rig.delta_location, rig.delta_rotation_euler, rig.delta_scale = (0, 0, 0), (0, 0, 0), (1, 1, 1)
    rig.delta_rotation_quaternion = (1, 0, 0, 0)
    rig.matrix_basis = Matrix(motion.placement[0].tolist())
    _bake(rig, motion, cleanup)
    if np.ptp(motion.placement, axis=0).max() > 1e-9:
        write_placement(rig, motion.placement, np.arange(len(motion), dtype=float))
    select_only([rig, *(_copy_skin(mesh, obj, rig, cleanup) for mesh in meshes)])


def add_bare_skeleton(obj: Object, motion: Motion, to_file: Floats, cleanup: ExitStack) -> bool:
    """Selects an untransformed armature that moves as `motion` does in the axes `to_file` (3, 3).

    Returns whether any bone but a root has to translate for that.
    """
    old, pose, start = motion.skeleton, forward_kinematics(motion), to_file @ motion.placement[0, :3, :3]
    turns, scales = decompose(start @ old.rest_axes)
    skeleton = replace(
        old,
        rest_heads=old.rest_heads @ start.T,
        rest_axes=rotations.to_matrix(turns),
        lengths=old.lengths * scales[:, 1],
        inheritance=(Inheritance(),) * len(old),
    )
    heads = {bone: pose.heads[:, bone] @ to_file.T for bone in range(len(old))}
    axes = {bone: to_file @ pose.axes[:, bone] for bone in range(len(old))}
    bare = posed(Motion.at_rest(skeleton, len(motion), motion.rate), heads, axes)

    rig = create_armature("Export", skeleton)
    cleanup.callback(bpy.data.batch_remove, [rig, rig.data])
    for bone in pose_bones(obj):
        pose_bones(rig)[bone.name].rotation_mode = bone.rotation_mode
    _bake(rig, bare, cleanup)
    shifts = length(bare.locations[:, np.array(old.parents) >= 0])
    return bool(shifts.max(initial=0) > 1e-5 * np.ptp(skeleton.rest_heads, axis=0).max())


def _is_skin(mesh: Object, rig: Object) -> bool:
    deformed = any(
        isinstance(modifier, ArmatureModifier) and modifier.object == rig for modifier in mesh.modifiers
    )
    return mesh.type == "MESH" and (deformed or mesh.parent == rig)


def _copy_skin(mesh: Object, rig: Object, new_rig: Object, cleanup: ExitStack) -> Object:
    copy = _copy(mesh, cleanup)
    if mesh.parent == rig:
        copy.parent = new_rig
        copy.parent_type, copy.matrix_parent_inverse = mesh.parent_type, mesh.matrix_parent_inverse
    else:
        copy.parent, copy.parent_type = new_rig, "OBJECT"
        copy.matrix_parent_inverse = (
            rig.matrix_world.inverted() @ mesh.matrix_world @ mesh.matrix_basis.inverted_safe()
        )
    for modifier in copy.modifiers:
        if isinstance(modifier, ArmatureModifier) and modifier.object == rig:
            modifier.object = new_rig
    if isinstance(mesh.data, Mesh) and mesh.data.shape_keys and mesh.data.shape_keys.animation_data:
        # That is another action, and on other frames.
        copy.data = _under_its_name(mesh.data, cleanup)
        assert isinstance(copy.data, Mesh) and copy.data.shape_keys
        copy.data.shape_keys.animation_data_clear()
    return copy


def _copy(obj: Object, cleanup: ExitStack) -> Object:
    copy: Object = _under_its_name(obj, cleanup)
    copy.animation_data_clear()
    copy.constraints.clear()
    copy.hide_select = False
    current_scene().collection.objects.link(copy)
    return copy


def _under_its_name(original: ID, cleanup: ExitStack) -> Any:
    name = original.name
    if original.library is None and original.override_library is None:
        cleanup.enter_context(temporarily(original, name=f"~{name}"))
    copy = original.copy()
    copy.name = name
    cleanup.callback(_remove, copy)
    return copy


def _remove(data: ID) -> None:
    if isinstance(data, Object):
        bpy.data.objects.remove(data)
    else:
        bpy.data.batch_remove([data])


def _bake(rig: Object, motion: Motion, cleanup: ExitStack) -> None:
    action = bpy.data.actions.new("Export")
    cleanup.callback(bpy.data.actions.remove, action)
    assign(rig, action)
    write_motion(rig, motion, np.arange(len(motion), dtype=float))
