"""Access to an object's F-curves, with or without action slots, and bulk reading and writing of keys."""

import re
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from typing import Any, TypeAlias

import bpy
import numpy as np
from bpy.types import Action, FCurve, Keyframe, Object
from numpy.typing import NDArray

from ...solvers.errors import ClipError
from ...solvers.maths.vectors import Floats
from ..context import read_array

HAS_SLOTS = bpy.app.version >= (4, 4, 0)
KEYS_A_FRAME = 8  # So many keys are read in bulk in the time that Blender evaluates one frame.
BONE_PATH = re.compile(r'pose\.bones\["((?:[^"\\]|\\.)*)"\]')
ChannelPath: TypeAlias = tuple[str, int]  # A data path, and a component.
KnownKeys: TypeAlias = dict[ChannelPath, Floats]  # Keys (n, 2) that need not be read back.


class Curves:
    """An object's F-curves in its assigned action or, read-only, in the matching slot of another action.

    `slot` selects a different slot to read.
    """

    def __init__(self, obj: Object, action: Action | None = None, slot: str = "") -> None:
        action = action or assigned_action(obj)
        if action is None:
            raise ClipError(f'"{obj.name}" has no action: import a clip, or assign one in the Action Editor')
        self.action = action
        self.owner = obj
        holder = self._holder = _holder(obj, action, slot)
        curves: list[FCurve] = holder.fcurves if holder else []
        self._curves = {channel_of(curve): curve for curve in curves}

    def __iter__(self) -> Iterator[FCurve]:
        return iter(list(self._curves.values()))

    def playing(self, path: str, index: int = 0) -> FCurve | None:
        """The curve of a channel, or None if it is missing, muted or empty."""
        curve = self._curves.get((path, index))
        return curve if curve and plays(curve) else None

    def keys_of(self, curve: FCurve) -> Floats:
        """(keys, 2): frame and value."""
        return get_points(curve)

    def values_at(self, curve: FCurve, frames: Floats) -> Floats:
        """(frames,): what Blender evaluates, read straight from the keys where they lie on the frames."""
        count = len(curve.keyframe_points)
        if 0 < len(frames) <= count <= KEYS_A_FRAME * len(frames) and not curve.modifiers:
            keys = self.keys_of(curve)
            keys = keys[np.searchsorted(keys[:, 0], np.float32(frames[0])) :][: len(frames)]
            if np.array_equal(keys[:, 0], frames):
                return keys[:, 1].astype(float)
        return np.fromiter(map(curve.evaluate, frames.tolist()), float, len(frames))

    def new(self, path: str, index: int, group: str) -> FCurve:
        """Creates an empty curve for a channel, replacing any existing one."""
        self._holder = self._holder or _holder(self.owner, self.action)
        holder = self._holder or _add_holder(self.owner, self.action)
        if old := self._curves.get((path, index)):
            holder.fcurves.remove(old)
        curve: FCurve = holder.fcurves.new(path, index=index)
        action_group = holder.groups.get(group) or holder.groups.new(group)
        if not _is_silenced(action_group):
            curve.group = action_group
        self._curves[path, index] = curve
        return curve

    def remove(self, curve: FCurve) -> None:
        del self._curves[channel_of(curve)]
        _holder(self.owner, self.action).fcurves.remove(curve)


class FixedCurves(Curves):
    """`Curves` that caches its keys. The action must not change while this is in use."""

    @cached_property
    def _keys(self) -> dict[int, Floats]:
        return {}

    def keys_of(self, curve: FCurve) -> Floats:
        if (address := curve.as_pointer()) not in self._keys:
            self._keys[address] = get_points(curve)
        return self._keys[address]


def assigned_action(obj: Object) -> Action | None:
    return obj.animation_data.action if obj.animation_data else None


def assigned_curves(obj: Object) -> Curves | None:
    return Curves(obj) if assigned_action(obj) else None


def slot_of(player: Any) -> str:
    """The identifier of the slot that animation data or an NLA strip plays, if it has one."""
    return str(player.action_slot.identifier) if HAS_SLOTS and player and player.action_slot else ""


def likely_slot(action: Action, wanted: str) -> str:
    """The `wanted` slot if the action has it, or else its first slot that could animate an object."""
    slots = [slot.identifier for slot in action.slots] if HAS_SLOTS else []
    return wanted if wanted in slots else next((slot for slot in slots if slot[:2] in ("OB", "XX")), "")


