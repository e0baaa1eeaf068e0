"""Join, and the preview of one transition: routes that are given, not searched for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ...animation import HUMAN_LEG
from ...animation.clip_database import SAMPLE_RATE, ClipDatabase, ContactPhases
from ...animation.pose_distance import TILE, DistanceMatrix, local_minima
from ...animation.root_space import FRONT
from ...database.library import Library, build_library
from ...database.metric import Metric, choose_cloud
from ...database.rig import RootSpaceRig
from ...database.shots import SourceClip
from ...errors import GraphError
from ...maths import signals
from ...maths.vectors import UP, Flags, Floats, Indices
from ...progress import Steps, stage
from .generated import GeneratedMotion, PlayableGraph, finish_motion, working_rate, working_seconds
from .graph import aligned
from .route import Route
from .stitching import Stitched, starting_at, stitch

# Distances, in leg lengths, that are as bad as: a second cut from a clip; a whole clip's worth cut from
# a pair, of which half is a quarter as bad; and a blend that is out of step.
CUTTING, GUTTING, OUT_OF_STEP = 0.02, 0.8, 0.1
DROPPING = 4.0  # More for cutting nearly all of that, so that the worst blend is better than a lost clip.
ENDS = round(0.5 * SAMPLE_RATE)  # Samples at each end of a clip, of which any may meet the next clip.
MIN_CLIMB = 0.15  # Leg lengths between plants. Less is no stair.
CONTEXT = 1.5 * SAMPLE_RATE  # Samples on each side of a previewed transition.


def join(
    rig: RootSpaceRig, recordings: Sequence[SourceClip], names: Sequence[str], metric: Metric, rate: float
) -> Steps[GeneratedMotion]:
    """Plays each clip once, starting where the first was recorded. Of a clip with cuts, its longest shot."""
    library = yield from stage(build_library(choose_cloud(rig, metric), recordings, metric.radius()), 0, 0.4)
    for name, problem in zip(names, library.problems, strict=True):
        if problem:
            raise GraphError(f'"{name}" cannot be joined, because {problem}')
    database, radius = library.database, metric.radius(library.database.stride)
    segments = [database.longest_segment(clip) for clip in range(len(recordings))]
    terrain = _terrain(library)
    library = replace(library, points=library.points - terrain[:, None, None] * UP)
    spans = [_once_through(database, segment) for segment in segments]
    sources, targets, squared = yield from stage(_best_chain(library, spans, names, radius), 0.4, 0.6)
    transitions = aligned(library, radius, sources, targets, squared)
    route = Route(database, radius, spans[0][0], transitions, spans[-1][-1])

    clock = _clock(route, rate)
    stitching = stitch(rig, lambda clip: recordings[clip].motion, route, clock, working_rate(rate))
    stitched = yield from stage(stitching, 0.6, 0.8)
    floor = -(database.segments[segments[0]].rise + database.clearance) * rig.size
    result = finish_motion(rig, _climbed(rig, stitched, terrain), floor, climbs=bool(terrain.any()))
    return replace(result, shortfalls=tuple(_shortfalls(route, spans, names, metric))).at_rate(rate)


def preview(playable: PlayableGraph, transition: int, rate: float) -> Steps[GeneratedMotion]:
    """Plays one transition with a little of the clips before and after it, from the armature's origin."""
    rig, graph, clips = playable.rig, playable.pruned.graph, playable.clips
    database, blend = graph.database, graph.transitions[[transition]]
    start = max(blend.source[0] - CONTEXT, database.starts[database.segment_of[blend.source[0]]])
    end = min(blend.target[0] + CONTEXT, database.starts[database.segment_of[blend.target[0]] + 1] - 1)
    route = Route(database, graph.radius, start, blend, end)
    stitched = yield from stitch(rig, clips, route, _clock(route, rate), working_rate(rate))
    stitched = starting_at(rig, stitched, rig.origin, FRONT)
    return finish_motion(rig, stitched, rig.floor).at_rate(rate)


def _once_through(database: ClipDatabase, index: int) -> range:
    """The samples of a segment, but of a cycle only the first time round."""
    segment, samples = database.segments[index], database.samples_of(index)
    return samples[: round(segment.period / segment.frame_at(1)) + 1] if segment.period else samples


def _terrain(library: Library) -> Floats:
    """(samples,): the smoothed height of the stairs under the body, and 0 in a segment that has none."""
    database, terrain = library.database, np.zeros(len(library.database))
    lowest, stands = library.points[..., 2].min(axis=1), database.is_down.any(axis=1)
    for segment, start in zip(database.segments, database.starts, strict=False):
        samples = np.arange(start, start + len(segment))
        if len(known := samples[stands[samples]]) and np.ptp(lowest[known]) > MIN_CLIMB:
            heights = np.interp(samples, known, lowest[known])
            terrain[samples] = signals.smooth(heights, segment.sway)
    return terrain


