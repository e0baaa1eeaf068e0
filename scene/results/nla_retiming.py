"""Keeps the hand-made layers over a clip in sync with it when a job retimes or cuts the clip."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bpy.types import Action, Object

from ...solvers.maths.vectors import Floats
from ..fcurves.curves import assigned_action, every_curve, protect
from ..fcurves.nla import Level
from ..fcurves.time_maps import SAME_FRAME, TimeMap, move_keys, retime_markers
from ..stored import record_of
from .players import play
from .results import with_sources


def retimed_frames(action: Action) -> Floats:
    """The frames (2,) that 0 and 1 of an action's first source map to, after all the jobs since."""
    frames, timeline = np.array([0.0, 1.0]), None
    for record in map(record_of, reversed(with_sources(action))):
        if timeline not in (None, record.timeline):  # Later results inherit the map, with the timeline.
            frames = record.time_scale * frames + record.time_shift
        timeline = record.timeline
    return frames


def retime_layers(obj: Object, layers: Sequence[Level], time_map: TimeMap, span: Floats) -> None:
    """Retimes NLA layers: strips are moved and scaled, and an assigned layer is replaced by a copy.

    `span` (2,) has the first and the last frame of the clip, which the layers do not outlast if it was cut.
    """
    if time_map.is_identity:
        return
    for layer in layers:
        if layer.track:
            _retime_strips(list(layer.track.strips), time_map, span)
        elif action := assigned_action(obj):
            protect(action)
            play(obj, _retimed_copy(action, time_map, span))


def _retimed_copy(action: Action, time_map: TimeMap, span: Floats) -> Action:
    copy = action.copy()
    record_of(copy).source = action
    for curve in every_curve(copy):
        move_keys(curve, time_map)
        curve.update()
    retime_markers(copy, TimeMap(time_map.shown, time_map.new))
    if time_map.cuts and (copy.frame_range[0] < span[0] or copy.frame_range[1] > span[1]):
        copy.use_frame_range, copy.frame_range = True, span.tolist()
    return copy


def _retime_strips(strips: Sequence[Any], time_map: TimeMap, span: Floats) -> None:
    factor = float(np.ptp(time_map.new) / np.ptp(time_map.shown))
    ends = [time_map.moved(np.array([strip.frame_start, strip.frame_end])) for strip in strips]
    blends = [(factor * strip.blend_in, factor * strip.blend_out) for strip in strips]
    for strip, own in zip(strips, ends, strict=True):  # Each of these settings pushes the neighbours about.
        strip.scale *= factor
        kept = own.clip(*span)
        if time_map.cuts and strip.repeat == 1 and np.ptp(kept) > SAME_FRAME:
            played = np.array([strip.action_frame_start, strip.action_frame_end])
            start, end = played + (kept - own) / strip.scale
            strip.action_frame_start, strip.action_frame_end, own[:] = start, end, kept
    for strip, own, blend in zip(strips, ends, blends, strict=True):
        strip.frame_start_raw, strip.frame_end_raw = own
        strip.blend_in, strip.blend_out = blend
        for curve in strip.fcurves:
            move_keys(curve, time_map)
