"""What the operators on a library and its graph have in common."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from types import SimpleNamespace
from typing import Any

from bpy.types import Action, Context, Object

from ...scene.fcurves.curves import assigned_action
from ...scene.fcurves.nla import read_stack
from ...scene.jobs.graph import graphs
from ...scene.jobs.graph.results import Beginning, write_generated
from ...scene.jobs.graph.sources import Source, read_rig
from ...scene.jobs.graph.stored import graph_record, route_record
from ...scene.results.nla_clips import clip_assigned
from ...scene.stored import check_format, record_of
from ...solvers.animation.root_space import RootSpace
from ...solvers.errors import RigError
from ...solvers.jobs.graph import PlayableGraph
from ...solvers.jobs.graph.generated import GeneratedMotion
from ..framework.base import ObjectOperator, active_armature, check_action
from ..framework.slow import SlowOperator
from . import reports


class LibraryOperator(ObjectOperator):
    """Works on the active armature, which needs no action of its own."""

    @classmethod
    def subject(cls, context: Context | None) -> Object:
        return graph_owner(context)

    @classmethod
    def check_ready(cls, obj: Object) -> None:
        super().check_ready(obj)
        if assigned_action(obj):
            check_action(obj)

    def settings(self, sidebar: Any) -> Any:
        """Each of the sidebar's settings, or what a script gave in its place."""
        names = (setting.identifier for setting in sidebar.bl_rna.properties)
        given = set(self.properties.bl_rna.properties.keys())
        owners = {name: self if name in given and self.is_set(name) else sidebar for name in names}
        return SimpleNamespace(**{name: getattr(owner, name) for name, owner in owners.items()})


class StoringOperator(LibraryOperator):
    """Changes the library or the graph."""

    @classmethod
    def check_ready(cls, obj: Object) -> None:
        super().check_ready(obj)
        if obj.override_library:
            raise RigError(f'"{obj.name}" is a library override, which cannot keep a graph: make it local')


class GeneratingOperator(LibraryOperator, SlowOperator):
    """Generates motion in a new action, in true time."""

    bl_options = SlowOperator.bl_options

    def opened(self, obj: Object) -> AbstractContextManager[None]:
        """Beneath hand-made layers, the result takes the clip's place."""
        return clip_assigned(obj) if (stack := read_stack(obj)) and stack.layers else nullcontext()

    def deliver(
        self,
        obj: Object,
        rig: RootSpace,
        result: GeneratedMotion,
        sources: Sequence[Source],
        job: str,
        title: str,
        start: float | Beginning,
    ) -> Action:
        """Writes the result as a new action, and reports on it."""
        action = write_generated(obj, rig, result, sources, job, title, start)
        summary, warnings = reports.generated(result, action)
        record_of(action).summary = route_record(action).summary = summary
        route_record(action).shortfalls = "\n".join(warnings)
        self.tell(summary)
        self.warn(warnings)
        return action


class GraphOperator(GeneratingOperator):
    """Needs a built graph."""

    @classmethod
    def check_ready(cls, obj: Object) -> None:
        super().check_ready(obj)
        graphs.check_built(obj)


def graph_owner(context: Context | None) -> Object:
    obj = active_armature(context)
    check_format(obj, graph_record(obj))
    return obj


def read_playable(obj: Object) -> tuple[PlayableGraph, list[Source]]:
    """Reads the armature's graph, ready to play, and the sources of its clips."""
    pruned, rig = graphs.read_graph(obj), read_rig(obj)
    sources = [Source.of(clip) for clip in graph_record(obj).clips]
    return PlayableGraph(rig, pruned, lambda clip: sources[clip].motion(rig)), sources
