"""Repair Capture, on generated motion that is spoilt as a camera spoils it."""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from support import jumps, measures, one_camera
from support.acting import acting
from support.one_camera import hips, joints, pose_errors
from surefoot.solvers import api
from surefoot.solvers.animation import forward_kinematics, moved
from surefoot.solvers.character.humanoid import find_character
from surefoot.solvers.errors import ClipError, RigError
from surefoot.solvers.ik.two_bone import EndEffector, solve_two_bone_ik
from surefoot.solvers.jobs.capture import RepairSettings, find_performance, repair_capture
from surefoot.solvers.jobs.denoise import denoise_clip
from surefoot.solvers.maths import signals
from surefoot.solvers.maths.viterbi import cheapest_path
from surefoot.solvers.progress import finish
from surefoot.solvers.sample_walk import LEGS, Gait, sample_walk

WALK, CONTACTS = acting(Gait(seconds=4, rate=30, turn=0.4))
RUN = acting(Gait(seconds=4, rate=240, stride=2.6, period=0.7, stance=0.25))[0]
BODY = find_character(WALK.skeleton, LEGS)
FEW = settings(max_examples=6)
STRETCHES = st.builds(
    lambda start, count: range(start, start + count), st.integers(10, 70), st.integers(1, 35)
)


def repaired(motion, body=BODY, **options):
    return finish(repair_capture(motion, body, api.NO_SKIN, None, RepairSettings(**options)))


def degrees_off(motion, truth, names):
    bones = [motion.skeleton.index(name) for name in names]
    first, second = (
        Rotation.from_matrix(forward_kinematics(it).axes[:, bones].reshape(-1, 3, 3))
        for it in (motion, truth)
    )
    return np.degrees((first * second.inv()).magnitude()).max()


def roughness(motion):
    return measures.norm(np.diff(joints(motion, BODY), n=2, axis=0)).mean(axis=0)


def legs_of(motion):
    return forward_kinematics(motion).heads[
        :, [[motion.skeleton.index(it) for it in leg.bones] for leg in LEGS]
    ]


def test_a_good_clip_comes_out_as_it_went_in():
    repair = repaired(WALK)
    assert not (
        repair.tilt
        or repair.is_grounded
        or repair.faults.swaps
        or repair.faults.flips
        or repair.faults.glitches
    )
    assert measures.norm(joints(repair.motion, BODY) - joints(WALK, BODY)).max() < 0.003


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


def run_at(speeds, rate=60):
    """A run that is played at these shares (frames,) of its speed."""
    played = np.rint(240 * np.cumsum(speeds) / rate).astype(int)
    return replace(RUN[played], rate=rate)


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("fade", [0.01, 0.12])
@pytest.mark.parametrize("is_pinned", [False, True])
def test_a_pose_that_a_tracker_holds_at_an_end_is_no_performance(way, fade, is_pinned):
    motion = run_at(1 - signals.ease(np.arange(180) / 60, 2, 2 + fade))[np.arange(180)[::way]]
    frames, lead, held = find_performance(one_camera.pinned(motion, BODY) if is_pinned else motion, BODY)
    kept = np.arange(180)[::way][frames]
    assert (lead, kept.min(), held) == (0, 0, 180 - len(kept)) and 100 < kept.max() < 124


def test_a_person_who_stops_or_lands_keeps_every_frame():
    stop = run_at(1 - signals.ease(np.arange(105) / 30, 1, 2.2), 30)
    landing = jumps.jump(0.5, (0, -0.7, 0), loops=True)[0]
    for motion in (stop, stop[np.arange(len(stop))[::-1]], landing):
        assert not find_performance(motion, find_character(motion.skeleton, LEGS)).held


def test_a_floor_that_drifts_under_one_place_is_no_stairs():
    still, body = standing(150)
    shifts = np.outer(signals.ease(still.seconds, 2, 2.4), (0, 0, 0.3))
    repair = repaired(moved(still, 0, shifts), body)
    assert repair.is_grounded and np.ptp(hips(repair.motion, body)[:, 2]) < 0.04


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


def aimed(motion, directions):
    """With each bone pointing along its direction (frames, 3) to the next joint. Parents come first."""
    for (start, end), wanted in directions.items():
        old, new = one_camera.direction(motion, start, end), wanted / measures.norm(wanted)[..., None]
        axis = np.cross(old, new)
        angles = np.arctan2(measures.norm(axis), (old * new).sum(axis=-1)) / (measures.norm(axis) + 1e-12)
        motion = one_camera.turned(motion, {start: axis * angles[:, None]})
    return motion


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


def standing(frames):
    still = jumps.standing(frames, 30)
    return still, find_character(still.skeleton, LEGS)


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


def speeding_up():
    """A walk that gets ever faster, and the lean in degrees that this would take."""
    walk = acting(Gait(seconds=6, rate=240))[0]
    times = np.arange(61) / 30
    motion = replace(walk[np.rint(240 * (0.3 * times + 0.9 * times**2)).astype(int)], rate=30)
    surge = np.polyfit(times, hips(motion, BODY)[:, 1], 2)[0] * 2
    return motion, -np.degrees(np.arctan(surge / 9.81))