def slot_for(obj: Object, action: Action) -> str:
    """The identifier of the slot that is meant for an object, where an action has several actors' keys.

    That is the one that plays, one of the same name, or else the one with most curves on its bones.
    """
    slots = [it for it in action.slots if it.identifier[:2] in (obj.id_type[:2], "XX")] if HAS_SLOTS else []
    playing, bones = slot_of(obj.animation_data), getattr(getattr(obj, "data", None), "bones", ())
    if len(slots) < 2:
        return str(slots[0].identifier) if slots else ""

    def fit(slot: Any) -> tuple[bool, bool, int]:
        curves = Curves(obj, action, slot.identifier)
        on_bones = sum(bone_of(it.data_path) in bones for it in curves)
        return slot.identifier == playing, slot.name_display == obj.name, on_bones

    return str(max(slots, key=fit).identifier)


def assign(obj: Object, action: Action) -> None:
    """Assigns an action, with the slot that is meant for the object."""
    animation = obj.animation_data or obj.animation_data_create()
    set_action(animation, action, slot_for(obj, action))


def set_action(player: Any, action: Action | None, slot: str) -> None:
    """Gives animation data or an NLA strip an action and, if one is named, that slot of it."""
    player.action = action
    if HAS_SLOTS and action and slot:
        player.action_slot = action.slots[slot]


def play_in(strip: Any, action: Action, slot: str) -> None:
    """Gives an NLA strip another action, and keeps its timing."""
    strip.use_sync_length = False
    set_action(strip, action, slot)


def tracks_and_strips(obj: Object) -> list[tuple[Any, Any]]:
    """Each NLA strip that has an action, muted or not, as (track, strip)."""
    tracks = obj.animation_data.nla_tracks if obj.animation_data else ()
    return [(track, strip) for track in tracks for strip in track.strips if strip.action]


def actions_of(obj: Object) -> list[tuple[Action, str]]:
    """An object's (action, slot) pairs: the assigned one, then those of its NLA strips, muted or not."""
    players: list[Any] = [obj.animation_data, *(strip for _, strip in tracks_and_strips(obj))]
    return list(dict.fromkeys((it.action, slot_of(it)) for it in players if it and it.action))


def nla_strips(obj: Object) -> list[Any]:
    """The strips that have an action, on the object's unmuted NLA tracks."""
    return [strip for track, strip in tracks_and_strips(obj) if not track.mute]


def nla_curves(obj: Object) -> list[FCurve]:
    return [curve for strip in nla_strips(obj) for curve in Curves(obj, strip.action, slot_of(strip))]


def every_curve(action: Action) -> list[FCurve]:
    """The curves of all of an action's slots."""
    return [curve for curves in curves_by_slot(action) for curve in curves]


def curves_by_slot(action: Action) -> list[list[FCurve]]:
    holders: list[Any] = [action]
    if HAS_SLOTS:
        strips: list[Any] = [strip for layer in action.layers for strip in layer.strips]
        # In 5.2 keys read three times faster through this call than through `strip.channelbags`.
        holders = [bag for strip in strips for slot in action.slots if (bag := strip.channelbag(slot))]
    return [list(holder.fcurves) for holder in holders]


def key_range(action: Action) -> tuple[float, float]:
    """The frames of its first and last key."""
    return action.curve_frame_range[0], action.curve_frame_range[1]


def channel_of(curve: FCurve) -> ChannelPath:
    return curve.data_path, curve.array_index


def owner_of(curve: FCurve) -> str:
    """The data path of the bone or other part that a curve animates. It is empty for the object itself."""
    return curve.data_path.rpartition(".")[0]


def action_range(action: Action) -> tuple[float, ...]:
    """The first and last frame of its Manual Frame Range, or else of its keys."""
    return action.frame_range[:] if action.use_frame_range else key_range(action)


def protect(action: Action | None) -> None:
    """Gives an action a fake user, unless it is linked, so that it is saved even when nothing plays it."""
    if action and action.is_editable:
        action.use_fake_user = True


def bone_of(path: str) -> str:
    """The name of the bone in a data path, or an empty string."""
    return bpy.utils.unescape_identifier(found[1]) if (found := BONE_PATH.match(path)) else ""


