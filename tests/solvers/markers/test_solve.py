"""Calibration and tracking, on generated performers whose joints are known."""

from dataclasses import replace

import numpy as np
import pytest

from support.performers import (
    CMU,
    PLUG_IN,
    VICON,
    changed,
    distances,
    layout_of,
    perform,
    solve,
    solved_joints,
    with_gaps,
)
from surefoot.solvers.character import anatomy
from surefoot.solvers.errors import MarkerError
from surefoot.solvers.jobs.markers.body import HUMAN
from surefoot.solvers.jobs.markers.labelling import Hints
from surefoot.solvers.jobs.markers.layout import Assignment
from surefoot.solvers.jobs.markers.solve import solve_take
from surefoot.solvers.maths.vectors import UP
from surefoot.solvers.progress import finish


@pytest.fixture(scope="module")
def truth():
    return perform(seconds=4)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def hide(take, labels, frames):
    return changed(take, lambda paths: [paths[label].__setitem__(frames, np.nan) for label in labels.split()])


@pytest.mark.parametrize(
    ("markers", "seed", "size"), [(CMU, 1, 1.0), (VICON, 2, 1.1), (PLUG_IN, 3, 0.9), (CMU, 4, 0.65)]
)
def test_noisy_markers_with_gaps_give_the_true_angles_and_joint_centres(markers, seed, size):
    truth = perform(markers, seconds=6, rate=120, seed=seed, size=size, misplacing=0.3)
    solution = solve(with_gaps(truth.take, seed))
    is_marked = HUMAN.is_ancestor[HUMAN.angle_joints][:, solution.body.marker_joints].any(axis=1)
    assert rms(np.degrees(solution.poses.angles - truth.angles)[:, is_marked]) < 2
    assert distances(solved_joints(solution), truth.joints).mean(axis=0).max() < 0.01
    assert not solution.misplaced and not any(repair.other for repair in solution.repairs)


def test_smoothing_takes_out_noise_and_comes_closer_to_the_truth():
    truth = perform(seconds=2, rate=120)
    raw, smooth = (solve(truth.take, smoothing=smoothing) for smoothing in (0, 1))
    kinks = [rms(np.diff(solved_joints(each), n=2, axis=0)) for each in (raw, smooth)]
    misses = [rms(each.fit.predicted - truth.exact.points) for each in (raw, smooth)]
    assert kinks[1] < 0.25 * kinks[0] and misses[1] < 0.8 * misses[0]


def test_smoothing_keeps_an_impact_sharp():
    truth = perform(seconds=2, rate=120, noise=0.0005)
    bounce = np.abs(np.arange(240) - 120)[:, None, None] * (0, 0, 3 / 120)
    solution = solve(replace(truth.take, points=truth.take.points + bounce))
    assert np.abs((solution.fit.predicted - truth.exact.points - bounce)[115:126].mean(axis=1)).max() < 0.002


def test_two_markers_that_flicker_at_once_are_no_impact():
    truth = perform(seconds=2, rate=120, noise=0.0002)
    points = truth.take.points.copy()
    points[120, [truth.take.labels.index(label) for label in ("LKNE", "RWRA")]] += 0.008
    steady, shaken = (
        solved_joints(solve(replace(truth.take, points=it))) for it in (truth.take.points, points)
    )
    assert np.abs(np.diff(shaken - steady, n=2, axis=0)).max() < 0.004


def test_an_arm_without_markers_eases_to_its_natural_pose_and_back(truth):
    solution = solve(hide(truth.take, "LUPA LELB LFRM LWRA LWRB LFIN", slice(31, 208)))
    arm = [angle for joint in ("LeftArm", "LeftForeArm", "LeftHand") for angle in anatomy.angles_of(joint)]
    angles = solution.poses.angles[:, arm]
    assert np.degrees(np.abs(angles[120] - anatomy.NATURAL[arm])).max() < 3
    assert np.abs(np.diff(angles, axis=0)).max() < 1.3 * np.abs(np.diff(truth.angles[:, arm], axis=0)).max()


def test_a_bent_elbow_is_held_through_a_brief_loss_of_the_forearm(truth):
    (elbow,) = anatomy.angles_of("LeftForeArm")
    bent = truth.angles[20:-20, elbow].argmin() + 20
    solution = solve(hide(truth.take, "LFRM LWRA LWRB LFIN", slice(bent - 5, bent + 5)))
    assert np.degrees(np.abs(solution.poses.angles - truth.angles)[:, elbow]).max() < 8


def test_a_lone_marker_a_metre_off_does_not_drag_its_foot(truth):
    take = hide(truth.take, "RANK RHEE RMT5", slice(120, None))
    take = changed(take, lambda paths: paths["RTOE"].__setitem__(slice(130, None), paths["RTOE"][130:] + UP))
    foot = anatomy.angles_of("RightFoot")
    assert np.degrees(np.abs(solve(take).poses.angles[200:, foot] - anatomy.NATURAL[foot])).max() < 5


def test_frames_without_any_marker_are_bridged_or_held(truth):
    take = truth.take
    for frames in (slice(0, 30), slice(100, 115), slice(220, None)):
        take = hide(take, " ".join(take.labels), frames)
    joints = solved_joints(solve(take))
    assert distances(joints, truth.joints)[30:220].max() < 0.1
    assert (
        distances(joints[1:], joints[:-1]).max() < 1.3 * distances(truth.joints[1:], truth.joints[:-1]).max()
    )


