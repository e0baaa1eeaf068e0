"""Short-lived copies of a character, with one baked action, for Blender's exporters to read.

Exporting the character itself would also write its other actions, miss keys between frames and,
in BVH, leave out the object's transform.
"""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, Mesh, Object
from mathutils import Matrix

from ...solvers import rotations
from ...solvers.inheritance import Inheritance
from ...solvers.kinematics import decompose, forward_kinematics, posed
from ...solvers.motion import Motion
from ...solvers.vectors import Floats, length
from ..armature import create_armature, pose_bones
from ..context import current_scene, select_only, temporarily
from ..curves import Curves, assign, assigned_action, get_points, set_points
from ..frames import frame_step
from ..root_motion.homes import forget_homes
from ..skins import character_parts, deformers
from ..writing import key_motion, write_motion, write_placement


def add_character(obj: Object, motion: Motion, frames: Floats, cleanup: ExitStack) -> None:
    """Selects copies of the armature and its parts, under their names, with `frames` moved to 0, 1, 2..."""
    parts = character_parts(obj)
    keyed_meshes = [part.data for part in parts if isinstance(part.data, Mesh) and part.data.shape_keys]
    copies = _copies([obj, *parts, *keyed_meshes], cleanup)
    for original in (obj, *parts):
        copies[original].constraints.clear()
        copies[original].hide_select = False
        current_scene().collection.objects.link(copies[original])

    rig = copies[obj]
    for bone in pose_bones(rig):
        for constraint in list(bone.constraints):
            bone.constraints.remove(constraint)
    rig.animation_data_clear()
    forget_homes(rig)
    rig.parent = None
    rig.delta_location, rig.delta_rotation_euler, rig.delta_scale = (0, 0, 0), (0, 0, 0), (1, 1, 1)
    rig.delta_rotation_quaternion = (1, 0, 0, 0)
    rig.matrix_basis = Matrix(motion.placement[0].tolist())
    _bake(rig, motion, cleanup)
    if np.ptp(motion.placement, axis=0).max() > 1e-9:
        write_placement(rig, motion.placement, np.arange(len(motion), dtype=float))

    for part in parts:
        _attach(part, obj, copies)
        _retime(copies[part], frames, cleanup)
        if part.data in copies:
            copies[part].data = copies[part.data]
    for mesh in set(keyed_meshes):
        _retime(copies[mesh].shape_keys, frames, cleanup)
    select_only([copies[original] for original in (obj, *parts)])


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


def _copies(originals: list[ID], cleanup: ExitStack) -> dict[Any, Any]:
    """Original -> its copy, which borrows its name unless it is linked and cannot be renamed."""
    copies = {}
    for original in dict.fromkeys(originals):
        name = original.name
        if original.library is None and original.override_library is None:
            cleanup.enter_context(temporarily(original, name=f"~{name}"))
        copies[original] = original.copy()
        copies[original].name = name
    cleanup.callback(bpy.data.batch_remove, list(copies.values()))
    return copies


def _attach(part: Object, rig: Object, copies: dict[Object, Object]) -> None:
    """Ties a part's copy to the other copies, as the part is tied to their originals."""
    copy = copies[part]
    if part.parent in copies:
        copy.parent = copies[part.parent]
        copy.parent_type, copy.matrix_parent_inverse = part.parent_type, part.matrix_parent_inverse
    else:
        copy.parent, copy.parent_type = copies[rig], "OBJECT"
        copy.matrix_parent_inverse = (
            rig.matrix_world.inverted() @ part.matrix_world @ part.matrix_basis.inverted_safe()
        )
    for modifier in deformers(copy, rig):
        modifier.object = copies[rig]


def _retime(owner: Any, frames: Floats, cleanup: ExitStack) -> None:
    """Gives a prop or a set of shape keys a copy of its action that keeps in step with the armature's."""
    if (action := assigned_action(owner)) is None:
        return
    copy: Any = action.copy()
    cleanup.callback(bpy.data.actions.remove, copy)
    assign(owner, copy)
    for curve in Curves(owner):
        for attribute in ("co", "handle_left", "handle_right"):
            set_points(
                curve, attribute, (get_points(curve, attribute) - (frames[0], 0)) / (frame_step(frames), 1)
            )


def _bake(rig: Object, motion: Motion, cleanup: ExitStack) -> None:
    action = bpy.data.actions.new("Export")
    cleanup.callback(bpy.data.actions.remove, action)
    assign(rig, action)
    frames = np.arange(len(motion), dtype=float)
    key_motion(rig, motion, frames)  # Most channels are still, and keys on them would double the memory.
    write_motion(rig, motion.only([0]), frames)  # The action has its length even if nothing moves.
