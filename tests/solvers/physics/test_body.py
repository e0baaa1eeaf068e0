from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import jumps
from support.acting import A_POSE, SITTING, Y_UP, acting, disguised, performed_by
from support.creatures import CREATURES, walking
from support.figures import placed
from surefoot.solvers.animation import forward_kinematics
from surefoot.solvers.character.legs import find_legs
from surefoot.solvers.errors import ClipError
from surefoot.solvers.jobs.physics.body import momenta_of
from surefoot.solvers.sample_walk import Gait

WALK = acting(Gait(seconds=1.5, rate=120, turn=0.4))[0]
WALKER = jumps.subject(WALK)


def test_a_standing_person_has_the_published_mass_centre_and_inertia():
    subject = jumps.subject(jumps.standing(20), mass=73)
    body, pose = subject.body, forward_kinematics(subject.motion)
    shares = {bone: body.masses[np.equal(body.bones, bone)].sum() / 73 for bone in body.bones}
    assert body.mass == pytest.approx(73) and shares["LeftUpLeg"] == pytest.approx(0.1416)
    assert shares["Head"] == pytest.approx(0.0694) and shares["RightHand"] == pytest.approx(0.0061)
    stature = pose.heads[0, subject.motion.skeleton.index("Head"), 2] + 0.18
    assert subject.momenta.centre[0, 2] / stature == pytest.approx(0.57, abs=0.025)
    # A standing man has about 12 kg m² about his sideways axis.
    second = body.mass * subject.momenta.sweeps[0]
    assert second[1, 1] + second[2, 2] == pytest.approx(12, rel=0.15)


def test_a_thigh_has_its_radii_of_gyration():
    thigh = WALKER.body.spreads[WALKER.body.bones.index("LeftUpLeg")]
    variances = np.linalg.eigvalsh(thigh @ thigh.T)
    assert np.sqrt(variances.sum() - variances) / 0.425 == pytest.approx([0.329, 0.329, 0.149], rel=0.01)


def test_the_momenta_are_the_sums_over_the_segments():
    centre, spin = jumps.mechanics(WALK, WALKER.body)
    assert np.abs(WALKER.momenta.centre - centre).max() < 1e-12
    assert np.abs(70 * WALKER.momenta.angular - spin).max() < 0.002 * np.abs(spin).max()
    assert WALKER.momenta.linear.mean(axis=0) == pytest.approx((centre[-1] - centre[0]) / WALK.seconds[-1])


@settings(max_examples=8)
@given(st.integers(0, 1000), st.sampled_from([A_POSE, SITTING]), st.sampled_from([1, 100]))
def test_the_body_does_not_depend_on_rest_pose_rolls_or_units(seed, bends, scale):
    short = WALK[:60]
    skeleton, axes = disguised(short.skeleton, bends, seed, Y_UP, scale)
    other = jumps.subject(placed(performed_by(short, skeleton, axes, scale), np.eye(3) / scale))
    plain = jumps.subject(short)
    assert np.abs(other.momenta.centre - plain.momenta.centre).max() < 1e-5
    assert np.abs(other.momenta.angular - plain.momenta.angular).max() < 1e-4


def test_an_arm_with_a_scale_of_zero_is_a_mass_at_the_shoulder():
    scales = np.array(WALK.scales)
    scales[:, WALK.skeleton.index("LeftArm")] = 0
    subject = jumps.subject(replace(WALK, scales=scales))
    assert np.abs(subject.momenta.centre - WALKER.momenta.centre).max() < 0.02


@pytest.mark.parametrize("name", CREATURES)
def test_a_creature_has_its_mass_between_its_hips(name):
    motion = walking(CREATURES[name], seconds=2).motion
    legs = find_legs(motion.skeleton, lambda: motion)
    subject = jumps.subject(motion, legs, mass=20)
    hips = forward_kinematics(motion).heads[:, [motion.skeleton.index(leg.upper) for leg in legs]]
    away = np.linalg.norm(momenta_of(motion, subject.body).centre - hips.mean(axis=1), axis=1)
    assert subject.body.mass == pytest.approx(20) and away.max() < 0.3 * subject.feet.leg_length


def test_a_body_needs_mass():
    with pytest.raises(ClipError, match="0 kg"):
        jumps.subject(WALK, mass=0)
