"""Fits a rig with body segments: de Leva's for a person, and cylinders for any other creature.

It goes by one of the clip's poses, since the rest pose may not stand.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...animation import Limb, Motion, Skeleton, forward_kinematics
from ...character import Character
from ...character.pelvis import pelvis_bone
from ...contacts.soles import Sole, track_feet
from ...errors import ClipError
from ...maths import rotations
from ...maths.vectors import UP, Floats, length, unit
from .body import MassModel

MAX_POSES = 100  # Of the clip, among which the one to fit is chosen.


class Segment(NamedTuple):
    """A segment's `mass` in any unit, and its `centre` (3,) and `spread` (3, 3) in world space."""

    bone: str
    mass: float
    centre: Floats
    spread: Floats


class SegmentShares(NamedTuple):
    """A row of de Leva's table: a segment's `length` in metres, and its share of the body's `mass`.

    The `centre` from the upper end, and the `radii` of gyration about the forward, sideways and long axes,
    are shares of that length.
    """

    length: float
    mass: float
    centre: float
    radii: tuple[float, float, float]


# The men of de Leva (1996), "Adjustments to Zatsiorsky-Seluyanov's segment inertia parameters", table 4.
HEAD = SegmentShares(0.2429, 0.0694, 0.5002, (0.303, 0.315, 0.261))
CHEST = SegmentShares(0.1707, 0.1596, 0.2999, (0.716, 0.454, 0.659))
BELLY = SegmentShares(0.2155, 0.1633, 0.4502, (0.482, 0.383, 0.468))
PELVIS = SegmentShares(0.1457, 0.1117, 0.6115, (0.615, 0.551, 0.587))
UPPER_ARM = SegmentShares(0.2817, 0.0271, 0.5772, (0.285, 0.269, 0.158))
FOREARM = SegmentShares(0.2689, 0.0162, 0.4574, (0.276, 0.265, 0.121))
HAND = SegmentShares(0.0862, 0.0061, 0.7900, (0.628, 0.513, 0.401))
THIGH = SegmentShares(0.4222, 0.1416, 0.4095, (0.329, 0.329, 0.149))
SHIN = SegmentShares(0.4403, 0.0433, 0.4395, (0.251, 0.246, 0.102))
FOOT = SegmentShares(0.2581, 0.0137, 0.4415, (0.257, 0.245, 0.124))
HIPS_TO_SHOULDERS, HIPS_TO_NECK = 0.5155, 0.6033  # metres
# No rig has the table's landmarks on the head and the feet. In metres, from the head's joint and the ankle:
HEAD_ABOVE_JOINT, FOOT_TOWARD_BALL = 0.05, 0.07

# Of a creature, in leg lengths.
TRUNK_RADIUS, MAX_LIMB_RADIUS, MIN_LIMB_RADIUS = 0.22, 0.1, 0.03
MAX_BONE_LENGTH = 1.5  # A longer link leads to a helper, such as an IK target.


def massive_bones(skeleton: Skeleton, character: Character) -> list[str]:
    """The bones that `fit_body` needs, besides the legs and all their ancestors."""
    if character.is_humanoid:
        head = [character.head] if character.head else []
        return [*(arm.end for arm in character.arms), *character.neck, *head]
    hips = pelvis_bone(skeleton, character.legs)
    return [skeleton.names[bone] for bone in skeleton.subtrees([hips])]


