"""Batched forward kinematics of a body: its markers' positions, and each DOF's screw axis.

This and `elimination` are the tracker's inner loop. So, unlike the shared kinematics, they know only rigid
joints, can work in float32, and have frames on the last axis. Positions are relative to the hips, which keeps
float32 exact however far the performer walks.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...character.anatomy import ANGLE_AXES, ANGLE_JOINTS, IS_ANCESTOR, PARENTS
from ...maths import rotations
from .body import DOFS, ROOT_DOFS, Body, Poses
from .lockstep import DOF_JOINTS, RANKS

Array: TypeAlias = NDArray[Any]


class Articulation(NamedTuple):
    """A posed body: `axes` (joints, 3, 3, frames), `heads` (joints, 3, frames) and its markers.

    `markers` are (3, markers, frames). A DOF's screw (DOFs, 6, frames) is the angular and linear velocity ω,
    v that it gives its subtree: a point p moves by ω x p + v.
    """

    axes: Array
    heads: Array
    markers: Array
    screws: Array


def articulate(body: Body, poses: Poses, precision: DTypeLike = np.float64) -> Articulation:
    """Forward kinematics, in metres from the hips, along the world's axes."""
    frames, joints = len(poses), len(PARENTS)
    vectors = np.zeros((3, joints, frames), precision)
    vectors[ANGLE_AXES, ANGLE_JOINTS] = (poses.angles * body.free_angles).T
    turns, rates = (matrices.transpose(2, 0, 1, 3) for matrices in _exponentials(vectors))
    offsets = body.joint_offsets.astype(precision)[:, None, None]

    axes, heads = np.empty((joints, 3, 3, frames), precision), np.zeros((joints, 3, frames), precision)
    axes[0] = rotations.to_matrix(poses.turns).transpose(1, 2, 0)
    screws = np.zeros((DOFS, 6, frames), precision)
    screws[range(ROOT_DOFS), [3, 4, 5, 0, 1, 2]] = 1
    for own, parents, _, dofs, free_axes in RANKS[1:]:
        np.einsum("sijf,sjkf->sikf", axes[parents], turns[own], out=axes[own])
        np.add(heads[parents], (offsets[own] @ axes[parents])[:, :, 0], out=heads[own])
        for dof, axis in zip(dofs, free_axes, strict=True):
            np.einsum("sijf,sjf->sif", axes[parents], rates[own, :, axis], out=screws[dof, :3])
    screws[ROOT_DOFS + np.flatnonzero(~body.free_angles)] = 0
    spins, moments = (screws[ROOT_DOFS:, part].swapaxes(0, 1) for part in (slice(3), slice(3, 6)))
    cross(heads[ANGLE_JOINTS].swapaxes(0, 1), spins, out=moments)

    markers = np.empty((3, len(body.carriers), frames), precision)
    marker_offsets = body.marker_offsets.astype(precision)
    for joint, carried in body.carried.items():
        markers[:, carried] = marker_offsets[carried] @ axes[joint] + heads[joint][:, None]
    return Articulation(axes, heads, markers, screws)


def jacobian(body: Body, articulation: Articulation) -> Array:
    """(3, markers, DOFs, frames): how each marker moves with each DOF. Tracking never forms it."""
    screws = articulation.screws.swapaxes(0, 1)[:, None]
    moves = np.empty((3, len(body.carriers), *screws.shape[2:]), screws.dtype)
    cross(screws[:3], articulation.markers[:, :, None], out=moves)
    moves += screws[3:]
    moves *= IS_ANCESTOR[DOF_JOINTS][:, body.carriers].T[..., None]
    return moves


def cross(a: Array, b: Array, out: Array) -> None:
    """Writes the cross product along the first axis to `out`."""
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        np.multiply(a[j], b[k], out=out[i])
        out[i] -= a[k] * b[j]


def _exponentials(vectors: Array) -> tuple[Array, Array]:
    """The rotation matrices and left Jacobians, both (3, 3, ...), of rotation vectors (3, ...)."""
    angles = np.sqrt(np.einsum("i...,i...->...", vectors, vectors)) + 1e-12
    axes, sines, cosines = vectors / angles, np.sin(angles), np.cos(angles)
    versines = 2 * np.sin(angles / 2) ** 2  # 1 - cos, without its loss of digits.

    def matrix(identity: Array, skew: Array, outer: Array) -> Array:
        result: Array = (outer * axes)[:, None] * axes
        for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
            part = skew * axes[k]
            result[i, i] += identity
            result[i, j] -= part
            result[j, i] += part
        return result

    return matrix(cosines, sines, versines), matrix(sines / angles, versines / angles, 1 - sines / angles)
