"""An operator whose work takes long: it shows its progress, and Esc cancels it."""

import time
from typing import Any

from bpy.types import Event

from .base import ObjectOperator

SLICE_SECONDS = 0.1  # Of work between redraws.
# Other events wait, since they could change or delete what the job is about to write to.
NAVIGATION = ("MIDDLEMOUSE", "WHEEL", "TRACKPAD", "NDOF", "MOUSEMOVE")


class SlowOperator(ObjectOperator):
    """Runs its `steps` in slices from a timer, or all at once from a script.

    It has no redo panel, because redo could not be cancelled.
    """

    bl_options = {"UNDO"}

    def invoke(self, context: Any, _event: Event | None) -> set[Any]:
        self._steps = self.work(self.subject(context))
        self._timer = context.window_manager.event_timer_add(0.01, window=context.window)
        context.window_manager.progress_begin(0, 100)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> set[Any]:
        if event.type not in ("TIMER", "ESC"):
            return {"PASS_THROUGH" if event.type.startswith(NAVIGATION) else "RUNNING_MODAL"}
        outcome = {"CANCELLED"}
        try:
            if event.type == "ESC" and self.finished:
                self.topic, outcome = "", {"FINISHED"}  # So that undo knows of those.
                self.tell(f"{self.bl_label} was stopped, with {len(self.finished)} done")
            elif event.type == "ESC":
                self.topic = ""
                self.tell(f"{self.bl_label} was cancelled, and nothing has changed")
            else:
                outcome = self.reporting(lambda: self._work_a_while(context))
        finally:
            if outcome != {"RUNNING_MODAL"}:
                self.cancel(context)
        return outcome

    def cancel(self, context: Any) -> None:
        """Stops the job and clears its progress. Blender also calls this if the window closes."""
        self._steps.close()
        context.window_manager.event_timer_remove(self._timer)
        context.window_manager.progress_end()
        if context.workspace:
            context.workspace.status_text_set(None)
        for area in context.screen.areas if context.screen else ():
            area.tag_redraw()

    def _work_a_while(self, context: Any) -> set[Any]:
        deadline = time.monotonic() + SLICE_SECONDS
        for share in self._steps:
            if time.monotonic() > deadline:
                context.window_manager.progress_update(100 * share)
                context.workspace.status_text_set(f"{self.bl_label}: {share:.0%}. Esc cancels")
                return {"RUNNING_MODAL"}
        return {"FINISHED"}
