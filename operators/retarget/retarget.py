"""Retarget."""

from typing import NamedTuple

from bpy.props import BoolProperty, EnumProperty
from bpy.types import Action, Object

from ...scene import results
from ...scene.curves import assigned_action
from ...scene.ground import ground_walked
from ...scene.retarget.maps import about, source_roles, target_roles
from ...scene.retarget.sources import SourceClip, actions_for, playing, read_source
from ...scene.retarget.stored import CLIP_ITEMS, KEEP_GROUND, retarget_record
from ...scene.retarget.targets import JOB, Target, read_target, write_result
from ...solvers.character.roles import humanoid_of
from ...solvers.errors import RigError, SurefootError
from ...solvers.progress import Steps
from ...solvers.retarget.retarget import Retargeted, retarget
from ..base import check_editable, check_not_tweaking
from ..slow import SlowOperator
from ..words import counted, millimetres
from .base import TargetOperator, WithSource, other_selected


class Transfer(NamedTuple):
    clip: SourceClip
    result: Retargeted
    had_ground: bool

    @property
    def leaves_ground(self) -> bool:
        return self.had_ground and not self.result.is_on_ground


class SUREFOOT_OT_retarget(TargetOperator, SlowOperator, WithSource):
    """Put the source's motion on this armature, in a new action, and lock its planted feet there"""

    bl_idname = f"surefoot.{JOB}"
    bl_label = "Retarget"

    clips: EnumProperty(name="Clips", description="What to retarget", items=CLIP_ITEMS, options={"SKIP_SAVE"})

    keep_ground: BoolProperty(**KEEP_GROUND, options={"SKIP_SAVE"})

    @classmethod
    def check_ready(cls, obj: Object) -> None:
        check_editable(obj)
        check_not_tweaking(obj)

    def check_room(self, obj: Object) -> None:
        """It is the sources that count, and each is checked as it is read."""

    def steps(self, obj: Object) -> Steps[None]:
        clips = self._clips(obj)
        with about(obj):
            target = read_target(obj, target_roles(obj))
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
            write_result(target, transfer.clip, transfer.result, _summary([transfer]))
        done, summary = [transfer.result for transfer in transfers], _summary(transfers)
        summary = f"{counted(len(done), 'clip')}: {summary}" if len(clips) > 1 else summary
        has_faults = any(plant.miss for result in done for plant in result.cleanup.plants)
        has_faults |= any(it.result.lies_down or it.leaves_ground for it in transfers)
        self.tell({"WARNING" if has_faults else "INFO"}, summary)
        for failure in failures:
            self.tell({"WARNING"}, f"A clip was left out. {failure}")

    def _clips(self, target: Object) -> list[tuple[Object, Action]]:
        # A script that names a source means that one, whatever the sidebar says.
        default = "ASSIGNED" if self.source else retarget_record(target).clips
        which = self.clips if self.is_set("clips") else default
        if which == "SELECTED":
            clips = [(obj, action) for obj in other_selected(target) if (action := assigned_action(obj))]
            if not clips:
                raise RigError(
                    "No other armature with an action is selected: select the clips, then the character"
                )
            return clips
        source = self.source_for(target)
        actions = actions_for(source, but_not_of_job=JOB) if which == "ALL" else []
        return [(source, action) for action in actions or [results.assigned(source)]]


def _retargeted(source: Object, action: Action, target: Target, keep_ground: bool) -> Transfer:
    check_not_tweaking(source)
    with about(source), playing(source, action):
        roles = source_roles(source, target.obj)
        clip = read_source(source, action, roles)
        legs = humanoid_of(clip.motion.skeleton, roles).legs
        ground = ground_walked(action, clip.motion, legs) if keep_ground else None
        result = retarget(clip.motion, roles, clip.contacts, target.recipient, ground)
        return Transfer(clip, result, ground is not None)


def _summary(transfers: list[Transfer]) -> str:
    done, rate_is_known = [it.result for it in transfers], all(it.clip.rate_is_known for it in transfers)
    plants = [plant for result in done for plant in result.cleanup.plants]
    slides = (
        max((getattr(it, name) for it in plants), default=0) for name in ("slide_before", "slide_after")
    )
    worst = " -> ".join(map(millimetres, slides))
    missed = sum(plant.miss > 0 for plant in plants)
    remarks = {
        f"{counted(max(len(result.cleanup.motion.skeleton) for result in done), 'bone')} posed": True,
        f"travel scaled by {done[0].scale:.3g}": len(done) == 1 and not done[0].is_on_ground,
        "it keeps to the source's path and ground": all(it.is_on_ground for it in done),
        "the source is of another size, so its ground is left: scale it to the character first": any(
            it.leaves_ground for it in transfers
        ),
        f"{counted(len(plants) - missed, 'plant')} locked, worst slide {worst}": bool(plants),
        "no foot is ever planted": not plants,
        "the source lies on its side: rotate it, or import it with another up axis": any(
            result.lies_down for result in done
        ),
        f"{missed} out of reach": missed > 0,
        "its last pose no longer meets its first": len(done) == 1 and done[0].cleanup.opens_loop,
        "no steps show the capture rate, so the scene's was assumed": bool(plants) and not rate_is_known,
    }
    return "; ".join(remark for remark, applies in remarks.items() if applies)


CLASSES = (SUREFOOT_OT_retarget,)
