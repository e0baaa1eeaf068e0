"""Transfers global rotations from one humanoid to another, bone by bone, and shares out the limbs' twist."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from ...animation import Limb, Motion, Skeleton, forward_kinematics, rotation_of
from ...character.names import is_helper, is_twist
from ...character.roles import FINGERS, ROLES, SIDES
from ...character.t_pose import ELBOW, KNEE, Hinge
from ...ik.two_bone import hinge_axis
from ...maths import rotations, signals
from ...maths.vectors import Floats, compose, cross, dot, length, reject, transform, unit
from .t_pose import TPose

# Bone -> its global rotation (frames, 4), relative to the T-pose.
GlobalRotations: TypeAlias = dict[int, Floats]

COPIED_ROLES = [f"{side} {part}" for side in SIDES for part in ("Collar", "Hand", "Foot", "Toe")]
OFF_THE_LINE, NAMED_OFF_THE_LINE = 0.02, 0.2  # Shares of the segment's length.
BARE_FOREARM = 0.5  # With no twist bone, the wrist and the elbow share the creasing.
# A twist this near to a whole number of turns is surely that many, and a turn unwinds over about this long.
SURE_TWIST, UNWINDING_SECONDS = np.radians(100), 0.3


class _SourcePoses:
    """The source's motion, as each bone's global rotation relative to the T-pose."""

    def __init__(self, t_pose: TPose, motion: Motion) -> None:
        self.t_pose, self.pose = t_pose, forward_kinematics(motion)
        self.rotation = cache(self._rotation)

    def _rotation(self, bone: int) -> Floats:
        rest = self.t_pose.skeleton.rest_axes[bone]
        return rotation_of(compose(self.pose.axes[:, bone], rest.T))


def transfer_rotations(
    motion: Motion, source_t_pose: TPose, target: TPose, unstretch: Floats, taken: Collection[int]
) -> GlobalRotations:
    """Returns the rotations that pose the target as in the motion, but none for twist bones that are `taken`.

    `unstretch` (3, 3) undoes an uneven scale of the target in the world.
    """
    source = _SourcePoses(source_t_pose, motion)
    result = _spine(source, target)
    result |= _neck(source, target, chest=result[max(result)])
    result |= _copied(source, target, COPIED_ROLES)
    for leg in target.body.legs:  # Toes that the source lacks must still be bent clear of the floor.
        result.setdefault(target.skeleton.index(leg.bones[-1]), result[target.skeleton.index(leg.end)])
    limbs = ((*it.body.legs, *it.body.arms) for it in (source_t_pose, target))
    for source_limb, limb, hinge in zip(*limbs, (KNEE, KNEE, ELBOW, ELBOW), strict=True):
        segments = _segments(source, source_limb, hinge, unstretch)
        result |= _limb_with_twist(target, limb, segments, result, hinge is ELBOW, taken, motion.rate)
    for finger in FINGERS:
        result |= _finger(source, target, finger)
    users_roles = set(target.roles).intersection(source_t_pose.roles).difference(ROLES)
    return result | _copied(source, target, users_roles)


def _shared_bones(source: _SourcePoses, target: TPose, roles: Iterable[str]) -> list[tuple[int, int]]:
    """The source's and the target's bone, for each of the roles that both have."""
    shared = (role for role in roles if role in source.t_pose.roles and role in target.roles)
    return [(source.t_pose.bone(role), target.bone(role)) for role in shared]


def _copied(source: _SourcePoses, target: TPose, roles: Iterable[str]) -> GlobalRotations:
    """The source's rotations, unchanged, for these roles."""
    return {own: source.rotation(theirs) for theirs, own in _shared_bones(source, target, roles)}


