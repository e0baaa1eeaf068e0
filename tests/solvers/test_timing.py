from dataclasses import replace

import numpy as np
import pytest

from support import jumps
from support.figures import GAITS, jump_heights, on_the_spot
from surefoot.solvers.animation import Motion, concatenate, forward_kinematics, shots
from surefoot.solvers.animation.capture_rate import estimate_rate, estimate_rates
from surefoot.solvers.sample_walk import LEGS, sample_walk, with_skating


@pytest.mark.parametrize("gait", ["walk", "run", "turn", "stairs"])
@pytest.mark.parametrize(
    ("true", "played"), [(120, 24), (120, 30), (120, 120), (24, 24), (30, 120), (100, 100)]
)
def test_the_rate_is_told_from_the_steps(gait, true, played):
    motion = with_skating(sample_walk(replace(GAITS[gait], rate=true))[0])
    assert estimate_rate(replace(motion, rate=played), LEGS) == true


@pytest.mark.parametrize("played", [24, 30])
def test_a_sprinters_short_swings_are_told_by_gravity(played):
    run, contacts = sample_walk(replace(GAITS["run"], stride=1.5, period=0.42, stance=0.3))
    fall = 9.81 / (4 * np.pi / 0.42) ** 2 * np.cos(4 * np.pi * (run.seconds / 0.42 - 0.15))
    run = run.carried(np.outer(fall + 1 - forward_kinematics(run).heads[:, 0, 2], (0, 0, 1)))
    assert not contacts.planted.any(axis=1).all()
    assert estimate_rate(replace(run, rate=played), LEGS) == 120


def test_doubtful_clips_go_with_the_others_and_clear_ones_do_not():
    assert estimate_rates([120, 115, 70, None, 58, 30], [24] * 5 + [30]) == [120, 120, 120, 120, 60, 30]
    assert estimate_rates([70, None], [24, 25]) == [60, 60] and estimate_rates([None], [25]) == [25]


@pytest.mark.parametrize("played", [24, 120])
def test_a_jump_on_the_spot_is_one_swing_and_not_two(played):
    assert estimate_rate(replace(on_the_spot(jump_heights()), rate=played), LEGS) == 120


@pytest.mark.parametrize("played", [24, 120])
def test_a_jump_that_swerves_is_timed_by_its_fall(played):
    motion, flight = jumps.jump(0.45, way=(0, 0, 0), rate=120)
    spoiled = jumps.tucked(jumps.swerved(motion, flight), flight)
    assert estimate_rate(replace(spoiled, rate=played), LEGS) == 120


@pytest.mark.parametrize("wobble", [0, 0.03])
def test_without_steps_the_rate_is_unknown_even_if_the_root_wobbles(wobble):
    assert estimate_rate(with_skating(on_the_spot(np.zeros(900), 60), wobble=wobble), LEGS) is None


@pytest.mark.parametrize("gait", GAITS)
def test_a_leading_pose_and_a_jump_in_place_are_cuts(gait):
    walk = sample_walk(GAITS[gait])[0]
    count = len(walk)
    assert shots(walk, LEGS) == [slice(0, count)]
    posed_first = replace(Motion.at_rest(walk.skeleton, 1, walk.rate), locations=walk.locations[:1])
    expected = [slice(0, 1), slice(1, count + 1), slice(count + 1, 2 * count + 1)]
    assert shots(concatenate([posed_first, walk, walk]), LEGS) == expected
