from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from support import measures
from support.figures import GAITS, legs_of, on_the_spot, placed, rebuilt
from support.locking import clean_feet
from surefoot.solvers.animation import Motion, concatenate, forward_kinematics, moved
from surefoot.solvers.contacts import ContactPoint
from surefoot.solvers.contacts.detect import detect_contacts
from surefoot.solvers.jobs.footskate import Floor, LockSettings
from surefoot.solvers.jobs.footskate.footprints import find_footprints
from surefoot.solvers.maths import rotations
from surefoot.solvers.sample_walk import LEGS, Gait, sample_walk, with_skating

WALK, CONTACTS = sample_walk(GAITS["walk"])
PLANTS = measures.true_plants(CONTACTS)
SKATING = with_skating(WALK)


def cleaned(motion=SKATING, contacts=CONTACTS, legs=LEGS, **settings):
    cleanup = clean_feet(motion, legs, contacts, LockSettings(**settings))
    return replace(cleanup, motion=replace(cleanup.motion))  # Measured from its channels alone.


def assert_holds(result, source, plants):
    after = legs_of(result)
    assert measures.worst_slide(after, plants) < 0.001
    assert measures.added_jerk(after, legs_of(source), source.rate) < 0.003 * max(1, 120 / source.rate)
    assert measures.stretch(after) < 1e-9


@pytest.mark.parametrize("gait", GAITS)
def test_feet_hold_and_the_true_path_comes_back(gait):
    truth, contacts = sample_walk(GAITS[gait])
    skating, plants = with_skating(truth), measures.true_plants(contacts)
    assert measures.worst_slide(legs_of(skating), plants) > 0.03
    result = cleaned(skating, contacts).motion
    assert_holds(result, skating, plants)
    old, new = (
        measures.norm(np.ptp((legs_of(m) - legs_of(truth))[:, 0, 0], axis=0)) for m in (skating, result)
    )
    assert new < old / 2


@given(
    st.builds(
        Gait,
        st.just(3),
        st.sampled_from([30, 60, 120]),
        st.floats(0.5, 1.4),
        st.floats(0.9, 1.4),
        turn=st.floats(-0.5, 0.5),
    ),
    st.floats(-0.2, 0.2),
    st.floats(0, 0.02),
)
def test_any_walk_holds_with_detected_contacts(gait, overshoot, wobble):
    skating = with_skating(sample_walk(gait)[0], overshoot, wobble)
    contacts = detect_contacts(skating, LEGS)
    assert len(measures.true_plants(contacts)) >= 4
    assert_holds(cleaned(skating, contacts).motion, skating, measures.true_plants(contacts))


@pytest.mark.parametrize("gait", GAITS)
def test_a_clean_clip_hardly_changes(gait):
    truth, contacts = sample_walk(GAITS[gait])
    change = measures.norm(legs_of(cleaned(truth, contacts).motion) - legs_of(truth))
    assert change.mean() < 0.004
    assert change.max() < 0.025


@pytest.mark.parametrize("size", [0.01, 18])
def test_size_place_and_heading_do_not_matter(size):
    turn = size * rotations.to_matrix(rotations.from_axis_angle(np.array([0, 0, 1.0]), 2))
    away = np.array([300, -200, 7]) * size
    result = cleaned(placed(SKATING, turn).carried(np.tile(away, (len(WALK), 1)))).motion
    assert_allclose((legs_of(result) - away) @ np.linalg.inv(turn).T, legs_of(cleaned().motion), atol=1e-5)


def test_only_the_root_and_legs_change():
    result = cleaned().motion
    others = [
        bone for bone, name in enumerate(WALK.skeleton.names) if not any(name in leg.bones for leg in LEGS)
    ]
    assert np.array_equal(result.rotations[:, others], SKATING.rotations[:, others])
    assert np.array_equal(result.locations[:, 1:], SKATING.locations[:, 1:])


def test_with_the_root_kept_a_trailing_foot_rolls_and_does_not_lift():
    long_steps = with_skating(WALK, 0.25, 0)
    after = legs_of(cleaned(long_steps, correct_root=False).motion)
    assert measures.worst_slide(after, PLANTS) < 0.001
    assert max(after[span, side, 3, 2].max() for side, span in PLANTS) < 0.005


def test_the_root_can_be_kept():
    short_steps = with_skating(WALK, -0.1, 0)
    result = cleaned(short_steps, correct_root=False).motion
    assert np.array_equal(result.locations, short_steps.locations)
    assert_holds(result, short_steps, PLANTS)


@pytest.mark.parametrize("correct_root", [True, False])
def test_a_root_bone_on_the_floor_takes_the_travel_and_stays_down(correct_root):
    rig = rebuilt(with_skating(WALK, 0.1), insert=[("Root", None, "Hips", 0)])
    result = cleaned(rig, correct_root=correct_root).motion
    root, hips = forward_kinematics(result).heads[:, :2].swapaxes(0, 1)
    assert_allclose(root, hips * (1, 1, 0), atol=1e-9)
    assert np.array_equal(result.locations[:, 0], rig.locations[:, 0]) != correct_root
    assert_holds(result, rig, PLANTS)


