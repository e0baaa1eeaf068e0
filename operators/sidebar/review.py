"""What there is to review of a result: its figures, and the stretches that need a look."""

from dataclasses import dataclass
from typing import Any

from bpy.props import FloatProperty
from bpy.types import Action, Context, Object, Operator

from ...scene.context import go_to
from ...scene.jobs.graph.stored import route_record
from ...scene.jobs.markers.stored import take_record
from ...scene.jobs.markers.takes import current_take
from ...scene.stored import record_of
from ..feet.clean import failed_plants
from ..framework.measures import FrameSpan, named_stretches
from ..framework.words import counted


@dataclass(frozen=True)
class Remark:
    """One clause of a job's report, with the stretches that it names."""

    text: str
    stretches: list[FrameSpan]
    is_warning: bool = False


def remarks_on(obj: Object, result: Action | None) -> list[Remark]:
    """Returns the report of an armature's `result`, or of a take's solve, and the plants that fail."""
    summary, warnings = _report(obj, result)
    remarks = [Remark(text, named_stretches(text)) for text in summary.split("; ") if text]
    remarks += [Remark(text, named_stretches(text), True) for text in warnings.splitlines()]
    if plants := failed_plants(result) if result else []:
        text = f"{counted(len(plants), 'plant')} not held"
        remarks.append(Remark(text, [FrameSpan(it.first, it.last) for it in plants], True))
    return remarks


def _report(obj: Object, result: Action | None) -> tuple[str, str]:
    """Returns the summary and the lines of warning, from wherever the job keeps them."""
    take = current_take(obj)
    if take and result in (None, take_record(take).action):
        return take_record(take).summary, take_record(take).warnings
    if result is None:
        return "", ""
    record, route = record_of(result), route_record(result)
    # A result starts as a copy of its source, so it has the reports of earlier jobs until it writes its own.
    source = record.source and record_of(record.source)
    if source and source.job != record.job and source.summary == record.summary:
        return "", ""
    return record.summary, route.shortfalls if route.summary == record.summary else ""


class SUREFOOT_OT_show_stretch(Operator):
    """Go to the middle of these frames"""

    bl_idname = "surefoot.show_stretch"
    bl_label = "Show Stretch"
    bl_options = {"INTERNAL"}

    frame_start: FloatProperty(name="Start", description="The stretch's first frame", options={"SKIP_SAVE"})
    frame_end: FloatProperty(name="End", description="The stretch's last frame", options={"SKIP_SAVE"})

    def execute(self, _context: Context | None) -> set[Any]:
        # A single pose may lie between frames, and the next frame may not show what is wrong with it.
        is_single = self.frame_start == self.frame_end
        go_to(self.frame_start if is_single else round((self.frame_start + self.frame_end) / 2))
        return {"FINISHED"}


CLASSES = (SUREFOOT_OT_show_stretch,)