def test_a_start_into_a_run_with_the_hips_held_is_followed():
    motion = run_at(signals.ease(np.arange(120) / 30, 1, 2), 30)
    result = repaired(one_camera.pinned(one_camera.with_wobble(motion, BODY, 2), BODY)).motion
    way, true_way = (np.ptp(hips(it, BODY)[:, 1]) for it in (result, motion))
    assert way == pytest.approx(true_way, rel=0.2)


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


def test_a_spin_on_a_point_that_the_skeleton_lacks_is_a_studios():
    still, body = standing(90)
    raised = one_camera.turned(still, {LEGS[1].upper: np.tile((-1.0, 0, 0), (90, 1))})
    spin = one_camera.turned(raised, {"Hips": np.outer(6 * still.seconds, (0, 0, 1))})
    ball = legs_of(spin)[:, 0, 3]
    aside = np.cross((0, 0, 1), ball - hips(spin, body))
    pivot = ball + 0.04 * aside / measures.norm(aside)[:, None]
    assert not repaired(moved(spin, 0, pivot[0] - pivot), body).is_grounded


@pytest.mark.parametrize("seed", [1, 2])
def test_a_lock_that_would_pop_a_knee_is_left_out_and_listed(seed):
    """With the hips down at the heels, the least move of a foot swings its knee around."""
    still, body = standing(120)
    dips = np.outer(np.sin(np.pi * still.seconds / 4) ** 2, (0, 0, -0.75))
    folded = one_camera.with_wobble(jumps.on_its_feet(still, dips, 0 * dips), body, 6, 0.9, seed)
    cleanup = repaired(one_camera.pinned(folded, body), body).cleanup
    assert cleanup.comparison.pop.size < 0.02 and cleanup.left_out


def test_a_root_that_no_body_could_follow_is_dropped():
    noise = signals.smooth(np.random.default_rng(0).normal(0, 4, (len(WALK), 3)), 2)
    result = repaired(moved(one_camera.with_wobble(WALK, BODY, 1), 0, noise), stand_up=False).motion
    assert np.abs(hips(result, BODY) - hips(WALK, BODY))[:, 2].max() < 0.05


def test_a_trunk_that_is_thrown_about_smoothly_is_refused():
    vectors = signals.smooth(np.random.default_rng(0).normal(0, 1.3, (len(WALK), 3)), 2.5)
    with pytest.raises(ClipError, match="too little to repair"):
        repaired(one_camera.pinned(one_camera.turned(WALK, {"Hips": vectors}), BODY))


def test_each_step_can_be_turned_off():
    flipped = one_camera.with_twist_flip(WALK, BODY.arms[0], range(20, 30))
    spoilt = one_camera.tilted(one_camera.pinned(flipped, BODY), (15, 0, 0))
    assert not repaired(spoilt, stand_up=False).tilt
    assert not repaired(spoilt, fix_poses=False).faults.flips
    assert np.ptp(hips(repaired(spoilt, rebuild_travel=False).motion, BODY), axis=0).max() < 0.3


def test_what_cannot_be_repaired_is_refused():
    with pytest.raises(ClipError, match="too short"):
        repaired(WALK[:6])
    with pytest.raises(RigError, match="hips, legs and arms"):
        repaired(WALK, replace(BODY, arms=()))
    with pytest.raises(ClipError, match="too little to repair"):
        repaired(one_camera.with_wobble(WALK, BODY, 50, 0))


def test_the_plain_call_drops_a_t_pose_and_repairs():
    spoilt = one_camera.pinned(WALK, BODY)
    rotations = spoilt.rotations.copy()
    rotations[0] = (1, 0, 0, 0)
    result = api.repair_capture(replace(spoilt, rotations=rotations))
    assert len(result) == len(WALK) - 1 and np.ptp(hips(result, BODY)[:, 1]) > 2


@pytest.mark.parametrize("seed", range(3))
def test_denoise_leaves_the_steady_ankles_of_a_depth_sensor_steady(seed):
    """The hips shake, and the legs shake against them."""
    noise = np.random.default_rng(seed).normal(0, 0.004, (len(WALK), 3)) * (1, 1, 0) - (0, 0, 0.03)
    crouched = one_camera.with_feet_left(WALK, BODY, np.zeros_like(noise) - (0, 0, 0.03))
    noisy = one_camera.with_feet_left(WALK, BODY, noise)
    result = denoise_clip(noisy, BODY)[0].motion

    def shaking(motion):
        return measures.norm(np.diff(joints(motion, BODY) - joints(crouched, BODY), n=2, axis=0)).mean(axis=0)

    assert shaking(result)[[0, 3]].max() < 0.6 * shaking(noisy)[[0, 3]].min()
    assert roughness(result)[[2, 5]].mean() < 1.01 * roughness(noisy)[[2, 5]].mean()


@FEW
@given(st.integers(0, 1000))
def test_the_cheapest_path_is_that_of_a_full_search(seed):
    random = np.random.default_rng(seed)
    costs, transitions, free = random.random((6, 3)), random.random((5, 3, 3)), random.random(5) < 0.7

    def total(path):
        steps = (
            transitions[at, a, b] if free[at] else np.inf if a != b else 0
            for at, (a, b) in enumerate(pairwise(path))
        )
        return costs[range(6), path].sum() + sum(steps)

    assert tuple(cheapest_path(costs, transitions.__getitem__, free)) == min(
        product(range(3), repeat=6), key=total
    )
