"""Random Walk: plays the graph with random transitions."""

from dataclasses import replace

import numpy as np

from ...animation.clip_database import RESTING, SAMPLE_RATE
from ...animation.root_space import FRONT
from ...maths.vectors import Flags
from ...progress import Steps, stage
from .generated import GeneratedMotion, PlayableGraph, finish_motion, working_rate, working_seconds
from .pruning import PrunedGraph
from .route import NoRouteError, Route
from .settings import RandomWalkSettings
from .stitching import starting_at, stitch

GOOD_BLEND = 0.05  # Leg lengths. One this rough is chosen a third as often as a perfect one.
DWELL, BOREDOM, PATIENCE = 1.5, 2.0, 2.0  # Seconds: in one clip, of a clip already seen, and of standing.
MAX_BOREDOM = 4.0  # However long the walk, novelty never outweighs the roughest blend by much.
FARTHEST = 10.0  # Seconds ahead in a clip at which a transition can be chosen, if there is any nearer.
ON_THE_SPOT = "It stays on the spot: add clips that travel, or choose a tag"


def random_walk(
    graph: PlayableGraph,
    settings: RandomWalkSettings,
    rate: float,
    start: tuple[float, complex, complex] | None = None,
) -> Steps[GeneratedMotion]:
    """Plays a random route from the armature's origin, or from `start`: a sample, position and heading.

    The position is in leg lengths.
    """
    rig, pruned, clips = graph
    seconds = working_seconds(settings.seconds, rate)
    component, random = pruned.component_of(settings.tag), np.random.default_rng(settings.seed)
    moving = component & (pruned.database.speed > RESTING)
    first = float(random.choice(np.flatnonzero(moving if moving.any() else component)))
    sample, position, heading = start or (first, rig.origin, FRONT)
    route = _wander(pruned, component, sample, seconds[-1] * SAMPLE_RATE, random)
    stitched = yield from stage(stitch(rig, clips, route, seconds * SAMPLE_RATE, working_rate(rate)), 0, 0.7)
    yield 0.7
    result = finish_motion(rig, starting_at(rig, stitched, position, heading), rig.floor)
    idle = () if moving.any() or settings.tag else (ON_THE_SPOT,)
    return replace(result, shortfalls=idle).at_rate(rate).checked()


def _wander(
    pruned: PrunedGraph, component: Flags, start: float, samples: float, random: np.random.Generator
) -> Route:
    """A random route that prefers good blends, the clips played least, and little standing."""
    graph, database = pruned.graph, pruned.database
    edges = pruned.within(component)
    transitions, radius = graph.transitions[edges], graph.radius
    standing = np.cumsum(database.speed < RESTING) / SAMPLE_RATE
    shown, taken = np.zeros(database.clip_of.max() + 1), np.zeros(0, int)
    middle, free, left = start, start, samples  # It entered this piece at one, and may leave from the other.
    while True:
        segment_end = database.starts[database.segment_of[int(middle)] + 1]
        first, last = np.searchsorted(transitions.source, [free + radius, segment_end])
        if first == last:
            raise NoRouteError("Nothing leads on from this moment: choose an earlier frame")
        last = np.searchsorted(transitions.source[:last], transitions.source[first] + FARTHEST * SAMPLE_RATE)
        options = transitions[first:last]
        played, targets = options.source - middle, database.clip_of[options.target]
        scores = (
            np.log(np.minimum(played / SAMPLE_RATE, DWELL)) * 2
            - (options.roughness / GOOD_BLEND) ** 2
            - np.minimum((shown[targets] - shown[targets].min()) / BOREDOM, MAX_BOREDOM)
            - np.log(np.bincount(targets)[targets])  # Else a clip with many ways in would win by numbers.
            - (standing[options.source] - standing[int(middle)]) / PATIENCE
        )
        choice = int((scores + random.gumbel(size=len(scores))).argmax())
        if played[choice] - radius >= left:
            return Route(database, radius, start, graph.transitions[taken], middle + left)
        taken = np.append(taken, edges[first + choice])
        shown[database.clip_of[int(middle)]] += played[choice] / SAMPLE_RATE
        middle, left = options.target[choice], left - played[choice]
        free = middle + radius
        if left <= radius:  # It ends within this blend.
            return Route(database, radius, start, graph.transitions[taken], free)
