"""Regenerate from Here."""

from dataclasses import replace

from bpy.types import Object

from ...scene.context import current_scene
from ...scene.fcurves.curves import Curves
from ...scene.jobs.graph import graphs, requests
from ...scene.jobs.graph.beginnings import read_beginning
from ...scene.jobs.graph.settings import SeedSetting
from ...scene.jobs.graph.sources import read_rig
from ...scene.jobs.graph.stored import route_record
from ...scene.jobs.graph.ways import read_desired_path
from ...scene.stored import check_format
from ...solvers.errors import ClipError, GraphError
from ...solvers.jobs.graph.regenerate import follow_on, wander_on
from ...solvers.progress import Steps
from .base import GraphOperator, library_of
from .make import FOLLOW, WANDER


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
            way = read_desired_path(
                wish.curve, wish.ground, speed_frames if wish.use_speed else None, rig.size
            )
            ending = yield from follow_on(rig, pruned, clips, kept.motion, sample, way, wish.travel)
            action = self.deliver(obj, rig, ending, sources, job, name, kept)
            requests.store_path_wish(action, wish)
        else:
            settings = replace(requests.read_wandering(asked.walk), seed=self._seed(asked.walk.seed))
            ending = yield from wander_on(rig, pruned, clips, kept.motion, sample, settings)
            action = self.deliver(obj, rig, ending, sources, job, name, kept)
            requests.store_wandering(route_record(action).walk, settings)

    def _seed(self, last: int) -> int:
        return int(self.seed if self.is_set("seed") else (last + 1) % 2**31)


CLASSES = (SUREFOOT_OT_regenerate,)
