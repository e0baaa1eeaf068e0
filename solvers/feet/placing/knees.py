"""Swivels legs about the line from ankle to hip, which moves the knee and nothing else."""

from collections.abc import Iterable, Mapping

import numpy as np

from ... import rotations, signals
from ...kinematics import forward_kinematics, posed
from ...limb import Limb
from ...limb_ik import Goal
from ...motion import Motion
from ...vectors import Floats, compose, cross, dot, inverse, unit

STEADYING_SECONDS = 0.02
NEARLY_STRAIGHT = 0.1  # Thigh lengths from the line. Swivelling moves a knee this close to it too little.


def with_knees_turned(motion: Motion, goals: Mapping[Limb, Goal]) -> Motion:
    """Each knee is turned about the vertical as far as its foot is going to be."""
    pose, angles = forward_kinematics(motion), {}
    for leg, goal in goals.items():
        hip, _, ankle = _joints(motion, leg)
        turn = compose(goal.axes, inverse(pose.axes[:, motion.skeleton.index(leg.end)]))
        angles[leg] = np.unwrap(rotations.twist(turn)) * unit(hip - ankle)[:, 2]
    return _swivelled(motion, angles)


def with_knees_steadied(motion: Motion, before: Motion, legs: Iterable[Limb]) -> Motion:
    """A thigh's twist is noisy where the leg was straight. Once the knee is bent, that would shake it."""
    angles = {}
    for leg in legs:
        (hip, knee, ankle), recorded = _joints(motion, leg), _joints(before, leg)[1]
        shake = recorded + signals.smooth(knee - recorded, STEADYING_SECONDS * motion.rate) - knee
        sideways = cross(unit(hip - ankle), knee - hip)
        damping = NEARLY_STRAIGHT**2 * dot(knee - hip, knee - hip)
        angles[leg] = dot(shake, sideways) / (dot(sideways, sideways) + damping)
    return _swivelled(motion, angles)


def _joints(motion: Motion, leg: Limb) -> Floats:
    """(3, frames, 3): hip, knee and ankle."""
    return np.moveaxis(forward_kinematics(motion).heads[:, leg.joints(motion.skeleton)], 1, 0)


def _swivelled(motion: Motion, angles: Mapping[Limb, Floats]) -> Motion:
    pose = forward_kinematics(motion)
    axes: dict[int, Floats] = {}
    for leg, angle in angles.items():
        (hip, _, ankle), (thigh, shin, foot) = _joints(motion, leg), leg.joints(motion.skeleton)
        turn = rotations.to_matrix(rotations.from_axis_angle(hip - ankle, angle))
        axes |= {bone: compose(turn, pose.axes[:, bone]) for bone in (thigh, shin)} | {
            foot: pose.axes[:, foot]
        }
    return posed(motion, axes=axes)
