"""Which clips an armature has to export, what they are called, and what plays along with each."""

import re
from collections.abc import Sequence
from typing import Any

import bpy
from bpy.types import Action, Object

from ....formats.animation_files import unique_names
from ....formats.clip_contents import own_name
from ....solvers.errors import ClipError
from ...clip.writing import AT_REST
from ...context import without_number
from ...fcurves.channels import is_transform
from ...fcurves.curves import (
    Curves,
    actions_of,
    assigned_action,
    bone_of,
    every_curve,
    key_range,
    slot_for,
    slot_of,
    tracks_and_strips,
)
from ...fcurves.nla import clip_action, read_stack
from ...results.companions import in_step, is_of_another_take, of_same_take
from ...results.layers import JOB as LAYER
from ...results.layers import find_layer
from ...results.players import plays_strips, surroundings_of
from ...results.results import MIRROR, first_source, with_sources
from ...rig.armature import pose_bones
from ...rig.rest_values import saved_rest_values
from ...stored import record_of
from ..playback import Binding, Bindings, Values, owners_among, present_binding, present_values

# What jobs put after the name of a clip.
LABELS = (
    "clean|contacts|denoised|flight|in place|loop|pinned|prepared|reduced|root motion|steps|travel"
    "|mirrored|retimed|trimmed"
)


def playing_action(rig: Object) -> Action | None:
    """The action that names what plays: a layer's sum, the clip beneath hand-made layers, or the assigned."""
    return layer.result if (layer := find_layer(rig)) else clip_action(rig)


def clip_name(action: Action) -> str:
    """An action's export name: that of its source clip, unless the user has renamed it."""
    record, name = record_of(action), without_number(action.name)
    if record.source and record.job == LAYER:
        return clip_name(record.source)
    if record.source and re.fullmatch(rf"{re.escape(first_source(action).name)} ({LABELS})", name):
        return clip_name(record.source) + (" mirrored" if record.job == MIRROR else "")
    clip = None if record.source else record.clip
    if clip and (name.startswith(f"{clip.name} on ") or name.endswith(" baked")):
        return clip_name(clip)
    return action.name.removesuffix(" solve") if record.job else action.name


def clip_names(actions: Sequence[Action]) -> list[str]:
    """Unique export names. Actions that were made from the same clip keep their own names."""
    names = [clip_name(action) for action in actions]
    pairs = zip(names, actions, strict=True)
    return unique_names([name if names.count(name) == 1 else action.name for name, action in pairs])


def fitting_actions(rig: Object) -> list[Action]:
    """The actions that mostly key bones of this rig, except layers, which hold only differences."""
    found, own = [], set(pose_bones(rig).keys())
    for action in bpy.data.actions:
        bones = {bone_of(curve.data_path) for curve in every_curve(action) if is_transform(curve)} - {""}
        if 2 * len(bones & own) > len(bones) and record_of(action).job != LAYER:
            found.append(action)
    return found


def finished_clips(rig: Object) -> list[Action]:
    """The rig's own actions that no later result supersedes."""
    others = [obj for obj in bpy.data.objects if obj.type == "ARMATURE" and obj != rig]
    theirs = {first_source(it) for obj in others for it, _ in actions_of(obj)}
    records = map(record_of, bpy.data.actions)
    theirs |= {first_source(record.clip) for record in records if record.target and record.clip}
    used = {first_source(it) for it, _ in actions_of(rig)}

    def is_own(action: Action) -> bool:
        target = record_of(origin := first_source(action)).target
        is_unclaimed = origin not in theirs and target not in bpy.data.objects
        return origin in used or target == rig.name or is_unclaimed

    own = list(filter(is_own, fitting_actions(rig)))
    replaced = {record_of(it).source for it in own if record_of(it).job != MIRROR}
    baked = (record_of(it).clip for it in own if not (record_of(it).job or record_of(it).source))
    replaced |= {it for clip in filter(None, baked) for it in with_sources(clip)}
    if stack := read_stack(rig):
        replaced |= {curves.action for layer in stack.layers for curves in layer.curves}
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
            choices = ", ".join(fitting)
            raise ClipError(f'There is no action "{name}" that moves "{rig.name}": choose from {choices}')
    return [fitting[name] for name in dict.fromkeys(names)]


def bindings_in(action: Action, objects: Sequence[Object]) -> Bindings | None:
    """The action and slot that the first object, and all that is animated with it, play in a clip.

    The others play their part of the animation that it was imported with or, in the clip that plays now,
    what they do now; either as it was retimed with this action. None stands for all that plays now, where
    the NLA has a part in this clip.
    """
    rig, *others = _owners(objects)
    playing, stack = playing_action(rig), read_stack(rig)
    is_layered = stack and stack.layers and stack.clip[-1].hides(stack.clip[:-1])
    if action == playing and (is_layered or any(plays_strips(it) for it in others if it.animation_data)):
        return None
    bindings: dict[Any, Binding] = {rig: _binding(rig, action)}
    is_playing = playing and first_source(playing) == first_source(action)
    for owner in others:
        present = assigned_action(owner)
        is_its = present and is_playing and not is_of_another_take(present, action)
        own = present if is_its else of_same_take(owner, action)
        if wanted := own and in_step(owner, own, action):
            bindings[owner] = _binding(owner, wanted)
    return bindings


def _owners(objects: Sequence[Object]) -> list[Any]:
    return owners_among([*objects, *surroundings_of(objects[0])])


def unkeyed_values(objects: Sequence[Object], clips: Sequence[Bindings]) -> Values:
    """The values for unkeyed channels: rest for bones and shape keys that any clip moves, else current."""
    values = {owner: present_values(owner) for owner in _owners(objects)}
    for owner, channels in values.items():
        bindings = filter(None, [present_binding(owner), *(it.get(owner) for it in clips)])
        keyed = {curve.data_path for binding in bindings for curve in Curves(owner, *binding)}
        for path in keyed & channels.keys():
            channels[path] = AT_REST.get(path.rpartition(".")[2], 0) if "." in path else channels[path]
        for (path, index), value in saved_rest_values(owner).items() if getattr(owner, "pose", None) else ():
            if path in channels:
                channels[path] = [value if axis == index else it for axis, it in enumerate(channels[path])]
    return values


def _binding(owner: Any, action: Action) -> Binding:
    """The action with the slot that the owner has stashed, or else the one that is meant for it."""
    stashed = (slot_of(strip) for _, strip in tracks_and_strips(owner) if strip.action == action)
    return Binding(action, next(stashed, slot_for(owner, action)))
