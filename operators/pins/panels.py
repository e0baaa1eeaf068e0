"""The Pins panel: the list, the chosen pin's settings, and Solve Pins."""

from typing import Any

from bpy.types import Context, Object, UILayout

from ...scene.context import current_scene, is_in_scene
from ...scene.fcurves.nla import clip_action
from ...scene.jobs.pins.editing import pinned_to
from ...scene.jobs.pins.stored import active_pin, pins_record
from ...scene.rig.armature import pose_bones
from ...scene.stored import record_of
from ..framework.columns import SidebarList, draw_list, split_columns
from ..framework.panel import SidebarPanel, draw_button, draw_note, draw_props
from ..framework.view_state import Stage
from .edits import SUREFOOT_OT_add_pin, SUREFOOT_OT_remove_pin, pinned_armature
from .solve import JOB, miss_in_words

PIN_COLUMNS = {"Pin": 0.56, "Frame, Miss": 0.44}


def shows_result(obj: Object) -> bool:
    action = clip_action(obj)
    return action is not None and record_of(action).job == JOB


class SUREFOOT_UL_pins(SidebarList):
    def draw_row(self, layout: UILayout, record: Any, pin: Any, _index: int) -> None:
        icon: Any
        problem = _problem(record.id_data, pin)
        if problem or not (pin.is_solved and shows_result(record.id_data)):
            frames = dict.fromkeys((pin.frame_start, pin.frame_end))
            text, icon = problem or " to ".join(map(str, frames)), "ERROR" if problem else "NONE"
        elif pin.is_met:
            text, icon = "Met", "CHECKMARK"
        else:
            text, icon = miss_in_words(pin.miss, pin.miss_angle), "ERROR"
        row, state = split_columns(layout, PIN_COLUMNS)
        row.prop(pin, "use", text="")
        row.prop(pin, "name", text="", emboss=False)
        state.active, state.alert = pin.use, pin.use and icon == "ERROR"
        state.label(text=text, icon=icon, translate=False)


class SUREFOOT_PT_pins(SidebarPanel):
    bl_label = "Pins"
    bl_options = {"DEFAULT_CLOSED"}
    stage = Stage.DIRECT

    @classmethod
    def applies_to(cls, obj: Object | None) -> bool:
        return super().applies_to(obj) or bool(obj and pinned_to(obj))

    def subject(self, context: Context | None) -> Object:
        return pinned_armature(context)

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        record, row = pins_record(obj), layout.row()
        draw_list(row, SUREFOOT_UL_pins, PIN_COLUMNS, record, "pins", "active_pin", rows=3)
        buttons = row.column(align=True)
        buttons.operator(SUREFOOT_OT_add_pin.bl_idname, text="", icon="ADD")
        buttons.operator(SUREFOOT_OT_remove_pin.bl_idname, text="", icon="REMOVE")
        if not record.pins:
            draw_note(layout, "In Pose Mode, select a bone, go to a frame and press +.", "INFO")
            return
        draw_button(layout, JOB, "PINNED")
        layout.prop(record, "ease")
        if pin := active_pin(obj):
            _draw_pin(obj, pin, layout.box())


def _draw_pin(obj: Object, pin: Any, layout: UILayout) -> None:
    layout.use_property_split, layout.use_property_decorate = True, False
    layout.prop_search(pin, "bone", obj.pose, "bones")
    layout.prop(pin, "head_tail")
    draw_props(layout.column(align=True), pin, "frame_start", "frame_end")
    layout.prop_search(pin, "target", current_scene(), "objects")
    row = layout.row(align=True, heading="Hold")
    for index, axis in enumerate("XYZ"):
        row.prop(pin, "axes", index=index, text=axis, toggle=1)
    if any(pin.axes):
        # A handle cannot be picked in Pose Mode, so it is moved from here.
        layout.prop(pin.handle if pin.handle and pin.handle == pin.target else pin, "location")
    layout.prop(pin, "use_rotation")
    if pin.use_rotation:
        layout.prop(pin, "rotation")


def _problem(obj: Object, pin: Any) -> str:
    if pin.bone not in pose_bones(obj):
        return "No bone"
    return "No target" if pin.has_target and not is_in_scene(pin.target) else ""
