"""Check Physics."""

from bpy.types import Object

from ...scene.jobs.physics.stored import setting
from ...solvers.jobs.physics import check_physics
from ..framework.words import counted
from . import findings
from .base import MeasuringOperator, assumptions


class SUREFOOT_OT_check_physics(MeasuringOperator):
    """List where the motion breaks the laws of physics, and draw its forces. It changes nothing"""

    bl_idname = "surefoot.check_physics"
    bl_label = "Check Physics"
    bl_options = {"REGISTER"}

    friction: setting("friction", options={"SKIP_SAVE", "HIDDEN"})

    def run(self, obj: Object) -> None:
        clip, subject = self.read(obj)
        check = check_physics(subject, self.chosen(obj, "friction"))
        found = f"{counted(len(check.faults), 'fault')} and {counted(check.flights, 'flight')}"
        summary = f"{found}, {assumptions(clip, subject)}"
        findings.keep(obj, check, clip.frames, summary)
        self.tell({"INFO"} if clip.rate_is_known else {"WARNING"}, summary)


CLASSES = (SUREFOOT_OT_check_physics,)
