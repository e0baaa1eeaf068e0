"""Which frames of which clip each stretch of a result shows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from bpy.types import Action

from ....solvers.animation.limb import HUMAN_LEG
from ....solvers.jobs.graph.performance import Performance
from ....solvers.jobs.graph.route import Route
from ....solvers.maths.vectors import Floats
from ...fcurves.frames import frame_step
from ...records import FORMAT_VERSION
from .moments import MomentReference
from .other_curves import Cue
from .sources import Source
from .stored import route_record


@dataclass(frozen=True)
class Stretch:
    """A run of a result's frames that comes from one clip. See `StoredStretch` for the fields."""

    source: MomentReference
    source_last: float
    first: float
    last: float
    alone_first: float = 0
    alone_last: float = 0
    distance: float = 0


def stretches_of(performance: Performance, sources: Sequence[Source], frames: Floats) -> list[Stretch]:
    route, (pieces, samples), stretches = performance.route, performance.mix.cut, []
    for piece in np.unique(pieces).tolist():
        strip, own = route.strips[piece], frames[pieces == piece]
        source, shown = _source_frames(route, strip, samples[pieces == piece], sources)
        alone = own[performance.mix.weights[pieces == piece] == 0]
        stretch = Stretch(
            source=MomentReference(
                source.action, source.slot, route.database.strips[strip].mirrored, shown[0]
            ),
            source_last=shown[-1],
            first=own[0],
            last=own[-1],
            alone_first=alone.min(initial=own[-1] + 1),
            alone_last=alone.max(initial=own[0] - 1),
            distance=HUMAN_LEG * route.transitions.distance[piece - 1] if piece else 0,
        )
        stretches.append(stretch)
    return stretches


def cues_of(performance: Performance, sources: Sequence[Source], offset: int) -> list[Cue]:
    """A cue for each strip on each side of the blends, starting `offset` frames into the result."""
    route, mix, cues = performance.route, performance.mix, []
    for track, weights in ((mix.outgoing, 1 - mix.weights), (mix.incoming, mix.weights)):
        strips = route.strips[track.pieces]
        for strip in np.unique(strips):
            places = np.flatnonzero(strips == strip)
            source, frames = _source_frames(route, strip, track.samples[places], sources, wrapped=True)
            cues.append(Cue(source.curves, places + offset, frames, weights[places]))
    return cues


def continuing(action: Action, stretches: list[Stretch]) -> list[Stretch]:
    """Appends stretches to an earlier result's, merging its last with the first of these."""
    first, *later = stretches
    *earlier, last = (
        Stretch(
            MomentReference.like(it.source, it.source.frame),
            it.source_last,
            it.first,
            it.last,
            it.alone_first,
            it.alone_last,
            it.distance,
        )
        for it in route_record(action).stretches
        if it.first <= first.first
    )
    return [
        *earlier,
        replace(last, source_last=first.source_last, last=first.last, alone_last=first.alone_last),
        *later,
    ]


def store_stretches(action: Action, job: str, stretches: Sequence[Stretch]) -> None:
    record = route_record(action)
    record.version, record.job, record.title, record.shortfalls = FORMAT_VERSION, job, "", ""
    record.stretches.clear()
    for stretch in stretches:
        stored = record.stretches.add()
        for owner, fields in ((stored, vars(stretch)), (stored.source, stretch.source._asdict())):
            for name in fields.keys() - {"source"}:
                setattr(owner, name, fields[name])
        stored.name = stored.source.name = stretch.source.action.name if stretch.source.action else ""


def _source_frames(
    route: Route, index: int, samples: Floats, sources: Sequence[Source], wrapped: bool = False
) -> tuple[Source, Floats]:
    """Maps a strip's samples to its source's frames. A cycle counts on past its end, unless `wrapped`."""
    strip = route.database.strips[index]
    source, frames = sources[strip.clip], strip.frame_at(samples - route.database.starts[index])
    frames = frames % strip.period if wrapped and strip.period else frames
    return source, source.frames[0] + frame_step(source.frames) * (strip.start + frames)
