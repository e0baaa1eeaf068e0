"""Joint models: free, ball, revolute and prismatic.

Velocities are in the link's own axes. So each joint's motion subspace is constant, and its
accelerations are the plain time derivatives of its velocities.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..maths import rotations
from ..maths.vectors import Floats, scaled, unit
from .spatial import Transform, spatial


class Joint(ABC):
    """A joint model, with `coordinates` position values and `dofs` velocities, accelerations and forces."""

    coordinates: ClassVar[int]
    dofs: ClassVar[int]

    @property
    @abstractmethod
    def subspace(self) -> Floats:
        """The motion subspace (6, DOFs): the link's spatial velocity per unit of joint velocity."""

    @abstractmethod
    def transform_at(self, positions: Floats) -> Transform:
        """The joint transform, of the link relative to its mount, at positions (frames, coordinates)."""


class Free(Joint):
    """A 6-DOF joint. Its position is a point in m, then a quaternion; velocity and force are spatial."""

    coordinates, dofs = 7, 6

    @property
    def subspace(self) -> Floats:
        return np.eye(6)

    def transform_at(self, positions: Floats) -> Transform:
        return Transform(rotations.to_matrix(unit(positions[:, 3:])), positions[:, :3])


class Ball(Joint):
    """A 3-DOF spherical joint. Its position is a quaternion, its velocity in rad/s and its torque in N m."""

    coordinates, dofs = 4, 3

    @property
    def subspace(self) -> Floats:
        return np.eye(6, 3)

    def transform_at(self, positions: Floats) -> Transform:
        return Transform(axes=rotations.to_matrix(unit(positions)))


@dataclass(frozen=True, eq=False)
class _Axial(Joint):
    axis: Floats
    coordinates, dofs = 1, 1

    def __post_init__(self) -> None:
        if not self.axis.any():
            raise ValueError("a joint's axis must have a direction")
        object.__setattr__(self, "axis", unit(self.axis))


class Revolute(_Axial):
    """A hinge about an `axis` (3,). Its position is in radians and its torque in N m."""

    @property
    def subspace(self) -> Floats:
        return spatial(self.axis, np.zeros(3))[:, None]

    def transform_at(self, positions: Floats) -> Transform:
        return Transform(axes=rotations.to_matrix(rotations.from_axis_angle(self.axis, positions[:, 0])))


class Prismatic(_Axial):
    """A slider along an `axis` (3,). Its position is in m and its force in N."""

    @property
    def subspace(self) -> Floats:
        return spatial(np.zeros(3), self.axis)[:, None]

    def transform_at(self, positions: Floats) -> Transform:
        return Transform(origin=scaled(self.axis, positions[:, 0]))
