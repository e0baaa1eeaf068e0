"""Targets for points on the body in every frame, such as markers, under a robust loss."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...maths.vectors import Floats, Indices
from ..articulation import Array, Articulation, BodyPoints
from ..equations import NormalEquations, Term

LOST = 10  # Cauchy scales. A target this far off has no weight, or it would drag a segment that has no other.
DAMPING = 0.05  # Of the weighted squares of the errors.


class Residuals(NamedTuple):
    """The points' `positions` and `errors` (3, points, frames), and the rest (points, frames).

    `ratios` are the errors' `squares` over the Cauchy scale's, and `weights` those of the next step.
    """

    positions: Array
    errors: Array
    squares: Array
    ratios: Array
    weights: Array


@dataclass(frozen=True, eq=False)
class PointTargets(Term):
    """Σ weight c² log(1 + |target - point|² / c²): the Cauchy loss, with c a scale or one for each point.

    `targets` are (frames, points, 3), and may be NaN where `weights` (frames, points) are 0. At the distance
    `cauchy_scale` a target has half its weight. `damping` scales a stiffness on every DOF.
    """

    points: BodyPoints
    targets: Floats
    weights: Floats
    cauchy_scale: float | Floats
    damping: float = 1

    def residuals(self, articulation: Articulation, frames: slice | Indices = slice(None)) -> Residuals:
        positions = articulation.positions(self.points)
        given, errors = self.weights[frames].T.astype(positions.dtype, order="C"), np.empty_like(positions)
        np.subtract(
            self.targets[frames].T, articulation.poses.origins.T[:, None], errors, casting="same_kind"
        )
        errors -= positions
        np.copyto(errors, 0, where=given == 0)
        squares = np.einsum("imf,imf->mf", errors, errors)
        ratios = np.minimum(squares / np.square(self.cauchy_scale, dtype=squares.dtype), LOST**2)
        return Residuals(positions, errors, squares, ratios, given * (ratios < LOST**2) / (1 + ratios))

    def costs(self, articulation: Articulation) -> Floats:
        """(frames,)."""
        losses = np.square(self.cauchy_scale) * np.log1p(self.residuals(articulation).ratios)
        return np.asarray((self.weights.T * losses).sum(axis=0))

    def add_to(self, equations: NormalEquations) -> None:
        positions, errors, squares, _, weights = self.residuals(equations.articulation, equations.frames)
        equations.add_points(self.points.joints, positions, errors, weights)
        # The second-order term that Gauss-Newton omits grows with the errors. So does the damping.
        equations.stiffness += self.damping * DAMPING * np.einsum("mf,mf->f", weights, squares)
