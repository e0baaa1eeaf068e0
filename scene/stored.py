"""The properties stored in a .blend. docs/formats.md lists them; a change needs a new format version."""

from typing import Any, cast

from bpy.props import (
    BoolProperty,
    CollectionProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Action, Bone, Object, PoseBone, PropertyGroup

from ..solvers.errors import SurefootError
from .context import go_to
from .records import FORMAT_VERSION, INSERTABLE, OVERRIDABLE, Records, item_at, stamp
from .rig.armature import pose_bones

LEG_ROLES = {"upper": "Thigh", "lower": "Shin", "end": "Foot", "digit": "Toe"}


def marked_bones(obj: Object) -> dict[str, str]:
    """Maps role tags to bone names. A tag is a role such as "Head", or "Left/upper" for a leg."""
    tags = [(cast(Any, bone).surefoot_role, bone.name) for bone in pose_bones(obj)]
    return dict(reversed(tags))  # A duplicated bone has the tag too, and comes later.


def _bone_property(label: str, description: str, leg_role: str = "") -> Any:
    """A bone name property. It is stored as a role tag on the bone, so that it survives renaming."""

    def mark_of(owner: Any) -> str:
        return f"{owner.name}/{leg_role}" if leg_role else str(owner.name)

    def get(owner: Any) -> str:
        return marked_bones(owner.id_data).get(mark_of(owner), "")

    def set_(owner: Any, name: str) -> None:
        from .rig.character import legs_edited

        bone: Any
        for bone in pose_bones(owner.id_data):
            if bone.name == name or bone.surefoot_role == mark_of(owner):
                bone.surefoot_role = mark_of(owner) if bone.name == name else ""
        record_of(owner.id_data).has_own_roles |= not leg_role
        legs_edited(owner.id_data)

    return StringProperty(name=label, description=description, get=get, set=set_)


def _leg_property(role: str, description: str) -> Any:
    return _bone_property(LEG_ROLES[role], description, role)


class StoredLeg(PropertyGroup):
    upper: _leg_property("upper", "The bone that starts at the hip joint")
    lower: _leg_property("lower", "The bone that starts at the knee")
    end: _leg_property("end", "The bone that starts at the ankle")
    digit: _leg_property("digit", "The bone that starts at the ball of the foot. It may be left empty")


class StoredRole(PropertyGroup):
    """The bone assigned to a role outside the legs. The item's name is the role."""

    bone: _bone_property("Bone", "The bone that plays this part, in every job. It may be left empty")


class StoredPoint(PropertyGroup):
    """One of `PoseBone.surefoot_points`: a contact point that the user added. Its name names its curve."""

    offset: FloatVectorProperty(
        name="Offset", description="Its place in the bone's own axes, from the head", subtype="TRANSLATION"
    )


class RigRecord(PropertyGroup):
    """An armature's stored legs and roles: `Object.surefoot`."""

    version: IntProperty(override=OVERRIDABLE)
    legs: CollectionProperty(type=StoredLeg, override=INSERTABLE)
    roles: CollectionProperty(type=StoredRole, override=INSERTABLE)
    is_guess: BoolProperty(override=OVERRIDABLE)  # The legs are from one clip's motion, and only shown.
    has_own_roles: BoolProperty(override=OVERRIDABLE)  # The user has corrected `roles`.
    # The result that was put aside to show its source.
    set_aside: PointerProperty(type=Action, override=OVERRIDABLE)


class StoredPlant(PropertyGroup):
    """The measurements of one foot plant, named after its leg. Lengths are metres at human size."""

    first: FloatProperty()
    last: FloatProperty()
    slide_before: FloatProperty()
    slide_after: FloatProperty()
    miss: FloatProperty()
    holds: BoolProperty()


class StillChannel(PropertyGroup):
    """The static value of a channel that a result keys and its source does not. Named by its data path."""

    index: IntProperty()
    value: FloatProperty()


def _show_plant(record: Any, _context: object) -> None:
    if plant := item_at(record.plants, record.active_plant):
        go_to(round((plant.first + plant.last) / 2))


class ActionRecord(PropertyGroup):
    """`Action.surefoot`: the capture rate of any action, and where a result came from."""

    version: IntProperty()
    capture_rate: FloatProperty(
        name="Capture Rate",
        description="Keys to a second of the real performance, in Hz. At 0 it is estimated from the steps",
        min=0,
        max=2000,
        step=100,
        update=stamp,
    )
    key_step: FloatProperty()  # Frames from one pose to the next, if an import or a job knew that.
    take: StringProperty()  # Of an imported action: the name of its animation in the file.
    job: StringProperty()
    source: PointerProperty(type=Action)
    source_keys: FloatProperty()  # Of a prepared clip: its source's keys to each of its own.
    # Of a result: its frames are `time_scale` times its source's, plus `time_shift`.
    time_scale: FloatProperty(default=1)
    time_shift: FloatProperty()
    # An ID shared by a retimed, cut or mirrored result and all actions in sync with it.
    timeline: StringProperty()
    still_values: StringProperty()  # JSON: by slot, the properties that it keys and its source does not.
    clip: PointerProperty(type=Action)  # Of a retargeted one, whose `target` is an object's name.
    clip_slot: StringProperty()  # Which of that one's actors, if it has several.
    target: StringProperty()
    ground: StringProperty()  # The name of the mesh that its feet are on.
    base_digest: StringProperty()  # Of a layer: that of the `clip` beneath it.
    summary: StringProperty()
    pose_digest: StringProperty()
    contacts_digest: StringProperty()  # Empty once they have been edited.
    touches_digest: StringProperty()  # Of a retargeted one: empty if they were not detected, but keyed.
    bone_names: StringProperty()  # JSON: the names that it keys bones by, where those are not their keys.
    own_contacts: BoolProperty()
    use_range: BoolProperty()
    frame_start: IntProperty()
    frame_end: IntProperty()
    still_channels: CollectionProperty(type=StillChannel)
    plants: CollectionProperty(type=StoredPlant)
    active_plant: IntProperty(
        name="Plant", description="Click a plant to go to its frame", update=_show_plant
    )


def record_of(owner: Object | Action) -> Any:
    """An object's `RigRecord`, or an action's `ActionRecord`."""
    return cast(Any, owner).surefoot


def check_format(owner: Object | Action, record: Any = None) -> None:
    if (record or record_of(owner)).version > FORMAT_VERSION:
        raise SurefootError(f'"{owner.name}" was saved by a newer Surefoot: update the extension')


RECORDS = Records(
    (StoredLeg, StoredRole, StoredPoint, RigRecord, StoredPlant, StillChannel, ActionRecord),
    {
        (Object, "surefoot"): PointerProperty(type=RigRecord, override=OVERRIDABLE),
        (Action, "surefoot"): PointerProperty(type=ActionRecord),
        (Bone, "surefoot_key"): StringProperty(),
        (PoseBone, "surefoot_role"): StringProperty(override=OVERRIDABLE),
        (PoseBone, "surefoot_points"): CollectionProperty(type=StoredPoint, override=INSERTABLE),
    },
)
