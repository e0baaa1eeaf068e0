"""The Result panel of every job: Before and After, the report with its frame ranges, and the history."""

from typing import Any, NamedTuple

from bpy.props import FloatProperty
from bpy.types import Action, Context, Object, Operator, UILayout

from ...scene.context import go_to
from ...scene.fcurves.nla import clip_action
from ...scene.jobs.graph.stored import route_record
from ...scene.jobs.markers.stored import take_record
from ...scene.jobs.markers.takes import current_take, is_take
from ...scene.results.history import matching_frame
from ...scene.results.layers import find_layer
from ...scene.stored import record_of
from ..feet.clean import failed_plants
from ..framework.base import active_armature
from ..framework.measures import FrameSpan, named_stretches
from ..framework.panel import SidebarPanel, draw_note
from ..framework.words import capitalised, counted
from .history import chain_of, shown_result

STRETCHES_IN_A_ROW, MAX_STRETCHES = 2, 4


class Remark(NamedTuple):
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


class SUREFOOT_PT_result(SidebarPanel):
    bl_label = "Result"
    bl_order = 1  # Below the panels of whichever stage is shown.

    @classmethod
    def applies_to(cls, obj: Object | None) -> bool:
        if obj and is_take(obj):
            return bool(take_record(obj).summary)
        if not (obj and super().applies_to(obj) and clip_action(obj)):
            return False
        return bool(record_of(shown_result(obj)).job) or len(chain_of(obj)) > 1

    def subject(self, context: Context | None) -> Object:
        obj = context.object if context else None
        return obj if obj and is_take(obj) else active_armature(context)

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        layer = None if is_take(obj) else find_layer(obj)
        result = None if is_take(obj) else layer.result if layer else shown_result(obj)
        playing = result if layer or result is None else clip_action(obj)
        if result and not record_of(result).job:
            draw_note(layout, "This is the first source. History has what was made of it.")
            return
        if result and record_of(result).source and not layer:
            row = layout.row(align=True)
            for text, before in (("Before", True), ("After", False)):
                is_shown = before == (playing != result)
                row.operator("surefoot.compare", text=text, depress=is_shown).before = before
        remarks = remarks_on(obj, result)
        figures = [it.text for it in remarks if not (it.stretches or it.is_warning)]
        draw_note(layout, capitalised("; ".join(figures)))
        for remark in remarks:
            if remark.stretches or remark.is_warning:
                column = layout.column(align=True)
                draw_note(column, capitalised(remark.text), "ERROR" if remark.is_warning else "NONE")
                _draw_stretches(column, remark.stretches[:MAX_STRETCHES], result, playing)


def _draw_stretches(
    layout: UILayout, stretches: list[FrameSpan], result: Action | None, playing: Action | None
) -> None:
    """Draws a button for each stretch of the `result`, which leads to the same moment of what plays."""
    for start in range(0, len(stretches), STRETCHES_IN_A_ROW):
        row = layout.row(align=True)
        for stretch in stretches[start : start + STRETCHES_IN_A_ROW]:
            first, last = (f"{round(frame, 1):g}" for frame in stretch)
            text = f"Frame {first}" if first == last else f"{first} to {last}"
            button = row.operator(SUREFOOT_OT_show_stretch.bl_idname, text=text, icon="TIME", translate=False)
            ends = (matching_frame(it, result, playing) if result and playing else it for it in stretch)
            button.frame_start, button.frame_end = ends


class SUREFOOT_PT_history(SidebarPanel):
    bl_label = "History"
    bl_parent_id = SUREFOOT_PT_result.__name__
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def applies_to(cls, obj: Object | None) -> bool:
        if not (obj and super().applies_to(obj) and clip_action(obj)):
            return False
        return not find_layer(obj) and len(chain_of(obj)) > 1

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        column, playing = layout.column(align=True), clip_action(obj)
        for action in reversed(chain_of(obj)):
            name, is_playing = action.name, action == playing
            button = column.operator("surefoot.go_to_action", text=name, translate=False, depress=is_playing)
            button.action = name
        layout.operator("surefoot.tidy_history", icon="TRASH")
