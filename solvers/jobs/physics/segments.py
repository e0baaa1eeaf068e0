"""The body segments of a person and of any other creature, as masses in the world on one frame."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...animation.limb import Limb
from ...animation.skeleton import Skeleton
from ...character import Character
from ...character.pelvis import pelvis_bone
from ...maths import rotations
from ...maths.vectors import UP, Floats, length, unit


class Segment(NamedTuple):
    """A segment's `mass`, in any unit. `centre` (3,) and `spread` (3, 3) are as in `Body`, in world space."""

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
TRUNK_RADIUS, THICKEST_LIMB, THINNEST_LIMB = 0.22, 0.1, 0.03
LONGEST_BONE = 1.5  # A longer link leads to a helper, such as an IK target.


def person(skeleton: Skeleton, heads: Floats, roles: Character, balls: Sequence[Floats]) -> list[Segment]:
    """De Leva's segments, from `heads` (bones, 3) and each leg's ball (3,), with the back straight."""
    segments = _trunk_and_head(skeleton, heads, roles)
    for arm in roles.arms:
        shoulder, elbow, wrist = heads[arm.joints(skeleton)]
        knuckles = wrist + (wrist - elbow) * HAND.length / FOREARM.length
        ends = pairwise([shoulder, elbow, wrist, knuckles])
        segments += map(_long_part, arm.bones, (UPPER_ARM, FOREARM, HAND), ends)
    for leg, ball in zip(roles.legs, balls, strict=True):
        hip, knee, ankle = heads[leg.joints(skeleton)]
        toward = unit(ball - ankle) * length(knee - ankle) / SHIN.length
        heel = ankle + toward * (FOOT_TOWARD_BALL - FOOT.centre * FOOT.length)
        spans = (hip, knee), (knee, ankle), (heel, heel + toward * FOOT.length)
        segments += map(_long_part, leg.bones, (THIGH, SHIN, FOOT), spans)
    return segments


def creature(skeleton: Skeleton, heads: Floats, legs: Sequence[Limb], size: float) -> list[Segment]:
    """Segments of uniform density: a sphere at the hips, and a cylinder from each joint to the next.

    Those that join two pairs of legs are the trunk. The others get thinner toward the ends of their chains.
    """
    uppers = [skeleton.index(leg.upper) for leg in legs]
    hips = pelvis_bone(skeleton, legs)
    radius = TRUNK_RADIUS * size
    segments = [Segment(skeleton.names[hips], 4 / 3 * radius**3, heads[hips], np.eye(3) * radius / 5**0.5)]
    lineages, beyond = [skeleton.ancestry(upper) for upper in uppers], np.zeros(len(skeleton))
    for bone in reversed(skeleton.subtrees([hips])[1:]):
        parent = skeleton.parents[bone]
        link = heads[bone] - heads[parent]
        if (long := float(length(link))) > LONGEST_BONE * size:
            continue
        beyond[parent] = max(beyond[parent], beyond[bone] + long)
        is_trunk = sum(bone in ancestry for ancestry in lineages) > 1
        tapered = np.interp(beyond[bone] + long / 2, (0, size), (THINNEST_LIMB, THICKEST_LIMB))
        radius = size * (TRUNK_RADIUS if is_trunk else float(tapered))
        if long > 0:
            spread = rotations.shortest_arc_matrix(UP, link) * (radius / 2, radius / 2, long / 12**0.5)
            segments.append(Segment(skeleton.names[parent], radius**2 * long, heads[bone] - link / 2, spread))
    return segments


def _trunk_and_head(skeleton: Skeleton, heads: Floats, roles: Character) -> list[Segment]:
    hips, shoulders = (heads[[skeleton.index(it.upper) for it in pair]] for pair in (roles.legs, roles.arms))
    base, chord = hips.mean(axis=0), shoulders.mean(axis=0) - hips.mean(axis=0)
    metre = chord / HIPS_TO_SHOULDERS
    axes = rotations.aligning(UP, np.array([0.0, 1, 0]), chord, hips[0] - hips[1]) * length(metre)
    trunk = (roles.pelvis, *roles.spine)
    levels = (heads[[skeleton.index(bone) for bone in trunk]] - base) @ metre / (metre @ metre)
    segments, top = [], 0.0
    for row in (PELVIS, BELLY, CHEST):
        top += row.length
        level = top - row.centre * row.length
        bone = trunk[max(np.flatnonzero(levels < level), default=0)]
        segments.append(Segment(bone, row.mass, base + level * metre, axes * row.length * _deviations(row)))
    if roles.head:
        centre = heads[skeleton.index(roles.head)] + HEAD_ABOVE_JOINT * metre
    else:
        centre = base + (HIPS_TO_NECK + (1 - HEAD.centre) * HEAD.length) * metre
    bone = roles.head or (*trunk, *roles.neck)[-1]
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
