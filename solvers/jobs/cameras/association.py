"""Finds which detections, in the views of one moment, are of the same person."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ...character.keypoints import LINKS, twins
from ...maths.vectors import Floats, Indices, dot, length, mean_of_seen, unit
from ...progress import Steps
from .camera import Camera
from .footage import Detections, batches
from .rays import centres_of, epipolar_errors, midpoints

MAX_ANCHORS, MIN_ANCHORS = 8, 3
SLACK = 0.06  # Of a detection's extent: the error at which an anchor agrees by half.
MIN_AGREEMENT = 0.2
SAME_PLACE = 0.08  # Of their size: two people who are nearer, joint for joint, are one.


class Figures(NamedTuple):
    """People in single `frames` (figures,), in order: the detection in each of the `views`, or -1.

    `views` is (figures, cameras), `anchors` (figures, anchors, 3) are a few points on each, and `sizes`
    are their extents, in the calibration's unit.
    """

    frames: Indices
    views: Indices
    anchors: Floats
    sizes: Floats


def main_keypoints(labels: Sequence[str]) -> Indices:
    """The joints of the trunk and the limbs or, among unknown names, any few keypoints."""
    joints = [index for index, label in enumerate(labels) if any(label in ends for ends in LINKS)]
    step = len(labels) // (2 * MAX_ANCHORS) + 1
    return np.array(joints if len(joints) >= 2 * MIN_ANCHORS else range(0, len(labels), step))


def anchors_of(view: Detections, labels: Sequence[str]) -> tuple[Floats, Floats]:
    """Each detection's anchors (detections + 1, anchors, 2) and extent. The last row is NaN, for no one.

    An anchor is midway between a left joint and the right one, so that mixing those up does not move it.
    """
    main = main_keypoints(labels)
    pairs = np.unique(np.sort([main, twins(labels)[main]], axis=0), axis=1).T[:MAX_ANCHORS]
    anchors, extents = np.full((len(view.frames) + 1, len(pairs), 2), np.nan), []
    for part in batches(len(view.frames), MAX_ANCHORS):
        points = view.at(np.arange(part.start, part.stop))
        anchors[part] = mean_of_seen(points[:, pairs].swapaxes(2, 3))
        extents.append(length(np.fmax.reduce(points, axis=1) - np.fmin.reduce(points, axis=1)))
    spans = np.concatenate([*extents, [np.nan]])
    return anchors, np.where(spans > 0, spans, np.nan)


def associate(
    cameras: Sequence[Camera], views: Sequence[Detections], labels: Sequence[str], frames: int
) -> Steps[Figures]:
    """Groups the detections of undistorted, synchronised views into figures that two or more cameras see."""
    outlines, found = [anchors_of(view, labels) for view in views], []
    crowd = max(len(view.frames) for view in views) // frames + 1
    for part in batches(frames, len(cameras) * crowd**2 * 2):
        slots = [view.slots(np.arange(part.start, part.stop)) for view in views]
        rays = [it.rays(own[at]) for it, (own, _), at in zip(cameras, outlines, slots, strict=True)]
        extents = [own[at] for (_, own), at in zip(outlines, slots, strict=True)]
        figures = _choose(_propose(centres_of(cameras), rays, extents), centres_of(cameras), rays, extents)
        for camera, at in enumerate(slots):
            own = figures.views[:, camera]
            own[:] = np.where(own >= 0, at[figures.frames, own], -1)
        found.append(figures._replace(frames=figures.frames + part.start))
        yield part.stop / frames
    return Figures(*map(np.concatenate, zip(*found, strict=True)))


def _agreement(errors: Floats, extents: Floats) -> Floats:
    """From the angular errors (..., anchors) of detections: 1 for a perfect match, and 0 for none."""
    fits = 1 / (1 + (errors / (SLACK * extents[..., None])) ** 2)
    is_match = mean_of_seen(fits, min(MIN_ANCHORS, errors.shape[-1])) > MIN_AGREEMENT
    return np.asarray(np.nansum(fits, axis=-1) / errors.shape[-1] * is_match)


def _propose(centres: Floats, rays: list[Floats], extents: list[Floats]) -> Figures:
    """A figure for each two detections whose rays (frames, slots, anchors, 3) meet. Its views are slots."""
    proposals = []
    for a, b in combinations(range(len(centres)), 2):
        errors = epipolar_errors(centres[[a, b]], rays[a], rays[b])
        is_match = _agreement(errors, (extents[a][:, :, None] + extents[b][:, None]) / 2) > 0
        frames, first, second = np.nonzero(is_match)
        anchors = midpoints(centres[[a, b]], rays[a][frames, first], rays[b][frames, second])
        views = np.full((len(frames), len(centres)), -1)
        views[:, a], views[:, b] = first, second
        sizes = np.maximum(
            *(extents[it][frames, views[:, it]] * _ranges(anchors, centres[it]) for it in (a, b))
        )
        proposals.append((frames, views, anchors, sizes))
    return Figures(*map(np.concatenate, zip(*proposals, strict=True)))


def _ranges(anchors: Floats, centre: Floats) -> Floats:
    return mean_of_seen(length(anchors - centre))


def _choose(proposals: Figures, centres: Floats, rays: list[Floats], extents: list[Floats]) -> Figures:
    """In each frame, takes the proposal that most views agree with, then the best of the rest, and so on."""
    frames, seeds, anchors, sizes = proposals
    anchors = np.asfortranarray(anchors)
    support = np.zeros((len(frames), len(centres), max(it.shape[1] for it in extents)))
    for camera, centre in enumerate(centres):
        cosines = dot(unit(anchors - centre)[:, None], np.asfortranarray(rays[camera][frames]))
        own = _agreement(np.sqrt(np.abs(2 - 2 * cosines)), extents[camera][frames])
        support[:, camera, : own.shape[1]] = own

    views, is_chosen, rows = np.full_like(seeds, -1), np.zeros(len(frames), bool), np.arange(len(frames))
    while True:
        of_seeds = np.take_along_axis(support[rows], seeds[rows, :, None], axis=2)[..., 0]
        if not len(rows := rows[((of_seeds > 0) | (seeds[rows] < 0)).all(axis=1)]):
            break
        best = support[rows].max(axis=2)
        order = np.lexsort((-best.sum(axis=1), frames[rows]))
        shown, firsts = np.unique(frames[rows[order]], return_index=True)
        winners = rows[order[firsts]]
        views[winners] = np.where(best[order[firsts]] > 0, support[winners].argmax(axis=2), -1)
        is_chosen[winners] = True
        rivals = winners[np.searchsorted(shown, frames[rows])]
        support[rows] *= np.arange(support.shape[2]) != views[rivals][..., None]
        distances = mean_of_seen(length(anchors[rows] - anchors[rivals]))
        rows = rows[(rows != rivals) & ~(distances < SAME_PLACE * sizes[rivals])]
    chosen = np.flatnonzero(is_chosen)
    chosen = chosen[np.argsort(frames[chosen], kind="stable")]
    return Figures(frames[chosen], views[chosen], anchors[chosen], sizes[chosen])
