"""Previewing and banning a transition: one in the graph's list, or one that a result has used."""

from bpy.props import BoolProperty, IntProperty
from bpy.types import Object

from ...scene.context import current_scene, go_to, scene_fps
from ...scene.fcurves.curves import Curves
from ...scene.jobs.graph import clip_frames, graphs
from ...scene.jobs.graph.settings import ONCE
from ...scene.jobs.graph.stored import graph_record, route_record
from ...solvers.errors import GraphError
from ...solvers.jobs.graph.graph import Graph
from ...solvers.jobs.graph.join import preview
from ...solvers.progress import Steps
from . import reports
from .base import GraphOperator, StoringOperator, read_playable


class TransitionChoice:
    index: IntProperty(name="Place", description="Its place in the list of transitions, from 0", **ONCE)
    stretch: IntProperty(
        name="Stretch",
        description="Or else the stretch of the assigned action that it leads into, from 1",
        min=0,
        **ONCE,
    )

    def number(self, obj: Object, graph: Graph) -> int:
        record = graph_record(obj)
        if not self.stretch:
            if not 0 <= self.index < len(record.transitions):
                raise GraphError(f"There is no transition at place {self.index}: choose one from the list")
            return int(record.transitions[self.index].number)
        stretches = route_record(Curves(obj).action).stretches
        if self.stretch >= len(stretches):
            raise GraphError(f"The action has no stretch {self.stretch}: choose one from its list")
        before, after = stretches[self.stretch - 1], stretches[self.stretch]
        source = clip_frames.ClipFrame.like(before.source, before.source_last)
        found = clip_frames.transitions_between(graph, clip_frames.timelines_of(record), source, after.source)
        if len(found) == 0:
            raise GraphError(
                "That blend is no transition of this graph: choose one from the list of transitions"
            )
        return int(found[0])


class SUREFOOT_OT_preview_transition(TransitionChoice, GraphOperator):
    """Assign a short action that shows this transition, and go to its middle"""

    bl_idname = "surefoot.preview_transition"
    bl_label = "Preview Transition"

    def steps(self, obj: Object) -> Steps[None]:
        graph, sources = read_playable(obj)
        result = yield from preview(graph, self.number(obj, graph.pruned.graph), scene_fps())
        start, title = current_scene().frame_start, "Transition preview"
        action = self.deliver(obj, graph.rig, result, sources, "preview_transition", title, start)
        go_to(route_record(action).stretches[-1].first)


class SUREFOOT_OT_ban_transition(TransitionChoice, StoringOperator):
    """Keep new motion from using this transition, or allow it again. A ban outlasts a new build"""

    bl_idname = "surefoot.ban_transition"
    bl_label = "Ban Transition"
    bl_options = {"UNDO"}

    banned: BoolProperty(name="Banned", description="Ban it, or else lift its ban", default=True, **ONCE)

    def run(self, obj: Object) -> None:
        pruned, record = graphs.read_graph(obj), graph_record(obj)
        clip_frames.set_ban(record, pruned, self.number(obj, pruned.graph), self.banned)
        graphs.show_graph(obj)
        state = "banned" if self.banned else "allowed"
        self.tell(f"The transition is {state}; {reports.built(record)}")
