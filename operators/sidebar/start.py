"""The top of the sidebar: importing, and the switch that lets jobs run on all that is selected."""

from bpy.types import Context

from ..framework.panel import SidebarPanel
from ..framework.selection import count_selected
from ..framework.view_state import view_state


class SUREFOOT_PT_start(SidebarPanel):
    bl_label = "Import"

    @classmethod
    def poll(cls, _context: Context | None) -> bool:
        return True

    def draw(self, _context: Context | None) -> None:
        assert self.layout is not None
        row = self.layout.row(align=True)
        row.operator("surefoot.import_markers", text="Markers", icon="OUTLINER_OB_POINTCLOUD")
        row.operator("surefoot.import_clips", text="Clips", icon="ARMATURE_DATA")
        if (count := count_selected()) > 1:
            self.layout.prop(view_state(), "all_selected", text=f"Run on All {count} Selected")


CLASSES = (SUREFOOT_PT_start,)
