"""An armature's `Character`: the one stored on it, or else the one that can be found."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from bpy.types import Object

from ...solvers.animation import Limb, Motion, Skeleton, check_limbs
from ...solvers.character import Character
from ...solvers.character import legs as leg_finding
from ...solvers.character.grafts import own_skeleton, with_whole_legs
from ...solvers.character.humanoid import find_character, left_then_right
from ...solvers.character.quadruped import quadruped_roles
from ...solvers.character.roles import all_roles, character_with, humanoid_of, with_mapped_legs
from ...solvers.errors import RigError
from ...solvers.ik.controls import ControlRig, MatchedRig
from ...solvers.maths.vectors import UP, Floats
from ..clip.reading import needs_stepping, read_motion, read_placement
from ..fcurves.curves import Curves, assigned_action
from ..fcurves.frames import sample_frames
from ..stored import record_of
from . import bone_roles, rigify
from .armature import pose_bones, read_skeleton
from .controls import control_rig, read_body, read_controlled


def read_rigged(obj: Object) -> tuple[ControlRig | None, Skeleton, Character]:
    """The control rig that poses the body, if any; the skeleton that jobs solve; and what its bones are."""
    rig, skeleton = body_of(obj)
    skeleton, character = read_character(obj, skeleton)
    return rig and replace(rig, character=character), skeleton, character


def body_of(obj: Object) -> tuple[ControlRig | None, Skeleton]:
    """The armature's control rig, if any, and its body skeleton.

    Legs that were chosen outside that body disable the rig.
    """
    rig = control_rig(obj)
    if rig and all((bones[2] or bones[1]) in rig.body.names for bones in bone_roles.leg_bones(obj)):
        return rig, rig.body
    return None, read_skeleton(obj)


def read_character(obj: Object, skeleton: Skeleton) -> tuple[Skeleton, Character]:
    """Returns the skeleton with each leg in one chain, and its `Character`, stored or else detected.

    A stored guess is detected again from the assigned clip.
    """
    mapped = _from_bone_map(obj, skeleton)
    legs = bone_roles.stated_legs(obj) or _unstated_legs(obj, skeleton, mapped)
    skeleton = with_whole_legs(skeleton, legs)
    check_limbs(skeleton, legs)
    return skeleton, _on_legs(obj, skeleton, legs, mapped)


def keep_character(obj: Object, legs: Sequence[Limb]) -> None:
    """Stores the character with a job's legs, so that contacts mean the same bones in every action."""
    if not bone_roles.leg_bones(obj):
        skeleton = with_whole_legs(body_of(obj)[1], legs)
        bone_roles.store(obj, _on_legs(obj, skeleton, legs, _from_bone_map(obj, skeleton)), is_guessed(obj))


def is_guessed(obj: Object) -> bool:
    """Whether its legs are known only from the motion of the assigned clip."""
    skeleton = body_of(obj)[1]
    return not (bone_roles.leg_bones(obj) or _from_bone_map(obj, skeleton) or _legs_at_rest(obj, skeleton))


def store_found(obj: Object) -> Character:
    """Detects the character again and stores it, discarding any corrections."""
    skeleton = read_body(obj)
    character = _found(obj, skeleton, find_legs(obj, skeleton))
    bone_roles.store(obj, character, is_guess=not _legs_at_rest(obj, skeleton))
    record_of(obj).has_own_roles = False
    return character


def list_roles(obj: Object) -> None:
    """Stores every role as it is read now, or else empty, so that the user can change it."""
    try:
        character = read_rigged(obj)[2]
    except RigError:
        bone_roles.store_roles(obj, bone_roles.stated_roles(obj))
        return
    keep_character(obj, character.legs)
    bone_roles.store_roles(obj, character.roles)


def legs_edited(obj: Object) -> None:
    """Marks the legs as stated by the user, and updates the roles and bone maps that depend on them.

    The other roles are detected again, unless the user chose those too.
    """
    record_of(obj).is_guess = False
    if bone_roles.stated_roles(obj) and not record_of(obj).has_own_roles:
        with suppress(RigError):  # The legs are not whole yet.
            if legs := bone_roles.stated_legs(obj):
                bone_roles.store_roles(obj, _found(obj, body_of(obj)[1], legs).roles)
    show_in_maps(obj)


def show_in_maps(obj: Object) -> None:
    """Copies an edited `Character` to the maps that list its armature, once it is a whole body again."""
    if bone_roles.leg_bones(obj) and any(bone_roles.map_sides(obj)):
        with suppress(RigError):
            _, skeleton, character = read_rigged(obj)
            if character.is_humanoid:
                bone_roles.write_map_sides(obj, all_roles(character))
            elif len(character.legs) == 4:
                bone_roles.write_map_sides(obj, quadruped_roles(skeleton, character))


