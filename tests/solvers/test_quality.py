from dataclasses import replace

import numpy as np
import pytest

from support import measures, noise
from surefoot.solvers.contacts.skin import Skin
from surefoot.solvers.feet.cases import recognise
from surefoot.solvers.kinematics import forward_kinematics, moved
from surefoot.solvers.quality import find_flaws, joint_jitter
from surefoot.solvers.sample_walk import LEGS, Gait, sample_walk

WALK, CONTACTS = sample_walk(Gait(seconds=4))


def flaws(motion, contacts=CONTACTS, floor=None):
    return find_flaws(recognise(motion, LEGS, (), Skin(np.zeros((0, 3)), None), False), contacts, floor)


def shifted(by):
    return moved(WALK, 0, np.broadcast_to(by, (len(WALK), 3)))


def test_a_sound_walk_has_none():
    assert flaws(WALK).slides.max() < 0.001 and flaws(WALK).penetration < 0.005
    assert joint_jitter(WALK, LEGS) < 0.0002 and joint_jitter(WALK[::2], LEGS) < 0.002
    assert joint_jitter(WALK[:8], LEGS) is None


@pytest.mark.parametrize("size", [1, 30])
def test_slide_is_the_drift_during_the_longest_plant_at_any_size(size):
    drifting = shifted(np.outer(WALK.seconds, (0.1, 0, 0)))
    drifting = replace(drifting, placement=drifting.placement @ np.diag([size, size, size, 1]))
    longest = max(np.ptp(WALK.seconds[frames]) for _, frames in measures.true_plants(CONTACTS))
    assert flaws(drifting).slides.max() == pytest.approx(0.1 * longest, rel=0.3)


def test_penetration_is_below_the_clips_floor_or_a_given_one_or_zero():
    dip = 0.04 * np.exp(-(((WALK.seconds - 2) / 0.04) ** 2))
    assert flaws(shifted(np.outer(1 - dip, (0, 0, 1)))).penetration == pytest.approx(0.04, abs=0.008)
    assert flaws(shifted((0, 0, -0.1))).penetration == pytest.approx(0.1, abs=0.005)
    assert flaws(shifted((0, 0, -0.1)), floor=-0.1).penetration < 0.005
    assert flaws(WALK, floor=0.2).penetration == pytest.approx(0.2, abs=0.005)


@pytest.mark.parametrize("degrees", [0.1, 1])
def test_jitter_is_about_the_noise_that_was_added(degrees):
    noisy = noise.jittered(WALK, degrees)
    errors = forward_kinematics(noisy).heads - forward_kinematics(WALK).heads
    assert joint_jitter(noisy, LEGS) == pytest.approx(np.sqrt((errors**2).sum(-1).mean()), rel=0.3)


def test_with_no_plants_there_is_no_telling():
    assert flaws(WALK, replace(CONTACTS, planted=np.zeros_like(CONTACTS.planted))) is None
