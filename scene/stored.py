"""What Surefoot keeps in a .blend. docs/reference.md lists it; a change here needs a new format version."""

from collections.abc import Callable
from typing import Any, cast

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Action, Object, PoseBone, PropertyGroup

from ..solvers.errors import SurefootError
from .armature import pose_bones
from .context import go_to

FORMAT_VERSION = 1
OVERRIDABLE: Any = {"LIBRARY_OVERRIDABLE"}
LEG_ROLES = {"upper": "Thigh", "lower": "Shin", "end": "Foot", "digit": "Toe"}


def _role_property(role: str, description: str) -> Any:
    """A bone's name. What is stored is a mark on the bone, so that it holds when the bone is renamed."""

    def get(leg: Any) -> str:
        return next(
            (bone.name for bone in pose_bones(leg.id_data) if _mark(bone) == f"{leg.name}/{role}"), ""
        )

    def set_(leg: Any, name: str) -> None:
        for bone in pose_bones(leg.id_data):
            if bone.name == name or _mark(bone) == f"{leg.name}/{role}":
                cast(Any, bone).surefoot_role = f"{leg.name}/{role}" if bone.name == name else ""

    return StringProperty(name=LEG_ROLES[role], description=description, get=get, set=set_)


def _mark(bone: PoseBone) -> str:
    return str(cast(Any, bone).surefoot_role)


class StoredLeg(PropertyGroup):
    upper: _role_property("upper", "The bone that starts at the hip joint")
    lower: _role_property("lower", "The bone that starts at the knee")
    end: _role_property("end", "The bone that starts at the ankle")
    digit: _role_property("digit", "The bone that starts at the ball of the foot. It may be left empty")


class StoredPoint(PropertyGroup):
    """One of `PoseBone.surefoot_points`: a contact point that the user added. Its name names its curve."""

    offset: FloatVectorProperty(
        name="Offset", description="Its place in the bone's own axes, from the head", subtype="TRANSLATION"
    )


class RigRecord(PropertyGroup):
    """`Object.surefoot`."""

    version: IntProperty(override=OVERRIDABLE)
    legs: CollectionProperty(type=StoredLeg, override={*OVERRIDABLE, "USE_INSERTION"})
    # The result that was put aside to show its source.
    set_aside: PointerProperty(type=Action, override=OVERRIDABLE)


class StoredPlant(PropertyGroup):
    """Named after its leg. Lengths are metres at human size."""

    first: FloatProperty()
    last: FloatProperty()
    slide_before: FloatProperty()
    slide_after: FloatProperty()
    miss: FloatProperty()
    holds: BoolProperty()


class StillChannel(PropertyGroup):
    """Named by its data path: a channel that a result keys and its source does not, and its value there."""

    index: IntProperty()
    value: FloatProperty()


def _show_plant(record: Any, _context: object) -> None:
    if 0 <= record.active_plant < len(record.plants):
        plant = record.plants[record.active_plant]
        go_to(round((plant.first + plant.last) / 2))


def _stamp(record: Any, _context: object) -> None:
    record.version = max(record.version, FORMAT_VERSION)


class ActionRecord(PropertyGroup):
    """`Action.surefoot`: the capture rate of any action, and where a result came from."""

    version: IntProperty()
    capture_rate: FloatProperty(
        name="Capture Rate",
        description="Keys to a second of the real performance, in Hz. At 0 it is estimated from the steps",
        min=0,
        max=2000,
        step=100,
        update=_stamp,
    )
    job: StringProperty()
    source: PointerProperty(type=Action)
    source_keys: FloatProperty()  # Of a prepared clip: its source's keys to each of its own.
    clip: PointerProperty(type=Action)  # Of a retargeted one, whose `target` is an object's name.
    target: StringProperty()
    ground: StringProperty()  # Of a cleaned one: an object's name.
    base_digest: StringProperty()  # Of a layer: that of the `clip` beneath it.
    summary: StringProperty()
    pose_digest: StringProperty()
    contacts_digest: StringProperty()  # Empty once they have been edited.
    own_contacts: BoolProperty()
    use_range: BoolProperty()
    frame_start: IntProperty()
    frame_end: IntProperty()
    still_channels: CollectionProperty(type=StillChannel)
    plants: CollectionProperty(type=StoredPlant)
    active_plant: IntProperty(
        name="Plant", description="Click a plant to go to its frame", update=_show_plant
    )


CLASSES = (StoredLeg, StoredPoint, RigRecord, StoredPlant, StillChannel, ActionRecord)
_ATTRIBUTES: tuple[tuple[type, str, Callable[[], object]], ...] = (
    (Object, "surefoot", lambda: PointerProperty(type=RigRecord, override=OVERRIDABLE)),
    (Action, "surefoot", lambda: PointerProperty(type=ActionRecord)),
    (PoseBone, "surefoot_role", lambda: StringProperty(override=OVERRIDABLE)),
    (
        PoseBone,
        "surefoot_points",
        lambda: CollectionProperty(type=StoredPoint, override={*OVERRIDABLE, "USE_INSERTION"}),
    ),
)


def record_of(owner: Object | Action) -> Any:
    """An object's `RigRecord`, or an action's `ActionRecord`."""
    return cast(Any, owner).surefoot


def check_format(owner: Object | Action, record: Any = None) -> None:
    if (record or record_of(owner)).version > FORMAT_VERSION:
        raise SurefootError(f'"{owner.name}" was saved by a newer Surefoot: update the extension')


def register() -> None:
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    for owner, name, make in _ATTRIBUTES:
        setattr(owner, name, make())


def unregister() -> None:
    for owner, name, _ in _ATTRIBUTES:
        delattr(owner, name)
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
