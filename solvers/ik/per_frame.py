"""Least-squares IK of each frame on its own, by Gauss-Newton steps that take linear time in the DOFs.

Each DOF is eliminated in turn and passes the remaining inertia towards the root, as in the articulated-body
algorithm. With all screws in world axes, passing on is an addition.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..maths.vectors import TINY, Floats, Indices
from ..progress import Steps
from .articulation import Array, ReferencePose, articulate
from .equations import NormalEquations, Term
from .tree import Poses
from .waves import Wave, waves_of

MAX_STEP = 0.6  # Radians.
WORTH_A_PASS = 1.5  # Times what counts as settled. A pass costs much the same for one frame as for fifty.
BATCH = 800  # Frames.
FEW_UNKNOWNS = 1000  # DOFs times frames. Up to here a dense solve is faster, since it takes fewer calls.


def solve_per_frame(
    reference: ReferencePose,
    poses: Poses,
    schedule: Sequence[Sequence[Term]],
    settled: float,
    warm_up: int = 0,
) -> Steps[Poses]:
    """Takes one step from `poses` for each list of terms in the `schedule`, in float32.

    After the first `warm_up` steps, a frame stops once no DOF has changed by more than `settled`, and all
    stop once none is far above that. Some term, such as a prior, must hold every DOF.
    """
    poses, active = Poses(poses.values.copy("F")), np.arange(len(poses))
    for count, terms in enumerate(schedule):
        longest = np.empty(len(active))
        for part in batches(len(active)):
            yield (count + part.start / len(active)) / len(schedule)
            frames = part if len(active) == len(poses) else active[part]
            some = poses[frames]
            steps = solved(NormalEquations(articulate(reference[frames], some, np.float32), terms, frames))
            longest[part] = np.abs(steps).max(axis=0)
            poses.values[frames] = some.stepped(shortened(steps.T.astype(float))).values
        if count >= warm_up:
            if longest.max(initial=0) < WORTH_A_PASS * settled:
                break
            active = active[longest > settled]
    return poses


def solved(equations: NormalEquations) -> Array:
    """(DOFs, frames): the step. Terms that couple two branches of the tree need a dense solve."""
    if equations.couplings:
        return _solved_densely(*equations.dense())
    order, _ = waves_of(equations.tree, equations.articulation.locked)
    if len(order) * equations.forces.shape[1] > FEW_UNKNOWNS:
        return eliminate(equations).steps()
    steps: Array = equations.forces / np.maximum(equations.stiffness, TINY)
    steps[order] = _solved_densely(*equations.among(order))
    return steps


def _solved_densely(upper: Floats, forces: Floats) -> Floats:
    whole = upper + upper.swapaxes(1, 2)
    np.einsum("fii->fi", whole)[:] /= 2
    return np.linalg.solve(whole, forces[..., None])[..., 0].T


def batches(frames: int) -> list[slice]:
    """Equal parts, each long enough to hide numpy's overhead and short enough to stay in the cache."""
    count = -(-frames // BATCH)
    return [slice(frames * part // count, frames * (part + 1) // count) for part in range(count)]


def shortened(steps: Floats) -> Floats:
    """Steps (frames, DOFs), each frame's scaled down so that no DOF exceeds MAX_STEP."""
    longest = np.abs(steps).max(axis=1, keepdims=True)
    return np.asarray(steps * (MAX_STEP / np.maximum(longest, MAX_STEP)))


class Elimination(NamedTuple):
    """The factorised normal equations. Its arrays have the DOFs that are not locked, in this `order`.

    A DOF's step is column 6 of `gains` (DOFs, 7, frames), less the first six times its parent's twist.
    """

    equations: NormalEquations
    order: Indices
    waves: tuple[Wave, ...]
    screws: Array
    gains: Array
    pivots: Array

    def steps(self) -> Array:
        """(DOFs, frames): the solution, by back-substitution from the root."""
        found = np.empty_like(self.pivots)
        # The twists are negated, and have a 1 added, so that a step is their product with the gains.
        twists = np.zeros_like(self.gains[:1])
        twists[:, 6] = 1
        for dofs, parents, _ in self.waves:
            twists = twists if parents is None else twists[parents]
            step = np.einsum("sif,sif->sf", self.gains[dofs], twists, out=found[dofs])
            twists[:, :6] -= self.screws[dofs] * step[:, None]
        steps: Array = self.equations.forces / self._alone()
        steps[self.order] = found
        return steps

    def variances(self) -> Array:
        """(DOFs, frames): the diagonal of the inverse of the normal equations."""
        found = 1 / self.pivots
        covariances = np.zeros((1, 6, *self.screws[0].shape), self.screws.dtype)
        for dofs, parents, _ in self.waves:
            covariances = covariances if parents is None else covariances[parents]
            screws, gains, own = self.screws[dofs], self.gains[dofs, :6], found[dofs]
            shared = np.einsum("sijf,sjf->sif", covariances, gains)
            own += np.maximum(np.einsum("sif,sif->sf", shared, gains), 0)
            half = screws[:, :, None] * (screws * (own[:, None] / 2) - shared)[:, None]
            covariances += half
            covariances += half.swapaxes(1, 2)
        variances: Array = 1 / self._alone()
        variances[self.order] = found
        return variances

    def _alone(self) -> Array:
        """(DOFs, frames): the pivots of locked DOFs, which only their own stiffness holds."""
        return np.asarray(np.maximum(self.equations.stiffness, TINY))


def eliminate(equations: NormalEquations) -> Elimination:
    """Factorises normal equations that have no couplings, from the leaves to the root."""
    if equations.couplings:
        raise ValueError("terms that couple DOFs need a dense solve")
    order, waves = waves_of(equations.tree, equations.articulation.locked)
    screws, forces = equations.articulation.screws[order], equations.forces[order]
    pivots, loaded = equations.stiffness[order], equations.loaded_joints()
    gains = np.empty((len(order), 7, pivots.shape[1]), screws.dtype)
    systems = np.zeros((0, 6, *gains.shape[1:]), screws.dtype)
    below: Indices | None = np.zeros(0, int)  # The parents of the wave that was eliminated last.
    for dofs, parents, carried in reversed(waves):
        if below is not None:  # Branches end or meet here.
            handed, systems = systems, np.zeros((dofs.stop - dofs.start, *systems.shape[1:]), screws.dtype)
            for parent, system in zip(below.tolist(), handed, strict=True):
                systems[parent] += system
        for branch, joint in carried:
            if joint in loaded:
                equations.add_own(joint, systems[branch])
        screw, pivot = screws[dofs], pivots[dofs]
        felt = np.einsum("sif,sijf->sjf", screw, systems)
        felt[:, 6] += forces[dofs]
        inertias = felt[:, :6]
        # Rounding can give a negative inertia to a DOF that moves no point.
        pivot += np.maximum(np.einsum("sif,sif->sf", screw, inertias), 0)
        systems -= inertias[:, :, None] * np.divide(felt, pivot[:, None], out=gains[dofs])[:, None]
        below = parents
    return Elimination(equations, order, waves, screws, gains, pivots)
