"""A result as an NLA layer: its source plays in one strip, and another adds the difference."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, FCurve, Object

from ...solvers.maths.vectors import Floats, join
from ..clip.writing import AT_REST
from ..context import current_scene, temporarily
from ..fcurves.channels import OBJECT_GROUP, is_transform
from ..fcurves.contact_curves import read_contacts, write_contacts
from ..fcurves.curves import (
    Curves,
    assign,
    assigned_action,
    bone_of,
    key_range,
    play_in,
    set_keys,
    slot_of,
    tracks_and_strips,
)
from ..fcurves.cycles import cycle_of_bones, is_repeating, make_repeat
from ..fcurves.digests import action_digest, differing_curves
from ..fcurves.frames import sample_frames
from ..stored import record_of
from . import results

JOB = "layer"


@dataclass(frozen=True)
class Layer:
    """A layered result: two NLA tracks and their strips. `result` is their sum when they were made."""

    base: Any
    top: Any
    base_strip: Any
    strip: Any
    result: Action

    @property
    def has_new_base(self) -> bool:
        return bool(record_of(self.strip.action).base_digest != action_digest(self.base_strip.action))


def find_layer(obj: Object) -> Layer | None:
    """The topmost result layer that plays, or None if there is none or an assigned action covers it."""
    strips = [] if assigned_action(obj) else tracks_and_strips(obj)
    for top, strip in reversed(strips):
        record = record_of(strip.action)
        for base, below in reversed(strips) if record.job == JOB and record.source else ():
            if below.action == record.clip and not base.mute:
                return Layer(base, top, below, strip, record.source)
    return None


@contextmanager
def opened(obj: Object, layer: Layer | None) -> Iterator[None]:
    """Assigns a layer's result for a job to work on or, after edits, its base or the sum of both strips."""
    if layer is None:
        yield
        return
    with temporarily(layer.base, mute=True), temporarily(layer.top, mute=True):
        merged = _merged(obj, layer) if results.is_edited(layer.strip.action) else None
        if not merged:
            assign(obj, layer.base_strip.action if layer.has_new_base else layer.result)
        try:
            yield
        except BaseException:
            _unassign(obj)
            if merged:
                bpy.data.actions.remove(merged)
            raise


def write_layer(obj: Object, frames: Floats, old: Layer | None) -> None:
    """Turns the assigned result into a layer. It keeps the influence and timing of an `old` one."""
    result, slot, cleaned = results.assigned(obj), slot_of(obj.animation_data), Curves(obj)
    source = old.base_strip.action if old else record_of(result).source
    beneath, paths = Curves(obj, source), _paths(differing_curves(result, source))
    differences = {path: _values(cleaned, path, frames) - _values(beneath, path, frames) for path in paths}
    # A strip ends where its action's keys do, which a cycle does not.
    ends = [frames[0], frames[-1], *key_range(source)]
    ends += [current_scene().frame_start, current_scene().frame_end] if cycle_of_bones(cleaned) else []

    results.show_source(obj, result)  # This also puts back the channels that only the result keys.
    action = results.assign_new_action(obj, f"{result.name} layer", JOB, 0)
    _key(obj, differences, frames, like=cleaned)
    record, own_slot = record_of(action), slot_of(obj.animation_data)
    record.source, record.clip = result, source
    record.pose_digest, record.base_digest = action_digest(action), action_digest(source)
    _unassign(obj)
    if old:
        earlier = old.strip.action
        play_in(old.strip, action, own_slot)
        for strip in (old.base_strip, old.strip):
            strip.action_frame_end = max(strip.action_frame_end, *ends)
        _discard(earlier, action)
        results.supersede(old.result, result)
        return
    _add_strip(obj, source, slot, ends)
    strip = _add_strip(obj, action, own_slot, ends)
    # Combine takes an arc cosine in float32, which puts a foot off by half a millimetre.
    strip.blend_type, strip.use_animated_influence = "ADD", True
    strip.fcurves[0].keyframe_points.clear()  # Or that one key would override the slider.
    strip.influence = 1


