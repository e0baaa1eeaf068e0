"""Follow Path, Random Walk and Join."""

from dataclasses import replace

from bpy.props import CollectionProperty, StringProperty
from bpy.types import Object, PropertyGroup

from ...scene.context import current_layer, current_scene, is_in_scene, scene_fps
from ...scene.jobs.graph import graphs, requests
from ...scene.jobs.graph.settings import ONCE, TravelSettings, WanderingSettings
from ...scene.jobs.graph.sources import Source, read_rig, source_named
from ...scene.jobs.graph.stored import graph_record, route_record
from ...scene.jobs.graph.ways import read_desired_path
from ...solvers.errors import GraphError
from ...solvers.jobs.graph.follow import follow_path
from ...solvers.jobs.graph.join import join
from ...solvers.jobs.graph.wander import random_walk
from ...solvers.progress import Steps, stage
from .base import GraphOperator, PerformingOperator, library_of
from .build import read_recordings

FOLLOW, WANDER, JOIN = "follow_path", "random_walk", "join_actions"


class SUREFOOT_OT_follow_path(TravelSettings, GraphOperator):
    """Travel the curve from start to end with the graph's clips, in a new action"""

    bl_idname = f"surefoot.{FOLLOW}"
    bl_label = "Follow Path"

    curve: StringProperty(name="Curve", description="The curve object to travel", **ONCE)
    ground: StringProperty(name="Ground", description="A mesh object to stand on", **ONCE)

    def steps(self, obj: Object) -> Steps[None]:
        wish = requests.read_path_wish(self.settings(graph_record(obj).path))
        curve = (
            wish.curve if is_in_scene(wish.curve) or self.is_set("curve") else _selected_curve() or wish.curve
        )
        pruned, rig, start = graphs.read_graph(obj), read_rig(obj), current_scene().frame_start
        way = read_desired_path(
            curve, wish.ground, (start, scene_fps()) if wish.use_speed else None, rig.size
        )
        sources, clips = library_of(obj, rig)
        performance = yield from follow_path(rig, pruned, clips, way, wish.travel, scene_fps())
        assert curve is not None
        action = self.deliver(obj, rig, performance, sources, FOLLOW, f"Along {curve.name}", start)
        requests.store_path_wish(action, replace(wish, curve=curve))


def _selected_curve() -> Object | None:
    curves = [obj for obj in current_layer().objects.selected if obj.type == "CURVE"]
    return curves[0] if len(curves) == 1 else None


class SUREFOOT_OT_random_walk(WanderingSettings, GraphOperator):
    """Wander through the graph from the armature's origin, in a new action"""

    bl_idname = f"surefoot.{WANDER}"
    bl_label = "Random Walk"

    def steps(self, obj: Object) -> Steps[None]:
        settings = requests.read_wandering(self.settings(graph_record(obj).walk))
        pruned, rig = graphs.read_graph(obj), read_rig(obj)
        sources, clips = library_of(obj, rig)
        performance = yield from random_walk(rig, pruned, clips, settings, scene_fps())
        action = self.deliver(
            obj, rig, performance, sources, WANDER, "Random walk", current_scene().frame_start
        )
        requests.store_wandering(route_record(action).walk, settings)


class SUREFOOT_OT_join_actions(PerformingOperator):
    """Play the listed clips in order, with the best transition between each pair, in a new action"""

    bl_idname = f"surefoot.{JOIN}"
    bl_label = "Join"

    actions: CollectionProperty(
        type=PropertyGroup,
        name="Actions",
        description="The actions by name, in place of the sidebar's list",
        **ONCE,
    )

    def steps(self, obj: Object) -> Steps[None]:
        record = graph_record(obj)
        named = [source_named(action.name, obj, [*record.sequence, *record.clips]) for action in self.actions]
        sources = [replace(it.refreshed(), mirror=False) for it in named or map(Source.of, record.sequence)]
        if len(sources) < 2:
            raise GraphError("There is nothing to join: add two clips or more to the list under Join")
        metric, rig = graphs.read_metric(record.metric), read_rig(obj)
        recordings = yield from stage(read_recordings(rig, sources), 0, 0.15)
        names = [source.action.name for source in sources]
        performance = yield from stage(join(rig, recordings, names, metric, scene_fps()), 0.15, 1)
        self.deliver(obj, rig, performance, sources, JOIN, f"{names[0]} joined", current_scene().frame_start)


CLASSES = (SUREFOOT_OT_follow_path, SUREFOOT_OT_random_walk, SUREFOOT_OT_join_actions)
