"""Restores an object's and its bones' channels when an action with root motion is unassigned.

Blender leaves a channel where the last action put it. The source of root motion has no keys on the
root or the object, so it would play from wherever the result had got to.

The object and each bone keep their saved rest values in `surefoot_home`, so that they survive renaming: a row
[channel, component, value] for each. That and the object's `surefoot_root_motion` are JSON, since a library
override can lose a collection or a property group when the file is opened again.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple, cast

import bpy
from bpy.app.handlers import persistent
from bpy.props import StringProperty
from bpy.types import Action, Object, PoseBone, Scene
from mathutils import Matrix

from ..context import set_attributes
from ..fcurves.channels import keyed_channels, snapshot_of
from ..fcurves.curves import ChannelPath, Curves, assigned_action, nla_curves
from ..records import FORMAT_VERSION, OVERRIDABLE, Records
from ..results.results import with_sources
from ..stored import check_format, record_of
from .armature import pose_bones

EXTRACT, IN_PLACE, RESTORE = JOBS = ("extract_root_motion", "in_place", "restore_travel")
PROPERTIES = ((Object, "surefoot_root_motion"), (Object, "surefoot_home"), (PoseBone, "surefoot_home"))
RECORDS = Records((), {key: StringProperty(override=OVERRIDABLE) for key in PROPERTIES})


class _SettledState(NamedTuple):
    """The name of the action last seen playing, and whether any rest values are saved."""

    version: int = FORMAT_VERSION
    action: str = ""
    is_away: bool = False


def saved_rest_values(obj: Object) -> dict[ChannelPath, float]:
    """The saved rest values: what each channel held before root motion animated it."""
    return {
        (owner.path_from_id(name), index): value
        for owner in _owners(obj).values()
        for name, index, value in json.loads(owner.surefoot_home or "[]")
    }


@contextmanager
def at_saved_rest(obj: Object) -> Iterator[None]:
    """Temporarily sets the object's own channels to their saved rest values."""
    with ExitStack() as restore:
        for (name, index), value in saved_rest_values(obj).items():
            if "." not in name:
                restore.callback(setattr, obj, name, getattr(obj, name)[:])
                getattr(obj, name)[index] = value
        yield


def saved_rest_matrix(obj: Object) -> Matrix:
    """The object's world matrix, without any root motion that it is playing."""
    basis = obj.matrix_basis.copy()
    with at_saved_rest(obj):
        is_at_rest = obj.matrix_basis == basis
        return obj.matrix_world if is_at_rest else obj.matrix_world @ basis.inverted_safe() @ obj.matrix_basis


def settle(obj: Object) -> None:
    """Restores channels that are no longer animated, and saves those that root motion is about to animate."""
    check_format(obj, _state(obj))
    action, saved = assigned_action(obj), saved_rest_values(obj)
    keyed, first = _channels(obj, action), _first_result(action)
    for path, index in saved.keys() - keyed:
        cast(Any, obj.path_resolve(path))[index] = saved[path, index]
    taken = keyed - _channels(obj, record_of(first).source) if first else set()
    still_animated = saved.keys() & (keyed | keyed_channels(nla_curves(obj))) if saved else set()
    _store(obj, _present_values(obj, taken) | {channel: saved[channel] for channel in still_animated})


@contextmanager
def kept_channels(obj: Object) -> Iterator[None]:
    """On exit, restores the channels and saved rest values of the object and its bones."""
    values = [(owner, snapshot_of(owner).values) for owner in _owners(obj).values()]
    saved = saved_rest_values(obj)
    try:
        yield
    finally:
        for owner, channels in values:
            set_attributes(owner, channels)
        _store(obj, saved)


def _store(obj: Object, saved: dict[ChannelPath, float]) -> None:
    rows = defaultdict(list)
    for (path, index), value in sorted(saved.items()):
        owner_path, _, name = path.rpartition(".")
        rows[owner_path].append([name, index, value])
    for path, owner in _owners(obj).items():
        if owner.surefoot_home != (text := json.dumps(rows[path]) if path in rows else ""):
            owner.surefoot_home = text
    state = _SettledState(FORMAT_VERSION, _playing(obj), bool(saved))
    cast(Any, obj).surefoot_root_motion = json.dumps(state._asdict())


def _present_values(obj: Object, channels: set[ChannelPath]) -> dict[ChannelPath, float]:
    """The current values of the channels that exist. An action may key bones that the rig lacks."""
    owners, found = _owners(obj), {}
    for path, index in channels:
        owner_path, _, name = path.rpartition(".")
        if index < len(values := getattr(owners.get(owner_path), name, ())):
            found[path, index] = values[index]
    return found


def _owners(obj: Object) -> dict[str, Any]:
    return {"": obj} | {bone.path_from_id(): bone for bone in pose_bones(obj)}


def _state(obj: Object) -> _SettledState:
    stored = json.loads(cast(Any, obj).surefoot_root_motion or "{}")
    return _SettledState(**{name: stored[name] for name in _SettledState._fields if name in stored})


def _playing(obj: Object) -> str:
    return action.name if (action := assigned_action(obj)) else ""


def _channels(obj: Object, action: Action | None) -> set[ChannelPath]:
    return keyed_channels(Curves(obj, action) if action else ())


def _first_result(action: Action | None) -> Action | None:
    """The earliest of an action and its sources that one of `JOBS` made."""
    chain = with_sources(action) if action else []
    return next((link for link in reversed(chain) if record_of(link).job in JOBS), None)


def _needs_settling(obj: Object) -> bool:
    if not obj.is_editable or (obj.override_library and obj.override_library.is_system_override):
        return False
    state = _state(obj)
    has_changed = state.action != _playing(obj) and state.version <= FORMAT_VERSION
    return has_changed and (state.is_away or _first_result(assigned_action(obj)) is not None)


def _before_evaluation(scene: Scene, _depsgraph: object = None) -> None:
    for obj in scene.objects:
        if obj.type == "ARMATURE" and obj.pose and _needs_settling(obj):
            settle(obj)


def _events() -> tuple[Any, ...]:
    return bpy.app.handlers.depsgraph_update_pre, bpy.app.handlers.frame_change_pre


def register() -> None:
    for event in _events():
        event.append(persistent(_before_evaluation))


def unregister() -> None:
    for event in _events():
        event.remove(_before_evaluation)
