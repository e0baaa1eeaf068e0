"""Retarget, and how it and the bone map's operators find their target and their source."""

from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Action, Context, Object

from ...scene.context import chosen_object, is_in_scene
from ...scene.fcurves.nla import clip_action
from ...scene.jobs.retarget.maps import about
from ...scene.jobs.retarget.own_poses import own_roles
from ...scene.jobs.retarget.poses import pose_action
from ...scene.jobs.retarget.sources import actions_for
from ...scene.jobs.retarget.stored import CLIP_ITEMS, KEEP_GROUND, retarget_record
from ...scene.jobs.retarget.targets import JOB, Target, read_target, write_result
from ...scene.results import results
from ...scene.stored import check_format
from ...solvers.errors import RigError, SurefootError
from ...solvers.progress import Steps, stage
from ..framework.base import ObjectOperator, active_armature, check_not_tweaking
from ..framework.selection import selected_armatures
from ..framework.slow import SlowOperator
from ..framework.words import counted
from . import reports
from .jobs import read_job, retargeted, retargeted_together


class TargetOperator(ObjectOperator):
    """Works on the active armature, which needs no action."""

    bl_options = {"UNDO"}

    @classmethod
    def subject(cls, context: Context | None) -> Object:
        obj = active_armature(context)
        check_format(obj, retarget_record(obj))
        return obj


class WithSource:
    """Adds the `source` setting to an operator."""

    source: StringProperty(
        name="Source",
        description="The armature with the clip. By default the sidebar's, or else the other selected one",
        options={"SKIP_SAVE"},
    )

    def source_for(self, target: Object) -> Object:
        source = chosen_object(self.source, "name the armature that has the clip") or default_source(target)
        if source is None:
            raise RigError("There is no source: choose the armature that has the clip, or select it too")
        if source == target:
            raise RigError(
                f'"{target.name}" is both the source and the target: make the character active, '
                "and choose the armature that has the clip as the source"
            )
        if source.type != "ARMATURE":
            raise RigError(
                f'"{source.name}" is not an armature: choose the one that has the clip as the source'
            )
        check_format(source)
        return source


def default_source(target: Object) -> Object | None:
    """The sidebar's source, or else the one other selected armature."""
    chosen: Object | None = retarget_record(target).source
    others = other_selected(target)
    return chosen if is_in_scene(chosen) else others[0] if len(others) == 1 else None


def other_selected(target: Object) -> list[Object]:
    return [obj for obj in selected_armatures() if obj != target]


class SUREFOOT_OT_retarget(TargetOperator, SlowOperator, WithSource):
    """Put the source's motion on this armature, in a new action, and lock its planted feet there"""

    bl_idname = f"surefoot.{JOB}"
    bl_label = "Retarget"

    clips: EnumProperty(name="Clips", description="What to retarget", items=CLIP_ITEMS, options={"SKIP_SAVE"})
    keep_ground: BoolProperty(**KEEP_GROUND, options={"SKIP_SAVE"})
    partner: StringProperty(
        name="Partner",
        description="A second character, to retarget together with this one. By default the sidebar's",
        options={"SKIP_SAVE"},
    )
    partner_source: StringProperty(
        name="Partner's Source",
        description="The armature with the partner's clip. By default the one in the partner's own sidebar",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def check_ready(cls, obj: Object) -> None:
        super().check_ready(obj)
        check_not_tweaking(obj)

    def check_room(self, obj: Object) -> None:
        """It is the sources that count, and each is checked as it is read."""

    def steps(self, obj: Object) -> Steps[None]:
        clips = self._clips(obj)
        target = _read_target(obj, [source for source, _ in clips])
        if partner := self._partner(obj, len(clips)):
            yield from self._together(target, clips[0], partner)
            return
        transfers, failures = [], []
        for number, (source, action) in enumerate(clips):
            try:
                steps = retargeted(read_job(source, action, target, self.keep_ground))
                transfers.append((yield from stage(steps, number / len(clips), (number + 1) / len(clips))))
            except SurefootError as error:
                failures.append(error)
        if not transfers:
            raise failures[0]

        for transfer in transfers:
            write_result(target, transfer.clip, transfer.result, reports.summary([transfer]))
        summary = reports.summary(transfers)
        summary = f"{counted(len(transfers), 'clip')}: {summary}" if len(clips) > 1 else summary
        self.tell(summary, is_warning=any(map(reports.faults, transfers)))
        self.warn(f"A clip was left out. {failure}" for failure in failures)

    def _partner(self, obj: Object, clips: int) -> Object | None:
        # A script that names a source means that one alone, whatever the sidebar says.
        chosen = None if self.source or clips > 1 else retarget_record(obj).partner
        partner = chosen_object(self.partner, "name the second character") or (
            chosen if is_in_scene(chosen) else None
        )
        if partner and (partner.type != "ARMATURE" or partner == obj or clips > 1):
            raise RigError(
                f'"{partner.name}" cannot be the partner: choose another armature, and one clip for each'
            )
        return partner

    def _together(self, target: Target, clip: tuple[Object, Action], partner: Object) -> Steps[None]:
        check_format(partner, retarget_record(partner))
        check_not_tweaking(partner)
        source = chosen_object(self.partner_source, "name the armature that has the partner's clip")
        source = source or retarget_record(partner).source
        if not is_in_scene(source) or source.type != "ARMATURE" or source in (clip[0], target.obj, partner):
            raise RigError(f'"{partner.name}" has no source of its own: make it active, and choose one')
        other = _read_target(partner, [source])
        jobs = (
            read_job(*clip, target, self.keep_ground),
            read_job(source, clip_action(source) or results.assigned(source), other, self.keep_ground),
        )
        transfers = yield from retargeted_together(jobs)
        for job, transfer in zip(jobs, transfers, strict=True):
            write_result(job.target, transfer.clip, transfer.result, summary := reports.summary([transfer]))
            self.tell(f'"{job.target.obj.name}": {summary}', is_warning=bool(reports.faults(transfer)))

    def _clips(self, target: Object) -> list[tuple[Object, Action]]:
        # A script that names a source means that one, whatever the sidebar says.
        which = self.given("clips", "ASSIGNED" if self.source else retarget_record(target).clips)
        if which == "SELECTED":
            clips = [(obj, action) for obj in other_selected(target) if (action := clip_action(obj))]
            if not clips:
                raise RigError(
                    "No other armature with an action is selected: select the clips, then the character"
                )
            return clips
        source = self.source_for(target)
        actions = actions_for(source, but_not_of_job=JOB) if which == "ALL" else []
        return [(source, action) for action in actions or [clip_action(source) or results.assigned(source)]]


def _read_target(obj: Object, sources: list[Object]) -> Target:
    if pose_action(obj):
        raise RigError(f'The retarget pose of "{obj.name}" is being edited: press Apply under Adjust first')
    with about(obj):
        return read_target(obj, own_roles(obj, sources, JOB))
