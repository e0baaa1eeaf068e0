"""The joints in the order of the tracker's loops, with each left one and its right one as a single step.

On a short take it is numpy's cost for each call that counts, and this saves a third of the calls.
"""

from typing import NamedTuple

import numpy as np

from ...character.anatomy import ANGLE_AXES, ANGLE_JOINTS, NAMES, PARENTS
from .body import ROOT_DOFS

DOF_JOINTS = np.concatenate([np.zeros(ROOT_DOFS, int), ANGLE_JOINTS])


class Rank(NamedTuple):
    """One joint, or a left and right pair, that the tracker's loops process in one step.

    The slices give views. Each of `dofs` picks one DOF of each of the `joints`. `parent` is an index into
    RANKS, or -1. A pair's `parents` may be a single joint.
    """

    joints: slice
    parents: slice
    parent: int
    dofs: tuple[slice, ...]
    axes: tuple[int, ...]


def _picking(first: int, second: int) -> slice:
    return slice(first, second + 1, max(second - first, 1))


def _rank(joint: int) -> Rank:
    twin = NAMES.index(NAMES[joint].replace("Left", "Right"))
    own, twins = (np.flatnonzero(each == DOF_JOINTS).tolist() for each in (joint, twin))
    parents = _picking(PARENTS[joint], PARENTS[twin])
    axes = tuple(ANGLE_AXES[joint == ANGLE_JOINTS].tolist())
    return Rank(_picking(joint, twin), parents, PARENTS[joint], tuple(map(_picking, own, twins)), axes)


# The right side comes last among the joints, so a rank's index is that of its first joint.
RANKS = tuple(_rank(joint) for joint, name in enumerate(NAMES) if not name.startswith("Right"))
