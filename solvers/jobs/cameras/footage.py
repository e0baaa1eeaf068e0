"""What cameras saw: anonymous detections, and one subject's sightings once they are sorted out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...maths.vectors import Floats, Indices, Singles, zeros
from .camera import Camera

MIN_CONFIDENCE = 0.2  # Below it, pose estimators guess at what they cannot see.
BATCH = 8192  # Points that are worked on at a time. Their arrays then stay in the processor's cache.


class Detections(NamedTuple):
    """The people or blobs that one camera saw, in the order of their `frames` (detections,).

    `points` (detections, keypoints, 3) are x, y and a confidence, which is 0 for a keypoint that is unseen.
    """

    frames: Indices
    points: Singles

    def only(self, rows: Indices) -> "Detections":
        return Detections(self.frames[rows], self.points[rows])

    def slots(self, frames: Indices) -> Indices:
        """(frames, slots): the detections in each of these frames, padded with -1."""
        starts, stops = (np.searchsorted(self.frames, frames, side) for side in ("left", "right"))
        indices = starts[:, None] + np.arange((stops - starts).max(initial=1))
        return np.where(indices < stops[:, None], indices, -1)

    def at(self, indices: Indices, keypoints: Indices | slice = slice(None)) -> Floats:
        """(*indices.shape, keypoints, 2): the image points, or NaN where unseen and for the index -1."""
        points = self.points[indices][..., keypoints, :]
        return np.where((points[..., 2:] > 0) & (indices >= 0)[..., None, None], points[..., :2], np.nan)

    def undistorted(self, camera: Camera) -> "Detections":
        """From pixels to normalised image points. Keypoints of low confidence become unseen."""
        points = np.zeros(self.points.shape, np.float32)
        for part in batches(len(points), points.shape[1]):
            confidence = self.points[part, :, 2]
            is_seen = confidence >= MIN_CONFIDENCE
            found = camera.undistort(self.points[part][is_seen, :2].astype(float))
            rows = np.column_stack([found, np.minimum(confidence[is_seen], 1)])
            points[part][is_seen] = np.where(np.isfinite(found[:, :1]), rows, 0)
        return Detections(self.frames, points)


@dataclass(frozen=True, eq=False)
class Footage:
    """Each of the `cameras`' `detections` in pixels, over `frames` frames at `rate` Hz.

    `labels` name a detection's keypoints. Without labels, each detection is one marker's blob.
    """

    cameras: tuple[Camera, ...]
    detections: tuple[Detections, ...]
    labels: tuple[str, ...]
    frames: int
    rate: float

    def in_order(self, order: Indices) -> "Footage":
        """Each camera with the detections at its index in `order` (cameras,)."""
        return replace(self, detections=tuple(self.detections[it] for it in order))


class Sightings(NamedTuple):
    """One subject's normalised image `points` (cameras, frames, keypoints, 2), free of lens distortion.

    Their `weights` (cameras, frames, keypoints) are from 0 to 1. Where one is 0, its point means nothing.
    """

    points: Singles
    weights: Singles

    @classmethod
    def none(cls, cameras: int, frames: int, keypoints: int) -> "Sightings":
        """Nothing seen. Frames that stay so, as most do for a passer-by, take no memory."""
        shape = cameras, frames, keypoints
        return cls(np.zeros((*shape, 2), np.float32), np.zeros(shape, np.float32))

    def only(self, *index: Indices | slice) -> "Sightings":
        """Indexes the frames, and then the keypoints."""
        return Sightings(self.points[:, *index], self.weights[:, *index])

    def seen_frames(self, views: int = 1) -> Indices:
        """The frames in which at least so many cameras see some keypoint."""
        return np.flatnonzero(self.weights.any(axis=2).sum(axis=0) >= views)

    def rays(self, cameras: Sequence[Camera]) -> tuple[Floats, Floats]:
        """Directions (points, cameras, 3) and weights (points, cameras), with frames and keypoints flat."""
        weights = self.weights.reshape(len(cameras), -1).T.astype(float, order="F")
        rays = zeros(*weights.shape, 3)
        for index, camera in enumerate(cameras):
            rays[:, index] = camera.rays(self.points[index].reshape(-1, 2))
        return rays, weights

    def delayed(self, frames: Indices, delays: Floats) -> "Sightings":
        """These frames, read later by each camera's delay (cameras,), which may be a fraction of a frame."""
        result, count = Sightings.none(len(delays), len(frames), self.weights.shape[2]), self.weights.shape[1]
        for camera, delay in enumerate(delays):
            nearest, share = frames + round(delay), delay - round(delay)
            near, far = (np.clip(it, 0, count - 1) for it in (nearest, nearest + int(np.sign(share))))
            points, weights = self.points[camera], self.weights[camera]
            steps = (points[far] - points[near]) * (weights[far] > 0)[..., None]
            result.points[camera] = points[near] + abs(share) * steps
            result.weights[camera] = weights[near] * (near == nearest)[:, None]
        return result

    def delay(self, delays: Floats) -> None:
        """Makes all frames `delayed`, in place."""
        frames = self.seen_frames()
        for camera in np.flatnonzero(delays).tolist():
            own = Sightings(*(it[camera : camera + 1] for it in self))
            own.points[:, frames], own.weights[:, frames] = own.delayed(frames, delays[[camera]])


def batches(count: int, points_each: int = 1) -> Iterator[slice]:
    """Parts `count` items into slices of about BATCH points."""
    step = BATCH // points_each + 1
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def spread(frames: Indices, count: int) -> Indices:
    """At most `count` of the frames, from all over."""
    return np.asarray(frames[np.linspace(0, len(frames) - 1, min(len(frames), count)).astype(int)])
