"""Editing the sidebar's tags for stretches of the curve."""

from bpy.props import IntProperty
from bpy.types import Object

from ...scene.jobs.graph.settings import ONCE
from ...scene.jobs.graph.stored import graph_record
from ...solvers.errors import GraphError
from .base import LibraryOperator


class SUREFOOT_OT_add_tag_range(LibraryOperator):
    """Ask for one kind of clip on a stretch of the curve. It takes the second half of the last stretch"""

    bl_idname = "surefoot.add_tag_range"
    bl_label = "Add Tag"
    bl_options = {"UNDO"}

    def run(self, obj: Object) -> None:
        ranges = graph_record(obj).path.tags
        start, end = (ranges[-1].start, ranges[-1].end) if ranges else (-1, 1)
        if ranges:
            ranges[-1].end = (start + end) / 2
        added = ranges.add()
        added.start, added.end = (start + end) / 2, end


class SUREFOOT_OT_remove_tag_range(LibraryOperator):
    """Allow any clip on this stretch of the curve again"""

    bl_idname = "surefoot.remove_tag_range"
    bl_label = "Remove Tag"
    bl_options = {"UNDO"}

    index: IntProperty(name="Place", description="Its place in the list, from 0", **ONCE)

    def run(self, obj: Object) -> None:
        ranges = graph_record(obj).path.tags
        if not 0 <= self.index < len(ranges):
            raise GraphError(f"There is no tag at place {self.index}: choose one of the {len(ranges)} listed")
        ranges.remove(self.index)


CLASSES = (SUREFOOT_OT_add_tag_range, SUREFOOT_OT_remove_tag_range)
