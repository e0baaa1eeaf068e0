"""A second denoising pass, on the global rotations of the long bones.

A captured pelvis shakes, and the thighs shake against it. Filtered one by one, one of them may lose
a shake that the other keeps, and then a leg that was steady jerks. In the world that is plain to see.
"""

import numpy as np

from ...animation import Motion, Skeleton, rotation_of
from ...animation.global_rotations import global_rotations_of, local_rotations
from ...maths.vectors import Flags, Floats, length
from .jumps import bridged, indices_of
from .noise import difference, noise_levels
from .tracks import Tracks

LONG = 0.17  # Radii of the rig. A human's thighs, shins, upper arms and forearms are longer.
NOISE_LEFT = 0.6  # What the first pass leaves of the noise, where it has kept some motion.
MAX_OVER_OWN = 1.5  # A bone is smoothed little beyond its own noise, however noisy its parents are.


def _long_bones(skeleton: Skeleton) -> Flags:
    """(bones,): those with a distant child, whose errors show most. Tails are often an importer's guess."""
    parents, heads = np.array(skeleton.parents), skeleton.rest_heads
    is_far = (length(heads - heads[parents]) > LONG * skeleton.radius) & (parents >= 0)
    return np.isin(np.arange(len(skeleton)), parents[is_far])


def refiltered(noisy: Motion, smooth: Motion, local: Tracks, shots: list[slice], boost: float) -> Floats:
    """Returns the rotations of `smooth`, with the long bones of its `local` tracks refiltered globally."""
    skeleton, spikes = smooth.skeleton, local.jumps.spikes
    are_changed = local.are_noisy(boost) | spikes.any(axis=0)
    columns = np.flatnonzero(are_changed & _long_bones(skeleton)[local.bones])
    if not (bones := local.bones[columns].tolist()):
        return smooth.rotations
    filtered, recorded = _global_rotations(smooth, bones), _global_rotations(noisy, bones)
    above = (spikes[:, np.isin(local.bones, skeleton.ancestry(bone))].any(axis=1) for bone in bones)
    _restore_where_steadier(filtered, recorded, np.transpose(list(above)))
    left = NOISE_LEFT * noise_levels(difference(recorded[:-1], recorded[1:]))
    max_levels = MAX_OVER_OWN * local.levels[:, columns].max(axis=-1, keepdims=True)
    tracks = Tracks(filtered, np.ones(len(bones), bool), smooth.rate, levels=np.minimum(left, max_levels))
    steady = tracks.denoised(shots, boost).swapaxes(0, 1)
    return local_rotations(smooth, dict(zip(bones, steady, strict=True)), _facing(smooth))


def _restore_where_steadier(filtered: Floats, recorded: Floats, mended: Flags) -> None:
    """Restores recorded rotations where a `mended` (frames, bones) spike had been cancelled by another."""
    at, expected = indices_of(mended), bridged(filtered, mended)
    old, new = (length(difference(expected, each[at])) for each in (recorded, filtered))
    filtered[at] = np.where((old < new / 2)[:, None], recorded[at], filtered[at])


def _global_rotations(motion: Motion, bones: list[int]) -> Floats:
    """(frames, bones, 4): the global rotations of these bones."""
    found = global_rotations_of(motion, bones, _facing(motion))
    return np.stack([found[bone].T for bone in bones], axis=1).T


def _facing(motion: Motion) -> Floats:
    """The armature's rotation in the world: (frames, 4), or (4,) if it is constant."""
    axes = motion.placement[:, :3, :3]
    return rotation_of(axes if (axes != axes[0]).any() else axes[0])
