"""Keeps a body's props and shape keys in sync through the jobs that retime, cut or mirror a clip.

Such a job gives its result a new `timeline`, which later results inherit. Each other player gets a
companion: a changed copy of its action, with the same timeline. That tells which of a player's actions
belongs to any action of the body, whatever was assigned since, and so nothing is changed twice.
"""

import json
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import bpy
from bpy.types import Action, FCurve, Object

from ...solvers.maths.vectors import Floats
from ..fcurves.curves import (
    HAS_SLOTS,
    Curves,
    actions_of,
    assigned_action,
    every_curve,
    nla_strips,
    protect,
    slot_of,
    tracks_and_strips,
)
from ..fcurves.digests import action_digest
from ..fcurves.time_maps import TimeMap, retime_curves, retime_markers
from ..records import FORMAT_VERSION
from ..stored import record_of
from . import results
from .players import as_played, can_be_given_an_action, key_values, play, players_with, plays_strips

JOB = "companion"


@dataclass
class Change:
    """The edit that a job makes to each of the `players`, whose animation it has read at `frames`.

    `edit` gets a player and its curves, or None and those of the slots that nothing plays. It is by default
    the retiming. `warnings` tell what could not be kept in sync, once the result is made.
    """

    players: Sequence[Any]
    frames: Floats
    time_map: TimeMap
    edit: Callable[[Any, list[FCurve]], None] | None = None
    left_out: Sequence[Any] = ()
    warnings: list[str] = field(default_factory=list)

    def apply(self, player: Any, curves: list[FCurve]) -> None:
        if self.edit:
            self.edit(player, curves)
        else:
            retime_curves(curves, self.time_map)


@contextmanager
def from_the_start(obj: Object, previous: Action | None) -> Iterator[results.JobInput]:
    """Like `results.from_the_start`, and keeps all that is animated with the body in sync meanwhile."""
    playing = {it: assigned_action(it) for it in players_with(obj) if can_be_given_an_action(it)}
    with results.from_the_start(obj, previous) as start:
        try:
            put_in_step(obj, list(playing), start.source, previous)
            yield start
        finally:
            for player, action in playing.items():
                play(player, action)


@contextmanager
def new_result(
    obj: Object,
    job: str,
    label: str,
    previous: Action | None,
    change: Change | None,
    frame_range: results.FrameRange = None,
) -> Iterator[results.Draft]:
    """`results.new_result`, with the `change` made to the companions and to the action's other slots.

    Without one, the result keeps its source's time, and the companions of the `previous` result are undone.
    """
    playing = {it: assigned_action(it) for it in players_with(obj)}
    players = [it for it in playing if can_be_given_an_action(it)]
    with results.new_result(obj, job, label, previous, frame_range) as draft:
        record, copies = draft.record, []
        put_in_step(obj, players, record.source, previous)
        record.time_scale, record.time_shift, record.still_values = 1, 0, ""
        if change:
            record.timeline = secrets.token_hex(8)
            change.time_map.store(record)
        if change and (change.edit or not change.time_map.is_identity):
            change.warnings += _warnings(change, players, playing)
            copies = _change_players(obj, [it for it in change.players if it in players], change, label)
        yield draft
        for copy in copies:
            record_of(copy).capture_rate = record.capture_rate
    _remove_orphans(copies)


def put_in_step(obj: Object, players: Sequence[Any], body: Action, previous: Action | None) -> None:
    """Gives each player the action that belongs with the `body`'s, and undoes what `previous` keyed."""
    _restore_values(obj, previous)
    for player in players:
        playing = assigned_action(player)
        own = of_same_take(player, body) if playing and is_of_another_take(playing, body) else None
        if (wanted := in_step(player, own or playing, body)) != playing:
            _restore_values(player, playing)
            play(player, wanted)


def of_same_take(player: Any, body: Action) -> Action | None:
    """The player's action from the take that the body's clip was imported with, or stashed beside."""
    origin = results.first_source(body)
    known = (results.first_source(action) for action, _ in actions_of(player))
    take, slot = record_of(origin).take, slot_of(player.animation_data)
    found = [
        *(it for it in known if it == origin or (take and record_of(it).take == take)),
        *(it.action for track, it in tracks_and_strips(player) if track.name in (origin.name, body.name)),
        origin if take and slot and slot in origin.slots else None,
        bpy.data.actions.get(f"{origin.name} ({player.name})"),
    ]
    return next(filter(None, found), None)


def is_of_another_take(action: Action, body: Action) -> bool:
    """Whether two actions are of different imported takes. Assigning the body's leaves the other playing."""
    own, other = (record_of(results.first_source(it)).take for it in (body, action))
    return bool(own and other and own != other)


def in_step(player: Any, playing: Action | None, body: Action) -> Action | None:
    """The player's action on the body's timeline, or else on the latest one before that."""
    earlier, slot = results.with_sources(playing) if playing else [], slot_of(player.animation_data)
    origin = _origin(playing) if playing else _first_strip(player)
    made = [it for it in bpy.data.actions if record_of(it).timeline and _origin(it) == origin]
    relatives = [it for it in made if not slot or slot in it.slots]
    relatives.sort(key=lambda it: (record_of(it).job != JOB, it != body))
    for timeline in dict.fromkeys(record_of(it).timeline for it in results.with_sources(body)):
        for action in (*earlier, *relatives):
            if record_of(action).timeline == timeline:
                return action
    return None if not earlier or (_is_baked(earlier[-1]) and nla_strips(player)) else earlier[-1]