def test_a_foot_without_a_toe_is_held_at_its_tail():
    rig = rebuilt(SKATING, drop=("LeftToeBase", "RightToeBase"))
    result = cleaned(rig, legs=[replace(leg, digit=None) for leg in LEGS]).motion
    feet = [rig.skeleton.index(leg.end) for leg in LEGS]
    tails = [
        forward_kinematics(result).point(foot, np.array([0, rig.skeleton.lengths[foot], 0])) for foot in feet
    ]
    assert max(np.ptp(tails[side][span, :2], axis=0).max() for side, span in PLANTS) < 0.001


SLOPING = moved(SKATING, 0, np.outer(0.5 + 0.02 * WALK.seconds, (0, 0, 1)))


@pytest.mark.parametrize(
    ("settings", "lowest", "highest"),
    [
        ({}, 0.54, 0.54),
        ({"floor": Floor.HEIGHT, "floor_height": -1}, -1, -1),
        ({"floor": Floor.NONE}, 0.505, 0.575),
    ],
)
def test_the_floor(settings, lowest, highest):
    heights = measures.plant_heights(legs_of(cleaned(SLOPING, **settings).motion), PLANTS)
    assert_allclose((heights.min(), heights.max()), (lowest, highest), atol=0.012)
    assert np.ptp(heights) < highest - lowest + 0.012


@pytest.mark.parametrize("floor", [Floor.OWN, Floor.HEIGHT])
def test_stairs_keep_their_steps(floor):
    truth, contacts = sample_walk(GAITS["stairs"])
    plants = measures.true_plants(contacts)
    result = cleaned(with_skating(truth), contacts, floor=floor).motion
    assert np.ptp(measures.plant_heights(legs_of(result) - legs_of(truth), plants)) < 0.025


def test_toes_stay_out_of_the_floor():
    toes = [WALK.skeleton.index(leg.digit) for leg in LEGS]
    stiff = SKATING.rotations.copy()
    stiff[:, toes] = rotations.IDENTITY
    source = replace(SKATING, rotations=stiff)
    result = cleaned(source, floor=Floor.HEIGHT).motion
    before, after = (
        min(forward_kinematics(motion).point(toe, np.array([0, 0.06, 0]))[:, 2].min() for toe in toes)
        for motion in (source, result)
    )
    assert before < -0.025
    assert after > -0.006


def test_strength_scales_the_correction():
    slides = [
        measures.worst_slide(legs_of(cleaned(strength=strength).motion), PLANTS) for strength in (0, 0.5)
    ]
    assert slides[0] == pytest.approx(measures.worst_slide(legs_of(SKATING), PLANTS))
    assert slides[1] == pytest.approx(slides[0] / 2, rel=0.15)


@pytest.mark.parametrize("span", [range(0, 150), range(60, 200), range(90, 240)])
def test_a_span_is_eased_in_and_nothing_outside_it_changes(span):
    source = with_skating(WALK, 0.06)
    result = cleaned(source, span=span).motion
    outside = [frame not in span for frame in range(len(WALK))]
    assert np.array_equal(result.rotations[outside], source.rotations[outside])
    assert np.array_equal(result.locations[outside], source.locations[outside])
    well_inside = [
        plant for plant in PLANTS if span.start + 12 <= plant[1].start and plant[1].stop + 12 <= span.stop
    ]
    assert_holds(result, source, well_inside)


def test_a_leading_pose_is_left_alone():
    source = concatenate([Motion.at_rest(WALK.skeleton, 1, WALK.rate), SKATING])
    result = cleaned(source, detect_contacts(source, LEGS)).motion
    assert np.array_equal(result.rotations[0], source.rotations[0])
    assert_allclose(
        legs_of(result)[1:], legs_of(cleaned(contacts=detect_contacts(SKATING, LEGS)).motion), atol=0.002
    )


def test_a_walk_in_place_stays_in_place():
    treadmill = np.outer(WALK.seconds, (0, 1.2 / 1.1, 0))
    source = with_skating(moved(WALK, 0, treadmill), 0)
    cleanup = cleaned(source, detect_contacts(source, LEGS))
    assert cleanup.in_place
    assert not cleaned().in_place
    ends = (legs_of(cleanup.motion) - legs_of(source))[[0, -1], 0, 0, :2]
    assert np.abs(ends).max() < 1e-9
    assert np.ptp(legs_of(cleanup.motion)[:, 0, 0], axis=0).max() < 0.08
    assert measures.worst_slide(legs_of(cleanup.motion) - treadmill[:, None, None], PLANTS) < 0.01