def renamed_path(path: str, names: Mapping[str, str]) -> str:
    """The data path with its bone's name replaced, if that is one of `names`."""
    if not (names and (found := BONE_PATH.match(path)) and (new := names.get(bone_of(path)))):
        return path
    return f'pose.bones["{bpy.utils.escape_identifier(new)}"]{path[found.end() :]}'


def plays(curve: FCurve) -> bool:
    return not (curve.mute or curve.is_empty or _is_silenced(curve.group))


def get_points(curve: FCurve, attribute: str = "co") -> Floats:
    """(keys, 2): frame and value, of the keys or of one side's handles."""
    return read_array(curve.keyframe_points, attribute, 2)


def set_points(curve: FCurve, attribute: str, points: Floats) -> None:
    curve.keyframe_points.foreach_set(attribute, np.asarray(points, np.float32).ravel())


def set_keys(curve: FCurve, frames: Floats, values: Floats, interpolation: str = "LINEAR") -> Floats:
    """Fills an empty curve, and returns its keys as `get_points` would. The frames must be in order."""
    curve.keyframe_points.add(len(frames))
    points: NDArray[Any] = np.empty((len(frames), 2), np.float32)
    points[:, 0], points[:, 1] = frames, values
    set_points(curve, "co", points)
    set_choice(curve, "interpolation", interpolation)
    # Linear keys ignore their handles, so those are left stale, as by Blender's BVH importer.
    if interpolation != "LINEAR":
        curve.update()
    return points


def clear_curve(curve: FCurve, keeps_cycles: bool) -> None:
    """Removes a curve's keys and modifiers, except for a Cycles modifier if it `keeps_cycles`."""
    for modifier in list(curve.modifiers):
        if not (keeps_cycles and modifier.type == "CYCLES"):
            curve.modifiers.remove(modifier)
    curve.keyframe_points.clear()


def get_choices(curve: FCurve, attribute: str) -> NDArray[np.uint8]:
    """Reads an enum of all keys as numbers (keys,). uint8 is Blender's own type here, so it is fastest."""
    numbers = np.empty(len(curve.keyframe_points), np.uint8)
    curve.keyframe_points.foreach_get(attribute, numbers)
    return numbers


def set_choice(curve: FCurve, attribute: str, choice: str, keys: Any = ...) -> None:
    """Sets an enum of the keys that the index or mask `keys` picks."""
    numbers = np.empty(len(curve.keyframe_points), np.uint8) if keys is ... else get_choices(curve, attribute)
    numbers[keys] = _number_of(attribute, choice)
    curve.keyframe_points.foreach_set(attribute, numbers)


def is_linear(curve: FCurve) -> bool:
    """Whether all keys are linear or constant, so that their handles have no effect."""
    return are_linear(get_choices(curve, "interpolation"))


def are_linear(interpolations: NDArray[np.uint8]) -> bool:
    return not interpolations.tobytes().translate(None, b"\0\1")


@cache
def _number_of(attribute: str, choice: str) -> int:
    enum: Any = Keyframe.bl_rna.properties[attribute]
    return int(enum.enum_items[choice].value)


def _is_silenced(group: Any) -> bool:
    """Whether a muted group silences its curves, which it does only in Blender without slots."""
    return not HAS_SLOTS and group is not None and group.mute


def _holder(obj: Object, action: Action, identifier: str = "") -> Any:
    """The owner of the `fcurves` and `groups`: the slot's channelbag or, in older Blender, the action."""
    if not HAS_SLOTS:
        return action
    is_assigned = action == assigned_action(obj)
    identifier = identifier or (slot_of(obj.animation_data) if is_assigned else slot_for(obj, action))
    slot = action.slots.get(identifier)
    strips: list[Any] = [strip for layer in action.layers for strip in layer.strips]
    return strips[0].channelbag(slot) if slot and strips else None


def _add_holder(obj: Object, action: Action) -> Any:
    animation = obj.animation_data
    assert animation is not None
    animation.action_slot = animation.action_slot or action.slots.new("OBJECT", obj.name)
    layer = action.layers[0] if action.layers else action.layers.new("Layer")
    strip: Any = layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME")
    return strip.channelbag(animation.action_slot, ensure=True)
