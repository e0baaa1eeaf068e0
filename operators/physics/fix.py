"""Fix Flight: makes each flight ballistic, and can change the height of jumps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from bpy.props import FloatProperty
from bpy.types import Action, Object, UILayout

from ...scene.clip.analysis import write_repeating_contacts
from ...scene.clip.clips import Clip, write_clip
from ...scene.clip.path_constraints import carried_frames
from ...scene.clip.retiming import Retiming, write_retimed
from ...scene.fcurves.cycles import stop_repeating
from ...scene.jobs.physics.subjects import plan_air_time, read_subject
from ...scene.results import companions, results
from ...scene.rig.character import keep_character, read_rigged
from ...scene.rig.skins import read_skin
from ...scene.stored import record_of
from ...solvers.contacts import Contacts
from ...solvers.contacts.metrics import ContactGeometry
from ...solvers.jobs import physics
from ...solvers.jobs.physics import Fix, Subject
from ...solvers.maths.vectors import Flags, Floats
from ..framework import measures
from ..framework.frame_range import FrameRangeOperator
from ..framework.selection import companions_of
from ..framework.words import counted, millimetres
from .base import PhysicsOperator, assumptions

JOB = "fix_flight"
NOTABLE_MISS = 0.003  # metres


class _Input(NamedTuple):
    """A clip as read for Fix Flight. The flights to fix are those that touch the `wanted` (frames,)."""

    clip: Clip
    subject: Subject
    contacts: Contacts
    support: physics.GroundSupport
    wanted: Flags

    @property
    def flights(self) -> list[slice]:
        wanted = self.subject.repeated(self.wanted)
        return [flight for flight in self.support.flights if wanted[flight].any()]

    def fixed(self, obj: Object, required: Sequence[slice] = ()) -> Fix:
        subject = self.subject
        geometry = ContactGeometry.fitted(subject.motion[subject.own], read_rigged(obj)[2], read_skin(obj))
        return physics.fix_flights(subject, self.support, self.flights, geometry, required)


class SUREFOOT_OT_fix_flight(PhysicsOperator, FrameRangeOperator):
    """Put each flight on a parabola with a steady spin, in a new action. Planted feet stay put"""

    bl_idname = f"surefoot.{JOB}"
    bl_label = "Fix Flight"

    height: FloatProperty(
        name="Jump Height",
        description="Make the jumps so many times as high. They gain or lose frames, and what follows moves",
        default=1,
        min=0.1,
        max=5,
        soft_min=0.25,
        soft_max=3,
        options={"SKIP_SAVE"},
    )

    def draw_settings(self, layout: UILayout) -> None:
        layout.prop(self, "height")

    def run(self, obj: Object) -> None:
        previous = self._replaced(obj)
        with companions.from_the_start(obj, previous) as start:
            clip, subject, contacts = self._read(obj, start.rate, start.edited)
            wanted = np.isin(range(len(clip.frames)), self.span(clip.frames) or range(len(clip.frames)))
            given = _Input(clip, subject, contacts, physics.find_support(subject), wanted)
            jumps = physics.jumps_among(subject, given.flights) if self.height != 1 else []
            air_frames = physics.frames_for_height(subject, jumps, self.height)
            retiming = plan_air_time(obj, clip, contacts, air_frames)
        if retiming:
            self._change_heights(obj, previous, given, retiming, len(jumps))
        else:
            self._fix(obj, previous, given)

    def _fix(self, obj: Object, previous: Action | None, given: _Input) -> None:
        fix, clip = given.fixed(obj), given.clip
        warnings = [] if self.height == 1 else ["no jump is long enough to change its height by so much"]
        summary = self._tell(_fixed(given, fix), given, fix, warnings)
        if fix.before or previous:
            with companions.new_result(obj, JOB, "flight", previous, None, self.frame_range()) as draft:
                draft.rekeyed = write_clip(obj, clip, fix.motion, whole_body=True)
                draft.record.summary = summary
                if carried_frames(obj) is not None:
                    stop_repeating(draft.rekeyed)
                write_repeating_contacts(obj, given.contacts, clip.frames)
            keep_character(obj, clip.legs)

    def _change_heights(
        self, obj: Object, previous: Action | None, old: _Input, retiming: Retiming, jumps: int
    ) -> None:
        """Retimes the jumps, and fixes their flights.

        The clip is read again in between, since only Blender knows where a control rig's new keys put its
        body.
        """
        shown = np.rint(retiming.timing.samples).astype(int)
        facts = f"{counted(jumps, 'jump')} made {self.height:.3g} times as high"
        facts += f", {len(retiming.old)} frames -> {len(retiming.new)}"
        change = companions.Change(companions_of(self, obj), retiming.old, retiming.time_map)
        with companions.new_result(obj, JOB, "flight", previous, change, self.frame_range()) as draft:
            write_retimed(obj, old.clip, retiming)
            clip, subject, contacts = self._read(obj, old.clip.motion.rate)
            subject = replace(subject, body=old.subject.body)
            airborne = old.support.airborne[old.subject.own][shown]
            support = physics.find_support(subject, subject.repeated(airborne))
            new = _Input(clip, subject, contacts, support, old.wanted[shown])
            # A retimed jump that was left out would play in slow or fast motion.
            is_retimed = subject.repeated(np.abs(np.gradient(retiming.timing.samples) - 1) > 1e-6)
            fix = new.fixed(obj, required=[flight for flight in new.flights if is_retimed[flight].any()])
            write_clip(obj, clip, fix.motion, whole_body=True)
            reported = new._replace(clip=replace(old.clip, frames=clip.frames))
            draft.record.summary = self._tell(facts, reported, fix, change.warnings)
            if old.clip.rate_is_known:  # The new jumps could mislead a new estimate.
                draft.record.capture_rate = clip.motion.rate
        keep_character(obj, clip.legs)

    def _replaced(self, obj: Object) -> Action | None:
        """The previous result, unless it was retimed and has contacts of its own."""
        previous = self.previous_result(obj, JOB)
        if previous and results.has_own_contacts(previous):
            # Contacts that were edited on new frames do not fit the source's.
            is_retimed = previous.curve_frame_range != record_of(previous).source.curve_frame_range
            return None if is_retimed else previous
        return previous

    def _read(self, obj: Object, rate: float, edited: Action | None = None) -> tuple[Clip, Subject, Contacts]:
        mass, leg_length = self.chosen(obj, "mass"), self.chosen(obj, "leg_length")
        return read_subject(obj, edited or results.assigned(obj), rate, mass, leg_length, to_rekey=True)

    def _tell(self, facts: str, given: _Input, fix: Fix, warnings: list[str]) -> str:
        frames, warnings = given.clip.frames, [*_shortfalls(fix, given.clip.frames), *warnings]
        changes = measures.describe(fix.comparison, frames) if fix.before else []
        summary = "; ".join([f"{facts}, {assumptions(given.clip, given.subject)}", *changes, *warnings])
        self.tell(summary, is_warning=bool(warnings) or not given.clip.rate_is_known)
        return summary


def _shortfalls(fix: Fix, frames: Floats) -> Iterator[str]:
    """Yields a warning for each thing that the fix left out or made worse."""
    if fix.left_out:
        yield f"{measures.stretches(fix.left_out, frames)} left out, where free flight would do harm"
    if harms := fix.comparison.harms:
        yield f"the new height makes {measures.stretches([harm.frames for harm in harms], frames)} worse"
    if fix.miss > NOTABLE_MISS:
        yield f"a leg cannot reach its plant by {millimetres(fix.miss)}"


def _fixed(given: _Input, fix: Fix) -> str:
    """The number of flights, and their worst errors before and after, in words."""
    found = counted(sum(given.subject.is_own(flight.start) for flight in given.flights), "flight")
    if not fix.before:
        return f"Nothing {'changed' if fix.left_out else 'to fix'} in {found}"
    shifts = (millimetres(max(it.shift for it in side)) for side in (fix.before, fix.after))
    angles = (f"{np.degrees(max(it.angle for it in side)):.1f}°" for side in (fix.before, fix.after))
    return f"{found}, off the parabola {' -> '.join(shifts)}, off a steady spin {' -> '.join(angles)}"
