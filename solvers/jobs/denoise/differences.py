"""Subtraction and addition for channels of both kinds: vectors (..., 3) and quaternions (..., 4)."""

from ...maths import rotations
from ...maths.vectors import Floats


def difference(start: Floats, end: Floats) -> Floats:
    """(..., 3): `end - start`, or for quaternions the rotation vector between them in `start`'s space."""
    if start.shape[-1] == 4:
        return rotations.to_rotation_vector(rotations.multiply(rotations.conjugate(start), end))
    return end - start


def offset_by(values: Floats, offsets: Floats) -> Floats:
    """Adds vectors, or applies rotation vectors to quaternions: the inverse of `difference`."""
    if values.shape[-1] == 4:
        return rotations.multiply(values, rotations.from_rotation_vector(offsets))
    return values + offsets