def find_legs(obj: Object, skeleton: Skeleton) -> tuple[Limb, ...]:
    return leg_finding.find_legs(skeleton, lambda: some_poses(obj, skeleton), _up_axis(obj))


def some_poses(obj: Object, skeleton: Skeleton) -> Motion:
    """A few dozen poses from all over the assigned action, or the current pose if there is none."""
    frames = sample_frames(Curves(obj)) if assigned_action(obj) else np.zeros(1)
    step = max(1, len(frames) // leg_finding.POSES_TO_FIND_LEGS)
    own, bones = own_skeleton(skeleton), pose_bones(obj)
    parents = (getattr(bones[name].parent, "name", None) for name in own.names)
    if any(
        name != (own.names[it] if it >= 0 else None) for name, it in zip(parents, own.parents, strict=True)
    ):
        return read_controlled(obj, ControlRig(own, own), skeleton, frames[::step], 1)[0]  # A rig's body.
    return read_motion(obj, skeleton, frames[::step], rate=1)


def leg_bones(obj: Object, skeleton: Skeleton) -> tuple[str, ...]:
    """The bones that reading the legs involves, as far as that can be told without reading a pose."""
    legs = bone_roles.stated_legs(obj) or _legs_at_rest(obj, skeleton)
    return own_skeleton(with_ancestors(with_whole_legs(skeleton, legs), legs) if legs else skeleton).names


def with_ancestors(skeleton: Skeleton, legs: Sequence[Limb]) -> Skeleton:
    return skeleton.only(skeleton.index(leg.bones[-1]) for leg in legs)


def _legs_at_rest(obj: Object, skeleton: Skeleton) -> tuple[Limb, ...]:
    return leg_finding.legs_at_rest(skeleton, _up_axis(obj))


def _up_axis(obj: Object) -> Floats:
    """(3,): the axis of armature space that is nearest to the world's Z, unless a clip tips the object."""
    first, last = action.frame_range[:] if (action := assigned_action(obj)) else (0, 0)
    frames = np.linspace(first, last, 5)
    matrices = np.array([obj.matrix_world]) if needs_stepping(obj, ()) else read_placement(obj, frames)
    ups = matrices[:, 2, :3]
    axes = np.eye(3)[np.abs(ups).argmax(axis=1)] * np.sign(ups)
    return axes[0] + 0.0 if axes[0].any() and (axes == axes[0]).all() else UP


def _unstated_legs(obj: Object, skeleton: Skeleton, mapped: Character | None) -> tuple[Limb, ...]:
    """Picks a bone map's legs over detected ones, unless more than two are detected, as on a quadruped."""
    try:
        found = find_legs(obj, skeleton)
    except RigError:
        if not mapped:
            raise
        return mapped.legs
    return mapped.legs if mapped and len(found) <= 2 else found


def _on_legs(obj: Object, skeleton: Skeleton, legs: Sequence[Limb], mapped: Character | None) -> Character:
    # A control rig's roles are bones of its body, whose hierarchy differs in the full armature.
    is_mechanism = len(skeleton) == len(pose_bones(obj)) and rigify.is_generated(obj)
    roles = {} if is_mechanism else bone_roles.stated_roles(obj) or (mapped.roles if mapped else {})
    if roles:
        try:
            ordered = left_then_right(skeleton, legs) if len(legs) == 2 else legs
            return character_with(skeleton, ordered, roles)
        except RigError:
            if record_of(obj).has_own_roles:  # Others were only found, and the rig has changed since.
                raise
    return _found(obj, skeleton, legs)


def _found(obj: Object, skeleton: Skeleton, legs: Sequence[Limb]) -> Character:
    skeleton = with_whole_legs(skeleton, legs)
    character, rig = find_character(skeleton, legs), control_rig(obj)
    if isinstance(rig, MatchedRig) and rigify.HEAD in rig.rotation_controls:
        with suppress(RigError):
            head = rig.rotation_controls[rigify.HEAD][0]
            return character_with(skeleton, character.legs, {**character.roles, "Head": head})
    return character


def _from_bone_map(obj: Object, skeleton: Skeleton) -> Character | None:
    """The character from a bone map, for an armature that stores no roles, as in older files."""
    for record, side in () if record_of(obj).roles else bone_roles.map_sides(obj):
        with suppress(RigError):
            roles = bone_roles.side_roles(record, side)
            return humanoid_of(with_mapped_legs(skeleton, roles), roles)
    return None
