"""A tree of joints and its poses: the unknowns of least-squares IK."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..maths import rotations
from ..maths.vectors import Flags, Floats, Indices, zeros

ROOT_DOFS = 6  # Three translations, then three rotations. The other joints' angles follow them.
WORLD = -1  # In place of a joint: the root's parent.


@dataclass(frozen=True, eq=False)
class JointTree:
    """Rigid joints, parents first, under a root that has all six DOFs.

    Any other joint rotates by a rotation vector, of which the components that `is_free` (joints, 3) are its
    DOFs, or angles: one for a hinge, three for a ball.
    """

    parents: tuple[int, ...]
    is_free: Flags

    def __len__(self) -> int:
        return len(self.parents)

    @cached_property
    def angle_joints(self) -> Indices:
        """(angles,): the joint of each DOF after the root's."""
        return np.nonzero(self.is_free[1:])[0] + 1

    @cached_property
    def angle_axes(self) -> Indices:
        """(angles,): the component of its joint's rotation vector that each is."""
        return np.nonzero(self.is_free[1:])[1]

    @cached_property
    def dof_joints(self) -> Indices:
        """(DOFs,): the joint of each DOF."""
        return np.concatenate([np.zeros(ROOT_DOFS, int), self.angle_joints])

    @cached_property
    def is_ancestor(self) -> Flags:
        """(joints, joints): whether the first is the second or an ancestor of it."""
        return np.linalg.inv(np.eye(len(self)) - np.equal.outer(range(len(self)), self.parents)) > 0.5

    @cached_property
    def moves(self) -> Flags:
        """(DOFs, joints + 1): whether each DOF moves each joint. The last column is the `WORLD`."""
        return np.pad(self.is_ancestor[self.dof_joints], [(0, 0), (0, 1)])

    @cached_property
    def precedes(self) -> Flags:
        """(DOFs, DOFs): whether the first is the second, or comes before it on the way from the root."""
        return np.triu(self.moves[:, self.dof_joints])

    def rotation_vectors(self, angles: Floats) -> Floats:
        """(frames, joints, 3), from `angles` (frames, angles). The root's is zero."""
        vectors = zeros(len(angles), len(self), 3)
        vectors[:, self.angle_joints, self.angle_axes] = angles
        return vectors

    def sum_subtrees(self, values: Floats) -> None:
        """Adds to each joint of (frames, joints, ...) the values of all its descendants, in place."""
        for joint in range(len(self) - 1, 0, -1):
            values[:, self.parents[joint]] += values[:, joint]


@dataclass(frozen=True, eq=False)
class Poses:
    """Poses of a tree, as `values` (frames, 7 + angles): the root's position and quaternion, then the angles.

    Being one array, poses can be filtered and interpolated like any signal.
    """

    values: Floats

    @classmethod
    def at_origin(cls, frames: int, angles: Floats) -> "Poses":
        """One pose with these `angles` (angles,) on every frame, and the root unmoved."""
        values = zeros(frames, 7 + len(angles))
        values[:, 3:7], values[:, 7:] = rotations.IDENTITY, angles
        return cls(values)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, frames: slice | Indices | Flags) -> "Poses":
        return Poses(np.asfortranarray(self.values[frames]))

    @property
    def origins(self) -> Floats:
        return self.values[:, :3]

    @property
    def orientations(self) -> Floats:
        quaternions = self.values[:, 3:7].T
        return np.asarray(quaternions / np.sqrt(np.einsum("if,if->f", quaternions, quaternions))).T

    @property
    def angles(self) -> Floats:
        return self.values[:, 7:]

    def continuous(self) -> "Poses":
        """A copy whose quaternions have continuous signs, so that frames can be blended."""
        values = self.values.copy("F")
        values[:, 3:7] = rotations.continuous(self.orientations)
        return Poses(values)

    def stepped(self, steps: Floats) -> "Poses":
        """The poses after `steps` (frames, DOFs). The root's are along and about the world's axes."""
        values = self.values.copy("F")
        values[:, :3] += steps[:, :3]
        values[:, 3:7] = rotations.multiply(rotations.from_rotation_vector(steps[:, 3:6]), self.orientations)
        values[:, 7:] += steps[:, ROOT_DOFS:]
        return Poses(values)

    def steps_to(self, other: "Poses") -> Floats:
        """(frames, DOFs): the steps to `other`, the inverse of `stepped`."""
        steps = np.subtract(other.values[:, 1:], self.values[:, 1:], order="F")
        steps[:, :3] = other.origins - self.origins
        rotation = rotations.multiply(other.values[:, 3:7], rotations.conjugate(self.values[:, 3:7]))
        steps[:, 3:6] = rotations.to_rotation_vector(rotation)
        return steps
