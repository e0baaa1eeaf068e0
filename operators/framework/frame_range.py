"""The frame range that a job can be limited to."""

from typing import Any

from bpy.props import BoolProperty, IntProperty
from bpy.types import Action, Context, Event, Object, UILayout

from ...scene.context import shown_range
from ...scene.fcurves.frames import frames_between
from ...scene.results import results
from ...solvers.maths.vectors import Floats
from .panel import draw_props
from .selection import ArmatureJob

LAST_FRAME = 2**31 - 1


class FrameRangeOperator(ArmatureJob):
    """A job that works on all of the action, or on a range of its frames."""

    use_range: BoolProperty(
        name="Frame Range", description="Change only some frames, easing in and out", options={"SKIP_SAVE"}
    )
    frame_start: IntProperty(name="Start", description="The first frame to change", options={"SKIP_SAVE"})
    frame_end: IntProperty(name="End", description="The last frame to change", options={"SKIP_SAVE"})

    def invoke(self, context: Context | None, _event: Event | None) -> set[Any]:
        if not self.is_set("use_range", "frame_start", "frame_end"):
            # Ready for the redo panel, should the range be turned on.
            self.use_range = False
            self.frame_start, self.frame_end = shown_range()
        return self.execute(context)

    def draw_settings(self, layout: UILayout) -> None:
        """Draws the job's own settings, which come above the range."""
        raise NotImplementedError

    def draw(self, _context: Context | None) -> None:
        layout: Any = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        self.draw_settings(layout)
        layout.prop(self, "use_range")
        column = layout.column(align=True)
        column.active = self.use_range
        draw_props(column, self, "frame_start", "frame_end")
        layout.prop(self, "all_selected")

    def frame_range(self) -> results.FrameRange:
        """The first and last frame to change, or None for all. An end that is not given is unbounded."""
        if not (self.use_range if self.is_set("use_range") else self.is_set("frame_start", "frame_end")):
            return None
        return self.given("frame_start", -LAST_FRAME), self.given("frame_end", LAST_FRAME)

    def span(self, frames: Floats) -> range | None:
        """The indices into `frames` that are in the range, or None if there is no range."""
        frame_range = self.frame_range()
        return frames_between(frames, *frame_range) if frame_range else None

    def previous_result(self, obj: Object, job: str) -> Action | None:
        """The unedited result that this run replaces, if it was made over the same range."""
        result = results.unedited_result(obj, job)
        return result if result and results.range_of(result) == self.frame_range() else None
