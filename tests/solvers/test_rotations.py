import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation, Slerp

from support.figures import random_quaternions, scipy_rotation
from surefoot.solvers.maths import rotations

randoms = st.integers(0, 2**32).map(np.random.default_rng)
orders = st.sampled_from(rotations.EULER_ORDERS)


def assert_same_rotation(quaternions, expected):
    assert (scipy_rotation(quaternions) * expected.inv()).magnitude().max() < 1e-9


@given(randoms)
def test_algebra_agrees_with_scipy(random):
    a, b = random_quaternions(random, 2, 9)
    vectors = random.normal(size=(9, 3))
    assert_same_rotation(rotations.multiply(a, b), scipy_rotation(a) * scipy_rotation(b))
    assert_same_rotation(rotations.conjugate(a), scipy_rotation(a).inv())
    assert_allclose(rotations.rotate(a, vectors), scipy_rotation(a).apply(vectors), atol=1e-12)
    assert_allclose(rotations.to_matrix(a), scipy_rotation(a).as_matrix(), atol=1e-12)
    assert_allclose(rotations.to_rotation_vector(a), scipy_rotation(a).as_rotvec(), atol=1e-12)
    assert_same_rotation(rotations.from_rotation_vector(vectors), Rotation.from_rotvec(vectors))


@given(randoms)
def test_matrices_come_back_also_at_half_turns(random):
    quaternions = np.concatenate([random_quaternions(random, 8), np.eye(4)]).reshape(3, 4, 4)
    assert_same_rotation(rotations.from_matrix(rotations.to_matrix(quaternions)), scipy_rotation(quaternions))


@given(randoms, st.floats(0, 1), st.sampled_from([1, -1]))
def test_slerp_takes_the_shortest_path_whatever_the_sign(random, weight, sign):
    ends = random_quaternions(random, 2)
    assert_same_rotation(
        rotations.slerp(ends[0], sign * ends[1], weight), Slerp([0, 1], scipy_rotation(ends))(weight)
    )


@given(randoms)
def test_between_handles_equal_and_opposite_directions(random):
    start = np.tile(random.normal(size=3), (3, 1))
    end = np.array([random.normal(size=3), 2 * start[0], -start[0]])
    turned = rotations.rotate(rotations.between(start, end), start)
    assert_allclose(
        turned / np.linalg.norm(start[0]), end / np.linalg.norm(end, axis=1, keepdims=True), atol=1e-9
    )


@given(randoms, orders)
def test_euler_angles_agree_with_scipy(random, order):
    angles = random.uniform(-7, 7, (9, 3))
    expected = Rotation.from_euler(order.lower(), angles[:, ["XYZ".index(axis) for axis in order]])
    assert_same_rotation(rotations.from_euler(angles, order), expected)


@given(randoms, orders, st.sampled_from([np.pi / 2, -np.pi / 2, 0.3]))
def test_euler_angles_are_exact_at_gimbal_lock(random, order, middle):
    angles = random.uniform(-3, 3, (9, 3))
    angles[:, "XYZ".index(order[1])] = middle
    quaternions = rotations.from_euler(angles, order)
    assert_same_rotation(
        rotations.from_euler(rotations.to_euler(quaternions, order), order), scipy_rotation(quaternions)
    )


@given(randoms, orders)
def test_euler_curves_come_back_through_full_turns(random, order):
    angles = random.uniform(-9, 9, 3) + np.outer(np.linspace(0, 1, 300), random.uniform(-15, 15, 3))
    assert_allclose(
        rotations.to_euler(rotations.from_euler(angles, order), order, angles[0]), angles, atol=1e-6
    )


def test_axis_angle_is_continuous_through_zero_and_full_turns():
    angles = np.linspace(-1, 9, 101)
    axes, found = rotations.to_axis_angle(rotations.from_axis_angle(np.array([1.0, 2, 2]), angles))
    assert_allclose(axes * found[:, None], np.outer(angles, [1 / 3, 2 / 3, 2 / 3]), atol=1e-9)
    assert np.abs(np.diff(axes, axis=0)).max() < 1e-9


@given(randoms)
def test_continuous_undoes_flips_of_sign(random):
    smooth = rotations.from_axis_angle(np.array([0.0, 1, 1]), np.linspace(0, 20, 80))
    signs = np.r_[1, random.choice([1, -1], 79)]
    assert_allclose(rotations.continuous(smooth * signs[:, None]), smooth)


def test_an_unknown_order_lists_the_choices():
    with pytest.raises(ValueError, match="XZY"):
        rotations.from_euler(np.zeros(3), "XYX")


@given(st.integers(0, 2**32 - 1), st.sampled_from([1, 0.03]))
def test_the_best_fit_is_scipys_also_for_points_nearly_in_line(seed, thickness):
    random = np.random.default_rng(seed)
    points = random.normal(size=(6, 3)) * (1, thickness, thickness)
    seen = random.normal(Rotation.from_quat(random.normal(size=4)).apply(points), 0.1 * thickness)
    found = Rotation.from_quat(rotations.best_fit(seen.T @ points), scalar_first=True)
    assert (found * Rotation.align_vectors(seen, points)[0].inv()).magnitude() < 1e-3
