"""Repair Capture: makes a clip from one camera or a depth sensor upright, steady and planted."""

import math
from dataclasses import replace

import numpy as np
from bpy.props import BoolProperty
from bpy.types import Object

from ..scene.clip.clips import Clip
from ..scene.fcurves.contact_curves import read_contacts
from ..scene.jobs.capture import plan_repair, read_capture, write_repair
from ..scene.jobs.prepare import Preparation, plan_sizing, scale_character
from ..scene.results import companions, results
from ..scene.rig.character import keep_character
from ..scene.rig.skins import read_skin
from ..solvers.jobs import capture
from ..solvers.maths.vectors import Floats
from ..solvers.progress import Steps
from . import prepare
from .feet.reports import NOTABLE_SLIDE, list_harms
from .framework import measures
from .framework.base import ArmatureOperator
from .framework.selection import ArmatureJob, companions_of
from .framework.slow import SlowOperator
from .framework.words import capitalised, counted, millimetres, rate_in_doubt, that_apply

JOB = "repair_capture"
DEFAULTS = capture.RepairSettings()
MUCH_MADE_UP = 0.2


class SUREFOOT_OT_repair_capture(ArmatureJob, SlowOperator):
    """Repair a clip from one camera or a Kinect, in a new action: axis, rate, size, flips, jitter, feet"""

    bl_idname = f"surefoot.{JOB}"
    bl_label = "Repair Capture"
    bl_options = ArmatureOperator.bl_options  # The redo panel has its settings.

    stand_up: BoolProperty(
        name="Stand Up",
        description="Find the up axis and the camera's tilt, and rotate the motion to a level floor",
        default=DEFAULTS.stand_up,
    )
    fix_poses: BoolProperty(
        name="Fix Poses",
        description="Repair left-right swaps, flips, glitches and jitter, and trim frozen ends",
        default=DEFAULTS.fix_poses,
    )
    rebuild_travel: BoolProperty(
        name="Rebuild Travel",
        description="Take the root's path from the steps, on one level floor. Turn it off for stairs",
        default=DEFAULTS.rebuild_travel,
    )
    capture_rate: prepare.capture_rate_property()
    leg_length: prepare.leg_length_property()

    def steps(self, obj: Object) -> Steps[None]:
        settings = capture.RepairSettings(self.stand_up, self.fix_poses, self.rebuild_travel)
        preparation, previous = Preparation(leg_length=self.leg_length), results.untouched_result(obj, JOB)
        with companions.from_the_start(obj, previous) as start:
            clip = read_capture(obj, self.capture_rate or prepare.stated_rate(start.source, previous))
            stated = results.has_own_contacts(start.source)
            contacts = read_contacts(obj, start.source, clip.frames) if stated else None
            (kept, lead, held), retiming = plan_repair(obj, clip, self.fix_poses)
        sizing = plan_sizing(obj, clip, preparation)
        repair = yield from capture.repair_capture(
            clip.motion[kept], clip.character, read_skin(obj), contacts and contacts[kept], settings, held > 0
        )

        change = None
        if retiming:
            change = companions.Change(companions_of(self, obj), retiming.old, retiming.time_map)
        with companions.new_result(obj, JOB, "repaired", previous, change) as draft:
            write_repair(obj, clip, kept, repair, retiming)
            frames = clip.frames[kept]
            frames = (
                np.rint(retiming.time_map.moved(frames)).clip(*retiming.new[[0, -1]]) if retiming else frames
            )
            facts = prepare.list_changes(clip, preparation, retiming, sizing)
            facts = [it for it in facts if lead or it != prepare.T_POSE_DROPPED]
            facts += [f"{counted(held, 'frame')} dropped in which the tracker only held a pose"] * (held > 0)
            facts += _facts(repair, frames)
            warnings = [*_warnings(repair, clip, frames), *(change.warnings if change else ())]
            prepare.note_rate(draft.record, clip, retiming)
            draft.record.summary = summary = capitalised("; ".join([*facts, *warnings]))
        if sizing:
            scale_character(obj, replace(clip, motion=repair.motion), sizing.factor)
        keep_character(obj, clip.legs)
        self.tell(summary, is_warning=bool(warnings))


def _facts(repair: capture.Repair, frames: Floats) -> list[str]:
    """What was repaired and what that cost. `frames` are the result's, for each repaired pose."""
    faults, (rough, smooth) = repair.faults, repair.jitter
    found = {"left-right swap": faults.swaps, "twist flip": faults.flips, "jump": faults.glitches}
    remarks = [f"rotated by {math.degrees(repair.tilt):.0f}° to stand upright"] * (repair.tilt > 0)
    remarks += [
        f"{counted(len(spans), kind)} repaired in {measures.stretches(spans, frames)}"
        for kind, spans in found.items()
        if spans
    ]
    others = {
        f"{counted(faults.repeats, 'repeated pose')} interpolated": faults.repeats,
        f"jitter {millimetres(rough)} -> {millimetres(smooth)}": smooth < 0.9 * rough,
        "travel rebuilt from the steps, on Z = 0": repair.is_grounded,
        f"{counted(sum(plant.holds for plant in repair.cleanup.plants), 'plant')} locked": True,
    }
    return [*remarks, *that_apply(others), *measures.describe(repair.comparison, frames)]


def _warnings(repair: capture.Repair, clip: Clip, frames: Floats) -> list[str]:
    left_out, stays = repair.cleanup.left_out, repair.comparison.after.stays
    sliding = [stay.frames for stay in stays if stay.slide > NOTABLE_SLIDE]
    warnings = [f"feet left as they were: {list_harms(left_out, frames)}"] if left_out else []
    harms = repair.cleanup.comparison.harms
    warnings += [f"made worse by holding the feet: {list_harms(harms, frames)}"] if harms else []
    warnings += [f"slide is left in {measures.stretches(sliding, frames)}"] if sliding else []
    if repair.faults.made_up > MUCH_MADE_UP:
        warnings.append(
            f"{repair.faults.made_up:.0%} of the poses jumped and are in doubt, so check the result"
        )
    return warnings + [rate_in_doubt(clip.motion.rate)] * (not clip.rate_is_known)
