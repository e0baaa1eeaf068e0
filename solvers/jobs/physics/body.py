"""A body's mass as rigid segments, and its centre of mass and momenta in a motion."""

from dataclasses import dataclass

import numpy as np

from ...animation import Motion, forward_kinematics
from ...maths.vectors import Floats, freeze, join, transform, zeros

GRAVITY = 9.81  # m/s²


@dataclass(frozen=True, eq=False)
class MassModel:
    """A body's mass as rigid segments. Each is fixed to one of `bones`, and a bone may have several.

    `masses` (segments,) are in kg. `centres` (segments, 3) and `spreads` (segments, 3, 3) are in the
    bone's own axes, so that they scale as it does. The columns of a spread E are the standard deviations
    of the segment's mass along its main axes: with S = E Eᵀ, its inertia is m (trace(S) - S).
    A unit of the world is so many `metres`.
    """

    bones: tuple[str, ...]
    masses: Floats
    centres: Floats
    spreads: Floats
    metres: float

    def __post_init__(self) -> None:
        freeze(self)

    @property
    def mass(self) -> float:
        return float(self.masses.sum())

    @property
    def gravity(self) -> float:
        """Gravity in world units per second squared."""
        return GRAVITY / self.metres


@dataclass(frozen=True, eq=False)
class Momenta:
    """The centre of mass and the momenta, per kilogram in world units. Momenta lie between frames.

    `centre` (frames, 3) is the centre of mass. With r the offset from there to a particle, `sweeps` (frames -
    1, 3, 3) is the mass-weighted mean of r rᵀ, with the second r a frame later. Its skew part is the angular
    momentum, and rotating the body by R and then R' makes it R sweep R'ᵀ, without any kinematics.
    """

    centre: Floats
    sweeps: Floats
    rate: float

    @property
    def linear(self) -> Floats:
        """(frames - 1, 3): the linear momentum per kilogram."""
        return np.diff(self.centre, axis=0) * self.rate

    @property
    def angular(self) -> Floats:
        """(frames - 1, 3): the angular momentum per kilogram, about the centre of mass."""
        return swept(self.sweeps) * self.rate


def momenta_of(motion: Motion, body: MassModel) -> Momenta:
    pose, shares = forward_kinematics(motion), body.masses / body.mass
    bones = [motion.skeleton.index(name) for name in body.bones]
    centres = [pose.point(bone, offset) for bone, offset in zip(bones, body.centres, strict=True)]
    centre = join(centres) @ shares
    sweeps = zeros(len(motion) - 1, 3, 3)
    for bone, share, own, spread in zip(bones, shares, centres, body.spreads, strict=True):
        spokes = join([own - centre, *(transform(pose.axes[:, bone], axis) for axis in spread.T)])
        for row in range(3):
            sweeps[:, row] += share * np.einsum("fk,fjk->fj", spokes[:-1, row], spokes[1:], order="F")
    return Momenta(centre, sweeps, motion.rate)


def swept(sweeps: Floats) -> Floats:
    """The skew part (..., 3) of matrices (..., 3, 3): the mean of cross(a, b), from that of a bᵀ."""
    return join([sweeps[..., i, j] - sweeps[..., j, i] for i, j in ((1, 2), (2, 0), (0, 1))])
