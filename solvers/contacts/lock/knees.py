"""Locks knees, and other sites above a limb's end effector, such as elbows. The names are a leg's.

A knee can only swing about its hip. The pelvis makes up the rest, and any residual goes into height.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...animation import Limb, Motion, forward_kinematics, moved, posed
from ...maths import rotations, signals
from ...maths.vectors import (
    LEVEL,
    TINY,
    UP,
    Flags,
    Floats,
    compose,
    cross,
    inverse,
    length,
    scaled,
    transform,
    unit,
)
from .. import Contacts
from ..points import ContactSite
from ..soles import BALL, Sole
from .goals import Goals
from .hands import ROUNDS, site_width, stilling, when_held

MAX_ROLL = np.radians(25)
STEEP = 0.3, 0.6  # The sine of a thigh's slope, from where its height cannot give way to where it can.


@dataclass(frozen=True, eq=False)
class KneeContact:
    """A point fixed to the thigh at `offset` (3,), and its `target` (frames, 3) while `planted`.

    `end_freedom` (frames,) is 0 while the end effector is held too. `lead` (frames, 3) offsets a free one.
    """

    limb: Limb
    offset: Floats
    target: Floats
    planted: Flags
    end_freedom: Floats
    lead: Floats

    def spokes(self, motion: Motion) -> tuple[Floats, Floats]:
        """(frames, 3) twice: the vectors from the hip to the point, and to its target."""
        pose, upper = forward_kinematics(motion), motion.skeleton.index(self.limb.upper)
        return transform(pose.axes[:, upper], self.offset), self.target - pose.heads[:, upper]


def find_knee_contact(
    motion: Motion, site: ContactSite, ends: Sequence[ContactSite], contacts: Contacts, goals: Goals
) -> KneeContact:
    """Builds a site's `KneeContact`, at the knee for one on the shin. `goals` hold the sites in `ends`."""
    skeleton, pose, path = motion.skeleton, forward_kinematics(motion), site.path(motion)
    planted, (upper, lower, end) = contacts.of(*site.point), site.limb.joints(skeleton)
    offsets = stilling(path, planted, np.zeros_like(planted), site_width(motion))
    if lower in skeleton.ancestry(skeleton.index(site.bone)):
        path = pose.heads[:, lower]
    held = when_held(site.limb, ends, contacts)
    for stay in signals.spans(planted) if site.limb in goals else ():
        if len(both := stay.start + np.flatnonzero(held[stay])):  # The shin has to fit between the two.
            to_end = (goals[site.limb].position - pose.heads[:, lower] - offsets)[both]
            shin = length(pose.heads[both, end] - pose.heads[both, lower])
            offsets[stay] += scaled(unit(to_end), length(to_end) - shin).mean(axis=0)
    offsets = signals.bridge(offsets, planted, site_width(motion))
    own = transform(inverse(pose.axes[:, upper]), path - pose.heads[:, upper])
    end_freedom = 1 - signals.envelope(held.astype(float), site_width(motion))
    offset, lead = np.median(own[planted], axis=0), scaled(offsets, end_freedom)
    return KneeContact(site.limb, offset, path + offsets, planted, end_freedom, lead)


def seat(motion: Motion, pelvis: int, kneelings: Sequence[KneeContact]) -> Motion:
    """Moves the pelvis as little as puts each hip at its thigh's length from its knee's target."""
    if not kneelings:
        return motion
    width = site_width(motion)
    count = signals.smooth(np.sum([it.planted for it in kneelings], axis=0, dtype=float), width)
    for _ in range(ROUNDS):
        gaps = []
        for kneeling in kneelings:
            own, wanted = kneeling.spokes(motion)
            gap = signals.bridge(length(wanted) - length(own), kneeling.planted, width)
            gaps.append(scaled(unit(wanted), gap))
        motion = moved(motion, pelvis, scaled(np.sum(gaps, axis=0), 1 / np.maximum(count, 1)))
    return motion


def kneel(motion: Motion, kneeling: KneeContact, soles: Sequence[Sole], contacts: Contacts) -> Motion:
    """Swings the knee onto its target. A free end effector follows, and a planted foot rolls to fit."""
    skeleton, pose, width = motion.skeleton, forward_kinematics(motion), site_width(motion)
    upper, lower, end = kneeling.limb.joints(skeleton)
    hip, knee, ankle = (pose.heads[:, bone] for bone in (upper, lower, end))
    own, wanted = kneeling.spokes(motion)
    swing = rotations.to_rotation_vector(rotations.between(own, _right_over(wanted, length(own))))
    swing = signals.bridge(swing, kneeling.planted, width)
    above = rotations.to_matrix(rotations.from_rotation_vector(swing))
    new_knee, end_axes = hip + transform(above, knee - hip), pose.axes[:, end]
    new_ankle = ankle + scaled(new_knee - knee, kneeling.end_freedom)
    for sole in (sole for sole in soles if sole.leg == kneeling.limb):
        ball = pose.point(skeleton.index(sole.leg.bones[-1]), sole.ball) + new_ankle - ankle
        angles = _fitting_roll(new_ankle - ball, new_knee - ball, length(ankle - knee))
        angles = signals.bridge(angles, contacts.of(sole.leg.name, BALL), width)
        roll = rotations.axis_angle_matrix(cross(new_ankle - ball, new_knee - ball), angles)
        new_ankle, end_axes = ball + transform(roll, new_ankle - ball), compose(roll, end_axes)
    below = rotations.shortest_arc_matrix(ankle - knee, new_ankle - new_knee)
    axes = {upper: compose(above, pose.axes[:, upper]), lower: compose(below, pose.axes[:, lower])}
    return posed(motion, axes=axes | {end: end_axes})


def _right_over(wanted: Floats, thigh: Floats) -> Floats:
    """(frames, 3): `wanted`, moved vertically to a `thigh`'s length from the hip where the thigh is steep."""
    depth = np.sqrt(np.maximum(thigh**2 - length(wanted * LEVEL) ** 2, 0))
    steepness = signals.ease(-wanted[:, 2] / np.maximum(length(wanted), TINY), *STEEP)
    return wanted - scaled(UP, steepness * (depth + wanted[:, 2]))


def _fitting_roll(to_ankle: Floats, to_knee: Floats, shin: Floats) -> Floats:
    """(frames,): how far to roll a foot about its ball, toward the knee, until the shin fits between."""
    foot, span = length(to_ankle), length(to_knee)
    now, fitting = (
        np.arccos(np.clip((foot**2 + span**2 - side**2) / np.maximum(2 * foot * span, TINY), -1, 1))
        for side in (length(to_knee - to_ankle), shin)
    )
    return np.asarray(np.clip(now - fitting, -MAX_ROLL, MAX_ROLL))
