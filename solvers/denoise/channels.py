"""Takes the spikes and the jitter out of a motion's channels, each by its own noise."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from .. import rotations
from ..kinematics import decompose
from ..motion import CHANNELS, Motion
from ..vectors import Flags, Floats, column_lengths, compose, dot, length, scaled, zeros
from .jumps import bridged, find_jumps, places_of, trend_at
from .settings import Settings
from .shrinkage import MARGIN, jitter_in, noise_levels

FEWEST_FRAMES = 10  # In fewer, noise cannot be told from motion.
# In radians, or in radii of the rig: what a turn by as much would move its farthest bone.
LEAST_NOISE, LEAST_JUMP = np.radians(0.003), np.radians(3)
CUT_SHARE, TELEPORT = 0.12, 0.5  # At a cut this share of the channels jump, or a location by so many radii.


@dataclass(frozen=True, eq=False)
class Denoised:
    """`channels` counts the locations, rotations and scales that changed, and `spikes` those removed.

    `jitter` is the root mean square of what was taken from the changed rotations, in radians.
    """

    motion: Motion
    channels: int
    spikes: int
    jitter: float


def denoise_channels(motion: Motion, settings: Settings | None = None) -> Denoised:
    """Needs no legs, and looks at no pose in the world. Cuts stay, as does a leading T-pose."""
    settings = settings or Settings()
    shares = settings.shares(len(motion), motion.rate)
    if len(motion) < FEWEST_FRAMES or not shares.any():
        return Denoised(motion, 0, 0, 0)
    first, last = np.flatnonzero(shares)[[0, -1]]
    seen = slice(max(first - MARGIN // 2, 0), last + 1 + MARGIN // 2)
    bones = np.array([settings.bones is None or name in settings.bones for name in motion.skeleton.names])
    radius = float(length(np.ptp(motion.skeleton.rest_heads, axis=0)) + motion.skeleton.lengths.max()) / 2
    tracks = {
        name: _Tracks(getattr(motion, name), seen, bones, radius if name == "locations" else 1)
        for name in CHANNELS
    }
    if settings.placement and np.ptp(motion.placement, axis=0).any():
        axes, every = motion.placement[:, None, :3, :3], np.ones(1, bool)
        size = radius * float(column_lengths(axes[0]).mean())
        tracks["path"] = _Tracks(motion.placement[:, None, :3, 3], seen, every, size)
        tracks["facing"] = _Tracks(decompose(axes)[0], seen, every, 1)

    shots = _shots(list(tracks.values()))
    for track in tracks.values():
        track.denoise(shots, shares[seen], settings.strength)
    result = replace(motion, **{name: tracks[name].whole for name in CHANNELS})  # type: ignore[arg-type]
    if "path" in tracks:
        result = replace(result, placement=_placement(motion.placement, tracks["path"], tracks["facing"]))
    counts = np.sum([(track.changed, track.spike_count) for track in tracks.values()], axis=0)
    return Denoised(result, int(counts[0]), int(counts[1]), tracks["rotations"].jitter)


class _Tracks:
    """The channels of one kind, `whole` (frames, bones, 3 or 4), that are chosen and move.

    They are filtered by their steps. Those of a rotation are the small turns from each pose to
    the next, in the bone's own axes, which know nothing of Euler angles, signs or full turns.
    """

    def __init__(self, whole: Floats, seen: slice, chosen: Flags, size: float) -> None:
        self.whole, self.seen, self.size, self.are_rotations = whole, seen, size, whole.shape[-1] == 4
        self.bones = np.flatnonzero(chosen & (whole[seen] != whole[seen][0]).any(axis=0).any(axis=-1))
        self.values = whole[seen].T.take(self.bones, axis=1).T
        self.steps = self.difference(self.values[:-1], self.values[1:])
        self.levels = noise_levels(self.steps)
        self.jumps = find_jumps(self.values, self.steps, self.levels, self.difference, LEAST_JUMP * size)
        self.changed, self.spike_count, self.jitter = 0, 0, 0.0

    def difference(self, start: Floats, end: Floats) -> Floats:
        if self.are_rotations:
            return rotations.to_rotation_vector(rotations.multiply(rotations.conjugate(start), end))
        return end - start

    def moved(self, values: Floats, offsets: Floats) -> Floats:
        if self.are_rotations:
            return rotations.multiply(values, rotations.from_rotation_vector(offsets))
        return values + offsets

    def teleports(self) -> Flags:
        """(frames - 1,)."""
        frames, channels = places_of(self.jumps.steps)
        is_far = length(self.steps[frames, channels]) > TELEPORT * self.size
        return np.isin(np.arange(len(self.steps)), frames[is_far & (not self.are_rotations)])

    def denoise(self, shots: list[slice], shares: Floats, strength: float) -> None:
        """Replaces `whole`. `shares` (seen frames,) of the jitter go; spikes go wherever any of it does."""
        spikes = self.jumps.spikes & (shares > 0)[:, None]
        is_noisy = length(self.levels).max(axis=0) * max(strength, 1) > LEAST_NOISE * self.size
        self.changed = int((is_noisy | spikes.any(axis=0)).sum())
        self.spike_count = int((spikes[1:] & ~spikes[:-1]).sum())
        if not self.changed:
            return
        self._remove_spikes(np.where(shares > 0, min(strength, 1.0), 0.0))
        jitter = zeros(len(shares), *self.steps.shape[1:])
        for shot in shots:
            steps = self.steps[shot.start : shot.stop - 1]
            levels = self.levels if len(steps) > 0.9 * len(self.steps) else noise_levels(steps)
            jitter[shot] = jitter_in(steps, levels * max(strength, 1))
        jitter *= -np.outer(is_noisy, shares).T[..., None]
        self.jitter = float(np.sqrt(dot(jitter, jitter).sum() / (self.changed * np.count_nonzero(shares))))
        denoised = self.moved(self.values, jitter)
        if denoised.shape == self.whole.shape:
            self.whole = denoised
        else:
            self.whole = self.whole.copy("F")
            self.whole[self.seen].T[:, self.bones] = denoised.T

    def _remove_spikes(self, shares: Floats) -> None:
        """The steps lose every jump, also those that the values keep, so that the filter does not ring."""
        values, spikes = self.values, places_of(self.jumps.spikes)
        wrong = values[spikes]
        values[spikes] = bridged(values, self.jumps.spikes, self.are_rotations)
        frames, channels = places_of(self.jumps.spikes[1:] | self.jumps.spikes[:-1])
        self.steps[frames, channels] = self.difference(values[frames, channels], values[frames + 1, channels])
        lasting = places_of(self.jumps.steps)
        self.steps[lasting] = trend_at(self.steps, *lasting)
        values[spikes] = self.moved(wrong, scaled(self.difference(wrong, values[spikes]), shares[spikes[0]]))


def _shots(tracks: list[_Tracks]) -> list[slice]:
    """The stretches between cuts that are long enough to denoise."""
    jumping = np.hstack([track.jumps.steps for track in tracks])
    cuts = jumping.sum(axis=1) >= max(2, CUT_SHARE * jumping.shape[1])
    cuts[0] |= jumping[0].sum() >= min(2, jumping.shape[1])  # A T-pose may differ only in the arms.
    cuts |= np.any([track.teleports() for track in tracks], axis=0)
    edges = [0, *(np.flatnonzero(cuts) + 1).tolist(), len(cuts) + 1]
    return [slice(start, stop) for start, stop in pairwise(edges) if stop - start >= FEWEST_FRAMES]


def _placement(before: Floats, path: _Tracks, facing: _Tracks) -> Floats:
    """(frames, 4, 4), with the scale that it had."""
    placement = before.copy("F")
    placement[:, :3, 3] = path.whole[:, 0]
    if facing.changed:
        turn = rotations.multiply(facing.whole[:, 0], rotations.conjugate(decompose(before[:, :3, :3])[0]))
        placement[:, :3, :3] = compose(rotations.to_matrix(turn), before[:, :3, :3])
    return placement
