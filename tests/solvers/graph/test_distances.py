import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, optimize

from support import libraries
from surefoot.solvers.animation.clip_database import FOOTFALL_SLACK
from surefoot.solvers.animation.pose_distance import TILE, DistanceMatrix, best_alignment, local_minima
from surefoot.solvers.database.metric import Metric, choose_cloud
from surefoot.solvers.database.shots import SourceClip
from surefoot.solvers.jobs.graph import graph as finding


def clouds(seed, samples, points=6):
    """A cloud that wanders and changes shape, and its weights."""
    random = np.random.default_rng(seed)
    path = np.cumsum(random.normal(0, 0.05, (samples, 1, 3)), axis=0)
    weights = random.uniform(0.1, 1, points)
    return path + random.normal(0, 0.3, (samples, points, 3)), weights / weights.sum()


def residual(a, b, weights, turn, x, y):
    moved = b @ [[np.cos(turn), np.sin(turn), 0], [-np.sin(turn), np.cos(turn), 0], [0, 0, 1]] + (x, y, 0)
    return (np.square(a - moved).sum(axis=-1) @ weights).mean()


def direct(a, b, weights):
    """The definition, by a numerical search over the turn."""

    def at(turn):
        turned = (b[..., 0] + 1j * b[..., 1]) * np.exp(1j * turn)
        shift = ((a[..., 0] + 1j * a[..., 1] - turned) @ weights).mean()
        return residual(a, b, weights, turn, shift.real, shift.imag)

    start = min(np.linspace(-np.pi, np.pi, 13), key=at)
    return optimize.minimize_scalar(at, bounds=(start - 0.6, start + 0.6), options={"xatol": 1e-8}).fun


def matrix(distances):
    whole = np.zeros((distances.count,) * 2)
    for row, column, rimmed in distances.tiles():
        block = rimmed[1:-1, 1:-1]
        whole[row : row + len(block), column : column + block.shape[1]] = block
    return np.triu(whole) + np.triu(whole, 1).T


@given(st.integers(0, 1000), st.integers(1, 9), st.sampled_from([0, 10, 10_000]))
def test_the_fast_distance_is_the_direct_one_however_far_from_the_origin(seed, radius, away):
    points, weights = clouds(seed, TILE + 40)
    points[len(points) // 2 :] += (away, -away / 3, 0)
    fast = matrix(
        DistanceMatrix(points + np.array([away, 0, 0]), weights, np.ones(len(points), bool), radius)
    )
    halves = [(radius, len(points) // 2 - radius), (len(points) // 2 + radius, len(points) - radius)]
    random = np.random.default_rng(seed)
    pairs = [(random.integers(*a), random.integers(*b)) for a in halves for b in halves]
    for i, j in [*pairs, (TILE - 1, TILE), (radius, radius)]:
        a, b = (points[middle - radius : middle + radius + 1] for middle in (i, j))
        assert fast[i, j] == pytest.approx(direct(a, b, weights), abs=2e-6)


def test_a_turned_and_shifted_copy_is_at_no_distance_and_is_aligned_exactly():
    points, weights = clouds(1, 30)
    places = points[..., 0] + 1j * points[..., 1]
    places = np.concatenate([places, places * np.exp(2j) + 500])
    both = np.dstack([places.real, places.imag, np.tile(points[..., 2], (2, 1))])
    assert matrix(DistanceMatrix(both, weights, np.ones(60, bool), 4))[10, 40] < 1e-6
    (turn,), (shift,) = best_alignment(places, weights, np.array([10]), np.array([40]), 4)
    assert places[30:] * np.exp(1j * turn) + shift == pytest.approx(places[:30])


def test_local_minima_are_those_of_the_whole_matrix_also_at_the_edges_of_tiles():
    points, weights = clouds(2, 2 * TILE + 7)
    whole = np.random.default_rng(0).random(len(points)) > 0.1
    distances = DistanceMatrix(points, weights, whole, 2)
    full, most = matrix(distances), 0.5
    assert np.isinf(full[~whole]).all()
    expected = np.triu(
        (full == ndimage.minimum_filter(full, 3, mode="constant", cval=np.inf)) & (full < most), 3
    )
    found = np.zeros_like(expected)
    for tile in distances.tiles():
        found[local_minima(tile, most)[:2]] = True
    assert expected.sum() > 1000 and (np.triu(found, 3) == expected).all()


def test_transitions_are_close_in_step_and_aligned_both_ways():
    rig, pruned, _, library = libraries.built(*libraries.WALKS)
    graph, weights = pruned.graph, choose_cloud(rig, Metric()).weights
    assert len(graph.transitions) > 100 and graph.transitions.roughness.max() < 0.08 / 0.85
    window, down = np.arange(-graph.radius, graph.radius + 1), graph.database.is_down
    for it in (graph.transitions[index] for index in range(0, len(graph.transitions), 7)):
        a, b = library.points[it.source + window], library.points[it.target + window]
        assert np.sqrt(residual(a, b, weights, it.yaw, it.shift.real, it.shift.imag)) == pytest.approx(
            it.distance, abs=1e-3
        )
        assert (down[it.source + window] != down[it.target + window]).sum(axis=0).max() <= 2 * FOOTFALL_SLACK


def test_like_poses_with_other_feet_down_are_no_transition():
    motion, contacts = libraries.sample_walk(libraries.GAITS["straight"])
    swapped = type(contacts)(contacts.points, contacts.planted[:, [2, 3, 0, 1]])
    for other, are_linked in ((contacts, True), (swapped, False)):
        graph = libraries.build([SourceClip(motion, contacts), SourceClip(motion, other)]).pruned.graph
        clips = graph.database.clip_of
        assert (clips[graph.transitions.source] != clips[graph.transitions.target]).any() == are_linked


def test_a_part_with_no_weight_has_no_say():
    walk = libraries.clip("straight")
    rotations = walk.rotations.copy()
    rotations[:, walk.skeleton.index("LeftArm")] = (0, 1, 0, 0)
    recordings = [SourceClip(walk), SourceClip(libraries.replace(walk, rotations=rotations))]
    for arms, are_linked in ((0, True), (2, False)):
        graph = libraries.build(recordings, metric=Metric(arms=arms)).pruned.graph
        clips = graph.database.clip_of
        assert (clips[graph.transitions.source] != clips[graph.transitions.target]).any() == are_linked


def test_transitions_grow_only_as_fast_as_the_library(monkeypatch):
    recordings = [
        SourceClip(libraries.sample_walk(libraries.Gait(8, 30, 1.2 + 0.003 * n))[0]) for n in range(12)
    ]
    graph = libraries.build(recordings).pruned.graph
    assert 0 < len(graph.transitions) <= 2 * finding.MAX_PER_SAMPLE * len(graph.database)
    monkeypatch.setattr(finding, "PAIRS_AT_ONCE", 500)
    thinned_early = libraries.build(recordings).pruned.graph.transitions
    assert np.array_equal(thinned_early.target, graph.transitions.target)
