"""Puts an object and its bones back when an action with root motion stops playing on them.

Blender leaves a channel where the last action put it. The source of root motion has no keys on the
root or the object, so it would play from wherever the result had got to.
"""

# mypy: disable-error-code="valid-type"

from contextlib import suppress
from typing import Any, cast

import bpy
from bpy.app.handlers import persistent
from bpy.props import CollectionProperty, IntProperty, PointerProperty, StringProperty
from bpy.types import Action, Object, PropertyGroup, Scene

from ..channels import is_transform
from ..curves import Curves, assigned_action, plays
from ..stored import FORMAT_VERSION, StillChannel, record_of

EXTRACT, IN_PLACE, RESTORE = JOBS = ("extract_root_motion", "in_place", "restore_travel")
OVERRIDABLE: Any = {"LIBRARY_OVERRIDABLE"}
Channel = tuple[str, int]


class HomeRecord(PropertyGroup):
    """`Object.surefoot_home`: the values that channels had before the action of this name took them over."""

    version: IntProperty(override=OVERRIDABLE)
    action: StringProperty(override=OVERRIDABLE)
    channels: CollectionProperty(type=StillChannel, override={*OVERRIDABLE, "USE_INSERTION"})


def home_values(obj: Object) -> dict[Channel, float]:
    return {(channel.name, channel.index): channel.value for channel in _record(obj).channels}


def forget_home(obj: Object) -> None:
    _record(obj).channels.clear()
    _record(obj).action = ""


def go_home(obj: Object, values: dict[Channel, float]) -> None:
    """Sets these channels, and forgets all that was noted."""
    for (path, index), value in values.items():
        with suppress(ValueError):  # The bone has been renamed or deleted.
            cast(Any, obj.path_resolve(path))[index] = value
    forget_home(obj)


def settle(obj: Object) -> None:
    """Puts back what the assigned action has let go, and notes what it is about to take over."""
    action, values = assigned_action(obj), home_values(obj)
    keyed, first = _channels(obj, action), _first_result(action)
    go_home(obj, {channel: value for channel, value in values.items() if channel not in keyed})
    if action and first:
        record = _record(obj)
        record.version, record.action = FORMAT_VERSION, action.name
        for path, index in sorted(keyed - _channels(obj, record_of(first).source)):
            with suppress(ValueError):
                value = values.get((path, index), cast(Any, obj.path_resolve(path))[index])
                channel = record.channels.add()
                channel.name, channel.index, channel.value = path, index, value


def _record(obj: Object) -> Any:
    return cast(Any, obj).surefoot_home


def _channels(obj: Object, action: Action | None) -> set[Channel]:
    curves = Curves(obj, action) if action else ()
    return {(curve.data_path, curve.array_index) for curve in curves if is_transform(curve) and plays(curve)}


def _first_result(action: Action | None) -> Action | None:
    """The earliest of an action and its sources that one of `JOBS` made."""
    chain = []
    while action and action not in chain:
        chain.append(action)
        action = record_of(action).source
    return next((link for link in reversed(chain) if record_of(link).job in JOBS), None)


def _is_ours(obj: Object) -> bool:
    return obj.is_editable and not (obj.override_library and obj.override_library.is_system_override)


def _before_evaluation(scene: Scene, _depsgraph: object = None) -> None:
    for obj in scene.objects:
        if obj.type == "ARMATURE" and _is_ours(obj):
            action = assigned_action(obj)
            noted = _record(obj).action if obj.is_property_set("surefoot_home") else ""
            if noted != (action.name if action and _first_result(action) else ""):
                settle(obj)


def _events() -> tuple[Any, ...]:
    return bpy.app.handlers.depsgraph_update_pre, bpy.app.handlers.frame_change_pre


def register() -> None:
    bpy.utils.register_class(HomeRecord)
    cast(Any, Object).surefoot_home = PointerProperty(type=HomeRecord, override=OVERRIDABLE)
    for event in _events():
        event.append(persistent(_before_evaluation))


def unregister() -> None:
    for event in _events():
        event.remove(_before_evaluation)
    del cast(Any, Object).surefoot_home
    bpy.utils.unregister_class(HomeRecord)
