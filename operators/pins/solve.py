"""Solve Pins: meets an armature's pins by whole-body IK, and checks the result in Blender."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from bpy.props import FloatProperty
from bpy.types import Object

from ...scene.clip.analysis import write_repeating_contacts
from ...scene.fcurves.contact_curves import read_contacts
from ...scene.jobs.pins.clips import PinnedClip, read_again, read_pinned_clip, write_pinned
from ...scene.jobs.pins.stored import LABELS, checked_record
from ...scene.results import results
from ...scene.rig.character import keep_character
from ...solvers.contacts.touch import Edit
from ...solvers.errors import RigError
from ...solvers.jobs import pins
from ...solvers.jobs.pins.pin import MET_ANGLE, MET_DISTANCE
from ...solvers.progress import Steps, finish, stage
from ..framework.base import ClipOperator
from ..framework.slow import SlowOperator
from ..framework.words import counted, millimetres
from .edits import PinsOperator

JOB = "solve_pins"
MAX_CORRECTIONS = 2
CLOSE_ENOUGH = 0.3  # A share of what counts as met.


class SUREFOOT_OT_solve_pins(SlowOperator, PinsOperator, ClipOperator):
    """Meet all the pins with the least and smoothest change, in a new action. Contacts hold"""

    bl_idname = f"surefoot.{JOB}"
    bl_label = "Solve Pins"

    ease: FloatProperty(**LABELS["ease"], options={"SKIP_SAVE"})

    @classmethod
    def check_ready(cls, obj: Object) -> None:
        super().check_ready(obj)
        if not any(pin.use for pin in checked_record(obj).pins):
            raise RigError(f'"{obj.name}" has no pins in use: select a bone, and press Add Pin')

    def steps(self, obj: Object) -> Steps[None]:
        record = checked_record(obj)
        stored = [pin for pin in record.pins if pin.use]
        settings = pins.PinSettings(self.given("ease", record.ease))
        previous = results.unedited_result(obj, JOB)
        with results.from_the_start(obj, previous) as start:
            read = read_pinned_clip(obj, stored, settings, start.rate, start.with_contacts)
        contacts = read_contacts(obj, start.edited, read.every) if start.edited else None
        if len(read.clip.frames) == len(read.every):  # Those of a part would pass for all that there are.
            contacts = read.supports.contacts
        pinned = yield from stage(_solved(read, settings), 0, 0.8)
        edit = Edit(read.clip.motion, pinned.motion, read.supports, None, read.cycle)
        steps = pins.with_free_arms_mended(
            pinned, edit, read.pins, read.clip.character, read.skin, read.limit_model
        )
        pinned = yield from stage(steps, 0.8, 1)

        misses = pins.misses_of(read.clip.motion, read.supports, read.pins)
        if not previous and all(miss.badness < CLOSE_ENOUGH for miss in misses):
            _store_misses(stored, read, misses)
            self.tell("The motion meets its pins already, so there is nothing to fix")
            return
        with results.new_result(obj, JOB, "pinned", previous) as draft:
            written = write_pinned(obj, read, pinned.motion)
            shown, was_corrected = _corrected(obj, read, pinned, stored, settings)
            draft.rekeyed = None if was_corrected else written
            if contacts:
                write_repeating_contacts(obj, contacts, read.every)
            misses = pins.misses_of(shown.clip.motion, shown.supports, shown.pins)
            opens_loop = read.repeats and not read.cycle and bool(pinned.is_changed[[0, -1]].any())
            summary = draft.record.summary = _summary(shown, misses, int(pinned.is_changed.sum()), opens_loop)
        if contacts:
            keep_character(obj, read.clip.legs)
        _store_misses(stored, shown, misses)
        self.tell(summary, is_warning=opens_loop or not all(miss.is_met for miss in misses))


def _solved(read: PinnedClip, settings: pins.PinSettings) -> Steps[pins.Pinned]:
    problem = read.clip.motion, read.limit_model, read.supports, read.pins, settings
    return pins.meet_pins_in_cycle(read.cycle, *problem) if read.cycle else pins.meet_pins(*problem)


def _corrected(
    obj: Object, read: PinnedClip, pinned: pins.Pinned, stored: Sequence[Any], settings: pins.PinSettings
) -> tuple[PinnedClip, bool]:
    """Reads the written result back, and solves again while it is off the solved pose.

    Keys do not quite give that pose on a control rig, or on one that is scaled unevenly. Returns the clip as
    Blender shows it, and whether it was corrected.
    """
    changed = np.flatnonzero(pinned.is_changed)
    # All of each pin is read, and with one more frame than has changed a T-pose still shows as a cut.
    ends = [changed[0] - 1, changed[-1] + 1, *(pin.frames[end] for pin in read.pins for end in (0, -1))]
    frames = range(len(pinned.motion))
    frames = frames if read.cycle else frames[max(min(ends), 0) : max(ends) + 1]
    aims = [pin.as_in(pinned.motion).within(frames) for pin in read.pins]
    for count in range(MAX_CORRECTIONS + 1):
        shown = read_again(obj, read, stored, frames)
        errors = pins.misses_of(shown.clip.motion, shown.supports, aims)
        if count == MAX_CORRECTIONS or all(error.badness < CLOSE_ENOUGH for error in errors):
            break
        write_pinned(obj, shown, finish(_solved(replace(shown, pins=aims), settings)).motion)
    return shown, count > 0


def _store_misses(stored: Sequence[Any], read: PinnedClip, misses: Sequence[pins.Miss]) -> None:
    for pin, miss in zip(stored, misses, strict=True):
        pin.miss, pin.miss_angle, pin.miss_frame = miss.distance, miss.angle, read.clip.frames[miss.frame]
        pin.is_solved, pin.is_met = True, miss.is_met


def miss_in_words(distance: float, angle: float) -> str:
    parts = [millimetres(distance)] if distance > MET_DISTANCE else []
    parts += [f"{math.degrees(angle):.{int(angle < math.radians(9.95))}f}°"] if angle > MET_ANGLE else []
    return " and ".join(parts)


def _summary(read: PinnedClip, misses: Sequence[pins.Miss], frames: int, opens_loop: bool) -> str:
    met = [miss for miss in misses if miss.is_met]
    if len(met) == len(misses):
        remarks = [f"{counted(len(met), 'pin')} met to {millimetres(max(it.distance for it in met))}"]
    else:
        remarks = [f"{len(met)} of {counted(len(misses), 'pin')} met"]
        pin, worst = max(zip(read.pins, misses, strict=True), key=lambda pair: pair[1].badness)
        cause = ", where it is planted: release it under Contacts" if worst.is_planted else ""
        amount, frame = miss_in_words(worst.distance, worst.angle), read.clip.frames[worst.frame]
        remarks.append(f'"{pin.name}" misses by {amount} at frame {frame:.0f}{cause}')
    remarks.append(f"{counted(frames, 'frame')} changed")
    return "; ".join(remarks + ["the cycle turns or climbs, and no longer closes"] * opens_loop)
