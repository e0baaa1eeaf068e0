"""Finds labels that are swapped over some frames.

Labels can swap only where trajectories cross or break off. Between such cuts, the rigidity constraints say
which labelling is right. Filtering can blur a cut, so badly broken constraints are then repaired frame by
frame.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise

import numpy as np

from ...maths import signals
from ...maths.vectors import Flags, Floats, Indices, length
from .body import Body
from .rigidity import Exchange, Pair, RigidityConstraints, exchanged, mirrored_groups, stretches_with_swap

NEAR = 0.25  # Metres. Markers further apart are confused only as left and right, or by a leap.
CLEAR_STRAIN = 4.0  # What an exchange must relieve between two cuts, if no leaps show it.
CLEAR_MENDING = 2.0  # Constraints that it must restore in some frame, if there are no cuts.
FRAMES_TO_JUDGE = 8
LEAP = 0.02  # Metres from where a marker was heading.
CLEARER = 3  # How many times nearer it must land to the other's path than to its own.


def undo_swaps(
    points: Floats, constraints: RigidityConstraints, body: Body, mirror_pairs: Sequence[Pair]
) -> Iterator[tuple[Exchange, list[slice]]]:
    """Undoes swaps in `points` (frames, markers, 3), in place. Yields each one tried, and where made."""
    groups, crossings = mirrored_groups(body, mirror_pairs), find_crossings(points)
    is_near = np.triu(length(body.markers[:, None] - body.markers) < NEAR, 1)
    near = [(first, second) for first, second in np.argwhere(is_near).tolist()]
    pairs = [*(pair for crossed in crossings.values() for pair in crossed), *mirror_pairs, *near]
    for exchange in dict.fromkeys([*crossings.values(), *groups, *((pair,) for pair in pairs)]):
        leaps = [frame for frame, crossed in crossings.items() if _share_a_pair(crossed, exchange)]
        spans = _between_cuts(points, constraints, exchange, leaps)
        for frame in {end for span in spans for end in (span.start, span.stop)}.intersection(leaps):
            crossings[frame] = tuple(it for it in crossings[frame] if not _share_a_pair((it,), exchange))
        yield _apply(points, exchange, spans)

    suspects = _suspects(points, constraints)
    together = suspects.T.astype(np.float32) @ (suspects | np.isnan(points[..., 0])).astype(np.float32)
    pairs = [pair for pair in combinations(range(points.shape[1]), 2) if together[pair] + together.T[pair]]
    pairs.sort(key=lambda pair: -min(together[pair], together.T[pair]))
    for exchange in [*((pair,) for pair in pairs), *groups]:
        spans = _mended_frames(points, constraints, exchange, suspects)
        yield _apply(points, exchange, spans)
        for span in spans:
            suspects[span] = _suspects(points[span], constraints)


def find_crossings(points: Floats) -> dict[int, tuple[Pair, ...]]:
    """By frame, the pairs that swapped since the frame before. One of a pair may be unseen."""
    is_seen = np.isfinite(points[..., 0])
    misses = np.full(is_seen.shape, np.nan, order="F")
    for marker in range(points.shape[1]):
        path = points[:, marker]
        two_back = np.concatenate([path[:1], path[:-2]])[: len(path) - 1]
        misses[1:, marker] = _miss(path[1:], path[:-1], two_back)
    is_broken: Flags = misses > LEAP
    is_broken[1:] |= is_seen[1:] != is_seen[:-1]

    crossings = defaultdict(list)
    for frame in np.flatnonzero(is_broken.sum(axis=1) > 1).tolist():
        markers = np.flatnonzero(is_broken[frame])
        now, last, earlier = (points[each, markers] for each in (frame, frame - 1, max(frame - 2, 0)))
        across = _miss(now[:, None], last, earlier)
        across = np.fmax(across, across.T)
        own = np.fmin.outer(misses[frame, markers], misses[frame, markers])
        across[~(across < np.nan_to_num(own / CLEARER, nan=LEAP))] = np.inf
        for first, second in enumerate(best := across.argmin(axis=1)):
            if first < second and best[second] == first and np.isfinite(across[first, second]):
                crossings[frame].append((int(markers[first]), int(markers[second])))
    return {frame: tuple(pairs) for frame, pairs in crossings.items()}


def _miss(now: Floats, last: Floats, earlier: Floats) -> Floats:
    """The error of the better prediction: constant velocity, or rest, since that may be a leap's speed."""
    return np.asarray(np.fmin(length(now - last), length(now - 2 * last + earlier)))


