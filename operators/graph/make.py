"""Follow Path, Random Walk, Join and Regenerate from Here."""

from dataclasses import replace

from bpy.props import CollectionProperty, IntProperty, StringProperty
from bpy.types import Object, PropertyGroup

from ...scene.context import current_layer, current_scene, is_in_scene, scene_fps
from ...scene.curves import Curves
from ...scene.graph import graphs, requests
from ...scene.graph.beginnings import read_beginning
from ...scene.graph.sources import Source, read_rig, source_named
from ...scene.graph.stored import (
    ONCE,
    SeedSetting,
    TravelSettings,
    WanderingSettings,
    graph_record,
    route_record,
)
from ...scene.graph.ways import read_way
from ...scene.stored import check_format
from ...solvers.errors import ClipError, GraphError
from ...solvers.graph.follow import follow_path
from ...solvers.graph.join import join
from ...solvers.graph.regenerate import follow_on, wander_on
from ...solvers.graph.wander import random_walk
from ...solvers.progress import Steps, stage
from .base import GraphOperator, LibraryOperator, PerformingOperator, library_of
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
        way = read_way(curve, wish.ground, (start, scene_fps()) if wish.use_speed else None, rig.size)
        sources, clips = library_of(obj, rig)
        performance = yield from follow_path(rig, pruned, clips, way, wish.travel, scene_fps())
        assert curve is not None
        action = self.deliver(obj, rig, performance, sources, FOLLOW, f"Along {curve.name}", start)
        requests.store_path_wish(route_record(action).path, replace(wish, curve=curve))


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


class SUREFOOT_OT_regenerate(SeedSetting, GraphOperator):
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
        pruned, rig = graphs.read_graph(obj), read_rig(obj)
        kept, sample = read_beginning(obj, rig, pruned.graph, current_scene().frame_current)
        sources, clips = library_of(obj, rig)
        asked, speed_frames = route_record(kept.action), (kept.frames[0], kept.motion.rate)
        job, name = asked.job, asked.title
        if job == FOLLOW:
            wish = requests.read_path_wish(asked.path)
            if wish.curve is None:
                raise GraphError(
                    f'The curve of "{kept.action.name}" was deleted: use Follow Path with another'
                )
            wish = replace(wish, travel=replace(wish.travel, seed=self._seed(wish.travel.seed)))
            way = read_way(wish.curve, wish.ground, speed_frames if wish.use_speed else None, rig.size)
            ending = yield from follow_on(rig, pruned, clips, kept.motion, sample, way, wish.travel)
            action = self.deliver(obj, rig, ending, sources, job, name, kept)
            requests.store_path_wish(route_record(action).path, wish)
        else:
            settings = replace(requests.read_wandering(asked.walk), seed=self._seed(asked.walk.seed))
            ending = yield from wander_on(rig, pruned, clips, kept.motion, sample, settings)
            action = self.deliver(obj, rig, ending, sources, job, name, kept)
            requests.store_wandering(route_record(action).walk, settings)

    def _seed(self, last: int) -> int:
        return int(self.seed if self.is_set("seed") else (last + 1) % 2**31)


class SUREFOOT_OT_add_tag_range(LibraryOperator):
    """Ask for one kind of clip on a stretch of the curve. It takes the second half of the last stretch"""

    bl_idname = "surefoot.add_tag_range"
    bl_label = "Add Tag"
    bl_options = {"UNDO"}

    def run(self, obj: Object) -> None:
        ranges = graph_record(obj).path.tags
        start, end = (ranges[-1].start, ranges[-1].end) if ranges else (-1, 1)
        if ranges:
            ranges[-1].end = (start + end) / 2
        added = ranges.add()
        added.start, added.end = (start + end) / 2, end


class SUREFOOT_OT_remove_tag_range(LibraryOperator):
    """Allow any clip on this stretch of the curve again"""

    bl_idname = "surefoot.remove_tag_range"
    bl_label = "Remove Tag"
    bl_options = {"UNDO"}

    index: IntProperty(name="Place", description="Its place in the list, from 0", **ONCE)

    def run(self, obj: Object) -> None:
        ranges = graph_record(obj).path.tags
        if not 0 <= self.index < len(ranges):
            raise GraphError(f"There is no tag at place {self.index}: choose one of the {len(ranges)} listed")
        ranges.remove(self.index)


CLASSES = (
    SUREFOOT_OT_follow_path,
    SUREFOOT_OT_random_walk,
    SUREFOOT_OT_join_actions,
    SUREFOOT_OT_regenerate,
    SUREFOOT_OT_add_tag_range,
    SUREFOOT_OT_remove_tag_range,
)