def _spine(source: _SourcePoses, target: TPose) -> GlobalRotations:
    """Gives each spine bone the source's rotation at the same relative height, so all share the bend."""
    t_pose = source.t_pose
    # A pelvis that is also the start of the spine bends with that.
    pelvis = [bone for bone in t_pose.pelvis if t_pose.skeleton.names[bone] not in t_pose.body.spine][-1]
    chain = [source.rotation(bone) for bone in (pelvis, *t_pose.spine)]
    positions, wanted = (signals.between_frames(it.spine_positions()) for it in (t_pose, target))
    wanted[-1] = 1
    spine = (along_chain(chain, positions, position) for position in wanted[1:])
    return dict.fromkeys(target.pelvis, chain[0]) | dict(zip(target.spine, spine, strict=True))


def _neck(source: _SourcePoses, target: TPose, chest: Floats) -> GlobalRotations:
    """Gives each neck bone the source's rotation at the same relative position, and the head the head's."""
    if not (source.t_pose.body.head and target.body.head):
        return {}
    theirs, positions = _neck_and_head(source.t_pose)
    own, wanted = _neck_and_head(target)
    chain, positions = [chest, *map(source.rotation, theirs)], np.insert(positions, 0, 0)
    return {bone: along_chain(chain, positions, at) for bone, at in zip(own, wanted, strict=True)}


def _neck_and_head(t_pose: TPose) -> tuple[list[int], Floats]:
    """The neck's bones and the head, and their positions: each neck bone's middle from 0 to 1, then 1."""
    bones = [t_pose.skeleton.index(name) for name in (*t_pose.body.neck, t_pose.body.head) if name]
    ends = np.cumsum([0, *length(np.diff(t_pose.skeleton.rest_heads[bones], axis=0))])
    return bones, np.append(signals.between_frames(ends / max(ends[-1], 1e-12)), 1)


def along_chain(chain: Sequence[Floats], positions: Floats, position: float) -> Floats:
    """The rotation at a `position` along a `chain` of rotations (frames, 4) that lie at `positions`."""
    index, share = divmod(float(np.interp(position, positions, range(len(positions)))), 1)
    return rotations.slerp(chain[int(index)], chain[int(index) + 1], share) if share else chain[int(index)]


def _segments(source: _SourcePoses, limb: Limb, hinge: Hinge, unstretch: Floats) -> tuple[Floats, Floats]:
    """The rotations of a limb's two segments, which point as the source's do and meet in a hinge."""
    skeleton = source.t_pose.skeleton
    joints = limb.joints(skeleton)
    straight = unit(skeleton.rest_heads[joints[1]] - skeleton.rest_heads[joints[0]])
    upper, lower = (unit(source.pose.heads[:, b] - source.pose.heads[:, a]) for a, b in pairwise(joints))
    parent_rotation, rest_axis = source.rotation(skeleton.parents[joints[1]]), cross(straight, hinge.bends_to)
    thigh, shin = (rotations.rotate(rotations.conjugate(parent_rotation), it) for it in (upper, lower))
    axis = rotations.rotate(parent_rotation, hinge_axis(thigh, shin, rest_axis))
    upper, lower = transform(unstretch, upper), transform(unstretch, lower)
    rotation = rotations.from_matrix(rotations.aligning(straight, rest_axis, upper, axis))
    return rotation, rotations.multiply(rotations.between(upper, lower), rotation)


def _limb_with_twist(
    target: TPose,
    limb: Limb,
    segments: tuple[Floats, Floats],
    known: GlobalRotations,
    is_arm: bool,
    taken: Collection[int],
    rate: float,
) -> GlobalRotations:
    """The rotations of all bones along a limb, sharing out the twist from its parent and its end effector."""
    skeleton, (upper, lower) = target.skeleton, segments
    hip, knee, ankle = limb.joints(skeleton)
    axis = unit(skeleton.rest_heads[knee] - skeleton.rest_heads[hip])
    parent_rotation = known[max(known.keys() & skeleton.ancestry(hip))]
    above = _twist_shares(skeleton, hip, knee, taken, ends_in_hinge=True)
    below = _twist_shares(skeleton, knee, ankle, taken, ends_in_hinge=False)
    if is_arm and len(below) == 1:
        below[knee] = BARE_FOREARM

    def twisted(segment: Floats, angle: Floats, share: float) -> Floats:
        if not share:
            return segment
        return rotations.multiply(segment, rotations.from_axis_angle(axis, share * angle))

    at_hip = _twist_angle(parent_rotation, upper, axis, rate)
    at_ankle = _twist_angle(lower, known[ankle], axis, rate)
    result = {bone: twisted(upper, at_hip, share - 1) for bone, share in above.items()}
    return result | {bone: twisted(lower, at_ankle, share) for bone, share in below.items()}


