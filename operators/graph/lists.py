"""Editing the sidebar's lists: the library, the sequence to join, and the tag ranges of the curve."""

from typing import Any

import bpy
from bpy.props import EnumProperty, IntProperty, StringProperty
from bpy.types import Context, Event, Object

from ...scene.context import current_layer
from ...scene.jobs.graph import graphs
from ...scene.jobs.graph.settings import ONCE
from ...scene.jobs.graph.sources import source_named, sources_on
from ...scene.jobs.graph.stored import graph_record
from ...solvers.errors import GraphError
from ..framework.words import counted
from .base import LibraryOperator, StoringOperator

LISTS = {"LIBRARY": "clips", "SEQUENCE": "sequence"}
LIST_ITEMS = (("LIBRARY", "Library", "The clips of the graph"), ("SEQUENCE", "Sequence", "The clips to join"))


def with_selected(obj: Object) -> list[Object]:
    return [obj, *(other for other in current_layer().objects.selected if other != obj)]


class ListOperator(StoringOperator):
    bl_options = {"UNDO"}

    clips: EnumProperty(name="List", description="Which list of clips to change", items=LIST_ITEMS, **ONCE)

    def listed(self, obj: Object) -> Any:
        return getattr(graph_record(obj), LISTS[self.clips])

    def check_index(self, obj: Object, index: int) -> None:
        count = len(self.listed(obj))
        if not 0 <= index < count:
            raise GraphError(f"There is no clip at place {index}: choose one of the {count} in the list")

    def show(self, obj: Object, index: int) -> None:
        setattr(graph_record(obj), f"{LISTS[self.clips]}_index", self.clamped(obj, index))

    def clamped(self, obj: Object, index: int) -> int:
        return max(min(index, len(self.listed(obj)) - 1), 0)


class SUREFOOT_OT_add_clips(ListOperator):
    """Add the actions of the selected armatures to the list, or one action by name"""

    bl_idname = "surefoot.add_clips"
    bl_label = "Add Clips"

    action: StringProperty(
        name="Action",
        description="The action to add. Left empty, those of the selected armatures that are not listed yet",
        search=lambda _operator, _context, _text: [action.name for action in bpy.data.actions],
        **ONCE,
    )

    def invoke(self, context: Context | None, _event: Event | None) -> set[Any]:
        """A button that sets an empty name asks for one."""
        asks = self.is_set("action") and not self.action
        return self.ask(context) if asks else self.execute(context)

    def draw(self, _context: Context | None) -> None:
        assert self.layout is not None
        self.layout.prop(self, "action")

    def run(self, obj: Object) -> None:
        record, listed = graph_record(obj), self.listed(obj)
        if self.action:
            sources = [source_named(self.action, obj, [*record.clips, *record.sequence])]
        else:
            known = {(clip.action, clip.slot) for clip in listed}
            sources = [it for it in sources_on(with_selected(obj), obj) if (it.action, it.slot) not in known]
        if not sources:
            raise GraphError(
                "No selected armature has an action that is not listed: select the clips' armatures too"
            )
        for source in sources:
            graphs.add_clip(listed, source)
        self.show(obj, len(listed))
        self.tell(f"{counted(len(sources), 'clip')} added")


class SUREFOOT_OT_remove_clip(ListOperator):
    """Take the clip off the list. Its action stays in the file"""

    bl_idname = "surefoot.remove_clip"
    bl_label = "Remove Clip"

    index: IntProperty(name="Place", description="Its place in the list, from 0", **ONCE)

    def run(self, obj: Object) -> None:
        self.check_index(obj, self.index)
        if (action := self.listed(obj)[self.index].action) and action.is_editable:
            action.use_fake_user = True  # The list may have been its last user.
        self.listed(obj).remove(self.index)
        self.show(obj, self.index)


class SUREFOOT_OT_move_clip(ListOperator):
    """Move the clip to another place in the list"""

    bl_idname = "surefoot.move_clip"
    bl_label = "Move Clip"

    index: IntProperty(name="Place", description="Its place in the list, from 0", **ONCE)
    to: IntProperty(name="To", description="Its new place", **ONCE)

    def run(self, obj: Object) -> None:
        self.check_index(obj, self.index)
        target = self.clamped(obj, self.to)
        self.listed(obj).move(self.index, target)
        self.show(obj, target)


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
