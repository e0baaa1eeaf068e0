"""Transfers the pose between T-posed figures, bone by bone.

`Turns` maps each bone to its global rotation (frames, 4) relative to the T-pose.
"""

from collections.abc import Collection, Iterable, Sequence
from functools import cache
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from ...animation.kinematics import forward_kinematics, rotation_of
from ...animation.limb import Limb
from ...animation.motion import Motion
from ...character.roles import FINGERS, ROLES, SIDES
from ...character.t_pose import ELBOW, KNEE, Hinge
from ...ik.two_bone import hinge_axis
from ...maths import rotations
from ...maths.vectors import Floats, compose, cross, length, transform, unit
from .figure import TPoseFigure
from .twist import BARE_FOREARM, twist_angle, twist_shares

Turns: TypeAlias = dict[int, Floats]


class SourcePoses:
    """The source's motion, as each bone's global rotation relative to the T-pose."""

    def __init__(self, figure: TPoseFigure, motion: Motion) -> None:
        self.figure, self.pose = figure, forward_kinematics(motion)
        self.turn = cache(self._turn)

    def _turn(self, bone: int) -> Floats:
        rest = self.figure.skeleton.rest_axes[bone]
        return rotation_of(compose(self.pose.axes[:, bone], rest.T))


def transfer(source: SourcePoses, target: TPoseFigure, unstretch: Floats, taken: Collection[int]) -> Turns:
    """Returns the target's rotations from the T-pose, except for twist bones `taken` by constraints.

    `unstretch` (3, 3) undoes an uneven scale of the target in the world.
    """
    turns = _spine(source, target)
    turns |= _neck(source, target, turns[max(turns)])
    parts = ("Collar", "Hand", "Foot", "Toe")
    turns |= _copied(source, target, (f"{side} {part}" for side in SIDES for part in parts))
    for leg in target.body.legs:  # Toes that the source lacks must still be bent clear of the floor.
        turns.setdefault(target.skeleton.index(leg.bones[-1]), turns[target.skeleton.index(leg.end)])
    for kind, hinge in (("legs", KNEE), ("arms", ELBOW)):
        for theirs_limb, limb in zip(
            getattr(source.figure.body, kind), getattr(target.body, kind), strict=True
        ):
            segments = _segments(source, theirs_limb, hinge, unstretch)
            turns |= _twisted(target, limb, segments, turns, hinge is ELBOW, taken)
    for finger in FINGERS:
        turns |= _finger(source, target, finger)
    users_roles = set(target.roles).intersection(source.figure.roles).difference(ROLES)
    return turns | _copied(source, target, users_roles)


def _copied(source: SourcePoses, target: TPoseFigure, roles: Iterable[str]) -> Turns:
    """The source's rotations, unchanged, for those of the roles that both figures have."""
    pairs = ((source.figure.bone(role), target.bone(role)) for role in roles)
    return {own: source.turn(theirs) for theirs, own in pairs if theirs is not None and own is not None}


def _spine(source: SourcePoses, target: TPoseFigure) -> Turns:
    """Gives each spine bone the source's rotation at the same relative height, so all share the bend."""
    figure = source.figure
    # A pelvis that is also the start of the spine bends with that.
    pelvis = [bone for bone in figure.pelvis if figure.skeleton.names[bone] not in figure.body.spine][-1]
    turns = [source.turn(bone) for bone in (pelvis, *figure.spine)]
    positions, wanted = (_middles(it.spine_places()) for it in (figure, target))
    wanted[-1] = 1
    spine = {
        bone: _along(turns, positions, position)
        for bone, position in zip(target.spine, wanted[1:], strict=True)
    }
    return dict.fromkeys(target.pelvis, turns[0]) | spine


def _neck(source: SourcePoses, target: TPoseFigure, chest: Floats) -> Turns:
    if not (source.figure.body.head and target.body.head):
        return {}
    theirs, own = (
        [it.skeleton.index(name) for name in (*it.body.neck, it.body.head) if name]
        for it in (source.figure, target)
    )
    positions, wanted = _neck_positions(source.figure, theirs), _neck_positions(target, own)
    turns = [chest, *map(source.turn, theirs)]
    return {
        bone: _along(turns, np.insert(positions, 0, 0), position)
        for bone, position in zip(own, wanted, strict=True)
    }


