"""The top of the sidebar: the stage buttons, importing, and the switch that runs jobs on all selected."""

from bpy.types import Context, Object

from ...scene.jobs.markers.takes import current_take
from ..framework.panel import SidebarPanel, draw_note, sidebar_width
from ..framework.selection import count_selected
from ..framework.stages import Stage
from ..framework.view_state import view_state

STAGE_BUTTON = 75  # The pixels that the longest name needs.


class SUREFOOT_PT_start(SidebarPanel):
    bl_label = "Stage"

    @classmethod
    def applies_to(cls, _obj: Object | None) -> bool:
        return True

    def draw(self, context: Context | None) -> None:
        assert self.layout is not None
        layout, state = self.layout, view_state()
        # The row wraps where the names would be cut, as they would at the sidebar's usual width.
        columns = len(Stage) if sidebar_width() > STAGE_BUTTON * (len(Stage) + 1) else len(Stage) // 2
        grid = layout.grid_flow(row_major=True, columns=columns, even_columns=True, align=True)
        for stage in Stage:
            grid.prop_enum(state, "stage", stage.value)
        row = layout.row(align=True)
        row.label(text="Import", icon="IMPORT")
        row.operator("surefoot.import_markers", text="Markers")
        row.operator("surefoot.import_clips", text="Clips")
        if (count := count_selected()) > 1:
            layout.prop(state, "all_selected", text=f"Run on All {count} Selected")
        obj = context.object if context else None
        if state.stage == Stage.CAPTURE and not current_take(obj):
            draw_note(layout, "Import markers, or select a take. For a clip, go to Clean.", "INFO")
        elif state.stage != Stage.CAPTURE and obj and current_take(obj) == obj:
            draw_note(layout, "Solve this take under Capture, or select an armature.", "INFO")


CLASSES = (SUREFOOT_PT_start,)
