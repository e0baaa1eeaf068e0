"""Forward kinematics of a joint tree, with each DOF's screw axis for the Jacobian.

This is the inner loop of least-squares IK. So, unlike a `Motion`'s kinematics, it knows only rigid joints,
can work in float32, and has frames on the last axis. Positions are from the root, which keeps float32 exact
however far the body walks.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..maths import rotations
from ..maths.vectors import Floats, Indices, zeros
from .tree import ROOT_DOFS, JointTree, Poses

Array: TypeAlias = NDArray[Any]  # Of either precision.
_ROOT_SCREWS = np.roll(np.eye(ROOT_DOFS), 3, axis=1)[..., None]
# (9, 4): the entries of the identity matrix, and of the cross product matrices of X, Y and Z.
_IDENTITY_AND_SKEW = (
    np.array([np.eye(3), *np.cross(np.eye(3), np.eye(3)[:, None])], np.float32).reshape(4, 9).T
)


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
        if self.bases is None and self.offsets.shape[-1] == 1:
            return self
        offsets = self.offsets if self.offsets.shape[-1] == 1 else self.offsets[..., frames]
        return replace(self, offsets=offsets, bases=None if self.bases is None else self.bases[..., frames])


@dataclass(frozen=True, eq=False)
class BodyPoints:
    """Points fixed to `joints` (points,), at `offsets` (points, 3) from them in the reference pose."""

    joints: Indices
    offsets: Floats

    @cached_property
    def on_axes(self) -> Floats:
        """(points, 3 n): each offset, as a sum of the axes of the first n joints."""
        spread = np.zeros((len(self.joints), self.joints.max(initial=0) + 1, 3))
        spread[np.arange(len(self.joints)), self.joints] = self.offsets
        return spread.reshape(-1, 3 * spread.shape[1])


@dataclass(frozen=True, eq=False)
class Articulation:
    """A posed tree: its joints' rotations from the reference pose, and their positions from the root.

    Those are `axes` (joints, 3, 3, frames) and `heads` (joints, 3, frames). The joints that are not
    `locked` have `local` rotations (joints, frames), and perhaps `bases` (3, 3, joints, frames).
    """

    tree: JointTree
    poses: Poses
    axes: Array
    heads: Array
    locked: frozenset[int]
    local: "AxisAngles"
    bases: Array | None

    @cached_property
    def screws(self) -> Array:
        """(DOFs, 6, frames): the twist ω, v that each DOF gives its subtree, or zero if it is locked.

        A point p moves by ω x p + v.
        """
        plan, (*_, frames) = _plan_of(self.tree, self.locked), self.axes.shape
        rates = self.local.left_jacobians()
        if self.bases is not None:
            rates = np.einsum("ijsf,jksf->iksf", rates, self.bases)
        twists = np.empty((6, len(plan.angles), frames), self.axes.dtype)
        above = self.axes.swapaxes(0, 1).take(plan.parents[plan.moving - 1], axis=1)
        np.einsum("isjf,jsf->isf", above, rates[:, plan.components, plan.slots], out=twists[:3])
        cross(self.heads.swapaxes(0, 1).take(plan.moving, axis=1), twists[:3], out=twists[3:])
        screws = np.zeros((len(self.tree.dof_joints), 6, frames), self.axes.dtype)
        screws[:ROOT_DOFS], screws[ROOT_DOFS + plan.angles] = _ROOT_SCREWS, twists.swapaxes(0, 1)
        return screws

    def quaternions(self) -> Floats:
        """(frames, joints, 4): the `axes`. Their signs are continuous in the DOFs, also past 180°."""
        plan, (axes, angles, *_) = _plan_of(self.tree, self.locked), self.local
        local = np.concatenate([np.cos(angles / 2)[None], np.sin(angles / 2) * axes]).T
        quaternions = zeros(len(self.poses), len(self.tree), 4)
        quaternions[:, 0] = self.poses.orientations
        for slot, (joint, parent) in enumerate(plan.links):
            quaternions[:, joint] = rotations.multiply(quaternions[:, parent], local[:, slot])
        quaternions[:, plan.still] = quaternions[:, plan.leaders]
        return quaternions

    def positions(self, points: BodyPoints) -> Array:
        """(3, points, frames): where the points are, from the root."""
        on_axes = points.on_axes.astype(self.axes.dtype)
        axes = self.axes.swapaxes(0, 1).reshape(3, 3 * len(self.tree), len(self.poses))
        positions: Array = on_axes @ axes[:, : on_axes.shape[1]]
        positions += self.heads.swapaxes(0, 1).take(points.joints, axis=1)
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
    tree, frames = reference.tree, len(poses)
    plan = _plan_of(tree, reference.locked)
    vectors = np.zeros((3, len(plan.joints), frames), precision)
    vectors[plan.components, plan.slots] = poses.angles.T[plan.angles]
    bases = (
        None if reference.bases is None else reference.bases[:, :, plan.joints].astype(precision, copy=False)
    )
    if bases is not None:
        vectors = np.einsum("ijsf,jsf->isf", bases, vectors)
    local = AxisAngles.of(vectors)
    matrices = local.matrices()

    # Components come first in memory, so that sums over joints are matrix products.
    axes = np.empty((3, len(tree), 3, frames), precision)
    axes[:, 0] = rotations.to_matrix(poses.orientations).transpose(1, 2, 0)
    for slot, (joint, parent) in enumerate(plan.links):
        np.einsum("ijf,jkf->ikf", axes[:, parent], matrices[:, :, slot], out=axes[:, joint])
    axes[:, plan.still] = axes[:, plan.leaders]
    bones = np.einsum(
        "isjf,sjf->isf", axes.take(plan.parents, axis=1), reference.offsets[1:].astype(precision)
    )
    heads = plan.chains @ bones
    return Articulation(
        tree, poses, axes.swapaxes(0, 1), heads.swapaxes(0, 1), reference.locked, local, bases
    )


class _Plan(NamedTuple):
    """The indices by which `articulate` walks a tree that has some joints locked."""

    joints: Indices  # Those that rotate.
    links: tuple[tuple[int, int], ...]  # Each of those, and its nearest ancestor that rotates.
    still: Indices  # The other joints.
    leaders: Indices  # The ancestors whose rotations they have.
    angles: Indices  # Those of the joints that rotate.
    moving: Indices  # Each angle's joint.
    slots: Indices  # That joint's index in `joints`.
    components: Indices  # Each angle's axis.
    parents: Indices  # Of all joints after the root.
    chains: Array  # (joints, joints - 1): 1 for the bones that lead to each joint.


@lru_cache(maxsize=32)
def _plan_of(tree: JointTree, locked: frozenset[int]) -> _Plan:
    angles = np.flatnonzero(~np.isin(tree.angle_joints, list(locked)))
    joints, slots = np.unique(tree.angle_joints[angles], return_inverse=True)
    leaders = np.arange(len(tree))
    for joint in (still := np.setdiff1d(leaders[1:], joints)):
        leaders[joint] = leaders[tree.parents[joint]]
    return _Plan(
        joints=joints,
        links=tuple((joint, int(leaders[tree.parents[joint]])) for joint in joints.tolist()),
        still=still,
        leaders=leaders[still],
        angles=angles,
        moving=joints[slots],
        slots=slots,
        components=tree.angle_axes[angles],
        parents=np.array(tree.parents[1:], np.intp),
        chains=tree.is_ancestor[1:].T.astype(np.float32, order="C"),
    )


def cross(a: Array, b: Array, out: Array) -> None:
    """Writes the cross product along the first axis to `out`."""
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        np.multiply(a[j], b[k], out=out[i])
        out[i] -= a[k] * b[j]


class AxisAngles(NamedTuple):
    """Rotations as `axes` (3, ...) and `angles` (...), with their `sines`, and `versines`: 1 - cos."""

    axes: Array
    angles: Array
    sines: Array
    versines: Array

    @classmethod
    def of(cls, vectors: Array) -> "AxisAngles":
        """From rotation vectors (3, ...)."""
        angles = np.sqrt(np.einsum("i...,i...->...", vectors, vectors)) + 1e-12
        return cls(vectors / angles, angles, np.sin(angles), 2 * np.sin(angles / 2) ** 2)

    def matrices(self) -> Array:
        """(3, 3, ...): by Rodrigues' formula."""
        return _about(self.axes, 1 - self.versines, self.sines, self.versines)

    def left_jacobians(self) -> Array:
        """(3, 3, ...): what takes the rate of each rotation vector to the angular velocity."""
        ratios = self.sines / self.angles
        return _about(self.axes, ratios, self.versines / self.angles, 1 - ratios)

    def inverse_left_jacobians(self) -> Array:
        """(3, 3, ...): what takes the angular velocity to the rate of each rotation vector."""
        ratios = self.angles * self.sines / (2 * self.versines)
        return _about(self.axes, ratios, -self.angles / 2, 1 - ratios)


def _about(axes: Array, identity: Array, skew: Array, outer: Array) -> Array:
    """(3, 3, ...): the sum of the identity, and of each axis's cross and outer product, by these factors."""
    result: Array = (outer * axes)[:, None] * axes
    linear = _IDENTITY_AND_SKEW @ np.concatenate([identity[None], skew * axes]).reshape(4, -1)
    result += linear.reshape(result.shape)
    return result
