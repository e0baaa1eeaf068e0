"""The Prepare panel: the jobs that come before the feet are cleaned."""

from bpy.types import Object, UILayout

from .. import denoise, prepare
from ..framework.panel import SidebarPanel
from ..framework.selection import draw_job
from ..framework.stages import Stage


class SUREFOOT_PT_prepare(SidebarPanel):
    bl_label = "Prepare"
    stage = Stage.CLEAN

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        row = layout.row(align=True)
        draw_job(row, prepare.JOB, "TIME")
        draw_job(row, denoise.JOB, "SMOOTHCURVE")


CLASSES = (SUREFOOT_PT_prepare,)
