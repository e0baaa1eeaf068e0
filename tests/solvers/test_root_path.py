from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from support.figures import jump_heights, on_the_spot, swaying_idle
from support.measures import norm
from surefoot.solvers.animation import Motion, concatenate, forward_kinematics, moved, posed
from surefoot.solvers.jobs.root_motion.path import Height, PathSettings, root_path
from surefoot.solvers.maths.signals import ease
from surefoot.solvers.sample_walk import LEGS, Gait, sample_walk

WALK, _ = sample_walk(Gait(seconds=4))
STILL = on_the_spot(np.zeros(480))


def path_of(motion, repeats=False, **choices):
    return root_path(motion, LEGS, PathSettings(**choices), repeats)


def hips(motion):
    return forward_kinematics(motion).heads[:, 0]


def turned(motion, vectors):
    """With the whole body turned about its hips, by rotation vectors in the world."""
    return posed(
        motion, axes={0: Rotation.from_rotvec(vectors).as_matrix() @ forward_kinematics(motion).axes[:, 0]}
    )


def swaying(motion, gait, lag=0.0):
    wave = np.sin(2 * np.pi * motion.seconds / gait.period + lag)
    return turned(moved(motion, 0, np.outer(wave, (0.03, 0, 0))), np.outer(wave, (0, 0, np.radians(8))))


def sliding(distances):
    """Along X. It turns a little too, or its ends would meet as a cycle's do."""
    still = STILL[: len(distances)]
    return turned(moved(still, 0, np.outer(distances, (1, 0, 0))), np.outer(still.seconds, (0, 0, 0.2)))


@settings(max_examples=12)
@given(st.floats(0, 6.3), st.integers(150, 240))
def test_steps_do_not_sway_the_root(lag, frames):
    walk = WALK[:frames]
    path = path_of(swaying(walk, Gait(), lag))
    assert np.degrees(np.abs(path.headings)).max() < 2
    strays = norm((path.positions - hips(walk))[:, :2])
    assert strays[45:-45].max() < 0.005 and strays.max() < 0.025
    assert not path.positions[:, 2].any()


def test_follows_a_long_turn_without_wrapping():
    gait = Gait(seconds=8, stride=0.9, turn=1.0)
    walk, _ = sample_walk(gait)
    path = path_of(walk)
    assert np.degrees(np.abs(path.headings - walk.seconds / gait.period)).max() < 2
    assert norm((path.positions - hips(walk))[:, :2]).max() < 0.1


def test_stays_near_a_body_that_dodges():
    dodge = sliding(3 * np.hypot(STILL.seconds[:240] - 1, 0.1))
    assert norm((path_of(dodge).positions - hips(dodge))[:, :2]).max() < 0.25


@pytest.mark.parametrize("order", [slice(None), np.arange(240)[::-1]], ids=["stop", "start"])
def test_stands_while_the_body_does(order):
    share = np.minimum(STILL.seconds[:240] / 1.4, 1)
    body = sliding(2.5 * share * (2 - share))[order]
    path = path_of(body)
    assert norm(np.ptp(path.positions[order][-36:], axis=0)) < 0.015
    assert norm((path.positions - hips(body))[[0, -1], :2]).max() < 0.05


def test_a_short_turn_is_not_overshot():
    body = turned(STILL[:240], np.outer(ease(STILL.seconds[:240], 0.6, 1.4), (0, 0, np.pi / 2)))
    assert np.degrees(path_of(body).headings[[0, -1]]) == pytest.approx([0, 90], abs=4)


def test_a_glitch_does_not_pull_at_the_path():
    shifts = np.zeros((len(WALK), 3))
    shifts[100, 0] = 0.4
    assert np.abs(path_of(moved(WALK, 0, shifts)).positions[:, 0]).max() < 0.01


