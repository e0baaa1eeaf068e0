"""A result as an NLA layer: its source plays in one strip, and another adds the difference."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object

from ..solvers.errors import ClipError
from ..solvers.vectors import Floats, join
from . import results
from .channels import is_transform, moves_object
from .context import current_scene, temporarily
from .curves import HAS_SLOTS, Curves, assign, assigned_action, key_range, set_keys, slot_of
from .cycles import cycle_of_bones, make_repeat
from .digests import action_digest, differing_curves
from .influences import uses_nla
from .stored import record_of
from .writing import NO_ROTATION

JOB = "layer"
AT_REST = {"location": (0, 0, 0), "scale": (1, 1, 1), **NO_ROTATION}


@dataclass(frozen=True)
class Layer:
    """Two NLA tracks, and the strip of the upper one. `result` is what the two add up to."""

    base: Any
    top: Any
    strip: Any
    result: Action


def find_layer(obj: Object) -> Layer | None:
    """The topmost that plays, unless an assigned action covers it."""
    animation = obj.animation_data
    if animation is None or animation.action:
        return None
    strips: list[Any] = [
        (track, strip) for track in animation.nla_tracks for strip in track.strips if strip.action
    ]
    for top, strip in reversed(strips):
        record = record_of(strip.action)
        source = record_of(record.source).source if record.job == JOB and record.source else None
        if base := next(
            (track for track, it in reversed(strips) if it.action == source and not track.mute), None
        ):
            return Layer(base, top, strip, record.source)
    return None


@contextmanager
def opened(obj: Object, layer: Layer | None) -> Iterator[None]:
    """Assigns a layer's result for a while or, if that is out of date, its source."""
    if layer is None:
        yield
        return
    with temporarily(layer.base, mute=True), temporarily(layer.top, mute=True):
        results.show_result(obj, layer.result)
        if not results.unedited_result(obj, record_of(layer.result).job):
            assign(obj, record_of(layer.result).source)
        try:
            yield
        except BaseException:
            _unassign(obj)
            raise


def check_source(obj: Object) -> None:
    """Raises unless the action to be cleaned poses the bones itself, so that a difference can be taken."""
    source = record_of(results.assigned(obj)).source or results.assigned(obj)
    if uses_nla(obj) and not any(is_transform(it) and not moves_object(it) for it in Curves(obj, source)):
        raise ClipError(
            f'"{obj.name}" is posed by its NLA already: turn As a Layer off, and push the result down'
        )


def write_layer(obj: Object, frames: Floats, old: Layer | None) -> None:
    """Turns the assigned result into a layer. One that replaces an `old` layer keeps its influence."""
    result, slot = results.assigned(obj), slot_of(obj.animation_data)
    source, goes_on = record_of(result).source, cycle_of_bones(Curves(obj)) is not None
    paths = {curve.data_path for curve in differing_curves(result, source) if is_transform(curve)}
    differences = {
        path: _difference(path, Curves(obj, source), Curves(obj), frames) for path in sorted(paths)
    }
    results.show_source(obj, result)  # This also puts back the channels that only the result keys.
    action = results.assign_new_action(obj, f"{result.name} layer", JOB, 0)
    curves = Curves(obj)
    for path, values in differences.items():
        for index, column in enumerate(values.T):
            curve = curves.new(path, index, getattr(obj.path_resolve(path.rpartition(".")[0]), "name", ""))
            set_keys(curve, frames, column)
            if goes_on:
                make_repeat(curve, goes_on=path.endswith("location"))
    record_of(action).source, record_of(action).pose_digest = result, action_digest(action)
    own_slot, scene = slot_of(obj.animation_data), current_scene()
    _unassign(obj)

    # A strip ends where its action's keys do, which a cycle does not.
    ends = [
        frames[0],
        frames[-1],
        *key_range(source),
        *((scene.frame_start, scene.frame_end) if goes_on else ()),
    ]
    if old:
        earlier = old.strip.action
        _play(old.strip, action, own_slot, ends)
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
    """Its tracks go, unless the user has put more on them."""
    action, tracks = layer.strip.action, obj.animation_data.nla_tracks if obj.animation_data else None
    assert tracks is not None
    layer.top.strips.remove(layer.strip)
    for track, own in ((layer.top, 0), (layer.base, 1)):
        if len(track.strips) == own:
            tracks.remove(track)
    _discard(action)
    if (playing := assigned_action(obj)) is None:
        results.show_result(obj, layer.result)
    elif playing != layer.result and record_of(playing).source == record_of(layer.result).source:
        results.supersede(layer.result, playing)


def _difference(path: str, source: Curves, result: Curves, frames: Floats) -> Floats:
    """(frames, components). The NLA takes a channel that the source does not key to be at rest."""

    def values(curves: Curves) -> Floats:
        playing = [
            (curves.playing(path, index), it) for index, it in enumerate(AT_REST[path.rpartition(".")[2]])
        ]
        return join(
            [curves.values_at(it, frames) if it else np.full(len(frames), rest) for it, rest in playing]
        )

    return values(result) - values(source)


def _add_strip(obj: Object, action: Action, slot: str, ends: list[float]) -> Any:
    assert obj.animation_data is not None
    obj.animation_data.use_nla = True
    track = obj.animation_data.nla_tracks.new()
    track.name = action.name
    strip = track.strips.new(action.name, int(min(ends)), action)
    _play(strip, action, slot, ends)
    return strip


def _play(strip: Any, action: Action, slot: str, ends: list[float]) -> None:
    """Each frame of the action on the same frame of the scene."""
    strip.action, strip.use_sync_length = action, False
    if HAS_SLOTS and slot:
        strip.action_slot = action.slots[slot]
    strip.action_frame_start, strip.action_frame_end = min(ends), max(ends)
    strip.frame_start_ui = min(ends)


def _discard(action: Action, successor: Action | None = None) -> None:
    """A layer's action, unless the user has edited it or uses it elsewhere."""
    if action.users <= action.use_fake_user and not results.is_edited(action):
        name = action.name
        bpy.data.actions.remove(action)
        if successor:
            successor.name = name


def _unassign(obj: Object) -> None:
    assert obj.animation_data is not None
    obj.animation_data.action, record_of(obj).set_aside = None, None
