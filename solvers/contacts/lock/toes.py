"""Keeps the toes out of the floor."""

from collections.abc import Sequence

import numpy as np

from ...animation.kinematics import forward_kinematics, posed
from ...animation.motion import Motion
from ...maths import rotations, signals
from ...maths.vectors import TINY, UP, Floats, compose, cross, length, transform
from .. import Contacts
from ..floor import flatness
from ..soles import Feet
from .goals import steadying

BEND_SECONDS = 0.04
MAX_DROOP = np.radians(20)


def lift_toes(motion: Motion, feet: Feet, contacts: Contacts, grounds: Sequence[Floats]) -> Motion:
    """Bends each toe up as far as it must to clear its foot's ground (frames,). `feet` are the motion's."""
    pose, axes = forward_kinematics(motion), {}
    for foot, ground in zip(feet.each, grounds, strict=True):
        if not foot.leg.digit:
            continue
        bone = motion.skeleton.index(foot.leg.digit)
        steady = steadying(pose.axes[:, bone], contacts.of(foot.leg.name), feet)
        toe = transform(steady, foot.tip - foot.ball)
        size = np.maximum(length(toe), TINY)
        slope = np.arcsin(np.clip(toe[:, 2] / size, -1, 1))
        # Some rigs' toes slope down to the floor from a ball that is above it.
        standing = flatness(foot) * (foot.ball[:, 2] < ground + 0.01 * feet.leg_length) + TINY
        droop = np.clip(np.average(slope, weights=standing), -MAX_DROOP, 0)
        room = np.maximum(foot.ball[:, 2] - ground, 0) / size
        lowest = np.arcsin(np.clip(np.sin(droop) - room, -1, 0))
        bend = signals.envelope(np.maximum(lowest - slope, 0), BEND_SECONDS * feet.rate)

        along = foot.ball - foot.heel if foot.has_heel else toe
        hinge = cross(along, foot.up + UP)  # Across the foot, also on tiptoe.
        axes[bone] = compose(rotations.axis_angle_matrix(hinge, bend), steady, pose.axes[:, bone])
    return posed(motion, axes=axes)
