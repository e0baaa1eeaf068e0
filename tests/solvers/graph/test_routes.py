"""Random Walk, Join and Make Loop."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from support import figures, measures
from support.libraries import (
    GAITS,
    RATE,
    WALKS,
    build,
    built,
    check_looks_walked,
    clip,
    rig_of,
    swaying,
    with_t_pose,
)
from surefoot.solvers.animation import forward_kinematics, loops
from surefoot.solvers.animation.cycles import Cycle
from surefoot.solvers.animation.pose_distance import DistanceMatrix
from surefoot.solvers.contacts import Contacts
from surefoot.solvers.contacts.comparison import ALLOWED_KINK, POP_SPEED, WORSE_PENETRATION, WORSE_SLIDE
from surefoot.solvers.contacts.metrics import VISIBLE_HOVER, ContactGeometry, measure
from surefoot.solvers.contacts.sole_fitting import fit_soles
from surefoot.solvers.database.metric import Metric
from surefoot.solvers.database.shots import SourceClip
from surefoot.solvers.errors import ClipError, GraphError
from surefoot.solvers.jobs.graph.join import join, preview
from surefoot.solvers.jobs.graph.loop import make_loop
from surefoot.solvers.jobs.graph.route import Route
from surefoot.solvers.jobs.graph.settings import LoopSettings, RandomWalkSettings
from surefoot.solvers.jobs.graph.wander import random_walk
from surefoot.solvers.maths import rotations, signals
from surefoot.solvers.progress import finish
from surefoot.solvers.sample_walk import LEGS, Gait, sample_walk, with_skating


def wander(library=None, **settings):
    return finish(random_walk((library or built(*WALKS)).playable, RandomWalkSettings(**settings), RATE))


@settings(max_examples=8)
@given(st.integers(0, 1000), st.floats(3, 12))
def test_a_random_walk_has_its_length_and_planted_feet(seed, seconds):
    walk = wander(seconds=seconds, seed=seed)
    legs = figures.legs_of(walk.motion)
    assert walk.motion.seconds[-1] == pytest.approx(seconds, abs=0.51 / RATE)
    assert measures.norm(legs[0, :, 0, :2].mean(axis=0)) < 0.02
    check_looks_walked(legs, walk.contacts, RATE)


def test_a_random_walk_is_varied_repeatable_and_keeps_to_its_tag():
    first, other, again = (wander(seconds=30, seed=seed) for seed in (1, 2, 1))
    assert np.array_equal(first.motion.locations, again.motion.locations)
    assert not np.allclose(first.motion.locations, other.motion.locations)
    assert np.bincount(first.route.segments[first.mix.cut.pieces], minlength=4).min() > 0.12 * len(
        first.motion
    )
    assert set(wander(built(*WALKS, "run"), seconds=8, tag="run").route.segments) == {4}
    with pytest.raises(GraphError, match="in parts"):
        wander(seconds=5000)


def test_a_blend_lines_the_footfalls_up():
    motion, contacts = sample_walk(GAITS["straight"])
    late = Contacts(contacts.points, np.roll(contacts.planted, 3, axis=0))
    graph = build([SourceClip(motion, contacts), SourceClip(motion, late)]).pruned.graph
    landing = np.flatnonzero(np.diff(contacts.of("Left").astype(int)) == 1)[1] / 2 + 0.25
    blend = replace(
        graph.transitions[[0]], source=np.array([round(landing)]), target=np.array([round(landing) + 120])
    )
    clock = np.linspace(0, 100, 4001)
    mix = Route(graph.database, graph.radius, 0, blend, 220).mix(clock)
    when = np.interp(landing, mix.outgoing.samples[mix.outgoing.pieces == 0], clock[mix.outgoing.pieces == 0])
    assert np.interp(when, clock, mix.incoming.samples) == pytest.approx(120 + landing + 1.5, abs=0.1)
    assert np.abs(np.diff(mix.weights[mix.incoming.pieces != mix.outgoing.pieces], n=2)).max() < 1e-4


def test_a_preview_shows_both_sides_of_its_transition():
    pruned = built(*WALKS).pruned
    number = int(pruned.graph.transitions.distance.argmax())
    shown = finish(preview(built(*WALKS).playable, number, RATE))
    assert shown.route.leaves[0] == pruned.graph.transitions.source[number] and set(shown.mix.cut.pieces) == {
        0,
        1,
    }
    check_looks_walked(figures.legs_of(shown.motion), shown.contacts, RATE, jerk=0.03)


def joined(*motions):
    recordings = [SourceClip(motion, stated_rate=RATE) for motion in motions]
    return finish(join(rig_of(motions[0]), recordings, "ABCDE"[: len(motions)], Metric(), RATE))


def test_joining_plays_most_of_each_clip_in_order_from_where_the_first_was():
    motions = [clip(name) for name in ("left", "straight", "left", "stop")]
    result = joined(*motions)
    legs = figures.legs_of(result.motion)
    assert list(result.route.segments) == [0, 1, 2, 3] and not result.shortfalls
    assert np.bincount(result.mix.cut.pieces).min() > 0.6 * len(motions[0])
    assert legs[:100] == pytest.approx(figures.legs_of(motions[0])[:100], abs=0.02)
    check_looks_walked(legs, result.contacts, RATE)


def test_joining_keeps_the_middle_of_a_short_clip_and_repeats_one_that_follows_itself():
    short, turn = clip("straight")[:110], clip("left")[:110]
    assert np.bincount(joined(short, short, short, short).mix.cut.pieces).min() >= 65
    assert np.bincount(joined(short, turn, short).mix.cut.pieces)[1] >= 45


def test_joining_plays_a_clip_that_ends_in_its_first_pose_once():
    idle, turn = swaying(2), sample_walk(Gait(seconds=3, stride=0.01, turn=1.5))[0][66:133]
    result = joined(idle, turn, idle)
    assert 0.8 < len(result.motion) / (2 * len(idle) + len(turn)) <= 1
    hips = figures.legs_of(result.motion)[:, :, 0, :2] @ (1, 1j)
    yaw = np.unwrap(np.angle(hips[:, 0] - hips[:, 1]))
    assert 1 < yaw[-1] - yaw[0] < 1.55


def test_joining_drops_no_clip_for_ending_unlike_the_next_one_begins():
    idle = swaying(2)
    fall = Rotation.from_euler("x", 1.2 * signals.ease(idle.seconds, 0.3, 1.7)[:, None]).as_quat()
    turns = idle.rotations.copy()
    turns[:, 0] = rotations.multiply(turns[:, 0], np.roll(fall, 1, axis=1))
    falling = replace(idle, rotations=turns)
    assert np.bincount(joined(falling, falling).mix.cut.pieces).min() > 0.5 * len(idle)


def test_joining_tells_of_a_poor_blend_and_refuses_a_clip_with_no_room():
    assert '"A" and "B" are' in joined(clip("straight"), clip("run")).shortfalls[0]
    with pytest.raises(GraphError, match='"B" is too short'):
        joined(clip("straight"), clip("straight")[:26], clip("left"))
    with pytest.raises(GraphError, match=r'"B" cannot be joined.*another skeleton'):
        joined(clip("straight"), figures.rebuilt(clip("left"), drop=["Head"]))


def looped(motion, **settings):
    return make_loop(
        rig_of(motion), SourceClip(motion, stated_rate=motion.rate), LoopSettings(**settings), Metric()
    )


def played(loop, repeats=3):
    """Legs and contacts."""
    legs = figures.legs_of(loop.motion)
    travel = legs[-1] - legs[0]
    assert np.ptp(travel.reshape(-1, 3), axis=0).max() < 1e-9 and abs(travel[0, 0, 2]) < 1e-9
    planted = np.tile(loop.contacts.planted[:-1], (repeats, 1))
    return np.concatenate([legs[:-1] + turn * travel for turn in range(repeats)]), Contacts(
        loop.contacts.points, planted
    )


@pytest.mark.parametrize("name", ["straight", "left", "run", "stop"])
def test_a_loop_is_one_stride_with_no_seam_that_goes_straight_on(name):
    gait, source = GAITS.get(name, GAITS["straight"]), clip(name)
    loop = looped(with_t_pose(with_skating(source, overshoot=0.05, wobble=0.003)))
    legs, contacts = played(loop)
    strides = loop.motion.seconds[-1] / gait.period
    assert strides == pytest.approx(max(round(strides), 1), abs=0.04)
    assert measures.norm(legs[len(legs) // 3, 0, 0] - legs[0, 0, 0]) == pytest.approx(
        strides * gait.stride, rel=0.08
    )
    check_looks_walked(
        legs, contacts, RATE, jerk=1.3 * measures.norm(np.diff(figures.legs_of(source), n=2, axis=0)).max()
    )


def test_a_loop_in_place_has_its_feet_on_an_even_treadmill():
    loop = looped(clip("straight"), in_place=True, shortest=2)
    legs, contacts = played(loop)
    assert loop.motion.seconds[-1] >= 2 and np.ptp(legs[:, 0, 0], axis=0).max() < 0.1
    steps = np.vstack(
        [np.diff(legs[span, side, 3, :2], axis=0) for side, span in measures.true_plants(contacts)]
    )
    assert np.ptp(steps, axis=0).max() < 2e-4 < measures.norm(steps).min()


@pytest.mark.parametrize("frames", [66, 67])
def test_a_clip_that_is_already_one_cycle_stays_so_with_or_without_its_closing_frame(frames):
    cycle = sample_walk(Gait(seconds=3))[0][66:133]
    loop = looped(cycle[:frames])
    assert list(loop.frames[:-1]) == list(range(66)) and loop.gap < 0.002
    assert forward_kinematics(loop.motion).heads == pytest.approx(forward_kinematics(cycle).heads, abs=0.02)


def test_a_cycle_of_few_frames_with_no_closing_one_is_known_as_one():
    assert len(looped(sample_walk(Gait(rate=14 / 1.1))[0][14:28]).motion) == 15


def test_a_cycle_that_is_in_place_stays_where_it_is():
    walk = sample_walk(Gait(seconds=3))[0][66:133]
    cycle = walk.carried(np.outer(walk.seconds, (0, 1.2 / 1.1, 0)))
    loop = looped(cycle)
    assert not loop.travels
    assert np.abs(forward_kinematics(loop.motion).heads - forward_kinematics(cycle).heads).max() < 0.02


def test_the_pairs_compared_for_a_loop_grow_in_step_with_the_clip(monkeypatch):
    tile, tiles, counts = DistanceMatrix.tile, [], []
    monkeypatch.setattr(DistanceMatrix, "tile", lambda *given: tiles.append(given[1:]) or tile(*given))
    for seconds in (40, 160):
        tiles.clear()
        looped(sample_walk(Gait(seconds=seconds, rate=30))[0])
        counts.append(len(tiles))
    assert 3 * counts[0] < counts[1] < 5 * counts[0]


def test_a_clip_that_comes_back_only_after_a_long_time_is_looped_whole(monkeypatch):
    monkeypatch.setattr(loops, "MAX_EXCESS", 0.1)
    assert looped(clip("straight")[:110]).motion.seconds[-1] == pytest.approx(1.1, abs=0.04)


GENERATED = st.builds(
    lambda speed, period, turn, rate, overshoot: with_skating(
        sample_walk(Gait(4, rate, speed * period, period, 0.62 if speed < 2 else 0.34, turn))[0],
        overshoot,
        0.003,
    ),
    st.floats(0.6, 1.1) | st.floats(2.2, 2.4),
    st.floats(0.8, 1.1),
    st.floats(-0.4, 0.4),
    st.sampled_from([30, 60]),
    st.floats(0, 0.1),
)


def flaws_of(motion):
    return measure(motion, ContactGeometry(fit_soles(motion, LEGS)))


def check_no_worse(result, *sources):
    """By the shared measure, and by the joints' second differences."""
    before, after = [flaws_of(it) for it in sources], flaws_of(result)
    assert after.stays and after.slide <= max(it.slide for it in before) + WORSE_SLIDE
    assert after.penetration <= max(it.penetration for it in before) + WORSE_PENETRATION
    assert after.hover <= max(it.hover for it in before) + VISIBLE_HOVER
    new, *old = (measures.norm(np.diff(figures.legs_of(it), n=2, axis=0)).max() for it in (result, *sources))
    assert new <= ALLOWED_KINK * max(old) + POP_SPEED / result.rate


