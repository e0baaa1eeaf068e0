"""The clips to retarget."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import bpy
from bpy.types import Action, Object
from mathutils import Matrix

from ....solvers.animation import Motion, Skeleton, at_rate
from ....solvers.character.model import Roles
from ....solvers.contacts import Contacts
from ....solvers.jobs.retarget import size_as_a_copy
from ....solvers.maths.vectors import Floats
from ...clip.clips import capture_rate_of, check_stated_rate, clip_frames
from ...clip.reading import read_motion
from ...context import scene_fps, temporarily
from ...fcurves.channels import is_transform, playing_transforms
from ...fcurves.contact_curves import read_contacts
from ...fcurves.curves import HAS_SLOTS, Curves, FixedCurves, assign, assigned_curves, owner_of, slot_for
from ...fcurves.cycles import repeats
from ...fcurves.frames import frame_step
from ...fcurves.nla import clip_action
from ...memory import check_job
from ...results.nla_clips import PLAIN, as_it_plays
from ...rig import rest_values
from ...rig.armature import pose_bones
from ...rig.controls import control_rig, read_controlled
from ...stored import check_format, record_of
from .maps import mapped_body, mapped_character
from .touches import stated_touches


@dataclass(frozen=True, eq=False)
class RetargetClip:
    """A clip to retarget: the mapped bones and their ancestors. Its rate is a guess unless `rate_is_known`.

    One that `repeats` plays on past its ends. `touches` are those that were keyed for it.
    """

    action: Action
    slot: str
    frames: Floats
    motion: Motion
    contacts: Contacts | None
    rate_is_known: bool
    repeats: bool
    touches: Contacts | None


def read_source(obj: Object, action: Action, roles: Roles, target: Object, onto: Skeleton) -> RetargetClip:
    """Reads a clip for a `target` with the skeleton `onto`. Call it inside `playing(obj, action)`.

    A copy of the source's skeleton can take all its bones' channels, and any other only the mapped ones'.
    """
    check_format(action)
    rig = control_rig(obj)
    skeleton = mapped_body(obj, roles)
    legs = mapped_character(skeleton, roles).legs
    if rig or not size_as_a_copy(skeleton, onto):
        skeleton = skeleton.only(map(skeleton.index, roles.values()))
    stated = record_of(action).capture_rate
    check_stated_rate(stated)
    check_job("retarget", obj)
    curves = FixedCurves(obj)
    frames = clip_frames(curves)
    played = scene_fps() / frame_step(frames)
    if rig:
        motion = read_controlled(obj, rig, skeleton, frames, played)[0]
    else:
        motion = read_motion(obj, skeleton, frames, played, curves)
    contacts, has_cycles = read_contacts(obj, curves.action, frames), repeats(curves, frames)
    rate, is_known = capture_rate_of(obj, stated, motion, legs)
    # The source's own legs may have other names than the map gives them.
    sides = {leg.name: leg.name for leg in legs}
    sides |= {own.name: leg.name for own in record_of(obj).legs for leg in legs if own.end == leg.end}
    motion, contacts = at_rate(motion, rate), contacts and contacts.renamed(sides)
    touches = stated_touches(target, obj, action, frames)
    return RetargetClip(
        action, slot_for(obj, action), frames, motion, contacts, is_known, has_cycles, touches
    )


def actions_for(obj: Object, but_not_of_job: str) -> list[Action]:
    """The armature's own clip, and the actions that move bones and only bones that it has."""
    own, own_clip = {bone.path_from_id() for bone in pose_bones(obj)}, clip_action(obj)

    def fits(action: Action) -> bool:
        moved = {owner_of(it) for it in Curves(obj, action) if is_transform(it)} - {""}
        return bool(moved) and moved <= own and record_of(action).job != but_not_of_job

    return [action for action in bpy.data.actions if action == own_clip or fits(action)]


@contextmanager
def playing(obj: Object, action: Action) -> Iterator[None]:
    """Temporarily assigns an action. The armature's own clip plays with all that the NLA adds."""
    if clip_action(obj) == action:
        with as_it_plays(obj):
            yield
        return
    animation = obj.animation_data or obj.animation_data_create()
    assert animation is not None
    before, slot = animation.action, animation.action_slot if HAS_SLOTS else None
    posed = set(map(owner_of, playing_transforms(assigned_curves(obj) or ())))
    with rest_values.kept_channels(obj), temporarily(animation, use_nla=False, **PLAIN):
        for bone in pose_bones(obj):  # Or those that the next action does not key would keep their pose.
            if bone.path_from_id() in posed:
                bone.matrix_basis = Matrix.Identity(4)
        assign(obj, action)
        try:
            yield
        finally:
            animation.action = before
            if slot:
                animation.action_slot = slot
