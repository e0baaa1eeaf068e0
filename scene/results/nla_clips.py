"""Lets a job that knows only an assigned action work on what the NLA plays."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object

from ...formats.clip_sizes import ClipSize
from ...solvers.maths.vectors import Floats
from ..clip.writing import AT_REST
from ..context import current_scene, go_to, set_attributes, temporarily
from ..fcurves.channels import OBJECT_GROUP
from ..fcurves.contact_curves import is_contact_curve
from ..fcurves.curves import (
    Curves,
    action_range,
    assigned_action,
    bone_of,
    play_in,
    plays,
    protect,
    set_action,
    set_keys,
    slot_of,
)
from ..fcurves.cycles import cycle_of_bones
from ..fcurves.digests import contacts_digest
from ..fcurves.frames import frame_step
from ..fcurves.nla import REPEATING, Level, Stack, frames_of, read_stack
from ..fcurves.time_maps import TimeMap
from ..memory import check_room
from ..rig.armature import pose_bones
from ..stored import record_of
from . import results
from .nla_retiming import retime_layers, retimed_frames

PLAIN = {"action_blend_type": "REPLACE", "action_influence": 1, "action_extrapolation": "HOLD"}


@contextmanager
def as_it_plays(obj: Object) -> Iterator[None]:
    """Temporarily assigns one action that plays as the whole NLA does, for reading."""
    stack = read_stack(obj)
    with _assigned_alone(obj, stack, with_layers=True) if stack else nullcontext():
        yield


@contextmanager
def clip_assigned(obj: Object) -> Iterator[None]:
    """Assigns the clip without its layers, for a job. The action that the job assigns replaces the clip.

    With no layers, it becomes the assigned action, over the strips. Otherwise it is a strip beneath them.
    """
    if (stack := read_stack(obj)) is None:
        yield
        return
    with _assigned_alone(obj, stack, with_layers=False) as is_baked:
        clip = results.assigned(obj)
        contacts, origin, frames = contacts_digest(clip), results.first_source(clip), retimed_frames(clip)
        length = clip.frame_range[1] - clip.frame_range[0]
        yield
        result, slot = results.assigned(obj), slot_of(obj.animation_data)
        if result == clip and not (is_baked and contacts_digest(clip) != contacts):
            return
        protect(result)
    top = stack.clip[-1].track
    if stack.layers or (top and top.is_solo):
        _play_in_strip(obj, result, slot, top, is_new=is_baked)
    else:
        protect(assigned_action(obj))
        set_action(obj.animation_data, result, slot)
        set_attributes(obj.animation_data, PLAIN)
    if results.first_source(result) == origin:
        new, span = retimed_frames(result), np.array(result.frame_range)
        cuts = np.ptp(span) < length * np.ptp(new) / np.ptp(frames) - 1
        retime_layers(obj, stack.layers, TimeMap(frames, new, bool(cuts)), span)


@contextmanager
def _assigned_alone(obj: Object, stack: Stack, with_layers: bool) -> Iterator[bool]:
    """Turns the NLA off and assigns one equivalent action. Yields whether that had to be baked."""
    animation: Any = obj.animation_data
    *below, top = levels = stack.levels if with_layers else stack.clip
    is_baked, hidden = not top.hides(below), [] if with_layers else stack.layers
    with ExitStack() as undo:
        undo.callback(go_to, current_scene().frame_float)
        undo.callback(set_action, animation, assigned_action(obj), slot_of(animation))
        if is_baked:
            frames = frames_of(levels, stack.clip[-1])
            values = _sampled(obj, levels, hidden, frames)
            undo.callback(_remove_unused, baked := _new_action(stack.clip, frames))
        undo.enter_context(temporarily(animation, use_nla=False, **PLAIN))
        _rest_channels(obj, hidden)
        if is_baked:
            set_action(animation, baked, "")
            _key(obj, values, frames)
        else:
            set_action(animation, top.curves[0].action, slot_of(top.strips[0] if top.strips else animation))
        try:
            yield is_baked
        finally:
            animation.action = None  # Or a baked action would seem to be in use.


def _sampled(
    obj: Object, levels: Sequence[Level], hidden: Sequence[Level], frames: Floats
) -> dict[str, Floats]:
    """Evaluates the properties that `levels` key, with `hidden` muted: (frames, components) by data path."""
    sources = [curves for level in levels for curves in level.curves]
    # Contacts that only some of the clips have would say that the others never stand.
    have_contacts = all(any(map(is_contact_curve, curves)) for curves in levels[0].curves)
    playing = (curve for curves in sources for curve in curves if plays(curve))
    curves = (curve for curve in playing if have_contacts or not is_contact_curve(curve))
    paths = [path for path in dict.fromkeys(it.data_path for it in curves) if _exists(obj, path)]
    check_room("write", f"The NLA of {obj.name}", ClipSize(len(frames), len(pose_bones(obj))))
    value_of: Any = obj.path_resolve
    values = {path: np.empty((len(frames), np.size(value_of(path)))) for path in paths}
    with ExitStack() as undo:
        for level in hidden:
            if level.track:
                undo.enter_context(temporarily(level.track, mute=True))
            else:
                undo.enter_context(temporarily(obj.animation_data, action_influence=0))
        for index, frame in enumerate(frames):
            go_to(frame)
            for path, rows in values.items():
                rows[index] = value_of(path)
    return values


def _exists(obj: Object, path: str) -> bool:
    """Whether a data path resolves to numbers. An action may key bones that this armature lacks."""
    try:
        return not isinstance(obj.path_resolve(path), str)
    except ValueError:
        return False


def _new_action(clip: Sequence[Level], frames: Floats) -> Action:
    """Creates an empty action to bake into, with the topmost clip's name and capture rate."""
    sources = [curves.action for curves in clip[-1].curves]
    name = results.first_source(sources[0]).name if sources else "NLA"
    action = bpy.data.actions.new(f"{name} baked")
    rates = {record_of(source).capture_rate for source in sources}
    record_of(action).capture_rate = rates.pop() if len(rates) == 1 else 0
    record_of(action).key_step, record_of(action).clip = frame_step(frames), next(iter(sources), None)
    return action


