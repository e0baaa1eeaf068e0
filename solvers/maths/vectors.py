"""Array types, and vector algebra on the last axis.

Frames are the first axis of every array but the last in memory (Fortran order), so that numpy's
inner loops run over thousands of frames and not over three components. That makes forward
kinematics ten times faster. The functions here keep that layout; `@` and `np.cross` do not.
"""

import math
from collections.abc import Sequence
from functools import reduce
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]  # For what is large: half the memory.
Planar: TypeAlias = NDArray[np.complex128]  # Positions and directions in the ground plane, as x + iy.
Flags: TypeAlias = NDArray[np.bool_]
Indices: TypeAlias = NDArray[np.intp]

UP = np.array([0.0, 0.0, 1.0])
LEVEL = np.array([1.0, 1.0, 0.0])  # Multiplying by this drops a vector's height.
TINY = 1e-30


def zeros(*shape: int) -> Floats:
    return np.zeros(shape, order="F")


def mean_of_seen(values: Floats, least: int = 1) -> Floats:
    """The mean over the last axis without NaN. It is NaN if under `least` values are known."""
    is_known = np.isfinite(values)
    counts = is_known.sum(axis=-1)
    return np.asarray(np.where(is_known, values, 0).sum(axis=-1) / np.where(counts >= least, counts, np.nan))


def split(array: Floats) -> list[Floats]:
    """Unstacks the last axis into a vector's components, or a matrix's columns."""
    # Scalars are several times faster than 0-d arrays.
    return list(array) if array.ndim == 1 else [array[..., index] for index in range(array.shape[-1])]


def join(parts: Sequence[Floats | Flags]) -> Floats:
    """Stacks parts along a new last axis, in Fortran order: the inverse of `split`."""
    shape = np.shape(parts[0])
    if not shape:
        return np.array(parts, float)
    joined = np.empty((*shape, len(parts)), order="F")
    for index, part in enumerate(parts):
        joined[..., index] = part
    return joined


def to_plane(vectors: Floats) -> Planar:
    """Projects vectors (..., 3) onto the ground plane, as complex numbers (...)."""
    return np.asarray(vectors[..., 0] + 1j * vectors[..., 1])


def from_plane(positions: Planar) -> Floats:
    """Vectors (..., 3) at Z = 0 from complex ground-plane positions (...)."""
    return join([positions.real, positions.imag, np.zeros(np.shape(positions))])


def dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(a @ b) if a.ndim == b.ndim == 1 else _einsum("...i,...i->...", a, b)


def cross(a: Floats, b: Floats) -> Floats:
    (ax, ay, az), (bx, by, bz) = split(a), split(b)
    return join([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])


def length(vectors: Floats) -> Floats:
    return np.sqrt(dot(vectors, vectors))


def angle_between(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.arctan2(length(cross(a, b)), dot(a, b)))


def scaled(vectors: Floats, factors: Floats | float) -> Floats:
    """Multiplies vectors (..., n) by scalars (...)."""
    return np.asarray(np.multiply(vectors, np.asarray(factors)[..., None], order="F"))


def unit(vectors: Floats) -> Floats:
    """Normalises vectors. A zero vector stays zero."""
    if vectors.ndim == 1:
        return vectors / max(math.sqrt(vectors @ vectors), TINY)
    return scaled(vectors, 1 / np.maximum(length(vectors), TINY))


def nearest_axis(direction: Floats) -> Floats:
    """(3,): the one of ±X, ±Y and ±Z that is nearest to a direction."""
    return np.asarray(np.eye(3)[np.abs(direction).argmax()] * np.sign(direction))


def reject(vectors: Floats, direction: Floats) -> Floats:
    """The component of each vector that is perpendicular to a unit direction."""
    return vectors - scaled(direction, dot(vectors, direction))


def transform(matrices: Floats, vectors: Floats) -> Floats:
    """Multiplies matrices (..., 3, 3) by vectors (..., 3)."""
    if matrices.ndim == 2 and vectors.ndim <= 2:
        return np.asarray(matrices @ vectors.T).T
    return _einsum("...ij,...j->...i", matrices, vectors)


def compose(first: Floats, *others: Floats) -> Floats:
    """The product of (..., 3, 3) matrices."""
    return reduce(_product, others, first)


def inverse(matrices: Floats) -> Floats:
    """Inverts (..., 3, 3) by cofactors, which for this size is far faster than LAPACK."""
    x, y, z = split(matrices.swapaxes(-1, -2))
    cofactors = join([cross(y, z), cross(z, x), cross(x, y)])
    cofactors *= (1 / dot(x, cofactors[..., 0]))[..., None, None]
    return cofactors


def determinant(matrices: Floats) -> Floats:
    """The signed volume of (..., 3, 3)."""
    x, y, z = split(matrices)
    return dot(x, cross(y, z))


def column_lengths(matrices: Floats) -> Floats:
    """(..., 3): the scale along each axis of (..., 3, 3)."""
    return length(matrices.swapaxes(-1, -2))


def once_if_still(values: Floats) -> Floats:
    """Only the first frame if (frames, ...) is broadcast over time, or else the whole array."""
    return values[:1] if values.strides[0] == 0 else values


def freeze(owner: object) -> None:
    """Makes the arrays of a frozen dataclass read-only, leaving the caller's own arrays writable."""
    for name, value in list(vars(owner).items()):
        if isinstance(value, np.ndarray):
            view = value.view()
            view.flags.writeable = False
            object.__setattr__(owner, name, view)


def _product(a: Floats, b: Floats) -> Floats:
    # Where one matrix serves all frames, BLAS is five times as fast.
    if a.ndim == b.ndim == 2:
        return a @ b
    if b.ndim == 2:
        return np.asarray(b.T @ a.T.reshape(3, -1)).reshape(a.T.shape).T
    if a.ndim == 2 and b.ndim == 3:
        return np.asarray(a @ b.T).T
    product = np.empty(np.broadcast(a, b).shape, order="F")
    for column in range(3):  # numpy picks a slow order of loops for the whole product.
        np.einsum("...ij,...j->...i", a, b[..., column], out=product[..., column], order="F")
    return product


def _einsum(subscripts: str, a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum(subscripts, a, b, order="F"))