def fit_body(
    motion: Motion, soles: Sequence[Sole], character: Character, mass: float, metres: float
) -> MassModel:
    """Fits a person's or creature's segments of `mass` kg in all, in a world whose unit is `metres`."""
    if not mass > 0:
        raise ClipError(f"A body of {mass:g} kg needs no force: enter its Mass, in kilograms")
    some, skeleton = motion[:: len(motion) // MAX_POSES + 1], motion.skeleton
    pose, feet = forward_kinematics(some), track_feet(some, soles)
    if character.is_humanoid:
        tops = [character.head] if character.head else [arm.upper for arm in character.arms]
        top = pose.heads[:, [skeleton.index(bone) for bone in tops]].mean(axis=1)
        frame = int(length(top - feet.pelvis).argmax())
        balls = {foot.leg: foot.ball[frame] for foot in feet.each}
        segments = _person(skeleton, pose.heads[frame], character, [balls[leg] for leg in character.legs])
    else:
        frame = len(some) // 2
        segments = _creature(skeleton, pose.heads[frame], [sole.leg for sole in soles], feet.leg_length)
    names, masses, centres, spreads = zip(*segments, strict=True)
    bones = [skeleton.index(name) for name in names]
    to_bones = np.linalg.pinv(pose.axes[frame, bones])  # A limb may be hidden by a scale of zero.
    offsets = np.einsum("sij,sj->si", to_bones, centres - pose.heads[frame, bones])
    kilograms = mass * np.array(masses) / sum(masses)
    return MassModel(names, kilograms, offsets, to_bones @ np.array(spreads), metres)


def _person(
    skeleton: Skeleton, heads: Floats, character: Character, balls: Sequence[Floats]
) -> list[Segment]:
    """De Leva's segments, from `heads` (bones, 3) and each leg's ball (3,), with the back straight."""
    segments = _trunk_and_head(skeleton, heads, character)
    for arm in character.arms:
        shoulder, elbow, wrist = heads[arm.joints(skeleton)]
        knuckles = wrist + (wrist - elbow) * HAND.length / FOREARM.length
        ends = pairwise([shoulder, elbow, wrist, knuckles])
        segments += map(_long_part, arm.bones, (UPPER_ARM, FOREARM, HAND), ends)
    for leg, ball in zip(character.legs, balls, strict=True):
        hip, knee, ankle = heads[leg.joints(skeleton)]
        toward = unit(ball - ankle) * length(knee - ankle) / SHIN.length
        heel = ankle + toward * (FOOT_TOWARD_BALL - FOOT.centre * FOOT.length)
        spans = (hip, knee), (knee, ankle), (heel, heel + toward * FOOT.length)
        segments += map(_long_part, leg.bones, (THIGH, SHIN, FOOT), spans)
    return segments


def _creature(skeleton: Skeleton, heads: Floats, legs: Sequence[Limb], size: float) -> list[Segment]:
    """Segments of uniform density: a sphere at the hips, and a cylinder from each joint to the next.

    Those that join two pairs of legs are the trunk. The others get thinner toward the ends of their chains.
    """
    uppers = [skeleton.index(leg.upper) for leg in legs]
    hips = pelvis_bone(skeleton, legs)
    radius = TRUNK_RADIUS * size
    segments = [Segment(skeleton.names[hips], 4 / 3 * radius**3, heads[hips], np.eye(3) * radius / 5**0.5)]
    ancestries, beyond = [skeleton.ancestry(upper) for upper in uppers], np.zeros(len(skeleton))
    for bone in reversed(skeleton.subtrees([hips])[1:]):
        parent = skeleton.parents[bone]
        link = heads[bone] - heads[parent]
        if (long := float(length(link))) > MAX_BONE_LENGTH * size:
            continue
        beyond[parent] = max(beyond[parent], beyond[bone] + long)
        is_trunk = sum(bone in ancestry for ancestry in ancestries) > 1
        tapered = np.interp(beyond[bone] + long / 2, (0, size), (MIN_LIMB_RADIUS, MAX_LIMB_RADIUS))
        radius = size * (TRUNK_RADIUS if is_trunk else float(tapered))
        if long > 0:
            spread = rotations.shortest_arc_matrix(UP, link) * (radius / 2, radius / 2, long / 12**0.5)
            segments.append(Segment(skeleton.names[parent], radius**2 * long, heads[bone] - link / 2, spread))
    return segments


def _trunk_and_head(skeleton: Skeleton, heads: Floats, character: Character) -> list[Segment]:
    """The pelvis, belly, chest and head, along the line from the hips to the shoulders."""
    pairs = character.legs, character.arms
    hips, shoulders = (heads[[skeleton.index(limb.upper) for limb in pair]] for pair in pairs)
    base, chord = hips.mean(axis=0), shoulders.mean(axis=0) - hips.mean(axis=0)
    metre = chord / HIPS_TO_SHOULDERS
    axes = rotations.aligning(UP, np.array([0.0, 1, 0]), chord, hips[0] - hips[1]) * length(metre)
    trunk = (character.pelvis, *character.spine)
    levels = (heads[[skeleton.index(bone) for bone in trunk]] - base) @ metre / (metre @ metre)
    segments, top = [], 0.0
    for row in (PELVIS, BELLY, CHEST):
        top += row.length
        level = top - row.centre * row.length
        bone = trunk[max(np.flatnonzero(levels < level), default=0)]
        segments.append(Segment(bone, row.mass, base + level * metre, axes * row.length * _deviations(row)))
    if character.head:
        centre = heads[skeleton.index(character.head)] + HEAD_ABOVE_JOINT * metre
    else:
        centre = base + (HIPS_TO_NECK + (1 - HEAD.centre) * HEAD.length) * metre
    bone = character.head or (*trunk, *character.neck)[-1]
    return [*segments, Segment(bone, HEAD.mass, centre, axes * HEAD.length * _deviations(HEAD))]


def _long_part(bone: str, row: SegmentShares, ends: tuple[Floats, Floats]) -> Segment:
    """A limb's segment between two points. It is axially symmetric, since a rig does not say how it faces."""
    start, along = ends[0], ends[1] - ends[0]
    forward, sideways, lengthwise = _deviations(row)
    across = np.hypot(forward, sideways) / 2**0.5
    spread = rotations.shortest_arc_matrix(UP, along) * length(along) * (across, across, lengthwise)
    return Segment(bone, row.mass, start + row.centre * along, spread)


def _deviations(row: SegmentShares) -> Floats:
    """The mass's standard deviations (3,). A squared radius of gyration sums the other two variances."""
    squares = np.square(row.radii)
    return np.asarray(np.sqrt(squares.sum() / 2 - squares))