def _neck_positions(figure: TPoseFigure, bones: list[int]) -> Floats:
    """The middle of each bone of the neck, from 0 to 1, and then 1 for the head."""
    ends = np.cumsum([0, *length(np.diff(figure.skeleton.rest_heads[bones], axis=0))])
    return np.append(_middles(ends / max(ends[-1], 1e-12)), 1)


def _middles(ends: Floats) -> Floats:
    return np.asarray((ends[1:] + ends[:-1]) / 2)


def _along(turns: Sequence[Floats], positions: Floats, position: float) -> Floats:
    index, share = divmod(float(np.interp(position, positions, range(len(positions)))), 1)
    return rotations.slerp(turns[int(index)], turns[int(index) + 1], share) if share else turns[int(index)]


def _segments(source: SourcePoses, limb: Limb, hinge: Hinge, unstretch: Floats) -> tuple[Floats, Floats]:
    """The rotations of a limb's two segments, which point as the source's do and meet in a hinge."""
    skeleton = source.figure.skeleton
    joints = limb.joints(skeleton)
    straight = unit(skeleton.rest_heads[joints[1]] - skeleton.rest_heads[joints[0]])
    upper, lower = (unit(source.pose.heads[:, b] - source.pose.heads[:, a]) for a, b in pairwise(joints))
    parent_rotation, rest_axis = source.turn(skeleton.parents[joints[1]]), cross(straight, hinge.bends_to)
    inside = (rotations.rotate(rotations.conjugate(parent_rotation), it) for it in (upper, lower))
    axis = rotations.rotate(parent_rotation, hinge_axis(next(inside), next(inside), rest_axis))
    upper, lower = transform(unstretch, upper), transform(unstretch, lower)
    turn = rotations.from_matrix(rotations.aligning(straight, rest_axis, upper, axis))
    return turn, rotations.multiply(rotations.between(upper, lower), turn)


def _twisted(
    target: TPoseFigure,
    limb: Limb,
    segments: tuple[Floats, Floats],
    turns: Turns,
    is_arm: bool,
    taken: Collection[int],
) -> Turns:
    """The rotations of all bones along a limb, sharing out the twist from its parent and its end effector."""
    skeleton, (upper, lower) = target.skeleton, segments
    hip, knee, ankle = limb.joints(skeleton)
    axis = unit(skeleton.rest_heads[knee] - skeleton.rest_heads[hip])
    parent_rotation = turns[max(turns.keys() & skeleton.ancestry(hip))]
    above, below = (
        twist_shares(skeleton, *ends, ends[0] == hip, taken) for ends in ((hip, knee), (knee, ankle))
    )
    if is_arm and len(below) == 1:
        below[knee] = BARE_FOREARM

    def shared(turn: Floats, angle: Floats, share: float) -> Floats:
        return rotations.multiply(turn, rotations.from_axis_angle(axis, share * angle)) if share else turn

    at_hip, at_ankle = twist_angle(parent_rotation, upper, axis), twist_angle(lower, turns[ankle], axis)
    return {bone: shared(upper, at_hip, share - 1) for bone, share in above.items()} | {
        bone: shared(lower, at_ankle, share) for bone, share in below.items()
    }


def _finger(source: SourcePoses, target: TPoseFigure, roles: Sequence[str]) -> Turns:
    """The rotations that aim each finger bone as the source's, however the two hands are curled at rest."""
    pairs = [(source.figure.bone(role), target.bone(role)) for role in roles]
    bones = [(theirs, own) for theirs, own in pairs if theirs is not None and own is not None]
    turns, alike = {}, rotations.IDENTITY
    for (theirs, own), following in zip(bones, [*bones[1:], None], strict=False):
        if following:  # No joint shows where the last bone points.
            wanted = np.diff(source.figure.skeleton.rest_heads[[theirs, following[0]]], axis=0)[0]
            rest = np.diff(target.skeleton.rest_heads[[own, following[1]]], axis=0)[0]
            alike = rotations.between(rest, wanted) if rest.any() and wanted.any() else alike
        turns[own] = rotations.multiply(source.turn(theirs), alike)
    return turns
