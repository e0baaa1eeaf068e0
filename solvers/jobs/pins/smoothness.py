"""What a change costs over time, and the one banded solve that ties all frames together.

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
    """`bands` (3, samples, DOFs) tie each sample to itself, the next and the one after that.

    `seconds` (samples,) is the time that each stands for.
    """

    bands: Floats
    seconds: Floats

    def gradient(self, change: Floats) -> Floats:
        """Of the cost, shaped like the change (samples, DOFs)."""
        gradient = self.bands[0] * change
        for distance in (1, 2):
            ties = self.bands[distance, :-distance]
            gradient[:-distance] += ties * change[distance:]
            gradient[distance:] += ties * change[:-distance]
        return np.asarray(gradient)

    def solve(self, blocks: Floats, forces: Floats, damping: float = 0) -> Floats:
        """The step (samples, DOFs) that `forces` of that shape cause.

        It is resisted by this cost, which `damping` adds to, and within each sample by `blocks`
        (samples, DOFs, DOFs), which are zero below their diagonals. It takes linear time.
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
    """At three or more `times` (samples,), which need not be even, for the others (DOFs,).

    At an end that `joins` untouched poses, `gap` seconds apart, the change must arrive at zero and level.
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
