"""The Motion Graph panel: the library, Build Graph, and the transitions."""

from typing import Any, cast

from bpy.types import Context, Object, UILayout

from ...scene.jobs.graph.settings import tags_of
from ...scene.jobs.graph.stored import graph_record, name_of
from ...scene.records import item_at
from ...scene.stored import record_of
from ...solvers.animation import HUMAN_LEG
from ..framework.columns import SidebarList, draw_cells, draw_list
from ..framework.panel import SidebarPanel, draw_button, draw_note, draw_props
from ..framework.view_state import Stage
from ..framework.words import millimetres
from . import freshness, reports
from .base import graph_owner
from .lists import LISTS

LIBRARY_COLUMNS, SEQUENCE_COLUMNS = {"Clip": 0.5, "Tags": 0.26, "Kept": 0.24}, {"Clip": 1}
TRANSITION_COLUMNS = {"From → To": 0.7, "Distance": 0.3}


class SUREFOOT_UL_clips(SidebarList):
    def draw_row(self, layout: UILayout, _owner: Any, clip: Any, index: int) -> None:
        layout.alert = clip.action is None or bool(clip.problem)
        name = f"{index + 1}  {name_of(clip)}"
        if self.list_id != LISTS["LIBRARY"]:
            draw_cells(layout, SEQUENCE_COLUMNS, name)
            return
        tags, kept = ", ".join(sorted(tags_of(clip))) or clip.gait, f"{clip.kept:.0%}" if clip.digest else ""
        for cell in draw_cells(layout, LIBRARY_COLUMNS, name, tags, kept)[1:]:
            cell.active = clip.kept > 0 or not clip.digest


class SUREFOOT_UL_transitions(SidebarList):
    def draw_row(self, layout: UILayout, _owner: Any, transition: Any, index: int) -> None:
        # Two names do not fit side by side, so each has a line.
        lines = layout.column(align=True)
        lines.active = not transition.banned
        source, target = clip_text(transition.source), clip_text(transition.target)
        draw_cells(lines.row(), TRANSITION_COLUMNS, source, millimetres(transition.distance))
        row = lines.row(align=True)
        row.label(text=f"→ {target}", translate=False)
        row.operator("surefoot.preview_transition", text="", icon="PLAY", emboss=False).index = index
        icon: Any = "CHECKBOX_DEHLT" if transition.banned else "CHECKBOX_HLT"
        ban = row.operator("surefoot.ban_transition", text="", icon=icon, emboss=False)
        ban.index, ban.banned = index, not transition.banned


def clip_text(moment: Any) -> str:
    """The name of a moment's clip, with a prime if it is the mirror image."""
    return name_of(moment) + ("'" if moment.mirrored else "")


def draw_clips(layout: UILayout, record: Any, which: str) -> Any:
    """Draws a list of clips with its buttons, and the timing of the selected clip, which it returns."""
    clips, index = getattr(record, LISTS[which]), getattr(record, f"{LISTS[which]}_index")
    row = layout.row()
    columns = LIBRARY_COLUMNS if which == "LIBRARY" else SEQUENCE_COLUMNS
    draw_list(row, SUREFOOT_UL_clips, columns, record, LISTS[which])
    buttons = row.column(align=True)
    buttons.operator("surefoot.add_clips", text="", icon="ADD").clips = which
    by_name = buttons.operator("surefoot.add_clips", text="", icon="VIEWZOOM")
    by_name.clips, by_name.action = which, ""
    if not 0 <= index < len(clips):
        return None
    remove = buttons.operator("surefoot.remove_clip", text="", icon="REMOVE")
    remove.clips, remove.index = which, index
    for icon, step in (("TRIA_UP", -1), ("TRIA_DOWN", 1)) if which == "SEQUENCE" else ():
        move = buttons.operator("surefoot.move_clip", text="", icon=cast(Any, icon))
        move.clips, move.index, move.to = which, index, index + step

    clip = clips[index]
    layout.prop(clip, "use_range")
    if clip.use_range:
        draw_props(layout.row(align=True), clip, "frame_start", "frame_end")
    if clip.action:
        rate = record_of(clip.action)
        estimate = f" (auto: {clip.rate:.4g})" if clip.rate else " (auto)"
        layout.prop(rate, "capture_rate", text="Capture Rate" + estimate * (not rate.capture_rate))
    return clip


class GraphPanel(SidebarPanel):
    bl_options = {"DEFAULT_CLOSED"}

    def subject(self, context: Context | None) -> Object:
        return graph_owner(context)


class SUREFOOT_PT_graph(GraphPanel):
    bl_label = "Motion Graph"
    bl_options = set()
    stage = Stage.DIRECT

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        record = graph_record(obj)
        draw_button(layout, "build_graph", "NODETREE")
        if not record.digest:
            hint = "Select the clips' armatures, and last the one that is to play them."
            draw_note(layout, "" if record.clips else hint)
        elif change := freshness.staleness(obj):
            draw_note(layout, f"{change}: build the graph again.", "ERROR")
        else:
            speeds = f"{record.slowest * HUMAN_LEG:.1f} to {record.fastest * HUMAN_LEG:.1f} m/s"
            draw_note(layout, f"{reports.built(record)}. Speeds: {speeds}.", "CHECKMARK")


class SUREFOOT_PT_graph_library(GraphPanel):
    bl_label = "Library"
    bl_parent_id = SUREFOOT_PT_graph.__name__

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        if clip := draw_clips(layout, graph_record(obj), "LIBRARY"):
            layout.prop(clip, "mirror")
            layout.prop(clip, "tags", placeholder=clip.gait)
            if clip.note:
                draw_note(layout, f"{'Kept, but' if clip.kept else 'Dropped:'} {clip.note}.", "INFO")


class SUREFOOT_PT_graph_metric(GraphPanel):
    bl_label = "Comparison"
    bl_parent_id = SUREFOOT_PT_graph.__name__

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        metric, column = graph_record(obj).metric, layout.column(align=True)
        column.prop(metric, "window", text="Window" if metric.window else "Window (auto)")
        column.prop(metric, "threshold", text="Threshold (m)")
        draw_props(layout.column(align=True), metric, "legs", "trunk", "arms")


class SUREFOOT_PT_graph_transitions(GraphPanel):
    bl_label = "Transitions"
    bl_parent_id = SUREFOOT_PT_graph.__name__

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        record = graph_record(obj)
        layout.operator("surefoot.show_distances", icon="IMAGE_DATA")
        layout.prop(record, "only_active")
        draw_list(layout, SUREFOOT_UL_transitions, TRANSITION_COLUMNS, record, "transitions")
        if chosen := item_at(record.transitions, record.transitions_index):
            ends = [
                f"frame {it.frame:.0f} of {name_of(it)}{', mirrored,' * it.mirrored}"
                for it in (chosen.source, chosen.target)
            ]
            draw_note(layout, f"From {ends[0]} to {ends[1]} at {millimetres(chosen.distance)}.")
