"""From each camera's 2D points to a take for each person, or to one raw take of markers."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ...errors import MarkerError
from ...maths import signals
from ...maths.vectors import Flags, Floats, Indices, length
from ...progress import Steps, finish, stage
from ..markers import Take
from . import blobs
from .association import anchors_of
from .bundle import MIN_DELAY, adjust
from .camera import Camera
from .footage import MIN_CONFIDENCE, Detections, Footage, Sightings, spread
from .ordering import Pairing, pair_views
from .people import Subject, find_people, gather
from .placement import place
from .rays import centres_of
from .review import MAX_TURN, CameraReport, are_sound, check_agreement, reprojection_errors, turns_between
from .sides import mend_sides
from .synchronisation import find_offsets, reference_of
from .triangulation import GATE, estimate_noise, triangulate

MAX_LAG_SECONDS, MAX_LAG, MAX_BLOB_LAG = 1.0, 60, 10
KEYPOINT_SLACK = 0.01  # Of a person's extent.
BLOB_PIXELS = 1.0, 4.0, 10.0  # The least, the first and the largest tolerance.
CHANCE = 0.33  # Of the tolerance: the mean error of blobs that match by chance is larger.
MIN_MATCHED = 0.2
WINDOWS, WINDOW = 8, 16  # Blobs are calibrated on so many runs of so many frames.


class Refine(StrEnum):
    """Which cameras bundle adjustment may move: those that are clearly off, all, or none."""

    AUTO = "AUTO"
    ALL = "ALL"
    NONE = "NONE"


class Person(NamedTuple):
    """A take, and the sightings that it was made from: a raw take of markers has none.

    Those have the take's frames and labels, with sides and time offsets put right, and no weight on outliers.
    They include keypoints that only one camera saw.
    """

    take: Take
    seen: Sightings | None


@dataclass(frozen=True)
class Reconstruction:
    """The `people`, the main performer first, and the `cameras` in their takes' axes and in metres.

    The calibration's unit was `scale` metres, and its axis `up`, or "" if it had none.
    """

    people: tuple[Person, ...]
    cameras: tuple[Camera, ...]
    reports: tuple[CameraReport, ...]
    scale: float
    up: str


class _Rig(NamedTuple):
    """The cameras and, as in `CameraReport`, each one's offset, use, error and share of outliers."""

    cameras: tuple[Camera, ...]
    offsets: Floats
    is_used: Flags
    errors: Floats
    wild: Floats

    @classmethod
    def as_given(cls, footage: Footage, lags: Indices) -> "_Rig":
        return cls(footage.cameras, lags.astype(float), np.ones(len(lags), bool), *np.zeros((2, len(lags))))


class _Found(NamedTuple):
    """Each subject's points (frames, labels, 3) and sightings, and what is reported of the cameras."""

    rig: _Rig
    labels: tuple[str, ...]
    subjects: list[tuple[Floats, Sightings | None]]
    swapped: Flags


def reconstruct(
    footage: Footage, refine: Refine = Refine.AUTO, scale: float | None = None
) -> Steps[Reconstruction]:
    """Triangulates the footage, or raises MarkerError. docs/cameras.md gives the method.

    `scale` is the calibration's unit in metres.
    """
    order, views = np.arange(len(footage.cameras)), []
    for camera, detections in zip(footage.cameras, footage.detections, strict=True):
        views.append(detections.undistorted(camera))
        yield 0.1 * len(views) / len(footage.cameras)
    if sum(view.points[..., 2].any() for view in views) < min(len(views), 2):
        raise MarkerError(
            f"Hardly any point has a confidence of {MIN_CONFIDENCE} or more: check the 2D points"
        )
    if len(views) < 2:
        raise MarkerError(
            "One camera shows no depth: use two or more, or for one camera's clip Repair Capture"
        )
    if footage.labels:
        order, lags = yield from stage(_paired(footage, views), 0.1, 0.15)
        footage = footage.in_order(order)
        for index in np.flatnonzero(order != np.arange(len(order))).tolist():
            views[index] = footage.detections[index].undistorted(footage.cameras[index])
        steps = _people(footage, views, lags, refine)
    else:
        steps = _markers(footage, views, refine)
    found = yield from stage(steps, 0.15, 1)

    cameras, offsets, is_used, errors, wild = found.rig
    placement = place(found.subjects[0][0], found.labels, cameras, footage.rate, scale)
    people = (Person(Take(found.labels, placement.of(it), footage.rate), seen) for it, seen in found.subjects)
    turns = turns_between(footage.cameras, cameras)
    moves = placement.scale * length(centres_of(cameras) - centres_of(footage.cameras))
    spans = (tuple(signals.spans(it)) for it in found.swapped)
    numbers = np.column_stack([errors, wild, offsets, turns, moves]).tolist()
    names = [it.name for it in cameras]
    columns = zip(names, order, is_used.tolist(), spans, numbers, strict=True)
    return Reconstruction(
        tuple(people),
        tuple(it.in_world(placement.rotation, placement.scale, placement.offset) for it in cameras),
        tuple(CameraReport(name, names[at], is_in, spells, *own) for name, at, is_in, spells, own in columns),
        placement.scale,
        placement.up,
    )


