"""Resamples a motion to another rate, with an anti-aliasing filter that does not cross cuts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage, signal

from ..errors import ClipError
from ..maths import rotations, signals
from ..maths.vectors import Floats, compose, dot, unit, zeros
from .kinematics import rotation_of
from .motion import Motion

SAME_RATE = 2e-4  # A file's rounded 120.005 Hz is 120, but 29.97 is not 30.
CUTOFF, FILTER_REACH, KAISER_BETA = 0.38, 6, 5.0  # Cycles to a new frame, and new frames on each side.
MIN_POSES, MAX_POSES = 2, 1_000_000


@dataclass(frozen=True, eq=False)
class Timing:
    """A resampling plan: the fractional source frames `samples` (poses,) to sample, normally `step` apart.

    `shots` are the stretches of old frames between cuts. A clip that `repeats` has only one, and ends in
    the pose that it starts in.
    """

    samples: Floats
    step: float
    rate: float
    shots: tuple[slice, ...]
    repeats: bool


def plan(shots: Sequence[slice], old_rate: float, rate: float, repeats: bool) -> Timing:
    """Plans the samples from the first shot's start. A cycle is stretched to whole frames, to stay closed."""
    span, step = shots[-1].stop - 1 - shots[0].start, old_rate / rate
    step = float(round(step)) if abs(step - round(step)) < SAME_RATE * step else step
    repeats = repeats and len(shots) == 1
    steps = round(span / step) if repeats else int(span / step + 1e-6)
    if not MIN_POSES <= steps + 1 <= MAX_POSES:
        raise ClipError(
            f"From {old_rate:.4g} Hz to {rate:.4g} the clip would have {steps + 1:,} frames: check both rates"
        )
    step = span / steps if repeats else step
    return Timing(shots[0].start + step * np.arange(steps + 1), step, rate, tuple(shots), repeats)


def resampled(values: Floats, timing: Timing, filtered: bool = True) -> Floats:
    """Resamples values (frames, ...) to (poses, ...), each shot separately."""
    if (values == values[0]).all():
        return np.broadcast_to(values[0], (len(timing.samples), *values.shape[1:]))
    result = zeros(len(timing.samples), *values.shape[1:])
    owners = np.searchsorted([shot.stop - 0.5 for shot in timing.shots], timing.samples)
    for index in np.unique(owners):
        shot = timing.shots[index]
        frames = np.clip(timing.samples[owners == index], shot.start, shot.stop - 1) - shot.start
        result[owners == index] = _resampled_shot(values[shot], frames, timing, filtered)
    return result


def resampled_rotations(quaternions: Floats, timing: Timing, filtered: bool = True) -> Floats:
    """Resamples quaternions (frames, ..., 4) to (poses, ..., 4)."""
    quaternions = rotations.continuous(quaternions)
    if timing.repeats and (dot(quaternions[0], quaternions[-1]) < 0).any():
        # A full revolution negates a quaternion, so its period is two cycles.
        quaternions = rotations.continuous(np.concatenate([quaternions[:-1], quaternions]))
        timing = replace(timing, shots=(slice(0, len(quaternions)),))
    return unit(resampled(quaternions, timing, filtered))


def resampled_axes(axes: Floats, timing: Timing, filtered: bool = True) -> Floats:
    """Resamples matrices (frames, 3, 3) to (poses, 3, 3), with rotation apart from scale and shear."""
    quaternions = rotation_of(axes)
    stretches = compose(rotations.to_matrix(rotations.conjugate(quaternions)), axes)
    rotated = rotations.to_matrix(resampled_rotations(quaternions, timing, filtered))
    return compose(rotated, resampled(stretches, timing, filtered))


def resampled_motion(motion: Motion, timing: Timing) -> Motion:
    """Resamples each channel separately, so planted feet need `with_feet_kept` afterwards."""
    placement = np.array(resampled(motion.placement, timing), order="F")
    placement[:, :3, :3] = resampled_axes(motion.placement[:, :3, :3], timing)
    return replace(
        motion,
        rate=timing.rate,
        locations=resampled(motion.locations, timing),
        rotations=resampled_rotations(motion.rotations, timing),
        scales=resampled(motion.scales, timing),
        placement=placement,
    )


def _resampled_shot(values: Floats, frames: Floats, timing: Timing, filtered: bool) -> Floats:
    if len(values) == 1:
        return values
    margin = int(np.ceil(FILTER_REACH * max(timing.step, 1)))
    padded = _padded(values, margin, timing.repeats)
    if filtered and timing.step > 1:
        kernel = signal.firwin(2 * margin + 1, CUTOFF / timing.step, window=("kaiser", KAISER_BETA), fs=1)
        # A hold stays exact, such as that of a foot's IK control. Only around it can the filter ring.
        is_held = ndimage.maximum_filter1d(padded, 3, axis=0) == ndimage.minimum_filter1d(padded, 3, axis=0)
        is_held = is_held.all(axis=-1, keepdims=True) if padded.ndim > 1 else is_held
        padded = np.where(is_held, padded, ndimage.correlate1d(padded, kernel, axis=0))
    return signals.resample(padded, frames + margin)


def _padded(values: Floats, margin: int, repeats: bool) -> Floats:
    """Extrapolates `margin` frames past both ends at the same velocity or, for a cycle, by repeating it."""
    if repeats:
        return signals.repeated(values, margin, values[-1] - values[0])
    widths = [(margin, margin)] + [(0, 0)] * (values.ndim - 1)
    return np.asarray(np.pad(values, widths, mode="reflect", reflect_type="odd"))
