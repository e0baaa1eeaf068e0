"""Checked access to the arrays of a file of SMPL parameters. A `ValueError` has the cause."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..solvers.maths.vectors import Floats
from .performances import check_frames
from .smpl_skeleton import SMPL_X_JOINTS

MAX_VALUE = 1e6

Arrays = Mapping[Any, Any]


def first_key(arrays: Arrays, *names: str) -> str:
    return next((name for name in names if name in arrays), "")


def scalar_of(arrays: Arrays, *names: str) -> Any:
    value = arrays.get(first_key(arrays, *names))
    value = value.item() if isinstance(value, np.ndarray | np.generic) and value.size == 1 else value
    return value if isinstance(value, int | float | str | bytes) else None


def vectors_of(path: Path, arrays: Arrays, *names: str, shape: tuple[int, int] | None = None) -> Floats:
    """A copy (frames, count, 3) of the first of these arrays, which may have to be of this `shape`."""
    name = first_key(arrays, *names) or names[0]
    values = arrays.get(name)
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "fiu" or values.ndim not in (2, 3):
        raise ValueError(f'"{name}" is no array with a row for each frame')
    check_frames(path, len(values))
    count, left_over = divmod(values[0].size, 3)
    is_of_vectors = 0 < count <= SMPL_X_JOINTS and not left_over and values.shape[2:] in ((), (3,))
    if not is_of_vectors or shape not in (None, (len(values), count)):
        raise ValueError(f'"{name}" has the shape {values.shape}')
    with np.errstate(invalid="ignore"):  # A signalling NaN.
        vectors = np.array(values, float).reshape(len(values), count, 3)
    if len(wild := np.flatnonzero(~(np.abs(vectors) < MAX_VALUE).all(axis=(1, 2)))):
        raise ValueError(f'"{name}" is no finite number in frame {wild[0] + 1}')
    return vectors
