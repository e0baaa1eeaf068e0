"""Fits poses to markers, each frame on its own, by damped least squares.

A frame's cost is the sum of its markers' Cauchy losses, a weak prior towards a target pose, and a penalty
beyond each joint limit. All are in square metres, so that a stiffness can be read as that of one marker on a
lever of its square root.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from ...character import anatomy
from ...maths.vectors import Flags, Floats, Indices
from ...progress import Steps
from .articulation import Array, articulate
from .body import ROOT_DOFS, Body, Poses
from .elimination import Elimination, eliminate
from .layout import Layout
from .take import Take

CAUCHY_SCALE = 0.04  # Metres. At this distance a marker has half its weight.
LOST = 10  # At this many times that, it has none, or it would still drag a segment that has no other.
LIMIT_STIFFNESS = 0.3**2
LONGEST_STEP = 0.6  # Radians.
BATCH = 600  # Frames.


@dataclass(frozen=True, eq=False)
class Observations:
    """Observed `points` (frames, markers, 3) with `weights` (frames, markers), which are 0 where unseen.

    Poses are pulled towards `targets` with `stiffness` (DOFs,). Without targets, the angles are
    pulled towards the natural ones. The joints' limits are wider by `leeway` radians.
    """

    points: Floats
    weights: Floats
    targets: Poses | None = None
    stiffness: Floats | None = None
    leeway: float = 0

    def __getitem__(self, frames: slice | Indices | Flags) -> "Observations":
        targets = self.targets and self.targets[frames]
        return replace(self, points=self.points[frames], weights=self.weights[frames], targets=targets)


def observations_of(take: Take, layout: Layout) -> Observations:
    """The observations of a take that has the layout's markers in order. The median weight becomes 1."""
    weights = np.array([weight for _, weight in layout.values()])
    return Observations(take.points, take.seen * (weights / np.median(weights)))


class Residuals:
    """The marker, prior and limit residuals of some poses. Its arrays have frames on the last axis."""

    def __init__(
        self,
        body: Body,
        poses: Poses,
        goal: Observations,
        cauchy_scale: float | Floats = CAUCHY_SCALE,
        precision: DTypeLike = np.float32,
    ) -> None:
        self.body, self.articulation = body, articulate(body, poses, precision)
        self._scale_square = np.asarray(np.square(cauchy_scale), precision)
        self._given_weights = goal.weights.T.astype(precision, order="C")
        self.vectors = np.empty_like(self.articulation.markers)
        np.subtract(goal.points.T, poses.origins.T[:, None], out=self.vectors, casting="same_kind")
        self.vectors -= self.articulation.markers
        np.copyto(self.vectors, 0, where=self._given_weights == 0)
        self.squares = np.einsum("imf,imf->mf", self.vectors, self.vectors)
        self._ratios = np.minimum(self.squares / self._scale_square, LOST**2)
        self.weights = self._given_weights * (self._ratios < LOST**2) / (1 + self._ratios)

        angles = poses.angles.T.astype(precision)
        self._pull = (body.prior_weights if goal.stiffness is None else goal.stiffness).astype(precision)[
            :, None
        ]
        if goal.targets:
            self._to_target = poses.steps_to(goal.targets).T.astype(precision)
        else:
            self._to_target = np.zeros((len(self._pull), len(poses)), precision)
            self._to_target[ROOT_DOFS:] = anatomy.NATURAL[:, None] - angles
        lowest = (anatomy.LOWEST - goal.leeway).astype(precision)[:, None]
        highest = (anatomy.HIGHEST + goal.leeway).astype(precision)[:, None]
        self._to_limit = np.minimum(np.maximum(angles, lowest), highest) - angles

    @cached_property
    def costs(self) -> Array:
        """(frames,): each frame's total cost."""
        losses = self._given_weights * self._scale_square * np.log1p(self._ratios)
        pulls = (self._pull * self._to_target**2).sum(axis=0)
        return np.asarray(losses.sum(axis=0) + pulls + LIMIT_STIFFNESS * (self._to_limit**2).sum(axis=0))

    def springs(self, damping: float = 1) -> tuple[Array, Array]:
        """The stiffness and force (DOFs, frames) of the prior, the damping and the joint limits."""
        # The second-order term that Gauss-Newton omits grows with the residuals. So does the damping.
        missed = np.einsum("mf,mf->f", self.weights, self.squares)
        stiffness, forces = self._pull + damping * 0.05 * missed, self._pull * self._to_target
        stiffness[ROOT_DOFS:] += stiffness.dtype.type(LIMIT_STIFFNESS) * (self._to_limit != 0)
        forces[ROOT_DOFS:] += LIMIT_STIFFNESS * self._to_limit
        return stiffness, forces

    def eliminated(self, damping: float) -> Elimination:
        return eliminate(self.body, self.articulation, self.vectors, self.weights, *self.springs(damping))


def inliers(samples: Floats, is_plausible: Flags) -> Floats:
    """Returns the inliers, or all samples if under 15% are inliers.

    A marker that fell off early is wrong in most of its samples, so the inliers need not be a majority.
    """
    return samples[is_plausible] if is_plausible.mean() >= 0.15 else samples


def batches(frames: int) -> list[slice]:
    """Equal parts, each long enough to hide numpy's overhead and short enough to stay in the cache."""
    edges = np.linspace(0, frames, -(-frames // BATCH) + 1).astype(int).tolist()
    return [slice(start, stop) for start, stop in pairwise(edges)]


def shortened(steps: Floats) -> Floats:
    """Steps (frames, DOFs), each frame's scaled down so that no DOF exceeds LONGEST_STEP."""
    longest = np.abs(steps).max(axis=1, keepdims=True)
    return np.asarray(steps * (LONGEST_STEP / np.maximum(longest, LONGEST_STEP)))


def refine(
    body: Body, poses: Poses, goal: Observations, strays: Sequence[float], settled: float = 0.03
) -> Steps[Poses]:
    """Takes one Gauss-Newton step for each Cauchy scale in `strays`. Wide ones find far markers.

    A frame stops early once a step at the last scale is shorter than `settled`, in radians or metres.
    """
    poses, active = Poses(poses.values.copy("F")), np.arange(len(poses))
    for count, cauchy_scale in enumerate(strays):
        # Frames that will not converge are oscillating in a DOF that the markers barely constrain.
        damping = 3.0 ** max(count - strays.index(strays[-1]) - 1, 0)
        longest = np.empty(len(active))
        for part in batches(len(active)):
            yield (count + part.start / len(active)) / len(strays)
            frames = part if len(active) == len(poses) else active[part]
            some = poses[frames]
            steps = Residuals(body, some, goal[frames], cauchy_scale).eliminated(damping).steps()
            longest[part] = np.abs(steps).max(axis=0)
            poses.values[frames] = some.stepped(shortened(steps.T.astype(float))).values
        active = active[(longest > settled) | (cauchy_scale != strays[-1])]
    return poses
