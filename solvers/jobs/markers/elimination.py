"""The least-squares step of every DOF, found from the leaves to the root and back.

The step x minimises, in each frame,

    Σ markers weight |residual - J x|²  +  Σ DOFs (stiffness x² - 2 force x).

The markers on a segment act like point masses, with a 6 by 6 spatial inertia and a wrench. Each DOF is
eliminated in turn and passes the remainder towards the root, as in the articulated-body algorithm, so the
cost is linear in the DOFs. With all screws in world axes, passing on is an addition.
"""

from typing import NamedTuple

import numpy as np

from ...character.anatomy import PARENTS
from .articulation import Array, Articulation, cross
from .body import DOFS, Body
from .lockstep import RANKS

_PRODUCTS = ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))


class Elimination(NamedTuple):
    """The factorised normal equations.

    A DOF's step is column 6 of `gains` (DOFs, 7, frames), less the first six times its parent's twist.
    """

    screws: Array
    gains: Array
    pivots: Array

    def steps(self) -> Array:
        """(DOFs, frames): the solution, by back-substitution from the root."""
        steps, moved = np.empty_like(self.pivots), {-1: np.zeros_like(self.screws[:1])}
        for place, rank in enumerate(RANKS):
            screw = moved[rank.parent]
            for dof in rank.dofs:
                gains = self.gains[dof]
                np.subtract(gains[:, 6], np.einsum("sif,sif->sf", gains[:, :6], screw), out=steps[dof])
                screw = screw + self.screws[dof] * steps[dof, None]
            moved[place] = screw
        return steps

    def variances(self) -> Array:
        """(DOFs, frames): the diagonal of the inverse of the normal equations."""
        variances = 1 / self.pivots
        covariances = {-1: np.zeros((1, 6, *self.screws[0].shape), self.screws.dtype)}
        for place, rank in enumerate(RANKS):
            covariance = covariances[rank.parent]
            for dof in rank.dofs:
                screw, gains = self.screws[dof], self.gains[dof, :6]
                shared = np.einsum("sijf,sjf->sif", covariance, gains)
                variances[dof] += np.maximum(np.einsum("sif,sif->sf", shared, gains), 0)
                half = screw[:, :, None] * (screw * (variances[dof, None] / 2) - shared)[:, None]
                covariance = covariance + half + half.swapaxes(1, 2)
            covariances[place] = covariance
        return variances


def eliminate(
    body: Body, articulation: Articulation, residuals: Array, weights: Array, stiffness: Array, forces: Array
) -> Elimination:
    """Factorises each frame's normal equations, from the leaves to the root.

    `residuals` are (3, markers, frames), `weights` (markers, frames), the others (DOFs, frames).
    """
    screws, frames = articulation.screws, weights.shape[-1]
    moments = _moments(articulation.markers, residuals, weights)
    on_joints = np.equal.outer(range(len(PARENTS)), body.carriers).astype(screws.dtype) @ moments
    arrangement = _ARRANGEMENT.astype(screws.dtype)

    gains, pivots = np.empty((DOFS, 7, frames), screws.dtype), np.empty((DOFS, frames), screws.dtype)
    handed: dict[int, Array] = {}
    for place, rank in reversed(list(enumerate(RANKS))):
        system = (arrangement @ on_joints[:, rank.joints].swapaxes(0, 1)).reshape(-1, 6, 7, frames)
        if place in handed:
            system += handed.pop(place)
        taken = np.empty_like(system)
        for dof in reversed(rank.dofs):
            felt = np.einsum("sif,sijf->sjf", screws[dof], system)
            felt[:, 6] += forces[dof]
            # Rounding can give a negative inertia to a DOF that moves no marker.
            inertia = np.maximum(np.einsum("sif,sif->sf", screws[dof], felt[:, :6]), 0)
            np.add(inertia, stiffness[dof], out=pivots[dof])
            np.divide(felt, pivots[dof, None], out=gains[dof])
            system -= np.multiply(felt[:, :6, None], gains[dof, None], out=taken)
        if len(system) == 2 and rank.parents.step == 1:  # Both sides hang from one joint of the trunk.
            system = system[:1] + system[1:]
        handed[rank.parent] = system + handed[rank.parent] if rank.parent in handed else system
    return Elimination(screws, gains, pivots)


def _moments(markers: Array, residuals: Array, weights: Array) -> Array:
    """(16, markers, frames): the weight times 1, p, the products of p's components, p x r, and r."""
    moments = np.empty((16, *weights.shape), markers.dtype)
    moments[0] = weights
    weighted = np.multiply(markers, weights, out=moments[1:4])
    for place, (i, j) in enumerate(_PRODUCTS):
        np.multiply(weighted[i], markers[j], out=moments[4 + place])
    cross(weighted, residuals, out=moments[10:13])
    np.multiply(residuals, weights, out=moments[13:])
    return moments


def _arrangement() -> Array:
    """(42, 16): the linear map from the moments to the spatial inertia, with the wrench as column 7."""
    system, axes = np.zeros((6, 7, 16)), np.eye(3)
    system[3:, 3:6, 0] = axes
    for axis in range(3):
        system[:3, 3:6, 1 + axis] = np.cross(axes, axes[axis])
        system[3:, :3, 1 + axis] = np.cross(axes[axis], axes)
    for place, (i, j) in enumerate(_PRODUCTS):
        if i == j:
            system[:3, :3, 4 + place] = axes - np.outer(axes[i], axes[i])
        else:
            system[i, j, 4 + place] = system[j, i, 4 + place] = -1
    system[range(6), 6, range(10, 16)] = 1
    return system.reshape(42, 16)


_ARRANGEMENT = _arrangement()