def test_a_plant_out_of_reach_is_reported_first_and_not_forced():
    contacts = CONTACTS.edited([ContactPoint("Left", "Ball")], range(60, 190), planted=True)
    source = with_skating(WALK, -0.1)
    cleanup = cleaned(source, contacts, correct_root=False)
    worst = cleanup.plants[0]
    assert (worst.limb, 120 in worst.frames, worst.holds) == ("Left", True, False)
    assert worst.miss > 0.1
    assert measures.norm(legs_of(cleanup.motion) - legs_of(source))[90:160, 0].max() < 0.03
    assert all(plant.holds for plant in cleanup.plants[1:])


def test_a_floor_that_no_leg_can_reach_changes_nothing():
    cleanup = cleaned(correct_root=False, floor=Floor.HEIGHT, floor_height=-3)
    assert np.array_equal(cleanup.motion.rotations, SKATING.rotations)
    assert min(plant.miss for plant in cleanup.plants) > 2


def test_a_given_floor_is_under_the_sole_of_a_character_that_stands_on_its_origin():
    booted = replace(SKATING.skeleton, rest_heads=SKATING.skeleton.rest_heads + np.array([0, 0, 0.03]))
    result = cleaned(replace(SKATING, skeleton=booted), floor=Floor.HEIGHT).motion
    assert_allclose(measures.plant_heights(legs_of(result), PLANTS), 0.03, atol=0.002)


def test_a_span_up_the_stairs_is_not_pulled_down_to_a_given_floor():
    stairs, contacts = sample_walk(GAITS["stairs"])
    floor = legs_of(stairs)[:, :, 3, 2].min()
    assert (
        cleaned(
            stairs, contacts, floor=Floor.HEIGHT, floor_height=floor, span=range(180, 300)
        ).comparison.root_move.size
        < 0.02
    )


def test_a_glide_keeps_its_travel():
    standing = on_the_spot(np.zeros(90))
    dash = moved(standing, 0, np.outer(standing.seconds, (0, -5, 0)))
    assert cleaned(dash, detect_contacts(dash, LEGS)).comparison.root_move.size < 0.01


def test_a_loop_that_is_opened_is_reported():
    cycle, contacts = (part[:67] for part in sample_walk(replace(GAITS["walk"], seconds=2)))
    assert cleaned(with_skating(cycle, -0.2, 0), contacts, correct_root=False).opens_loop
    assert not cleaned(cycle, contacts).opens_loop


@pytest.mark.parametrize("rate", [30, 120])
def test_jitter_as_from_video_does_not_hide_the_plants(rate):
    truth, contacts = sample_walk(Gait(seconds=4, rate=rate))
    shake = np.random.default_rng(0).normal(0, np.radians(0.5), truth.locations.shape)
    noisy = replace(
        truth, rotations=rotations.multiply(truth.rotations, rotations.from_rotation_vector(shake))
    )
    result = cleaned(with_skating(noisy), detect_contacts(with_skating(noisy), LEGS)).motion
    margin = round(0.07 * rate)
    middles = [
        (side, slice(span.start + margin, span.stop - margin))
        for side, span in measures.true_plants(contacts)[1:-1]
    ]
    assert (
        measures.worst_slide(legs_of(result), [plant for plant in middles if plant[1].stop > plant[1].start])
        < 0.003
    )


def test_a_released_foot_slides_on():
    contacts = CONTACTS.edited(
        [ContactPoint("Left", part) for part in ("Heel", "Ball")], range(len(WALK)), False
    )
    after = legs_of(cleaned(with_skating(WALK, -0.1), contacts, correct_root=False).motion)
    left, right = ([plant for plant in PLANTS if plant[0] == side] for side in (0, 1))
    assert measures.worst_slide(after, right) < 0.001 < 0.04 < measures.worst_slide(after, left)


def test_plants_and_footprints_give_the_known_slide():
    standing = on_the_spot(np.zeros(120))
    source = placed(moved(standing, 0, np.outer(np.linspace(0, 0.04, 120), (1, 0, 0))), 7 * np.eye(3))
    contacts = detect_contacts(source, LEGS)
    cleanup, middle = (
        cleaned(source, contacts),
        0.04 * (1 - 0.06 / source.seconds[-1]),
    )  # Less 30 ms at each end.
    plant = cleanup.plants[0]
    assert (plant.slide_before, plant.slide_after, plant.miss) == pytest.approx((middle, 0, 0), abs=0.001)
    assert [
        footprint.slide for footprint in find_footprints(cleanup.comparison.before, contacts)
    ] == pytest.approx([plant.slide_before] * 2)


@given(st.integers(3, 40), st.integers(0, 2**32), st.booleans(), st.sampled_from(Floor))
def test_any_contacts_on_any_length_give_a_sound_motion(frames, seed, correct_root, floor):
    flags = np.random.default_rng(seed).random((frames, 4)) < 0.5
    result = cleaned(
        SKATING[:frames], replace(CONTACTS, planted=flags), correct_root=correct_root, floor=floor
    ).motion
    assert_allclose(measures.norm(result.rotations), 1)
    assert measures.norm(legs_of(result) - legs_of(SKATING[:frames])).max() < 1
