"""Forward kinematics of a joint tree, with each DOF's screw axis for the Jacobian.

This is the inner loop of least-squares IK. So, unlike a `Motion`'s kinematics, it knows only rigid joints,
can work in float32, and has frames on the last axis. Positions are from the root, which keeps float32 exact
however far the body walks.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..maths import rotations
from ..maths.vectors import Floats, Indices
from .tree import ROOT_DOFS, JointTree, Poses

Array: TypeAlias = NDArray[Any]  # Of either precision.


@dataclass(frozen=True, eq=False)
class ReferencePose:
    """Where a tree's joints are while all its DOFs are zero: a T-pose, or each frame of a recording.

    `offsets` (joints, 3, frames or 1) are from each joint's parent. A joint's angles are about the columns
    of its `bases` (3, 3, joints, frames), or else about the world's axes. `locked` joints do not rotate.
    """

    tree: JointTree
    offsets: Floats
    bases: Floats | None = None
    locked: frozenset[int] = frozenset()

    def __getitem__(self, frames: slice | Indices) -> "ReferencePose":
        offsets = self.offsets if self.offsets.shape[-1] == 1 else self.offsets[..., frames]
        return replace(self, offsets=offsets, bases=None if self.bases is None else self.bases[..., frames])


@dataclass(frozen=True, eq=False)
class BodyPoints:
    """Points fixed to `joints` (points,), at `offsets` (points, 3) from them in the reference pose."""

    joints: Indices
    offsets: Floats

    @cached_property
    def by_joint(self) -> dict[int, Indices]:
        return {joint: np.flatnonzero(self.joints == joint) for joint in set(self.joints.tolist())}


class Articulation(NamedTuple):
    """A posed tree: its joints' rotations from the reference pose, and their positions from the root.

    Those are `axes` (joints, 3, 3, frames) and `heads` (joints, 3, frames). A DOF's screw (DOFs, 6, frames)
    is the twist ω, v that it gives its subtree: a point p moves by ω x p + v.
    """

    tree: JointTree
    poses: Poses
    axes: Array
    heads: Array
    screws: Array

    def quaternions(self) -> Floats:
        """(frames, joints, 4): the `axes`, within 180° on the first frame, and unwrapped from there."""
        quaternions = rotations.continuous(rotations.from_matrix(self.axes.transpose(3, 0, 1, 2)))
        return np.asarray(quaternions * np.copysign(1, quaternions[:1, :, :1]))

    def positions(self, points: BodyPoints) -> Array:
        """(3, points, frames): where the points are, from the root."""
        positions = np.empty((3, len(points.joints), len(self.poses)), self.heads.dtype)
        offsets = points.offsets.astype(self.heads.dtype)
        for joint, own in points.by_joint.items():
            positions[:, own] = offsets[own] @ self.axes[joint] + self.heads[joint][:, None]
        return positions

    def jacobian(self, points: BodyPoints) -> Array:
        """(3, points, DOFs, frames): how each point moves with each DOF. The solvers never form it."""
        screws = self.screws.swapaxes(0, 1)[:, None]
        moves = np.empty((3, len(points.joints), *screws.shape[2:]), screws.dtype)
        cross(screws[:3], self.positions(points)[:, :, None], out=moves)
        moves += screws[3:]
        moves *= self.tree.moves[:, points.joints].T[..., None]
        return moves

    def twists(self, steps: Floats) -> Floats:
        """(frames, joints + 1, 6): the twist that `steps` (frames, DOFs) give each joint, and the world."""
        return np.tensordot(self.tree.moves, self.screws * steps.T[:, None], (0, 0)).transpose(2, 0, 1)


def articulate(reference: ReferencePose, poses: Poses, precision: DTypeLike = np.float64) -> Articulation:
    """Poses a tree, along the world's axes."""
    tree, frames, offsets = reference.tree, len(poses), reference.offsets.astype(precision)
    locked = np.flatnonzero(np.isin(tree.angle_joints, list(reference.locked)))
    vectors = np.zeros((3, len(tree), frames), precision)
    vectors[tree.angle_axes, tree.angle_joints] = poses.angles.T
    vectors[:, list(reference.locked)] = 0
    if reference.bases is None:
        local, rates = exponentials(vectors)
    else:
        bases = reference.bases.astype(precision, copy=False)
        local, rates = exponentials(np.einsum("ijsf,jsf->isf", bases, vectors))
        rates = np.einsum("ijsf,jksf->iksf", rates, bases)
    local, rates = local.transpose(2, 0, 1, 3), rates.transpose(2, 0, 1, 3)

    axes, heads = np.empty((len(tree), 3, 3, frames), precision), np.zeros((len(tree), 3, frames), precision)
    axes[0] = rotations.to_matrix(poses.orientations).transpose(1, 2, 0)
    screws = np.zeros((len(tree.dof_joints), 6, frames), precision)
    screws[range(ROOT_DOFS), [3, 4, 5, 0, 1, 2]] = 1
    for own, parents, dofs, free_axes in tree.ranks[1:]:
        np.einsum("sijf,sjkf->sikf", axes[parents], local[own], out=axes[own])
        np.add(heads[parents], np.einsum("sijf,sjf->sif", axes[parents], offsets[own]), out=heads[own])
        for dof, axis in zip(dofs, free_axes, strict=True):
            np.einsum("sijf,sjf->sif", axes[parents], rates[own, :, axis], out=screws[dof, :3])
    screws[ROOT_DOFS + locked] = 0
    spins, moments = (screws[ROOT_DOFS:, part].swapaxes(0, 1) for part in (slice(3), slice(3, 6)))
    cross(heads[tree.angle_joints].swapaxes(0, 1), spins, out=moments)
    return Articulation(tree, poses, axes, heads, screws)


def cross(a: Array, b: Array, out: Array) -> None:
    """Writes the cross product along the first axis to `out`."""
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        np.multiply(a[j], b[k], out=out[i])
        out[i] -= a[k] * b[j]


def exponentials(vectors: Array) -> tuple[Array, Array]:
    """The rotation matrices and left Jacobians, both (3, 3, ...), of rotation vectors (3, ...).

    The left Jacobian takes a rotation vector's rate to the angular velocity.
    """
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
