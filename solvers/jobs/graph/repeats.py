"""Clips that are exactly one cycle, as games have them."""

import numpy as np

from ...animation.motion import Motion, concatenate
from ...maths import rotations
from .root_space import RootSpaceRig


def net_yaw(rig: RootSpaceRig, loose: Motion) -> float:
    """The pelvis's net yaw, from the first frame to the last."""
    first, last = loose.rotations[[0, -1], rig.pelvis]
    return float(rotations.to_rotation_vector(rotations.multiply(last, rotations.conjugate(first)))[2])


def repeated(rig: RootSpaceRig, loose: Motion, period: int, repeats: range) -> Motion:
    """These repeats of a cycle in root space, with a closing frame. Repeat 0 is where the cycle is."""
    if len(loose) == period:
        centre = rig.centre(loose)
        step = (centre[1] - centre[0] + centre[-1] - centre[-2]) / 2
        loose = concatenate([loose, rig.moved(loose[:1], np.zeros(1), centre[-1:] + step - centre[0])])
    turn, (start, end) = net_yaw(rig, loose), rig.centre(loose)[[0, -1]]
    counts, frames = np.divmod(np.arange(repeats.start * period, repeats.stop * period + 1), period)
    # Each repeat sets off where the one before arrived, with one more cycle's yaw.
    travel = (end - start) * np.exp(0.5j * turn * (counts - 1)) * counts
    travel *= np.sinc(turn * counts / (2 * np.pi)) / np.sinc(turn / (2 * np.pi))
    return rig.moved(loose[frames], turn * counts, start + travel - np.exp(1j * turn * counts) * start)
