"""The keys that a result has for the empties that control its rig.

Each empty gets an action whose `clip` is the result, and whose `source` is the one that it played before.
"""

from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object

from ...solvers.maths.vectors import Floats
from ..fcurves.channels import channel_property, from_quaternions, read_channel, read_rotations
from ..fcurves.curves import Curves, assign, assigned_action, assigned_curves, protect, set_keys
from ..fcurves.cycles import is_repeating, repeat_all
from ..fcurves.digests import action_digest
from ..records import FORMAT_VERSION
from ..stored import record_of

JOB = "control"


def key_empty(
    obj: Object, empty: Object, locations: Floats, quaternions: Floats, frames: Floats, every: Floats | None
) -> None:
    """Gives an empty a new action for the armature's assigned one, with these channels at `frames`.

    Given `every` frame of a clip, it is a copy of the empty's action, and keeps its motion on the others.
    """
    result, source, old = Curves(obj).action, assigned_action(empty), assigned_curves(empty)
    keyed = frames if every is None else every
    values = {
        "location": read_channel(empty, "location", old, keyed),
        "rotation": read_rotations(empty, old, keyed),
    }
    repeats = every is not None and any(map(is_repeating, Curves(obj)))
    protect(source)
    action = source.copy() if source and every is not None else bpy.data.actions.new("")
    action.name, action.use_fake_user = f"{result.name} ({empty.name})", True
    assign(empty, action)
    record, curves = record_of(action), Curves(empty)
    record.version, record.job, record.clip, record.target = FORMAT_VERSION, JOB, result, empty.name
    record.source = source if record_of(result).source else None
    record.still_channels.clear()
    for channel, new in (("location", locations), ("rotation", quaternions)):
        name, whole = channel_property(empty, channel), np.array(values[channel])
        whole[np.searchsorted(keyed, frames)] = new
        whole = (
            whole
            if channel == "location"
            else from_quaternions(empty, whole, read_channel(empty, name, None, keyed[:1]))
        )
        for index, column in enumerate(whole.T):
            still = record.still_channels.add()
            still.name, still.index, still.value = name, index, getattr(empty, name)[index]
            set_keys(curves.new(name, index, "Object Transforms"), keyed, column)
    repeat_all(curves if repeats else ())
    record.pose_digest = action_digest(action)


def repeat_empties(result: Action, travels: bool) -> None:
    for action, empty in _of(result):
        repeat_all(Curves(empty, action) if empty else (), travels)
        record_of(action).pose_digest = action_digest(action)


def keyed_empties(result: Action) -> list[Object]:
    return [empty for _, empty in _of(result) if empty]


def play_result(result: Action) -> None:
    for action, empty in _of(result):
        if empty:
            assign(empty, action)


def play_source(result: Action) -> None:
    """Gives a result's empties what they played before it, or puts them back where they stood."""
    for action, empty in _of(result):
        if empty and empty.animation_data and assigned_action(empty) == action:
            empty.animation_data.action = None
            for channel in record_of(action).still_channels:
                values: Any = getattr(empty, channel.name)
                values[channel.index] = channel.value
            if source := record_of(action).source:
                assign(empty, source)


def hand_over(old: Action, new: Action) -> None:
    """Before a result is replaced: removes its empties' actions, unless they still play or were edited."""
    for action, empty in _of(old):
        record, name = record_of(action), action.name
        if empty and assigned_action(empty) == action:
            record.clip = new
        elif action.users <= action.use_fake_user and record.pose_digest == action_digest(action):
            bpy.data.actions.remove(action)
            for successor in (it for it, other in _of(new) if other == empty):
                successor.name = name


def holders(result: Action) -> int:
    """How many of a result's users are only its empties' actions."""
    return len(_of(result))


def _of(result: Action) -> list[tuple[Action, Object | None]]:
    """A result's actions for empties, each with the empty that plays it, or else has the recorded name."""
    own = [it for it in bpy.data.actions if record_of(it).job == JOB and record_of(it).clip == result]
    playing = {assigned_action(it): it for it in bpy.data.objects if it.type == "EMPTY"} if own else {}
    return [(it, playing.get(it) or bpy.data.objects.get(record_of(it).target)) for it in own]
