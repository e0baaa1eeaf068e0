"""Detects cuts: discontinuities in a clip, such as the one after a leading T-pose."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import ndimage

from ..maths.vectors import Flags, Floats, length
from .kinematics import forward_kinematics
from .limb import Limb, limb_length
from .motion import Motion

CUT_RATIO = 4.0  # The least ratio of a jump to the frame-to-frame displacements around it.
# In leg lengths. A leading pose may come twice, but then a small jump is a glitch of the recording.
SMALLEST_CUT, SMALLEST_LEADING_CUTS = 0.5, (0.02, 0.2)


def shots(motion: Motion, limbs: Sequence[Limb]) -> list[slice]:
    """The frame ranges between cuts. A cut is a jump of the body, as after a leading T-pose."""
    if len(motion) < 5:
        return [slice(0, len(motion))]
    paths = joint_paths(motion, limbs)
    cuts = _teleports(paths)
    # A run's velocities are as large as the jump from a T-pose, but its accelerations are not.
    lead = int(len(paths) > 5 and length(paths[1] - paths[0]).max() < SMALLEST_LEADING_CUTS[0] / 2)
    accelerations = length(np.diff(paths[lead : lead + 7], n=2, axis=0)).max(axis=(1, 2))
    smallest = max(SMALLEST_LEADING_CUTS[lead], CUT_RATIO * np.median(accelerations[1:]))
    cuts[lead] |= accelerations[0] > smallest
    edges = [0, *(np.flatnonzero(cuts) + 1).tolist(), len(motion)]
    return [slice(start, stop) for start, stop in pairwise(edges)]


def teleports(motion: Motion, limbs: Sequence[Limb]) -> bool:
    """Whether there is a cut at which the whole body changes position, and not only pose."""
    return bool(_teleports(joint_paths(motion, limbs)).any())


def _teleports(paths: Floats) -> Flags:
    """(frames - 1,): whether every hip moves far to the next frame, and much farther than nearby."""
    hips = length(np.diff(paths[:, :, 0], axis=0)).min(axis=1)
    if (cuts := hips > SMALLEST_CUT).any():
        cuts &= hips > CUT_RATIO * ndimage.median_filter(hips, 7, mode="mirror")
    return cuts


def joint_paths(motion: Motion, limbs: Sequence[Limb]) -> Floats:
    """The world positions (frames, limbs, 3, 3) of hips, knees and ankles, in limb lengths."""
    pose = forward_kinematics(motion)
    joints = pose.heads.T.take(np.transpose([limb.joints(motion.skeleton) for limb in limbs]), axis=1).T
    return joints / limb_length(motion, limbs)
