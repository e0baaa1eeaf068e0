"""Adds pins to an armature's list, and removes them."""

from bpy.props import (
    BoolProperty,
    BoolVectorProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    StringProperty,
)
from bpy.types import Context, Object

from ...scene.context import chosen_object, current_scene, go_to
from ...scene.jobs.pins import editing
from ...scene.jobs.pins.stored import LABELS, checked_record
from ...scene.rig.armature import active_bone
from ...scene.stored import check_format
from ...solvers.errors import ClipError, RigError
from ..framework.base import ObjectOperator, active_armature
from ..framework.words import counted


def pinned_armature(context: Context | None) -> Object:
    """The active armature, or the one that is pinned to the active object, such as a handle."""
    active = context.object if context else None
    obj = editing.pinned_to(active) if active and active.type != "ARMATURE" else None
    obj = obj or active_armature(context)
    check_format(obj)
    checked_record(obj)
    return obj


class PinsOperator(ObjectOperator):
    bl_options = {"UNDO"}

    @classmethod
    def subject(cls, context: Context | None) -> Object:
        return pinned_armature(context)


class SUREFOOT_OT_add_pin(PinsOperator):
    """Pin the active bone on this frame, with a handle to move the pin by"""

    bl_idname = "surefoot.add_pin"
    bl_label = "Add Pin"

    bone: StringProperty(
        name="Bone", description="The bone to pin, if not the active one", options={"SKIP_SAVE"}
    )
    target: StringProperty(
        name="Target", description="An object that the pin goes with", options={"SKIP_SAVE"}
    )
    frame_start: IntProperty(**LABELS["frame_start"], options={"SKIP_SAVE"})
    frame_end: IntProperty(**LABELS["frame_end"], options={"SKIP_SAVE"})
    location: FloatVectorProperty(**LABELS["location"], options={"SKIP_SAVE"})
    rotation: FloatVectorProperty(**LABELS["rotation"], options={"SKIP_SAVE"})
    axes: BoolVectorProperty(**LABELS["axes"], options={"SKIP_SAVE"})
    use_rotation: BoolProperty(**LABELS["use_rotation"], options={"SKIP_SAVE"})
    head_tail: FloatProperty(**LABELS["head_tail"], options={"SKIP_SAVE"})

    def run(self, obj: Object) -> None:
        if not (bone := self.bone or active_bone(obj)):
            raise RigError("No bone is active: in Pose Mode, select the bone to pin")
        target = chosen_object(self.target, "name the object that the pin goes with")
        start = self.given("frame_start", current_scene().frame_current)
        end = self.given("frame_end", start)
        if end < start:
            raise ClipError("The pin would end before it starts: put its start before its end")

        pin = editing.add_pin(obj, bone, start, self.head_tail, target)
        pin.frame_start, pin.frame_end, pin.use_rotation = start, end, self.is_set("rotation")
        if not self.is_set("target", "location"):
            if self.is_set("rotation"):
                pin.axes = (False,) * 3
            else:
                editing.add_handle(obj, pin)
        for name in filter(self.is_set, ("location", "rotation", "axes", "use_rotation")):
            setattr(pin, name, getattr(self, name))
        _set_active_pin(obj, len(checked_record(obj).pins) - 1)
        advice = f'move "{pin.handle.name}", then press Solve Pins' if pin.handle else "press Solve Pins"
        self.tell(f'"{pin.bone}" pinned: {advice}')


class SUREFOOT_OT_remove_pin(PinsOperator):
    """Remove the chosen pin, and its handle. The motion changes only when the pins are solved again"""

    bl_idname = "surefoot.remove_pin"
    bl_label = "Remove Pin"

    index: IntProperty(
        name="Pin", description="Its place in the list, if it is not the chosen one", options={"SKIP_SAVE"}
    )

    @classmethod
    def check_ready(cls, obj: Object) -> None:
        super().check_ready(obj)
        if not checked_record(obj).pins:
            raise RigError(f'"{obj.name}" has no pins: select a bone, and press Add Pin')

    def run(self, obj: Object) -> None:
        record = checked_record(obj)
        index, count = self.given("index", record.active_pin), len(record.pins)
        if not 0 <= index < count:
            raise RigError(f"There is no pin at index {index}: the list has {counted(count, 'pin')}")
        editing.remove_pin(obj, index)
        _set_active_pin(obj, max(min(record.active_pin, len(record.pins) - 1), 0))


def _set_active_pin(obj: Object, index: int) -> None:
    """Selects a pin in the list, but stays on this frame, unlike a click on it."""
    now = current_scene().frame_float
    checked_record(obj).active_pin = index
    go_to(now)
