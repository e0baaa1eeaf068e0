"""Least-squares IK of all frames at once: a smooth change to a recording, by banded Gauss-Newton steps.

A change (frames, DOFs) is the root's displacement and rotation vector, and then the angles. For each DOF, the
cost of smoothness is its stiffness times half the integral of

    x² + 2 τ² x'² + τ⁴ x''²,

so a change that nothing holds dies away like a critically damped spring, with the time constant τ.
"""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from ..maths.vectors import TINY, Floats
from ..progress import Steps
from .articulation import Articulation, AxisAngles, ReferencePose, articulate
from .equations import NormalEquations, Term
from .tree import ROOT_DOFS, Poses

MAX_STEP = 0.4  # Radians, or the reference pose's unit.
SETTLING_STEPS = 7  # The last steps are damped ever more, and so only restore what must hold.


class Smoothness(NamedTuple):
    """The cost's Hessian: `bands` (3, samples, DOFs) couple each sample to itself and the next two.

    `seconds` (samples,) is the time that each stands for.
    """

    bands: Floats
    seconds: Floats

    def gradient(self, change: Floats) -> Floats:
        """The cost's gradient, shaped like the change (samples, DOFs)."""
        gradient = self.bands[0] * change
        for distance in (1, 2):
            band = self.bands[distance, :-distance]
            gradient[:-distance] += band * change[distance:]
            gradient[distance:] += band * change[:-distance]
        return np.asarray(gradient)

    def solve(self, blocks: Floats, forces: Floats, damping: float = 0) -> Floats:
        """Solves the normal equations for the step (samples, DOFs), with `forces` as the right-hand side.

        The matrix is this cost's Hessian times 1 + `damping`, plus each sample's upper-triangular `blocks`
        (samples, DOFs, DOFs). It takes linear time.
        """
        samples, size = forces.shape
        bands = np.zeros((samples, size, 2 * size + 1))
        # Rows that are one shorter shear the blocks, so that their diagonals line up as LAPACK wants.
        strides = bands.strides[0], 2 * size * bands.itemsize, bands.itemsize
        np.ndarray(blocks.shape, float, bands.data, 0, strides)[:] = blocks
        bands[..., ::size] += (1 + damping) * np.moveaxis(self.bands, 0, -1)
        step = linalg.solveh_banded(
            bands.reshape(samples * size, -1).T,
            forces.ravel(),
            overwrite_ab=True,
            lower=True,
            check_finite=False,
        )
        return np.reshape(step, forces.shape)


def solve_spacetime(
    reference: ReferencePose,
    change: Floats,
    terms: Sequence[Term],
    smoothness: Smoothness,
    max_steps: int,
    settled: float,
) -> Steps[Floats]:
    """Improves a `change` until a step moves no DOF by more than `settled`."""
    damping, previous = 0.0, np.zeros_like(change)
    for count in range(max_steps):
        yield count / max_steps
        articulation = articulate_change(reference, change)
        blocks, forces = NormalEquations(articulation, terms).dense()
        step = smoothness.solve(blocks, forces - smoothness.gradient(change), damping)
        for term in terms:
            term.update(articulation, step)

        size, goes_back = np.abs(step).max(), (step * previous).sum() < 0
        damping = 3 * damping + 1 if goes_back or count >= max_steps - SETTLING_STEPS else damping / 2
        change, previous = change + step * min(1, MAX_STEP / max(size, TINY)), step
        if size < settled:
            break
    return change


def articulate_change(reference: ReferencePose, change: Floats) -> Articulation:
    """Poses the tree by a change. The root's screws are those of its rotation vector's components."""
    unchanged = Poses.at_origin(len(change), np.zeros(change.shape[1] - ROOT_DOFS))
    articulation = articulate(reference, unchanged.stepped(change))
    articulation.screws[3:ROOT_DOFS, :3] = (
        AxisAngles.of(change[:, 3:ROOT_DOFS].T).left_jacobians().swapaxes(0, 1)
    )
    return articulation


def smoothness_at(
    times: Floats, stiffness: Floats, time_constants: Floats, joins: tuple[bool, bool], gap: float
) -> Smoothness:
    """Builds the cost at three or more `times` (samples,), which need not be evenly spaced.

    `stiffness` and `time_constants` are (DOFs,). At an end that `joins` untouched poses, `gap` seconds apart,
    the change must arrive at zero with zero slope.
    """
    before, after = (gap * np.arange(1, 1 + 2 * is_joined) for is_joined in joins)
    every = np.concatenate([times[0] - before[::-1], times, times[-1] + after])
    steps = np.diff(every)
    seconds = np.convolve(steps, [0.5, 0.5])
    slopes = sparse.diags(1 / steps) @ _differences(len(every))
    kinks = _differences(len(steps)) @ slopes
    terms = [
        (sparse.diags(seconds), stiffness),
        (slopes.T @ sparse.diags(steps) @ slopes, 2 * stiffness * time_constants**2),
        (kinks.T @ sparse.diags(1 / seconds[1:-1]) @ kinks, stiffness * time_constants**4),
    ]
    for end, outward in compress(((0, -1), (-1, 1)), np.logical_not(joins)):
        # What it would cost to die away, if the clip went on: 2 τ x² + 2 τ² x x' + 2 τ³ x'².
        value, slope = sparse.eye(len(every), format="csr")[end], outward * sparse.csr_matrix(slopes)[end]
        tails = (2 * value.T @ value, value.T @ slope + slope.T @ value, 2 * slope.T @ slope)
        terms += [(tail, stiffness * time_constants**power) for power, tail in enumerate(tails, 1)]
    bands, first, count = np.zeros((3, len(times), len(stiffness))), len(before), len(times)
    for matrix, weights in terms:
        for distance, band in enumerate(bands):
            band[: count - distance] += np.outer(
                matrix.diagonal(distance)[first:][: count - distance], weights
            )
    return Smoothness(bands, seconds[first : first + count])


def _differences(count: int) -> sparse.csr_matrix:
    return sparse.csr_matrix(sparse.eye(count - 1, count, 1) - sparse.eye(count - 1, count))
