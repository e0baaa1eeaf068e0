"""Removes tracking glitches and high-frequency jitter from a capture."""

import math
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..maths import rotations, signals
from ..maths.vectors import Flags, Floats, length, unit
from .motion import Motion

SHARP = 100.0  # Leg lengths a second squared. Even a sprinter's foot seldom passes this.
GLITCH = 8  # Times `SHARP`: an acceleration above this is a tracking error.
# At any rate, a spike goes out and back in two frames: by this angle, and this many times the nearby steps.
MIN_SPIKE, SPIKE_RATIO = np.radians(30), 3.0
SMOOTHING_RATES = 40, 60  # Hz. With fewer frames, a glitch cannot be told from a punch or a sprinter's knee.
SHORTEST_LEVER = 0.25  # leg lengths
JITTER_SECONDS, ROUGH_SECONDS, GLITCH_SECONDS = 0.01, 0.025, 0.025


def without_glitches(motion: Motion) -> Motion:
    """Interpolates over glitches and smooths rotations and root locations. Units must be leg lengths."""
    roots, rate = [bone for bone, parent in enumerate(motion.skeleton.parents) if parent < 0], motion.rate
    locations, sharp = motion.locations.copy("F"), SHARP / rate**2
    jumps = _accelerations(locations[:, roots]) > GLITCH * sharp
    locations[:, roots] = _smoothed(_bridged(locations[:, roots], jumps, rate), sharp, rate)
    # A quaternion moves half as far as its angle.
    quaternions, thresholds = rotations.continuous(motion.rotations), sharp / _lever_arms(motion) / 2
    glitches = (_accelerations(quaternions) > GLITCH * sharp / SHORTEST_LEVER / 2) | _spikes(quaternions)
    quaternions = _smoothed(_bridged(quaternions, glitches, rate), thresholds, rate)
    return replace(motion, locations=locations, rotations=unit(quaternions))


def _lever_arms(motion: Motion) -> Floats:
    """Each bone's lever arm (bones,): the length of the chain to its farthest descendant joint."""
    skeleton, levers = motion.skeleton, np.zeros(len(motion.skeleton))
    for bone, parent in reversed(list(enumerate(skeleton.parents))):
        if parent >= 0:
            lever = levers[bone] + math.dist(*skeleton.rest_heads[[bone, parent]])
            levers[parent] = max(levers[parent], lever)
    scales = np.abs(motion.scales[0, [skeleton.ancestry(bone)[0] for bone in range(len(skeleton))], 1])
    return np.maximum(levers * scales, SHORTEST_LEVER)


def _spikes(quaternions: Floats) -> Flags:
    """(frames, bones): the single-frame outliers among quaternions (frames, bones, 4)."""
    padded = np.pad(quaternions, [(2, 2), (0, 0), (0, 0)], mode="edge")
    steps, across = length(np.diff(padded, axis=0)), length(padded[3:-1] - padded[1:-3])
    around = np.max([steps[:-3], across, steps[3:]], axis=0)
    return np.asarray(np.minimum(steps[1:-2], steps[2:-1]) > np.maximum(MIN_SPIKE / 2, SPIKE_RATIO * around))


def _bridged(values: Floats, glitches: Flags, rate: float) -> Floats:
    """Interpolates (frames, bones, n) linearly over glitches, which removes spikes and spreads steps."""
    values, frames = np.array(values, order="F"), np.arange(len(values))
    for bone in np.flatnonzero(glitches.any(axis=0)):
        valid = ~ndimage.binary_dilation(glitches[:, bone], iterations=max(1, round(GLITCH_SECONDS * rate)))
        for part in values[:, bone].T if valid.any() else ():
            part[:] = np.interp(frames, frames[valid], part[valid])
    return values


def _smoothed(values: Floats, sharp: Floats | float, rate: float) -> Floats:
    """Smooths each bone lightly, and more wherever its acceleration is then still near `sharp` or above."""
    values = signals.smooth(values, JITTER_SECONDS * rate)
    need = signals.ease(_accelerations(values) / sharp, 0.8, 1.4) * np.interp(rate, SMOOTHING_RATES, (0, 1))
    if len(rough := np.flatnonzero(need.any(axis=0))):
        shares = signals.envelope(need[:, rough], 2 * ROUGH_SECONDS * rate)[..., None]
        smoother = signals.smooth(values[:, rough], ROUGH_SECONDS * rate)
        values[:, rough] += shares * (smoother - values[:, rough])
    return values


def _accelerations(values: Floats) -> Floats:
    return np.pad(length(np.diff(values, n=2, axis=0)), [(1, 1), (0, 0)])
