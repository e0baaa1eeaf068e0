"""What physics keeps on an armature. docs/formats.md lists it; a change here needs a new format version."""

from typing import Any, cast

from bpy.props import FloatProperty, IntProperty, PointerProperty
from bpy.types import Object, PropertyGroup

from ....solvers.jobs.physics import PhysicsSettings
from ...records import OVERRIDABLE, Records, stamp
from ...stored import check_format

SETTINGS: dict[str, dict[str, Any]] = {
    "mass": {"name": "Mass", "description": "Of the whole body, in kilograms", "step": 100},
    "leg_length": {
        "name": "Leg Length",
        "description": "The real length from hip to ankle in metres, which sets the scale of gravity. "
        "At 0 the unit is guessed",
    },
    "friction": {
        "name": "Friction",
        "description": "The most that the ground can push sideways, as a share of its push upward",
    },
}


def setting(name: str, **options: Any) -> Any:
    """The float property for one of `SETTINGS`, for the record or for an operator."""
    default = getattr(PhysicsSettings(), name)
    return FloatProperty(**SETTINGS[name], default=default, min=0, max=1e6, **options)


class PhysicsRecord(PropertyGroup):
    """An armature's physics settings: `Object.surefoot_physics`."""

    version: IntProperty(override=OVERRIDABLE)
    mass: setting("mass", update=stamp, override=OVERRIDABLE)
    leg_length: setting("leg_length", update=stamp, override=OVERRIDABLE)
    friction: setting("friction", update=stamp, override=OVERRIDABLE)


def physics_record(obj: Object) -> Any:
    record = cast(Any, obj).surefoot_physics
    check_format(obj, record)
    return record


RECORDS = Records(
    (PhysicsRecord,),
    {(Object, "surefoot_physics"): PointerProperty(type=PhysicsRecord, override=OVERRIDABLE)},
)