def _origin(action: Action) -> Action:
    """An action's first source or, if it was baked from the NLA alone, the first strip's action."""
    first = results.first_source(action)
    return (_is_baked(first) and record_of(first).clip) or first


def _is_baked(action: Action) -> bool:
    return bool(record_of(action).job == JOB and record_of(action).source is None)


def _first_strip(player: Any) -> Action | None:
    return next((strip.action for strip in nla_strips(player)), None)


def _change_players(obj: Object, players: list[Any], change: Change, label: str) -> list[Action]:
    """Applies the change to every player, and returns the new companion actions."""
    result = results.assigned(obj)
    record, sources = record_of(result), {it: assigned_action(it) for it in players}
    layered = [it for it in players if plays_strips(it)]
    tables = dict(zip(layered, as_played(layered, change.frames), strict=True))
    own = slot_of(obj.animation_data)
    made: dict[Action | None, Action] = {record.source: result} if HAS_SLOTS else {}
    done, copies = {it.as_pointer() for it in Curves(obj)}, {}
    for player, source in sources.items():
        if player in tables:
            baked = key_values(player, tables[player], change.frames)
            copies[baked], record_of(baked).clip = source, _first_strip(player)
        else:
            if source not in made or (source == record.source and slot_of(player.animation_data) == own):
                made[source] = _copy_with_slots(source, [it for it in players if sources[it] == source])
                copies[made[source]] = source
            play(player, made[source])
        change.apply(player, [it for it in Curves(player) if it.as_pointer() not in done])
        done |= {it.as_pointer() for it in Curves(player)}
    change.apply(None, [it for it in every_curve(result) if it.as_pointer() not in done])
    for copy, source in copies.items():
        retime_markers(copy, change.time_map)
        _mark_as_companion(copy, source, record, label)
        change.time_map.store(record_of(copy))
    return list(copies)


def _copy_with_slots(source: Any, players: list[Any]) -> Action:
    """Copies an action with only the slots that these players use."""
    copy: Action = source.copy()
    record_of(copy).still_values = ""
    wanted = {slot_of(it.animation_data) for it in players}
    for slot in [it for it in copy.slots if it.identifier not in wanted] if HAS_SLOTS else ():
        copy.slots.remove(slot)
    return copy


def _mark_as_companion(copy: Action, source: Action | None, body: Any, label: str) -> None:
    copy.name, copy.use_fake_user = f"{results.first_source(source or copy).name} {label}", True
    protect(source)
    record = record_of(copy)
    record.version, record.job, record.source, record.timeline = FORMAT_VERSION, JOB, source, body.timeline
    record.pose_digest, record.summary = action_digest(copy), ""
    copy.update_tag()


def _remove_orphans(copies: list[Action]) -> None:
    """Removes unused, unedited companions of deleted results. A new companion inherits the name."""
    companions = [it for it in bpy.data.actions if record_of(it).job == JOB]
    alive = {record_of(it).timeline for it in bpy.data.actions if record_of(it).job != JOB}
    for old in companions:
        is_unused = old.is_editable and old.users <= old.use_fake_user
        if record_of(old).timeline not in alive and is_unused and not results.is_edited(old):
            name, source = old.name, record_of(old).source
            bpy.data.actions.remove(old)
            for new in (it for it in copies if record_of(it).source == source and it.name.startswith(name)):
                new.name = name


def _warnings(change: Change, players: list[Any], playing: dict[Any, Action | None]) -> Iterator[str]:
    left = [*change.left_out, *(it for it in change.players if it not in players)]
    if names := ", ".join(f'"{it.name}"' for it in left):
        yield f"the animation of {names} could not follow, and stays as it was"
    for player, action in playing.items():
        is_set_aside = action and action != assigned_action(player) and record_of(action).job == JOB
        if action and is_set_aside and results.is_edited(action):
            yield f'your edits stay in "{action.name}", which belongs to another action of the body'


def note_still_value(player: Any, path: str, value: float) -> None:
    """Remembers a property's value from before the assigned action was given a curve for it."""
    record = record_of(player.animation_data.action)
    table = json.loads(record.still_values or "{}")
    table.setdefault(slot_of(player.animation_data), {})[path] = value
    record.still_values = json.dumps(table)


def _restore_values(player: Any, action: Action | None) -> None:
    """Restores the properties that `action` keyed and its source did not: Blender would leave them as is."""
    table = json.loads(record_of(action).still_values or "{}") if action else {}
    for path, value in table.get(slot_of(player.animation_data), {}).items():
        with suppress(ValueError):  # The bone or the shape key has been deleted.
            old = player.path_resolve(path)
            if path.endswith('"]'):
                owner, _, name = path[:-2].rpartition('["')
                player.path_resolve(owner)[bpy.utils.unescape_identifier(name)] = type(old)(value)
            else:
                owner, _, name = path.rpartition(".")
                setattr(player.path_resolve(owner), name, type(old)(value))
