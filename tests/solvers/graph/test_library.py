from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from support import figures, libraries
from support.libraries import build, built, clip, rig_of
from surefoot.solvers.animation import Motion, forward_kinematics, moved, posed
from surefoot.solvers.animation.root_space import RootSpace
from surefoot.solvers.database import library as preparing
from surefoot.solvers.database.metric import Metric, choose_cloud
from surefoot.solvers.database.shots import SourceClip
from surefoot.solvers.errors import GraphError
from surefoot.solvers.jobs.graph.graph import Graph
from surefoot.solvers.jobs.graph.pruning import coverages, prune
from surefoot.solvers.sample_walk import LEGS, Gait

ROOTED = [("Root", None, "Hips", 0)]
FORMS = {
    "as it is": lambda walk: walk,
    "another rest pose": lambda walk: figures.rebuilt(walk, rest_from=20),
    "a root bone": lambda walk: figures.rebuilt(walk, insert=ROOTED),
    "travel on the object": lambda walk: moved(
        walk, 0, -(path := forward_kinematics(walk).heads[:, 0])
    ).carried(path),
}


def heads(motion, names):
    return forward_kinematics(motion).heads[:, [motion.skeleton.index(name) for name in names]]


@pytest.mark.parametrize("source", FORMS)
@pytest.mark.parametrize("target", ["as it is", "another rest pose", "a root bone"])
def test_a_clip_in_any_form_plays_the_same_on_an_armature_in_any_form(source, target):
    walk = clip("left")
    rig = rig_of(FORMS[target](walk))
    tumbled = Rotation.from_euler("xz", (np.pi / 2, 1)).as_matrix()
    rig = RootSpace(
        figures.placed(rig.pose, 0.01 * tumbled).carried(np.array([[1.0, 2, 3]])), LEGS, rig.pelvis
    )
    recorded = figures.placed(FORMS[source](walk), 17 * np.eye(3))
    assert not rig.mismatch(recorded.skeleton)
    loose = rig.to_root_space(recorded)
    played = rig.from_root_space(loose, rig.still_in(loose))
    assert heads(played, walk.skeleton.names) == pytest.approx(
        0.01 * heads(walk, walk.skeleton.names), abs=1e-9
    )


@given(st.integers(0, 1000))
def test_a_clip_with_other_bone_axes_turns_the_bones_as_the_armatures_own_would(seed):
    walk, turn = clip("left")[:20], Rotation.random(random_state=seed).as_matrix()
    other, pose = figures.restyled(walk.skeleton, seed, turn, 3), forward_kinematics(walk)
    axes = pose.axes @ (walk.skeleton.rest_axes.swapaxes(1, 2) @ turn.T @ other.rest_axes)
    recorded = posed(
        Motion.at_rest(other, 20, 60), {0: 3 * pose.heads[:, 0]}, dict(enumerate(axes.swapaxes(0, 1)))
    )
    rig = rig_of(walk)
    assert not rig.mismatch(other)
    played = forward_kinematics(rig.from_root_space(rig.to_root_space(recorded), ()))
    assert np.abs(played.heads - pose.heads).max() < 1e-8 and np.abs(played.axes - pose.axes).max() < 1e-8


@pytest.mark.parametrize(
    ("frames", "turn", "treadmill"), [(66, 0, 0), (67, 0.5, 0), (66, 0, 1.09), (67, 0, 1.09)]
)
def test_a_clip_that_is_one_cycle_plays_on_and_leads_into_itself(frames, turn, treadmill):
    walk = libraries.sample_walk(Gait(turn=turn))[0][66:]
    cycle = walk[:frames].carried(np.outer(walk.seconds[:frames], (0, treadmill, 0)))
    rig, pruned, _, library = build([SourceClip(cycle, stated_rate=60)])
    truth = heads(walk[:133:2], choose_cloud(rig, Metric()).bones) / 0.85
    assert np.abs(library.points - truth).max() < 0.03 and pruned.main.sum() > 20


def test_another_skeleton_is_named_and_left_out():
    walk = clip("straight")
    longer = walk.skeleton.rest_heads.copy()
    longer[walk.skeleton.index("LeftHand"), 2] -= 0.04
    others = {
        "LeftHand": replace(walk, skeleton=replace(walk.skeleton, rest_heads=longer)),
        "Head": figures.rebuilt(walk, drop=["Head"]),
        "LeftLeg": figures.rebuilt(walk, insert=[("Twist", "LeftUpLeg", "LeftLeg", 0.5)]),
    }
    library = build([SourceClip(walk), *map(SourceClip, others.values())]).library
    assert [segment.clip for segment in library.database.segments] == [0]
    for bone, problem in zip(others, library.problems[1:], strict=True):
        assert "another skeleton" in problem and bone in problem


