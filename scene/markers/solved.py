"""A solve's armature and action. Those of the solve before are replaced, unless they are in use."""

import hashlib

import bpy
import numpy as np
from bpy.types import Action, Object

from ...solvers.errors import ClipError
from ...solvers.motion import Motion
from ...solvers.skeleton import Skeleton
from ..armature import armature_of, create_armature, pose_bones, read_skeleton
from ..context import is_in_scene, leave_modes, select_only
from ..curves import assign, assigned_action
from ..digests import action_digest
from ..reading import read_motion
from ..results import is_disposable
from ..stored import FORMAT_VERSION, record_of
from ..writing import key_motion, write_motion
from .stored import take_record
from .takes import take_frames

JOB = "solve_markers"


def last_armature(take: Object) -> Object | None:
    result: Object | None = take_record(take).result
    return result if is_in_scene(result) else None


def add_armature(take: Object, skeleton: Skeleton) -> Object:
    record = take_record(take)
    leave_modes()
    if record.result and _is_untouched(take, record.result):
        data = armature_of(record.result)
        bpy.data.objects.remove(record.result)
        bpy.data.armatures.remove(data)
    obj = create_armature(f"{take.name} skeleton", skeleton)
    obj.show_in_front = True
    record.result, record.result_digest = obj, _armature_digest(obj)
    return obj


def read_solve(take: Object, obj: Object, skeleton: Skeleton) -> Motion:
    """The take's last action, on its samples."""
    record, frames = take_record(take), take_frames(take)
    if not np.allclose(record.action.curve_frame_range, frames[[0, -1]], rtol=0, atol=record.frame_step / 2):
        raise ClipError(
            f'The keys of "{record.action.name}" no longer line up with the take: solve all of it'
        )
    if assigned_action(obj) != record.action:
        raise ClipError(
            f'"{obj.name}" is not playing "{record.action.name}": assign that, or solve all of the take'
        )
    return read_motion(obj, skeleton, frames, record.rate)


def write_solve(take: Object, obj: Object, motion: Motion, read_as: Motion | None = None) -> None:
    """Assigns a new action, which starts as a copy of the take's last if that was `read_as` a motion."""
    record, old = take_record(take), take_record(take).action
    was_edited = old is not None and _is_edited(old)
    if (playing := assigned_action(obj)) and playing.is_editable:
        playing.use_fake_user = True
    action = old.copy() if read_as else bpy.data.actions.new("")
    action.name, action.use_fake_user = f"{take.name} solve", True
    assign(obj, action)
    if read_as:
        write_motion(obj, motion, take_frames(take), read_as)
    else:
        key_motion(obj, motion, take_frames(take))
    stored = record_of(action)
    stored.version, stored.job, stored.capture_rate = FORMAT_VERSION, JOB, motion.rate
    # Edits that are carried over must keep the copy from being replaced, too.
    stored.pose_digest = "" if read_as and was_edited else action_digest(action)
    record_of(obj).set_aside = None

    if record.result != obj:
        record.result, record.result_digest = obj, ""
    record.action = action
    if old and not was_edited and is_disposable(old, action):
        name = old.name
        bpy.data.actions.remove(old)
        action.name = name
    if bpy.context.object != obj:
        leave_modes()
        select_only([obj])


def _is_edited(action: Action) -> bool:
    return bool(record_of(action).pose_digest != action_digest(action))


def _is_untouched(take: Object, obj: Object) -> bool:
    """Whether the armature is as this take's solve made it, and of use to nothing else."""
    record = take_record(take)
    if not (
        record.result_digest == _armature_digest(obj)
        and record.action
        and assigned_action(obj) == record.action
    ):
        return False
    users = bpy.data.user_map(subset=[obj, armature_of(obj), record.action])
    others = set().union(*users.values()) - {take, obj, *obj.users_collection, *obj.users_scene}
    return not others and not _is_edited(record.action)


def _armature_digest(obj: Object) -> str:
    skeleton, animation = read_skeleton(obj), obj.animation_data
    rest = (
        np.round([*skeleton.rest_heads.flat, *skeleton.rest_axes.flat, *np.array(obj.matrix_world).flat], 5)
        + 0.0
    )
    additions = [
        len(owner.constraints) + len(set(owner.keys()) - _OWN_KEYS) for owner in (obj, *pose_bones(obj))
    ]
    additions += [len(animation.nla_tracks), len(animation.drivers)] if animation else [0, 0]
    described = repr((obj.name, skeleton.names, skeleton.parents, rest.tolist(), additions))
    return hashlib.blake2b(described.encode(), digest_size=16).hexdigest()


_OWN_KEYS = {"surefoot", "surefoot_take", "surefoot_calibration", "surefoot_role", "cycles"}