def remove_layer(obj: Object, layer: Layer) -> None:
    """Removes a layer and its tracks, unless they hold other strips. With no action, its sum is assigned."""
    action, animation = layer.strip.action, obj.animation_data
    assert animation is not None
    if assigned_action(obj) is None and (layer.has_new_base or results.is_edited(action)):
        _merged(obj, layer)
    layer.top.strips.remove(layer.strip)
    for track, own in ((layer.top, 0), (layer.base, 1)):
        if len(track.strips) == own:
            animation.nla_tracks.remove(track)
    _discard(action)
    if (playing := assigned_action(obj)) is None:
        results.show_result(obj, layer.result)
    elif playing != layer.result and record_of(playing).source == record_of(layer.result).source:
        results.supersede(layer.result, playing)


def _merged(obj: Object, layer: Layer) -> Action:
    """Assigns a new action that plays as the two strips do now, at full influence."""
    assign(obj, layer.base_strip.action)
    beneath, added = Curves(obj), Curves(obj, layer.strip.action, slot_of(layer.strip))
    frames = sample_frames(added if _paths(added) else beneath)
    sums = {path: _values(beneath, path, frames) + _values(added, path, frames, 0) for path in _paths(added)}
    contacts = read_contacts(obj, layer.result, frames)
    rate = record_of(layer.result).capture_rate
    action = results.assign_new_action(obj, f"{layer.result.name} edited", "", rate, like=beneath.action)
    _key(obj, sums, frames, like=added)
    if contacts:
        write_contacts(obj, contacts, frames)
    return action


def _paths(curves: Iterable[FCurve]) -> list[str]:
    paths = {curve.data_path for curve in curves if is_transform(curve)}
    return sorted(path for path in paths if path.rpartition(".")[2] in AT_REST)


def _values(curves: Curves, path: str, frames: Floats, unkeyed: float | None = None) -> Floats:
    """Samples a property: (frames, components). As in the NLA, an unkeyed channel is at rest."""
    columns = []
    for index, rest in enumerate(AT_REST[path.rpartition(".")[2]]):
        curve = curves.playing(path, index)
        still = rest if unkeyed is None else unkeyed
        columns.append(curves.values_at(curve, frames) if curve else np.full(len(frames), still))
    return join(columns)


def _key(obj: Object, channels: Mapping[str, Floats], frames: Floats, like: Curves) -> None:
    """Keys channels in the assigned action. Each is cyclic if the same channel in `like` is."""
    curves = Curves(obj)
    for path, values in channels.items():
        for index, column in enumerate(values.T):
            curve = curves.new(path, index, bone_of(path) or OBJECT_GROUP)
            set_keys(curve, frames, column)
            if is_repeating(like.playing(path, index)):
                make_repeat(curve, goes_on=path.endswith("location"))


def _add_strip(obj: Object, action: Action, slot: str, ends: list[float]) -> Any:
    assert obj.animation_data is not None
    obj.animation_data.use_nla = True
    track = obj.animation_data.nla_tracks.new()
    track.name = action.name
    strip = track.strips.new(action.name, int(min(ends)), action)
    play_in(strip, action, slot)
    strip.action_frame_start, strip.action_frame_end = min(ends), max(ends)
    strip.frame_start_ui = min(ends)
    return strip


def _discard(action: Action, successor: Action | None = None) -> None:
    """Deletes a layer's action, unless the user has edited it or uses it elsewhere."""
    if action.users <= action.use_fake_user and not results.is_edited(action):
        name = action.name
        bpy.data.actions.remove(action)
        if successor:
            successor.name = name


def _unassign(obj: Object) -> None:
    assert obj.animation_data is not None
    obj.animation_data.action, record_of(obj).set_aside = None, None
