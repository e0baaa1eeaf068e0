"""A stand-in for a skin: an adult's girth as ellipsoids on the joints of any humanoid."""

from collections.abc import Iterator

import numpy as np

from ...animation import Limb, Skeleton, rest_joints
from ...character import Character
from ...character.names import TIP
from ...character.t_pose import FORWARD, LEFT
from ...maths.vectors import LEVEL, UP, Floats
from ..skin import DIRECTIONS
from .sections import HEAD, body_size, section_bones

Radii = tuple[float, float, float] | float
Ellipsoid = tuple[str, Floats, Radii]  # Its bone, its centre, and its radii along X, Y and Z.

# In metres, on an adult in the T-pose. The trunk's are by the share of its height.
TRUNK = {0: (0.17, 0.11, 0.11), 0.35: (0.14, 0.1, 0.08), 0.7: (0.155, 0.11, 0.09), 0.9: (0.15, 0.085, 0.08)}
SKULL, SKULL_HEIGHT = (0.078, 0.1, 0.115), 0.22  # The latter is above the shoulders.
JAW, JAW_OFFSET = (0.05, 0.055, 0.045), (0, -0.045, -0.085)  # From the middle of the skull.
LEG, ARM = (0.08, 0.052, 0.036), (0.048, 0.04, 0.026)  # At each joint.
HEEL, BALL, HEEL_OFFSET, BALL_OFFSET = 0.03, (0.045, 0.06, 0.02), (0, 0.03, -0.045), (0, -0.135, -0.055)
PALM, FINGERS, FINGER = (0.05, 0.042, 0.018), (0.04, 0.036, 0.014), 0.01
TO_PALM, TO_FINGERS = 0.055, 0.125


def stand_in(t_pose: Skeleton, body: Character) -> tuple[Floats, Floats]:
    """Points (n, 3) on a skeleton that rests in the T-pose, and their weights (n, bones)."""
    size = body_size(t_pose, body)
    bones, centres, radii = zip(*_ellipsoids(t_pose, body, size), strict=True)
    points = [centre + size * DIRECTIONS * it for centre, it in zip(centres, radii, strict=True)]
    owners = np.repeat([t_pose.index(name) for name in bones], len(DIRECTIONS))
    return np.concatenate(points), np.eye(len(t_pose))[owners]


def _ellipsoids(t_pose: Skeleton, body: Character, size: float) -> Iterator[Ellipsoid]:
    heads = dict(zip(t_pose.names, t_pose.rest_heads, strict=True))
    hips, shoulders = (rest_joints(t_pose, limbs)[0].mean(axis=0) for limbs in (body.legs, body.arms))
    for share, radii in TRUNK.items():
        centre = hips + share * (shoulders - hips)
        below = [name for name in body.spine if heads[name][2] < centre[2]] if share else []
        yield next(reversed(below), body.pelvis), centre, radii
    if (head := section_bones(body)[HEAD]) != body.pelvis:
        skull = heads[head] * LEVEL + UP * (shoulders[2] + SKULL_HEIGHT * size)
        yield from ((head, skull, SKULL), (head, skull + size * np.array(JAW_OFFSET), JAW))
    for leg, arm, outward in zip(body.legs, body.arms, (LEFT, -LEFT), strict=True):
        yield from _limb(leg, heads, LEG)
        yield from _limb(arm, heads, ARM)
        yield leg.end, heads[leg.end] + size * np.array(HEEL_OFFSET), HEEL
        ball = heads[leg.digit] if leg.digit else heads[leg.end] + size * np.array(BALL_OFFSET)
        yield leg.bones[-1], ball + size * BALL[1] / 6 * FORWARD, BALL
        if arm.end.endswith(TIP):  # The forearm's bone takes in the hand.
            yield from ((arm.end, heads[arm.end] - size * it * outward, FINGER) for it in (FINGER, TO_PALM))
            continue
        yield arm.end, heads[arm.end] + size * TO_PALM * outward, PALM
        hand = (t_pose.names[it] for it in t_pose.subtrees([t_pose.index(arm.end)])[1:])
        fingers = [name for name in hand if name in body.roles.values()]
        yield from ((name, heads[name], FINGER) for name in fingers)
        if not fingers:
            yield arm.end, heads[arm.end] + size * TO_FINGERS * outward, FINGERS


def _limb(limb: Limb, heads: dict[str, Floats], radii: tuple[float, ...]) -> Iterator[Ellipsoid]:
    for index, bone in enumerate(limb.bones[:2]):
        start, end = heads[bone], heads[limb.bones[index + 1]]
        for share in (0, 0.5, 0.95):
            yield (
                bone,
                start + share * (end - start),
                radii[index] + share * (radii[index + 1] - radii[index]),
            )
