"""The Make Motion panel: a part for each job, and what the assigned result was made of."""

import math
from typing import Any

from bpy.types import Object, UILayout

from ...scene.context import current_scene
from ...scene.fcurves.curves import assigned_action
from ...scene.jobs.graph.stored import graph_record, route_record
from ..framework.columns import SidebarList, draw_cells, draw_list
from ..framework.panel import draw_button, draw_note, draw_props
from ..framework.view_state import Stage
from .library_panels import GraphPanel, clip_text, draw_clips
from .make import FOLLOW, JOIN, WANDER

STRETCH_COLUMNS = {"At": 0.18, "Clip and Its Frames": 0.82}


class SUREFOOT_UL_stretches(SidebarList):
    def draw_row(self, layout: UILayout, record: Any, stretch: Any, index: int) -> None:
        shown = f"{clip_text(stretch.source)}  {stretch.source.frame:.0f}-{stretch.source_last:.0f}"
        row = draw_cells(layout, STRETCH_COLUMNS, f"{stretch.first:.0f}", shown)[-1]
        if index and record.job in (FOLLOW, WANDER):
            row.operator("surefoot.ban_transition", text="", icon="CANCEL", emboss=False).stretch = index


class SUREFOOT_PT_make(GraphPanel):
    bl_label = "Make Motion"
    stage = Stage.DIRECT

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        if not graph_record(obj).digest:
            draw_note(layout, "Follow Path and Random Walk need a graph: build it above.", "INFO")
        stretches = route_record(action).stretches if (action := assigned_action(obj)) else ()
        if stretches and (last := math.ceil(stretches[-1].last)) > current_scene().frame_end:
            extend = layout.operator("wm.context_set_int", text=f"Play to Frame {last}", icon="TIME")
            extend.data_path, extend.value = "scene.frame_end", last


class MakePanel(GraphPanel):
    bl_parent_id = SUREFOOT_PT_make.__name__


class SUREFOOT_PT_follow_path(MakePanel):
    bl_label = "Follow Path"
    bl_options = set()

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        request = graph_record(obj).path
        draw_props(layout, request, "curve", "ground", "seed")
        draw_props(layout.row(), request, "start_at_rest", "end_at_rest")
        draw_button(layout, FOLLOW, "CURVE_PATH")


class SUREFOOT_PT_path_pace(GraphPanel):
    bl_label = "Pace and Tags"
    bl_parent_id = SUREFOOT_PT_follow_path.__name__

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        record = graph_record(obj)
        request, column = record.path, layout.column(align=True)
        column.prop(request, "duration", text="Duration" if request.duration else "Duration (auto)")
        draw_props(column, request, "ease_in", "ease_out")
        layout.prop(request, "use_speed")
        if request.use_speed and request.curve:
            layout.prop(request.curve, "surefoot_speed")
            slowest, fastest = record.slowest * record.leg_length, record.fastest * record.leg_length
            draw_note(layout, f"At this size the clips go {slowest:.3g} to {fastest:.3g} units a second.")
        for index, tag_range in enumerate(request.tags):
            row = layout.row(align=True)
            for name in ("name", "start", "end"):
                row.prop(tag_range, name, text="")
            row.operator("surefoot.remove_tag_range", text="", icon="X").index = index
        layout.operator("surefoot.add_tag_range", icon="ADD")


class SUREFOOT_PT_random_walk(MakePanel):
    bl_label = "Random Walk"

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        draw_props(layout, graph_record(obj).walk, "seconds", "seed", "tag")
        draw_button(layout, WANDER, "FORCE_TURBULENCE")


class SUREFOOT_PT_join(MakePanel):
    bl_label = "Join"

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        draw_clips(layout, graph_record(obj), "SEQUENCE")
        draw_button(layout, JOIN, "NLA")


class SUREFOOT_PT_stretches(MakePanel):
    bl_label = "Clips Used"

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        action = assigned_action(obj)
        if action is None or not route_record(action).stretches:
            draw_note(layout, "The clips that new motion is made of are listed here.")
            return
        draw_list(layout, SUREFOOT_UL_stretches, STRETCH_COLUMNS, route_record(action), "stretches")
        layout.operator("surefoot.regenerate", icon="TRACKING_FORWARDS")
