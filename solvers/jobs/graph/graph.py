"""A motion graph: a clip database, and transitions between samples that are alike and in step."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from scipy import ndimage

from ...animation import HUMAN_LEG
from ...animation.clip_database import GAITS, SAMPLE_RATE, ClipDatabase, ContactPhases
from ...animation.pose_distance import TILE, best_alignment, local_minima
from ...database.library import Library, build_library
from ...database.metric import Metric, PointCloud
from ...database.shots import SourceClip
from ...errors import GraphError
from ...maths.vectors import Flags, Floats, Indices, Planar, to_plane
from ...progress import Steps, stage

MAX_PER_SAMPLE = 8  # Pairs kept for each sample, so that a graph grows only as fast as its library.
WALKING_LIMBS = 1.1  # The RMS speed of the joints about the body in a walk, in leg lengths a second.
MAX_TOLERANCE = 1.6
FORCING = 5.0  # How many times the threshold is allowed out of standing. Beyond that, it sits or lies.
STANDING = sum(GAITS.values()) + 1  # As a gait. With it, each pair of gaits still has a sum of its own.
PAIRS_AT_ONCE = 500_000


@dataclass(frozen=True, eq=False)
class Transitions:
    """Blends around the samples `source` and `target`, at an RMS `distance`. All are (transitions,).

    `roughness` is the distance less what lively motion hides of it. Being out of step adds the threshold. The
    target's segment is yawed about the origin by `yaw`, then shifted, to meet the source's.
    """

    source: Indices
    target: Indices
    distance: Floats
    roughness: Floats
    yaw: Floats
    shift: Planar

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, which: Any) -> "Transitions":
        return Transitions(*(getattr(self, field.name)[which] for field in fields(self)))

    def both_ways(self) -> "Transitions":
        """The transitions and their reverses, in the order of their sources."""
        undone = -self.yaw, -self.shift * np.exp(-1j * self.yaw)
        back = (self.target, self.source, self.distance, self.roughness, *undone)
        columns: list[Any] = [np.append(*pair) for pair in zip(vars(self).values(), back, strict=True)]
        both = Transitions(*columns)
        return both[np.lexsort((both.target, both.source))]


@dataclass(frozen=True, eq=False)
class Graph:
    """A motion graph. A blend runs from `radius` samples before its source to as many after its target."""

    database: ClipDatabase
    transitions: Transitions
    radius: int
    threshold: float

    @property
    def forced(self) -> Flags:
        """The transitions between gaits that are over the threshold. They are used only on request."""
        return self.transitions.roughness > self.threshold


def build_graph(
    cloud: PointCloud, recordings: Sequence[SourceClip], names: Sequence[str], metric: Metric
) -> Steps[tuple[Graph, Library]]:
    """Builds the graph with all transitions that the metric allows. `pruning.prune` chooses among them."""
    library = yield from stage(build_library(cloud, recordings, metric.radius()), 0, 0.4)
    if not library.database.segments:
        raise GraphError(f'No clip can be used. "{names[0]}" cannot, because {library.problems[0]}')
    radius, threshold = metric.radius(library.database.stride), metric.threshold / HUMAN_LEG
    transitions = yield from stage(find_transitions(library, radius, threshold), 0.4, 1)
    return Graph(library.database, transitions, radius, threshold), library


def find_transitions(library: Library, radius: int, threshold: float) -> Steps[Transitions]:
    """The local minima of the distance that are under the threshold and in step, in both directions.

    Few libraries have clips that set off, stop and break into a run. So between two gaits, of which standing
    is one, rougher transitions are kept too. They are `Graph.forced`.
    """
    database = library.database
    distances = library.distances(radius)
    phases, tolerance = ContactPhases(database, radius), _tolerance(library, radius)
    gaits = np.where(database.standing, STANDING, database.gaits)
    found: list[Floats] = []
    waiting = 0
    for tile in distances.tiles():
        yield distances.share_done(tile)
        samples = np.r_[tile.row : tile.row + TILE, tile.column : tile.column + TILE].clip(max=len(gaits) - 1)
        is_mixed = np.count_nonzero(np.unique(gaits[samples])) > 1
        limit = np.inf if is_mixed else (tolerance[samples].max() * threshold) ** 2
        first, second, squared = local_minima(tile, limit)
        excess = squared / (threshold**2 * tolerance[first] * tolerance[second])
        changes = (gaits[first] != gaits[second]) & (gaits[first] * gaits[second] > 0)
        max_excess = np.where(database.standing[first] | database.standing[second], FORCING**2, np.inf)
        # A jump within one window would only skip or repeat a few frames.
        near = (excess < np.where(changes, max_excess, 1)) & (second - first > 2 * radius)
        first, second, squared, changes = first[near], second[near], squared[near], changes[near]
        smooth = (excess[near] < 1) & phases.agree(first, second)
        kinds = np.where(smooth, 0, gaits[first] + gaits[second])
        fit = smooth | changes & phases.nest(first, second)
        found.append(np.column_stack([first, second, squared, kinds])[fit])
        if (waiting := waiting + len(found[-1])) > PAIRS_AT_ONCE:
            found, waiting = [_best_of_each(np.concatenate(found))], 0
    first, second, squared, _ = _best_of_each(np.concatenate(found)).T
    chosen = aligned(library, radius, first.astype(int), second.astype(int), squared)
    out_of_step = ~phases.agree(chosen.source, chosen.target)
    return replace(chosen, roughness=chosen.roughness + threshold * out_of_step).both_ways()


def aligned(
    library: Library, radius: int, sources: Indices, targets: Indices, squared: Floats
) -> Transitions:
    """Aligned transitions between pairs of samples, whose windows are at the mean `squared` distances."""
    yaws, shifts = np.zeros(len(sources)), np.zeros(len(sources), complex)
    positions, weights = to_plane(library.points), library.weights
    for start in range(0, len(sources), 2000):  # Each takes a whole window of clouds.
        some = slice(start, start + 2000)
        yaws[some], shifts[some] = best_alignment(positions, weights, sources[some], targets[some], radius)
    distance, tolerance = np.sqrt(np.maximum(squared, 0)), _tolerance(library, radius)
    roughness = distance / np.sqrt(tolerance[sources] * tolerance[targets])
    return Transitions(sources, targets, distance, roughness, yaws, shifts)


def _tolerance(library: Library, radius: int) -> Floats:
    """(samples,), from 1: how much farther apart than in a walk two livelier poses may be."""
    poses = library.points - np.einsum("spi,p->si", library.points, library.weights)[:, None]
    steps = np.square(np.diff(poses, axis=0, append=poses[-1:])).sum(axis=2) @ library.weights
    steps[library.database.starts[1:] - 1] = 0
    speeds = np.sqrt(np.maximum(ndimage.uniform_filter1d(steps, 2 * radius + 1), 0)) * SAMPLE_RATE
    return np.asarray(np.clip(speeds / WALKING_LIMBS, 1, MAX_TOLERANCE))


def _best_of_each(pairs: Floats) -> Floats:
    """The rows that are among the nearest of their kind for either of their samples.

    A row has two samples, their squared distance, and a kind: 0, or the sum of two gaits if it is forced.
    """
    pairs = pairs[np.argsort(pairs[:, 2], kind="stable")]
    samples = (pairs[:, :2] * 2 * STANDING + pairs[:, 3:]).astype(np.int32).ravel()
    order = np.argsort(samples, kind="stable")
    ranks = np.empty(len(samples), int)
    ranks[order] = np.arange(len(samples)) - np.searchsorted(samples[order], samples[order])
    # A forced one is seldom used, so it must be among the nearest for both.
    rank = np.where(pairs[:, 3], np.maximum(ranks[::2], ranks[1::2]), np.minimum(ranks[::2], ranks[1::2]))
    return np.asarray(pairs[rank < MAX_PER_SAMPLE])
