"""Repair Capture rebuilds the path from the steps, and plants the feet."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import jumps, measures, one_camera
from support.one_camera import hips, joints
from support.repairing import (
    BODY,
    CONTACTS,
    WALK,
    aimed,
    legs_of,
    repaired,
    run_at,
    standing,
)
from surefoot.solvers.animation import moved
from surefoot.solvers.character.humanoid import find_character
from surefoot.solvers.maths import signals
from surefoot.solvers.sample_walk import LEGS, Gait, sample_walk

FEW = settings(max_examples=6)


def test_a_floor_that_drifts_under_one_place_is_no_stairs():
    still, body = standing(150)
    shifts = np.outer(signals.ease(still.seconds, 2, 2.4), (0, 0, 0.3))
    repair = repaired(moved(still, 0, shifts), body)
    assert repair.is_grounded and np.ptp(hips(repair.motion, body)[:, 2]) < 0.04


@pytest.mark.parametrize("camera", [(0, 0, 0), (18, 0, 0), (90, 0, 0), (-100, 0, 0), (165, 0, 0), (0, 90, 0)])
@pytest.mark.parametrize("root", ["pinned", "drifting"])
def test_a_walk_in_a_cameras_space_stands_up_and_travels_by_its_steps(camera, root):
    spoilt = one_camera.with_wobble(WALK, BODY, 1)
    spoilt = (
        one_camera.pinned(spoilt, BODY)
        if root == "pinned"
        else moved(spoilt, 0, np.outer(WALK.seconds, (0.3, 0.2, 0)) - (0, 0, 2))
    )
    result = repaired(one_camera.tilted(spoilt, camera)).motion
    path, true_path = (hips(it, BODY) - hips(it, BODY)[0] * (1, 1, 0) for it in (result, WALK))
    assert measures.norm(path - true_path).max() < 0.1 * measures.norm(np.diff(true_path, axis=0)).sum()
    assert np.abs(path - true_path)[:, 2].max() < 0.05
    plants = [
        (side, slice(it.start + 2, it.stop - 2))
        for side, it in measures.true_plants(CONTACTS)
        if it.stop - it.start > 6
    ]
    assert measures.worst_slide(legs_of(result), plants) < 0.01
    assert np.abs(measures.plant_heights(legs_of(result), plants)).max() < 0.015


def test_feet_that_were_not_captured_stand_flat_and_still():
    rotations = WALK.rotations.copy()
    rotations[:, [WALK.skeleton.index(name) for leg in LEGS for name in leg.bones[2:]]] = (1, 0, 0, 0)
    repair = repaired(one_camera.pinned(replace(WALK, rotations=rotations), BODY))
    legs, planted = legs_of(repair.motion), repair.cleanup.contacts.of("Left")
    assert planted.mean() > 0.4
    assert np.ptp(legs[planted, 0, 2:, 2], axis=0).max() < 0.01
    assert measures.norm(np.diff(legs[:, 0, 2], axis=0))[planted[1:] & planted[:-1]].max() < 0.005


@pytest.mark.parametrize(("slope", "is_lifted"), [(0.15, False), (0.9, True)])
def test_the_legs_of_one_who_lies_rest_on_the_floor_unless_they_are_lifted(slope, is_lifted):
    """A depth sensor has the hips deeper than the feet."""
    still, body = standing(60)
    legs = {pair: np.array([0, -1, slope]) for leg in LEGS for pair in pairwise(leg.bones[:3])}
    lying = one_camera.with_wobble(aimed(one_camera.tilted(still, (-90, 0, 0)), legs), body, 1.5)
    result = joints(repaired(one_camera.pinned(lying, body), body, stand_up=False).motion, body)
    assert result[..., 2].min() > -0.01 and result[:, [0, 3], 2].max() < 0.16
    assert result[:, [2, 5], 2].min() > 0.5 if is_lifted else result[:, [2, 5], 2].mean() < 0.11


def test_stairs_and_a_jump_keep_their_heights():
    stairs = sample_walk(Gait(seconds=4, rate=30, stride=0.7, stair=0.15))[0]
    leap = one_camera.with_wobble(jumps.jump(rate=30)[0], find_character(stairs.skeleton, LEGS), 1.5)
    for motion, limit in ((stairs, 0.01), (leap, 0.06)):
        body = find_character(motion.skeleton, LEGS)
        assert np.abs(hips(repaired(motion, body).motion, body) - hips(motion, body))[:, 2].max() < limit


@pytest.mark.parametrize("seconds", [0.35, 0.5])
@pytest.mark.parametrize("tuck", [0, 1])
def test_a_jump_with_the_hips_held_leaves_the_floor_and_covers_ground(seconds, tuck, monkeypatch):
    monkeypatch.setattr(jumps, "PUSH", 0.75)  # A person's crouch, of about 20 cm.
    leap, flight = jumps.jump(seconds, (0, -0.7, 0), rate=30)
    leap, body = jumps.tucked(leap, flight) if tuck else leap, standing(1)[1]
    result = repaired(one_camera.pinned(one_camera.with_wobble(leap, body, 0.5), body), body).motion
    path, true_path = (hips(it, body) - hips(it, body)[0] for it in (result, leap))
    assert np.abs(path - true_path)[:, 2].max() < 0.04 + 0.15 * true_path[:, 2].max()
    assert 0.45 < path[-1, 1] / true_path[-1, 1] < 1.2


@pytest.mark.parametrize("seconds", [0.45, 0.6])
def test_a_leap_with_the_hips_held_keeps_its_pace_in_the_air(seconds, monkeypatch):
    """The body leans ahead before it pushes, swings its feet through, and lands behind them."""
    monkeypatch.setattr(jumps, "PUSH", 0.75)
    (hop, flight), body = jumps.jump(seconds, (0, 0, 0), rate=30), standing(1)[1]
    aloft = np.clip(hop.seconds - hop.seconds[flight.start], None, seconds)
    beyond = hop.seconds - hop.seconds[flight.start] - np.clip(aloft, 0, None)
    ahead = 1.4 * (np.clip(aloft, 0, None) + 0.15 * np.tanh(beyond / 0.15) + 0.15)
    feet, sunk = signals.ease(aloft, 0, seconds) * ahead[-1], np.tile((0, 0, -0.06), (len(hop), 1))
    leap = jumps.on_its_feet(hop, np.outer(ahead, (0, -1, 0)) + sunk, np.outer(feet, (0, -1, 0)))
    result = repaired(one_camera.pinned(one_camera.with_wobble(leap, body, 0.5), body), body).motion
    path, true_path = (hips(it, body) - hips(it, body)[0] for it in (result, leap))
    assert path[-1, 1] == pytest.approx(true_path[-1, 1], rel=0.2)
    assert path[:, 2].max() == pytest.approx(true_path[:, 2].max(), abs=0.1)


@pytest.mark.parametrize("hertz", [0.5, 1.0])
def test_brisk_squats_with_the_hips_held_stay_on_the_floor(hertz):
    still, body = standing(120)
    dips = np.outer(np.sin(np.pi * hertz * still.seconds) ** 2, (0, 0, -0.3))
    squats = one_camera.with_wobble(jumps.on_its_feet(still, dips, 0 * dips), body, 0.5)
    assert np.ptp(legs_of(repaired(one_camera.pinned(squats, body), body).motion)[:, :, 2, 2]) < 0.02


def test_a_start_into_a_run_with_the_hips_held_is_followed():
    motion = run_at(signals.ease(np.arange(120) / 30, 1, 2), 30)
    result = repaired(one_camera.pinned(one_camera.with_wobble(motion, BODY, 2), BODY)).motion
    way, true_way = (np.ptp(hips(it, BODY)[:, 1]) for it in (result, motion))
    assert way == pytest.approx(true_way, rel=0.2)


def test_feet_that_are_seen_with_their_toes_up_are_not_locked_into_the_floor():
    still, body = standing(150)
    pitches = np.outer(signals.ease(still.seconds, 4.2, 4.5), (-0.35, 0, 0))
    spoilt = one_camera.with_wobble(one_camera.turned(still, {leg.end: pitches for leg in LEGS}), body, 1)
    repair = repaired(one_camera.pinned(spoilt, body), body)
    assert not (repair.cleanup.comparison.harms or repair.cleanup.left_out)
    assert np.abs(legs_of(repair.motion)[:, :, 2:, 2] - legs_of(still)[:, :, 2:, 2]).max() < 0.015


@FEW
@given(st.integers(0, 1000))
def test_the_lock_does_no_harm_however_rough_the_feet_are(seed):
    assert not repaired(
        one_camera.pinned(one_camera.with_wobble(WALK, BODY, 7, 0.9, seed), BODY)
    ).cleanup.comparison.harms


@pytest.mark.parametrize("seed", range(3))
def test_a_shaky_foot_is_never_let_go_for_a_frame_or_two(seed):
    still, body = standing(240)
    shaky = one_camera.pinned(one_camera.with_wobble(still, body, 6, 0.85, seed), body)
    contacts = repaired(shaky, body).cleanup.contacts
    lifts = [it for leg in LEGS for it in signals.spans(~contacts.of(leg.name)) if it.start and it.stop < 240]
    assert all(it.stop - it.start > 2 for it in lifts)


def test_a_spin_on_a_point_that_the_skeleton_lacks_is_a_studios():
    still, body = standing(90)
    raised = one_camera.turned(still, {LEGS[1].upper: np.tile((-1.0, 0, 0), (90, 1))})
    spin = one_camera.turned(raised, {"Hips": np.outer(6 * still.seconds, (0, 0, 1))})
    ball = legs_of(spin)[:, 0, 3]
    aside = np.cross((0, 0, 1), ball - hips(spin, body))
    pivot = ball + 0.04 * aside / measures.norm(aside)[:, None]
    assert not repaired(moved(spin, 0, pivot[0] - pivot), body).is_grounded


def deep_squat(depth, seed):
    """Its cleanup. With the hips down at the heels, the least move of a foot swings its knee around."""
    still, body = standing(120)
    dips = np.outer(np.sin(np.pi * still.seconds / 4) ** 2, (0, 0, -depth))
    folded = one_camera.with_wobble(jumps.on_its_feet(still, dips, 0 * dips), body, 6, 0.9, seed)
    return repaired(one_camera.pinned(folded, body), body).cleanup


@pytest.mark.parametrize("seed", [1, 2])
def test_a_lock_that_would_pop_a_knee_is_left_out_and_listed(seed):
    cleanup = deep_squat(0.75, seed)
    assert cleanup.comparison.pop.size < 0.02 and cleanup.left_out


@pytest.mark.parametrize("seed", [3, 5])
def test_a_small_harm_does_not_cost_a_whole_plant(seed):
    comparison = deep_squat(0.72, seed).comparison
    assert comparison.pop.size < 0.02 and comparison.after.slide < 0.025


def test_a_root_that_no_body_could_follow_is_dropped():
    noise = signals.smooth(np.random.default_rng(0).normal(0, 4, (len(WALK), 3)), 2)
    result = repaired(moved(one_camera.with_wobble(WALK, BODY, 1), 0, noise), stand_up=False).motion
    assert np.abs(hips(result, BODY) - hips(WALK, BODY))[:, 2].max() < 0.05
