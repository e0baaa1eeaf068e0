"""Finds which of the calibration's cameras saw each set of 2D points, where they were paired wrongly.

Rays meet best in the right order. But cameras that look at one spot nearly agree in each other's places too,
and always so if there are two. What they then triangulate is a mirror image, whose knees bend backwards.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...character.keypoints import sizes_of
from ...character.posture import CLEAR_LEAD, forward_leads
from ...maths.vectors import Floats, Indices, mean_of_seen
from ...progress import Steps, finish, stage
from .association import anchors_of, associate, main_keypoints
from .footage import Detections, Footage, spread
from .people import gather
from .rays import centres_of, epipolar_errors, intersect
from .synchronisation import find_offsets, pairs_of

FRAMES, PEOPLE = 24, 3  # Orders are compared on so many frames, and the largest few people in each image.
PARTNERS, CROWD = 2, 24  # With more people in all images together, fewer frames are compared.
BEAM, RIVALS = 200, 2  # The orders that the search keeps, and those that are then tried in full.
BETTER = 1.5  # How many times better a camera must agree in another's place.
NOT_WORSE = 0.5  # The share of a mirror image's agreement that is enough for a true body.

Tables = dict[tuple[int, int], Floats]


class Pairing(NamedTuple):
    """The index in the footage of each camera's detections, and their `lags` in frames (cameras,)."""

    order: Indices
    lags: Indices


def pair_views(footage: Footage, views: Sequence[Detections], reach: int, tolerance: float) -> Steps[Pairing]:
    """The stated order of the cameras' keypoints unless another is clearly right, and its `find_offsets`.

    `views` are the detections, undistorted in the stated order.
    """
    stated, keypoints = np.arange(len(footage.cameras)), main_keypoints(footage.labels)
    lags = yield from stage(find_offsets(footage.cameras, views, keypoints, reach, tolerance), 0, 0.4)
    tables = yield from stage(_tables(footage, _samples(footage, 0 * lags), tolerance), 0.4, 0.5)
    orders = _best_orders(tables, len(stated))
    if (orders[0] == stated).all() and not _lead(footage, lags) < -CLEAR_LEAD:
        return Pairing(stated, lags)

    pairings = [Pairing(stated, lags)]
    for done, order in enumerate(orders[(orders != stated).any(axis=1)][:RIVALS]):
        pairs = zip(footage.cameras, footage.in_order(order).detections, strict=True)
        steps = find_offsets(
            footage.cameras, [view.undistorted(it) for it, view in pairs], keypoints, reach, tolerance
        )
        span = (0.5 + 0.4 * it / RIVALS for it in (done, done + 1))
        pairings.append(Pairing(order, (yield from stage(steps, *span))))
    return (yield from stage(_likeliest(footage, pairings, tolerance), 0.9, 1))


def _likeliest(footage: Footage, pairings: Sequence[Pairing], tolerance: float) -> Steps[Pairing]:
    """The one that agrees best or, if that gives a mirror image, one that does not and agrees fairly."""
    agreements, leads = np.zeros((2, len(pairings)))
    for index, (order, lags) in enumerate(pairings):
        steps = _tables(footage, _samples(footage.in_order(order), lags), tolerance)
        tables = yield from stage(steps, index / len(pairings), (index + 1) / len(pairings))
        agreements[index] = sum(table[pair] for pair, table in tables.items())
        leads[index] = _lead(footage.in_order(order), lags)
    moved = np.array([np.sum(order != np.arange(len(order))) for order, _ in pairings])
    merits = agreements - moved * _margin(agreements.max(), len(footage.cameras))
    best = int(merits.argmax())
    is_sound = (leads > 0) & (agreements > NOT_WORSE * agreements[best])
    if leads[best] < -CLEAR_LEAD and is_sound.any():
        best = int(np.where(is_sound, merits, -np.inf).argmax())
    return pairings[best]