@settings(max_examples=6, derandomize=True)
@given(GENERATED)
def test_a_loop_is_no_worse_than_its_clip(motion):
    loop = looped(motion)
    check_no_worse(
        Cycle(len(loop.motion), len(loop.motion) - 1, True, len(loop.motion)).repeated(loop.motion), motion
    )
    assert loop.flaws.slide == pytest.approx(flaws_of(loop.motion).slide, abs=0.002)


@settings(max_examples=6, derandomize=True)
@given(GENERATED, st.integers(0, 40))
def test_joined_clips_are_no_worse_than_they_were(motion, cut):
    clips = motion[: len(motion) - cut], motion[cut:]
    recordings = [SourceClip(it, stated_rate=motion.rate) for it in clips]
    result = finish(join(rig_of(motion), recordings, "AB", Metric(), motion.rate))
    check_no_worse(result.motion, *clips)
    assert result.flaws.slide == pytest.approx(flaws_of(result.motion).slide, abs=0.002)


def test_joining_keeps_the_height_that_stairs_gain():
    stairs = sample_walk(Gait(seconds=4, stride=0.6, stair=0.17))[0]
    result = joined(stairs, stairs)
    hips = figures.legs_of(result.motion)[:, 0, 0, 2]
    assert hips[-1] - hips[0] == pytest.approx(0.34 / 1.1 * result.motion.seconds[-1], rel=0.1)
    assert result.flaws.slide < 0.003


def test_a_swimmer_is_joined_at_his_own_height():
    lying = rotations.from_rotation_vector(np.array([1.5, 0, 0]))
    idle = swaying(2)
    turns = idle.rotations.copy()
    turns[:, 0] = rotations.multiply(turns[:, 0], lying)
    swim = replace(idle, rotations=turns)
    heights = figures.legs_of(joined(swim, swim.carried(np.tile((3, 0, 0), (len(swim), 1)))).motion)[
        :, 0, 0, 2
    ]
    recorded = figures.legs_of(swim)[:, 0, 0, 2]
    assert [heights.min(), heights.max()] == pytest.approx([recorded.min(), recorded.max()], abs=0.005)


def test_steps_on_the_spot_that_creep_are_looped_with_still_feet():
    loop = looped(sample_walk(Gait(seconds=4, stride=0.035))[0])
    legs, contacts = played(loop)
    assert not loop.travels and measures.worst_slide(legs, measures.true_plants(contacts)) < 0.003


def test_a_clip_with_no_cycle_is_refused():
    with pytest.raises(ClipError, match="never comes back"):
        looped(clip("straight")[:35])
