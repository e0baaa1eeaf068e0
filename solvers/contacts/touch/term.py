"""A term for least-squares IK: the gaps from a body's patches to the floor, and to its own sections."""

from dataclasses import dataclass, replace

import numpy as np

from ...ik.articulation import Articulation
from ...ik.equations import NormalEquations, Term
from ...ik.tree import WORLD
from ...maths.vectors import Floats, Indices
from .shapes import Gaps, Shapes

HOPELESS = 0.15  # Metres: the Cauchy scale of a pull to the floor.
STIFFNESS = 2e4  # For errors in metres. A row's force is limited well below what this gives.
DAMPING = 0.15  # Metres: the lever by which each force adds a stiffness that Gauss-Newton omits.
MARGIN = 0.02  # Metres: how near a patch must be to be looked at.


@dataclass(frozen=True, eq=False)
class GapBounds:
    """Each (samples, columns). A force up to `pushes` opens a gap to its `least` size, and one up to `pulls`
    closes it to its `most`.
    """

    least: Floats
    pushes: Floats
    most: Floats
    pulls: Floats

    def __getitem__(self, samples: slice) -> "GapBounds":
        return GapBounds(self.least[samples], self.pushes[samples], self.most[samples], self.pulls[samples])

    def without(self, columns: Indices) -> "GapBounds":
        """With no force on these columns."""
        is_kept = ~np.isin(range(self.least.shape[1]), columns)
        return replace(self, pushes=self.pushes * is_kept, pulls=self.pulls * is_kept)


class SurfaceTerm(Term):
    """The sum of a Huber loss over the gaps that are outside their bounds.

    `shapes` are at the reference pose, in which their patches' `joints` (patches,) are at `pivots` (samples,
    patches, 3), and the root at `travel` (samples, 3). The `bounds` have a column for each of the `pairs`,
    and then for the floor under each of the body's own patches. Each sample stands for so many `seconds`.
    """

    def __init__(
        self,
        shapes: Shapes,
        joints: Indices,
        pivots: Floats,
        travel: Floats,
        pairs: Indices,
        bounds: GapBounds,
        seconds: Floats,
    ) -> None:
        self._shapes = replace(shapes, heads=shapes.heads - pivots)
        self._joints, self._travel, self._pairs = joints, travel, pairs
        self._bounds, self._seconds = bounds, seconds
        # Active set: a gap that a bound held in the last step stays there, or it would chatter.
        self._sides = np.zeros(bounds.least.shape)

    def posed(self, articulation: Articulation) -> Shapes:
        """The shapes in the world. Those of a partner, whose joint is the world, stay where they are."""
        own, shapes = np.flatnonzero(self._joints != WORLD), self._shapes
        rotations = articulation.axes[self._joints[own]].transpose(3, 0, 1, 2)
        pivots = articulation.heads[self._joints[own]].transpose(2, 0, 1) + self._root(articulation)[:, None]
        axes, heads = shapes.axes.copy(), shapes.heads.copy()
        axes[:, own] = rotations @ axes[:, own]
        heads[:, own] = pivots + np.einsum("fpij,fpj->fpi", rotations, heads[:, own])
        return shapes.moved(axes, heads)

    def add_to(self, equations: NormalEquations) -> None:
        shapes, bounds, count = self.posed(equations.articulation), self._bounds, len(self._pairs)
        is_low = shapes.lowest[:, : bounds.least.shape[1] - count] < bounds.least[:, count:] + MARGIN
        is_near = bounds.pushes > 0
        is_near &= np.hstack([shapes.near(self._pairs, MARGIN, is_near[:, :count]), is_low])
        is_near |= (bounds.pulls > 0) | (self._sides != 0)
        (frames, columns), (low_frames, low) = np.nonzero(is_near[:, :count]), np.nonzero(is_near[:, count:])
        patches, sections = self._pairs[columns].T
        both = zip(shapes.gaps(frames, patches, sections), shapes.over_floor(low_frames, low), strict=True)
        gaps = Gaps(*map(np.concatenate, both))
        cells = np.append(frames, low_frames), np.append(columns, count + low)
        joints = self._joints[np.append(patches, low)]
        others = np.append(self._joints[2 * sections], np.full(len(low), WORLD))

        least, most, pushes, pulls = (
            it[cells] for it in (bounds.least, bounds.most, bounds.pushes, bounds.pulls)
        )
        is_pulled = (gaps.sizes > most) & (pulls > 0)
        sides = np.select([gaps.sizes < least, is_pulled], [1, -1], self._sides[cells])
        errors = np.where(sides > 0, least, most) - gaps.sizes
        # What is far above the floor cannot get there, and must not twist the body by trying.
        pulls = pulls / (1 + (cells[1] >= count) * (errors / HOPELESS) ** 2)
        weights = np.minimum(STIFFNESS, np.where(sides > 0, pushes, pulls) / np.maximum(np.abs(errors), 1e-9))
        forces = weights * np.abs(errors)

        rows = np.flatnonzero((sides != 0) & (joints != others))
        frames, normals = cells[0][rows], gaps.normals[rows]
        arms = gaps.points[rows] - self._root(equations.articulation)[frames]
        jacobians = np.hstack([np.cross(arms, normals), normals])
        weights = weights[rows] * self._seconds[frames]
        equations.add_rows(
            frames, joints[rows], jacobians[:, None], errors[rows, None], weights, others[rows]
        )
        equations.stiffness += DAMPING * np.bincount(frames, forces[rows], len(shapes)) * self._seconds
        self._now = frames, cells[1][rows], joints[rows], others[rows], jacobians, errors[rows], sides[rows]

    def update(self, articulation: Articulation, steps: Floats) -> None:
        frames, columns, joints, others, jacobians, errors, sides = self._now
        twists = articulation.twists(steps)
        left = errors - ((twists[frames, joints] - twists[frames, others]) * jacobians).sum(axis=1)
        self._sides[:] = 0
        self._sides[frames, columns] = sides * (sides * left > 0)

    def _root(self, articulation: Articulation) -> Floats:
        return np.asarray(self._travel + articulation.poses.origins)
