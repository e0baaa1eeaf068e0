"""Which frames of which clip each stretch of a result shows."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from bpy.types import Action

from ....solvers.animation import HUMAN_LEG
from ....solvers.jobs.graph.generated import GeneratedMotion
from ....solvers.jobs.graph.route import Route
from ....solvers.maths.vectors import Floats
from ...context import set_attributes
from ...fcurves.frames import frame_step
from ...records import FORMAT_VERSION
from .clip_frames import ClipFrame
from .other_curves import Cue
from .sources import Source
from .stored import route_record


@dataclass(frozen=True)
class Stretch:
    """A run of a result's frames that comes from one clip. See `StoredStretch` for the fields."""

    source: ClipFrame
    source_last: float
    first: float
    last: float
    alone_first: float = 0
    alone_last: float = 0
    distance: float = 0

    @classmethod
    def of(cls, stored: Any) -> "Stretch":
        numbers = (getattr(stored, field.name) for field in fields(cls)[1:])
        return cls(ClipFrame.like(stored.source, stored.source.frame), *numbers)


def stretches_of(result: GeneratedMotion, sources: Sequence[Source], frames: Floats) -> list[Stretch]:
    """A stretch for each piece of the route, in a result that is keyed on `frames`."""
    route, (pieces, samples), stretches = result.route, result.mix.cut, []
    for piece in np.unique(pieces).tolist():
        segment, own = route.segments[piece], frames[pieces == piece]
        source, shown = _source_frames(route, segment, samples[pieces == piece], sources)
        alone = own[result.mix.weights[pieces == piece] == 0]
        mirrored = route.database.segments[segment].mirrored
        stretch = Stretch(
            source=ClipFrame(source.action, source.slot, mirrored, shown[0]),
            source_last=shown[-1],
            first=own[0],
            last=own[-1],
            alone_first=alone.min(initial=own[-1] + 1),
            alone_last=alone.max(initial=own[0] - 1),
            distance=HUMAN_LEG * route.transitions.distance[piece - 1] if piece else 0,
        )
        stretches.append(stretch)
    return stretches


def cues_of(result: GeneratedMotion, sources: Sequence[Source], offset: int) -> list[Cue]:
    """A cue for each segment on each side of the blends, starting `offset` frames into the result."""
    route, mix, cues = result.route, result.mix, []
    for track, weights in ((mix.outgoing, 1 - mix.weights), (mix.incoming, mix.weights)):
        segments = route.segments[track.pieces]
        for segment in np.unique(segments):
            indices = np.flatnonzero(segments == segment)
            source, frames = _source_frames(route, segment, track.samples[indices], sources, wrapped=True)
            cues.append(Cue(source.curves, indices + offset, frames, weights[indices]))
    return cues


def continuing(action: Action, stretches: list[Stretch]) -> list[Stretch]:
    """Appends stretches to an earlier result's, merging its last with the first of these."""
    first, *later = stretches
    *earlier, last = (Stretch.of(it) for it in route_record(action).stretches if it.first <= first.first)
    merged = replace(last, source_last=first.source_last, last=first.last, alone_last=first.alone_last)
    return [*earlier, merged, *later]


def store_stretches(action: Action, job: str, stretches: Sequence[Stretch]) -> None:
    record = route_record(action)
    record.version, record.job, record.title, record.shortfalls = FORMAT_VERSION, job, "", ""
    record.stretches.clear()
    for stretch in stretches:
        stored = record.stretches.add()
        set_attributes(stored, vars(stretch), skip="source")
        set_attributes(stored.source, stretch.source._asdict())
        stored.name = stored.source.name = stretch.source.action.name if stretch.source.action else ""


def _source_frames(
    route: Route, index: int, samples: Floats, sources: Sequence[Source], wrapped: bool = False
) -> tuple[Source, Floats]:
    """Maps a segment's samples to its source's frames. A cycle counts on past its end, unless `wrapped`."""
    segment = route.database.segments[index]
    source, frames = sources[segment.clip], segment.frame_at(samples - route.database.starts[index])
    frames = frames % segment.period if wrapped and segment.period else frames
    return source, source.frames[0] + frame_step(source.frames) * (segment.start + frames)
