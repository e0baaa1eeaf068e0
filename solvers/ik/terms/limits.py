"""Joint limits, as one-sided springs that push only once an angle has passed them."""

from dataclasses import dataclass

import numpy as np

from ...maths import rotations
from ...maths.vectors import TINY, Floats, compose, length, scaled, transform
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

    `recorded` (frames, joints, 4) is in each joint's basis. `bounds` and their `weights` are (limits, angles,
    frames), and `sides` (limits,) are -1 for a lower limit and 1 for an upper one.
    """

    def __init__(self, recorded: Floats, bounds: Floats, sides: Floats, weights: Floats) -> None:
        self._recorded, self._bounds, self._weights = recorded, bounds, weights
        self._sides = sides[:, None, None]
        # Active set: a limit that pushed in the last step stays active, or it would chatter.
        self._is_active = np.zeros(bounds.shape, bool)

    def add_to(self, equations: NormalEquations) -> None:
        tree, frames = equations.tree, equations.frames
        joints, axes = tree.angle_joints, tree.angle_axes
        vectors = tree.rotation_vectors(equations.articulation.poses.angles)
        angles, jacobians = composed(vectors, np.asfortranarray(self._recorded[frames]))
        self._frames, self._jacobians = frames, jacobians
        self._gaps = self._bounds[..., frames] - angles.T[axes, joints]
        self._is_active[..., frames] |= self._sides * self._gaps < 0
        weights = self._weights[..., frames] * self._is_active[..., frames]

        pulls = tree.rotation_vectors(np.einsum("laf,laf->af", weights, self._gaps).T)
        equations.forces[ROOT_DOFS:] += transform(jacobians.swapaxes(2, 3), pulls).T[axes, joints]
        stiffness = tree.rotation_vectors(weights.sum(axis=0).T)
        blocks = compose(scaled(jacobians, stiffness).swapaxes(2, 3), jacobians)
        rows, columns = np.nonzero(np.triu(np.equal.outer(joints, joints)))
        values = blocks[:, joints[rows], axes[rows], axes[columns]]
        equations.add_couplings(ROOT_DOFS + rows, ROOT_DOFS + columns, values)

    def update(self, articulation: Articulation, steps: Floats) -> None:
        tree = articulation.tree
        moves = transform(self._jacobians, tree.rotation_vectors(steps[:, ROOT_DOFS:]))
        gaps = self._gaps - moves.T[tree.angle_axes, tree.angle_joints]
        self._is_active[..., self._frames] &= self._sides * gaps < 0


def composed(vectors: Floats, recorded: Floats) -> tuple[Floats, Floats]:
    """Rotation vectors (..., 3) of `vectors` after `recorded` (..., 4), and their Jacobians in `vectors`."""
    angles = unwrapped_vectors(rotations.multiply(rotations.from_rotation_vector(vectors), recorded))
    whole, own = AxisAngles.of(angles.T).inverse_left_jacobians(), AxisAngles.of(vectors.T).left_jacobians()
    return angles, np.einsum("ij...,jk...->ki...", whole, own, order="C").T


def unwrapped_vectors(quaternions: Floats) -> Floats:
    """Rotation vectors (..., 3) that continue past 180°, where the shortest ones would flip."""
    sine = length(quaternions[..., 1:])
    return scaled(quaternions[..., 1:], 2 * np.arctan2(sine, quaternions[..., 0]) / np.maximum(sine, TINY))
