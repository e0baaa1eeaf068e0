"""A moving body's centre of mass and momenta."""

from dataclasses import dataclass

import numpy as np

from ...animation.kinematics import forward_kinematics
from ...animation.motion import Motion
from ...maths.vectors import Floats, join, transform, zeros
from .body import MassModel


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
    """(..., 3): the mean of cross(a, b), from that of a bᵀ (..., 3, 3)."""
    return join([sweeps[..., i, j] - sweeps[..., j, i] for i, j in ((1, 2), (2, 0), (0, 1))])
