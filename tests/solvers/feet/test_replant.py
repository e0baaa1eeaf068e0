"""Plants that are put somewhere else: on a ground, or on moved footprints."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from support import creatures, figures, measures
from support.locking import clean_feet
from surefoot.solvers.animation import Limb
from surefoot.solvers.contacts.detect import detect_contacts
from surefoot.solvers.contacts.lock.placing.terrain import land
from surefoot.solvers.contacts.sole_fitting import fit_soles
from surefoot.solvers.contacts.soles import track_feet
from surefoot.solvers.jobs.footskate import ClipAnalysis, Floor, LockSettings
from surefoot.solvers.jobs.footskate.stepping import step_on, transforms_in
from surefoot.solvers.jobs.footskate.trail import find_trail
from surefoot.solvers.sample_walk import LEGS, Gait, sample_walk

WALK, CONTACTS = sample_walk(Gait(seconds=3))
PLANTS, SOLES = measures.true_plants(CONTACTS), fit_soles(WALK, LEGS)
TRAIL = find_trail(ClipAnalysis(WALK, WALK, SOLES, sites=(), cycle=None), CONTACTS)
amounts = st.floats(-1, 1)


def ramp(positions):
    return -0.2 * positions[..., 1]


@settings(max_examples=10)
@given(st.sampled_from(TRAIL.steps), st.tuples(*[amounts] * 6))
def test_any_footprint_is_hit_without_a_slide_or_a_pop(step, change):
    transform = step.transform.copy()
    transform[:3, 3] += 0.15 * np.array(change[:3])
    rotation = Rotation.from_rotvec(np.multiply(change[3:], (0.2, 0.2, 0.6)))
    transform[:3, :3] = rotation.as_matrix() @ transform[:3, :3]
    stepped = step_on(TRAIL, {step: transform})
    legs = figures.legs_of(stepped.motion)
    assert measures.norm(legs[step.frame, step.foot, 3] - transform[:3, 3]) < 0.001
    assert_allclose(transforms_in(TRAIL, stepped.motion)[step], transform, atol=0.001)
    assert measures.worst_slide(legs, PLANTS) < 0.003 and not stepped.out_of_reach
    assert measures.added_jerk(legs, figures.legs_of(WALK), 60) < 0.006


@pytest.mark.parametrize("soles_are_true", [True, False])
def test_a_ramp_that_the_clip_was_captured_on_is_not_added_twice(soles_are_true):
    captured, _ = land(WALK, SOLES, CONTACTS, ramp)
    again, _ = land(captured, SOLES if soles_are_true else fit_soles(captured, LEGS), CONTACTS, ramp)
    change = measures.norm(figures.legs_of(again) - figures.legs_of(captured))
    assert max(change[span, side, 2:].max() for side, span in PLANTS) < 0.006


def test_feet_that_are_carried_up_a_ramp_without_leaning_are_tilted():
    lift = np.outer(ramp(figures.legs_of(WALK)[:, :, 0].mean(axis=1)), (0, 0, 1))
    carried = clean_feet(
        WALK.carried(lift), LEGS, CONTACTS, LockSettings(floor=Floor.NONE, ground=ramp)
    ).motion
    for foot in track_feet(carried, SOLES).each:
        flat = CONTACTS.of(foot.leg.name, "Heel") & CONTACTS.of(foot.leg.name, "Ball")
        assert_allclose(foot.heel[flat, 2], ramp(foot.heel[flat]), atol=0.008)


def test_four_legs_pitch_the_body_and_two_do_not():
    truth = creatures.walking(next(it for it in creatures.CREATURES.values() if len(it.pairs) == 2))
    legs = [Limb(name, *bones[:4]) for name, bones in truth.bones.items()]
    soles = fit_soles(truth.motion, legs)
    landed, misses = land(truth.motion, soles, detect_contacts(truth.motion, legs), ramp)
    spines = [
        feet[2].hip - feet[0].hip for feet in (track_feet(it, soles).each for it in (truth.motion, landed))
    ]
    level, pitched = (np.arctan2(spine[30:-30, 2], -spine[30:-30, 1]) for spine in spines)
    assert_allclose(pitched - level, np.arctan(0.2), atol=0.05)
    assert measures.norm(np.array(misses)).max() < 0.002
    for foot in track_feet(landed, soles).each:
        planted = foot.tip[truth.planted[foot.leg.name]]
        assert np.abs(np.median(planted[:, 2] - ramp(planted))) < 0.003

    across, _ = land(WALK, SOLES, CONTACTS, lambda positions: 0.3 * positions[:, 0])
    assert np.abs(np.diff(figures.legs_of(across)[:, :, 0, 2])).max() < 0.003


def test_a_ledge_that_no_leg_can_step_down_is_a_miss():
    _, misses = land(WALK, SOLES, CONTACTS, lambda positions: -3.0 * (positions[:, 1] < -1.5))
    assert measures.norm(np.array(misses)).max() > 0.2


def test_the_lock_does_not_level_a_recorded_ramp_that_is_to_be_landed_on():
    def gentle(positions):
        return ramp(positions) / 2

    captured, _ = land(WALK, SOLES, CONTACTS, gentle)
    cleaned = clean_feet(captured, LEGS, CONTACTS, LockSettings(ground=gentle)).motion
    for foot in track_feet(cleaned, SOLES).each:
        flat = CONTACTS.of(foot.leg.name, "Heel") & CONTACTS.of(foot.leg.name, "Ball")
        assert np.abs(np.median(foot.heel[flat, 2] - gentle(foot.heel[flat]))) < 0.003