@settings(max_examples=12)
@given(st.floats(0, 6.3), st.floats(-3, 3), st.floats(0.7, 1.6), st.floats(-0.1, 0.1))
def test_keeps_its_heading_through_a_roll_or_a_cartwheel(direction, facing, seconds, askew):
    still = turned(STILL, np.tile((0, 0, facing), (480, 1)))
    share = np.clip((still.seconds - 1.2) / seconds, 0, 1)
    axis = np.array([np.cos(direction), np.sin(direction), askew]) / np.hypot(1, askew)
    roll = turned(still, np.outer(2 * np.pi * share**2 * (3 - 2 * share), axis))
    assert np.degrees(np.abs(path_of(roll).headings - facing)).max() < 6


def test_climbs_stairs_and_jumps_only_if_asked():
    gait = Gait(seconds=6, stride=0.56, period=1.3, stair=0.16)
    stairs, _ = sample_walk(gait)
    assert not path_of(stairs).positions[:, 2].any()
    for height in (Height.GROUND, Height.JUMPS):
        rise = path_of(stairs, height=height).positions[:, 2]
        assert np.ptp(rise - 2 * gait.stair * stairs.seconds / gait.period) < 0.12
    heights = jump_heights()
    assert not path_of(on_the_spot(heights), height=Height.GROUND).positions[:, 2].any()
    assert path_of(on_the_spot(heights), height=Height.JUMPS).positions[:, 2] == pytest.approx(
        heights, abs=0.03
    )


def test_a_leading_t_pose_and_a_cut_do_not_pull_at_the_path():
    walk, _ = sample_walk(Gait(seconds=2))
    far = moved(walk, 0, np.tile((5.0, 0, 0), (len(walk), 1)))
    path = path_of(concatenate([Motion.at_rest(walk.skeleton, 1, walk.rate), far, walk]))
    assert path.positions[:, 0] == pytest.approx([5] * 121 + [0] * 120, abs=0.005)


def test_a_cycle_goes_straight_at_one_speed():
    gait = Gait(seconds=3, period=1.0)
    cycle = swaying(sample_walk(gait)[0], gait, 1)[60:121]
    path = path_of(cycle)
    assert np.diff(path.positions, axis=0) == pytest.approx(
        np.tile((0, -gait.stride / 60, 0), (60, 1)), abs=1e-6
    )
    assert np.ptp(path.headings) < 1e-9


@pytest.mark.parametrize("frames", [3, 4, 9])
@pytest.mark.parametrize("repeats", [False, True])
def test_a_few_frames_are_enough(frames, repeats):
    walk = replace(WALK[:frames], rate=240)
    path = path_of(walk, repeats, height=Height.JUMPS)
    assert norm((path.positions - hips(walk))[:, :2]).max() < 0.01


@settings(max_examples=12)
@given(st.floats(0.6, 8), st.floats(0.02, 0.15), st.floats(0, 0.5), st.floats(3, 6))
def test_hips_that_sway_over_planted_feet_are_no_travel(seconds, sway, twist, period):
    path = path_of(swaying_idle(seconds, sway, twist, period))
    assert np.ptp(path.positions, axis=0).max() < 1e-9 and np.ptp(path.headings) < 1e-9


def test_the_root_waits_through_a_swaying_rest_between_two_walks():
    idle, share = swaying_idle(12, rate=60), np.arange(720) / 60
    body = idle.carried(np.outer(2 * ease(share, 0, 2.5) + 2 * ease(share, 9.5, 12), (1, 0, 0)))
    path = path_of(body)
    assert np.ptp(path.positions[200:520], axis=0).max() < 1e-9 and np.ptp(path.headings[200:520]) < 1e-9
    assert norm((path.positions - hips(body))[:, :2]).max() < 0.2
    assert norm(np.diff(path.positions, n=2, axis=0)).max() * 60**2 < 3


@pytest.mark.parametrize("gait", [Gait(10, 30, 0.5, 3, 0.7), Gait(6, 30, 0.25, 1.2), Gait(0.5, 30)])
def test_slow_short_and_few_steps_are_travel(gait):
    walk, _ = sample_walk(gait)
    speeds = norm(np.diff(path_of(walk).positions, axis=0)) * gait.rate
    assert speeds == pytest.approx(gait.stride / gait.period, rel=0.35)
