"""Build Graph, and the picture of its distances."""

from dataclasses import replace
from functools import partial
from typing import Any

import bpy
from bpy.types import Object

from ...scene.fcurves.frames import frame_step
from ...scene.jobs.graph import graphs
from ...scene.jobs.graph.clip_frames import Timeline, banned_in
from ...scene.jobs.graph.images import store_picture
from ...scene.jobs.graph.settings import MetricProperties, tags_of
from ...scene.jobs.graph.sources import Source, read_recordings, read_rig, sources_on
from ...scene.jobs.graph.stored import graph_record, name_of
from ...scene.rig.character import keep_character
from ...solvers.database.metric import choose_cloud
from ...solvers.errors import GraphError
from ...solvers.jobs.graph.graph import build_graph
from ...solvers.jobs.graph.picture import draw_distances
from ...solvers.jobs.graph.pruning import prune
from ...solvers.progress import Steps, stage
from ..framework.slow import SlowOperator
from . import reports
from .base import GraphOperator, StoringOperator
from .lists import with_selected

NO_CONNECTION = (
    "The clips do not connect, so every way through them ends: add longer clips with like steps, "
    "raise the threshold, or shorten the window"
)


class SUREFOOT_OT_build_graph(MetricProperties, StoringOperator, SlowOperator):
    """Find where clips can pass into each other. An empty library gets the selected armatures' actions"""

    bl_idname = "surefoot.build_graph"
    bl_label = "Build Graph"
    bl_options = SlowOperator.bl_options

    def steps(self, obj: Object) -> Steps[None]:
        record = graph_record(obj)
        clips = [clip for clip in record.clips if clip.action]
        deleted = [clip for clip in record.clips if not clip.action]
        sources = [Source.of(clip).refreshed() for clip in clips] or sources_on(with_selected(obj), obj)
        if not sources:
            raise GraphError("The library is empty: select armatures that have actions, or add clips to it")
        metric = graphs.read_metric(self.settings(record.metric))
        cloud = choose_cloud(read_rig(obj, to_key=False), metric)
        rig, names = cloud.rig, [source.action.name for source in sources]

        recordings = yield from stage(read_recordings(rig, sources), 0, 0.15)
        graph, library = yield from stage(build_graph(cloud, recordings, names, metric), 0.15, 1)
        timelines = [Timeline(it.action, it.slot, it.frames[0], frame_step(it.frames)) for it in sources]
        tags = [tags_of(clip) for clip in clips] or [set() for _ in sources]
        pruned = prune(graph, tags, banned_in(graph, timelines, record.bans))
        warnings = reports.left_out(names, library.problems)
        if not (pruned.main.any() or record.bans):  # Bans must not lock the user out of lifting them.
            raise GraphError(". ".join([NO_CONNECTION, *warnings]))

        warnings += [f'"{name_of(clip)}" was deleted, and has left the library' for clip in deleted]
        keep_character(obj, rig.legs)
        graphs.store_graph(obj, sources, metric, graph, library)
        graphs.show_graph(obj, pruned)
        record.leg_length = rig.size
        self.tell(reports.built(record))
        self.warn(warnings)


class SUREFOOT_OT_show_distances(GraphOperator):
    """Draw how alike all moments are, with the transitions: green if kept, orange if pruned, red if banned"""

    bl_idname = "surefoot.show_distances"
    bl_label = "Show Distances"

    def steps(self, obj: Object) -> Steps[None]:
        pruned, record = graphs.read_graph(obj), graph_record(obj)
        metric = graphs.read_metric(record.metric)
        cloud = choose_cloud(read_rig(obj, to_key=False), metric)
        sources = [Source.of(clip) for clip in record.clips]
        recordings = yield from stage(read_recordings(cloud.rig, sources), 0, 0.15)
        rates = (clip.rate for clip in record.clips)
        stated = [replace(it, stated_rate=rate) for it, rate in zip(recordings, rates, strict=True)]
        picture = yield from stage(draw_distances(cloud, stated, pruned, metric), 0.15, 1)
        image = store_picture(f"{obj.name} distances", picture)
        if not bpy.app.background:
            # Later, since opening a window from within a modal operator leaves that running for good.
            bpy.app.timers.register(partial(_open, image.name), first_interval=0.1)
        self.tell(f'The distances are in the image "{image.name}"')


def _open(image_name: str) -> None:
    """Shows an image in an Image Editor, in a new window if none is open."""
    context: Any = bpy.context
    windows = context.window_manager.windows
    editors = [(it, area) for it in windows for area in it.screen.areas if area.ui_type == "IMAGE_EDITOR"]
    if not editors:
        with context.temp_override(window=windows[0]):
            bpy.ops.wm.window_new()
    window, area = editors[0] if editors else (windows[-1], windows[-1].screen.areas[0])
    area.ui_type = "IMAGE_EDITOR"
    area.spaces.active.image = bpy.data.images.get(image_name)
    with context.temp_override(window=window, area=area, region=area.regions[-1]):
        bpy.ops.image.view_all(fit_view=True)
