"""Edit, Apply and Remove Footprints, and their panel."""

from collections.abc import Mapping

from bpy.types import Action, Context, Object, UILayout

from ...scene.clip.analysis import write_repeating_contacts
from ...scene.clip.clips import Clip, read_clip, write_clip
from ...scene.jobs import footprints
from ...scene.results import results
from ...scene.rig.character import keep_character
from ...scene.stored import check_format
from ...solvers.contacts import Contacts
from ...solvers.errors import ClipError, RigError
from ...solvers.jobs.footskate.stepping import Stepped, step_on, transforms_in
from ...solvers.jobs.footskate.trail import Step, Trail, find_trail
from ..framework.base import ClipOperator, active_armature
from ..framework.panel import SidebarPanel, draw_note
from ..framework.view_state import Stage
from ..framework.words import counted, millimetres
from . import reports
from .clean import read_input

JOB = "apply_footprints"
MAX_NAMED = 3


def _footprints_rig(context: Context | None) -> Object:
    """The active armature or, if a footprint is active, the armature that it belongs to."""
    obj = context.object if context else None
    if obj is None or not footprints.is_footprint(obj):
        return active_armature(context)
    if obj.mode != "OBJECT":
        raise RigError(f'Only the place of "{obj.name}" counts, not its shape: switch to Object Mode')
    check_format(rig := footprints.rig_of(obj))
    return rig


def _check_shown(rig: Object) -> None:
    if not footprints.footprints_of(rig):
        raise ClipError(f'"{rig.name}" has no footprints: press Edit Footprints first')


class FootprintOperator(ClipOperator):
    @classmethod
    def subject(cls, context: Context | None) -> Object:
        return _footprints_rig(context)


class SUREFOOT_OT_show_footprints(FootprintOperator):
    """Add an object for each plant, where the foot is now, to move and turn. Earlier ones are replaced"""

    bl_idname = "surefoot.show_footprints"
    bl_label = "Edit Footprints"

    def run(self, obj: Object) -> None:
        previous = results.unedited_result(obj, JOB)
        clip, _, trail = _read(obj, previous)
        if not trail.steps:
            self.tell(reports.no_plants(clip), is_warning=True)
            return
        transforms = {step: step.transform for step in trail.steps}
        if previous:
            applied = read_clip(obj, clip.motion.rate, frames=clip.frames, with_sites=True).motion
            reached = transforms_in(trail, applied)
            transforms = {step: reached[step] for step in transforms}
        footprints.add_footprints(obj, transforms, clip.frames)
        treadmill = ", laid out along its treadmill" if any(shot.in_place for shot in trail.shots) else ""
        added = counted(len(transforms), "footprint")
        self.tell(f"{added} added{treadmill}: move them, then press Apply")


class SUREFOOT_OT_apply_footprints(FootprintOperator):
    """Step on the footprints where they are now, in a new action"""

    bl_idname = f"surefoot.{JOB}"
    bl_label = "Apply Footprints"

    @classmethod
    def check_ready(cls, obj: Object) -> None:
        super().check_ready(obj)
        _check_shown(obj)

    def run(self, obj: Object) -> None:
        previous = results.unedited_result(obj, JOB)
        clip, contacts, trail = _read(obj, previous)
        objects = footprints.matched_footprints(obj, trail.steps, clip.frames)
        stepped = step_on(trail, footprints.read_transforms(objects))

        report = _report(stepped, trail, objects)
        if stepped.moved or trail.was_locked or previous:
            with results.new_result(obj, JOB, "steps", previous) as draft:
                draft.rekeyed = write_clip(obj, clip, stepped.motion)
                write_repeating_contacts(obj, contacts, clip.frames)
                draft.record.summary = report.text
            keep_character(obj, clip.legs)
        self.tell(*report)


class SUREFOOT_OT_remove_footprints(FootprintOperator):
    """Delete the footprints' objects. The action stays as it is"""

    bl_idname = "surefoot.remove_footprints"
    bl_label = "Remove Footprints"

    @classmethod
    def check_ready(cls, obj: Object) -> None:
        _check_shown(obj)

    def run(self, obj: Object) -> None:
        self.tell(f"{counted(footprints.remove_footprints(obj), 'footprint')} removed")


def _read(obj: Object, previous: Action | None) -> tuple[Clip, Contacts, Trail]:
    """Reads the job's input, and finds its trail of steps."""
    clip, analysis, contacts, _ = read_input(obj, previous)
    return clip, contacts, find_trail(analysis, contacts)


def _report(stepped: Stepped, trail: Trail, objects: Mapping[Step, Object]) -> reports.Report:
    moved = f"{len(stepped.moved)} of {counted(len(objects), 'footprint')} moved"
    remarks = [f"{moved}, worst miss {millimetres(stepped.miss)}, worst slide {millimetres(stepped.slide)}"]
    remarks += ["the feet slid, and were locked first"] if trail.was_locked else []
    remarks += ["it is a cycle, and still loops"] if trail.analysis.cycle else []
    short = sorted(stepped.out_of_reach.items(), key=lambda item: item[1], reverse=True)
    for step, miss in short[:MAX_NAMED]:
        outcome = ", so that step stays as it was" if step in stepped.given_up else ""
        remarks.append(f'"{objects[step].name}" is {millimetres(miss)} out of reach{outcome}')
    remarks += [f"so are {len(short) - MAX_NAMED} more"] if len(short) > MAX_NAMED else []
    return reports.Report("; ".join(remarks), is_warning=bool(short))


class SUREFOOT_PT_footprints(SidebarPanel):
    bl_label = "Footprints"
    bl_options = {"DEFAULT_CLOSED"}
    stage = Stage.DIRECT

    @classmethod
    def applies_to(cls, obj: Object | None) -> bool:
        return super().applies_to(obj) or bool(obj and footprints.is_footprint(obj))

    def subject(self, context: Context | None) -> Object:
        return _footprints_rig(context)

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        layout.operator(SUREFOOT_OT_show_footprints.bl_idname, icon="ORIENTATION_LOCAL")
        if not footprints.footprints_of(obj):
            return
        row = layout.row(align=True)
        row.operator(SUREFOOT_OT_apply_footprints.bl_idname, text="Apply", icon="CHECKMARK")
        row.operator(SUREFOOT_OT_remove_footprints.bl_idname, text="Remove", icon="X")
        if obj.mode == "POSE":
            draw_note(layout, "Switch to Object Mode to select a footprint.", "INFO")


HOOKS = (footprints.RECORDS,)
