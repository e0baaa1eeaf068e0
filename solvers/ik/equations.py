"""The Gauss-Newton normal equations of each frame, and the interface by which a term adds to them.

The step x solves JᵀWJ x = JᵀWe, for errors e that x takes J x off. Errors that depend on one joint act like a
6 by 6 spatial inertia and a wrench on it, so the equations are kept by joint, and J is never formed.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import reduce
from operator import iadd

import numpy as np
from scipy import sparse

from ..maths.vectors import Floats, Indices
from .articulation import Array, Articulation, cross
from .tree import WORLD

_PRODUCTS = ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))


class Term(ABC):
    """One part of the cost that least-squares IK minimises."""

    @abstractmethod
    def add_to(self, equations: "NormalEquations") -> None:
        """Adds its errors and Jacobian at the equations' `articulation`, from its data at their `frames`."""

    def update(self, articulation: Articulation, steps: Floats) -> None:  # noqa: B027
        """Learns from a spacetime solve's `steps` (frames, DOFs) at those frames, as an active set must."""

    def unsettled(self) -> Indices:
        """After an `update`: the clip's frames that need another step, however short the last one was."""
        return np.zeros(0, int)


class NormalEquations:
    """The sum of some terms, linearised at an `articulation`, which is of these `frames` of a clip.

    A term on single DOFs adds to the diagonal `stiffness` and the right-hand side `forces`, both (DOFs,
    frames). Any other calls one of the `add` methods. Positions are from the root.
    """

    def __init__(
        self, articulation: Articulation, terms: Iterable[Term], frames: slice | Indices = slice(None)
    ) -> None:
        self.articulation, self.tree, self.frames = articulation, articulation.tree, frames
        self.stiffness, self.forces = np.zeros_like(articulation.screws[:, :2].swapaxes(0, 1), order="C")
        self.couplings: list[tuple[Indices, Indices, Indices, Floats]] = []  # Frames, rows, columns, values.
        self._moments: list[Array] = []  # Each (joints, 16, frames).
        self._systems: list[tuple[Indices, Floats]] = []  # Some joints, and their (joints, 6, 7, frames).
        self._rotational: list[Floats] = []  # Each (joints, 3, 3, frames).
        for term in terms:
            term.add_to(self)

    def add_points(self, joints: Indices, positions: Array, errors: Array, weights: Array) -> None:
        """Pulls points on `joints` (points,) in every frame, alike in all directions. This is the fastest.

        `positions` and `errors` are (3, points, frames), and `weights` (points, frames).
        """
        on_joints = np.equal.outer(range(len(self.tree)), joints).astype(positions.dtype)
        self._moments.append((on_joints @ _moments(positions, errors, weights)).swapaxes(0, 1))

    def add_rows(
        self,
        frames: Indices,
        joints: Indices,
        jacobians: Floats,
        errors: Floats,
        weights: Floats,
        relative_to: Indices | int = WORLD,
    ) -> None:
        """Adds rows of `errors` (rows, n) with `weights` (rows,), each on one joint in one of the poses.

        `jacobians` (rows, n, 6) are what a unit twist of that joint, `relative_to` another, takes off them.
        For a point p that is pulled along d, that is p x d and then d.
        """
        weighted = (jacobians * weights[:, None, None]).swapaxes(1, 2)
        systems = weighted @ np.concatenate([jacobians, errors[..., None]], axis=2)
        others = np.broadcast_to(relative_to, joints.shape)
        alone = others == WORLD
        loaded, count = np.flatnonzero(np.bincount(joints[alone])), self.forces.shape[1]
        slots = np.searchsorted(loaded, joints[alone]) * count + frames[alone]
        sums = _sum_by_index(slots, len(loaded) * count, systems[alone]).reshape(len(loaded), count, 6, 7)
        self._systems.append((loaded, np.ascontiguousarray(np.moveaxis(sums, 1, -1))))
        # An error between two joints depends only on the DOFs that move just one of them.
        for joint, other in set(zip(joints[~alone].tolist(), others[~alone].tolist(), strict=True)):
            rows = (joints == joint) & (others == other)
            used, slots = np.unique(frames[rows], return_inverse=True)
            signs = 1.0 * self.tree.moves[:, joint] - self.tree.moves[:, other]
            screws = self.articulation.screws[..., used].transpose(2, 0, 1) * signs[:, None]
            felt = screws @ _sum_by_index(slots, len(used), systems[rows])
            first, second = np.nonzero(np.triu(np.outer(signs, signs)))
            blocks = screws @ felt[..., :6].swapaxes(1, 2)
            self.couplings.append((used, first, second, blocks[:, first, second]))
            self.forces[:, used] += felt[..., 6].T

    def add_rotational_stiffness(self, stiffness: Floats) -> None:
        """Resists each joint's rotation in the world, by `stiffness` (frames, joints, 3, 3)."""
        self._rotational.append(np.ascontiguousarray(np.moveaxis(stiffness, 0, -1)))

    def add_couplings(self, rows: Indices, columns: Indices, values: Floats) -> None:
        """Adds `values` (frames, n) to n distinct entries of JᵀWJ, on or above its diagonal."""
        self.couplings.append((np.arange(self.forces.shape[1]), rows, columns, values))

    def loaded_joints(self) -> set[int]:
        """The joints that may have an inertia or a wrench of their own."""
        if self._rotational:
            return set(range(len(self.tree)))
        by_points = [np.flatnonzero(it[:, 0].any(axis=1)) for it in self._moments]
        return {
            joint for it in (*by_points, *(joints for joints, _ in self._systems)) for joint in it.tolist()
        }

    def add_own(self, joint: int, system: Array) -> None:
        """Adds a joint's own inertia, with its wrench, to `system` (6, 7, frames)."""
        for moments in self._moments:
            system += (_ARRANGEMENT @ moments[joint]).reshape(system.shape)
        for joints, systems in self._systems:
            for slot in np.flatnonzero(joints == joint):
                system += systems[slot]
        for stiffness in self._rotational:
            system[:3, :3] += stiffness[joint]

    def dense(self, dofs: slice | Indices = slice(None)) -> tuple[Floats, Floats]:
        """The upper triangle of JᵀWJ (frames, DOFs, DOFs), and JᵀWe (frames, DOFs), of all DOFs or some."""
        blocks, forces = self.among(dofs)
        slots = np.full(len(self.forces), -1)
        slots[dofs] = range(forces.shape[1])
        for frames, rows, columns, values in self.couplings:
            kept = np.flatnonzero(np.minimum(slots[rows], slots[columns]) >= 0)
            blocks[frames[:, None], slots[rows[kept]], slots[columns[kept]]] += values[..., kept]
        return blocks, forces

    def among(self, dofs: slice | Indices) -> tuple[Floats, Floats]:
        """As `dense`, for DOFs in any order that has parents first, and without the couplings."""
        tree, screws = self.tree, self.articulation.screws[dofs].astype(float, copy=False)
        felt = np.ascontiguousarray(np.einsum("dif,dijf->djf", screws, self._composite(dofs)).T)
        blocks = np.ascontiguousarray(screws.transpose(2, 0, 1)) @ felt[:, :6]
        blocks *= tree.precedes[dofs][:, dofs].astype(float)
        np.einsum("fii->if", blocks)[:] += self.stiffness[dofs]
        return blocks, felt[:, 6] + self.forces[dofs].T

    def _composite(self, dofs: slice | Indices) -> Floats:
        """(DOFs, 6, 7, frames): the inertia and the wrench of all that each DOF moves."""
        moves = self.tree.moves[dofs, :-1].astype(float)
        shape = len(moves), 6, 7, self.forces.shape[1]
        parts = [np.reshape(_ARRANGEMENT @ _mixed(moves, it), shape) for it in self._moments]
        parts += [_mixed(moves[:, joints], systems) for joints, systems in self._systems]
        total = reduce(iadd, parts) if parts else np.zeros(shape)
        for stiffness in self._rotational:
            total[:, :3, :3] += _mixed(moves, stiffness)
        return total


