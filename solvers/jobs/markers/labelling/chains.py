"""Linked tracklets: which chains are named, which a body is fitted to, and their points."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from ....maths.vectors import Flags, Floats, Indices, length
from ..calibration import spread_over
from ..take import well_seen_frames
from .slots import NOWHERE
from .tracklets import Tracklets, median_of_seen

SAMPLED_FRAMES = 400
OFTEN, TOGETHER = 0.25, 0.05  # Shares of the well-seen frames, and of a chain's own.
SAME_POINT = 0.005  # Metres.


@dataclass(frozen=True, eq=False)
class Chains:
    """The `tracklets`, with the chain (tracklets,) that each is in, and the marker (chains,) that each is.

    `markers` are `NOWHERE` for loose chains, and are filled in as those are merged.
    """

    tracklets: Tracklets
    chains: Indices
    markers: Indices

    def keep(self, markers: Indices) -> None:
        """Numbers these markers anew, from 0, and lets the chains of all others loose."""
        numbers = np.full(len(self.markers) + 1, NOWHERE)
        numbers[markers] = range(len(markers))
        self.markers[:] = numbers[self.markers]

    def gathered(self, count: int) -> Floats:
        """(frames, count, 3): the markers' points. Where two tracklets overlap, the shorter one counts."""
        pieces, owners = self.tracklets, self.markers[self.chains]
        points = np.full((len(pieces.take), count, 3), np.nan, order="F")
        owned = np.flatnonzero(owners != NOWHERE)
        for it in owned[np.argsort(-pieces.lengths[owned], kind="stable")]:
            frames = slice(pieces.starts[it], pieces.stops[it])
            points[frames, owners[it]] = pieces.take.points[frames, pieces.columns[it]]
        return points

    def at(self, frames: Indices) -> Indices:
        """(frames, columns): the chain of each sample, or -1."""
        return np.asarray(np.append(self.chains, -1)[self.tracklets.at(frames)])

    def names(self, is_named: Flags) -> dict[int, str]:
        """Chain -> label, so that most samples of the columns that are named keep their name."""
        pieces = self.tracklets
        of_named = is_named[pieces.columns]
        candidates, rows = np.unique(self.chains[of_named], return_inverse=True)
        votes = np.zeros((len(candidates), len(is_named)))
        np.add.at(votes, (rows, pieces.columns[of_named]), pieces.lengths[of_named])
        pairs = zip(*linear_sum_assignment(votes, maximize=True), strict=True)
        found = {column: int(candidates[row]) for row, column in pairs if votes[row, column]}
        return {found[column]: pieces.take.labels[column] for column in sorted(found)}

    def distinct(self, named: Collection[int], limit: int) -> Indices:
        """Up to `limit` chains that are different markers: the `named`, and others seen with those."""
        take = self.tracklets.take
        frames = spread_over(well_seen_frames(take.seen), SAMPLED_FRAMES)
        at = self.at(frames)
        counts = np.bincount(at[at >= 0], minlength=len(self.markers))
        is_frequent = counts >= OFTEN * counts.max()
        # Chains that share a frame are surely different markers, so those of the fullest one come first.
        worth = np.append(1 + counts / counts.max(), 0)
        is_in_fullest = np.isin(range(len(counts)), at[worth[at].sum(axis=1).argmax()])
        is_likely = is_frequent if named else is_frequent | is_in_fullest
        others = (it for it in np.lexsort([-counts, ~is_in_fullest]) if is_likely[it] and it not in named)
        candidates = np.array([*named, *others][:limit], int)

        points = np.full((len(frames), len(candidates), 3), np.nan)
        for index, chain in enumerate(candidates):
            rows, columns = np.nonzero(at == chain)
            points[rows, index] = take.points[frames[rows], columns]
        seen, some = 1.0 * np.isfinite(points[..., 0]), points[:: len(frames) // 20 + 1]
        # Two chains that are never seen together may be one marker. Some programs store copies, too.
        may_be_one = (seen.T @ seen <= TOGETHER * counts[candidates, None]) & is_frequent[candidates]
        may_be_one |= median_of_seen(length(some[:, :, None] - some[:, None])) < SAME_POINT
        is_kept = np.arange(len(candidates)) < len(named)
        for index in range(len(named), len(candidates)):
            is_kept[index] = not may_be_one[index, is_kept].any()
        return candidates[is_kept]