def _synchronised(views: Sequence[Detections], rig: _Rig) -> list[Detections]:
    """The views in the take's frames, to the nearest one. Those that are not used are put before them all."""
    shifts = np.where(rig.is_used, rig.offsets.round(), np.iinfo(np.int32).max).astype(np.intp)
    return [it._replace(frames=it.frames - shift) for it, shift in zip(views, shifts, strict=True)]


def _paired(footage: Footage, views: Sequence[Detections]) -> Steps[Pairing]:
    """Finds the order and the offsets of the cameras' keypoints."""
    extents = [anchors_of(it.only(spread(np.arange(len(it.frames)), 100)), footage.labels)[1] for it in views]
    slack = KEYPOINT_SLACK * float(signals.quantiles(np.concatenate(extents)[:, None], 0.5)[0])
    return pair_views(footage, views, min(round(MAX_LAG_SECONDS * footage.rate), MAX_LAG), slack)


def _people(footage: Footage, views: Sequence[Detections], lags: Indices, refine: Refine) -> Steps[_Found]:
    labels, given = footage.labels, _Rig.as_given(footage, lags)
    subjects, swapped = yield from stage(_subjects(footage, views, given), 0, 0.4)
    rig = yield from stage(_calibrate(footage, views, given, subjects[0], refine), 0.4, 0.45)
    if rig.cameras != given.cameras or not rig.is_used.all() or (rig.offsets.round() != lags).any():
        del subjects  # Their memory is needed again.
        subjects, swapped = yield from stage(_subjects(footage, views, rig), 0.45, 0.75)

    results: list[tuple[Floats, Sightings | None]] = []
    for done, (seen, size) in enumerate(subjects):
        seen.delay(rig.offsets - rig.offsets.round())
        noise = estimate_noise(rig.cameras, seen, size)
        if done == 0:
            measured = reprojection_errors(rig.cameras, seen, noise, rig.is_used)
            errors, wild = np.where(rig.is_used, measured, (rig.errors, rig.wild))
        span = (0.75 + 0.25 * it / len(subjects) for it in (done, done + 1))
        points = yield from stage(triangulate(rig.cameras, seen, noise, size), *span)
        if np.isfinite(points).any():
            results.append((points, seen))
    check_agreement(footage, rig.is_used & bool(results))
    return _Found(rig._replace(errors=errors, wild=wild), labels, results, swapped)


def _subjects(footage: Footage, views: Sequence[Detections], rig: _Rig) -> Steps[tuple[list[Subject], Flags]]:
    """The people with their sides mended, and where (cameras, frames) the first one's were mixed up."""
    labels, rate, views = footage.labels, footage.rate, _synchronised(views, rig)
    subjects = yield from stage(find_people(rig.cameras, views, labels, footage.frames, rate), 0, 0.7)
    check_agreement(footage, rig.is_used & bool(subjects))
    swapped = []
    for done, (seen, size) in enumerate(subjects):
        span = (0.7 + 0.3 * it / len(subjects) for it in (done, done + 1))
        swapped.append((yield from stage(mend_sides(rig.cameras, seen, labels, size, rate), *span)))
    return subjects, swapped[0]


def _calibrate(
    footage: Footage, views: Sequence[Detections], rig: _Rig, main: Subject, refine: Refine
) -> Steps[_Rig]:
    """Checks the cameras and their clocks against the main performer, and corrects them."""
    frames, seen = main.seen.seen_frames(2), main.seen
    is_matched = seen.weights.any(axis=2)[:, frames].mean(axis=1) > MIN_MATCHED * np.array(
        [np.isin(frames, view.frames).mean() for view in _synchronised(views, rig)]
    )
    check_agreement(footage, is_matched)
    rig = rig._replace(offsets=rig.offsets * is_matched)
    for camera in np.flatnonzero(~is_matched).tolist():
        # It may be too far off to have been matched. If so, the largest person in it is likely the performer.
        slots = views[camera].slots(np.arange(footage.frames))
        extents = np.nan_to_num(anchors_of(views[camera], footage.labels)[1][slots])
        own = gather([views[camera]], np.take_along_axis(slots, extents.argmax(axis=1)[:, None], axis=1).T)
        seen.points[camera], seen.weights[camera] = own.points[0], own.weights[0]
    return (yield from _adjusted(footage, rig, main, is_matched, refine))


