"""Shows a target in its retarget pose, in an action of one frame, and reads the user's edits back."""

import bpy
import numpy as np
from bpy.types import Action, Object

from ....solvers.animation import rotation_of
from ....solvers.errors import RigError
from ....solvers.jobs.retarget import TargetCharacter, pose_from_offsets, pose_offsets
from ....solvers.maths.vectors import length
from ...context import current_layer, current_scene
from ...fcurves.curves import Curves, assign, assigned_action, owner_of
from ...rig.armature import pose_bones
from ...stored import record_of
from .stored import retarget_record
from .stored_adjustments import read_adjustments, store_pose
from .targets import Target, assign_motion

POSING = "edit_retarget_pose"
NO_EDIT = np.radians(0.5)  # A control rig may miss the pose that it is given by as much.


def pose_action(obj: Object) -> Action | None:
    """The action that shows the retarget pose, while that is being edited."""
    action = assigned_action(obj)
    return action if action and record_of(action).job == POSING else None


def show_pose(target: Target) -> None:
    obj, character = target.obj, _humanoid(target)
    offsets = pose_offsets(character.t_pose, read_adjustments(retarget_record(obj).adjustments).pose)
    bones = character.t_pose.skeleton.subtrees([character.t_pose.bone("Hips")])
    mapped = character.t_pose.skeleton.only(map(character.t_pose.bone, character.t_pose.roles)).names
    known = {it: offsets[it][None] for it in bones if character.t_pose.skeleton.names[it] in mapped}
    before, frames = assigned_action(obj), np.array([float(current_scene().frame_current)])
    motion = character.with_followers(character.motion_of(known, 1, 1))
    action, _ = assign_motion(target, motion, frames, f"Retarget pose of {obj.name}", POSING, 0)
    record_of(action).source = before


def keep_pose(target: Target) -> int:
    """Stores the pose that is shown, with its unkeyed edits. Returns how many bones are off the T-pose."""
    obj, character = target.obj, _humanoid(target)
    current_layer().update()
    t_pose, shown, offsets = character.t_pose, pose_bones(obj), {}
    for role, bone in t_pose.roles.items():
        if bone in shown:
            axes = np.array(obj.matrix_world @ shown[bone].matrix)[:3, :3]
            offsets[role] = rotation_of(axes @ t_pose.skeleton.rest_inverses[t_pose.bone(role)])
    pose = {
        role: it for role, it in pose_from_offsets(t_pose, offsets).items() if length(np.array(it)) > NO_EDIT
    }
    store_pose(retarget_record(obj).adjustments, pose)
    return len(pose)


def hide_pose(obj: Object) -> None:
    """Deletes the action of the retarget pose, and assigns the one from before, or else the rest pose."""
    if action := pose_action(obj):
        keyed = {owner_of(it) for it in Curves(obj)}
        for bone in pose_bones(obj):
            if bone.path_from_id() in keyed:
                bone.location, bone.rotation_euler, bone.rotation_quaternion = (
                    (0, 0, 0),
                    (0, 0, 0),
                    (1, 0, 0, 0),
                )
        if before := record_of(action).source:
            assign(obj, before)
        bpy.data.actions.remove(action)


def _humanoid(target: Target) -> TargetCharacter:
    if not isinstance(target.character, TargetCharacter):
        raise RigError(
            "A quadruped has no retarget pose: it is posed from the stance that it was modelled in"
        )
    return target.character