def _finger(source: _SourcePoses, target: TPose, roles: Sequence[str]) -> GlobalRotations:
    """The rotations that aim each finger bone as the source's, however the two hands are curled at rest."""
    bones, result, alike = _shared_bones(source, target, roles), {}, rotations.IDENTITY
    for (theirs, own), following in zip(bones, [*bones[1:], None], strict=False):
        if following:  # No joint shows where the last bone points.
            wanted = np.diff(source.t_pose.skeleton.rest_heads[[theirs, following[0]]], axis=0)[0]
            rest = np.diff(target.skeleton.rest_heads[[own, following[1]]], axis=0)[0]
            alike = rotations.between(rest, wanted) if rest.any() and wanted.any() else alike
        result[own] = rotations.multiply(source.rotation(theirs), alike)
    return result


def _twist_shares(
    skeleton: Skeleton, start: int, end: int, taken: Collection[int], ends_in_hinge: bool
) -> dict[int, float]:
    """Maps each bone not `taken` to its share of a segment's twist, from 0 at `start` to 1 at `end`."""
    positions = _positions_along(skeleton, start, end)
    chain = [bone for bone in skeleton.ancestry(end)[:-1] if bone >= start]
    beside = {bone: position for bone, position in positions.items() if bone not in (*chain, *taken)}
    if ends_in_hinge:  # The parent of the elbow or knee must have all of it.
        return beside | dict(zip(chain[::-1], np.linspace(1, 0, len(chain)).tolist(), strict=True))
    # A twist bone that starts at the elbow covers the whole forearm.
    beside = {bone: position if position > 0.1 else BARE_FOREARM for bone, position in beside.items()}
    return {start: 0.0} | beside | {bone: positions.get(bone, 0.5) for bone in chain[1:]}


def _twist_angle(before: Floats, after: Floats, axis: Floats, rate: float) -> Floats:
    """(frames,): the twist from one rotation (frames, 4) to another, about an `axis` (3,) of the T-pose.

    It goes on past 180°, where a share of it would otherwise jump. A whole turn is unwound slowly.
    """
    relative = rotations.difference(before, after)
    cosine, sine = relative[:, 0], dot(relative[:, 1:], axis)
    angle = 2 * np.arctan2(sine * np.copysign(1, cosine), np.abs(cosine))
    sure, unwrapped = np.flatnonzero(np.abs(angle) <= max(SURE_TWIST, np.abs(angle).min())), np.unwrap(angle)
    turns = np.interp(range(len(angle)), sure, (unwrapped - angle)[sure])
    return np.asarray(
        unwrapped - (signals.smooth(turns, UNWINDING_SECONDS * rate) if np.ptp(turns) > 1 else turns)
    )


def _positions_along(skeleton: Skeleton, start: int, end: int) -> dict[int, float]:
    """How far along the segment each bone that could be a twist bone starts."""
    offsets = skeleton.rest_heads - skeleton.rest_heads[start]
    size, direction = length(offsets[end]), unit(offsets[end])
    positions, strays = dot(offsets, direction) / size, length(reject(offsets, direction)) / size

    def could_twist(bone: int) -> bool:
        name = skeleton.names[bone]
        if is_twist(name):
            return bool(strays[bone] < NAMED_OFF_THE_LINE)
        return bool(strays[bone] < OFF_THE_LINE and 0.1 < positions[bone] < 0.9) and not is_helper(name)

    bones = set(skeleton.subtrees([start])[1:]).difference(skeleton.subtrees([end]))
    return {bone: float(np.clip(positions[bone], 0, 1)) for bone in sorted(bones) if could_twist(bone)}
