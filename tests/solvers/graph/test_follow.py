import re
from functools import cache
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import figures, measures
from support.libraries import (
    RATE,
    WALKS,
    bends,
    build,
    built,
    check_follows,
    check_looks_walked,
    clip,
    in_place,
    rig_of,
    swaying,
)
from surefoot.solvers.animation import concatenate, moved
from surefoot.solvers.database.metric import Metric
from surefoot.solvers.database.shots import SourceClip
from surefoot.solvers.errors import GraphError
from surefoot.solvers.jobs.graph import search
from surefoot.solvers.jobs.graph.follow import DesiredPath, follow_path
from surefoot.solvers.jobs.graph.join import join
from surefoot.solvers.jobs.graph.pruning import prune
from surefoot.solvers.jobs.graph.regenerate import follow_on
from surefoot.solvers.jobs.graph.settings import FollowSettings, TagRange
from surefoot.solvers.maths import signals
from surefoot.solvers.progress import finish
from surefoot.solvers.sample_walk import Gait, sample_walk, with_skating

LINE = bends(straight=12)


def follow(points, library=None, rate=RATE, ground=None, speeds=None, **travel):
    graph = (library or built(*WALKS)).playable
    return finish(follow_path(graph, DesiredPath(points, ground, speeds), FollowSettings(**travel), rate))


def clips_shown(result):
    """(frames,): each one's place in the library."""
    return result.route.database.clip_of[np.rint(result.mix.cut.samples).astype(int)]


