"""Make Loop."""

from dataclasses import replace

from bpy.props import BoolProperty, FloatProperty
from bpy.types import Object

from ...scene.fcurves.digests import differing_curves
from ...scene.jobs.graph import graphs
from ...scene.jobs.graph.loops import loop_change, read_to_loop, write_loop
from ...scene.jobs.graph.stored import graph_record, route_record
from ...scene.results import companions, results
from ...scene.rig.character import keep_character
from ...scene.stored import record_of
from ...solvers.jobs.graph.loop import make_loop
from ...solvers.jobs.graph.settings import LoopSettings
from ..framework.selection import ArmatureJob
from ..framework.words import capitalised
from . import reports

JOB = "make_loop"
DEFAULTS = LoopSettings()


class SUREFOOT_OT_make_loop(ArmatureJob):
    """Cut the clip's best cycle, and close it, in a new action that repeats past its ends"""

    bl_idname = f"surefoot.{JOB}"
    bl_label = "Make Loop"

    in_place: BoolProperty(
        name="In Place", description="Take the travel out, as if on a treadmill", default=DEFAULTS.in_place
    )
    shortest: FloatProperty(
        name="At Least",
        description="The least length of the cycle. Raise it for a loop of several strides",
        default=DEFAULTS.shortest,
        min=0.1,
        max=600,
        subtype="TIME_ABSOLUTE",
        unit="TIME_ABSOLUTE",
    )

    def run(self, obj: Object) -> None:
        previous = results.untouched_result(obj, JOB)
        with companions.from_the_start(obj, previous):
            rig, source, recording, controls = read_to_loop(obj)
        if previous:
            recording = replace(recording, stated_rate=record_of(previous).capture_rate)
        metric = graphs.read_metric(graph_record(obj).metric)
        loop = make_loop(rig, recording, LoopSettings(self.in_place, self.shortest), metric)

        change = loop_change(obj, loop, source, controls)
        with companions.new_result(obj, JOB, "loop", previous, change) as draft:
            frames = write_loop(obj, loop, source, controls, JOB)
            draft.rekeyed = differing_curves(results.assigned(obj), source.action)
            draft.record.ground = ""
            # One cycle has too few steps to show its rate.
            draft.record.capture_rate = loop.motion.rate
            draft.record.summary, warnings = reports.looped(loop, source.frames, frames)
            warnings += map(capitalised, change.warnings)
            route = route_record(results.assigned(obj))
            route.summary, route.shortfalls = draft.record.summary, "\n".join(warnings)
            self.tell(draft.record.summary)
            self.warn(warnings)
        keep_character(obj, rig.legs)
