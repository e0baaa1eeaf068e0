"""Follow Path, Random Walk, Join, and Regenerate from Here."""

from dataclasses import replace

from bpy.props import CollectionProperty, StringProperty
from bpy.types import Object, PropertyGroup

from ...scene.context import current_layer, current_scene, is_in_scene, scene_fps
from ...scene.fcurves.curves import Curves
from ...scene.jobs.graph import graphs, requests
from ...scene.jobs.graph.requests import read_desired_path
from ...scene.jobs.graph.results import read_beginning
from ...scene.jobs.graph.settings import ONCE, FollowProperties, RandomWalkProperties, SeedProperty
from ...scene.jobs.graph.sources import Source, read_recordings, read_rig, source_named
from ...scene.jobs.graph.stored import graph_record, route_record
from ...scene.stored import check_format
from ...solvers.errors import ClipError, GraphError
from ...solvers.jobs.graph.follow import follow_path
from ...solvers.jobs.graph.join import join
from ...solvers.jobs.graph.regenerate import follow_on, wander_on
from ...solvers.jobs.graph.wander import random_walk
from ...solvers.progress import Steps, stage
from .base import GeneratingOperator, GraphOperator, read_playable

FOLLOW, WANDER, JOIN = "follow_path", "random_walk", "join_actions"


class SUREFOOT_OT_follow_path(FollowProperties, GraphOperator):
    """Travel the curve from start to end with the graph's clips, in a new action"""

    bl_idname = f"surefoot.{FOLLOW}"
    bl_label = "Follow Path"

    curve: StringProperty(name="Curve", description="The curve object to travel", **ONCE)
    ground: StringProperty(name="Ground", description="A mesh object to stand on", **ONCE)

    def steps(self, obj: Object) -> Steps[None]:
        options = requests.read_path_options(self.settings(graph_record(obj).path))
        if not (is_in_scene(options.curve) or self.is_set("curve")):
            options = replace(options, curve=_selected_curve() or options.curve)
        (graph, sources), start = read_playable(obj), current_scene().frame_start
        desired = read_desired_path(options, start, scene_fps(), graph.rig.size)
        result = yield from follow_path(graph, desired, options.settings, scene_fps())
        assert options.curve is not None
        action = self.deliver(obj, graph.rig, result, sources, FOLLOW, f"Along {options.curve.name}", start)
        requests.store_path_options(action, options)


def _selected_curve() -> Object | None:
    curves = [obj for obj in current_layer().objects.selected if obj.type == "CURVE"]
    return curves[0] if len(curves) == 1 else None


class SUREFOOT_OT_random_walk(RandomWalkProperties, GraphOperator):
    """Wander through the graph from the armature's origin, in a new action"""

    bl_idname = f"surefoot.{WANDER}"
    bl_label = "Random Walk"

    def steps(self, obj: Object) -> Steps[None]:
        settings = requests.read_walk_settings(self.settings(graph_record(obj).walk))
        graph, sources = read_playable(obj)
        result = yield from random_walk(graph, settings, scene_fps())
        start = current_scene().frame_start
        action = self.deliver(obj, graph.rig, result, sources, WANDER, "Random walk", start)
        requests.store_walk_settings(action, settings)


class SUREFOOT_OT_join_actions(GeneratingOperator):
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
        result = yield from stage(join(rig, recordings, names, metric, scene_fps()), 0.15, 1)
        self.deliver(obj, rig, result, sources, JOIN, f"{names[0]} joined", current_scene().frame_start)


class SUREFOOT_OT_regenerate(SeedProperty, GraphOperator):
    """Keep the motion up to the current frame, and make the rest anew, on the curve as it is now"""

    bl_idname = "surefoot.regenerate"
    bl_label = "Regenerate from Here"

    @classmethod
    def check_ready(cls, obj: Object) -> None:
        super().check_ready(obj)
        action = Curves(obj).action
        check_format(action, route_record(action))
        if route_record(action).job not in (FOLLOW, WANDER):
            raise ClipError(
                f'"{action.name}" was not made by Follow Path or Random Walk: assign one that was'
            )

    def steps(self, obj: Object) -> Steps[None]:
        graph, sources = read_playable(obj)
        kept, sample = read_beginning(obj, graph.rig, graph.pruned.graph, current_scene().frame_current)
        asked = route_record(kept.action)
        job, name = asked.job, asked.title
        if job == FOLLOW:
            options = requests.read_path_options(asked.path)
            if options.curve is None:
                raise GraphError(
                    f'The curve of "{kept.action.name}" was deleted: use Follow Path with another'
                )
            reseeded = replace(options.settings, seed=self._seed(options.settings.seed))
            options = replace(options, settings=reseeded)
            desired = read_desired_path(options, kept.frames[0], kept.motion.rate, graph.rig.size)
            ending = yield from follow_on(graph, kept.motion, sample, desired, options.settings)
            action = self.deliver(obj, graph.rig, ending, sources, job, name, kept)
            requests.store_path_options(action, options)
        else:
            settings = replace(requests.read_walk_settings(asked.walk), seed=self._seed(asked.walk.seed))
            ending = yield from wander_on(graph, kept.motion, sample, settings)
            action = self.deliver(obj, graph.rig, ending, sources, job, name, kept)
            requests.store_walk_settings(action, settings)

    def _seed(self, last: int) -> int:
        return int(self.given("seed", (last + 1) % 2**31))
