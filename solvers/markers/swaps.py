"""Finds labels that are exchanged over some frames, by the ties that this breaks."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import TypeAlias

import numpy as np

from .. import signals
from ..vectors import Flags, Floats, Indices, length
from . import anatomy
from .body import Body
from .ties import Ties

Exchange: TypeAlias = tuple[tuple[int, int], ...]  # Pairs of markers that change places together.

CLEAR_GAIN = 2.0  # Ties that an exchange must mend, in some frame, to be believed.
LEAP = 0.05  # Metres in one frame, beyond a marker's own speed.


def mirrored_groups(body: Body, mirror_pairs: Sequence[tuple[int, int]]) -> list[Exchange]:
    """The left and the right of each segment, and of each joint with all that it carries."""
    groups = []
    for joint in range(len(anatomy.NAMES)):
        carriers = {pair: body.carriers[pair[0]] for pair in mirror_pairs}
        groups.append(tuple(pair for pair, on in carriers.items() if anatomy.CARRIES[joint, on]))
        groups.append(tuple(pair for pair, on in carriers.items() if on == joint))
    return [group for group in dict.fromkeys(groups) if len(group) > 1]


def exchanged(markers: int, exchange: Exchange) -> Indices:
    """(markers,): the column that each marker takes its points from."""
    columns = np.arange(markers)
    for first, second in exchange:
        columns[[first, second]] = second, first
    return columns


def undo_swaps(points: Floats, ties: Ties, groups: Sequence[Exchange]) -> Iterator[tuple[Exchange, slice]]:
    """Changes `points` (frames, markers, 3) in place, and yields what it did."""
    suspects = _suspects(points, ties)
    for group in groups:
        for span in _between_leaps(points, group):
            _apply(points, group, span)
            suspects[span] = _suspects(points[span], ties)
            yield group, span
    together = suspects.T.astype(np.float32) @ (suspects | np.isnan(points[..., 0])).astype(np.float32)
    pairs = [pair for pair in combinations(range(points.shape[1]), 2) if together[pair] + together.T[pair]]
    pairs.sort(key=lambda pair: -min(together[pair], together.T[pair]))
    for exchange in [*groups, *((pair,) for pair in pairs)]:
        for span in _mended_spans(points, ties, exchange, suspects):
            _apply(points, exchange, span)
            suspects[span] = _suspects(points[span], ties)
            yield exchange, span


def _apply(points: Floats, exchange: Exchange, span: slice) -> None:
    points[span] = points[span][:, exchanged(points.shape[1], exchange)]


def _suspects(points: Floats, ties: Ties) -> Flags:
    """(frames, markers): those with a broken tie."""
    suspects = np.zeros(points.shape[:2], bool, order="F")
    for ends, is_broken in zip(ties.ends, (np.abs(ties.stretches(points)) > ties.tolerances).T, strict=True):
        suspects[:, ends] |= is_broken[:, None]
    return suspects


def _mended_spans(points: Floats, ties: Ties, exchange: Exchange, suspects: Flags) -> list[slice]:
    """The spans in which an exchange is better for the ties, and in some frame clearly so."""
    markers = np.ravel(exchange)
    ties, columns = ties[ties.touching(markers)], exchanged(points.shape[1], exchange)
    involved = np.union1d(ties.ends, markers)
    places = np.searchsorted(involved, np.arange(points.shape[1]))

    def strains(some: Floats) -> tuple[Floats, Floats]:
        """(frames, ties), as labelled and as exchanged. 1 is broken, and NaN unseen."""
        before, after = (ties.stretches(some, order) for order in (places, places[columns]))
        return np.minimum((before / ties.tolerances) ** 2, 1), np.minimum((after / ties.tolerances) ** 2, 1)

    is_seen = np.isfinite(points[:, markers, 0])
    doubted = np.flatnonzero(suspects[:, markers].sum(axis=1) >= np.clip(is_seen.sum(axis=1), 1, 2))
    before, after = strains(points[np.ix_(doubted, involved)])
    mended, kept = np.nansum(before, axis=1), np.nansum(after, axis=1)
    is_clear = (mended - kept >= CLEAR_GAIN) & (kept < 0.3 * mended) & ((after < 1).sum(axis=1) >= 2)
    clear = doubted[is_clear & ~(after == 1).any(axis=1)]
    if len(clear) == 0:
        return []
    before, after = strains(points[:, involved])
    is_better = np.nansum(after, axis=1) < np.nansum(before, axis=1)
    return [
        span for span in signals.spans(is_better) if np.ptp(np.searchsorted(clear, (span.start, span.stop)))
    ]


def _between_leaps(points: Floats, group: Exchange) -> list[slice]:
    """Whole limbs keep their ties when exchanged. But they leap to each other's places, and later back."""
    left, right = (points[:, side] for side in np.transpose(group))
    stays = length(np.diff(left, axis=0)) + length(np.diff(right, axis=0))
    leapt = np.flatnonzero((stays > 2 * LEAP).sum(axis=1) > 1)
    crosses = length(left[leapt + 1] - right[leapt]) + length(right[leapt + 1] - left[leapt])
    is_exchanged = stays[leapt] > 3 * crosses + LEAP
    toggles = leapt[(is_exchanged.sum(axis=1) > 1) & (is_exchanged | np.isnan(crosses)).all(axis=1)] + 1
    if len(toggles) == 0 or len(toggles) % 2:
        return []
    is_swapped = np.cumsum(np.bincount(toggles, minlength=len(points))) % 2 == 1
    return signals.spans(is_swapped if is_swapped.mean() < 0.5 else ~is_swapped)
