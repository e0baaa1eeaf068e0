"""How well each camera agrees with the others, and the refusal of footage in which most do not."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ...errors import MarkerError
from ...maths import signals
from ...maths.vectors import Flags, Floats, length, mean_of_seen
from .camera import Camera
from .footage import Footage, Sightings, spread
from .rays import centres_of
from .triangulation import SAMPLED_POINTS, Noise, locate, residuals

WORSE, POOR, HOPELESS = 3.0, 0.005, 0.025  # Noise: times the usual camera's, and in sizes of the subject.
MAX_TURN = np.radians(3)  # If most cameras must be turned further, the calibration is of another set-up.


@dataclass(frozen=True)
class CameraReport:
    """One camera's part in the main performer's take.

    `error` is the mean reprojection error of its inliers in pixels or, unless it `is_used`, the median of
    all, or NaN. `wild` is the share of outliers. It had left and right mixed up in the `swapped` frames. Its
    frame `offset` shows the take's first. Bundle adjustment `turned` it in radians, and `moved` it in metres.
    Its points are those that the footage had for the camera `source`.
    """

    name: str
    source: str
    is_used: bool
    swapped: tuple[slice, ...]
    error: float
    wild: float
    offset: float
    turned: float
    moved: float


def turns_between(before: Sequence[Camera], after: Sequence[Camera]) -> Floats:
    """(cameras,): the angle by which each was turned."""
    matrices = [new.rotation @ old.rotation.T for old, new in zip(before, after, strict=True)]
    return np.asarray(Rotation.from_matrix(matrices).magnitude().round(9))


def are_sound(noise: Noise, size: float) -> Flags:
    """(cameras,): false for those whose errors are both large, and much larger than the others'."""
    errors = noise.usual * noise.cameras / size
    return np.asarray(((noise.cameras < WORSE) | (errors < POOR)) & (errors < HOPELESS))


def check_agreement(footage: Footage, agrees: Flags) -> None:
    """Raises unless most of the cameras agree."""
    if agrees.sum() > max(len(agrees) / 2, 1):
        return
    names = [camera.name for camera, does in zip(footage.cameras, agrees, strict=True) if not does]
    who = (
        f"{', '.join(names)} do not see what the others see"
        if agrees.sum() > 1
        else "The cameras do not agree"
    )
    lengths = [int(np.ptp(view.frames)) + 1 for view in footage.detections]
    uneven = f" (they have {min(lengths):,} to {max(lengths):,} frames)" * (max(lengths) > 1.2 * min(lengths))
    raise MarkerError(
        f"{who}: check that the calibration is theirs, in the same order and image size, and that they show "
        f"the same moments at one rate{uneven}"
    )


def reprojection_errors(
    cameras: Sequence[Camera], seen: Sightings, noise: Noise, is_used: Flags
) -> tuple[Floats, Floats]:
    """Each camera's error in pixels and share of outliers (cameras,), as in `CameraReport`."""
    some = seen.only(spread(seen.seen_frames(2), 4 * SAMPLED_POINTS // seen.weights.shape[2] + 1))
    points, is_inlier = locate(cameras, some._replace(weights=some.weights * is_used[:, None, None]), noise)
    ranges = length(points - centres_of(cameras)[:, None, None])
    focals = np.array([camera.focal for camera in cameras])[:, None]
    errors = (residuals(cameras, some, points) / ranges).reshape(len(cameras), -1) * focals
    of_inliers = np.where(is_inlier.reshape(errors.shape), errors, np.nan)
    wild = 1 - np.isfinite(of_inliers).sum(axis=1) / np.maximum(np.isfinite(errors).sum(axis=1), 1)
    return np.where(is_used, mean_of_seen(of_inliers), signals.quantiles(errors.T, 0.5)), wild
