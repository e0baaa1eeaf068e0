"""How far each flight is from ballistic: the whole-body translation and rotation that would correct it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from ...maths import rotations, signals
from ...maths.vectors import UP, Floats, Indices, compose, length, zeros
from .body import Momenta, swept
from .subject import Subject

STEADYING = 0.015  # Seconds. Quicker changes are the capture's noise, and are left as they are.
ROTATION_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Departure:
    """A flight's worst errors: `shift` from its parabola in m, `angle` from constant momentum in radians."""

    frames: slice
    shift: float
    angle: float


def departures(subject: Subject, flights: Sequence[slice]) -> list[Departure]:
    """Measures how far each flight is from ballistic."""
    sizes = length(corrections(subject, subject.momenta, flights)) * (subject.body.metres, 1)
    return [Departure(flight, *sizes[flight].max(axis=0).tolist()) for flight in flights]


def corrections(subject: Subject, momenta: Momenta, flights: Sequence[slice]) -> Floats:
    """(frames, 2, 3): the world translation and the rotation vector that make the flights ballistic."""
    shifts = _shifts_to_parabolas(momenta, flights, subject.body.gravity)
    return np.stack([shifts, _rotations_to_constant_momentum(momenta, flights)], axis=1)


def _shifts_to_parabolas(momenta: Momenta, flights: Sequence[slice], gravity: float) -> Floats:
    """(frames, 3): the translation to the parabola between each flight's ends, and zero elsewhere."""
    shifts = zeros(len(momenta.centre), 3)
    for flight in flights:
        seconds = np.arange(flight.stop - flight.start) / momenta.rate
        # Without gravity the path should be straight, and a straight path is unchanged by smoothing.
        unbent = momenta.centre[flight] + np.outer(gravity * seconds**2 / 2, UP)
        unbent = signals.smooth(unbent, STEADYING * momenta.rate)
        shifts[flight] = np.linspace(unbent[0], unbent[-1], len(seconds)) - unbent
    return shifts


def _rotations_to_constant_momentum(momenta: Momenta, flights: Sequence[slice]) -> Floats:
    """(frames, 3): rotation vectors about the centre of mass that conserve each flight's angular momentum.

    They are zero at its ends and outside it. All flights are solved at once, by Gauss-Newton.
    """
    vectors = zeros(len(momenta.centre), 3)
    if not flights:
        return vectors
    inner = np.concatenate([np.arange(flight.start + 1, flight.stop - 1) for flight in flights])
    counts = [flight.stop - flight.start - 2 for flight in flights]
    # Some rotations of a somersault hardly change its momentum. Damping keeps them bounded.
    damping = np.repeat(np.power(counts, -2.0), counts) * np.trace(momenta.sweeps[inner], 0, 1, 2) / 4
    quaternions = rotations.from_rotation_vector(vectors)
    for _ in range(ROTATION_ROUNDS):
        step = _gauss_newton_step(momenta.sweeps, rotations.to_matrix(quaternions), inner, damping)
        quaternions[inner] = rotations.multiply(rotations.from_rotation_vector(step), quaternions[inner])
    vectors = rotations.to_rotation_vector(quaternions)
    for flight in flights:
        steady = signals.smooth(vectors[flight], STEADYING * momenta.rate)
        vectors[flight] = steady - np.linspace(steady[0], steady[-1], len(steady))
    return vectors


def _gauss_newton_step(sweeps: Floats, axes: Floats, inner: Indices, damping: Floats) -> Floats:
    """One Gauss-Newton step (inner, 3) of rotations, to equate the momentum into and out of each frame."""
    into, out = (compose(axes[at], sweeps[at], axes[at + 1].swapaxes(1, 2)) for at in (inner - 1, inner))
    # A sweep's momentum grows by lag @ (the later frame's rotation) - lagᵀ @ (the earlier one's).
    lag_in, lag_out = (
        np.trace(it, 0, 1, 2)[:, None, None] * np.eye(3) - it.swapaxes(1, 2) for it in (into, out)
    )
    blocks = np.stack([lag_in.swapaxes(1, 2), -lag_in - lag_out.swapaxes(1, 2), lag_out], axis=1)
    is_joined = np.diff(inner) == 1
    used = np.stack([np.r_[False, is_joined], np.ones(len(inner), bool), np.r_[is_joined, False]], axis=1)
    columns = (np.arange(len(inner))[:, None] + (-1, 0, 1))[used]
    jacobian = sparse.bsr_array((blocks[used], columns, np.r_[0, np.cumsum(used.sum(axis=1))])).tocsr()
    normal = jacobian.T @ jacobian + sparse.diags_array(np.repeat(damping**2, 3))
    torques = (swept(out) - swept(into)).ravel()
    return np.reshape(spsolve(normal.tocsc(), -jacobian.T @ torques, permc_spec="NATURAL"), (-1, 3))
