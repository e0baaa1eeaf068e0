"""Fits bone lengths, joint centres and marker offsets together with the poses of some frames."""

from dataclasses import dataclass, replace

import numpy as np

from ..vectors import Flags, Floats, Indices, length
from . import anatomy
from .articulation import Articulation, jacobian
from .body import FREEDOMS, Body, Poses
from .fitting import LONGEST_STEP, SKIN_ERROR, STRAY, Goal, Misfit, refine
from .proportions import Proportions
from .seeding import poses_from_nothing

FRAMES = 60
# Skin moves with the pose, so its errors repeat: many frames say little more than a few.
INDEPENDENT_FRAMES = 6
STEPS = (0.15, 0.1, 0.07, *[STRAY] * 4)
PLACEMENT_TAIL = 4.0  # Student's degrees of freedom: a marker is now and then put far from its site.


@dataclass(frozen=True, eq=False)
class Calibration:
    """`surprises` (markers,) count spreads from each marker's site, and `shifts` are the same in metres."""

    body: Body
    poses: Poses
    surprises: Floats
    shifts: Floats


def telling_frames(seen: Flags, count: int) -> Indices:
    """About `count` frames from all over a take that show most of its markers, and between them each one."""
    shown = seen.sum(axis=1)
    full = np.flatnonzero(shown >= 0.7 * np.quantile(shown[shown > 0], 0.9))
    frames = _spread_over(full, count)
    for marker in np.flatnonzero(seen.any(axis=0)):
        if not seen[frames, marker].any():
            best = seen[:, marker] & (shown >= 0.8 * shown[seen[:, marker]].max())
            frames = np.union1d(frames, _spread_over(np.flatnonzero(best), 2))
    return frames


def _spread_over(frames: Indices, count: int) -> Indices:
    return np.unique(frames[((np.arange(count) + 0.5) * len(frames) / count).astype(int)])


def calibrate(family: Proportions, goal: Goal) -> Calibration:
    """`goal` has the telling frames of a take."""
    parameters = np.zeros(len(family.owners))
    poses = poses_from_nothing(family.usual, replace(goal, weights=goal.weights * family.placement_weights))
    for attempt in range(2 if len(parameters) else 0):
        if attempt:
            poses = _best_poses(family.body(parameters), poses, goal)
        for stray in STEPS[3 * attempt :]:
            parameters, poses = _step(family, parameters, poses, goal, stray)
    own = np.equal.outer(range(len(family.usual.carriers)), family.owners) * parameters
    shifts = length(np.einsum("mip,mp->mi", family.marker_changes, own))
    return Calibration(family.body(parameters), poses, length(own), shifts)


def _best_poses(body: Body, poses: Poses, goal: Goal) -> Poses:
    """Frames that went into a wrong minimum with the usual body get another start with the fitted one."""
    poses, anew = refine(body, poses, goal, [STRAY] * 3), poses_from_nothing(body, goal)
    better = Misfit(body, anew, goal).costs < Misfit(body, poses, goal).costs
    return Poses(np.where(better[:, None], anew.values, poses.values))


def _step(
    family: Proportions, parameters: Floats, poses: Poses, goal: Goal, stray: float
) -> tuple[Floats, Poses]:
    """One Gauss-Newton step of everything. Each frame's pose is eliminated first (a Schur complement)."""
    body, frames = family.body(parameters), len(poses)
    misfit = Misfit(body, poses, goal, stray, np.float64)
    articulation, of_joints = misfit.articulation, family.owners < 0
    # The unknowns are each frame's pose, the parameters that move joints, and the markers' offsets.
    # The residual rides along as a column. In its carrier's axes, a marker moves just as its offset does.
    columns = [
        jacobian(body, articulation),
        misfit.residuals[:, :, None],
        joint_jacobian(family, articulation),
    ]
    to_carriers = np.ascontiguousarray(articulation.axes[body.carriers].transpose(3, 0, 2, 1))
    local = to_carriers @ np.ascontiguousarray(np.concatenate(columns, axis=2).transpose(3, 1, 0, 2))
    local, weights = local.reshape(frames, -1, local.shape[-1]), np.repeat(misfit.weights.T, 3, axis=1)
    by_offsets = (local * weights[..., None]).swapaxes(1, 2)
    normal = np.concatenate([by_offsets @ local, by_offsets], axis=2)

    stiffness, forces = misfit.springs()
    coupling, upper = normal[:, :FREEDOMS, FREEDOMS:].copy(), normal[:, FREEDOMS:, FREEDOMS:].sum(axis=0)
    coupling[..., 0] += forces.T
    follows = (
        np.linalg.inv(normal[:, :FREEDOMS, :FREEDOMS] + stiffness.T[:, None] * np.eye(FREEDOMS)) @ coupling
    )
    lower = np.hstack([upper[:, len(upper) :].T, np.diag(weights.sum(axis=0))])
    reduced = np.vstack([upper, lower]) - coupling.reshape(-1, upper.shape[1]).T @ follows.reshape(
        -1, upper.shape[1]
    )
    reduced *= min(INDEPENDENT_FRAMES / frames, 1) / SKIN_ERROR**2

    effects = np.vstack(
        [np.eye(len(parameters))[of_joints], family.marker_changes.reshape(-1, len(parameters))]
    )
    beliefs = _beliefs(family, parameters)
    change = np.linalg.solve(
        effects.T @ reduced[1:, 1:] @ effects + np.diag(beliefs),
        effects.T @ reduced[1:, 0] - beliefs * parameters,
    )
    steps = follows[..., 0] - follows[..., 1:] @ (effects @ change)
    steps *= LONGEST_STEP / np.maximum(np.abs(steps).max(axis=1, keepdims=True), LONGEST_STEP)
    return parameters + change, poses.stepped(steps)


def _beliefs(family: Proportions, parameters: Floats) -> Floats:
    """(parameters,): the weight of each one's pull to zero, which lets go of a marker that is far off."""
    squares = np.bincount(family.owners + 1, parameters**2)[family.owners + 1]
    return np.where(family.owners < 0, 1, (PLACEMENT_TAIL + 3) / (PLACEMENT_TAIL + np.maximum(squares, 3)))


def joint_jacobian(family: Proportions, articulation: Articulation) -> Floats:
    """(3, markers, parameters, frames): how the parameters that move joints carry each marker along."""
    changes = family.joint_changes[..., family.owners < 0]
    by_link = np.einsum("jikf,jkp->jipf", articulation.axes[list(anatomy.PARENTS)], changes)
    carried = anatomy.CARRIES[:, family.usual.carriers].T.astype(float)
    return np.asarray(np.tensordot(carried, by_link, 1).swapaxes(0, 1))
