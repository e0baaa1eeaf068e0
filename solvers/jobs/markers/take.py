"""One performer's markers over time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...maths.vectors import Flags, Floats, Indices, freeze


@dataclass(frozen=True, eq=False)
class Take:
    """Labelled marker `points` (frames, markers, 3) in metres, Z up, and NaN where not seen.

    There are `rate` frames to a second. No two `labels` are the same.
    """

    labels: tuple[str, ...]
    points: Floats
    rate: float

    def __post_init__(self) -> None:
        if self.points.shape[1:] != (len(set(self.labels)), 3):
            raise ValueError(f"points of shape {self.points.shape} do not fit the labels {self.labels}")
        freeze(self)

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, frames: slice | Indices) -> "Take":
        """Some of the frames. The rate is kept, so it means something only if they follow each other."""
        return replace(self, points=self.points[frames])

    @cached_property
    def seen(self) -> Flags:
        """(frames, markers): whether each sample was seen."""
        return np.asarray(np.isfinite(self.points[..., 0]))

    def only(self, labels: Sequence[str]) -> "Take":
        """These markers, in this order."""
        columns = [self.labels.index(label) for label in labels]
        return Take(tuple(labels), np.asfortranarray(self.points[:, columns]), self.rate)


def well_seen_frames(seen: Flags) -> Indices:
    """The frames of `seen` (frames, markers) that show most of what the take shows at its best."""
    shown = seen.sum(axis=1)
    return np.flatnonzero(shown >= 0.7 * np.quantile(shown[shown > 0], 0.9))
