"""Fits bone lengths, joint centres and marker offsets together with the poses of some frames."""

from dataclasses import dataclass, replace

import numpy as np

from ..vectors import Flags, Floats, Indices, length
from . import anatomy
from .articulation import Articulation, jacobian
from .body import Body, Poses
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


def placement_weights(family: Proportions) -> Floats:
    """(markers,): how far each can be trusted to be at its site, before calibration."""
    spreads = np.sqrt(np.square(family.marker_changes[..., family.owners >= 0]).sum(axis=(1, 2)))
    return np.asarray(1 / (1 + (spreads / 0.03) ** 2))


def calibrate(family: Proportions, goal: Goal) -> Calibration:
    """`goal` has the telling frames of a take."""
    parameters = np.zeros(len(family.owners))
    poses = poses_from_nothing(family.usual, replace(goal, weights=goal.weights * placement_weights(family)))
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


def _step(family: Proportions, parameters: Floats, poses: Poses, goal: Goal, stray: float) -> tuple[Floats, Poses]:
    """One Gauss-Newton step of everything. Each frame's pose is eliminated first (a Schur complement)."""
    body, frames = family.body(parameters), len(poses)
    misfit = Misfit(body, poses, goal, stray, np.float64)
    roots = np.sqrt(misfit.weights.T)[..., None, None]
    by_pose = (roots * jacobian(body, misfit.articulation)).reshape(frames, 3 * len(body.carriers), -1)
    # The residual rides along as a last column.
    by_shape = np.concatenate([shape_jacobian(family, misfit.articulation), misfit.residuals.T[..., None]], axis=3)
    by_shape = (roots * by_shape).reshape(frames, 3 * len(body.carriers), -1)

    stiffness, forces = misfit.springs()
    pose_normal = by_pose.swapaxes(1, 2) @ by_pose + stiffness.T[:, None] * np.eye(len(stiffness))
    coupling = by_pose.swapaxes(1, 2) @ by_shape
    coupling[..., -1] += forces.T
    follows = np.linalg.inv(pose_normal) @ coupling
    rows, coupled = (part.reshape(-1, len(parameters) + 1) for part in (by_shape, coupling))
    reduced = (rows.T @ rows - coupled.T @ follows.reshape(coupled.shape))[:-1]
    reduced *= min(INDEPENDENT_FRAMES / frames, 1) / SKIN_ERROR**2

    beliefs = _beliefs(family, parameters)
    change = np.linalg.solve(reduced[:, :-1] + np.diag(beliefs), reduced[:, -1] - beliefs * parameters)
    steps = follows[..., -1] - follows[..., :-1] @ change
    steps *= LONGEST_STEP / np.maximum(np.abs(steps).max(axis=1, keepdims=True), LONGEST_STEP)
    return parameters + change, poses.stepped(steps)


def _beliefs(family: Proportions, parameters: Floats) -> Floats:
    """(parameters,): the weight of each one's pull to zero, which lets go of a marker that is far off."""
    squares = np.bincount(family.owners + 1, parameters**2)[family.owners + 1]
    return np.where(family.owners < 0, 1, (PLACEMENT_TAIL + 3) / (PLACEMENT_TAIL + np.maximum(squares, 3)))


def shape_jacobian(family: Proportions, articulation: Articulation) -> Floats:
    """(frames, markers, 3, parameters): how each marker moves with each parameter."""
    axes, carriers = articulation.axes.transpose(3, 0, 1, 2), family.usual.carriers
    moves = axes[:, carriers] @ family.marker_changes
    of_joints = np.flatnonzero(family.owners < 0)
    by_link = axes[:, anatomy.PARENTS] @ family.joint_changes[..., of_joints]
    moves[..., of_joints] += np.einsum("jm,fjip->fmip", anatomy.CARRIES[:, carriers], by_link, optimize=True)
    return np.asarray(moves)
