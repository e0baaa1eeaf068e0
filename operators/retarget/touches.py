"""Hold and Let Go, which edit a result's touches, and the panel with their strengths."""

from typing import Any, ClassVar

from bpy.props import IntProperty, StringProperty
from bpy.types import Object, UILayout

from ...scene.fcurves.contact_curves import TOUCHES, read_contacts, write_contacts
from ...scene.fcurves.curves import Curves
from ...scene.fcurves.cycles import repeats
from ...scene.fcurves.frames import frames_between, sample_frames
from ...scene.jobs.retarget.stored import retarget_record
from ...scene.jobs.retarget.stored_adjustments import STRENGTHS
from ...scene.jobs.retarget.touches import named_touch, retargeted_from
from ...scene.results import results
from ...solvers.contacts import Contacts
from ...solvers.errors import ClipError
from ..framework.base import ClipOperator
from ..framework.panel import draw_edited_frames, draw_edits, draw_note, draw_props
from ..framework.view_state import view_state
from .panels import HumanoidPanel


class TouchEdit(ClipOperator):
    """Edits the touch curves of the assigned action in place, as the Dope Sheet would."""

    is_held: ClassVar[bool]

    touch: StringProperty(name="Touch", description='What is on what, such as "Left Hand on Head"')
    frame_start: IntProperty(name="Start", description="The first frame", default=1)
    frame_end: IntProperty(name="End", description="The last frame", default=1)

    @classmethod
    def check_ready(cls, obj: Object) -> None:
        super().check_ready(obj)
        if not retargeted_from(obj):
            raise ClipError("The clip was not retargeted: press Retarget first")
        results.check_editable(results.assigned(obj))

    def run(self, obj: Object) -> None:
        touch, curves = named_touch(self.touch), Curves(obj)
        frames = sample_frames(curves)
        span = frames_between(frames, self.frame_start, self.frame_end)
        touches = read_contacts(obj, curves.action, frames, kind=TOUCHES) or Contacts.empty(len(frames))
        write_contacts(
            obj, touches.edited([touch], span, self.is_held), frames, repeats(curves, frames), TOUCHES
        )
        change, (first, last) = "held" if self.is_held else "let go", frames[[span[0], span[-1]]]
        self.tell(f"{self.touch} {change} from frame {first:g} to {last:g}; press Retarget to apply it")


class SUREFOOT_OT_hold_touch(TouchEdit):
    """Make this touch happen over the frame range"""

    bl_idname = "surefoot.hold_touch"
    bl_label = "Hold"
    is_held = True


class SUREFOOT_OT_release_touch(TouchEdit):
    """Leave this touch out over the frame range"""

    bl_idname = "surefoot.release_touch"
    bl_label = "Let Go"
    is_held = False


class SUREFOOT_PT_touches(HumanoidPanel):
    bl_label = "Touches"

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        draw_props(layout.column(align=True), retarget_record(obj).adjustments, *STRENGTHS)
        if not retargeted_from(obj):
            draw_note(layout, "Retarget finds the touches, and keys a curve for each.")
            return
        state: Any = view_state()
        layout.prop(state, "touch", text="", placeholder="Left Hand on Head")
        draw_edited_frames(layout)
        row = layout.row(align=True)
        row.enabled = bool(state.touch)
        draw_edits(row, (SUREFOOT_OT_hold_touch, SUREFOOT_OT_release_touch), touch=state.touch)
