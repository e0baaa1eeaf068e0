"""Repair Capture finds which way is up."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from support import one_camera
from support.acting import acting
from support.one_camera import hips, joints
from support.repairing import (
    BODY,
    WALK,
    aimed,
    degrees_off,
    push_ups,
    repaired,
    run_at,
    standing,
)
from surefoot.solvers.animation import forward_kinematics, moved
from surefoot.solvers.ik.two_bone import EndEffector, solve_two_bone_ik
from surefoot.solvers.maths import signals
from surefoot.solvers.sample_walk import LEGS, Gait


@pytest.mark.parametrize(("pitch", "height"), [(-90, 0.1), (90, 0.1), (-90, -1.0), (180, 1.1)])
def test_lying_and_standing_on_the_hands_are_no_wrong_up_axis(pitch, height):
    still = one_camera.with_wobble(WALK[np.zeros(40, int)], BODY, 0.1)
    rest = replace(still, rotations=still.rotations * 0 + (1, 0, 0, 0))
    raised = {
        arm.upper: np.tile((0, -side * np.pi / 2 * (pitch == 180), 0), (40, 1))
        for arm, side in zip(BODY.arms, (1, -1), strict=True)
    }
    pose = one_camera.tilted(one_camera.pinned(one_camera.turned(rest, raised), BODY), (pitch, 0, 0))
    assert not repaired(
        one_camera.with_wobble(moved(pose, 0, np.tile((0, 0, height), (40, 1))), BODY, 0.5)
    ).tilt


def crawl():
    """On the belly, with the head toward -Y. Each side draws up its knee and its elbow in turn."""
    motion = one_camera.tilted(standing(120)[0], (90, 0, 0))
    directions = {}
    for side, leg, arm in zip((1, -1), BODY.legs, BODY.arms, strict=True):
        draws = (0.5 + side * np.sin(3 * motion.seconds)[:, None] / 2) * np.array([side, 0, 0])
        directions[leg.upper, leg.lower] = 2 * draws + (0, 1, -0.15)
        directions[leg.lower, leg.end] = -draws / 2 + (0, 1, 0.05)
        directions[leg.end, leg.digit] = np.add(0 * draws, (0, 1, -0.2))
        directions[arm.upper, arm.lower] = np.add(draws, (side / 2, -1, -0.3))
        directions[arm.lower, arm.end] = -draws / 2 + (0, -1, 0)
    return aimed(motion, directions)


@pytest.mark.parametrize("camera", [(0, 0, 0), (15, 0, 0), (0, -20, 0)])
def test_a_crawl_with_the_hips_held_stays_on_the_floor(camera):
    truth, body = crawl(), standing(1)[1]
    spoilt = one_camera.tilted(one_camera.pinned(one_camera.with_wobble(truth, body, 1), body), camera)
    result = repaired(spoilt, body).motion
    assert degrees_off(result, truth, ["Hips"]) < 7
    assert (
        0 < joints(result, body)[..., 2].min(axis=1).mean() < 0.08
        and joints(result, body)[..., 2].max() < 0.3
    )


def test_a_walk_that_faces_down_is_no_crawl():
    assert np.degrees(repaired(one_camera.tilted(one_camera.pinned(WALK, BODY), (90, 0, 0))).tilt) > 85


def speeding_up():
    """A walk that gets ever faster, and the lean in degrees that this would take."""
    walk = acting(Gait(seconds=6, rate=240))[0]
    times = np.arange(61) / 30
    motion = replace(walk[np.rint(240 * (0.3 * times + 0.9 * times**2)).astype(int)], rate=30)
    surge = np.polyfit(times, hips(motion, BODY)[:, 1], 2)[0] * 2
    return motion, -np.degrees(np.arctan(surge / 9.81))


def test_a_lean_into_an_acceleration_is_no_tilt():
    motion, lean = speeding_up()
    assert abs(lean) > 9
    assert not repaired(one_camera.tilted(one_camera.pinned(motion, BODY), (lean, 0, 0))).tilt


@pytest.mark.parametrize("lean", [(8, 0, 0), (0, 9, 0)])
def test_the_lean_of_a_few_running_steps_is_no_tilt(lean):
    steps = one_camera.with_wobble(run_at(np.ones(38), 30), BODY, 2)
    assert not repaired(one_camera.tilted(one_camera.pinned(steps, BODY), lean)).tilt


def test_a_lunge_whose_depth_is_wrong_is_no_tilt():
    """For most of the clip, the hips seem to be well beside the line between the feet."""
    still, body = standing(240)
    shares = signals.ease(still.seconds, 1, 1.7) - signals.ease(still.seconds, 6.3, 7)
    pose, goals = forward_kinematics(still), {}
    for side, leg in zip((1, -1), LEGS, strict=True):
        end = still.skeleton.index(leg.end)
        goals[leg] = EndEffector(pose.heads[:, end] + np.outer(shares, (0, side * 0.5, 0)), pose.axes[:, end])
    lunge = solve_two_bone_ik(moved(still, 0, np.outer(shares, (0.2, 0, -0.22))), goals)
    assert not repaired(one_camera.with_wobble(lunge, body, 1), body).tilt


@pytest.mark.parametrize("camera", [(0, 0, 0), (12, 0, 0), (0, -15, 0)])
def test_push_ups_with_the_hips_held_stay_on_the_floor(camera):
    truth, body = push_ups()
    spoilt = one_camera.tilted(one_camera.pinned(one_camera.with_wobble(truth, body, 1), body), camera)
    assert degrees_off(repaired(spoilt, body).motion, truth, ["Hips"]) < 8


@pytest.mark.parametrize("camera", [(-18, 0, 0), (0, 18, 0)])
def test_a_short_run_with_the_hips_held_loses_most_of_a_camera_s_tilt(camera):
    run = run_at(np.ones(45), 30)
    spoilt = one_camera.tilted(one_camera.pinned(one_camera.with_wobble(run, BODY, 0.5), BODY), camera)
    assert degrees_off(repaired(spoilt).motion, run, ["Hips"]) < 7


def test_one_who_sits_with_the_feet_out_is_not_tipped_onto_them():
    still, body = standing(60)
    slopes = np.array([(0, -1, -0.15), (0, -0.3, -1)])
    legs = {pair: it for leg in LEGS for pair, it in zip(pairwise(leg.bones[:3]), slopes, strict=True)}
    assert not repaired(
        one_camera.pinned(one_camera.with_wobble(aimed(still, legs), body, 1), body), body
    ).tilt


@pytest.mark.parametrize("degrees", [-2, 3])
def test_a_slight_slope_of_the_ground_covered_is_levelled(degrees):
    assert degrees_off(repaired(one_camera.tilted(WALK, (degrees, 0, 0))).motion, WALK, ["Hips"]) < 1
