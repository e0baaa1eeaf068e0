"""Finds labels that are exchanged over some frames.

A label can change hands only where paths cross or break off. Between such cuts, the ties say which
way round is right. Filtering can blur a cut, so badly broken ties are then mended frame by frame.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise
from typing import TypeAlias

import numpy as np

from .. import signals
from ..vectors import Flags, Floats, Indices, length
from . import anatomy
from .body import Body
from .leaps import Pair, find_crossings
from .ties import Ties

Exchange: TypeAlias = tuple[Pair, ...]  # Pairs of markers that change places together.

NEAR = 0.25  # Metres. Markers further apart are confused only as left and right, or by a leap.
CLEAR_STRAIN = 4.0  # What an exchange must relieve between two cuts, if no leaps show it.
CLEAR_MENDING = 2.0  # Ties that it must mend in some frame, if there are no cuts.
FRAMES_TO_JUDGE = 8


def mirrored_groups(body: Body, mirror_pairs: Sequence[Pair]) -> list[Exchange]:
    """The left and the right of each segment, and of each joint with all that it carries."""
    carriers = {pair: body.carriers[pair[0]] for pair in mirror_pairs}
    groups = []
    for joint in range(len(anatomy.NAMES)):
        groups.append(tuple(pair for pair, on in carriers.items() if anatomy.CARRIES[joint, on]))
        groups.append(tuple(pair for pair, on in carriers.items() if on == joint))
    return [group for group in dict.fromkeys(groups) if len(group) > 1]


def exchanged(markers: int, exchange: Exchange) -> Indices:
    """(markers,): the column that each marker takes its points from."""
    columns = np.arange(markers)
    for first, second in exchange:
        columns[[first, second]] = second, first
    return columns


def undo_swaps(
    points: Floats, ties: Ties, body: Body, mirror_pairs: Sequence[Pair]
) -> Iterator[tuple[Exchange, list[slice]]]:
    """Changes `points` (frames, markers, 3) in place. Yields each exchange tried, and where it was made."""
    groups, crossings = mirrored_groups(body, mirror_pairs), find_crossings(points)
    is_near = np.triu(length(body.markers[:, None] - body.markers) < NEAR, 1)
    near = [(first, second) for first, second in np.argwhere(is_near).tolist()]
    pairs = [*(pair for crossed in crossings.values() for pair in crossed), *mirror_pairs, *near]
    for exchange in dict.fromkeys([*crossings.values(), *groups, *((pair,) for pair in pairs)]):
        leaps = [frame for frame, crossed in crossings.items() if _share_a_pair(crossed, exchange)]
        spans = _between_cuts(points, ties, exchange, leaps)
        for frame in {end for span in spans for end in (span.start, span.stop)}.intersection(leaps):
            crossings[frame] = tuple(
                pair for pair in crossings[frame] if not _share_a_pair((pair,), exchange)
            )
        yield _apply(points, exchange, spans)

    suspects = _suspects(points, ties)
    together = suspects.T.astype(np.float32) @ (suspects | np.isnan(points[..., 0])).astype(np.float32)
    pairs = [pair for pair in combinations(range(points.shape[1]), 2) if together[pair] + together.T[pair]]
    pairs.sort(key=lambda pair: -min(together[pair], together.T[pair]))
    for exchange in [*((pair,) for pair in pairs), *groups]:
        spans = _mended_frames(points, ties, exchange, suspects)
        yield _apply(points, exchange, spans)
        for span in spans:
            suspects[span] = _suspects(points[span], ties)


def _share_a_pair(a: Exchange, b: Exchange) -> bool:
    return any(pair in b or pair[::-1] in b for pair in a)


def _apply(points: Floats, exchange: Exchange, spans: list[slice]) -> tuple[Exchange, list[slice]]:
    for span in spans:
        points[span] = points[span][:, exchanged(points.shape[1], exchange)]
    return exchange, spans


def _both_ways(points: Floats, frames: Indices, ties: Ties, exchange: Exchange) -> tuple[Ties, Floats]:
    """The ties that an exchange changes, and their stretches (2, frames, ties) without it and with it."""
    ties = ties[ties.touching(np.ravel(exchange))]
    involved = np.union1d(ties.ends, exchange)
    places, some = np.searchsorted(involved, np.arange(points.shape[1])), points[np.ix_(frames, involved)]
    return ties, np.array(
        [ties.stretches(some, places), ties.stretches(some, places[exchanged(len(places), exchange)])]
    )


def _between_cuts(points: Floats, ties: Ties, exchange: Exchange, leaps: list[int]) -> list[slice]:
    is_seen = np.isfinite(points[:, np.ravel(exchange), 0])
    is_any_seen, goes_on = is_seen.any(axis=1), (is_seen[1:] & is_seen[:-1]).any(axis=1)
    breaks = np.flatnonzero(~goes_on & (is_any_seen[1:] | is_any_seen[:-1])) + 1
    pieces = [
        piece
        for piece in pairwise(sorted({0, *leaps, *breaks.tolist(), len(points)}))
        if is_any_seen[piece[0]]
    ]
    if len(pieces) < 2:
        return []
    starts, stops = np.transpose(pieces)[..., None]
    frames = starts + (stops - starts) * np.arange(1, 2 * FRAMES_TO_JUDGE, 2) // (2 * FRAMES_TO_JUDGE)
    ties, stretches = _both_ways(points, frames.ravel(), ties, exchange)
    strains = np.log1p((stretches / ties.noises) ** 2).reshape(2, len(pieces), -1)
    # With one of a pair unseen, the two ways measure different ties. So they are compared by their means.
    counts = np.isfinite(strains).sum(axis=2) / FRAMES_TO_JUDGE
    before, after = (
        np.nansum(strains, axis=2) / FRAMES_TO_JUDGE * counts.min(axis=0) / np.maximum(counts, 0.1)
    )

    spans, open_leaps = [], set(leaps)
    for piece in np.argsort(after - before).tolist():
        start, stop = pieces[piece]
        shown = len(open_leaps & {start, stop})
        # Two leaps are proof enough, unless the ties object. One makes half the case.
        needed = (CLEAR_STRAIN, CLEAR_STRAIN / 4, -CLEAR_STRAIN / 2)[shown]
        is_lesser = 2 * (stop - start) < len(points) or before[piece] - after[piece] > CLEAR_STRAIN
        if (
            is_lesser
            and before[piece] - after[piece] > needed
            and (shown or after[piece] < 0.4 * before[piece])
        ):
            spans.append(slice(start, stop))
            open_leaps -= {start, stop}
    return spans


def _suspects(points: Floats, ties: Ties) -> Flags:
    """(frames, markers): those with a broken tie."""
    suspects = np.zeros(points.shape[:2], bool, order="F")
    for ends, is_broken in zip(ties.ends, (np.abs(ties.stretches(points)) > ties.tolerances).T, strict=True):
        suspects[:, ends] |= is_broken[:, None]
    return suspects


def _mended_frames(points: Floats, ties: Ties, exchange: Exchange, suspects: Flags) -> list[slice]:
    """The spans in which an exchange is better for the ties, and in some frame clearly so."""

    def harms(frames: Indices) -> Floats:
        """(2, frames, ties): 1 is broken, and NaN unseen."""
        changed, stretches = _both_ways(points, frames, ties, exchange)
        return np.asarray(np.minimum((stretches / changed.tolerances) ** 2, 1))

    markers = np.ravel(exchange)
    seen = np.isfinite(points[:, markers, 0]).sum(axis=1)
    doubted = np.flatnonzero(suspects[:, markers].sum(axis=1) >= np.clip(seen, 1, 2))
    found = harms(doubted)
    before, after = np.nansum(found, axis=2)
    is_whole = ((found[1] < 1).sum(axis=1) >= 2) & ~(found[1] == 1).any(axis=1)
    clear = doubted[(before - after >= CLEAR_MENDING) & (after < 0.3 * before) & is_whole]
    if len(clear) == 0:
        return []
    before, after = np.nansum(harms(np.arange(len(points))), axis=2)
    return [
        span
        for span in signals.spans(after < before)
        if np.ptp(np.searchsorted(clear, (span.start, span.stop)))
    ]
