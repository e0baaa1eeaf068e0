"""Moves along a result's chain of sources, and removes the intermediate actions that nobody needs."""

from itertools import pairwise

import bpy
from bpy.types import Action, Object

from ..context import current_scene, go_to, temporarily
from ..fcurves.digests import pose_digest
from ..rig import rest_values
from ..stored import record_of
from . import companions, results
from .nla_retiming import retimed_frames
from .players import can_be_given_an_action, players_with
from .results import MIRROR


def play_from_chain(obj: Object, chain: list[Action], wanted: Action) -> None:
    """Assigns another action of a `chain`, which lists the latest first and has the assigned one.

    Companions follow, and the scene goes to the frame that shows the same moment.
    """
    playing = results.assigned(obj)
    players = list(filter(can_be_given_an_action, players_with(obj)))
    # One link at a time, since each knows only the channels that it keys and its own source does not.
    for result, source in pairwise(chain[chain.index(playing) : chain.index(wanted) + 1]):
        results.show_source(obj, result)
        companions.put_in_step(obj, players, source, result)
    results.show_result(obj, wanted)
    companions.put_in_step(obj, players, wanted, None)
    now = current_scene().frame_float
    if abs((frame := matching_frame(now, playing, wanted)) - now) > 1e-3:
        go_to(round(frame))


def matching_frame(frame: float, action: Action, other: Action) -> float:
    """Returns the frame of `other` that shows what `action` does on `frame`. They share a first source."""
    (start, end), (other_start, other_end) = retimed_frames(action), retimed_frames(other)
    return float(other_start + (frame - start) * (other_end - other_start) / (end - start))


def tidy(latest: Action) -> int:
    """Removes the actions between this and its first source that can be spared. Returns their number."""
    between, later, removed = results.with_sources(latest)[1:-1], latest, 0
    for action in between:
        if _can_be_spared(action, later):
            _bypass(action, later)
            bpy.data.actions.remove(action)
            removed += 1
        else:
            later = action
    return removed


def _can_be_spared(action: Action, later: Action) -> bool:
    """Whether it is as its job made it, and nothing depends on it but the `later` one, its result."""
    record, successor = record_of(action), record_of(later)
    # A mirror image and its original are two clips. Root motion is undone by finding its job in the chain.
    is_needed = MIRROR in (record.job, successor.job) or record.job in rest_values.JOBS
    # Companions are found by the timelines in the chain, so each of those must stay in it.
    is_needed |= record.timeline not in (successor.timeline, record_of(record.source).timeline)
    if is_needed or not record.job or not later.is_editable:
        return False
    if results.has_own_contacts(action) or record.pose_digest != pose_digest(action, record.source):
        return False
    with temporarily(successor, source=None):
        return results.is_disposable(action, later)


def _bypass(action: Action, later: Action) -> None:
    """Makes the `later` action a result of this one's source."""
    record, successor = record_of(action), record_of(later)
    if record.timeline == successor.timeline:
        successor.time_scale, successor.time_shift = record.time_scale, record.time_shift
        successor.source_keys = record.source_keys
    for channel in record.still_channels:
        still = successor.still_channels.add()
        still.name, still.index, still.value = channel.name, channel.index, channel.value
    # It now counts as edited. Or its job would start again from the new source, and lose this one's work.
    successor.source, successor.pose_digest = record.source, ""
