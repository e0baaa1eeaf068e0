"""Generated performers, whose true keypoints are known, through faulty cameras."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from support.filming import (
    HALPE,
    bumped,
    errors_of,
    in_other_axes,
    performer,
    ring,
    shoot,
    solved,
    swap_sides,
)
from surefoot.solvers.animation import forward_kinematics
from surefoot.solvers.errors import MarkerError
from surefoot.solvers.jobs.cameras import Refine
from surefoot.solvers.sample_walk import Gait, sample_walk

SPOILT = {"wild": 0.03, "missing": 0.05}
TRUTH, CAMERAS = performer(), ring(4)
SHOTS = shoot(CAMERAS, TRUTH, **SPOILT)


def assert_as_good_as_without_the_fault(found):
    (person,), (usual,) = found.people, solved(CAMERAS, SHOTS).people
    assert errors_of(person, TRUTH).mean() < 1.1 * errors_of(usual, TRUTH).mean()
    assert person.take.seen.mean() > 0.98


def faults(found):
    return [
        it.name
        for it in found.reports
        if it.turned or it.offset or it.swapped or it.source != it.name or not it.is_used
    ]


def delayed(shots, camera, frames):
    shots = shots.copy()
    shots[camera] = np.roll(shots[camera], frames, axis=0)
    shots[camera, slice(frames) if frames > 0 else slice(frames, None)] = 0
    return shots


def test_exact_pixels_give_the_exact_points():
    found = solved(CAMERAS, shoot(CAMERAS, TRUTH, noise=0))
    assert_allclose(found.people[0].take.points, TRUTH, atol=1e-5)
    assert (found.up, found.scale, faults(found)) == ("Z", 1, [])


@settings(max_examples=8)
@given(st.integers(0, 3), st.integers(3, 6), st.integers(0, 1000))
def test_wild_detections_do_no_harm_and_are_counted(seed, count, luck):
    truth, cameras = performer(seed), ring(count, seed=luck)
    clean, spoilt = (solved(cameras, shoot(cameras, truth, wild=wild, seed=luck)) for wild in (0, 0.05))
    errors = errors_of(spoilt.people[0], truth)
    assert errors.mean() < 1.15 * errors_of(clean.people[0], truth).mean() and np.quantile(errors, 0.99) < 35
    assert not faults(clean) and not faults(spoilt)
    assert all(it.wild < 0.005 and 1 < it.error < 2.6 for it in clean.reports)
    assert all(0.025 < it.wild < 0.07 for it in spoilt.reports)


def test_a_doubtful_detection_counts_less():
    shots = shoot(CAMERAS, TRUTH)
    is_doubtful = np.random.default_rng(1).random(shots.shape[:-1]) < 0.25
    shots[is_doubtful] = shoot(CAMERAS, TRUTH, noise=5)[is_doubtful]
    alike = errors_of(solved(CAMERAS, shots).people[0], TRUTH).mean()
    shots[is_doubtful, 2] = 0.32
    assert errors_of(solved(CAMERAS, shots).people[0], TRUTH).mean() < 0.93 * alike


@pytest.mark.parametrize(
    ("cameras", "frames", "only"),
    [
        ([0], slice(40, 70), ""),
        ([1], slice(30, 31), ""),
        ([2], slice(0, 120), ""),
        ([3], slice(50, 90), "Hip Knee Ankle Heel BigToe SmallToe"),
        ([0, 1], slice(40, 70), ""),
    ],
)
def test_mixed_sides_are_put_right(cameras, frames, only):
    shots = SHOTS.copy()
    for camera in cameras:
        swap_sides(shots, camera, frames, only=only)
    found = solved(CAMERAS, shots)
    assert_as_good_as_without_the_fault(found)
    assert [it.swapped for it in found.reports] == [(frames,) * (it in cameras) for it in range(4)]


def test_of_two_cameras_the_one_whose_image_leaps_had_the_sides_mixed():
    shots = SHOTS[:2].copy()
    swap_sides(shots, 1, slice(40, 70))
    found = solved(CAMERAS[:2], shots)
    assert [it.swapped for it in found.reports] == [(), (slice(40, 70),)]
    assert np.quantile(errors_of(found.people[0], TRUTH), 0.99) < 50


@pytest.mark.parametrize(("camera", "frames"), [(0, -4), (2, 1), (3, 15)])
def test_an_offset_is_found(camera, frames):
    found = solved(CAMERAS, delayed(SHOTS, camera, frames))
    assert_as_good_as_without_the_fault(found)
    assert [it.offset for it in found.reports] == [frames * (it == camera) for it in range(4)]


def test_a_part_of_a_frame_is_found():
    shots = SHOTS.copy()
    shots[1, 1:] = shoot(CAMERAS, 0.6 * TRUTH[1:] + 0.4 * TRUTH[:-1], **SPOILT)[1]
    assert_allclose([it.offset for it in solved(CAMERAS, shots).reports], [0, 0.4, 0, 0], atol=0.1)


def test_a_still_performer_or_one_frame_shows_no_offset():
    for truth in (TRUTH[:1], TRUTH[:1].repeat(40, axis=0)):
        found = solved(CAMERAS, shoot(CAMERAS, truth))
        assert not faults(found) and errors_of(found.people[0], truth).mean() < 12


@pytest.mark.parametrize("degrees", [(0, 0.7, 0), (2, 2, 0), (0, 8, 3)])
def test_a_bumped_camera_is_put_back_and_the_others_stay(degrees):
    found = solved(bumped(CAMERAS, 1, degrees, (0.03, 0, 0)), SHOTS)
    assert_as_good_as_without_the_fault(found)
    assert faults(found) == ["cam02"]
    assert np.degrees(found.reports[1].turned) == pytest.approx(np.linalg.norm(degrees), abs=0.4)
    assert_allclose([it.centre for it in found.cameras[::2]], [it.centre for it in CAMERAS[::2]], atol=1e-9)


def test_without_refining_it_is_left_out():
    found = solved(bumped(CAMERAS, 1, (1, 1, 0)), SHOTS, refine=Refine.NONE)
    assert faults(found) == ["cam02"] and not found.reports[1].is_used and found.reports[1].error > 20
    assert errors_of(found.people[0], TRUTH).mean() < 13 and not found.people[0].seen.weights[1].any()


def test_refining_all_cameras_keeps_the_axes_and_the_scale():
    true, random = ring(6), np.random.default_rng(0)
    rough, shots = true, shoot(true, TRUTH, **SPOILT)
    for camera in range(6):
        rough = bumped(rough, camera, random.normal(0, 0.3, 3), random.normal(0, 0.015, 3))
    before, after = (solved(rough, shots, refine=it) for it in (Refine.NONE, Refine.ALL))
    assert max(it.error for it in after.reports) < 2.6 < np.median([it.error for it in before.reports])
    assert errors_of(after.people[0], TRUTH).mean() < min(20, errors_of(before.people[0], TRUTH).mean())
    sizes = [np.nanstd(it, axis=(0, 1)) for it in (after.people[0].take.points, TRUTH)]
    assert_allclose(*sizes, rtol=0.01)


def orbited(cameras, random):
    """A calibration from a small target: each camera is off by about a degree around it, and aims at it."""
    middle, turns = np.array([0, 0, 1]), Rotation.from_rotvec(random.normal(0, 0.02, (len(cameras), 3)))
    return tuple(
        it.in_world(turn, 1, middle - turn @ middle)
        for it, turn in zip(cameras, turns.as_matrix(), strict=True)
    )


@pytest.mark.parametrize("seed", range(3))
def test_without_a_sound_majority_all_cameras_move_as_their_errors_suggest(seed):
    random, knocked = np.random.default_rng(seed), CAMERAS
    for camera in range(4):
        knocked = bumped(knocked, camera, random.normal(0, 0.5, 3))
    for rough in (knocked, orbited(CAMERAS, random)):
        found = solved(rough, SHOTS, refine=Refine.ALL)
        shift = np.nanmean(found.people[0].take.points - TRUTH, axis=(0, 1))
        assert np.linalg.norm(shift) < 0.02 and max(it.error for it in found.reports) < 2.6


def test_half_of_the_cameras_knocked_are_told_from_the_others():
    found = solved(bumped(bumped(CAMERAS, 0, (1, 2, 0)), 1, (-2, 1, 0)), SHOTS)
    assert errors_of(found.people[0], TRUTH).mean() < 20
    assert_allclose([np.degrees(it.turned) for it in found.reports], [2.24, 2.24, 0, 0], atol=0.3)


def test_a_pose_estimators_bias_does_not_move_the_performer():
    shots = shoot(CAMERAS, TRUTH)
    shots[..., :2] += np.random.default_rng(0).normal(0, 4, (4, 1, 1, len(HALPE), 2))
    assert not any(it.turned for it in solved(CAMERAS, shots).reports)
    before, after = (
        solved(CAMERAS, shots, refine=it).people[0].take.points for it in (Refine.NONE, Refine.ALL)
    )
    assert np.linalg.norm(np.nanmean(after - before, axis=(0, 1))) < 0.003


def assert_put_in_order(cameras, shots, order):
    found, (usual,) = solved(cameras, shots[order]), solved(cameras, shots).people
    assert [it.source for it in found.reports] == [cameras[it].name for it in np.argsort(order)]
    assert_allclose(found.people[0].take.points, usual.take.points, atol=1e-9)


@settings(max_examples=5)
@given(st.integers(2, 7).flatmap(lambda count: st.permutations(range(count))), st.integers(0, 1000))
def test_points_in_another_order_than_the_cameras_are_put_right(order, luck):
    cameras = ring(len(order), seed=luck)
    assert_put_in_order(cameras, delayed(shoot(cameras, TRUTH[:60], **SPOILT), 1, 2), list(order))


@pytest.mark.parametrize("degrees", [15, 60, 120])
def test_two_like_cameras_in_each_others_places_are_told_by_the_mirror_image(degrees):
    turn = Rotation.from_euler("z", degrees, degrees=True).as_matrix()
    cameras = CAMERAS[0], replace(CAMERAS[0].in_world(turn, 1, np.zeros(3)), name="cam02")
    assert_put_in_order(cameras, shoot(cameras, TRUTH[:60], noise=6), [1, 0])


def test_parallel_cameras_in_each_others_places_are_told_by_rays_that_diverge():
    first = CAMERAS[0]
    cameras = first, replace(first.posed(first.rotation, first.centre + first.rotation[0]), name="cam02")
    assert_put_in_order(cameras, shoot(cameras, TRUTH[:60]), [1, 0])


def test_a_calibration_in_inches_is_told_from_a_child_in_centimetres():
    for truth, scale in ((TRUTH, 0.0254), (performer(size=0.62), 0.01)):
        assert solved(in_other_axes(CAMERAS, np.eye(3), 1 / scale), shoot(CAMERAS, truth[:20])).scale == scale


def test_all_faults_at_once_and_the_sightings_that_survive_them():
    shots = SHOTS.copy()
    swap_sides(shots, 0, slice(40, 70))
    wrist = HALPE.index("LWrist")
    shots[1:, 80:95, :, wrist] = shots[[0, 1, 3], 100:110] = 0
    turn = Rotation.from_euler("x", -90, degrees=True).as_matrix()
    found = solved(in_other_axes(bumped(CAMERAS, 3, (1, 1, 0)), turn, 1000), delayed(shots, 1, 3))
    ((take, seen),) = found.people
    assert faults(found) == ["cam01", "cam02", "cam04"] and (found.up, found.scale) == ("Y", 0.001)
    pixels = 1300 * np.linalg.norm(seen.points - [it.normalise(TRUTH) for it in found.cameras], axis=-1)
    assert np.quantile(pixels[seen.weights > 0], 0.995) < 12 and (seen.weights > 0).mean() > 0.8
    # What one camera alone saw has no point, and keeps its ray.
    assert not take.seen[80:95, wrist].any() and (seen.weights[0, 80:95, wrist] > 0).mean() > 0.7
    assert not take.seen[100:110].any() and (seen.weights[2, 100:110] > 0).mean() > 0.8


def test_each_person_gets_a_take_and_the_one_most_in_view_comes_first():
    passer = performer(2) + np.linspace((-5, 2, 0), (5, 3, 0), len(TRUTH))[:, None]
    people = TRUTH + np.array([0.4, 0, 0]), performer(1, size=0.85) - (0.4, 0, 0), passer
    shots = shoot(CAMERAS, *people, performer(3) + np.array([0, -2, 0]), **SPOILT)
    shots[1:, :, 3] = 0  # A bystander, whom one camera sees.
    found = solved(CAMERAS, shots)
    assert len(found.people) == 3 and not faults(found)
    for person, truth in zip(found.people, people, strict=True):
        assert np.quantile(errors_of(person, truth), 0.98) < 60 and person.take.seen.mean() > 0.6


def test_one_who_leaves_and_returns_is_one_person_and_a_child_meanwhile_another():
    child = performer(1, size=0.7)
    shots = shoot(CAMERAS, TRUTH, child)
    shots[:, 35:85, 0] = shots[:, :50, 1] = shots[:, 70:, 1] = 0
    first, second = solved(CAMERAS, shots).people
    assert [it.take.seen.any(axis=1).sum() for it in (first, second)] == [70, 20]
    assert errors_of(first, TRUTH).max() < 40 and errors_of(second, child).max() < 40


def test_a_camera_of_another_moment_is_left_out():
    shots = SHOTS.copy()
    shots[2] = shoot(CAMERAS, performer(1))[2]
    found = solved(CAMERAS, shots)
    assert faults(found) == ["cam03"] and errors_of(found.people[0], TRUTH).mean() < 13


@pytest.mark.parametrize(
    ("cameras", "shots", "message"),
    [
        (CAMERAS[:1], SHOTS[:1], "One camera"),
        (CAMERAS, np.array([shoot(CAMERAS, performer(it))[it] for it in range(4)]), "same moments"),
        (CAMERAS[:2], np.array([shoot(CAMERAS, performer(it))[it] for it in range(2)]), "same moments"),
        (ring(4, seed=7), SHOTS, "calibration is theirs"),
        (CAMERAS, SHOTS * (1, 1, 0.1), "confiden"),
    ],
)
def test_footage_that_makes_no_sense_is_refused(cameras, shots, message):
    with pytest.raises(MarkerError, match=message):
        solved(cameras, shots)


def walker():
    """The joints of a walk that turns, by their labels."""
    motion, _ = sample_walk(Gait(seconds=4, rate=30, turn=0.9))
    heads, bones = (
        forward_kinematics(motion).heads,
        {"Shoulder": "Arm", "Hip": "UpLeg", "Knee": "Leg", "Ankle": "Foot"},
    )
    joints = {side[0] + name: side + bone for side in ("Left", "Right") for name, bone in bones.items()}
    points = heads[:, [motion.skeleton.index(it) for it in joints.values()]]
    return points - points.mean(axis=(0, 1)) * (1, 1, 0), tuple(joints)


def test_in_a_cameras_axes_the_performer_shows_up_and_the_floor():
    (truth, labels), rolled = walker(), bumped(bumped(CAMERAS, 0, (0, 0, 94)), 1, (0, 0, -3))
    found = solved(
        in_other_axes(rolled, rolled[0].rotation, 100, 100 * rolled[0].translation),
        shoot(rolled, truth),
        labels,
    )
    assert (found.up, found.scale) == ("", 0.01)
    heights = found.people[0].take.points[..., 2] - truth[..., 2]
    assert np.nanquantile(np.abs(heights), 0.95) < 0.04


def test_a_calibration_with_z_up_is_kept_whatever_the_performer_does():
    truth, labels = walker()
    lying = (truth - truth[:, :1] * (1, 1, 0))[..., [0, 2, 1]] * (1, 1, -0.3) + (0, -0.8, 0.15)
    for points in (lying, lying + np.array([0, 0, 0.8])):
        found = solved(CAMERAS, shoot(CAMERAS, points), labels)
        assert found.up == "Z" and errors_of(found.people[0], points).mean() < 12
