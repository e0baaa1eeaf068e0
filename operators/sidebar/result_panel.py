"""The Result panel, which serves every job: Before and After, the report, and the history."""

from bpy.types import Action, Context, Object, UILayout

from ...scene.fcurves.nla import clip_action
from ...scene.jobs.markers.stored import take_record
from ...scene.jobs.markers.takes import is_take
from ...scene.results.history import matching_frame
from ...scene.results.layers import find_layer
from ...scene.stored import record_of
from ..framework.base import active_armature
from ..framework.measures import FrameSpan
from ..framework.panel import SidebarPanel, draw_note
from .history import (
    SUREFOOT_OT_compare,
    SUREFOOT_OT_go_to_action,
    SUREFOOT_OT_tidy_history,
    chain_of,
    shown_result,
)
from .review import SUREFOOT_OT_show_stretch, remarks_on

STRETCHES_IN_A_ROW, MAX_STRETCHES = 2, 4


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
                row.operator(SUREFOOT_OT_compare.bl_idname, text=text, depress=is_shown).before = before
        remarks = remarks_on(obj, result)
        figures = [it.text for it in remarks if not (it.stretches or it.is_warning)]
        draw_note(layout, _sentence("; ".join(figures)))
        for remark in remarks:
            if remark.stretches or remark.is_warning:
                column = layout.column(align=True)
                draw_note(column, _sentence(remark.text), "ERROR" if remark.is_warning else "NONE")
                _draw_stretches(column, remark.stretches[:MAX_STRETCHES], result, playing)


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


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
            button.frame_start, button.frame_end = (
                matching_frame(frame, result, playing) if result and playing else frame for frame in stretch
            )


class SUREFOOT_PT_history(SidebarPanel):
    bl_label = "History"
    bl_parent_id = SUREFOOT_PT_result.__name__
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def applies_to(cls, obj: Object | None) -> bool:
        return bool(
            obj and super().applies_to(obj) and clip_action(obj) and not find_layer(obj) and chain_of(obj)[1:]
        )

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        column, playing = layout.column(align=True), clip_action(obj)
        for action in reversed(chain_of(obj)):
            column.operator(
                SUREFOOT_OT_go_to_action.bl_idname,
                text=action.name,
                translate=False,
                depress=action == playing,
            ).action = action.name
        layout.operator(SUREFOOT_OT_tidy_history.bl_idname, icon="TRASH")


CLASSES = (SUREFOOT_PT_result, SUREFOOT_PT_history)