def _adjusted(
    footage: Footage, rig: _Rig, subject: Subject, is_trusted: Flags, refine: Refine
) -> Steps[_Rig]:
    """Runs bundle adjustment, and leaves out the cameras that disagree all the same."""
    seen, size = subject
    cameras, delays = yield from adjust(footage.cameras, seen, size, is_trusted, refine == Refine.ALL)
    some = seen.delayed(spread(seen.seen_frames(2), 200), delays)
    is_sound = are_sound(estimate_noise(cameras, some, size), size) & some.weights.any(axis=(1, 2))
    check_agreement(footage, is_sound & (turns_between(footage.cameras, cameras) < MAX_TURN))
    if refine == Refine.NONE:
        cameras = footage.cameras
        is_sound &= are_sound(estimate_noise(cameras, some, size), size)
        check_agreement(footage, is_sound)
    cameras = tuple(
        new if it else old for new, old, it in zip(cameras, footage.cameras, is_sound, strict=True)
    )
    offsets = rig.offsets + delays
    offsets = np.where(is_sound, offsets - reference_of(offsets[is_sound]), 0)
    offsets = np.where(np.abs(offsets - offsets.round()) < MIN_DELAY, offsets.round(), offsets)
    return _Rig(
        cameras,
        offsets,
        is_sound,
        *reprojection_errors(cameras, some, estimate_noise(cameras, some, size), is_sound),
    )


def _markers(footage: Footage, views: Sequence[Detections], refine: Refine) -> Steps[_Found]:
    pixel, rate = 1 / np.array([camera.focal for camera in footage.cameras]), footage.rate
    lags = yield from stage(
        find_offsets(footage.cameras, views, np.arange(1), MAX_BLOB_LAG, pixel.mean()), 0, 0.05
    )
    rig, tolerances = _Rig.as_given(footage, lags), BLOB_PIXELS[1] * pixel
    # The first round finds the noise. The second has a tolerance to suit, and so fewer false matches.
    for start in (0.05, 0.1):
        rig = rig._replace(offsets=rig.offsets.round(), is_used=np.ones(len(views), bool))
        subject, is_matched = yield from stage(_excerpt(footage, views, rig, tolerances), start, start + 0.04)
        rig = yield from stage(
            _adjusted(footage, rig, subject, is_matched, refine), start + 0.04, start + 0.05
        )
        is_chance = rig.errors * pixel > CHANCE * tolerances
        tolerances = np.clip(GATE * np.nan_to_num(rig.errors), BLOB_PIXELS[0], BLOB_PIXELS[2]) * pixel
    check_agreement(footage, rig.is_used & ~is_chance)

    used, views = np.flatnonzero(rig.is_used), _synchronised(views, rig)
    cameras, views, frames = (
        [rig.cameras[it] for it in used],
        [views[it] for it in used],
        np.arange(footage.frames),
    )
    cloud = yield from stage(blobs.match(cameras, views, frames, tolerances[used]), 0.15, 0.85)
    columns = yield from stage(blobs.columns_of(cloud, subject.size, rate), 0.85, 1)
    check_agreement(footage, rig.is_used & (columns >= 0).any())
    points, is_kept = np.full((footage.frames, columns.max() + 1, 3), np.nan), columns >= 0
    points[cloud.frames[is_kept], columns[is_kept]] = cloud.points[is_kept]
    labels = tuple(f"*{column}" for column in range(points.shape[1]))
    rig = rig._replace(offsets=rig.offsets.round())
    return _Found(rig, labels, [(points, None)], np.zeros((len(pixel), 0), bool))


def _excerpt(
    footage: Footage, views: Sequence[Detections], rig: _Rig, tolerances: Floats
) -> Steps[tuple[Subject, Flags]]:
    """The markers of a few short runs of frames, and the cameras that see them."""
    views = _synchronised(views, rig)
    shown = np.unique(np.concatenate([view.frames for view in views]))
    frames = np.intersect1d(spread(shown, WINDOWS)[:, None] + np.arange(WINDOW) - WINDOW // 2, shown)
    cloud = yield from blobs.match(rig.cameras, views, frames, tolerances)
    # Among many blobs, two views meet by chance all the time.
    is_sure = (cloud.views >= 0).sum(axis=1) >= min(len(views), 3)
    counts = np.array([np.isin(view.frames, frames).sum() for view in views])
    is_matched = (cloud.views[is_sure] >= 0).sum(axis=0) > MIN_MATCHED * counts
    check_agreement(footage, is_matched)
    cloud = cloud.only(is_sure)
    if not cloud.size():
        raise MarkerError("The cameras mostly see only one marker together: check the blobs")
    seen = blobs.sightings_of(cloud, finish(blobs.columns_of(cloud, cloud.size(), footage.rate)), views)
    seen.weights[~is_matched] = 0
    return Subject(seen, cloud.size()), is_matched
