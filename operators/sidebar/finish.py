"""The Finish panel: the jobs that make a clip ready for a game, or for an animator."""

from bpy.types import Object, UILayout

from ...scene.rig import rest_values
from .. import reduce_keys
from ..framework.panel import SidebarPanel
from ..framework.selection import draw_job
from ..framework.view_state import Stage
from ..graph import loop
from ..root_motion import SUREFOOT_OT_add_root_bone


class SUREFOOT_PT_finish(SidebarPanel):
    bl_label = "Finish"
    stage = Stage.EXPORT

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        draw_job(layout, loop.JOB, "FILE_REFRESH")
        column = layout.column(align=True)
        for job in rest_values.JOBS:
            draw_job(column, job)
        column.operator(SUREFOOT_OT_add_root_bone.bl_idname, icon="BONE_DATA")
        draw_job(layout, reduce_keys.JOB, "IPO_BEZIER")
