"""What the readers of 2D points have in common: their result, their limits, and what is unseen."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...solvers.errors import FileError
from ...solvers.jobs.cameras.footage import Detections
from ...solvers.maths.vectors import Singles

MAX_CAMERAS = 64
MAX_FRAMES = 1_000_000  # Over four hours at 60 Hz.
MAX_KEYPOINTS = 1000
MAX_PEOPLE, MAX_BLOBS = 100, 500  # In one image.
MAX_SAMPLES = 200_000_000  # Keypoints of all people in all images: two hours of 52 from eight cameras.
MAX_PIXEL = 1e5


class View(NamedTuple):
    """One camera's detections from frame `first` to `last`, under the `name` of their file or folder.

    `labels` name the last of the keypoints. Those before them are in a layout that is yet to be found.
    Blobs have one keypoint and no label. `rate` is 0 unless the file has times.
    """

    name: str
    detections: Detections
    first: int
    last: int
    labels: tuple[str, ...] = ()
    rate: float = 0


def view_of(name: str, frames: ArrayLike, points: ArrayLike, labels: tuple[str, ...]) -> View:
    """Sorts detections (n, keypoints, 3) by their frames (n,), and drops those in which nothing is seen."""
    numbers, values = np.asarray(frames, float), singles(points)
    if not (np.abs(numbers) < 2**53).all() or (numbers % 1).any():
        raise FileError(f'"{name}" has a frame number that is missing or not whole: export it again')
    is_seen = (np.abs(values) < MAX_PIXEL).all(axis=2) & (values[..., 2] > 0) & values[..., :2].any(axis=2)
    values[~is_seen] = 0
    rows = np.flatnonzero(is_seen.any(axis=1))
    rows = rows[np.argsort(numbers[rows], kind="stable")]
    crowd, limit = (
        np.unique(numbers[rows], return_counts=True)[1].max(initial=0),
        MAX_PEOPLE if values.shape[1] > 1 else MAX_BLOBS,
    )
    if crowd > limit:
        raise FileError(
            f'"{name}" has {crowd:,} detections in one frame, and the limit is {limit}: remove some'
        )
    first, last = (int(numbers.min()), int(numbers.max())) if len(numbers) else (0, 0)
    return View(name, Detections(numbers[rows].astype(np.intp), values[rows]), first, last, labels)


def singles(values: ArrayLike) -> Singles:
    """In single precision. A number too large for that becomes infinite, and so unseen."""
    with np.errstate(over="ignore"):
        return np.asarray(values, np.float32)


def check_samples(name: str, count: int) -> None:
    if count > MAX_SAMPLES:
        raise FileError(f'"{name}" passes the limit of {MAX_SAMPLES:,} 2D points: export a shorter range')
