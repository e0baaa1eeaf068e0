"""What is animated with a body, besides its armature: shape keys, props, constraint targets, other slots.

A player is any data-block that can play an action.
"""

from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object

from ...solvers.maths.vectors import Floats
from ..context import current_scene, go_to
from ..fcurves.curves import (
    HAS_SLOTS,
    ChannelPath,
    Curves,
    assigned_action,
    assigned_curves,
    channel_of,
    nla_curves,
    nla_strips,
    plays,
    set_keys,
    slot_for,
    slot_of,
)
from ..rig.skins import attached_objects, followed_objects
from ..stored import record_of
from .results import with_sources

KINDS = ("objects", "shape_keys", "armatures", "meshes", "curves", "materials", "cameras", "lights")


def players_with(obj: Object) -> list[Any]:
    """The animated data-blocks of the armature's parts and surroundings, and on its action's other slots."""
    objects = [*attached_objects(obj), *surroundings_of(obj)]
    of_objects = [player for it in objects for player in _players_of(it)]
    players: list[Any] = [obj.data, *of_objects, *_other_slots(obj)]
    return [it for it in dict.fromkeys(players) if it != obj and (assigned_action(it) or nla_strips(it))]


def surroundings_of(obj: Object) -> list[Object]:
    """The targets of its bones' constraints, and its and their ancestors that hold no other armature."""
    parts, found = attached_objects(obj), []
    for start in (obj, *followed_objects(obj)):
        it: Any = start
        found.append(it)
        while (it := it.parent) and _holds_no_other_armature(it, (obj, start)):
            found.append(it)
    return [it for it in found if it != obj and it not in parts]


def can_be_given_an_action(player: Any) -> bool:
    """Whether the player is editable, and an assigned action would play unblended."""
    animation = player.animation_data
    if not player.is_editable or animation.use_tweak_mode:
        return False
    is_layer = animation.action_blend_type != "REPLACE" or animation.action_influence < 1
    is_solo = any(track.is_solo for track in animation.nla_tracks)
    return not (animation.use_nla and (is_solo or (is_layer and nla_strips(player))))


def plays_strips(player: Any) -> bool:
    """Whether its NLA moves anything that its assigned action does not."""
    own = assigned_curves(player)
    shows = (not (own and own.playing(it.data_path, it.array_index)) for it in nla_curves(player))
    return bool(player.animation_data.use_nla and any(shows))


def as_played(players: list[Any], frames: Floats) -> list[dict[ChannelPath, Floats]]:
    """Steps the scene to sample, for each player, the channels that its action and strips key."""
    if not players:
        return []
    found: list[dict[ChannelPath, Floats]] = []
    for player in players:
        curves = [*nla_curves(player), *(assigned_curves(player) or ())]
        channels = sorted({channel_of(it) for it in curves if plays(it)})
        found.append({it: np.zeros(len(frames)) for it in channels if value_of(player, *it) is not None})
    now = current_scene().frame_float
    for index, frame in enumerate(frames):
        go_to(frame)
        for player, table in zip(players, found, strict=True):
            for channel, values in table.items():
                values[index] = value_of(player, *channel)
    go_to(now)
    return found


def play(player: Any, action: Action | None) -> None:
    """Assigns an action, with the slot of the same name as before, or else the one that suits it."""
    animation = player.animation_data
    if animation.action != action:
        wanted, animation.action = slot_of(animation), action
        if HAS_SLOTS and action and (slot := wanted if wanted in action.slots else slot_for(player, action)):
            animation.action_slot = action.slots[slot]


def key_values(player: Any, table: dict[ChannelPath, Floats], frames: Floats) -> Action:
    """Assigns a new action with these values."""
    action = bpy.data.actions.new(player.name)
    play(player, action)
    if HAS_SLOTS:
        player.animation_data.action_slot = action.slots.new(player.id_type, player.name)
    curves = Curves(player)
    for channel, values in table.items():
        set_keys(curves.new(*channel, player.name), frames, values)
    return action


def value_of(player: Any, path: str, index: int = 0) -> float | None:
    """A numeric property's value, or None if the path does not lead to one."""
    try:
        value = player.path_resolve(path)
        return float(value if isinstance(value, int | float) else value[index])
    except (ValueError, TypeError, LookupError):
        return None


def _players_of(obj: Any) -> Iterator[Any]:
    # A material that others have too is no part of this character.
    materials = [it.material for it in obj.material_slots if it.material and it.material.users == 1]
    trees = [it.node_tree for it in materials]
    found = (obj, obj.data, getattr(obj.data, "shape_keys", None), *materials, *trees)
    return (it for it in found if hasattr(it, "animation_data"))


def _other_slots(obj: Object) -> Iterator[Any]:
    """The data-blocks on other slots of the armature's action, its sources, or their companions."""
    ancestry, slot = with_sources(Curves(obj).action), slot_of(obj.animation_data)
    timelines = {record_of(action).timeline for action in ancestry} - {""}
    blocks: list[Any] = [block for kind in KINDS for block in getattr(bpy.data, kind)]
    blocks += [it.node_tree for it in bpy.data.materials if it.node_tree]
    for player in blocks:
        action = assigned_action(player)
        is_shared = action and (action in ancestry or record_of(action).timeline in timelines)
        if is_shared and slot_of(player.animation_data) not in ("", slot):
            yield player


def _holds_no_other_armature(parent: Object, allowed: tuple[Object, ...]) -> bool:
    return all(it.type != "ARMATURE" or it in allowed for it in (parent, *parent.children_recursive))
