"""Locks hands, and other sites on a limb's end effector, by adjusting that limb's IK goal."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...animation import Limb, Motion, forward_kinematics, limb_length, moved, rotation_of
from ...ik.two_bone import EndEffector, easy_reach
from ...maths import rotations, signals
from ...maths.vectors import Flags, Floats, compose, inverse, length, scaled, transform, unit, zeros
from .. import Contacts
from ..points import ContactSite
from .goals import Goals, blend_width

FREE_ANGLE, MAX_ANGLE = np.radians(35), np.radians(55)  # Of a hand from its mean orientation in a plant.
FOLLOWING = 0.8  # The share of the hands' correction that the pelvis takes when only they are planted.
MAX_LEAN = 0.3  # limb lengths
ROUNDS = 4
SLOWER = 2  # Corrections here can be several times a foot's, and take so much longer to die away.


def site_width(motion: Motion) -> float:
    """The decay time of a site's correction, in frames: `SLOWER` times a foot's."""
    return SLOWER * blend_width(motion.rate)


def when_held(limb: Limb, sites: Sequence[ContactSite], contacts: Contacts) -> Flags:
    """(frames,): when a limb is held, by its sole or by one of these sites."""
    by_sites = (contacts.of(*site.point) for site in sites if site.limb == limb)
    return np.any([contacts.of(limb.name), *by_sites], axis=0)


def site_goals(
    motion: Motion, ends: Sequence[ContactSite], contacts: Contacts, goals: Goals
) -> dict[Limb, EndEffector]:
    """Returns the legs' `goals`, adjusted and extended to other limbs so that the sites in `ends` hold."""
    pose, goals, width = forward_kinematics(motion), dict(goals), site_width(motion)
    for number, site in enumerate(ends):
        end, planted = motion.skeleton.index(site.limb.end), contacts.of(*site.point)
        goal = goals.get(site.limb, EndEffector(pose.heads[:, end], pose.axes[:, end]))
        goal = replace(goal, axes=_gripping(goal.axes, planted, width)) if site.grips else goal
        rotation = compose(goal.axes, inverse(pose.axes[:, end]))
        arm = transform(rotation, site.path(motion) - pose.heads[:, end])
        offsets = stilling(goal.position + arm, planted, when_held(site.limb, ends[:number], contacts), width)
        goals[site.limb] = replace(goal, position=goal.position + offsets)
    return goals


def lean(
    motion: Motion, pelvis: int, ends: Sequence[ContactSite], contacts: Contacts, goals: Goals
) -> Motion:
    """Shifts the pelvis with the hands while no foot is planted, and toward any hand that is out of reach."""
    if not ends:
        return motion
    skeleton, pose, width = motion.skeleton, forward_kinematics(motion), site_width(motion)
    offsets = [goals[it.limb].position - pose.heads[:, skeleton.index(it.limb.end)] for it in ends]
    on_feet = np.any([contacts.of(limb.name) for limb in goals], axis=0)
    shift = signals.smooth(scaled(np.mean(offsets, axis=0), np.where(on_feet, 0, FOLLOWING)), width)
    reaches = [easy_reach(motion, pose, site.limb) for site in ends]
    for _ in range(ROUNDS):
        for site, farthest in zip(ends, reaches, strict=True):
            to_goal = goals[site.limb].position - pose.heads[:, skeleton.index(site.limb.upper)] - shift
            excess = np.maximum(length(to_goal) - farthest, 0) * contacts.of(*site.point)
            shift += scaled(unit(signals.smooth(to_goal, width)), signals.envelope(excess, width))
    limit = MAX_LEAN * limb_length(motion, list(goals))
    return moved(motion, pelvis, scaled(unit(shift), signals.saturate(length(shift), 0.8 * limit, limit)))


def stilling(path: Floats, planted: Flags, held: Flags, width: float) -> Floats:
    """(frames, 3): the offsets that hold a planted point still, except where another has the limb `held`."""
    steps = np.diff(path, axis=0) * ~(held[1:] & held[:-1])[:, None]
    offsets = signals.settle(-np.cumsum(np.insert(steps, 0, 0, axis=0), axis=0), planted | held, width)
    for stay in signals.spans(planted | held):
        offsets[stay] *= planted[stay].any()
        offsets[stay, 2] *= not held[stay].any()  # The other point has set the height.
    return signals.bridge(offsets, planted | held, width)


def _gripping(axes: Floats, planted: Flags, width: float) -> Floats:
    """Rotates `axes` (frames, 3, 3) toward their mean orientation in each plant, by up to `MAX_ANGLE`."""
    recorded, corrections = rotations.continuous(rotation_of(axes)), zeros(len(axes), 3)
    for stay in signals.spans(planted):
        to_mean = rotations.multiply(unit(recorded[stay].mean(axis=0)), rotations.conjugate(recorded[stay]))
        corrections[stay] = rotations.to_rotation_vector(to_mean)
    corrections = scaled(unit(corrections), signals.saturate(length(corrections), FREE_ANGLE, MAX_ANGLE))
    corrections = rotations.from_rotation_vector(signals.bridge(corrections, planted, width))
    return compose(rotations.to_matrix(corrections), axes)
