"""The character that gets the clips: reading it, and giving it a result."""

from dataclasses import dataclass, replace

import bpy
import numpy as np
from bpy.types import Action, FCurve, Object

from ....solvers.animation import Motion, Skeleton
from ....solvers.character.model import Roles
from ....solvers.character.quadruped import is_quadruped
from ....solvers.ik.controls import ControlRig
from ....solvers.jobs.retarget import (
    QuadrupedTarget,
    Retargeted,
    TargetCharacter,
    quadruped_target,
    target_character,
)
from ....solvers.maths.vectors import Floats
from ...clip.sampling import check_placement, unhidden
from ...clip.writing import key_in_place, key_motion
from ...context import current_layer, current_scene
from ...fcurves.channels import is_transform, moves_object
from ...fcurves.contact_curves import TOUCHES, write_contacts
from ...fcurves.curves import (
    Curves,
    KnownKeys,
    assigned_action,
    bone_of,
    curves_by_slot,
    nla_curves,
    owner_of,
    protect,
)
from ...fcurves.cycles import repeat_all
from ...fcurves.digests import action_digest, touches_digest
from ...fcurves.frames import frame_step
from ...results import results
from ...results.empties import repeat_empties
from ...rig import rest_values
from ...rig.armature import pose_bones, read_skeleton
from ...rig.controls import check_controls_rule, left_to_rig, plan_keys, rig_for, size_of
from ...rig.influences import check_keys_rule, driven_bones
from ...rig.skins import read_skin
from ...stored import record_of
from .maps import keep_found, mapped_body, mapped_character
from .own_poses import own_poses
from .sources import RetargetClip

JOB = "retarget"


@dataclass(frozen=True, eq=False)
class Target:
    obj: Object
    character: TargetCharacter | QuadrupedTarget
    rig: ControlRig | None


def read_target(obj: Object, roles: Roles) -> Target:
    obj.update_tag()
    current_layer().update()  # For its world transform, and the weights that drivers give a control rig.
    skeleton = mapped_body(obj, roles)
    body = mapped_character(skeleton, roles)
    hips = skeleton.index(body.pelvis)
    mapped = skeleton.only(map(skeleton.index, roles.values())).names
    rig = rig_for(obj, mapped, body)
    if rig:
        check_controls_rule(obj, rig, mapped)
    else:
        check_keys_rule(obj, mapped)
    # Without keys, a control rig's other bones follow its controls, and a plain one's their constraints.
    taken = left_to_rig(obj, rig, skeleton).difference(mapped) if rig else driven_bones(obj)
    character = (quadruped_target if is_quadruped(roles) else target_character)(
        _at_rest(obj, skeleton, skeleton.ancestry(hips), rig),
        roles,
        read_skin(obj),
        {bone for bone, name in enumerate(skeleton.names) if name in taken},
        lambda: own_poses(obj, skeleton, JOB),
    )
    return Target(obj, character, rig)


def _at_rest(obj: Object, skeleton: Skeleton, pelvis_chain: list[int], rig: ControlRig | None) -> Motion:
    """The rest pose as a motion. The `pelvis_chain` keeps its scale: the character's size."""
    scales, placement = np.ones((1, len(skeleton), 3)), np.array([rest_values.saved_rest_matrix(obj)], float)
    if rig:
        scales[0, pelvis_chain[0]] = size_of(obj, rig)
    else:
        scales[0, pelvis_chain] = [pose_bones(obj)[skeleton.names[bone]].scale[:] for bone in pelvis_chain]
    check_placement(obj.name, placement, np.array([current_scene().frame_current]))
    return replace(Motion.at_rest(skeleton, 1, 1), scales=unhidden(scales), placement=placement)


def assign_motion(
    target: Target, motion: Motion, frames: Floats, name: str, job: str, rate: float
) -> tuple[Action, KnownKeys]:
    """Assigns a new action that plays the motion, and returns it with the keys that are known."""
    obj = target.obj
    keyed_before = list(filter(is_transform, Curves(obj))) if assigned_action(obj) else []
    with rest_values.at_saved_rest(obj):
        key_controls = target.rig and plan_keys(obj, target.rig, motion, frames)
    action = results.assign_new_action(obj, name, job, rate)
    record_of(action).key_step = frame_step(frames)
    known: KnownKeys = {}
    if key_controls:
        key_controls()
    else:
        known = key_motion(obj, motion, frames)
    _settle(obj, keyed_before, frames[:1])
    return action, known


def write_result(target: Target, source: RetargetClip, result: Retargeted, summary: str) -> None:
    """Assigns a new action. It replaces an earlier result of that clip, unless that has been edited."""
    obj, clip, frames, motion = target.obj, source.action, source.frames, result.cleanup.motion
    actor = f" ({source.slot[2:]})" if _has_several_actors(clip) else ""
    name, repeats = f"{clip.name}{actor} on {obj.name}", source.repeats and result.is_cycle
    action, known = assign_motion(
        target, motion, frames, name, JOB, motion.rate if source.rate_is_known else 0
    )
    keep_found(obj)
    own = {stored.end: stored.name for stored in record_of(obj).legs}
    names = {leg.name: own.get(leg.end, leg.name) for leg in target.character.body.legs}
    write_contacts(obj, result.cleanup.contacts.renamed(names), frames, repeats=repeats)
    if result.touches is not None:
        write_contacts(obj, result.touches, frames, repeats, TOUCHES)
    repeat_all(Curves(obj) if repeats else (), travels=not result.cleanup.in_place)
    if repeats:
        repeat_empties(action, travels=not result.cleanup.in_place)
    for marker in clip.pose_markers:
        action.pose_markers.new(marker.name).frame = marker.frame
    record_of(action).summary, record_of(action).pose_digest = summary, action_digest(action, known)
    record_of(action).ground = record_of(clip).ground if result.is_on_ground else ""
    record_of(action).touches_digest = "" if source.touches else touches_digest(action)
    protect(clip)
    for earlier in _results_of(source, obj):
        if not results.is_edited(earlier):
            results.supersede(earlier, action)
    record_of(action).clip, record_of(action).target = clip, obj.name
    record_of(action).clip_slot = source.slot if actor else ""


def _results_of(source: RetargetClip, obj: Object) -> list[Action]:
    """The earlier retarget results of this clip on this armature, without those derived by other jobs."""
    records = (record_of(action) for action in bpy.data.actions)
    own = (it for it in records if (it.job, it.clip, it.target) == (JOB, source.action, obj.name))
    return [it.id_data for it in own if it.clip_slot in ("", source.slot)]


def _has_several_actors(clip: Action) -> bool:
    return sum(any(bone_of(curve.data_path) for curve in curves) for curves in curves_by_slot(clip)) > 1


def _settle(obj: Object, keyed_before: list[FCurve], frame: Floats) -> None:
    """Keys what only the earlier action moved, and an object that the NLA would carry off."""
    owners = [{owner_of(it) for it in curves} for curves in (keyed_before, Curves(obj))]
    left = {bone.name for bone in pose_bones(obj) if bone.path_from_id() in owners[0] - owners[1]}
    key_motion(obj, Motion.at_rest(read_skeleton(obj), 1, 1), frame, left)
    if any(map(moves_object, [*keyed_before, *nla_curves(obj)])):
        with rest_values.at_saved_rest(obj):
            key_in_place(obj, frame[0])