def _climbed(rig: RootSpaceRig, stitched: Stitched, terrain: Floats) -> Stitched:
    """Raises or lowers each piece of the route to the height that the one before has reached."""
    blends, mix = stitched.route.transitions, stitched.mix
    rises = np.append(0, np.cumsum(terrain[blends.source] - terrain[blends.target]))
    heights = rises[mix.outgoing.pieces] * (1 - mix.weights) + rises[mix.incoming.pieces] * mix.weights
    return replace(stitched, motion=rig.shifted(stitched.motion, np.outer(heights, UP), 0))


def _shortfalls(route: Route, spans: Sequence[range], names: Sequence[str], metric: Metric) -> Iterator[str]:
    for index in np.flatnonzero(route.transitions.roughness * HUMAN_LEG > metric.threshold).tolist():
        yield (
            f'"{names[index]}" and "{names[index + 1]}" are '
            f"{1000 * HUMAN_LEG * route.transitions.distance[index]:.0f} mm "
            "apart where they meet: put a clip between them that leads from one to the other"
        )
    for name, span, played in zip(names, spans, np.diff(route.times), strict=True):
        if (share := played / len(span)) < 0.4:
            yield f'Only {share:.0%} of "{name}" is played: use a take with more steps at its ends'


def _clock(route: Route, rate: float) -> Floats:
    """The route's clock at each working frame, up to the last whole frame of the result."""
    return working_seconds(np.floor(route.times[-1] / SAMPLE_RATE * rate + 1e-6) / rate, rate) * SAMPLE_RATE


def _options(
    distances: DistanceMatrix, rows: range, columns: range, whole: Flags
) -> tuple[Indices, Indices, Floats]:
    """Sources, targets and mean squared distances of the local minima, and of all pairs at the two ends.

    Two clips that are not alike at those ends might else meet only where one of them is cut away.
    """
    tiles = (distances.tile(row, column) for row in rows[::TILE] for column in columns[::TILE])
    found = [local_minima(tile, np.inf) for tile in tiles]
    last, first = (np.compress(whole[it], it) for it in (rows, columns))
    if len(last) and len(first):
        corner = distances.tile(last[-ENDS:][0], first[0])
        down, across = np.indices((len(last[-ENDS:]), len(first[:ENDS]))).reshape(2, -1)
        at_ends = corner.rimmed[down + 1, across + 1].astype(float)
        found.append((corner.row + down, corner.column + across, at_ends))
    sources, targets, squared = (np.concatenate(parts) for parts in zip(*found, strict=True))
    inside = (sources < rows.stop) & (targets < columns.stop)
    return sources[inside], targets[inside], np.maximum(squared[inside], 0)


def _best_chain(
    library: Library, spans: list[range], names: Sequence[str], radius: int
) -> Steps[tuple[Indices, Indices, Floats]]:
    """Chooses a transition from each span of samples to the next, by dynamic programming.

    A blend out of a cycle may reach past its span, into the cycle's repeat.
    """
    database = library.database
    whole = database.whole_windows(radius) & np.isin(np.arange(len(database)), np.concatenate(spans))
    distances = library.distances(radius, whole)
    phases, costs, arrivals, layers = ContactPhases(database, radius), np.zeros(1), np.array([-np.inf]), []
    for index, (rows, columns) in enumerate(pairwise(spans)):
        yield index / len(spans)
        sources, targets, squared = _options(distances, rows, columns, whole)
        tails, heads = rows.stop - sources, targets - columns.start
        cut = tails / len(rows) + heads / len(columns)
        loss = CUTTING * (tails + heads) / SAMPLE_RATE + GUTTING * cut**2 + DROPPING * cut**6
        own = np.sqrt(squared) + loss + OUT_OF_STEP * ~phases.agree(sources, targets)

        # The best of the earlier choices whose blend is over in time.
        order = np.argsort(arrivals, kind="stable")
        best = np.minimum.accumulate(costs[order])
        holders = np.maximum.accumulate(np.where(costs[order] == best, np.arange(len(order)), 0))
        latest = np.searchsorted(arrivals[order], sources - radius, "right") - 1
        costs, arrivals = np.where(latest >= 0, best[latest] + own, np.inf), targets + float(radius)
        if not np.isfinite(costs).any():
            raise GraphError(
                f'"{names[index]}" is too short to blend in and out of: use more of it, or shorten the window'
            )
        layers.append((sources, targets, squared, order[holders[latest]]))

    choice, chain = int(costs.argmin()), []
    for sources, targets, squared, earlier in reversed(layers):
        chain.append((sources[choice], targets[choice], squared[choice]))
        choice = earlier[choice]
    first, second, mean_squares = np.transpose(chain[::-1])
    return first.astype(int), second.astype(int), mean_squares
