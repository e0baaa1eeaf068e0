"""Prepare Clip, which gives true time, real size and no leading T-pose, and the panel that it is in."""

from typing import Any

from bpy.props import BoolProperty, FloatProperty
from bpy.types import Action, Object, UILayout

from ..formats.clip_sizes import ClipSize
from ..scene.clip.clips import Clip, read_clip
from ..scene.clip.retiming import Retiming, write_retimed
from ..scene.jobs.prepare import Preparation, plan_retiming, plan_sizing, scale_character
from ..scene.memory import check_room
from ..scene.results import companions, results
from ..scene.rig.armature import pose_bones
from ..scene.rig.character import keep_character
from ..scene.stored import record_of
from ..solvers.animation.real_size import Sizing
from . import denoise
from .framework.panel import SidebarPanel
from .framework.selection import ArmatureJob, companions_of, draw_job
from .framework.view_state import Stage
from .framework.words import capitalised, rate_in_doubt

T_POSE_DROPPED = "leading T-pose dropped"
JOB = "prepare_clip"
DEFAULTS = Preparation()


def capture_rate_property() -> Any:
    return FloatProperty(
        name="Capture Rate",
        description="The source's keys to a second, in Hz. At 0 it is the clip's own, stated or estimated",
        min=0,
        max=2000,
        step=100,
        options={"SKIP_SAVE"},
    )


def leg_length_property() -> Any:
    return FloatProperty(
        name="Leg Length",
        description="The real length from hip to ankle, about half the height. At 0 the unit is guessed",
        default=DEFAULTS.leg_length,
        min=0,
        unit="LENGTH",
        options={"SKIP_SAVE"},
    )


class SUREFOOT_OT_prepare_clip(ArmatureJob):
    """Resample to the scene's rate in true time, scale to real size and drop a leading T-pose"""

    bl_idname = f"surefoot.{JOB}"
    bl_label = "Prepare Clip"

    resample: BoolProperty(
        name="Resample",
        description="One key on each frame of the scene, at the true speed",
        default=DEFAULTS.resample,
    )
    capture_rate: capture_rate_property()
    real_size: BoolProperty(
        name="Real Size",
        description="Convert centimetres, inches and other units to the scene's. A plausible size stays",
        default=DEFAULTS.real_size,
    )
    leg_length: leg_length_property()
    drop_t_pose: BoolProperty(
        name="Drop T-Pose",
        description="Leave out a first frame that the body jumps away from",
        default=DEFAULTS.drop_t_pose,
    )

    def run(self, obj: Object) -> None:
        settings = Preparation(self.resample, self.real_size, self.leg_length, self.drop_t_pose)
        previous = results.untouched_result(obj, JOB)
        with companions.from_the_start(obj, previous) as start:
            clip = read_clip(obj, self.capture_rate or stated_rate(start.source, previous))
            retiming = plan_retiming(obj, clip, settings)
        if retiming and len(retiming.new) > len(clip.frames):
            check_room("write", obj.name, ClipSize(len(retiming.new), len(pose_bones(obj))))
        sizing = plan_sizing(obj, clip, settings)
        warnings = [rate_in_doubt(clip.motion.rate)] if settings.resample and not clip.rate_is_known else []
        changes, change = list_changes(clip, settings, retiming, sizing), None
        if retiming:
            change = companions.Change(companions_of(self, obj), retiming.old, retiming.time_map)
        summary = _summary(changes, warnings)

        if retiming or sizing or previous:
            with companions.new_result(obj, JOB, "prepared", previous, change) as draft:
                if retiming and change:
                    write_retimed(obj, clip, retiming)
                    summary = _summary(changes, warnings := warnings + change.warnings)
                note_rate(draft.record, clip, retiming)
                draft.record.summary = summary
            if sizing:
                scale_character(obj, clip, sizing.factor)
            keep_character(obj, clip.legs)
        self.tell(summary, is_warning=bool(warnings))


def note_rate(record: Any, clip: Clip, retiming: Retiming | None) -> None:
    """Stores a result's capture rate, if it is known, and how its keys relate to its source's."""
    rate = retiming.timing.rate if retiming else clip.motion.rate
    record.capture_rate, record.source_keys = rate if clip.rate_is_known else 0, clip.motion.rate / rate


def stated_rate(source: Action, previous: Action | None) -> float:
    """The source's stated capture rate. One entered on the `previous` result counts, scaled back."""
    implied = record_of(previous).capture_rate * record_of(previous).source_keys if previous else 0
    return float(implied or record_of(source).capture_rate)


def list_changes(
    clip: Clip, settings: Preparation, retiming: Retiming | None, sizing: Sizing | None
) -> list[str]:
    notes = []
    if retiming and settings.resample:
        before = f"{len(retiming.old)} frames at {clip.motion.rate:.4g} Hz"
        notes.append(f"{before} -> {len(retiming.new)} at {retiming.timing.rate:.4g} Hz")
    if retiming and retiming.drops_t_pose:
        notes.append(T_POSE_DROPPED)
    if sizing:
        reason = f" from {sizing.unit}" if sizing.unit else ""
        notes.append(f"scaled by {sizing.factor:.4g}{reason}, to legs of {sizing.leg:.2f} m")
    return notes


def _summary(changes: list[str], warnings: list[str]) -> str:
    return capitalised("; ".join([*changes, *warnings])) or "The clip is prepared already"


class SUREFOOT_PT_prepare(SidebarPanel):
    bl_label = "Prepare"
    stage = Stage.CLEAN

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        draw_job(layout, "repair_capture", "OUTLINER_OB_CAMERA")
        row = layout.row(align=True)
        draw_job(row, JOB, "TIME")
        draw_job(row, denoise.JOB, "SMOOTHCURVE")
