"""The temporal smoothness cost of a change, and the banded solve that couples all frames.

For each DOF, the cost is its stiffness times half the integral of

    x² + 2 τ² x'² + τ⁴ x''²,

so a change that nothing holds dies away like a critically damped spring, with the time constant τ.
"""

from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from ...maths.vectors import Floats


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
            ties = self.bands[distance, :-distance]
            gradient[:-distance] += ties * change[distance:]
            gradient[distance:] += ties * change[:-distance]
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
