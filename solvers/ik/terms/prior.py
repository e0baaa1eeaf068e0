"""A Gaussian pose prior with independent DOFs."""

from dataclasses import dataclass

import numpy as np

from ...maths.vectors import Floats, Indices, zeros
from ..articulation import Articulation
from ..equations import NormalEquations, Term
from ..tree import ROOT_DOFS, Poses


@dataclass(frozen=True, eq=False)
class PosePrior(Term):
    """Σ weight (mean - DOF)², with `weights` (DOFs,).

    The `mean` is a pose for each frame, or angles (angles,) for all. Then the root is only damped.
    """

    mean: Poses | Floats
    weights: Floats

    def costs(self, articulation: Articulation) -> Floats:
        """(frames,)."""
        return np.asarray(self._errors(articulation.poses, slice(None)) ** 2 @ self.weights)

    def add_to(self, equations: NormalEquations) -> None:
        equations.stiffness += self.weights[:, None]
        equations.forces += (self.weights * self._errors(equations.articulation.poses, equations.frames)).T

    def _errors(self, poses: Poses, frames: slice | Indices) -> Floats:
        if isinstance(self.mean, Poses):
            return poses.steps_to(self.mean[frames])
        errors = zeros(len(poses), len(self.weights))
        errors[:, ROOT_DOFS:] = self.mean - poses.angles
        return errors
