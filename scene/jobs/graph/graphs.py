"""An armature's library and graph: storing them, reading them back, and telling when they are stale."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
from bpy.types import Object

from ....solvers.animation.clip_database import SAMPLE_RATE
from ....solvers.database.library import Library
from ....solvers.database.metric import Metric
from ....solvers.errors import GraphError
from ....solvers.jobs.graph.graph import Graph
from ....solvers.jobs.graph.pruning import PrunedGraph, coverages, prune, speed_range
from ...context import set_attributes
from ...fcurves.digests import numbers_digest
from ...fcurves.frames import frame_step
from ...records import FORMAT_VERSION
from ...rig.armature import read_skeleton
from ...rig.bone_roles import chosen_bones
from . import tables
from .clip_frames import banned_in, store_transition, timelines_of
from .settings import tags_of
from .sources import Source
from .stored import graph_record, name_of

MAX_LISTED, MAX_FORCED_LISTED = 300, 30


def read_metric(settings: Any) -> Metric:
    return Metric(*(getattr(settings, field.name) for field in fields(Metric)))


def add_clip(clips: Any, source: Source) -> Any:
    graph_record(source.player).version = FORMAT_VERSION
    clip = clips.add()
    source.store(clip)
    ends = np.array([curve.range()[end] for curve in source.curves for end in (0, 1)] or [0])
    clip.frame_start, clip.frame_end = round(ends.min()), round(ends.max())
    if source.frame_range:
        clip.use_range, (clip.frame_start, clip.frame_end) = True, source.frame_range
    return clip


def store_graph(
    obj: Object, sources: Sequence[Source], metric: Metric, graph: Graph, library: Library
) -> None:
    """Stores a built graph. `sources` are the listed clips that still have actions or, if none, new ones."""
    record = graph_record(obj)
    for index in reversed([index for index, clip in enumerate(record.clips) if clip.action is None]):
        record.clips.remove(index)
    for source in () if record.clips else sources:
        add_clip(record.clips, source)
    set_attributes(record.metric, vars(metric))
    for index, (clip, source) in enumerate(zip(record.clips, sources, strict=True)):
        source.store(clip)
        clip.digest, clip.gait = source.digest(), graph.database.gait_of(index)
        clip.first_frame, clip.frame_step = source.frames[0], frame_step(source.frames)
        clip.rate, clip.problem = library.rates[index], library.problems[index]
    record.pop("tables", None)  # Blender 4.5 can truncate bytes that are overwritten.
    record["tables"], record.digest, record.version = tables.to_bytes(graph), _digest(obj), FORMAT_VERSION


def staleness(obj: Object, digest_of: Callable[[Source], str] = Source.digest) -> str:
    """Describes what has changed since the graph was built. Empty if it is up to date."""
    record = graph_record(obj)
    for clip in record.clips:
        if clip.action is None:
            return f'"{name_of(clip)}" was deleted'
        if clip.digest != digest_of(Source.of(clip)):
            return f'"{name_of(clip)}" {"or its settings changed" if clip.digest else "was added"}'
    return "" if record.digest == _digest(obj) else "The library, its settings or the armature changed"


def check_built(obj: Object) -> None:
    if not graph_record(obj).digest:
        raise GraphError(
            f'"{obj.name}" has no motion graph: select it with the clips\' armatures, and press Build Graph'
        )


def read_graph(obj: Object) -> PrunedGraph:
    """Reads the stored graph, pruned by the current tags and bans. Raises if it is missing or stale."""
    check_built(obj)
    if change := staleness(obj):
        raise GraphError(f"{change} since the graph was built: press Build Graph again")
    return _pruned(obj)


def show_graph(obj: Object, pruned: PrunedGraph | None = None) -> None:
    """Brings the sidebar's lists up to date with the tags, the bans and the selected clip."""
    record = graph_record(obj)
    if not record.digest or record.digest != _digest(obj) or not all(clip.action for clip in record.clips):
        record.transitions.clear()
        return
    pruned = pruned or _pruned(obj)
    for clip, coverage in zip(record.clips, coverages(pruned, len(record.clips)), strict=True):
        clip.kept, clip.note = coverage.kept, clip.problem or coverage.note
    record.usable = len(pruned.within(pruned.usable))
    record.seconds = len(pruned.database) / SAMPLE_RATE
    record.kept = np.array([clip.kept for clip in record.clips])[pruned.database.clip_of].mean()
    record.slowest, record.fastest = speed_range(pruned)

    transitions = pruned.graph.transitions
    numbers = np.union1d(pruned.within(pruned.usable, forced_too=True), np.flatnonzero(~pruned.allowed))
    if record.only_active:
        numbers = numbers[pruned.database.clip_of[transitions.source[numbers]] == record.clips_index]
    # Forced ones would fill the list, and only the nearest of them are ever taken.
    forced = numbers[(pruned.graph.forced & pruned.allowed)[numbers]]
    numbers = np.setdiff1d(numbers, forced[np.argsort(transitions.distance[forced])[MAX_FORCED_LISTED:]])
    # Worst first, but a ban must always be there to be lifted.
    chosen = numbers[np.lexsort((-transitions.distance[numbers], pruned.allowed[numbers]))][:MAX_LISTED]
    record.transitions.clear()
    for number in chosen[np.lexsort((chosen, -transitions.distance[chosen]))].tolist():
        store_transition(record.transitions.add(), record, pruned, number)


def _pruned(obj: Object) -> PrunedGraph:
    record = graph_record(obj)
    graph = tables.from_bytes(record["tables"])
    banned = banned_in(graph, timelines_of(record), record.bans)
    return prune(graph, [tags_of(clip) for clip in record.clips], banned)


def _digest(obj: Object) -> str:
    record, skeleton = graph_record(obj), read_skeleton(obj)
    legs = chosen_bones(obj)
    # A stored graph's digest holds the metric's repr, and so its class's and its fields' names.
    words = repr(([clip.digest for clip in record.clips], read_metric(record.metric), skeleton.names, legs))
    return numbers_digest(words, skeleton.rest_heads, skeleton.rest_axes)