def _mixed(shares: Floats, values: Array) -> Floats:
    """(n, ...): `shares` (n, m) times `values` (m, ...). `np.tensordot` is slow on few frames."""
    count, *shape = values.shape
    return np.reshape(shares @ values.reshape(count, math.prod(shape)), (len(shares), *shape))


def sum_by_joint(articulation: Articulation, frames: Indices, joints: Indices, values: Floats) -> Floats:
    """Sums `values` (rows, ...) by frame and joint, into (frames, joints, ...)."""
    shape = len(articulation.poses), len(articulation.tree)
    sums = _sum_by_index(frames * shape[1] + joints, shape[0] * shape[1], values)
    return sums.reshape(*shape, *values.shape[1:])


def _sum_by_index(indices: Indices, count: int, values: Floats) -> Floats:
    """(count, ...): as `np.add.at` would give it, but many times faster."""
    rows, size = len(indices), int(np.prod(values.shape[1:]))
    adder = sparse.csc_matrix((np.ones(rows), indices, np.arange(rows + 1)), (count, rows))
    return np.reshape(adder @ values.reshape(rows, size), (count, *values.shape[1:]))


def _moments(positions: Array, errors: Array, weights: Array) -> Array:
    """(16, points, frames): the weight times 1, p, the products of p's components, p x e, and e."""
    moments = np.empty((16, *weights.shape), positions.dtype)
    moments[0] = weights
    weighted = np.multiply(positions, weights, out=moments[1:4])
    for index, (i, j) in enumerate(_PRODUCTS):
        np.multiply(weighted[i], positions[j], out=moments[4 + index])
    cross(weighted, errors, out=moments[10:13])
    np.multiply(errors, weights, out=moments[13:])
    return moments


def _arrangement() -> Array:
    """(42, 16): the linear map from the moments to the spatial inertia, with the wrench as column 7."""
    system, axes = np.zeros((6, 7, 16), np.float32), np.eye(3)
    system[3:, 3:6, 0] = axes
    for axis in range(3):
        system[:3, 3:6, 1 + axis] = np.cross(axes, axes[axis])
        system[3:, :3, 1 + axis] = np.cross(axes[axis], axes)
    for index, (i, j) in enumerate(_PRODUCTS):
        if i == j:
            system[:3, :3, 4 + index] = axes - np.outer(axes[i], axes[i])
        else:
            system[i, j, 4 + index] = system[j, i, 4 + index] = -1
    system[range(6), 6, range(10, 16)] = 1
    return system.reshape(42, 16)


_ARRANGEMENT = _arrangement()
