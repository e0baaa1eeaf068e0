"""Maps graph samples to and from action frames. Bans and results store frames, to outlast a rebuild."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Action

from ....solvers.animation import HUMAN_LEG
from ....solvers.jobs.graph.graph import Graph
from ....solvers.jobs.graph.pruning import PrunedGraph
from ....solvers.maths.vectors import Indices

BAN_REACH = 2.5  # Samples by which a transition may move, in another build, and still be the same.


class Timeline(NamedTuple):
    """A clip's action and slot, its first frame, and the step to each next one."""

    action: Action
    slot: str
    first: float
    step: float


class ClipFrame(NamedTuple):
    """A frame of a clip, with the same fields as a stored `Moment`."""

    action: Action
    slot: str
    mirrored: bool
    frame: float

    @classmethod
    def like(cls, moment: Any, frame: float) -> "ClipFrame":
        return cls(moment.action, moment.slot, moment.mirrored, frame)


def timelines_of(record: Any) -> list[Timeline]:
    return [Timeline(clip.action, clip.slot, clip.first_frame, clip.frame_step) for clip in record.clips]


def samples_at(graph: Graph, timelines: Sequence[Timeline], shown: ClipFrame) -> list[float]:
    """The graph samples that show a frame: several, if its action is in the library more than once."""
    found = (
        graph.database.sample_at(clip, shown.mirrored, (shown.frame - timeline.first) / timeline.step)
        for clip, timeline in enumerate(timelines)
        if (timeline.action, timeline.slot) == (shown.action, shown.slot)
    )
    return [sample for sample in found if sample is not None]


def transitions_between(
    graph: Graph, timelines: Sequence[Timeline], source: ClipFrame, target: ClipFrame
) -> Indices:
    """The indices of the transitions near these two frames, the nearest first."""
    gaps = [
        np.abs(ends[:, None] - np.array(samples_at(graph, timelines, shown))).min(axis=1, initial=np.inf)
        for shown, ends in ((source, graph.transitions.source), (target, graph.transitions.target))
    ]
    near = np.flatnonzero(np.maximum(*gaps) < BAN_REACH)
    return near.take(np.argsort((gaps[0] + gaps[1])[near]))


def banned_in(graph: Graph, timelines: Sequence[Timeline], bans: Any) -> Indices:
    """The indices of the transitions that these stored `bans` refer to."""
    found = (transitions_between(graph, timelines, ban.source, ban.target) for ban in bans)
    return np.array([number for numbers in found for number in numbers], int)


def set_ban(record: Any, pruned: PrunedGraph, number: int, banned: bool) -> None:
    for index in reversed(range(len(record.bans))):
        if number in banned_in(pruned.graph, timelines_of(record), [record.bans[index]]):
            record.bans.remove(index)
    if banned:
        store_transition(record.bans.add(), record, pruned, number)


def store_transition(stored: Any, record: Any, pruned: PrunedGraph, number: int) -> None:
    """Fills a `StoredTransition` with the clips, frames and distance of the transition `number`."""
    database, transition = pruned.database, pruned.graph.transitions[number]
    for moment, sample in ((stored.source, int(transition.source)), (stored.target, int(transition.target))):
        segment = database.segments[database.segment_of[sample]]
        clip = record.clips[segment.clip]
        moment.name, moment.action, moment.mirrored = clip.action.name, clip.action, segment.mirrored
        moment.slot = clip.slot
        moment.frame = clip.first_frame + clip.frame_step * database.source_frame(sample)
    stored.name = f"{stored.source.name} {stored.target.name}"  # For the list's own filter.
    stored.number, stored.distance = number, HUMAN_LEG * transition.distance
    stored.banned = not pruned.allowed[number]
