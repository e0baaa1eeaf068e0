"""Mirror, Trim and Retime, and their panel."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from bpy.props import FloatProperty, IntProperty
from bpy.types import Action, Context, Event, FCurve, Object, UILayout

from ..formats.clip_sizes import ClipSize
from ..scene.clip.analysis import read_flaws
from ..scene.clip.clips import Clip, read_clip
from ..scene.clip.retiming import Retiming, write_retimed
from ..scene.context import shown_range
from ..scene.fcurves.curves import Curves, key_range
from ..scene.fcurves.frames import frame_step
from ..scene.fcurves.time_maps import TimeMap
from ..scene.jobs.edits.mirroring import plan_mirror, sided_shape_keys, swap_curves, write_mirrored
from ..scene.jobs.edits.timing import plan_speed, plan_trim, read_any_clip
from ..scene.memory import check_room
from ..scene.results import companions, results
from ..scene.results.companions import Change
from ..scene.results.results import MIRROR
from ..scene.rig.armature import pose_bones
from ..scene.rig.character import keep_character
from ..solvers.contacts.metrics import Flaws
from .framework import measures
from .framework.panel import SidebarPanel
from .framework.selection import ArmatureJob, companions_of, draw_job
from .framework.view_state import Stage
from .framework.words import counted

TRIM, RETIME = "trim_clip", "retime_clip"
ICONS = {MIRROR: "MOD_MIRROR", TRIM: "PREVIEW_RANGE", RETIME: "MOD_TIME"}


class _Input(NamedTuple):
    """The `clip` to edit, the `previous` result to replace, and the flaws to measure the new one against."""

    clip: Clip
    previous: Action | None
    flaws: Flaws | None = None


class EditOperator(ArmatureJob):
    """Changes a whole clip, with its contacts and all that is animated with it."""

    job = label = ""

    @contextmanager
    def writing(self, obj: Object, given: _Input, change: Change | None, facts: str) -> Iterator[Any]:
        """Yields a new result's record to write into, then measures it and reports."""
        clip, previous, before = given
        with companions.new_result(obj, self.job, self.label, previous, change) as draft:
            yield draft.record
            density = frame_step(clip.frames) / frame_step(change.time_map.new) if change else 1
            rate = clip.motion.rate * density
            if clip.rate_is_known:  # Fewer or faster steps would mislead a new estimate.
                draft.record.capture_rate = rate
            after = read_flaws(obj, rate, clip.frames[:0])[0] if before else None
            warnings = change.warnings if change else []
            gains = measures.gains(before, after) if before and after else []
            draft.record.summary = "; ".join([facts, *gains, *warnings])
            self.tell(draft.record.summary, is_warning=bool(warnings))
        if clip.legs:
            keep_character(obj, clip.legs)

    def write_retiming(self, obj: Object, given: _Input, retiming: Retiming | None, facts: str) -> None:
        """Writes the retimed clip. With no retiming, a copy of the source replaces any previous result."""
        if not (retiming or given.previous):
            self.tell(facts)
            return
        change = None
        if retiming:
            check_room("write", obj.name, ClipSize(len(retiming.new), len(pose_bones(obj))))
            change = Change(companions_of(self, obj), retiming.old, retiming.time_map)
        with self.writing(obj, given, change, facts):
            if retiming:
                write_retimed(obj, given.clip, retiming)


class SUREFOOT_OT_mirror_clip(EditOperator):
    """Exchange left and right in a new action: the pose, the path, the contacts and sided shape keys"""

    bl_idname = f"surefoot.{MIRROR}"
    bl_label = "Mirror"
    job, label = MIRROR, "mirrored"

    def run(self, obj: Object) -> None:
        previous = results.untouched_result(obj, self.job)
        with companions.from_the_start(obj, previous) as start:
            clip, source = read_clip(obj, start.rate), Curves(obj)
            before, detected = read_flaws(obj, clip.motion.rate, clip.frames)
            plan = plan_mirror(obj, clip, detected)

        def swap_shape_keys(player: Any, curves: list[FCurve]) -> None:
            if player and curves:
                swap_curves(player, sided_shape_keys(player), clip.frames)

        players = list(filter(sided_shape_keys, companions_of(self, obj)))
        change = Change(players, clip.frames, TimeMap(clip.frames, clip.frames), swap_shape_keys)
        pairs = counted(sum(bone < twin for bone, twin in plan.mirror.twins.items()), "pair")
        facts = f'The mirror image of "{source.action.name}", with {pairs} of bones exchanged'
        with self.writing(obj, _Input(clip, previous, before), change, facts) as record:
            write_mirrored(obj, plan, source)
            record.ground = ""


