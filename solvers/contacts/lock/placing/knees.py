"""Swivels legs about the line from ankle to hip, which moves the knee and nothing else."""

from collections.abc import Iterable, Mapping

import numpy as np

from ....animation.kinematics import forward_kinematics, posed
from ....animation.limb import Limb
from ....animation.motion import Motion
from ....ik.two_bone import EndEffector
from ....maths import rotations, signals
from ....maths.vectors import Floats, compose, cross, dot, inverse, unit

STEADYING_SECONDS = 0.02
NEARLY_STRAIGHT = 0.1  # Thigh lengths from the line. Swivelling moves a knee this close to it too little.


def with_knees_turned(motion: Motion, goals: Mapping[Limb, EndEffector]) -> Motion:
    """Swivels each knee to follow the yaw that its goal gives the foot."""
    pose, angles = forward_kinematics(motion), {}
    for leg, goal in goals.items():
        hip, _, ankle = leg.paths(motion.skeleton, pose)
        rotation = compose(goal.axes, inverse(pose.axes[:, motion.skeleton.index(leg.end)]))
        angles[leg] = np.unwrap(rotations.twist(rotation)) * unit(hip - ankle)[:, 2]
    return _swivelled(motion, angles)


def with_knees_steadied(motion: Motion, before: Motion, legs: Iterable[Limb]) -> Motion:
    """Swivels the knees to cancel jitter: a straight leg's noisy twist shakes the knee once it is bent."""
    skeleton, pose, was, angles = motion.skeleton, forward_kinematics(motion), forward_kinematics(before), {}
    for leg in legs:
        (hip, knee, ankle), recorded = leg.paths(skeleton, pose), leg.paths(skeleton, was)[1]
        shake = recorded + signals.smooth(knee - recorded, STEADYING_SECONDS * motion.rate) - knee
        sideways = cross(unit(hip - ankle), knee - hip)
        damping = NEARLY_STRAIGHT**2 * dot(knee - hip, knee - hip)
        angles[leg] = dot(shake, sideways) / (dot(sideways, sideways) + damping)
    return _swivelled(motion, angles)


def _swivelled(motion: Motion, angles: Mapping[Limb, Floats]) -> Motion:
    pose = forward_kinematics(motion)
    axes: dict[int, Floats] = {}
    for leg, angle in angles.items():
        (hip, _, ankle), (thigh, shin, foot) = leg.paths(motion.skeleton, pose), leg.joints(motion.skeleton)
        rotation = rotations.axis_angle_matrix(hip - ankle, angle)
        axes |= {bone: compose(rotation, pose.axes[:, bone]) for bone in (thigh, shin)}
        axes[foot] = pose.axes[:, foot]
    return posed(motion, axes=axes)
