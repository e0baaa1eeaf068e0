"""Puts an object and its bones back when an action with root motion stops playing on them.

Blender leaves a channel where the last action put it. The source of root motion has no keys on the
root or the object, so it would play from wherever the result had got to.
"""

# mypy: disable-error-code="valid-type"

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import bpy
from bpy.app.handlers import persistent
from bpy.props import CollectionProperty, IntProperty, PointerProperty, StringProperty
from bpy.types import Action, Object, PoseBone, PropertyGroup, Scene

from ..armature import pose_bones
from ..channels import is_transform, remembered
from ..curves import Curves, assigned_action, plays
from ..stored import FORMAT_VERSION, StillChannel, check_format, record_of

EXTRACT, IN_PLACE, RESTORE = JOBS = ("extract_root_motion", "in_place", "restore_travel")
OVERRIDABLE: Any = {"LIBRARY_OVERRIDABLE"}
Channel = tuple[str, int]  # A data path from the object, and a component.


class HomeRecord(PropertyGroup):
    """`surefoot_home`: the values that channels had before root motion took them over.

    A bone carries its own, so that renaming it does no harm. The object's also has the format's
    version, and the name of the action that was last seen playing.
    """

    version: IntProperty(override=OVERRIDABLE)
    action: StringProperty(override=OVERRIDABLE)
    channels: CollectionProperty(type=StillChannel, override={*OVERRIDABLE, "USE_INSERTION"})


def home_values(obj: Object) -> dict[Channel, float]:
    return {
        (owner.path_from_id(channel.name), channel.index): channel.value
        for owner in _with_homes(obj)
        for channel in _record(owner).channels
    }


def forget_home(obj: Object) -> None:
    for owner in _with_homes(obj):
        _record(owner).channels.clear()
        _record(owner).action = ""


def settle(obj: Object) -> None:
    """Puts back what the assigned action has let go, and notes what it is about to take over."""
    check_format(obj, _record(obj))
    action, values = assigned_action(obj), home_values(obj)
    keyed, first = _channels(obj, action), _first_result(action)
    for path, index in values.keys() - keyed:
        cast(Any, obj.path_resolve(path))[index] = values[path, index]
    forget_home(obj)
    if action and first:
        _record(obj).version, _record(obj).action = FORMAT_VERSION, action.name
        _note(obj, keyed - _channels(obj, record_of(first).source), values)


@contextmanager
def kept_channels(obj: Object) -> Iterator[None]:
    """Whatever plays in the meantime, the object and its bones get their values and their homes back."""
    owners = _owners(obj)
    values = [remembered(owner).values for owner in owners]
    homes, action = home_values(obj), _record(obj).action
    try:
        yield
    finally:
        for owner, channels in zip(owners, values, strict=True):
            for name, value in channels.items():
                setattr(owner, name, value)
        forget_home(obj)
        _note(obj, set(homes), homes)
        _record(obj).action = action


def _note(obj: Object, channels: set[Channel], known: dict[Channel, float]) -> None:
    """A channel that is not `known` is at home now. One of a bone that is gone is passed over."""
    owners = {"": obj} | {bone.path_from_id(): bone for bone in pose_bones(obj)}
    for path, index in sorted(channels):
        owner, _, name = path.rpartition(".")
        if index < len(values := getattr(owners.get(owner), name, ())):
            channel = _record(owners[owner]).channels.add()
            channel.name, channel.index, channel.value = name, index, known.get((path, index), values[index])


def _owners(obj: Object) -> list[Object | PoseBone]:
    return [obj, *pose_bones(obj)]


def _with_homes(obj: Object) -> list[Object | PoseBone]:
    """Merely looking at a record would add it to the file."""
    return [owner for owner in _owners(obj) if owner.is_property_set("surefoot_home")]


def _record(owner: Object | PoseBone) -> Any:
    return cast(Any, owner).surefoot_home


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


def _needs_settling(obj: Object) -> bool:
    if not obj.is_editable or (obj.override_library and obj.override_library.is_system_override):
        return False
    action = assigned_action(obj)
    playing = action.name if action and _first_result(action) else ""
    if not obj.is_property_set("surefoot_home"):
        return bool(playing)
    return bool(_record(obj).action != playing and _record(obj).version <= FORMAT_VERSION)


def _before_evaluation(scene: Scene, _depsgraph: object = None) -> None:
    for obj in scene.objects:
        if obj.type == "ARMATURE" and obj.pose and _needs_settling(obj):
            settle(obj)


def _events() -> tuple[Any, ...]:
    return bpy.app.handlers.depsgraph_update_pre, bpy.app.handlers.frame_change_pre


def register() -> None:
    bpy.utils.register_class(HomeRecord)
    for owner in (Object, PoseBone):
        cast(Any, owner).surefoot_home = PointerProperty(type=HomeRecord, override=OVERRIDABLE)
    for event in _events():
        event.append(persistent(_before_evaluation))


def unregister() -> None:
    for event in _events():
        event.remove(_before_evaluation)
    for owner in (Object, PoseBone):
        del cast(Any, owner).surefoot_home
    bpy.utils.unregister_class(HomeRecord)
