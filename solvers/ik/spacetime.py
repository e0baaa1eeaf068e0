"""Least-squares IK of all frames at once: a smooth change to a recording, by banded Gauss-Newton steps.

A change (frames, DOFs) is the root's displacement and rotation vector, and then the angles. For each DOF, the
cost of smoothness is its stiffness times half the integral of

    x² + 2 τ² x'² + τ⁴ x''²,

so a change that nothing holds dies away like a critically damped spring, with the time constant τ.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement, compress
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ..maths import signals
from ..maths.vectors import Flags, Floats, Indices
from ..progress import Steps
from .articulation import Articulation, AxisAngles, ReferencePose, articulate
from .equations import NormalEquations, Term
from .tree import ROOT_DOFS, Poses

MAX_STEP = 0.6  # Radians, or the reference pose's unit.
SETTLING_STEPS = 7  # The last steps are damped ever more, and so only restore what must hold.
CREEPING, ALIGNED = 0.15, 0.5  # Steps gain momentum if they are so short, and the cosine between two so high.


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

    def among(self, samples: Indices, dofs: Indices) -> "Smoothness":
        """The Hessian for some samples and DOFs, while the others stay as they are."""
        bands = np.zeros((3, len(samples), len(dofs)))
        for distance, band in enumerate(bands):
            apart = samples[distance:] - samples[: len(samples) - distance]
            near = np.flatnonzero(apart < 3)
            band[near] = self.bands[apart[near], samples[near]][:, dofs]
        return Smoothness(bands, self.seconds[samples])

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


class Focus(NamedTuple):
    """Narrows a solve to some `dofs`, and each step to the samples within `reach` of one that is unsettled.

    At first those are the ones that `is_unsettled` (samples,). The terms must heed the equations' `frames`.
    """

    dofs: Indices
    is_unsettled: Flags
    reach: int


def solve_spacetime(
    reference: ReferencePose,
    change: Floats,
    terms: Sequence[Term],
    smoothness: Smoothness,
    max_steps: int,
    settled: float,
    focus: Focus | None = None,
) -> Steps[Floats]:
    """Improves a `change` until a step moves no DOF by more than `settled`, and no term asks for another.

    Along a curved valley of the cost, Gauss-Newton creeps. There each step starts from as far ahead as the
    last one went, as in Nesterov's method, until one points back.
    """
    everything = Focus(np.arange(change.shape[1]), np.ones(len(change), bool), len(change))
    dofs, is_unsettled, reach = focus or everything
    damping, has_momentum, previous = 0.0, False, np.zeros_like(change)
    for count in range(max_steps):
        yield count / max_steps
        is_active = signals.dilate(is_unsettled, reach)
        lead, samples = previous * is_active[:, None] * has_momentum, np.flatnonzero(is_active)
        frames = slice(None) if is_active.all() else samples
        articulation = articulate_change(reference[frames], (change + lead)[frames])
        blocks, forces = NormalEquations(articulation, terms, frames).dense(dofs)
        # The lead is damped with the step. Otherwise its edge, where the active samples end, would stay.
        forces -= smoothness.gradient(change + (1 + damping) * lead)[frames][:, dofs]
        step = np.zeros_like(change)
        step[samples[:, None], dofs] = smoothness.among(samples, dofs).solve(blocks, forces, damping)
        del blocks  # The next step's would be built beside them.
        for term in terms:
            term.update(articulation, step[frames])

        sizes = np.maximum(np.abs(step), np.abs(lead + step)).max(axis=1)
        longest = signals.envelope(sizes, reach) if focus else sizes.max(keepdims=True)
        move = (lead + step) * (MAX_STEP / np.maximum(longest, MAX_STEP))[:, None]

        is_late, agreement = count >= max_steps - SETTLING_STEPS, np.vdot(move, previous)
        is_aligned = agreement > ALIGNED * np.linalg.norm(move) * np.linalg.norm(previous)
        is_creeping = np.vdot(step, previous) > 0 and np.abs(step).max() < CREEPING
        has_momentum = bool(is_aligned and is_creeping and not is_late)
        damping = 3 * damping + 1 if agreement < 0 or is_late else damping / 2
        change, previous = change + move, move
        is_unsettled = sizes >= settled
        for term in terms:
            is_unsettled[term.unsettled()] = True
        if not is_unsettled.any():
            break
    return change


def posed_by(reference: ReferencePose, change: Floats) -> Articulation:
    """Poses the tree by a change. For its Jacobian, use `articulate_change`."""
    unchanged = Poses.at_origin(len(change), np.zeros(change.shape[1] - ROOT_DOFS))
    return articulate(reference, unchanged.stepped(change))


def articulate_change(reference: ReferencePose, change: Floats) -> Articulation:
    """Poses the tree by a change. The root's screws are those of its rotation vector's components."""
    articulation = posed_by(reference, change)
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
    slopes = np.array([-1 / steps, 1 / steps])
    kinks = np.array([slopes[1, :-1], slopes[0, :-1] + slopes[0, 1:], slopes[1, 1:]])
    # The bands of each power of τ.
    powers = np.zeros((5, 3, len(every)))
    powers[0, 0] = seconds
    for power, stencil, weights in ((2, slopes, 2 * steps), (4, kinks, 1 / seconds[1:-1])):
        for i, j in combinations_with_replacement(range(len(stencil)), 2):
            powers[power, j - i, i : i + len(weights)] += weights * stencil[i] * stencil[j]
    for end, inner, pair in compress(((0, 1, 0), (-1, -2, -2)), np.logical_not(joins)):
        # What it would cost to die away, if the clip went on: 2 τ x² + 2 τ² x x' + 2 τ³ x'².
        rate = 1 / steps[end]
        powers[1:4, 0, end] += 2, 2 * rate, 2 * rate**2
        powers[2:4, 1, pair] -= rate, 2 * rate**2
        powers[3, 0, inner] += 2 * rate**2
    own = slice(len(before), len(before) + len(times))
    bands = np.moveaxis(powers[..., own], 0, -1) @ (stiffness * time_constants ** np.arange(5)[:, None])
    bands[1, -1:] = bands[2, -2:] = 0
    return Smoothness(bands, seconds[own])