def speeds_of(result):
    """Over each half second."""
    hips = figures.legs_of(result.motion)[:: RATE // 2, :, 0, :2].mean(axis=1)
    return 2 * measures.norm(np.diff(hips, axis=0))


def check(result, points):
    legs, route = figures.legs_of(result.motion), result.route
    check_follows(legs, points)
    check_looks_walked(legs, result.contacts, result.motion.rate)
    assert (np.diff(route.times)[1:-1] >= 2 * route.radius).all()
    assert min(np.diff(route.times)[[0, -1]]) >= route.radius * bool(len(route.transitions))


@settings(max_examples=8)
@given(st.lists(st.integers(-100, 100), max_size=3), st.integers(0, 100), st.sampled_from([24, 60, 100]))
def test_any_path_is_walked_from_end_to_end_with_planted_feet(turns, seed, rate):
    performance = follow(bends(*turns), seed=seed, rate=rate)
    assert performance.motion.rate == pytest.approx(rate) and not performance.shortfalls
    check(performance, bends(*turns))


def test_corners_use_the_clips_that_turn_that_way():
    result = follow(bends(90, -90))
    shown = clips_shown(result)
    at = [shown[round(metres / 16 * len(shown))] for metres in (2, 5, 8, 11, 14)]
    assert at[1::2] == [WALKS.index("left"), WALKS.index("right")] and set(at[::2]) <= {0, 1}


def test_a_missing_turn_is_named_and_a_mirror_image_supplies_it():
    points = bends(-120)
    (shortfall,) = (bent := follow(points, built("straight", "left"))).shortfalls
    assert "turns right" in shortfall
    check(bent, points)
    result = follow(points, built("straight", "left", mirror=True))
    assert not result.shortfalls
    check(result, points)


def test_a_corner_that_nobody_could_walk_says_how_far_it_strays():
    points = bends(175, bend=0.02)
    assert any("strays" in line or "bent in" in line for line in follow(points).shortfalls)


def test_the_seed_decides():
    first, other, again = (follow(bends(40, -40), seed=seed).motion for seed in (1, 2, 1))
    assert np.array_equal(first.rotations, again.rotations)
    assert len(first) != len(other) or not np.allclose(first.rotations, other.rotations)


@pytest.mark.parametrize("speed", [0.85, 1.1, 1.5, 2.4, 3.2])
def test_a_duration_within_the_clips_speeds_is_met(speed):
    result = follow(LINE, built(*WALKS, "run"), duration=12 / speed)
    assert result.motion.seconds[-1] == pytest.approx(12 / speed, rel=0.005)
    assert speeds_of(result) == pytest.approx(speed, rel=0.1)
    check_follows(figures.legs_of(result.motion), LINE)


@pytest.mark.parametrize(("duration", "kind"), [(0.01, "faster"), (4, "faster"), (40, "slower")])
def test_an_impossible_duration_names_limits_that_can_be_met(duration, kind):
    with pytest.raises(GraphError, match=f"add {kind} clips") as refusal:
        follow(LINE, duration=duration)
    for limit in map(float, re.search(r"take (\S+) to (\S+) s", str(refusal.value)).groups()):
        assert follow(LINE, duration=limit).motion.seconds[-1] == pytest.approx(limit)


def test_a_duration_leaves_the_clips_their_own_changes_of_pace():
    assert not follow(LINE, built(*WALKS, "stop"), duration=11, end_at_rest=True).shortfalls


def test_a_speed_curve_is_followed_and_what_is_beyond_the_clips_is_told():
    wanted = np.interp(np.arange(600), (0, 240, 360), (0.9, 0.9, 1.5))
    result = follow(LINE, speeds=wanted)
    made = speeds_of(result)
    assert made == pytest.approx(np.interp(30 * np.arange(len(made)) + 15, range(600), wanted), abs=0.1)
    assert not result.shortfalls
    assert "3.0 m/s is wanted: add faster" in follow(LINE, speeds=np.full(2, 3.0)).shortfalls[0]
    paused = follow(LINE, speeds=np.repeat([1.1, 0, 1.1], [200, 200, 2]))
    assert "standstill" in paused.shortfalls[0] and np.median(speeds_of(paused)) == pytest.approx(
        1.1, abs=0.05
    )


def test_starts_and_stops_come_from_the_clips_that_have_them():
    rests = {"start_at_rest": True, "end_at_rest": True}
    result = follow(LINE, built(*WALKS, "start", "stop"), **rests)
    assert list(clips_shown(result)[[0, -1]]) == [4, 5] and not result.shortfalls
    steps = measures.norm(np.diff(figures.legs_of(result.motion), axis=0))
    assert steps[[0, -1]].max() * RATE < 0.05
    check_follows(figures.legs_of(result.motion), LINE)
    (shortfall,) = follow(LINE, built(*WALKS, "stop"), **rests).shortfalls
    assert "sets off from standing" in shortfall


def hips_of(result):
    return figures.legs_of(result.motion)[:, :, 0, :2].mean(axis=1)


@settings(max_examples=10)
@given(
    st.floats(1.5, 12),
    st.sampled_from([("straight",), ("start", "straight"), ("start", "straight", "stop", "run")]),
)
def test_from_rest_to_rest_the_way_is_walked_and_a_swaying_idle_goes_nowhere(metres, names):
    points = bends(straight=metres)
    result = follow(points, built("idle", *names), start_at_rest=True, end_at_rest=True)
    hips, legs = hips_of(result), figures.legs_of(result.motion)
    assert result.motion.seconds[-1] < metres / 0.9 + 3
    assert measures.norm(hips[[0, -1]] - points[[0, -1], :2]).max() < 0.15
    assert measures.norm(np.diff(legs[:, :, 3], axis=0))[[0, -1]].max() * RATE < 0.05
    for standing in signals.spans(result.contacts.of("Left") & result.contacts.of("Right")):
        assert measures.norm(np.ptp(hips[standing], axis=0)) < 0.3


def test_an_idle_alone_has_no_speed_and_follows_no_path():
    library = build([SourceClip(swaying(reach=0.12), stated_rate=RATE)])
    assert not library.pruned.graph.database.speed.any()
    with pytest.raises(GraphError, match="stay on the spot"):
        follow(LINE, library, start_at_rest=True, end_at_rest=True)


@cache
def game_set():
    """An idle and cycles in place: a walk, a run, and a longer walk backwards."""
    back = in_place(Gait(stride=1.3, period=1.5))[::-1]
    clips = swaying(2), in_place(Gait()), in_place(Gait(stride=2.1, period=0.7, stance=0.34)), back
    return build([SourceClip(it, stated_rate=RATE) for it in clips])


def test_cycles_in_place_walk_a_curve_forwards_from_their_idle_and_back_to_it():
    result = follow(bends(60), game_set(), start_at_rest=True, end_at_rest=True)
    assert [clip for clip, _ in groupby(clips_shown(result))] == [0, 1, 0]
    assert np.median(speeds_of(result)) == pytest.approx(1.2 / 1.1, rel=0.08)
    assert [line.split(" at ")[0] for line in result.shortfalls] == [
        "It changes from standing to a walk",
        "It changes from a walk to standing",
    ]
    legs = figures.legs_of(result.motion)
    check_follows(legs, bends(60))
    assert measures.worst_slide(legs, measures.true_plants(result.contacts)) < 0.005


WALK_THEN_RUN = TagRange("walk", 0, 0.5), TagRange("run", 0.5, 1)


def check_walks_then_runs(result):
    hips = hips_of(result)
    along = measures.norm(hips - hips[0])
    walking, running = 4 * RATE / np.diff(np.searchsorted(along, [1, 5, 7, 11]))[::2]
    assert walking < 1.4 and running > 2.6


def test_cycles_that_are_not_alike_still_walk_and_then_run():
    check_walks_then_runs(result := follow(LINE, game_set(), tags=WALK_THEN_RUN))
    speeds = measures.norm(np.diff(hips_of(result), axis=0)) * RATE
    assert speeds.min() > 0.9 * 1.2 / 1.1 and speeds.max() < 1.1 * 3  # It neither stalls nor overshoots.


def test_a_clip_with_two_gaits_gives_each_to_its_tag():
    rig = rig_of(clip("run"))
    parts = [SourceClip(clip(name), stated_rate=RATE) for name in ("straight", "run")]
    both = finish(join(rig, parts, "AB", Metric(), RATE)).motion
    library = build([SourceClip(both, stated_rate=RATE)])
    assert library.pruned.graph.database.gait_of(0) == "walk, run"
    check_walks_then_runs(follow(LINE, library, tags=WALK_THEN_RUN))


def test_a_range_that_cannot_get_its_clips_says_why():
    library = built(*WALKS, "run")
    graph = library.pruned.graph
    apart = library._replace(pruned=prune(graph, [()] * 5, np.flatnonzero(graph.forced)))
    assert 'no transition leads from "walk" to "run"' in follow(LINE, apart, tags=WALK_THEN_RUN).shortfalls[0]
    assert "0.2 m: lengthen it" in follow(LINE, library, tags=(TagRange("run", 0.5, 0.515),)).shortfalls[0]


def test_a_path_on_which_the_feet_would_slide_is_refused():
    walk, contacts = sample_walk(Gait(seconds=4))
    with pytest.raises(GraphError, match="slide for most of the time"):
        follow(LINE, build([SourceClip(with_skating(walk, overshoot=1.5), contacts, stated_rate=RATE)]))


def test_easing_slows_both_ends_within_the_duration():
    result = follow(LINE, built(*WALKS, "start", "stop"), duration=12, ease_in=2, ease_out=2)
    speeds = speeds_of(result)
    assert result.motion.seconds[-1] == pytest.approx(12) and speeds[[0, -1]].max() < 0.7 * np.median(speeds)
    with pytest.raises(GraphError, match="Easing"):
        follow(LINE, duration=10, ease_in=6, ease_out=6)


def test_tags_choose_the_clips_for_each_stretch():

    library = build([SourceClip(clip(name)) for name in WALKS], [{"calm"}, {"brisk"}, (), ()])
    shown = clips_shown(follow(LINE, library, tags=(TagRange("brisk", 0, 0.5), TagRange("calm", 0.5, 1))))
    assert set(shown[: len(shown) // 3]) == {1} and set(shown[-len(shown) // 3 :]) == {0}
    with pytest.raises(GraphError, match='"swim": choose from brisk, calm, walk'):
        follow(LINE, library, tags=(TagRange("swim"),))
    with pytest.raises(GraphError, match="empty"):
        follow(LINE, library, tags=(TagRange("calm", 0.6, 0.4),))


def test_a_change_of_gait_that_no_clip_makes_is_told():
    result = follow(LINE, built(*WALKS, "run"), tags=(TagRange("walk", 0, 0.5), TagRange("run", 0.5, 1)))
    (shortfall,) = result.shortfalls
    assert "run" in shortfall and "add a clip" in shortfall


@pytest.mark.parametrize(
    "points", [LINE[:1], LINE[:20], np.zeros((5, 3)) + np.outer(range(5), (0, 0, 9)), LINE * 1e4]
)
def test_a_path_of_no_length_or_of_too_much_is_refused(points):
    with pytest.raises(GraphError, match="scale it"):
        follow(points)


def test_a_long_path_is_searched_in_parts_and_still_fits(monkeypatch):
    points = bends(*[80, -80] * 5)
    whole = follow(points)
    monkeypatch.setattr(search, "MAX_CHOICES", 1)
    in_parts = follow(points)
    check(in_parts, points)
    assert not in_parts.shortfalls and len(in_parts.route.segments) <= len(whole.route.segments) + 2


GROUNDS = {
    "ramp": lambda x, y: 0.2 * x - 0.1 * y,
    "hills": lambda x, y: 0.25 * np.sin(x) * np.cos(0.7 * y),
    "stairs": lambda x, y: 0.12 * np.floor((x + y) / 1.3),
}


@pytest.mark.parametrize("name", GROUNDS)
def test_plants_lie_on_the_ground_and_swings_clear_it(name):
    def ground(places):
        return GROUNDS[name](places[..., 0], places[..., 1])

    result = follow(bends(60), ground=ground)
    legs, plants = figures.legs_of(result.motion), measures.true_plants(result.contacts)
    above = legs[..., 2] - ground(legs)
    assert measures.worst_slide(legs, plants) < 0.003
    gaps = np.abs([above[span, side, 3].min() for side, span in plants])
    assert (np.median(gaps) if name == "stairs" else gaps.max()) < 0.005  # On an edge, the ball may overhang.
    assert above.min() > -0.015
    assert measures.norm(np.diff(legs, n=2, axis=0)).max() < 0.035


def test_a_wall_and_a_climb_without_ground_are_told():
    assert (
        "too steep" in follow(LINE, ground=lambda places: 2.0 * (places[:, 0] > LINE[300, 0])).shortfalls[0]
    )
    assert "floor is level" in follow(LINE + np.outer(LINE[:, 0] - 30, (0, 0, 0.2))).shortfalls[0]


def test_a_ground_that_ends_is_refused():
    with pytest.raises(GraphError, match="not under the curve at 5"):
        follow(LINE, ground=lambda places: np.where(places[:, 0] < LINE[330, 0], 0, np.nan))


@pytest.mark.parametrize("share", [0.2, 0.45])
def test_regenerating_just_before_a_foot_lands_makes_no_pop(share):
    graph = built(*WALKS).playable
    old, points = follow(bends(90)), bends(90)
    landings = np.flatnonzero(np.diff(old.contacts.of("Left").astype(int)) == 1) - 1
    frame = next(it for it in landings if it > share * len(old.motion) and old.mix.weights[it] == 0)
    kept = moved(old.motion[: frame + 1], 0, np.tile((0.02, -0.02, 0), (frame + 1, 1)))
    ending = finish(
        follow_on(graph, kept, old.mix.cut.samples[frame] - 0.5, DesiredPath(points), FollowSettings())
    )
    jerks = [
        measures.norm(np.diff(figures.legs_of(it), n=2, axis=0))[frame - 2 : frame + 4].max()
        for it in (old.motion, concatenate([kept, ending.motion[1:]]))
    ]
    assert jerks[1] < jerks[0] + 0.004


@pytest.mark.parametrize("share", [0.2, 0.45])
def test_regenerating_goes_on_from_the_kept_pose_along_the_edited_curve(share):
    graph = built(*WALKS).playable
    old, edited = follow(bends(90, straight=6)), bends(-90, straight=6)
    alone = np.flatnonzero(old.mix.weights == 0)
    frame = alone[np.searchsorted(alone, 0.8 * share * len(old.motion))]
    kept, sample = old.motion[: frame + 1], old.mix.cut.samples[frame]
    ending = finish(follow_on(graph, kept, sample, DesiredPath(edited), FollowSettings(duration=13)))
    whole = concatenate([kept, ending.motion[1:]])
    contacts = type(old.contacts)(
        old.contacts.points, np.vstack([old.contacts.planted[:frame], ending.contacts.planted])
    )
    check_follows(figures.legs_of(whole), edited)
    check_looks_walked(figures.legs_of(whole), contacts, RATE, jerk=0.025)
    assert whole.seconds[-1] == pytest.approx(13)
