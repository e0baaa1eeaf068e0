"""A skeleton's poses over time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..maths import rotations
from ..maths.signals import ease, resample
from ..maths.vectors import Floats, Indices, freeze, once_if_still, unit
from .skeleton import Skeleton

CHANNELS = ("locations", "rotations", "scales")


@dataclass(frozen=True, eq=False)
class Motion:
    """A skeleton's evenly sampled poses, `rate` of them per second of the performance.

    `locations` (frames, bones, 3), `rotations` (frames, bones, 4) and `scales` (frames, bones, 3)
    are relative to each bone's rest pose, as Blender's pose channels are. `placement` (frames, 4, 4)
    takes armature space to the world.
    """

    skeleton: Skeleton
    rate: float
    locations: Floats
    rotations: Floats
    scales: Floats
    placement: Floats

    def __post_init__(self) -> None:
        frames, bones = len(self.placement), len(self.skeleton)
        shapes = self.locations.shape, self.rotations.shape, self.scales.shape
        if shapes != ((frames, bones, 3), (frames, bones, 4), (frames, bones, 3)):
            raise ValueError(f"channels of shapes {shapes} do not fit {frames} frames of {bones} bones")
        freeze(self)

    @classmethod
    def at_rest(cls, skeleton: Skeleton, frames: int, rate: float) -> "Motion":
        shape = (frames, len(skeleton))
        return cls(
            skeleton,
            rate,
            locations=np.broadcast_to(0.0, (*shape, 3)),
            rotations=np.broadcast_to(rotations.IDENTITY, (*shape, 4)),
            scales=np.broadcast_to(1.0, (*shape, 3)),
            placement=np.broadcast_to(np.eye(4), (frames, 4, 4)),
        )

    def __len__(self) -> int:
        return len(self.placement)

    def __getitem__(self, frames: slice | Indices) -> "Motion":
        if isinstance(frames, slice) and range(len(self))[frames] == range(len(self)):
            return self
        return Motion(
            self.skeleton,
            self.rate / (frames.step or 1) if isinstance(frames, slice) else self.rate,
            self.locations[frames],
            self.rotations[frames],
            self.scales[frames],
            self.placement[frames],
        )

    @property
    def seconds(self) -> Floats:
        """(frames,): the time since the first pose."""
        return np.arange(len(self)) / self.rate

    def at(self, frames: Floats, rate: float) -> "Motion":
        """Samples the poses at the fractional frames `frames`, to be played at `rate`."""

        def sampled(values: Floats) -> Floats:
            if (values == values[0]).all():
                return np.broadcast_to(values[0], (len(frames), *values.shape[1:]))
            return resample(values, frames)

        quaternions = unit(resample(rotations.continuous(self.rotations), frames))
        locations, scales, placement = map(sampled, (self.locations, self.scales, self.placement))
        return Motion(self.skeleton, rate, locations, quaternions, scales, placement)

    def only(self, bones: Iterable[int]) -> "Motion":
        """The motion of these bones and their ancestors."""
        skeleton = self.skeleton.only(bones)
        kept = [self.skeleton.index(name) for name in skeleton.names]
        channels: dict[str, Any] = {
            name: self._broadcast(once_if_still(getattr(self, name)).T.take(kept, axis=1).T)
            for name in CHANNELS
        }
        return replace(self, skeleton=skeleton, **channels)

    def including(self, part: "Motion") -> "Motion":
        """Merges a `part` made by `only` back in: its bones' channels and its placement replace these."""
        bones = [self.skeleton.index(name) for name in part.skeleton.names]
        channels: dict[str, Any] = {}
        for name in CHANNELS:
            old, new = getattr(self, name), once_if_still(getattr(part, name))
            values = old[: max(len(once_if_still(old)), len(new))].copy("F")
            values.T[:, bones] = new.T
            channels[name] = self._broadcast(values)
        return replace(self, placement=part.placement, **channels)

    def carried(self, offsets: Floats) -> "Motion":
        """The same poses, with the whole armature translated by (frames, 3) in world space."""
        if not offsets.any():
            return self
        placement = self.placement.copy("F")
        placement[:, :3, 3] += offsets
        return replace(self, placement=placement)

    def _broadcast(self, values: Floats) -> Floats:
        """Broadcasts values over all frames, so that a constant channel takes the memory of one frame."""
        return np.broadcast_to(values, (len(self), *values.shape[1:]))


def concatenate(motions: Sequence[Motion]) -> Motion:
    """Joins motions of one skeleton and rate end to end."""
    if len(motions := [motion for motion in motions if len(motion)] or motions[:1]) == 1:
        return motions[0]
    # Transposed, so that frames stay last in memory.
    parts: dict[str, Any] = {
        name: np.concatenate([getattr(motion, name).T for motion in motions], axis=-1).T
        for name in (*CHANNELS, "placement")
    }
    return replace(motions[0], **parts)


def blend(start: Motion, end: Motion, weights: Floats) -> Motion:
    """Interpolates between two motions of one placement, by `weights` (frames,)."""
    if (weights == 1).all():
        return end
    share = weights[:, None, None]
    return replace(
        start,
        locations=start.locations + share * (end.locations - start.locations),
        rotations=rotations.slerp(start.rotations, end.rotations, weights[:, None]),
        scales=start.scales + share * (end.scales - start.scales),
    )


def spliced(whole: Motion, part: Motion, start: int, frames: range, fade: float) -> Motion:
    """`whole`, with its `frames` taken from `part`, which begins at its frame `start`.

    The two are crossfaded for `fade` seconds on each side of those frames.
    """
    indices, stop = np.arange(len(part)) + float(start), start + len(part)
    outside = np.maximum(frames[0] - indices, indices - frames[-1])
    weights = 1 - ease(outside, 0, fade * whole.rate + 1)
    return concatenate([whole[:start], blend(whole[start:stop], part, weights), whole[stop:]])
