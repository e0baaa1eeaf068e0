"""Whole-frame offsets between cameras, from how well their rays meet at each lag."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ...maths.vectors import Floats, Indices, mean_of_seen
from ...progress import Steps
from .camera import Camera
from .footage import Detections, spread
from .rays import centres_of, epipolar_errors

PARTNERS = 4  # Each camera is compared with so many of the next ones.
COMPARISONS = 400  # Of keypoints, for each pair of cameras and each lag.
MIN_FRAMES, MAX_SLOTS = 8, 12
MIN_GAIN = 1.15  # A still performer agrees about equally well at every lag.


def find_offsets(
    cameras: Sequence[Camera], views: Sequence[Detections], keypoints: Indices, reach: int, tolerance: float
) -> Steps[Indices]:
    """(cameras,): the frame of each camera that shows the moment of frame 0. The median offset is 0.

    Lags of up to `reach` frames are tried, on these `keypoints` of the undistorted `views`. Rays agree within
    the angle `tolerance`.
    """
    count, lags = len(cameras), np.arange(-reach, reach + 1)
    scores = np.zeros((count, count, len(lags)))
    pairs = pairs_of(count, PARTNERS)
    for done, (a, b) in enumerate(pairs):
        scores[a, b] = _agreement((cameras[a], cameras[b]), (views[a], views[b]), keypoints, lags, tolerance)
        scores[b, a] = scores[a, b, ::-1]
        yield (done + 1) / len(pairs)

    def totals(offsets: Indices, camera: int) -> Floats:
        """(lags,): how well a camera would agree with the others, at each further lag."""
        between = np.clip(offsets[camera] + lags[:, None] - offsets, -reach, reach)
        return np.asarray(scores[np.arange(count), camera, between + reach].sum(axis=1))

    # Coordinate ascent, from no offsets and from each camera's best lags to the others.
    best, most = np.zeros(count, np.intp), 0.0
    for start, offsets in enumerate([best.copy(), *lags[(scores - 1e-9 * np.abs(lags)).argmax(axis=2)]]):
        for camera in [*range(count)] * 3:
            if (own := totals(offsets, camera)).max() > MIN_GAIN * own[reach]:
                offsets[camera] += lags[own.argmax()]
        if (total := sum(totals(offsets, camera)[reach] for camera in range(count))) > most:
            best, most = offsets, total * (MIN_GAIN if start == 0 else 1)
    return best - round(reference_of(best))


def pairs_of(count: int, partners: int) -> list[tuple[int, int]]:
    """Each of so many cameras in a ring, with each of the next few. The lower index is first."""
    return [(a, b) for a, b in combinations(range(count), 2) if min(b - a, count + a - b) <= partners]


def reference_of(offsets: Floats | Indices) -> float:
    """The offset of the camera whose clock is kept: the one nearest to all, or the first of several."""
    return float(offsets[np.abs(offsets[:, None] - offsets).sum(axis=1).round(6).argmin()])


def _agreement(
    cameras: Sequence[Camera],
    views: Sequence[Detections],
    keypoints: Indices,
    lags: Indices,
    tolerance: float,
) -> Floats:
    """(lags,): how well the first view's detections meet any of the second's, so many frames later."""
    shown = np.unique(views[0].frames)
    each = len(keypoints) * min(len(views[0].frames) // len(shown), MAX_SLOTS)
    frames = spread(shown, max(COMPARISONS // max(each, MAX_SLOTS), MIN_FRAMES))
    later = (frames + lags[:, None]).ravel()
    own = cameras[0].rays(views[0].at(views[0].slots(frames)[:, :MAX_SLOTS], keypoints))
    others = cameras[1].rays(views[1].at(views[1].slots(later), keypoints))
    errors = epipolar_errors(
        centres_of(cameras), np.asfortranarray(np.tile(own, (len(lags), 1, 1, 1))), others
    )
    if len(keypoints) == 1:  # Among many blobs, only the nearest need be scored.
        errors = np.fmin.reduce(errors, axis=2, keepdims=True)
    best = np.fmax.reduce(mean_of_seen(1 / (1 + (errors / tolerance) ** 2)), axis=2).reshape(len(lags), -1)
    # A few frames at the end of a short take can agree by chance.
    least = max(np.isfinite(best).sum(axis=1).max() // 2, 1)
    return np.nan_to_num(mean_of_seen(best, least))
