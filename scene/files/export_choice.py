"""Which clips an armature has to export, what they are called, and what plays along with each."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import bpy
from bpy.types import Action, Object

from ...formats.animation_files import unique_names
from ...formats.clip_contents import own_name
from ...solvers.errors import ClipError
from ..armature import pose_bones
from ..channels import is_transform
from ..curves import Curves, assigned_action, bone_of, every_curve, key_range, slot_for, slot_of
from ..layers import JOB as LAYER
from ..layers import find_layer
from ..nla import clip_action
from ..results import first_source
from ..root_motion.homes import home_values
from ..stored import record_of
from ..writing import AT_REST
from .casting import Role, Roles, Values, owners_among, present_role, present_values

# What jobs put after the name of a clip that they mend. A mirrored clip is another one.
LABELS = (
    "clean|contacts|denoised|flight|in place|loop|pinned|prepared|reduced|root motion|steps|travel"
    "|retimed|trimmed"
)
MIRROR = "mirror_clip"


def playing_action(rig: Object) -> Action | None:
    """The one that names what it plays: a layer's sum, the strip beneath a few keys, or the assigned one."""
    if layer := find_layer(rig):
        return layer.result
    return clip_action(rig)


def clip_name(action: Action) -> str:
    """That of the clip that it was made from, unless the user has renamed it."""
    record, name = record_of(action), re.sub(r"\.\d{3}$", "", action.name)
    if record.source and re.fullmatch(rf"{re.escape(first_source(action).name)} ({LABELS})", name):
        return clip_name(record.source)
    if record.clip and name.startswith(f"{record.clip.name} on "):
        return clip_name(record.clip)
    return action.name.removesuffix(" solve") if record.job else action.name


def clip_names(actions: Sequence[Action]) -> list[str]:
    """Actions that were made from one clip keep their own names."""
    names = [clip_name(action) for action in actions]
    return unique_names(
        [name if names.count(name) == 1 else it.name for name, it in zip(names, actions, strict=True)]
    )


def fitting_actions(rig: Object) -> list[Action]:
    """Those that mostly key bones which it has. A layer holds only differences."""
    found, own = [], set(pose_bones(rig).keys())
    for action in bpy.data.actions:
        bones = {bone_of(curve.data_path) for curve in every_curve(action) if is_transform(curve)} - {""}
        if 2 * len(bones & own) > len(bones) and record_of(action).job != LAYER:
            found.append(action)
    return found


def finished_clips(rig: Object) -> list[Action]:
    """Its own actions that no later result of its own replaces."""
    others = [obj for obj in bpy.data.objects if obj.type == "ARMATURE" and obj != rig]
    theirs = {first_source(it) for obj in others for it in _used_by(obj)}
    theirs |= {
        first_source(clip) for it in bpy.data.actions if record_of(it).target and (clip := record_of(it).clip)
    }
    used = {first_source(it) for it in _used_by(rig)}

    def is_own(action: Action) -> bool:
        target = record_of(origin := first_source(action)).target
        return (
            origin in used or target == rig.name or (origin not in theirs and target not in bpy.data.objects)
        )

    own = list(filter(is_own, fitting_actions(rig)))
    replaced = {record_of(it).source for it in own if record_of(it).job != MIRROR}
    latest = [action for action in own if action not in replaced]
    return [action for action in latest if not _is_placeholder(action)] or latest


def _is_placeholder(action: Action) -> bool:
    """Whether it is the unnamed pose that a character is downloaded with."""
    take, (first, last) = record_of(action).take, key_range(action)
    return bool(take) and not own_name(take) and last - first < 1.5 * record_of(action).key_step


def named_actions(rig: Object, names: Sequence[str]) -> list[Action]:
    fitting = {action.name: action for action in fitting_actions(rig)}
    for name in names:
        if name not in fitting:
            raise ClipError(
                f'There is no action "{name}" that moves "{rig.name}": choose from {", ".join(fitting)}'
            )
    return [fitting[name] for name in dict.fromkeys(names)]


def roles_in(action: Action, objects: Sequence[Object]) -> Roles:
    """What the first of the objects, and the props and shape keys among them, play in its clip.

    The others play their part of the animation that it was imported with, a track of the clip's name, or
    an action such as "Walk (Key)".
    With the clip that plays now, they play what they do now.
    """
    rig, origin = objects[0], first_source(action)
    roles: dict[Any, Role] = {rig: Role(action, _slot_for(rig, action))}
    playing, take = playing_action(rig), record_of(origin).take
    for owner in owners_among(objects)[1:]:
        present = present_role(owner)
        stashed = [(track.name, Role(it.action, slot_of(it))) for track, it in _strips(owner)]
        known = [*filter(None, [present]), *(role for _, role in stashed)]
        found = [
            *([present] if present and playing and first_source(playing) == origin else []),
            *(
                role
                for role in known
                if role.action == origin or (take and record_of(role.action).take == take)
            ),
            *(role for track, role in stashed if track in (clip_name(action), action.name)),
            *map(Role, filter(None, [bpy.data.actions.get(f"{origin.name} ({owner.name})")])),
        ]
        roles |= {owner: found[0]} if found else {}
    return roles


def unkeyed_values(objects: Sequence[Object], clips: Sequence[Roles]) -> Values:
    """Bones and shape keys that some clip moves are at rest in the others. All else stays as it is."""
    values = {owner: present_values(owner) for owner in owners_among(objects)}
    for owner, channels in values.items():
        roles = filter(None, [present_role(owner), *(it.get(owner) for it in clips)])
        for path in {curve.data_path for role in roles for curve in Curves(owner, *role)} & channels.keys():
            channels[path] = AT_REST.get(path.rpartition(".")[2], 0) if "." in path else channels[path]
        for (path, index), value in home_values(owner).items() if getattr(owner, "pose", None) else ():
            if path in channels:
                channels[path] = [value if axis == index else it for axis, it in enumerate(channels[path])]
    return values


def _slot_for(rig: Object, action: Action) -> str:
    """The slot that it has stashed, or else the one that is meant for it."""
    return next((slot_of(it) for _, it in _strips(rig) if it.action == action), slot_for(rig, action))


def _strips(owner: Any) -> Iterator[tuple[Any, Any]]:
    """With their tracks, muted or not."""
    tracks = owner.animation_data.nla_tracks if owner.animation_data else ()
    return ((track, strip) for track in tracks for strip in track.strips if strip.action)


def _used_by(obj: Object) -> list[Action]:
    return [*filter(None, [assigned_action(obj)]), *(strip.action for _, strip in _strips(obj))]
