"""Finds samples that are not where their neighbours on the body say they are."""

from itertools import pairwise

import numpy as np
from scipy import ndimage
from scipy.sparse import csgraph

from ..vectors import Flags, Floats, length
from .anatomy import PARENTS
from .body import Body
from .ties import MOST_TIES, Ties

SPIKE_SECONDS = 0.025  # A fault no longer than this is told by its suddenness, even if it is small.
SUDDEN = 0.015  # Metres.
SLACK = 0.08  # Metres.
TORN = 2.5  # Tolerances.


def find_strays(points: Floats, ties: Ties, body: Body, rate: float) -> Flags:
    """(frames, markers): the fewest samples whose removal mends the broken ties."""
    stretches = ties.stretches(points)
    is_measured, is_broken = np.isfinite(stretches), np.abs(stretches) > ties.tolerances
    window = 2 * max(1, round(SPIKE_SECONDS * rate)) + 1
    for tie, stretch in enumerate(stretches.T if len(points) > window else ()):
        known = stretch[is_measured[:, tie]]
        if len(known) > window and np.abs(np.diff(known)).max() > SUDDEN:
            sudden = np.abs(known - ndimage.median_filter(known, window, mode="nearest"))
            is_broken[is_measured[:, tie], tie] |= sudden > max(SUDDEN, 8 * np.mean(sudden))

    strays = _displaced(stretches, ties, points.shape[1])
    touches = np.zeros((len(ties.ends), points.shape[1]), np.float32)
    np.put_along_axis(touches, ties.ends, 1, axis=1)
    strays |= _out_of_reach(points, is_measured.astype(np.float32) @ touches > 0, body)
    frames = np.flatnonzero(is_broken.any(axis=1))
    # One broken tie could be the fault of either end, or of neither. One that is torn counts twice.
    is_torn = np.abs(stretches[frames]) > TORN * ties.tolerances
    is_measured, harm = is_measured[frames], is_broken[frames].astype(np.float32) + is_torn
    while len(frames):
        broken = harm @ touches
        shares = np.where(broken >= 2, broken / (is_measured @ touches + 0.5), 0)
        worst, is_blamed = shares.argmax(axis=1), shares.max(axis=1) > 0.45
        frames, worst = frames[is_blamed], worst[is_blamed]
        strays[frames, worst] = True
        is_left = touches.T[worst] == 0
        is_measured, harm = is_measured[is_blamed] & is_left, harm[is_blamed] * is_left
    return strays


def _displaced(stretches: Floats, ties: Ties, markers: int) -> Flags:
    """(frames, markers): where a marker leaps away from most of its neighbours, until it leaps back."""
    strays = np.zeros((len(stretches), markers), bool, order="F")
    is_sudden = np.abs(np.diff(stretches, axis=0)) > SUDDEN
    for marker in range(markers):
        own = ties.touching(marker)
        leaps = np.flatnonzero(is_sudden[:, own].sum(axis=1) >= max(2, own.sum() / 2)) + 1
        for start, stop in pairwise(leaps.tolist()):
            is_off = np.abs(stretches[start:stop, own]) > SUDDEN + 2 * ties.deviations[own]
            strays[start:stop, marker] = is_off.sum(axis=1).mean() >= max(1, 0.3 * own.sum())
    return strays


def _out_of_reach(points: Floats, is_tied: Flags, body: Body) -> Flags:
    """(frames, markers): one whose neighbours are all hidden, and that no stretch of a limb could reach."""
    reach = _reach(body)
    strays = ~is_tied & np.isfinite(points[..., 0])
    for marker in np.flatnonzero(strays.any(axis=0)):
        frames, nearest = np.flatnonzero(strays[:, marker]), np.argsort(reach[marker])[:MOST_TIES]
        apart = length(points[np.ix_(frames, nearest)] - points[frames, marker, None])
        strays[frames, marker] = (
            (apart > reach[marker, nearest] + SLACK) & is_tied[np.ix_(frames, nearest)]
        ).any(axis=1)
    return strays


def _reach(body: Body) -> Floats:
    """(markers, markers): the shortest way from one to the other along rigid links, through the joints."""
    segments = [{joint, parent} for joint, parent in enumerate(PARENTS)] + [
        {joint} for joint in body.carriers
    ]
    is_linked = np.array([[bool(first & second) for second in segments] for first in segments])
    places = np.concatenate([body.joints, body.markers])
    ways = csgraph.shortest_path(is_linked * (length(places[:, None] - places) + 1e-6))
    return np.asarray(ways[len(PARENTS) :, len(PARENTS) :])