def _key(obj: Object, channels: Mapping[str, Floats], frames: Floats) -> None:
    curves = Curves(obj)
    for path, values in channels.items():
        for index, column in enumerate(values.T):
            curve = curves.new(path, index, bone_of(path) or OBJECT_GROUP)
            if is_contact_curve(curve):
                changes = np.flatnonzero(np.diff(column, prepend=np.inf))
                set_keys(curve, frames[changes], column[changes], "CONSTANT")
            else:
                set_keys(curve, frames, column)


def _rest_channels(obj: Object, layers: Sequence[Level]) -> None:
    """Resets the channels that the layers key to rest, or they would keep the current frame's values."""
    for path, index in {channel for layer in layers for channel in layer.channels}:
        if _exists(obj, path):
            values: Any = obj.path_resolve(path)
            values[index] = AT_REST[path.rpartition(".")[2].removeprefix("delta_")][index]


def _remove_unused(action: Action) -> None:
    if not action.users:
        bpy.data.actions.remove(action)


def _play_in_strip(obj: Object, action: Action, slot: str, track: Any, is_new: bool) -> None:
    """Plays an action in the one strip of `track` or, if `is_new`, in a new track above it."""
    start, end = action_range(action)
    if is_new:
        animation: Any = obj.animation_data
        is_solo, track = track.is_solo, animation.nla_tracks.new(prev=track)
        track.name, track.is_solo = action.name, is_solo
        track.strips.new(action.name, int(start), action)
    (strip,) = (it for it in track.strips if not it.mute)
    old = strip.action
    play_in(strip, action, slot)
    is_cycle = cycle_of_bones(Curves(obj, action, slot)) and not action.use_frame_range
    strip.name = REPEATING if is_cycle else action.name
    strip.action_frame_start = start
    strip.action_frame_end = max(end, current_scene().frame_end) if is_cycle else end
    strip.frame_start_ui = start
    made, replaced = record_of(action), record_of(old)
    if old != action and made.job and (made.job, made.source) == (replaced.job, replaced.source):
        results.supersede(old, action)