def test_t_poses_rates_floors_and_treadmills_make_no_difference():
    walk, contacts = libraries.sample_walk(libraries.GAITS["straight"])
    fast = libraries.sample_walk(replace(libraries.GAITS["straight"], rate=120))[0]
    treadmill = np.outer(walk.seconds, (0, 1.2 / 1.1, 0))
    recordings = [
        SourceClip(walk),
        SourceClip(libraries.with_t_pose(walk)),
        SourceClip(replace(fast, rate=24)),
        SourceClip(replace(walk, rate=24), stated_rate=60),
        SourceClip(walk.carried(np.tile((0, 0, 3.0), (len(walk), 1)))),
        SourceClip(walk.carried(treadmill), contacts),
    ]
    library = build(recordings).library
    assert library.rates == [60, 60, 120, 60, 60, 60]
    assert [segment.start for segment in library.database.segments] == [0, 1, 0, 0, 0, 0]
    first, *others = np.split(library.points, len(recordings))
    for points in others:
        assert np.abs(points - first).max() < 0.03


def test_a_mirrored_strip_is_what_plays():
    rig, pruned, clips, library = built("left", mirror=True)
    own, image = pruned.graph.database.segments
    turning = [np.angle(segment.facing[-1] / segment.facing[-20]) for segment in (own, image)]
    assert turning[0] > 0.3 and turning[1] == pytest.approx(-turning[0])
    assert np.array_equal(image.planted, own.planted[:, ::-1])
    played = (
        heads(preparing.segment_motion(rig, clips(0), image)[0], LEGS[0].bones)[::2] + image.shifts[:, None]
    )
    assert played == pytest.approx(library.points[len(own) :, :4], abs=1e-6)


def test_too_little_and_too_much_are_refused(monkeypatch):
    with pytest.raises(GraphError, match=r'"clip 0".*shorter than the window'):
        build([SourceClip(clip("straight")[:8], stated_rate=60)])
    with pytest.raises(GraphError, match="lies on its side"):
        build([SourceClip(figures.placed(clip("straight"), Rotation.from_euler("x", np.pi / 2).as_matrix()))])
    with pytest.raises(GraphError, match="weight"):
        build([SourceClip(clip("straight"))], metric=Metric(legs=0, trunk=0, arms=0))
    monkeypatch.setattr(preparing, "MAX_SAMPLES", 200)
    with pytest.raises(GraphError, match="use at most"):
        build([SourceClip(clip("straight"), mirror=True)])


def reachable(graph, numbers, start):
    """By a plain search, which shares nothing with scipy's."""
    jumps = {}
    for it in (graph.transitions[number] for number in numbers):
        jumps.setdefault(it.source - graph.radius, []).append(it.target + graph.radius)
    seen, waiting = set(), [start]
    while waiting:
        sample = waiting.pop()
        following = {*jumps.get(sample, ()), *{sample + 1}.difference(graph.database.starts)}
        waiting += following - seen
        seen |= following
    return seen


@given(st.integers(0, 1000), st.floats(0.02, 0.5))
def test_whatever_is_banned_each_core_leads_from_anywhere_to_everywhere(seed, share):
    graph, random = built(*libraries.WALKS).pruned.graph, np.random.default_rng(seed)
    banned = np.flatnonzero(random.random(len(graph.transitions)) > share)
    pruned = prune(graph, [{"a"}, {"a", "b"}, {"b"}, ()], banned)
    assert set(pruned.components) == {"a", "b", "walk"}
    for tag, component in {"": pruned.main, **pruned.components}.items():
        assert not set(pruned.within(component)) & set(banned)
        assert not tag or not (component & ~pruned.tagged[tag]).any()
        for start in random.permutation(np.flatnonzero(component))[:2]:
            assert reachable(graph, pruned.within(component), start) >= set(np.flatnonzero(component))


def test_each_clip_is_told_its_coverage():
    graph = built("straight", "brisk", "left", "right", "run").pruned.graph
    source, target = (
        graph.database.clip_of[it] for it in (graph.transitions.source, graph.transitions.target)
    )
    assert [graph.database.gait_of(index) for index in range(5)] == ["walk"] * 4 + ["run"]
    told = coverages(prune(graph, [()] * 5, np.flatnonzero((source == 2) & (target != 2) | (target == 3))), 5)
    assert told[0].kept > 0.8 and not told[0].note
    assert (told[2].kept, told[2].note) == (0, "it is a dead end")
    assert (told[3].kept, told[3].note) == (0, "nothing leads into it")
    assert told[4].kept > 0.5 and "its tag" in told[4].note
    assert "other dropped clips" in coverages(prune(graph, [{"all"}] * 5, np.zeros(0, int)), 5)[4].note
    lonely = Graph(
        graph.database, graph.transitions[(source != 4) & (target != 4)], graph.radius, graph.threshold
    )
    assert "no other moment" in coverages(prune(lonely, [()] * 5, np.zeros(0, int)), 5)[4].note
