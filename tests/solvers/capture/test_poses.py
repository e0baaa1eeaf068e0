"""Repair Capture mends flips, swaps, lost frames and jitter, in generated motion that is spoilt by them."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import jumps, measures, one_camera
from support.acting import acting
from support.one_camera import hips, joints, pose_errors
from support.repairing import (
    BODY,
    WALK,
    degrees_off,
    repaired,
    roughness,
    run_at,
)
from surefoot.solvers.animation import moved
from surefoot.solvers.character.humanoid import find_character
from surefoot.solvers.jobs.capture import find_performance
from surefoot.solvers.maths import signals
from surefoot.solvers.sample_walk import LEGS, Gait

FEW = settings(max_examples=6)
STRETCHES = st.builds(
    lambda start, count: range(start, start + count), st.integers(10, 70), st.integers(1, 35)
)


@FEW
@given(st.integers(0, 3), STRETCHES, st.sampled_from([-140, 110, 180]), st.booleans())
def test_twist_flips_are_undone(limb, frames, degrees, both):
    limb = (*BODY.legs, *BODY.arms)[limb]
    repair = repaired(one_camera.with_twist_flip(WALK, limb, frames, degrees, both))
    assert repair.faults.flips == (frames,)
    assert degrees_off(repair.motion, WALK, limb.bones) < 12
    assert pose_errors(repair.motion, WALK, BODY).max() < 0.01


@pytest.mark.parametrize("rate", [60, 120])
def test_a_twist_flip_that_a_filter_has_smeared_is_undone(rate):
    truth, arm = acting(Gait(seconds=2, rate=rate))[0], BODY.arms[0]
    shares = signals.ease(truth.seconds, 0.6, 0.66) - signals.ease(truth.seconds, 1.0, 1.06)
    twists = one_camera.direction(truth, arm.upper, arm.lower) * np.radians(130) * shares[:, None]
    repair = repaired(one_camera.pinned(one_camera.turned(truth, {arm.upper: twists}, arm.bones[1:3]), BODY))
    assert repair.faults.flips and degrees_off(repair.motion, truth, [arm.upper]) < 20


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("frames", [range(41, 42), range(36, 54), range(54, 87)])
def test_swapped_legs_are_changed_back(frames, mirrored):
    spoilt = one_camera.with_sides_swapped(WALK, BODY.legs, frames, mirrored)
    assert pose_errors(spoilt, WALK, BODY).max() > 0.3
    assert pose_errors(repaired(spoilt).motion, WALK, BODY).max() < 0.06


@FEW
@given(STRETCHES, st.booleans())
def test_a_body_that_is_taken_back_to_front_is_turned_again(frames, swapped):
    result = repaired(one_camera.back_to_front(WALK, BODY, frames, swapped)).motion
    assert degrees_off(result, WALK, ["Hips"]) < 10
    assert pose_errors(result, WALK, BODY).max() < 0.1


@FEW
@given(st.integers(0, 110), st.integers(1, 5))
def test_a_limb_that_is_thrown_and_comes_back_is_bridged(start, count):
    spoilt = one_camera.with_limb_thrown(WALK, BODY.arms[0], range(start + 3, start + 3 + count))
    assert pose_errors(spoilt, WALK, BODY).max() > 0.3
    assert pose_errors(repaired(spoilt).motion, WALK, BODY).max() < 0.08


@pytest.mark.parametrize("count", [1, 8])
def test_frames_in_which_nobody_was_found_are_bridged(count):
    """A converter writes zeros there: the rest pose, far from the person."""
    truth, lost = moved(WALK, 0, np.tile((2.0, 0, 0), (len(WALK), 1))), slice(50, 50 + count)
    rotations, locations = truth.rotations.copy(), truth.locations.copy()
    rotations[lost], locations[lost] = (1, 0, 0, 0), 0
    result = repaired(replace(truth, rotations=rotations, locations=locations)).motion
    assert pose_errors(result, truth, BODY).max() < 0.12
    assert measures.norm(hips(result, BODY) - hips(truth, BODY)).max() < 0.1


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("fade", [0.01, 0.12])
@pytest.mark.parametrize("is_pinned", [False, True])
def test_a_pose_that_a_tracker_holds_at_an_end_is_no_performance(way, fade, is_pinned):
    motion = run_at(1 - signals.ease(np.arange(180) / 60, 2, 2 + fade))[np.arange(180)[::way]]
    frames, lead, held = find_performance(one_camera.pinned(motion, BODY) if is_pinned else motion, BODY)
    kept = np.arange(180)[::way][frames]
    assert (lead, kept.min(), held) == (0, 0, 180 - len(kept)) and 100 < kept.max() < 124


def test_a_walk_before_a_root_that_goes_wild_is_not_frozen():
    wild = np.random.default_rng(0).normal(0, 8, (len(WALK), 3)) * (WALK.seconds > 3)[:, None]
    assert find_performance(moved(WALK, 0, wild), BODY).held == 0


def test_a_person_who_stops_or_lands_keeps_every_frame():
    stop = run_at(1 - signals.ease(np.arange(105) / 30, 1, 2.2), 30)
    landing = jumps.jump(0.5, (0, -0.7, 0), loops=True)[0]
    for motion in (stop, stop[np.arange(len(stop))[::-1]], landing):
        assert not find_performance(motion, find_character(motion.skeleton, LEGS)).held


def test_repeated_frames_are_interpolated():
    truth = acting(Gait(seconds=2, rate=60))[0]
    repair = repaired(truth[np.arange(len(truth)) // 2 * 2], find_character(truth.skeleton, LEGS))
    assert repair.faults.repeats > 50
    assert pose_errors(repair.motion, truth, BODY)[3:-3].mean() < 0.004


@FEW
@given(st.integers(0, 1000), st.floats(0.3, 0.8))
def test_jitter_that_is_not_white_is_smoothed(seed, memory):
    noisy = one_camera.with_wobble(WALK, BODY, 3, memory, seed)
    result = repaired(noisy).motion
    assert (roughness(result) - roughness(WALK)).mean() < 0.15 * (roughness(noisy) - roughness(WALK)).mean()
    assert pose_errors(result, WALK, BODY).mean() < pose_errors(noisy, WALK, BODY).mean()


@pytest.mark.parametrize("jerky", [False, True])
def test_a_fast_spin_is_no_flip(jerky):
    steps = np.zeros(len(WALK))
    steps[40:52] = (
        [10, 100, 20, 95, 15, 90] * 2 if jerky else 80 * np.sin(np.linspace(0, np.pi, 14)[1:-1]) ** 2
    )
    spin = one_camera.turned(WALK, {"Hips": np.outer(np.radians(np.cumsum(steps)), (0, 0, 1))})
    repair = repaired(one_camera.pinned(spin, BODY))

    def turned(motion):
        across = np.subtract(*joints(motion, BODY)[:, [0, 3]].swapaxes(0, 1))
        return np.ptp(np.unwrap(np.arctan2(across[:, 1], across[:, 0])))

    assert not (repair.faults.swaps or repair.faults.flips)
    assert turned(repair.motion) == pytest.approx(turned(spin), abs=0.1)


def test_a_fast_kick_keeps_its_height():
    angles = np.radians(-110) * np.exp(-(((np.arange(len(WALK)) - 57) / 2.5) ** 2))
    kick = one_camera.turned(WALK, {"LeftUpLeg": np.outer(angles, (1, 0, 0))})
    result = repaired(one_camera.with_wobble(kick, BODY, 1)).motion
    assert joints(result, BODY)[:, 2, 2].max() > joints(kick, BODY)[:, 2, 2].max() - 0.08 > 0.7
