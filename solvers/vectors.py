"""Array types, and vector algebra on the last axis."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Flags: TypeAlias = NDArray[np.bool_]

UP = np.array([0.0, 0.0, 1.0])
LEVEL = np.array([1.0, 1.0, 0.0])  # Multiplying by this drops a vector's height.
TINY = 1e-30


def dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("...i,...i->...", a, b))


def length(vectors: Floats) -> Floats:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Floats) -> Floats:
    """Vectors of length 1. A zero vector stays zero."""
    return vectors / np.maximum(length(vectors), TINY)[..., None]


def reject(vectors: Floats, direction: Floats) -> Floats:
    """The part of each vector that is square to a unit direction."""
    return vectors - dot(vectors, direction)[..., None] * direction


def transform(matrices: Floats, vectors: Floats) -> Floats:
    """(..., 3, 3) times (..., 3)."""
    return np.asarray(np.einsum("...ij,...j->...i", matrices, vectors))


def inverse(matrices: Floats) -> Floats:
    """Inverts (..., 3, 3) by cofactors, which for this size is several times faster than LAPACK."""
    x, y, z = np.moveaxis(matrices, -1, 0)
    rows = np.stack([np.cross(y, z), np.cross(z, x), np.cross(x, y)], axis=-2)
    return rows / dot(x, rows[..., 0, :])[..., None, None]


def determinant(matrices: Floats) -> Floats:
    """The signed volume of (..., 3, 3)."""
    x, y, z = np.moveaxis(matrices, -1, 0)
    return dot(x, np.cross(y, z))


def column_lengths(matrices: Floats) -> Floats:
    """(..., 3): the scale along each axis of (..., 3, 3)."""
    return length(np.swapaxes(matrices, -1, -2))


def freeze(owner: object) -> None:
    """Makes the arrays of a frozen dataclass read-only, leaving the caller's own arrays writable."""
    for name, value in list(vars(owner).items()):
        if isinstance(value, np.ndarray):
            view = value.view()
            view.flags.writeable = False
            object.__setattr__(owner, name, view)
