"""The pins that an armature keeps. docs/formats.md lists them; a change here needs a new format version."""

from typing import Any, cast

from bpy.props import (
    BoolProperty,
    BoolVectorProperty,
    CollectionProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Object, PoseBone, PropertyGroup
from mathutils import Matrix, Vector

from ....solvers.jobs.pins import PinSettings
from ...context import current_scene, go_to
from ...records import FORMAT_VERSION, INSERTABLE, OVERRIDABLE, Records, item_at, stamp
from ...rig.armature import pose_bones
from ...stored import check_format

LABELS: dict[str, dict[str, Any]] = {
    "frame_start": {"name": "Start", "description": "The first frame on which the pin holds"},
    "frame_end": {"name": "End", "description": "The last frame on which the pin holds"},
    "location": {
        "name": "Location",
        "description": "Where the bone goes: in the target's own space, or else in the world",
        "subtype": "TRANSLATION",
    },
    "rotation": {
        "name": "Rotation",
        "description": "How the bone is turned: in the target's own space, or else in the world",
        "subtype": "EULER",
    },
    "axes": {
        "name": "Hold",
        "description": "The target's or the world's axes along which the bone is held. It slides on others",
        "subtype": "XYZ",
        "default": (True, True, True),
    },
    "use_rotation": {"name": "Hold Rotation", "description": "Hold the bone's orientation too"},
    "head_tail": {
        "name": "Head/Tail",
        "description": "The point of the bone that is pinned: 0 is its head, and 1 its tail",
        "subtype": "FACTOR",
        "min": 0,
        "max": 1,
    },
    "ease": {
        "name": "Ease",
        "description": "Seconds of the performance in which the body makes for a pin, and comes back from it",
        "default": PinSettings().ease,
        "min": 0.1,
        "max": 5,
        "unit": "TIME_ABSOLUTE",
    },
}


def _keys(bone: PoseBone) -> list[str]:
    return str(cast(Any, bone).surefoot_pins).split()


def _get_bone(pin: Any) -> str:
    """Finds the bone tagged with the pin's key, which survives renaming. A duplicate has the tag too."""
    marked = [bone.name for bone in pose_bones(pin.id_data) if str(pin.key) in _keys(bone)]
    return marked[0] if marked and pin.bone_name not in marked else str(pin.bone_name)


def _set_bone(pin: Any, name: str) -> None:
    pin.bone_name, key = name, str(pin.key)
    for bone in pose_bones(pin.id_data):
        if bone.name == name or key in _keys(bone):
            keys = [other for other in _keys(bone) if other != key] + [key] * (bone.name == name)
            cast(Any, bone).surefoot_pins = " ".join(keys)


def _edited(pin: Any, _context: object) -> None:
    pin.is_solved = False


def _retargeted(pin: Any, _context: object) -> None:
    """Moves a pin to its new target's origin, or leaves it in place if none. Its world rotation is kept."""
    if pin.target is None or pin.target != pin.last_target:
        location, rotation, _ = _matrix(pin, pin.last_target).decompose()
        pin.location = Vector() if pin.target else location
        pin.rotation = (_space(pin.target).to_quaternion().inverted() @ rotation).to_euler()
    pin.last_target, pin.has_target = pin.target, pin.target is not None


def _space(target: Object | None) -> Matrix:
    return target.matrix_world if target else Matrix.Identity(4)


def _matrix(pin: Any, target: Object | None) -> Matrix:
    return _space(target) @ Matrix.LocRotScale(pin.location, pin.rotation, None)


def _editable(name: str) -> dict[str, Any]:
    return {**LABELS[name], "update": _edited, "override": OVERRIDABLE}


class StoredPin(PropertyGroup):
    """A pin's settings and, if it `is_solved`, its last errors. `miss` is in metres at human size."""

    use: BoolProperty(
        name="Use", description="Solve for this pin", default=True, update=_edited, override=OVERRIDABLE
    )
    bone: StringProperty(
        name="Bone", description="The bone that is pinned", get=_get_bone, set=_set_bone, update=_edited
    )
    target: PointerProperty(
        type=Object,
        name="Target",
        description="An object that the pin goes with. Without one, the pin is a place in the world",
        update=_retargeted,
        override=OVERRIDABLE,
    )
    frame_start: IntProperty(**_editable("frame_start"))
    frame_end: IntProperty(**_editable("frame_end"))
    location: FloatVectorProperty(**_editable("location"))
    rotation: FloatVectorProperty(**_editable("rotation"))
    axes: BoolVectorProperty(**_editable("axes"))
    use_rotation: BoolProperty(**_editable("use_rotation"))
    head_tail: FloatProperty(**_editable("head_tail"))

    key: IntProperty(override=OVERRIDABLE)
    bone_name: StringProperty(override=OVERRIDABLE)
    # Blender clears the pointers to an object that is removed, and tells nobody.
    has_target: BoolProperty(override=OVERRIDABLE)
    last_target: PointerProperty(type=Object, override=OVERRIDABLE)
    handle: PointerProperty(type=Object, override=OVERRIDABLE)  # The target that was made for it, if any.

    is_solved: BoolProperty(override=OVERRIDABLE)
    is_met: BoolProperty(override=OVERRIDABLE)
    miss: FloatProperty(override=OVERRIDABLE)
    miss_angle: FloatProperty(override=OVERRIDABLE)
    miss_frame: FloatProperty(override=OVERRIDABLE)


def _show_pin(record: Any, _context: object) -> None:
    if pin := active_pin(record.id_data):
        now = min(max(current_scene().frame_current, pin.frame_start), pin.frame_end)
        go_to(round(pin.miss_frame) if pin.is_solved and not pin.is_met else now)


class PinsRecord(PropertyGroup):
    """An armature's pins: `Object.surefoot_pins`."""

    version: IntProperty(override=OVERRIDABLE)
    pins: CollectionProperty(type=StoredPin, override=INSERTABLE)
    active_pin: IntProperty(
        name="Pin",
        description="Click a pin to edit it, and to go to where it holds or misses most",
        update=_show_pin,
        override=OVERRIDABLE,
    )
    ease: FloatProperty(**LABELS["ease"], update=stamp, override=OVERRIDABLE)


def pins_record(obj: Object) -> Any:
    return cast(Any, obj).surefoot_pins


def checked_record(obj: Object) -> Any:
    check_format(obj, pins_record(obj))
    return pins_record(obj)


def active_pin(obj: Object) -> Any:
    record = pins_record(obj)
    return item_at(record.pins, record.active_pin)


def new_pin(obj: Object, bone: str) -> Any:
    """Appends a pin on a bone, with a unique name and key."""
    record, stem = checked_record(obj), bone.rpartition(":")[2]
    names = (stem, *(f"{stem} {number}" for number in range(2, len(record.pins) + 2)))
    name = next(name for name in names if name not in record.pins)
    key = max((pin.key for pin in record.pins), default=0) + 1
    record.version, pin = FORMAT_VERSION, record.pins.add()
    pin.name, pin.key = name, key
    pin.bone = bone
    return pin


def pin_position(pin: Any) -> Vector:
    """A pin's world position on the current frame."""
    return _matrix(pin, pin.target).translation


RECORDS = Records(
    (StoredPin, PinsRecord),
    {
        (Object, "surefoot_pins"): PointerProperty(type=PinsRecord, override=OVERRIDABLE),
        (PoseBone, "surefoot_pins"): StringProperty(override=OVERRIDABLE),
    },
)
