"""Least-squares IK of each frame on its own, by Gauss-Newton steps that take linear time in the DOFs.

Each DOF is eliminated in turn and passes the remaining inertia towards the root, as in the articulated-body
algorithm. With all screws in world axes, passing on is an addition.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..maths.vectors import Floats
from ..progress import Steps
from .articulation import Array, ReferencePose, articulate
from .equations import NormalEquations, Term
from .tree import WORLD, JointTree, Poses

MAX_STEP = 0.6  # Radians.
BATCH = 600  # Frames.


def solve_per_frame(
    reference: ReferencePose,
    poses: Poses,
    schedule: Sequence[Sequence[Term]],
    settled: float,
    warm_up: int = 0,
) -> Steps[Poses]:
    """Takes one step from `poses` for each list of terms in the `schedule`, in float32.

    After the first `warm_up` steps, a frame stops once no DOF has changed by more than `settled`.
    Some term, such as a prior, must hold every DOF.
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
        active = active[(longest > settled) | (count < warm_up)]
    return poses


def solved(equations: NormalEquations) -> Array:
    """(DOFs, frames): the step. Terms that couple two branches of the tree need a dense solve."""
    if not equations.couplings:
        return eliminate(equations).steps()
    upper, forces = equations.dense()
    return np.linalg.solve(upper + np.triu(upper, 1).swapaxes(1, 2), forces[..., None])[..., 0].T


def batches(frames: int) -> list[slice]:
    """Equal parts, each long enough to hide numpy's overhead and short enough to stay in the cache."""
    edges = np.linspace(0, frames, -(-frames // BATCH) + 1).astype(int).tolist()
    return [slice(start, stop) for start, stop in pairwise(edges)]


def shortened(steps: Floats) -> Floats:
    """Steps (frames, DOFs), each frame's scaled down so that no DOF exceeds MAX_STEP."""
    longest = np.abs(steps).max(axis=1, keepdims=True)
    return np.asarray(steps * (MAX_STEP / np.maximum(longest, MAX_STEP)))


class Elimination(NamedTuple):
    """The factorised normal equations.

    A DOF's step is column 6 of `gains` (DOFs, 7, frames), less the first six times its parent's twist.
    """

    tree: JointTree
    screws: Array
    gains: Array
    pivots: Array

    def steps(self) -> Array:
        """(DOFs, frames): the solution, by back-substitution from the root."""
        steps, twists = np.empty_like(self.pivots), {WORLD: np.zeros_like(self.screws[:1])}
        for rank in self.tree.ranks:
            twist = twists[rank.parents.start]
            for dof in rank.dofs:
                gains = self.gains[dof]
                np.subtract(gains[:, 6], np.einsum("sif,sif->sf", gains[:, :6], twist), out=steps[dof])
                twist = twist + self.screws[dof] * steps[dof, None]
            twists[rank.joints.start] = twist
        return steps

    def variances(self) -> Array:
        """(DOFs, frames): the diagonal of the inverse of the normal equations."""
        variances = 1 / self.pivots
        covariances = {WORLD: np.zeros((1, 6, *self.screws[0].shape), self.screws.dtype)}
        for rank in self.tree.ranks:
            covariance = covariances[rank.parents.start]
            for dof in rank.dofs:
                screw, gains = self.screws[dof], self.gains[dof, :6]
                shared = np.einsum("sijf,sjf->sif", covariance, gains)
                variances[dof] += np.maximum(np.einsum("sif,sif->sf", shared, gains), 0)
                half = screw[:, :, None] * (screw * (variances[dof, None] / 2) - shared)[:, None]
                covariance = covariance + half + half.swapaxes(1, 2)
            covariances[rank.joints.start] = covariance
        return variances


def eliminate(equations: NormalEquations) -> Elimination:
    """Factorises normal equations that have no couplings, from the leaves to the root."""
    if equations.couplings:
        raise ValueError("terms that couple DOFs need a dense solve")
    screws, pivots = equations.articulation.screws, np.empty_like(equations.forces)
    gains = np.empty((len(pivots), 7, pivots.shape[1]), screws.dtype)
    handed: dict[int, Array] = {}
    for rank in reversed(equations.tree.ranks):
        system, parent = equations.on_joints(rank.joints), rank.parents.start
        if rank.joints.start in handed:
            system += handed.pop(rank.joints.start)
        taken = np.empty_like(system)
        for dof in reversed(rank.dofs):
            felt = np.einsum("sif,sijf->sjf", screws[dof], system)
            felt[:, 6] += equations.forces[dof]
            # Rounding can give a negative inertia to a DOF that moves no point.
            inertia = np.maximum(np.einsum("sif,sif->sf", screws[dof], felt[:, :6]), 0)
            np.add(inertia, equations.stiffness[dof], out=pivots[dof])
            np.divide(felt, pivots[dof, None], out=gains[dof])
            system -= np.multiply(felt[:, :6, None], gains[dof, None], out=taken)
        if len(system) == 2 and rank.parents.stop == parent + 1:  # Both twins hang from one joint.
            system = system[:1] + system[1:]
        handed[parent] = system + handed[parent] if parent in handed else system
    return Elimination(equations.tree, screws, gains, pivots)
