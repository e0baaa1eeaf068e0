"""The Gauss-Newton normal equations of each frame's constraints.

As in the marker solver, the constraints on a joint act like a 6 by 6 spatial inertia in world axes. Summed
from the leaves to the root, those give JᵀWJ without forming the Jacobian J.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...maths.vectors import TINY, Floats, Indices, cross, dot, length, scaled
from .constraints import Constraints, Kind
from .joints import Joints
from .posture import Posture

ASKEW = 0.2  # The stiffness from a force across a segment. More is steadier, and slower.


class Equations(NamedTuple):
    """JᵀWJ as upper-triangular `blocks` (frames, DOFs, DOFs), and JᵀWe as `forces` (frames, DOFs)."""

    blocks: Floats
    forces: Floats


def constraint_equations(
    joints: Joints,
    constraints: Constraints,
    screws: Floats,
    errors: Floats,
    levers: Floats,
    weights: Floats,
    taut: Floats,
) -> Equations:
    """Builds the equations from `weights` (rows,) and geometric stiffness `taut` (frames, joints, 3, 3)."""
    # The errors are a seventh column, which becomes the right-hand side.
    systems = (levers * weights[:, None, None]).swapaxes(1, 2) @ np.concatenate(
        [levers, errors[..., None]], 2
    )
    is_carried = constraints.carriers >= 0
    summed = _on_joints(
        joints, constraints.frames[~is_carried], constraints.joints[~is_carried], systems[~is_carried]
    )
    summed[..., :3, :3] += taut
    _sum_subtrees(joints, summed)
    felt = np.empty((*screws.shape[:2], 7))
    for joint in range(len(joints)):
        own = slice(*np.searchsorted(joints.owners, [joint, joint + 1]))
        np.matmul(screws[:, own], summed[:, joint], out=felt[:, own])
    blocks, forces = screws @ felt[..., :6].swapaxes(1, 2), felt[..., 6]
    blocks *= np.triu(joints.moves[:, joints.owners])

    # A constraint between two joints depends only on the DOFs that move just one of them.
    for pin in np.unique(constraints.pins[is_carried]):
        rows = np.flatnonzero(constraints.pins == pin)
        signs = (
            1.0 * joints.moves[:, constraints.joints[rows[0]]]
            - joints.moves[:, constraints.carriers[rows[0]]]
        )
        between = screws[constraints.frames[rows]] * signs[:, None]
        felt = between @ systems[rows]
        blocks[constraints.frames[rows]] += np.triu(between @ felt[..., :6].swapaxes(1, 2))
        forces[constraints.frames[rows]] += felt[..., 6]
    return Equations(blocks, forces)


def constraint_moves(
    joints: Joints, constraints: Constraints, screws: Floats, levers: Floats, step: Floats
) -> Floats:
    """(rows, 3): what a step (frames, DOFs) takes off the errors, to first order."""
    moved = joints.moves.T.astype(float) @ (screws * step[..., None])
    between = moved[constraints.frames, constraints.joints] - moved[constraints.frames, constraints.carriers]
    return np.asarray((levers @ between[..., None])[..., 0])


def geometric_stiffness(
    joints: Joints, constraints: Constraints, posture: Posture, points: Floats, pulls: Floats
) -> Floats:
    """(frames, joints, 3, 3): each joint's rotational stiffness from the tension of `pulls` (rows, 3).

    Gauss-Newton omits this second-order term, and would flail a straight arm about an unreachable target.
    """
    rows = constraints.kinds == Kind.POSITION
    frames, owners, pulls = constraints.frames[rows], constraints.joints[rows], pulls[rows]
    taut = _on_joints(joints, frames, owners, _tension(points[rows] - posture.heads[frames, owners], pulls))
    passed = _on_joints(joints, frames, owners, pulls)
    _sum_subtrees(joints, passed)
    parents = list(joints.parents[1:])
    links = _tension(posture.heads[:, 1:-1] - posture.heads[:, parents], passed[:, 1:])
    for link, parent in enumerate(parents):
        taut[:, parent] += links[:, link]
    return taut


def _tension(spans: Floats, pulls: Floats) -> Floats:
    """Geometric stiffness (..., 3, 3) of segments (..., 3) pulled at their far ends. Never negative."""
    along = np.maximum(dot(spans, pulls), 0)
    across = length(cross(spans, pulls)) * ASKEW
    squeezed = scaled(spans, along / np.maximum(dot(spans, spans), TINY))
    return np.asarray(
        (along + across)[..., None, None] * np.eye(3) - squeezed[..., None] * spans[..., None, :]
    )


def _on_joints(joints: Joints, frames: Indices, owners: Indices, values: Floats) -> Floats:
    """Sums `values` (rows, ...) by frame and joint, into (frames, joints, ...)."""
    shape, rows = (len(joints.heads), len(joints)), np.arange(len(frames) + 1)
    adder = sparse.csc_matrix(
        (np.ones(len(frames)), frames * len(joints) + owners, rows), (shape[0] * shape[1], len(frames))
    )
    return np.reshape(adder @ values.reshape(len(frames), -1), (*shape, *values.shape[1:]))


def _sum_subtrees(joints: Joints, values: Floats) -> None:
    """Adds to each joint of (frames, joints, ...) the values of all its descendants, in place."""
    for joint in range(len(joints) - 1, 0, -1):
        values[:, joints.parents[joint]] += values[:, joint]
