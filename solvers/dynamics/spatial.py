"""Spatial vectors (..., 6), with the angular half first, as in Featherstone's notation.

A motion is an angular velocity, and the velocity of the point at the origin. A force is a moment
about the origin, and a linear force.
"""

from dataclasses import dataclass, field

import numpy as np

from ..maths.vectors import Floats, compose, cross, freeze, join, split, transform


def spatial(angular: Floats, linear: Floats) -> Floats:
    """(..., 6) from two (..., 3)."""
    angular, linear = np.broadcast_arrays(angular, linear)
    return join([*split(angular), *split(linear)])


def halves(vectors: Floats) -> tuple[Floats, Floats]:
    """Splits spatial vectors into their angular and linear parts (..., 3)."""
    return vectors[..., :3], vectors[..., 3:]


def cross_motion(velocity: Floats, motion: Floats) -> Floats:
    """The spatial cross product for motions: the derivative of a motion vector that moves at `velocity`."""
    (spin, drift), (angular, linear) = halves(velocity), halves(motion)
    return spatial(cross(spin, angular), cross(spin, linear) + cross(drift, angular))


def cross_force(velocity: Floats, force: Floats) -> Floats:
    """The dual cross product: the derivative of a force or momentum that moves at `velocity`."""
    (spin, drift), (moment, linear) = halves(velocity), halves(force)
    return spatial(cross(spin, moment) + cross(drift, linear), cross(spin, linear))


@dataclass(frozen=True, eq=False)
class Transform:
    """A rigid transform from inner to outer coordinates: rotation `axes` (..., 3, 3), `origin` (..., 3)."""

    axes: Floats = field(default_factory=lambda: np.eye(3))
    origin: Floats = field(default_factory=lambda: np.zeros(3))

    def __post_init__(self) -> None:
        freeze(self)

    @property
    def inverse(self) -> "Transform":
        """The transform from outer to inner coordinates."""
        back = self.axes.swapaxes(-1, -2)
        return Transform(back, -transform(back, self.origin))

    def then(self, inner: "Transform") -> "Transform":
        """Composes transforms: `inner`, which is relative to this one, in this one's outer coordinates."""
        return Transform(compose(self.axes, inner.axes), self.origin + transform(self.axes, inner.origin))

    def motion_inward(self, motion: Floats) -> Floats:
        angular, linear = halves(motion)
        return self._rotated_inward(angular, linear + cross(angular, self.origin))

    def force_inward(self, force: Floats) -> Floats:
        moment, linear = halves(force)
        return self._rotated_inward(moment - cross(self.origin, linear), linear)

    def force_outward(self, force: Floats) -> Floats:
        moment, linear = (transform(self.axes, half) for half in halves(force))
        return spatial(moment + cross(self.origin, linear), linear)

    def _rotated_inward(self, angular: Floats, linear: Floats) -> Floats:
        back = self.axes.swapaxes(-1, -2)
        return spatial(transform(back, angular), transform(back, linear))


@dataclass(frozen=True, eq=False)
class Inertia:
    """A `mass` in kg at a `centre` (3,) in m, and its inertia `about_centre` (3, 3) in kg m²."""

    mass: float
    centre: Floats
    about_centre: Floats

    def __post_init__(self) -> None:
        freeze(self)

    @property
    def matrix(self) -> Floats:
        """The spatial inertia (6, 6), from velocity to momentum. Those in the same coordinates add up."""
        lever = np.cross(np.eye(3), self.centre)  # lever @ x is the cross product of the centre and x.
        first_moment = self.mass * lever
        about_origin = self.about_centre + first_moment @ lever.T
        return np.block([[about_origin, first_moment], [first_moment.T, self.mass * np.eye(3)]])
