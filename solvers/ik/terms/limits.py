"""Joint limits, as one-sided springs that push only once an angle has passed them."""

from dataclasses import dataclass

import numpy as np

from ...maths import rotations
from ...maths.vectors import TINY, Flags, Floats, compose, inverse, length, scaled, transform
from ..articulation import Articulation, AxisAngles
from ..equations import NormalEquations, Term
from ..tree import ROOT_DOFS


@dataclass(frozen=True, eq=False)
class AngleLimits(Term):
    """Σ weight excess², over the angles that are outside `lowest` and `highest` (angles,)."""

    lowest: Floats
    highest: Floats
    weight: float

    def costs(self, articulation: Articulation) -> Floats:
        """(frames,)."""
        return np.asarray(self.weight * (self._errors(articulation) ** 2).sum(axis=0))

    def add_to(self, equations: NormalEquations) -> None:
        errors = self._errors(equations.articulation)
        equations.stiffness[ROOT_DOFS:] += self.weight * (errors != 0)
        equations.forces[ROOT_DOFS:] += self.weight * errors

    def _errors(self, articulation: Articulation) -> Floats:
        angles = articulation.poses.angles
        return np.asarray((np.minimum(np.maximum(angles, self.lowest), self.highest) - angles).T)


class RotationLimits(Term):
    """Limits for a spacetime solve. They bound each joint's rotation vector, with the change in it.

    `recorded` (frames, joints, 4) is in each joint's basis. `bounds` and their `weights` are (limits, frames,
    joints, 3), and `sides` (limits,) are -1 for a lower limit and 1 for an upper one.
    """

    def __init__(self, recorded: Floats, bounds: Floats, sides: Floats, weights: Floats) -> None:
        self._recorded, self._bounds, self._weights = recorded, bounds, weights
        self._sides = sides.reshape(-1, 1, 1, 1)
        # Active set: a limit that pushed in the last step stays active, or it would chatter.
        self._is_active = np.zeros(bounds.shape, bool)

    def add_to(self, equations: NormalEquations) -> None:
        tree = equations.tree
        vectors = tree.rotation_vectors(equations.articulation.poses.angles)
        self._angles, self._jacobians = composed(vectors, self._recorded)
        self._is_active |= self._is_passed(self._angles)
        weights = self._is_active * self._weights

        transposed = np.ascontiguousarray(self._jacobians).swapaxes(2, 3)
        torques = transposed @ (weights * (self._bounds - self._angles)).sum(axis=0)[..., None]
        equations.forces[ROOT_DOFS:] += torques[:, tree.angle_joints, tree.angle_axes, 0].T
        blocks = (transposed * weights.sum(axis=0)[:, :, None]) @ transposed.swapaxes(2, 3)
        rows, columns = np.nonzero(np.triu(np.equal.outer(tree.angle_joints, tree.angle_joints)))
        values = blocks[:, tree.angle_joints[rows], tree.angle_axes[rows], tree.angle_axes[columns]]
        equations.add_couplings(ROOT_DOFS + rows, ROOT_DOFS + columns, values)

    def update(self, articulation: Articulation, steps: Floats) -> None:
        vectors = articulation.tree.rotation_vectors(steps[:, ROOT_DOFS:])
        self._is_active &= self._is_passed(self._angles + transform(self._jacobians, vectors))

    def _is_passed(self, angles: Floats) -> Flags:
        return np.asarray((angles - self._bounds) * self._sides > 0)


def composed(vectors: Floats, recorded: Floats) -> tuple[Floats, Floats]:
    """Rotation vectors (..., 3) of `vectors` after `recorded` (..., 4), and their Jacobians in `vectors`."""
    angles = unwrapped_vectors(rotations.multiply(rotations.from_rotation_vector(vectors), recorded))
    whole, own = (AxisAngles.of(it.T).left_jacobians().T.swapaxes(-1, -2) for it in (angles, vectors))
    return angles, compose(inverse(whole), own)


def unwrapped_vectors(quaternions: Floats) -> Floats:
    """Rotation vectors (..., 3) that continue past 180°, where the shortest ones would flip."""
    sine = length(quaternions[..., 1:])
    return scaled(quaternions[..., 1:], 2 * np.arctan2(sine, quaternions[..., 0]) / np.maximum(sine, TINY))
