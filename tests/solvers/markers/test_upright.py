from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support.figures import GAITS
from support.marker_files import walking_take
from surefoot.solvers.jobs.markers.upright import UP_AXES, body_size, glimpse, stand_up, up_axis


def turn_of(up):
    """The matrix that takes a row of the file's coordinates to Z up."""
    axes = np.eye(3)[None]
    stand_up(axes, up, 1)
    return axes[0]


def found(points, up, rate=60):
    noise = np.random.default_rng(0).normal(0, 0.0005, points.shape)
    return up_axis([glimpse(1000 * (points + noise) @ turn_of(up).T, rate)])[0]


def tipped(points, axis, angles):
    """The first pose, turned by an angle in each frame and resting on the floor."""
    turns = Rotation.from_rotvec(np.outer(angles, axis)).as_matrix()
    poses = (points[0] - points[0].mean(axis=0)) @ turns.swapaxes(1, 2)
    return poses - poses.min(axis=1, keepdims=True) * (0, 0, 1)


def half_empty(points):
    points = np.where(np.random.default_rng(1).random(points.shape[:2])[..., None] < 0.4, np.nan, points)
    return np.concatenate([np.full_like(points, np.nan), points])


CHANGES = {
    "plain": lambda points: points,
    "treadmill": lambda points: points - points.mean(axis=1, keepdims=True) * (1, 1, 0),
    "lower body": lambda points: points[:, points[0, :, 2] < 1.05],
    "half empty": half_empty,
    "floor below zero": lambda points: points - (0, 0, 1.5),
    "floor above zero": lambda points: points + np.array([3, 3, 2]),
    "lying down": lambda points: np.concatenate(
        [points, tipped(points, (1, 0, 0), np.minimum(np.arange(2 * len(points)) / 60, np.pi / 2))]
    ),
    "cartwheel": lambda points: np.concatenate([points, tipped(points, (0, 1, 0), np.arange(240) / 19)]),
    "one frame": lambda points: points[:1],
}


@pytest.fixture(scope="module", params=["walk", "run", "turn", "stairs"])
def take(request):
    return walking_take(replace(GAITS[request.param], seconds=2))


@pytest.mark.parametrize("change", CHANGES)
def test_finds_the_usual_axes_in_awkward_takes(take, change):
    points = CHANGES[change](take.points)
    assert [found(points, up, take.rate) for up in "YZ"] == ["Y", "Z"]


@pytest.mark.parametrize("up", UP_AXES)
def test_finds_any_axis_in_a_walk(up):
    assert found(walking_take(GAITS["walk"]).points, up) == up


@pytest.mark.parametrize("up", UP_AXES)
def test_standing_up_turns_and_never_mirrors(up):
    direction = np.eye(3)["XYZ".index(up[-1])] * (-1 if up[0] == "-" else 1)
    assert (direction @ turn_of(up)).tolist() == [0, 0, 1]
    assert np.linalg.det(turn_of(up)) == pytest.approx(1)


def test_y_up_is_turned_a_quarter_about_x():
    np.testing.assert_allclose(
        turn_of("Y").T, Rotation.from_rotvec([np.pi / 2, 0, 0]).as_matrix(), atol=1e-12
    )


def test_too_few_markers_show_nothing():
    body = glimpse(walking_take().points[:, :2], 60)
    assert body_size(body) == 0
    assert up_axis([body]) == ("Z", False)


def test_size_is_the_height_and_not_the_distance_walked():
    assert 1.4 < body_size(glimpse(walking_take(GAITS["walk"]).points, 60)) < 1.7
