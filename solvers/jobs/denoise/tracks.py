"""Denoises many channels of one kind at once."""

import numpy as np

from ...maths.vectors import Flags, Floats, dot, length, once_if_still, scaled, zeros
from .jumps import MAX_SPIKE_FRAMES, bridged, find_jumps, indices_of, trend_at
from .noise import difference, noise_levels, offset_by
from .wiener import jitter_in

# In radians, or in radii of the rig: what a rotation by as much would move its farthest bone.
MIN_NOISE = np.radians(0.003)
TELEPORT = 0.5  # radii


class Tracks:
    """The denoiser for the channels of `whole` (frames, bones, 3 or 4) that are `chosen` (bones,) and move.

    It filters their first differences. For a rotation those are local rotation vectors from each pose to the
    next, which are free of Euler flips, quaternion signs and wrap-around. A change of `size` counts as a
    radian does. `levels` (blocks, bones, 3) replace the noise estimate, and `prior` is as in `noise_levels`.
    """

    def __init__(
        self,
        whole: Floats,
        chosen: Flags,
        rate: float,
        size: float = 1,
        prior: float = 1,
        levels: Floats | None = None,
    ) -> None:
        self._whole, self._size, self._prior = whole, size, prior
        self._are_levels_given = levels is not None
        self.bones = np.flatnonzero(chosen & (once_if_still(whole) != whole[0]).any(axis=0).any(axis=-1))
        values = self._own(whole)
        self._steps = difference(values[:-1], values[1:])
        self.levels = noise_levels(self._steps, prior) if levels is None else levels[:, self.bones]
        self.jumps = find_jumps(values, self._steps, self.levels, rate, size)
        self._jitter_power = np.zeros(len(whole))

    def teleports(self) -> Flags:
        """(frames - 1,): where a location jumps far and does not come back."""
        frames, channels = indices_of(self.jumps.steps)
        is_far = length(self._steps[frames, channels]) > TELEPORT * self._size
        return np.isin(np.arange(len(self._steps)), frames[is_far & (self._whole.shape[-1] == 3)])

    def are_noisy(self, boost: float) -> Flags:
        """(own bones,): which have noise worth removing, if it is `boost` times the estimate."""
        return np.asarray(length(self.levels).max(axis=0) * boost > MIN_NOISE * self._size)

    def denoised(self, shots: list[slice], boost: float) -> Floats:
        """Returns `whole` without its spikes and, in these shots, without its jitter."""
        is_noisy = self.are_noisy(boost)
        for shot in shots:  # A return to the pose before a cut is no spike.
            first = self.jumps.spikes[shot.start : shot.start + MAX_SPIKE_FRAMES]
            first &= ~np.logical_and.accumulate(first)
        if not (is_noisy.any() or self.jumps.spikes.any()):
            return self._whole
        values, all_steps = self._without_spikes()
        jitter = zeros(len(values), *all_steps.shape[1:])
        for shot in shots:
            steps = all_steps[shot.start : shot.stop - 1]
            fits = self._are_levels_given or len(steps) > 0.9 * len(all_steps)
            levels = self.levels if fits else noise_levels(steps, self._prior)
            jitter[shot] = jitter_in(steps, boost * levels)
        jitter *= -1.0 * is_noisy[:, None]
        self._jitter_power = dot(jitter, jitter).sum(axis=1)
        return self._among_all(offset_by(values, jitter))

    def eased(self, denoised: Floats, shares: Floats, strength: float) -> Floats:
        """Blends `whole` to `denoised` by `shares` (frames,). Spikes are removed without that fade."""
        if denoised is self._whole or (shares == 1).all():
            return denoised
        weights = np.where(self.spikes(shares), min(strength, 1), shares[:, None])
        values = self._own(self._whole)
        return self._among_all(offset_by(values, scaled(difference(values, self._own(denoised)), weights)))

    def spikes(self, shares: Floats) -> Flags:
        """(frames, own bones): the poses that are wrong, on the frames that are to change."""
        return self.jumps.spikes & (shares > 0)[:, None]

    def jitter_removed(self, shares: Floats) -> float:
        """The mean square of the removed jitter over the frames that change, summed over the channels."""
        return float(self._jitter_power @ shares**2 / np.count_nonzero(shares))

    def _without_spikes(self) -> tuple[Floats, Floats]:
        """Returns despiked values and differences. The latter omit lasting jumps, which would ring."""
        values, steps, spikes = self._own(self._whole), self._steps.copy("F"), self.jumps.spikes
        values[indices_of(spikes)] = bridged(values, spikes)
        frames, channels = indices_of(spikes[1:] | spikes[:-1])
        steps[frames, channels] = difference(values[frames, channels], values[frames + 1, channels])
        lasting = indices_of(self.jumps.steps)
        steps[lasting] = trend_at(steps, *lasting)
        return values, steps

    def _own(self, whole: Floats) -> Floats:
        return whole.T.take(self.bones, axis=1).T

    def _among_all(self, own: Floats) -> Floats:
        if own.shape == self._whole.shape:
            return own
        whole = self._whole.copy("F")
        whole.T[:, self.bones] = own.T
        return whole
