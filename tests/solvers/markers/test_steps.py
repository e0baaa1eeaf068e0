"""The derivatives and the least-squares steps, against finite differences and dense algebra."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.performers import CMU, PLUG_IN, VICON, layout_of, perform, solve, solved_joints
from surefoot.solvers.character import anatomy
from surefoot.solvers.jobs.markers.articulation import articulate, jacobian
from surefoot.solvers.jobs.markers.body import DOFS, Poses
from surefoot.solvers.jobs.markers.calibration import joint_jacobian
from surefoot.solvers.jobs.markers.elimination import eliminate
from surefoot.solvers.jobs.markers.fitting import Observations, Residuals, batches
from surefoot.solvers.jobs.markers.proportions import proportions

seeds = st.integers(0, 2**32 - 1)


def random_case(seed, frames=3):
    """Far from the origin, with angles beyond any limit, and one frame with none at all."""
    random = np.random.default_rng(seed)
    family = proportions(layout_of((CMU, VICON, PLUG_IN)[seed % 3]), 1)
    parameters = random.normal(size=len(family.owners))
    poses = Poses.natural(frames).stepped(random.normal(size=(frames, DOFS)))
    poses.values[:, :3] *= 50
    poses.angles[0] = 0
    return random, family, parameters, poses


def markers_of(body, poses):
    """(3, markers, frames) in the world."""
    return articulate(body, poses).markers + poses.origins.T[:, None]


@settings(max_examples=4)
@given(seeds)
def test_the_jacobian_matches_finite_differences(seed):
    _, family, parameters, poses = random_case(seed)
    body = replace(family.body(parameters), locked=frozenset({anatomy.NAMES.index("Spine1")}))
    analytic = jacobian(body, articulate(body, poses))
    for dof, step in enumerate(1e-6 * np.eye(DOFS)):
        ahead, behind = (markers_of(body, poses.stepped(np.tile(way * step, (3, 1)))) for way in (1, -1))
        np.testing.assert_allclose(analytic[:, :, dof], (ahead - behind) / 2e-6, atol=1e-7)


@settings(max_examples=3)
@given(seeds)
def test_the_derivatives_by_bone_lengths_match_finite_differences(seed):
    _, family, parameters, poses = random_case(seed)
    body = family.body(parameters)
    analytic = joint_jacobian(family, articulate(body, poses))
    for column, step in enumerate(1e-3 * np.eye(len(parameters))[family.owners < 0]):
        moved = replace(body, joint_offsets=family.body(parameters + step).joint_offsets)
        np.testing.assert_allclose(
            analytic[:, :, column], (markers_of(moved, poses) - markers_of(body, poses)) / 1e-3, atol=1e-9
        )


@settings(max_examples=10)
@given(seeds)
def test_elimination_gives_the_dense_step_and_variances(seed):
    random, family, parameters, poses = random_case(seed)
    body = family.body(parameters)
    posed = articulate(body, poses)
    residuals = random.normal(0, 0.02, posed.markers.shape)
    weights = random.uniform(-0.5, 2, residuals.shape[1:]).clip(0)
    stiffness, forces = random.uniform(1e-5, 1e-2, (DOFS, 3)), random.normal(0, 1e-3, (DOFS, 3))
    eliminated = eliminate(body, posed, residuals, weights, stiffness, forces)

    dense = jacobian(body, posed)
    normal = np.einsum("imaf,mf,imbf->fab", dense, weights, dense) + stiffness.T[:, None] * np.eye(DOFS)
    pulls = np.einsum("imaf,mf,imf->fa", dense, weights, residuals) + forces.T
    np.testing.assert_allclose(
        eliminated.steps().T, np.linalg.solve(normal, pulls[..., None])[..., 0], atol=1e-8
    )
    np.testing.assert_allclose(eliminated.variances().T, np.linalg.inv(normal).diagonal(0, 1, 2), rtol=1e-8)


@settings(max_examples=3)
@given(seeds)
def test_a_step_goes_down_the_gradient_of_the_cost_with_its_robust_loss_and_limits(seed):
    random, family, parameters, poses = random_case(seed)
    body = family.body(parameters)
    points = random.normal(markers_of(body, poses).T, 0.03)
    points[:, 4] = np.nan
    goal = Observations(points, np.isfinite(points[..., 0]) * random.uniform(0.5, 2, points.shape[1]))
    residuals = Residuals(body, poses, goal, precision=np.float64)
    downhill = np.einsum(
        "imaf,mf,imf->af", jacobian(body, residuals.articulation), residuals.weights, residuals.vectors
    )
    downhill += residuals.springs()[1]
    for dof, step in enumerate(1e-6 * np.eye(DOFS)):
        ahead, behind = (
            Residuals(body, poses.stepped(np.tile(way * step, (3, 1))), goal, precision=np.float64)
            for way in (1, -1)
        )
        np.testing.assert_allclose(-2 * downhill[dof], (ahead.costs - behind.costs) / 2e-6, atol=1e-7)


def test_float32_loses_nothing_a_kilometre_from_the_origin():
    take, far = perform(seconds=1).take, np.array([800.0, -600.0, 0.0])
    moved = solved_joints(solve(replace(take, points=take.points + far))) - far
    np.testing.assert_allclose(moved, solved_joints(solve(take)), atol=1e-4)


@pytest.mark.parametrize("frames", [0, 1, 600, 601, 72_000])
def test_batches_cover_each_frame_once(frames):
    assert [frame for part in batches(frames) for frame in range(frames)[part]] == list(range(frames))
