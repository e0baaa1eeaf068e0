"""Takes out the sudden jumps that tracking errors leave in a capture, and its finest jitter."""

import math
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..maths import rotations, signals
from ..maths.vectors import Flags, Floats, length, unit
from .motion import Motion

SHARP = 100.0  # Leg lengths a second squared. Even a sprinter's foot seldom passes this.
GLITCH = 8  # So many times as much is no motion at all.
# At any rate, it is a spike to go so far and back within two frames, and so many times as far as around them.
MIN_SPIKE, SPIKE_RATIO = np.radians(30), 3.0
SMOOTHING_RATES = 40, 60  # Hz. With fewer frames, a kink cannot be told from a punch or a sprinter's knee.
SHORTEST_LEVER = 0.25  # leg lengths
JITTER_SECONDS, ROUGH_SECONDS, GLITCH_SECONDS = 0.01, 0.025, 0.025


def without_glitches(motion: Motion) -> Motion:
    """The world must be in leg lengths. Of the locations, only those of the roots are looked at."""
    roots, rate = [bone for bone, parent in enumerate(motion.skeleton.parents) if parent < 0], motion.rate
    locations, sharp = motion.locations.copy("F"), SHARP / rate**2
    jumps = _kinks(locations[:, roots]) > GLITCH * sharp
    locations[:, roots] = _calmed(_bridged(locations[:, roots], jumps, rate), sharp, rate)
    # A quaternion moves half as far as its angle.
    turns, sharps = rotations.continuous(motion.rotations), sharp / _levers(motion) / 2
    glitches = (_kinks(turns) > GLITCH * sharp / SHORTEST_LEVER / 2) | _spikes(turns)
    return replace(
        motion, locations=locations, rotations=unit(_calmed(_bridged(turns, glitches, rate), sharps, rate))
    )


def _levers(motion: Motion) -> Floats:
    """(bones,): how far each one's turn moves the farthest joint that it carries, for a radian."""
    skeleton, levers = motion.skeleton, np.zeros(len(motion.skeleton))
    for bone, parent in reversed(list(enumerate(skeleton.parents))):
        if parent >= 0:
            levers[parent] = max(
                levers[parent], levers[bone] + math.dist(*skeleton.rest_heads[[bone, parent]])
            )
    scales = np.abs(motion.scales[0, [skeleton.lineage(bone)[0] for bone in range(len(skeleton))], 1])
    return np.maximum(levers * scales, SHORTEST_LEVER)


def _spikes(turns: Floats) -> Flags:
    """(frames, bones): the single frames in which quaternions (frames, bones, 4) are far out of line."""
    padded = np.pad(turns, [(2, 2), (0, 0), (0, 0)], mode="edge")
    steps, across = length(np.diff(padded, axis=0)), length(padded[3:-1] - padded[1:-3])
    around = np.max([steps[:-3], across, steps[3:]], axis=0)
    return np.asarray(np.minimum(steps[1:-2], steps[2:-1]) > np.maximum(MIN_SPIKE / 2, SPIKE_RATIO * around))


def _bridged(values: Floats, glitches: Flags, rate: float) -> Floats:
    """Takes each bone of (frames, bones, n) straight across its glitches. Spikes go; steps are spread."""
    values, frames = np.array(values, order="F"), np.arange(len(values))
    for bone in np.flatnonzero(glitches.any(axis=0)):
        sound = ~ndimage.binary_dilation(glitches[:, bone], iterations=max(1, round(GLITCH_SECONDS * rate)))
        for part in values[:, bone].T if sound.any() else ():
            part[:] = np.interp(frames, frames[sound], part[sound])
    return values


def _calmed(values: Floats, sharp: Floats | float, rate: float) -> Floats:
    """Smooths each bone a little, and more around the kinks that are then still `sharp`."""
    values = signals.smooth(values, JITTER_SECONDS * rate)
    need = signals.ease(_kinks(values) / sharp, 0.8, 1.4) * np.interp(rate, SMOOTHING_RATES, (0, 1))
    if len(rough := np.flatnonzero(need.any(axis=0))):
        shares = signals.envelope(need[:, rough], 2 * ROUGH_SECONDS * rate)[..., None]
        values[:, rough] += shares * (
            signals.smooth(values[:, rough], ROUGH_SECONDS * rate) - values[:, rough]
        )
    return values


def _kinks(values: Floats) -> Floats:
    return np.pad(length(np.diff(values, n=2, axis=0)), [(1, 1), (0, 0)])
