"""Retarget, and how it and the bone map's operators find their target and their source."""

from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Action, Context, Object

from ...scene.clip.ground import ground_walked
from ...scene.context import chosen_object, is_in_scene
from ...scene.fcurves.nla import clip_action
from ...scene.jobs.retarget.maps import about, mapped_character, source_roles
from ...scene.jobs.retarget.own_poses import own_roles
from ...scene.jobs.retarget.sources import actions_for, playing, read_source
from ...scene.jobs.retarget.stored import CLIP_ITEMS, KEEP_GROUND, retarget_record
from ...scene.jobs.retarget.targets import JOB, Target, read_target, write_result
from ...scene.results import results
from ...scene.stored import check_format
from ...solvers.contacts.lock.settings import Trust
from ...solvers.errors import RigError, SurefootError
from ...solvers.jobs.retarget import QuadrupedTarget, retarget, retarget_quadruped
from ...solvers.progress import Steps
from ..framework.base import ObjectOperator, active_armature, check_not_tweaking
from ..framework.selection import selected_armatures
from ..framework.slow import SlowOperator
from ..framework.words import counted
from . import reports
from .reports import Transfer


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

    @classmethod
    def check_ready(cls, obj: Object) -> None:
        super().check_ready(obj)
        check_not_tweaking(obj)

    def check_room(self, obj: Object) -> None:
        """It is the sources that count, and each is checked as it is read."""

    def steps(self, obj: Object) -> Steps[None]:
        clips = self._clips(obj)
        with about(obj):
            target = read_target(obj, own_roles(obj, [source for source, _ in clips], JOB))
        transfers, failures = [], []
        for number, (source, action) in enumerate(clips):
            yield number / len(clips)
            try:
                transfers.append(_retargeted(source, action, target, self.keep_ground))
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


def _retargeted(source: Object, action: Action, target: Target, keep_ground: bool) -> Transfer:
    check_not_tweaking(source)
    with about(source), playing(source, action):
        roles = source_roles(source, target.obj, isinstance(target.character, QuadrupedTarget))
        clip = read_source(source, action, roles)
        legs = mapped_character(clip.motion.skeleton, roles).legs
        ground = ground_walked(action, clip.motion, legs) if keep_ground else None
        trust = Trust.STATED if clip.contacts and results.has_own_contacts(action) else Trust.STORED
        if isinstance(target.character, QuadrupedTarget):
            result = retarget_quadruped(clip.motion, roles, clip.contacts, target.character, ground, trust)
        else:
            result = retarget(clip.motion, roles, clip.contacts, target.character, ground, trust)
        return Transfer(clip, result, ground is not None)
