"""What Retarget keeps on its target. docs/formats.md lists it; a change here needs a new format version."""

from typing import Any, cast

from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Object, PropertyGroup

from ....solvers.character.quadruped import QUADRUPED_ROLES
from ....solvers.character.roles import ROLES
from ...records import INSERTABLE, OVERRIDABLE, Records, stamp
from ...rig.bone_roles import is_editing_maps
from .stored_adjustments import PosedRole, StoredAdjustments

CLIP_ITEMS = (
    ("ASSIGNED", "Its Action", "The action that is assigned to the source"),
    ("ALL", "All Its Actions", "Every action in the file that fits the source's bones"),
    ("SELECTED", "Selected Armatures", "The action of each selected armature, as after importing many files"),
)
KEEP_GROUND: dict[str, Any] = {
    "name": "Keep to the Ground",
    "description": "Where the source was put on a ground mesh, walk its very path there, and not on Z = 0",
}


def _side_property(side: str, description: str) -> Any:
    def edited(pair: Any, _context: object) -> None:
        from .maps import adopt_side

        if not is_editing_maps() and pair.name in (*ROLES, *QUADRUPED_ROLES):
            adopt_side(pair.id_data, side)

    return StringProperty(name=side.title(), description=description, update=edited, override=OVERRIDABLE)


class BonePair(PropertyGroup):
    """A source bone and a target bone, named after their role."""

    source: _side_property("source", "The bone that plays this part in the clip")
    target: _side_property("target", "The bone that plays this part in the character")


def _could_be_source(record: Any, obj: Object) -> bool:
    return obj.type == "ARMATURE" and obj != record.id_data


class RetargetRecord(PropertyGroup):
    """A target's bone map: `Object.surefoot_retarget`. `mapped` is the pairs' source armature."""

    version: IntProperty(override=OVERRIDABLE)
    source: PointerProperty(
        type=Object,
        name="Source",
        description="The armature that has the clip",
        poll=_could_be_source,
        update=stamp,
        override=OVERRIDABLE,
    )
    clips: EnumProperty(name="Clips", description="What to retarget", items=CLIP_ITEMS, override=OVERRIDABLE)
    keep_ground: BoolProperty(**KEEP_GROUND, default=True, update=stamp, override=OVERRIDABLE)
    partner: PointerProperty(
        type=Object,
        name="Partner",
        description="A second character, with its own source, to retarget so that the two still touch",
        poll=_could_be_source,
        update=stamp,
        override=OVERRIDABLE,
    )
    adjustments: PointerProperty(type=StoredAdjustments, override=OVERRIDABLE)
    mapped: PointerProperty(type=Object, override=OVERRIDABLE)
    pairs: CollectionProperty(type=BonePair, override=INSERTABLE)
    active_pair: IntProperty(
        name="Pair", description="A part of the body, and its bone in each armature", override=OVERRIDABLE
    )


def retarget_record(obj: Object) -> Any:
    return cast(Any, obj).surefoot_retarget


RECORDS = Records(
    (BonePair, PosedRole, StoredAdjustments, RetargetRecord),
    {(Object, "surefoot_retarget"): PointerProperty(type=RetargetRecord, override=OVERRIDABLE)},
)