def _share_a_pair(a: Exchange, b: Exchange) -> bool:
    return any(pair in b or pair[::-1] in b for pair in a)


def _between_cuts(
    points: Floats, constraints: RigidityConstraints, exchange: Exchange, leaps: list[int]
) -> list[slice]:
    """The pieces of the take, from cut to cut, that a swap improves."""
    pieces = _pieces(points, exchange, leaps)
    if len(pieces) < 2:
        return []
    before, after = _strains(points, constraints, exchange, pieces)
    spans, unexplained = [], set(leaps)
    # The clearest come first, and of those that the constraints cannot tell apart, the shortest.
    for piece in np.argsort(after - before + CLEAR_STRAIN * np.diff(pieces)[:, 0] / len(points)).tolist():
        ends, relief = set(pieces[piece]), before[piece] - after[piece]
        if not ends & unexplained:
            is_swapped = relief > CLEAR_STRAIN and after[piece] < 0.4 * before[piece]
        elif ends <= unexplained | {0, len(points)}:  # Leaps are proof, unless the constraints object.
            is_swapped = relief > -CLEAR_STRAIN / 2
        else:
            is_swapped = relief > CLEAR_STRAIN / 4
        if is_swapped:
            spans.append(slice(*pieces[piece]))
            unexplained -= ends
    return spans


def _pieces(points: Floats, exchange: Exchange, leaps: list[int]) -> list[tuple[int, int]]:
    """The (start, stop) of each piece between cuts: the leaps, and wherever none of the markers continues."""
    is_seen = np.isfinite(points[:, np.ravel(exchange), 0])
    is_any_seen, goes_on = is_seen.any(axis=1), (is_seen[1:] & is_seen[:-1]).any(axis=1)
    breaks = np.flatnonzero(~goes_on & (is_any_seen[1:] | is_any_seen[:-1])) + 1
    cuts = sorted({0, *leaps, *breaks.tolist(), len(points)})
    return [(start, stop) for start, stop in pairwise(cuts) if is_any_seen[start]]


def _strains(
    points: Floats, constraints: RigidityConstraints, exchange: Exchange, pieces: list[tuple[int, int]]
) -> Floats:
    """(2, pieces): the constraints' Cauchy loss per frame, without the swap and with it."""
    starts, stops = np.transpose(pieces)[..., None]
    frames = starts + (stops - starts) * np.arange(1, 2 * FRAMES_TO_JUDGE, 2) // (2 * FRAMES_TO_JUDGE)
    constraints, stretches = stretches_with_swap(points, frames.ravel(), constraints, exchange)
    strains = np.log1p((stretches / constraints.noises) ** 2).reshape(2, len(pieces), -1)
    # With one of a pair unseen, the two ways measure different constraints, so each counts as the fewer.
    counts = np.isfinite(strains).sum(axis=2)
    means = np.nansum(strains, axis=2) / np.maximum(counts, 1)
    return np.asarray(means * counts.min(axis=0) / FRAMES_TO_JUDGE)


def _apply(points: Floats, exchange: Exchange, spans: list[slice]) -> tuple[Exchange, list[slice]]:
    for span in spans:
        points[span] = points[span][:, exchanged(points.shape[1], exchange)]
    return exchange, spans


def _suspects(points: Floats, constraints: RigidityConstraints) -> Flags:
    """(frames, markers): the samples with a broken constraint."""
    suspects = np.zeros(points.shape[:2], bool, order="F")
    are_broken = np.abs(constraints.stretches(points)) > constraints.tolerances
    for ends, is_broken in zip(constraints.ends, are_broken.T, strict=True):
        suspects[:, ends] |= is_broken[:, None]
    return suspects


def _mended_frames(
    points: Floats, constraints: RigidityConstraints, exchange: Exchange, suspects: Flags
) -> list[slice]:
    """The spans in which a swap lowers the constraints' errors, and in some frame clearly so."""

    def harms(frames: Indices) -> Floats:
        """(2, frames, constraints): 1 is broken, and NaN unseen."""
        changed, stretches = stretches_with_swap(points, frames, constraints, exchange)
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
    better = signals.spans(after < before)
    return [span for span in better if np.ptp(np.searchsorted(clear, (span.start, span.stop)))]