@pytest.mark.parametrize("frames", [1, 2, 5])
def test_a_take_of_a_few_frames_solves(truth, frames):
    assert distances(solved_joints(solve(truth.take[:frames])), truth.joints[:frames]).mean() < 0.02


@pytest.mark.parametrize("axes", [[[0, 0, 1], [0, 1, 0], [-1, 0, 0]], [[1, 0, 0], [0, -1, 0], [0, 0, -1]]])
def test_a_performer_on_one_side_or_upside_down_solves_alike(truth, axes):
    turned = solved_joints(solve(replace(truth.take, points=truth.take.points @ axes)))
    assert distances(turned, truth.joints @ axes).mean() < 0.006


def test_markers_cannot_bend_a_knee_far_backwards(truth):
    solution = solve(truth.take)
    (knee,) = anatomy.angles_of("LeftLeg")
    poses = solution.poses[:]
    poses.angles[100:112, knee] = np.radians(-40)
    points = solution.body.markers_in(poses)
    assert (
        np.degrees(solve(replace(truth.take, points=points), repair=False).poses.angles[:, knee].min()) > -14
    )


def test_a_weight_decides_how_closely_a_marker_is_followed(truth):
    wobble = 0.015 * np.sin(np.arange(240) / 7)[:, None]
    take = changed(truth.take, lambda paths: paths.update(LFWT=paths["LFWT"] + wobble))
    errors = []
    for weight in (0.1, 1, 10):
        layout = dict(layout_of(CMU), LFWT=Assignment(layout_of(CMU)["LFWT"].site, weight))
        fit = finish(solve_take(take, Hints(layout))).fit
        errors.append(fit.rms(axis=0)[fit.labels.index("LFWT")])
    assert errors[0] > 1.2 * errors[1] > 2 * errors[2]


def test_a_marker_far_from_its_site_gets_another_or_is_named_and_does_not_bend_the_skeleton():
    truth = perform(seconds=4)
    take = changed(
        truth.take,
        lambda paths: paths.update(
            LKNE=0.7 * paths["LKNE"] + 0.3 * truth.joints[:, anatomy.NAMES.index("LeftUpLeg")]
        ),
    )
    found, stated = solve(take), finish(solve_take(take, Hints(layout_of(CMU), stated={"LKNE"})))
    assert "thigh" in found.performer.layout["LKNE"].site.name and not found.misplaced
    assert list(stated.misplaced) == ["LKNE"] and 0.09 < stated.misplaced["LKNE"] < 0.15
    for solution in (found, stated):
        assert distances(solved_joints(solution), truth.joints).mean(axis=0).max() < 0.015


def test_a_standing_foot_is_level_though_its_heel_marker_is_high():
    body = solve(perform(seconds=1).take).body
    points = np.repeat([body.markers + np.array([0, 0, 1])], 30, axis=0)
    take = changed(
        replace(perform(seconds=0.5).take, points=points),
        lambda paths: paths.update(LHEE=paths["LHEE"] + (0, 0, 0.03)),
    )
    solution = solve(take)
    assert (
        np.degrees(
            np.arccos(solution.body.posed(solution.poses).axes[anatomy.NAMES.index("LeftFoot"), 2, 2])
        ).max()
        < 1.5
    )


def test_unknown_labels_go_to_their_segments_but_props_do_not(truth):
    def rename(paths):
        for old, new in (
            ("LTHI", "lab 1"),
            ("RUPA", "lab 2"),
            ("RBHD", "lab 3"),
            ("RSHN", "lab 4"),
        ):
            paths[new] = paths.pop(old)
        paths["ball"] = paths["RFIN"] + np.outer(np.abs(np.sin(np.arange(240) / 9)), (0, 0, -0.6))

    solution = solve(changed(truth.take, rename))
    found = {
        label: anatomy.NAMES[site.joint]
        for label, (site, _) in solution.performer.layout.items()
        if label not in layout_of(CMU)
    }
    assert found == {"lab 1": "LeftUpLeg", "lab 2": "RightArm", "lab 3": "Head", "lab 4": "RightLeg"}
    assert solution.spare.labels == ("ball",)


@pytest.mark.parametrize(
    "labels",
    [
        "LUPA LELB LFRM LWRA LWRB LFIN RWRA RWRB RFIN",
        "LHEE LTOE LMT5 RTHI RKNE RSHN RANK RHEE RTOE RMT5 LFHD RFHD LBHD RBHD",
    ],
)
def test_whole_limbs_with_unknown_labels_are_found(truth, labels):
    solution = solve(
        replace(
            truth.take,
            labels=tuple(f"lab {label}" if label in labels.split() else label for label in truth.take.labels),
        )
    )
    assert solution.spare.labels == ()
    assert distances(solved_joints(solution), truth.joints).mean(axis=0).max() < 0.04


def test_progress_rises_in_small_steps(truth):
    shares = list(solve_take(with_gaps(truth.take), Hints(layout_of(CMU))))
    assert 0 <= shares[0] < 0.1 and 0.8 < shares[-1] <= 1
    assert np.diff(shares).min() > -1e-9 and np.diff(shares).max() < 0.25


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda take: take.only(["LKNE", "RKNE", "C7", "T10"]), "only 4 are"),
        (lambda take: replace(take, points=take.points * np.nan), "Too few markers"),
        (lambda take: replace(take, points=take.points * 10), "m tall"),
        (lambda take: replace(take, points=take.points * 0), "m tall"),
    ],
)
def test_bad_takes_are_refused(truth, spoil, message):
    with pytest.raises(MarkerError, match=message):
        solve(spoil(truth.take))
