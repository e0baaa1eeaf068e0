"""Which way is up in a cloud of moving markers, whatever their names and units.

No one sign holds for every take: a performer may lie down, stairs have no floor, a treadmill has no
still foot. So each of the six directions is scored by several signs, and the best sum wins.
"""

from collections.abc import Sequence

import numpy as np

from ..vectors import Floats

# For each axis that may be up, the file's axes that become X, Y and Z. All are turns, not mirrors.
TURNS = {
    "X": ("-Z", "Y", "X"),
    "Y": ("X", "-Z", "Y"),
    "Z": ("X", "Y", "Z"),
    "-X": ("Z", "Y", "-X"),
    "-Y": ("X", "Z", "-Y"),
    "-Z": ("X", "-Y", "-Z"),
}
UP_AXES = tuple(TURNS)
CUSTOM = {"Z": 2.0, "Y": 1.5, "X": 0.0, "-X": -1.0, "-Y": -1.0, "-Z": -1.0}

GLIMPSE_FRAMES = 400
GLIMPSE_SECONDS = 0.1
FEWEST_MARKERS = 4


def glimpse(points: Floats, rate: float) -> Floats:
    """(2, some frames, markers, 3): well-seen frames from all over the take, and each a moment later."""
    counts = np.isfinite(points[..., 0]).sum(axis=1)
    frames = np.flatnonzero(counts >= max(0.7 * np.quantile(counts[counts > 0], 0.9), 1))
    frames = frames[np.linspace(0, len(frames) - 1, min(len(frames), GLIMPSE_FRAMES)).astype(int)]
    later = np.minimum(frames + max(round(GLIMPSE_SECONDS * rate), 1), len(points) - 1)
    return np.stack([points[frames], points[later]])


def body_size(body: Floats) -> float:
    """A glimpsed body's usual length along its longest axis, or zero if too little of it is seen."""
    now = _well_seen(body)[0]
    if not len(now):
        return 0.0
    return float(np.median((np.nanmax(now, axis=1) - np.nanmin(now, axis=1)).max(axis=1)))


def up_axis(bodies: Sequence[Floats]) -> str:
    """One of UP_AXES, from a glimpse of each performer."""
    scores = dict(CUSTOM)
    for body in bodies:
        if size := body_size(body):
            for axis in UP_AXES:
                h = _along(_well_seen(body)[0], axis) / size
                low = np.nanmin(h, axis=1)
                scores[axis] += 5 * np.log(np.nanstd(h, axis=1).mean() + 1e-3) - np.log(low.std() + 0.02)
    return max(scores, key=lambda axis: scores[axis])


def stand_up(points: Floats, up: str, scale: float) -> None:
    """Turns `points` (frames, markers, 3) about the origin so that `up` is Z, and scales them, in place."""
    for marker in range(points.shape[1]):
        points[:, marker] = np.transpose([scale * _along(points[:, marker], axis) for axis in TURNS[up]])


def _along(points: Floats, axis: str) -> Floats:
    return points[..., "XYZ".index(axis[-1])] * (-1.0 if axis[0] == "-" else 1.0)


def _well_seen(body: Floats) -> Floats:
    return body[:, np.isfinite(body[0, ..., 0]).sum(axis=1) >= FEWEST_MARKERS]
