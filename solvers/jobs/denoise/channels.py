"""Removes spikes and jitter from a motion's channels, each according to its own noise level."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ...animation import CHANNELS, Motion, concatenate, rotation_of
from ...maths import rotations, signals
from ...maths.vectors import Floats, Indices, column_lengths, compose
from .jumps import indices_of
from .long_bones import refiltered
from .tracks import Tracks
from .wiener import MARGIN

MIN_FRAMES = 10  # In fewer, noise cannot be told from motion.
CUT_SHARE = 0.12  # At a cut this share of the channels jump.
FADE_SECONDS = 0.1
FASTEST_MOTION = 15.0  # Hz. A tremor or a snappy key reaches this, and nothing meant reaches twice as far.


@dataclass(frozen=True)
class DenoiseSettings:
    """Options of Denoise. Only the poses in `span` and the named `bones` change; None means all.

    A `strength` under 1 applies that share of the correction. One over 1 multiplies the estimated
    noise. With `placement`, the path of the armature as a whole is denoised too.
    """

    strength: float = 1.0
    span: range | None = None
    bones: frozenset[str] | None = None
    placement: bool = True

    def prior(self, rate: float) -> float:
        """The share of the top octave that is taken for noise without further evidence, from 0 to 1."""
        return float(np.clip(max(rate / 4 / FASTEST_MOTION - 1, self.strength - 1), 0, 1))

    def shares(self, frames: int, rate: float) -> Floats:
        """(frames,): how much of the smoothing each pose gets. It eases in and out inside the span."""
        span = self.span if self.span is not None else range(frames)
        indices, fade = np.arange(float(frames)), min(FADE_SECONDS * rate, len(span) / 4) + 1
        shares = np.full(frames, min(self.strength, 1.0))
        if span.start > 0:
            shares *= signals.ease(indices - span.start, -1, fade)
        if span.stop < frames:
            shares *= signals.ease(span.stop - indices, 0, fade + 1)
        return shares


@dataclass(frozen=True, eq=False)
class Denoised:
    """A denoised `motion`, with the number of location, rotation and scale `channels` that changed.

    `jitter` is the root mean square of what was taken from the changed rotations, in radians.
    `spike_frames` has the first frame of each spike that was removed.
    """

    motion: Motion
    channels: int
    spike_frames: Indices
    jitter: float

    @property
    def spikes(self) -> int:
        return len(self.spike_frames)


def denoise_channels(motion: Motion, settings: DenoiseSettings = DenoiseSettings()) -> Denoised:
    """Denoises each channel, with no need for legs. Cuts and a leading T-pose are preserved."""
    shares = settings.shares(len(motion), motion.rate)
    if len(motion) < MIN_FRAMES or not shares.any():
        return Denoised(motion, 0, np.zeros(0, int), 0)
    first, last = np.flatnonzero(shares)[[0, -1]]
    seen = slice(max(first - MARGIN // 2, 0), last + 1 + MARGIN // 2)
    done = _denoise(motion[seen], shares[seen], settings)
    if len(done.motion) == len(motion):
        return done
    whole = concatenate([motion[: seen.start], done.motion, motion[seen.stop :]])
    return replace(done, motion=whole, spike_frames=done.spike_frames + seen.start)


def _denoise(motion: Motion, shares: Floats, settings: DenoiseSettings) -> Denoised:
    tracks, boost = _tracks(motion, settings), max(settings.strength, 1)
    shots, rotation_tracks = _shots(tracks.values()), tracks["rotations"]
    values = {name: track.denoised(shots, boost) for name, track in tracks.items()}
    values["rotations"] = refiltered(motion, _with_values(motion, values), rotation_tracks, shots, boost)
    values = {name: track.eased(values[name], shares, settings.strength) for name, track in tracks.items()}

    spikes = {name: track.spikes(shares) for name, track in tracks.items()}
    changed = {name: int((tracks[name].are_noisy(boost) | spikes[name].any(axis=0)).sum()) for name in tracks}
    return Denoised(
        _with_values(motion, values),
        channels=sum(changed.values()),
        spike_frames=np.concatenate([indices_of(it[1:] & ~it[:-1])[0] + 1 for it in spikes.values()]),
        jitter=float(np.sqrt(rotation_tracks.jitter_removed(shares) / max(changed["rotations"], 1))),
    )


def _tracks(motion: Motion, settings: DenoiseSettings) -> dict[str, Tracks]:
    """Returns `Tracks` for the bones' channels and, if the armature moves, for its "path" and "facing"."""
    bones = np.array([settings.bones is None or name in settings.bones for name in motion.skeleton.names])
    radius, rate, prior = motion.skeleton.radius, motion.rate, settings.prior(motion.rate)
    tracks = {
        name: Tracks(getattr(motion, name), bones, rate, radius if name == "locations" else 1, prior)
        for name in CHANNELS
    }
    if settings.placement and np.ptp(motion.placement, axis=0).any():
        axes, every = motion.placement[:, None, :3, :3], np.ones(1, bool)
        size = radius * float(column_lengths(axes[0]).mean())
        tracks["path"] = Tracks(motion.placement[:, None, :3, 3], every, rate, size, prior)
        tracks["facing"] = Tracks(rotation_of(axes), every, rate, 1, prior)
    return tracks


def _shots(tracks: Collection[Tracks]) -> list[slice]:
    """The stretches between cuts that are long enough to denoise."""
    jumping = np.hstack([track.jumps.steps for track in tracks])
    cuts = jumping.sum(axis=1) >= max(2, CUT_SHARE * jumping.shape[1])
    cuts[0] |= jumping[0].sum() >= min(2, jumping.shape[1])  # A T-pose may differ only in the arms.
    cuts |= np.any([track.teleports() for track in tracks], axis=0)
    edges = [0, *(np.flatnonzero(cuts) + 1).tolist(), len(cuts) + 1]
    return [slice(start, stop) for start, stop in pairwise(edges) if stop - start >= MIN_FRAMES]


def _with_values(motion: Motion, values: Mapping[str, Floats]) -> Motion:
    """Returns the motion with these channel values. The armature's transform keeps its scale."""
    placement = motion.placement
    if "path" in values:
        placement, before = placement.copy("F"), rotation_of(placement[:, :3, :3])
        placement[:, :3, 3], facing = values["path"][:, 0], values["facing"][:, 0]
        is_rotated = (facing != before).any(axis=1)
        deltas = rotations.to_matrix(rotations.multiply(facing, rotations.conjugate(before))[is_rotated])
        placement[is_rotated, :3, :3] = compose(deltas, placement[is_rotated, :3, :3])
    locations, quaternions, scales = (values[name] for name in CHANNELS)
    return Motion(motion.skeleton, motion.rate, locations, quaternions, scales, placement)
