"""Removes an armature's non-uniform scale for the solve: it is rigid only in its own space."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...animation.kinematics import rotation_of
from ...animation.motion import Motion
from ...maths import rotations
from ...maths.vectors import compose, determinant, inverse, transform
from .pin import Pin

ROUNDING = 1e-5


def unsquashed(motion: Motion, pins: Sequence[Pin]) -> tuple[Motion, Sequence[Pin]]:
    """The motion at a uniform scale, and the pins mapped so that the same channels meet them."""
    axes, origins = motion.placement[:, :3, :3], motion.placement[:, :3, 3]
    size = np.cbrt(determinant(axes))[:, None, None]
    even = rotations.to_matrix(rotation_of(axes / size)) * size
    if np.abs((even - axes) / size).max() < ROUNDING:
        return motion, pins
    placement, evening = motion.placement.copy("F"), compose(even, inverse(axes))
    placement[:, :3, :3] = even

    def evened(pin: Pin) -> Pin:
        own, origin = evening[pin.span], origins[pin.span]
        return replace(
            pin,
            places=origin + transform(own, pin.places - origin),
            directions=compose(pin.directions, inverse(own)),
            turns=None if pin.turns is None else rotation_of(compose(own, rotations.to_matrix(pin.turns))),
        )

    return replace(motion, placement=placement), [evened(pin) for pin in pins]
