from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from support import measures
from support.figures import GAITS, jump_heights, on_the_spot, placed
from surefoot.solvers.animation import forward_kinematics, posed
from surefoot.solvers.contacts.detect import DetectSettings, detect_contacts, on_the_ground
from surefoot.solvers.contacts.sole_fitting import fit_soles
from surefoot.solvers.contacts.soles import track_feet
from surefoot.solvers.ik.two_bone import EndEffector, solve_two_bone_ik
from surefoot.solvers.maths import rotations
from surefoot.solvers.sample_walk import LEGS, sample_walk, with_skating

SPOILS = {
    "clean": lambda motion: motion,
    "skating": with_skating,
    "never still": lambda motion: motion.carried(np.outer(motion.seconds, (0.5, 0.2, 0.02))),
    "giant": lambda motion: placed(with_skating(motion), 18 * np.eye(3)),
}


@pytest.mark.parametrize("spoil", SPOILS)
@pytest.mark.parametrize("gait", GAITS)
def test_finds_the_true_contacts_and_no_others(gait, spoil):
    motion, truth = sample_walk(GAITS[gait])
    found = detect_contacts(SPOILS[spoil](motion), LEGS)
    for leg in LEGS:
        for part in ("Heel", "Ball"):
            surely = ndimage.binary_erosion(
                truth.of(leg.name, part), iterations=max(1, round(0.03 * motion.rate))
            )
            assert found.of(leg.name, part)[:-8][surely[:-8]].all()  # Too little is seen of a last plant.
        near = ndimage.binary_dilation(truth.of(leg.name), iterations=round(0.13 * motion.rate))
        assert not found.of(leg.name)[~near][3:-3].any()


def test_the_heel_lands_first_and_lifts_first():
    found = detect_contacts(sample_walk()[0], LEGS)
    heel, ball = (measures.runs(found.of("Left", part))[1] for part in ("Heel", "Ball"))
    assert heel.start < ball.start < heel.stop < ball.stop


@pytest.mark.parametrize("taken_as", [120, 60, 24])
def test_a_jump_is_not_planted_even_in_slow_motion(taken_as):
    heights = jump_heights()
    planted = detect_contacts(replace(on_the_spot(heights), rate=taken_as), LEGS).of("Left")
    assert not planted[heights > 0.05].any()
    assert planted[:80].all() and planted[-80:].all()


def test_a_long_last_stance_is_no_apex_though_the_foot_came_from_a_little_lower():
    heights = np.r_[np.linspace(0.2, -0.02, 10), np.zeros(200)]
    assert detect_contacts(on_the_spot(heights), LEGS).of("Left")[20:].all()


def test_a_foot_held_up_in_the_air_is_not_planted():
    standing = on_the_spot(np.zeros(240))
    pose, foot = forward_kinematics(standing), standing.skeleton.index("LeftFoot")
    held = np.array([0, 0, 0.3]) + 0.03 * np.sin(np.outer(standing.seconds, (5, 4, 3)))
    found = detect_contacts(
        solve_two_bone_ik(standing, {LEGS[0]: EndEffector(pose.heads[:, foot] + held, pose.axes[:, foot])}),
        LEGS,
    )
    assert not found.of("Left").any()
    assert found.of("Right").all()


def test_a_pivot_on_the_ball_frees_the_heel():
    standing = on_the_spot(np.zeros(240))
    turn = rotations.to_matrix(rotations.from_axis_angle(np.array([0, 0, 1.0]), 1.5 * standing.seconds))
    pose = forward_kinematics(standing)
    ball = pose.heads[0, standing.skeleton.index("LeftToeBase")]
    spinning = posed(standing, {0: ball + turn @ (pose.heads[0, 0] - ball)}, {0: turn @ pose.axes[0, 0]})
    found = detect_contacts(spinning, LEGS)
    assert found.of("Left", "Ball").all()
    assert not found.of("Left", "Heel").any()


def test_tolerance_lengthens_the_plants():
    walk = sample_walk()[0]
    strict, loose = (
        detect_contacts(walk, LEGS, DetectSettings(tolerance)).planted.sum() for tolerance in (0.3, 2)
    )
    assert strict < loose


def test_a_figure_on_its_side_has_no_plants():
    lying = placed(sample_walk()[0], np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]]))
    assert not detect_contacts(lying, LEGS).planted.any()


def test_a_foot_is_on_the_ground_only_a_little_past_its_plant_and_not_in_a_jump():
    heights = jump_heights()
    motion = on_the_spot(heights)
    feet, contacts = track_feet(motion, fit_soles(motion, LEGS)), detect_contacts(motion, LEGS)
    released = contacts.edited(contacts.points[:2], range(10, 60), planted=False)
    left, right = on_the_ground(feet, released).T
    assert left[:15].all() and left[55:80].all() and not left[25:45].any()
    assert right[contacts.of("Right")].all() and not right[heights > 0.05].any()
