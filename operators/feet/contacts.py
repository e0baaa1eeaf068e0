"""Detect Contacts, and Plant and Release for correcting it."""

from typing import ClassVar

from bpy.props import EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Object

from ...scene.clip.analysis import read_analysed_clip, sites_of, write_repeating_contacts
from ...scene.clip.path_constraints import carried_frames
from ...scene.fcurves.contact_curves import has_contacts, read_contacts
from ...scene.fcurves.curves import Curves
from ...scene.fcurves.frames import frames_between, sample_frames
from ...scene.fcurves.nla import clip_action
from ...scene.jobs.markers.stances import with_stated_stances
from ...scene.results import results
from ...scene.rig.character import keep_character
from ...scene.rig.contact_points import named_site
from ...scene.stored import record_of
from ...solvers.contacts import ContactPoint, Contacts
from ...solvers.contacts.detect import DetectSettings
from ...solvers.contacts.soles import PARTS
from ...solvers.errors import ClipError
from ...solvers.jobs.footskate import find_contacts
from ..framework.base import ClipOperator
from ..framework.selection import ArmatureJob
from ..framework.view_state import PART_ITEMS
from . import clean, reports

JOB = "detect_contacts"


class SUREFOOT_OT_detect_contacts(ArmatureJob):
    """Find when feet, hands and knees are planted, and key that in a new action. The pose stays as it is"""

    bl_idname = f"surefoot.{JOB}"
    bl_label = "Detect Contacts"

    tolerance: FloatProperty(
        name="Tolerance",
        description="Multiplies the speed up to which a foot counts as planted. Raise it for bad skating",
        default=DetectSettings().tolerance,
        min=0.1,
        max=5,
    )

    def run(self, obj: Object) -> None:
        # A cleaned clip's feet are still wherever they were held, so the evidence is in its source.
        cleaned = results.unedited_result(obj, clean.JOB)
        previous = results.unedited_result(obj, JOB)
        with results.from_the_start(obj, cleaned) as start:
            clip, analysis = read_analysed_clip(obj, start.rate)

        contacts = find_contacts(analysis, settings=DetectSettings(self.tolerance))
        contacts, _ = with_stated_stances(start.source, clip, analysis, contacts)

        summary, is_warning = reports.detected(contacts, clip)
        if result := cleaned or previous:
            with results.with_new_contacts(obj, result, "clean" if cleaned else "contacts") as record:
                write_repeating_contacts(obj, contacts, clip.frames)
                record.summary = record.summary if cleaned else summary
        else:
            with results.new_result(obj, JOB, "contacts") as draft:
                write_repeating_contacts(obj, contacts, clip.frames)
                draft.rekeyed, draft.record.summary = [], summary
        keep_character(obj, clip.legs)
        self.tell(summary, is_warning)


class ContactEdit(ClipOperator):
    """Edits the contact keys of the assigned action in place, as the Dope Sheet would."""

    planted: ClassVar[bool]

    leg: StringProperty(name="Leg", description="The leg's name in the list of legs", default="Left")
    part: EnumProperty(name="Part", description="What to plant or release", items=PART_ITEMS)
    point: StringProperty(
        name="Point",
        description='In place of a foot: "Left Hand", "Right Knee" or the like, or a point that was added',
        options={"SKIP_SAVE"},
    )
    frame_start: IntProperty(name="Start", description="The first frame", default=1)
    frame_end: IntProperty(name="End", description="The last frame", default=1)

    @classmethod
    def check_ready(cls, obj: Object) -> None:
        super().check_ready(obj)
        action = results.current_action(obj)
        if action != clip_action(obj):
            raise ClipError("The clip is shown as it was before: switch to After to edit its contacts")
        if not has_contacts(obj, action):
            raise ClipError(f'"{action.name}" has no contacts yet: press Detect Contacts first')
        results.check_editable(action)

    def run(self, obj: Object) -> None:
        frames = sample_frames(Curves(obj)) if (carried := carried_frames(obj)) is None else carried
        contacts = read_contacts(obj, results.assigned(obj), frames)
        assert contacts is not None
        name, points = self._points(obj, contacts)
        span = frames_between(frames, self.frame_start, self.frame_end)
        write_repeating_contacts(obj, contacts.edited(points, span, self.planted), frames)
        change = f"{name} {'planted' if self.planted else 'released'}"
        first, last = frames[[span[0], span[-1]]]
        self.tell(f"{change} from frame {first:g} to {last:g}; press Clean Feet to apply it")

    def _points(self, obj: Object, contacts: Contacts) -> tuple[str, list[ContactPoint]]:
        if self.point:
            site = named_site(sites_of(obj), self.point)
            return site.name, [site.point]
        legs = [leg.name for leg in record_of(obj).legs] or sorted({point.limb for point in contacts.points})
        if self.leg not in legs:
            raise ClipError(f'There is no leg "{self.leg}": choose from {", ".join(legs)}')
        points = [ContactPoint(self.leg, part) for part in PARTS if self.part in ("FOOT", part.upper())]
        return f"{self.leg} {self.part.lower()}", points


class SUREFOOT_OT_plant(ContactEdit):
    """Mark this foot or point as planted over the frame range"""

    bl_idname = "surefoot.plant"
    bl_label = "Plant"
    planted = True


class SUREFOOT_OT_release(ContactEdit):
    """Mark this foot or point as free over the frame range"""

    bl_idname = "surefoot.release"
    bl_label = "Release"
    planted = False
