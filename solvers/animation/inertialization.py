"""Inertialization and loop closing: hides a discontinuity by spreading the pose offset over time."""

from dataclasses import replace

import numpy as np

from ..maths import rotations, signals
from ..maths.vectors import Floats, dot
from .motion import Motion

VELOCITY_SECONDS = 0.15  # A difference in velocity is gone after this long.
SAME_POSE = 0.002  # radians
NEGLIGIBLE_GAP = 1e-4  # radians


def ends_meet(motion: Motion) -> bool:
    """Whether the last pose is the first one again, as in a cycle that was made for a game."""
    return bool(np.abs(dot(motion.rotations[0], motion.rotations[-1])).min() > np.cos(SAME_POSE / 2))


def with_ends_met(cycle: Motion) -> Motion:
    """Makes a cycle's last rotations equal its first, where a job has left them slightly apart.

    The gap is spread over the cycle, or a foot that is planted across the seam would slip by all of it.
    """
    quaternions = cycle.rotations.copy("F")
    gaps, shares = _difference(cycle[-1:], cycle[:1])[0, :, :3], np.linspace(0, 1, len(cycle))
    for bone in np.flatnonzero(np.abs(gaps).max(axis=1) > NEGLIGIBLE_GAP):
        corrections = rotations.from_rotation_vector(np.outer(shares, gaps[bone]))
        quaternions[:, bone] = rotations.multiply(corrections, quaternions[:, bone])
    quaternions[-1] = quaternions[0]
    return replace(cycle, rotations=quaternions)


def inertialize(before: Motion, after: Motion, seconds: float) -> Motion:
    """Offsets `after` to start at the last pose and velocity of `before`, and decays that offset.

    The pose offset is gone after `seconds`. The result's first frame duplicates the last of `before`.
    """
    gap = _difference(after[:1], before[-1:])
    velocity_gap = _velocity(before[-2:]) - _velocity(after[:2]) if len(before) > 1 else 0 * gap
    fading = 1 - signals.ease(after.seconds, 0, min(seconds, after.seconds[-1]))
    offsets = gap * fading[:, None, None] + velocity_gap * _velocity_decay(after)[:, None, None]
    return _with_offsets(after, offsets)


def closed(cycle: Motion, travel: Floats, is_smooth: bool = False) -> Motion:
    """Closes a loop: it ends in its first pose and velocity, with locations offset by `travel` (bones, 3).

    If it `is_smooth` across the seam already, the change of velocity there is kept.
    """
    gap = _difference(cycle[-1:], _with_offsets(cycle[:1], np.pad(travel, [(0, 0), (3, 0)])[None]))
    cycle = _with_offsets(cycle, gap * np.linspace(-0.5, 0.5, len(cycle))[:, None, None])
    # Both are taken at the seam itself, or the cycle's own acceleration there would count as a difference.
    leaving = 1.5 * _velocity(cycle[:2]) - 0.5 * _velocity(cycle[1:3])
    arriving = 1.5 * _velocity(cycle[-2:]) - 0.5 * _velocity(cycle[-3:-1])
    decay = _velocity_decay(cycle) * (not is_smooth)
    cycle = _with_offsets(cycle, (arriving - leaving) / 2 * (decay + decay[::-1])[:, None, None])
    # Large rotations do not add linearly, so the last pose is set outright.
    locations, quaternions = cycle.locations.copy("F"), cycle.rotations.copy("F")
    locations[-1], quaternions[-1] = locations[0] + travel, quaternions[0]
    return replace(cycle, locations=locations, rotations=quaternions)


def _velocity_decay(motion: Motion) -> Floats:
    """The decay curve (frames,) of a velocity offset: 0 with unit slope at first, then smoothly back to 0."""
    frames = np.arange(len(motion))
    width = min(max(VELOCITY_SECONDS * motion.rate, 3), len(motion) - 1)
    return np.asarray(frames * np.maximum(1 - frames / width, 0) ** 2)


def _difference(start: Motion, end: Motion) -> Floats:
    """The pose offsets (frames, bones, 6) from `start` to `end`: rotation vectors, then translations."""
    relative = rotations.multiply(end.rotations, rotations.conjugate(start.rotations))
    return np.concatenate([rotations.to_rotation_vector(relative), end.locations - start.locations], axis=-1)


def _velocity(two_frames: Motion) -> Floats:
    return _difference(two_frames[:1], two_frames[1:])


def _with_offsets(motion: Motion, differences: Floats) -> Motion:
    quaternions = rotations.multiply(rotations.from_rotation_vector(differences[..., :3]), motion.rotations)
    return replace(motion, locations=motion.locations + differences[..., 3:], rotations=quaternions)
