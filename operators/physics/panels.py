"""The Physics panel: Check Physics and its faults, Fix Flight, and the body."""

from typing import Any

from bpy.types import Object, UILayout

from ...scene.jobs.physics.stored import SETTINGS, physics_record
from ...scene.records import item_at
from ..framework.columns import SidebarList, draw_cells, draw_list
from ..framework.panel import SidebarPanel, draw_note, draw_props
from ..framework.selection import draw_job
from ..framework.view_state import Stage
from . import fix
from .check import SUREFOOT_OT_check_physics, current_findings, physics_state
from .export import SUREFOOT_OT_export_forces

FAULT_COLUMNS = {"Fault": 0.62, "Frames": 0.38}


class SUREFOOT_UL_faults(SidebarList):
    def draw_row(self, layout: UILayout, _owner: Any, fault: Any, _index: int) -> None:
        draw_cells(layout, FAULT_COLUMNS, fault.name, f"{fault.first:.0f}-{fault.last:.0f}")


class SUREFOOT_PT_physics(SidebarPanel):
    bl_label = "Physics"
    stage = Stage.PHYSICS

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        layout.operator(SUREFOOT_OT_check_physics.bl_idname, icon="PHYSICS")
        if current_findings(obj):
            state = physics_state()
            draw_note(layout, state.summary)
            if state.faults:
                draw_list(layout, SUREFOOT_UL_faults, FAULT_COLUMNS, state, "faults", "active_fault")
            if fault := item_at(state.faults, state.active_fault):
                draw_note(layout, fault.description)
            layout.prop(state, "show_forces")
        draw_job(layout, fix.JOB, "SPHERECURVE")
        layout.operator(SUREFOOT_OT_export_forces.bl_idname, icon="EXPORT")


class SUREFOOT_PT_body(SidebarPanel):
    bl_label = "Settings"
    bl_parent_id = "SUREFOOT_PT_physics"
    bl_options = {"DEFAULT_CLOSED"}

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        draw_props(layout.column(align=True), physics_record(obj), *SETTINGS)
