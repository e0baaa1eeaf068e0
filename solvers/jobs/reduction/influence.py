"""Finds what each control moves by finite differences: each frame of a trial perturbs one channel."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ...maths import rotations
from ...maths.vectors import TINY, Flags, Floats, length, unit
from .rig import Channel, ChannelRig
from .splines import HermiteKeys

Batches = Iterable[tuple[slice, list[Floats]]]  # Frames, and each set of probes' errors (frames, probes, 3).
Measure = Callable[[list[HermiteKeys | None]], Batches]

NUDGE = 0.005  # Radians, or radii of the rig.
MIN_NUDGES = 3  # To a channel. Its effect depends on the pose, and on the nudge's direction.
NOTICEABLE = 0.02  # The share of its largest effect from which a control counts as moving a probe.
MIN_EFFECT = 0.005  # The same, of the largest effect of any control. Less may be rounding.


def find_influence(rig: ChannelRig, controls: Sequence[int], measure: Measure) -> tuple[Flags, Floats]:
    """Returns which probes each control moves (controls, all probes), and its world lever arm (controls,)."""
    moving = [index for index, channel in enumerate(rig.channels) if channel.keys > 1]
    count, random = len(rig.motion), np.random.default_rng(0)
    trials = -(-MIN_NUDGES * len(moving) // count)
    levers: dict[int, list[Floats]] = {bone: [] for bone in controls}
    effects: list[Floats] = [np.zeros(1)] * len(controls)
    for nudged in np.resize(moving, (trials, count)):
        keys: list[HermiteKeys | None] = [None] * len(rig.channels)
        for index in moving:
            channel = rig.channels[index]
            nudges = NUDGE * rig.unit_of(channel) * unit(random.normal(size=channel.values.shape))
            values = channel.values + nudges * (nudged == index)[:, None]
            keys[index] = HermiteKeys(np.arange(count), values, np.zeros_like(values))
        shifts = np.vstack([length(np.hstack(errors)).astype(np.float32) for _, errors in measure(keys)])
        for index in np.unique(nudged):
            channel, frames, tried = rig.channels[index], nudged == index, keys[index]
            row = controls.index(channel.control)
            effects[row] = np.maximum(effects[row], shifts[frames].max(axis=0))
            if tried and channel.kind == "rotation":
                levers[channel.control].append(shifts[frames].max(axis=1) / _angles(channel, tried)[frames])
    largest = np.array(effects).max(axis=1, keepdims=True)
    moves = np.array(effects) > np.maximum(NOTICEABLE * largest, MIN_EFFECT * largest.max())
    return moves, np.array([np.median(np.concatenate(each)) if each else 0 for each in levers.values()])


def _angles(channel: Channel, tried: HermiteKeys) -> Floats:
    """(frames,): the rotation angle of each perturbation."""
    deltas = rotations.multiply(
        rotations.conjugate(channel.to_pose(channel.values)), channel.to_pose(tried.values)
    )
    return length(rotations.to_rotation_vector(deltas)) + TINY