class SUREFOOT_OT_trim_clip(EditOperator):
    """Keep only some frames in a new action, with their contacts and markers. They keep their numbers"""

    bl_idname = f"surefoot.{TRIM}"
    bl_label = "Trim"
    job, label = TRIM, "trimmed"

    frame_start: IntProperty(name="Start", description="The first frame to keep", options={"SKIP_SAVE"})
    frame_end: IntProperty(name="End", description="The last frame to keep", options={"SKIP_SAVE"})

    def invoke(self, context: Context | None, _event: Event | None) -> set[Any]:
        if self.is_set("frame_start", "frame_end"):
            return self.execute(context)
        first, last = key_range(results.assigned(self.subject(context)))
        self.frame_start, self.frame_end = np.clip(shown_range(), np.floor(first), np.ceil(last)).astype(int)
        return self.ask(context)

    def run(self, obj: Object) -> None:
        previous = results.untouched_result(obj, self.job)
        names = "frame_start", "frame_end"
        ends = [self.given(name, None) for name in names]
        with companions.from_the_start(obj, previous) as start:
            clip = read_any_clip(obj, start.rate)
            first, last = ends if self.is_set(*names) else np.clip(shown_range(), *clip.frames[[0, -1]])
            retiming = plan_trim(obj, clip, first, last)
        new = retiming.new if retiming else clip.frames
        facts = f"Frames {new[0]:g} to {new[-1]:g} of {clip.frames[0]:g} to {clip.frames[-1]:g} kept"
        self.write_retiming(obj, _Input(clip, previous), retiming, facts)


class SUREFOOT_OT_retime_clip(EditOperator):
    """Play the clip faster or slower in a new action. Planted feet stay put, and a cycle still closes"""

    bl_idname = f"surefoot.{RETIME}"
    bl_label = "Retime"
    job, label = RETIME, "retimed"

    speed: FloatProperty(
        name="Speed",
        description="How many times as fast it plays",
        default=1,
        min=0.001,
        max=1000,
        soft_min=0.1,
        soft_max=4,
        options={"SKIP_SAVE"},
    )
    length: IntProperty(
        name="Length",
        description="How many frames it lasts, in place of a speed. At 0 the speed counts",
        min=0,
        options={"SKIP_SAVE"},
    )

    def invoke(self, context: Context | None, _event: Event | None) -> set[Any]:
        return self.execute(context) if self.is_set("speed", "length") else self.ask(context)

    def run(self, obj: Object) -> None:
        previous = results.untouched_result(obj, self.job)
        with companions.from_the_start(obj, previous) as start:
            clip = read_any_clip(obj, start.rate)
            before, detected = read_flaws(obj, clip.motion.rate, clip.frames)
            retiming = plan_speed(obj, clip, self.speed, self.length, detected)
        facts = "The clip has that speed already"
        if retiming:
            lengths = (f"{np.ptp(frames) + 1:.6g}" for frames in (retiming.old, retiming.new))
            speed = np.ptp(retiming.time_map.shown) / np.ptp(retiming.new)
            facts = f"{speed:.4g} times as fast, {' frames -> '.join(lengths)}"
        self.write_retiming(obj, _Input(clip, previous, before), retiming, facts)


class SUREFOOT_PT_edits(SidebarPanel):
    bl_label = "Edit"
    bl_options = {"DEFAULT_CLOSED"}
    stage = Stage.CLEAN

    def draw_for(self, obj: Object, layout: UILayout) -> None:
        column = layout.column(align=True)
        for job, icon in ICONS.items():
            draw_job(column, job, icon)
