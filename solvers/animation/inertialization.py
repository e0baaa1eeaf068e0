"""Closes the gap between two poses that should be one, by spreading their difference over time."""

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
    """With its first rotations on its last frame too, where a job has left the two a hair apart.

    The gap is spread over the cycle, or a foot that is planted across the seam would slip by all of it.
    """
    turns = cycle.rotations.copy("F")
    gaps = rotations.to_rotation_vector(rotations.multiply(turns[0], rotations.conjugate(turns[-1])))
    for bone in np.flatnonzero(np.abs(gaps).max(axis=1) > NEGLIGIBLE_GAP):
        nudges = rotations.from_rotation_vector(np.outer(np.linspace(0, 1, len(turns)), gaps[bone]))
        turns[:, bone] = rotations.multiply(nudges, turns[:, bone])
    turns[-1] = turns[0]
    return replace(cycle, rotations=turns)


def inertialize(before: Motion, after: Motion, seconds: float) -> Motion:
    """`after`, leaving the last pose of `before` at its velocity. Its own first pose stands for that one."""
    gap = _difference(after[:1], before[-1:])
    kick = _velocity(before[-2:]) - _velocity(after[:2]) if len(before) > 1 else 0 * gap
    fading = 1 - signals.ease(after.seconds, 0, min(seconds, after.seconds[-1]))
    return _nudged(after, gap * fading[:, None, None] + kick * _kick(after)[:, None, None])


def closed(cycle: Motion, travel: Floats, is_smooth: bool = False) -> Motion:
    """The cycle, ending in its first pose and velocity, with its locations on by `travel` (bones, 3).

    One that `is_smooth` runs on into its start already, and keeps the change of velocity that it has there.
    """
    gap = _difference(cycle[-1:], _nudged(cycle[:1], np.pad(travel, [(0, 0), (3, 0)])[None]))
    cycle = _nudged(cycle, gap * np.linspace(-0.5, 0.5, len(cycle))[:, None, None])
    # Both are taken at the seam itself, or the cycle's own acceleration there would count as a difference.
    leaving = 1.5 * _velocity(cycle[:2]) - 0.5 * _velocity(cycle[1:3])
    arriving = 1.5 * _velocity(cycle[-2:]) - 0.5 * _velocity(cycle[-3:-1])
    kick = _kick(cycle) * (not is_smooth)
    cycle = _nudged(cycle, (arriving - leaving) / 2 * (kick + kick[::-1])[:, None, None])
    # Large turns do not quite add up, so the last pose is set outright.
    locations, turns = cycle.locations.copy("F"), cycle.rotations.copy("F")
    locations[-1], turns[-1] = locations[0] + travel, turns[0]
    return replace(cycle, locations=locations, rotations=turns)


def _kick(motion: Motion) -> Floats:
    """(frames,): leaves zero at a slope of one to a frame, and comes back to it smoothly."""
    frames = np.arange(len(motion))
    width = min(max(VELOCITY_SECONDS * motion.rate, 3), len(motion) - 1)
    return np.asarray(frames * np.maximum(1 - frames / width, 0) ** 2)


def _difference(start: Motion, end: Motion) -> Floats:
    """(frames, bones, 6): rotation vectors, then shifts."""
    turns = rotations.multiply(end.rotations, rotations.conjugate(start.rotations))
    return np.concatenate([rotations.to_rotation_vector(turns), end.locations - start.locations], axis=-1)


def _velocity(two_frames: Motion) -> Floats:
    return _difference(two_frames[:1], two_frames[1:])


def _nudged(motion: Motion, differences: Floats) -> Motion:
    turns = rotations.multiply(rotations.from_rotation_vector(differences[..., :3]), motion.rotations)
    return replace(motion, locations=motion.locations + differences[..., 3:], rotations=turns)