def _samples(footage: Footage, lags: Indices) -> list[Detections]:
    """Each view's largest people in pixels, at a few moments that most views show, numbered from 0."""
    shown = [np.unique(view.frames) - lag for view, lag in zip(footage.detections, lags, strict=True)]
    frames, counts = np.unique(np.concatenate(shown), return_counts=True)
    frames, samples = spread(frames[counts >= np.median(counts)], FRAMES), []
    for view, lag in zip(footage.detections, lags, strict=True):
        slots = view.slots(frames + lag)
        extents = anchors_of(view.only(slots.ravel()), footage.labels)[1][:-1].reshape(slots.shape)
        largest = np.argsort(np.where(slots >= 0, -extents, np.nan), axis=1)[:, :PEOPLE]
        slots = np.take_along_axis(slots, largest, axis=1)
        samples.append(Detections(np.nonzero(slots >= 0)[0], view.points[slots[slots >= 0]]))
    return samples


def _tables(footage: Footage, samples: Sequence[Detections], tolerance: float) -> Steps[Tables]:
    """For some pairs of cameras, how well (views, views) two views would agree as theirs, from 0 to 1."""
    cameras, keypoints = footage.cameras, main_keypoints(footage.labels)
    people = max(int(np.bincount(it.frames).max(initial=1)) for it in samples)
    pixels = np.zeros((FRAMES, len(samples), people, len(keypoints), 3), np.float32)
    for index, (frames, points) in enumerate(samples):
        pixels[frames, index, np.arange(len(frames)) - np.searchsorted(frames, frames)] = points[:, keypoints]
    pixels = pixels[:: len(samples) * people // CROWD + 1]
    flat = Detections(np.zeros(pixels[..., 0, 0].size, np.intp), pixels.reshape(-1, len(keypoints), 3))
    rays = [
        it.rays(flat.undistorted(it).at(np.arange(len(flat.frames)).reshape(len(pixels), -1)))
        for it in cameras
    ]
    tables = {}
    for a, b in pairs_of(len(cameras), PARTNERS):
        errors = epipolar_errors(centres_of(cameras)[[a, b]], rays[a], rays[b])
        fits = mean_of_seen(1 / (1 + (errors / tolerance) ** 2), len(keypoints) // 4 + 1)
        fits = np.nan_to_num(fits).reshape(len(pixels), *pixels.shape[1:3] * 2)
        tables[a, b] = fits.max(axis=(2, 4)).mean(axis=0)
        yield len(tables) / (PARTNERS * len(cameras))
    return tables


def _best_orders(tables: Tables, count: int) -> Indices:
    """(orders, cameras): the view for each camera, the likeliest order first. A beam search."""
    orders, totals = np.zeros((1, 0), np.intp), np.zeros(1)
    usual = _margin(sum(it.max() for it in tables.values()), count)
    for camera in range(count):
        gains = sum(table[orders[:, a]] for (a, b), table in tables.items() if b == camera)
        gains = totals[:, None] + gains - usual * (np.arange(count) != camera)
        np.put_along_axis(gains, orders, -np.inf, axis=1)
        kept = np.argsort(-gains.ravel(), kind="stable")[: min(BEAM, len(orders) * (count - camera))]
        orders, totals = np.column_stack([orders[kept // count], kept % count]), gains.ravel()[kept]
    return orders


def _margin(agreement: float, cameras: int) -> float:
    """The gain for which a camera may get another view, where all together can reach this `agreement`."""
    return (1 - 1 / BETTER) * agreement / cameras


def _lead(footage: Footage, lags: Indices) -> float:
    """The mean of the people's `forward_leads` at an adult's size, or NaN."""
    cameras, labels = footage.cameras, footage.labels
    views = [view.undistorted(it) for view, it in zip(_samples(footage, lags), cameras, strict=True)]
    if not all(len(view.frames) for view in views):
        return np.nan
    figures = finish(associate(cameras, views, labels, FRAMES))
    if not len(figures.frames):
        return np.nan
    points = intersect(centres_of(cameras), *gather(views, figures.views.T).rays(cameras))
    points = points.reshape(-1, len(labels), 3)
    return float(mean_of_seen(forward_leads(points, labels) / sizes_of(points, labels)))
