"""The Feet panel: Clean Feet, the list of plants, and the contacts."""

from typing import Any

from bpy.types import Action, Object, UILayout

from ...scene.fcurves.nla import clip_action
from ...scene.results.layers import find_layer
from ...scene.results.results import current_action
from ...scene.stored import record_of
from ..framework.columns import SidebarList, draw_list, split_columns
from ..framework.panel import MAIN_BUTTON, SidebarPanel, draw_edited_frames, draw_edits
from ..framework.selection import draw_job
from ..framework.view_state import Stage, view_state
from ..framework.words import millimetres
from .clean import JOB, TRAVEL_JOB, SUREFOOT_OT_remove_layer, plants_of
from .contacts import SUREFOOT_OT_plant, SUREFOOT_OT_release
from .points import draw_points

PLANT_COLUMNS = {"Plant, Frame": 1, "Slide": 1}
_EDITS = SUREFOOT_OT_plant, SUREFOOT_OT_release


class SUREFOOT_UL_plants(SidebarList):
    def draw_row(self, layout: UILayout, _owner: Any, plant: Any, _index: int) -> None:
        layout.alert = not plant.holds
        name, figure = split_columns(layout, PLANT_COLUMNS)
        icon: Any = "CHECKMARK" if plant.holds else "ERROR"
        name.label(text=f"{plant.name} {plant.first:.0f}", icon=icon, translate=False)
        slide = f"{1000 * plant.slide_before:.0f} → {millimetres(plant.slide_after)}"
        figure.label(text=f"{millimetres(plant.miss)} short" if plant.miss else slide, translate=False)


class SUREFOOT_PT_feet(SidebarPanel):
    bl_label = "Feet"
    stage = Stage.CLEAN

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        draw_job(layout, JOB, "MOD_DYNAMICPAINT", MAIN_BUTTON)
        draw_job(layout, TRAVEL_JOB, "FORWARD")
        if layer := find_layer(obj):
            row = layout.row(align=True)
            row.prop(layer.strip, "influence", text="Layer", slider=True)
            row.operator(SUREFOOT_OT_remove_layer.bl_idname, text="", icon="X")
        layout.prop(view_state(), "show_footprints")


class SUREFOOT_PT_plants(SidebarPanel):
    bl_label = "Plants"
    bl_parent_id = SUREFOOT_PT_feet.__name__
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def applies_to(cls, obj: Object | None) -> bool:
        return bool(obj and super().applies_to(obj) and clip_action(obj) and plants_of(_result_of(obj)))

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        record = record_of(_result_of(obj))
        draw_list(layout, SUREFOOT_UL_plants, PLANT_COLUMNS, record, "plants", "active_plant")


class SUREFOOT_PT_contacts(SidebarPanel):
    bl_label = "Contacts"
    bl_parent_id = "SUREFOOT_PT_feet"
    bl_options = {"DEFAULT_CLOSED"}

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        draw_job(layout, "detect_contacts", "VIEWZOOM")
        if not record_of(obj).legs:
            return
        state, column = view_state(), draw_edited_frames(layout)
        column.row(align=True).prop(state, "part", expand=True)
        for leg in record_of(obj).legs:
            row = layout.row(align=True)
            row.label(text=leg.name, translate=False)
            draw_edits(row, _EDITS, leg=leg.name, part=state.part)
        row = layout.row(align=True)
        row.prop(state, "point", text="", placeholder="Hand, Knee")
        buttons = row.row(align=True)
        buttons.enabled = bool(state.point)
        draw_edits(buttons, _EDITS, point=state.point)
        draw_points(obj, layout)


def _result_of(obj: Object) -> Action:
    return layer.result if (layer := find_layer(obj)) else current_action(obj)
