"""Chooses the bones that least-squares IK may rotate in a clip, and gives each its axes and joint limits."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ..animation import Limb, Motion, Skeleton, forward_kinematics, rotation_of
from ..character.joint_limits import LimitModel, Range
from ..errors import RigError
from ..maths import rotations
from ..maths.vectors import Floats, angle_between, cross, determinant, dot, length, reject, unit
from .clip_tree import ClipTree
from .tree import WORLD, JointTree
from .two_bone import hinge_axis

ROOT = Range(np.full(3, -np.inf), np.full(3, np.inf), np.radians([8, 8, 10]))
HINGE = Range(np.radians([3, 0, 0]), np.radians([150, 0, 0]), np.radians([60, 0, 0]))
# Of a joint that no anatomy describes: how far it may go beyond what the clip shows. Y is along the bone.
ALLOWANCE = np.radians([35, 15, 35])
LIMB_SPREAD, TRUNK_SPREAD, FINGER_SPREAD = np.radians([[30, 12, 30], [12, 6, 12], [4, 2, 4]])
USUAL_PERCENTILES = (2, 98)  # Of a joint's angles in the clip. The rest may be glitches.
LEEWAY = np.radians(5)  # Beyond those, so that a joint does not work right at its limit.
MIN_HOCK = np.radians(15)  # A joint that is straighter than this along a limb is a twist bone's.
ANATOMY_WEIGHT = 70  # For `hinge_axis`: the anatomy's axis counts as much as a bend of 15 degrees.
X = np.array([1.0, 0.0, 0.0])


class _Joint(NamedTuple):
    """A joint's world axes and its rotation within them, both (frames, 4), and its range."""

    basis: Floats
    recorded: Floats
    range: Range


def clip_tree(motion: Motion, limit_model: LimitModel, held: Collection[str], leg_length: float) -> ClipTree:
    """The joint tree from the root to the `held` and steady bones. The motion shows their ranges."""
    skeleton, pose = motion.skeleton, forward_kinematics(motion)
    root = _root(skeleton, limit_model, held)
    ends = [skeleton.index(name) for name in (*held, *limit_model.steady) if name in skeleton.names]
    above = {bone for end in ends for bone in skeleton.ancestry(end)}
    # Dividing by the determinant also removes a mirror, which leaves a joint's local rotation the same.
    orientations = rotation_of(pose.axes / np.cbrt(determinant(pose.axes))[..., None, None])
    still = np.broadcast_to(rotations.IDENTITY, (len(motion), 4))
    found = {root: _Joint(still, still, ROOT)}
    limbs = [limb for limb in limit_model.limbs if limb.end in skeleton.names]
    hinges: dict[int, _Joint] = {}
    for limb in limbs:
        hinges |= _hinges(skeleton, pose.heads, orientations, limit_model, limb)
    for bone in skeleton.subtrees([root])[1:]:
        name = skeleton.names[bone]
        if bone not in above or name in limit_model.locked:
            continue
        if bone in hinges:
            found[bone] = hinges[bone]
        elif name in limit_model.ranges:
            found[bone] = _anatomical(skeleton, orientations, limit_model, bone)
        elif (spread := _spread(skeleton, limit_model, limbs, bone)) is not None:
            found[bone] = _as_shown(skeleton, orientations, bone, spread)
    return _gathered(motion, limit_model, found, leg_length)


def _root(skeleton: Skeleton, limit_model: LimitModel, held: Collection[str]) -> int:
    """The root joint: the lowest movable common ancestor of the hips and the held bones."""
    shared = skeleton.common_ancestors(map(skeleton.index, [*held, *filter(None, [limit_model.hips])]))
    movable = [bone for bone in shared if not skeleton.inheritance[bone].connected]
    if not movable:
        raise RigError("No bone carries both the legs and the pinned bones: parent them all to the hips")
    return movable[-1]


def _spread(skeleton: Skeleton, limit_model: LimitModel, limbs: Sequence[Limb], bone: int) -> Floats | None:
    """The spread (3,) of a bone that has no range and is no hinge. None if it is to stay rigid."""
    name, ancestry = skeleton.names[bone], skeleton.ancestry(bone)
    if name in limit_model.frame:
        return ROOT.spread if name == limit_model.hips else None
    for limb in limbs:
        if name in limb.bones:
            return np.asarray(LIMB_SPREAD)
        if skeleton.index(limb.end) in ancestry:
            return np.asarray(FINGER_SPREAD)
        if skeleton.index(limb.upper) in ancestry:
            return None
    return np.asarray(TRUNK_SPREAD)


def _anatomical(skeleton: Skeleton, orientations: Floats, limit_model: LimitModel, bone: int) -> _Joint:
    """A joint with the anatomy's range, whose angles are measured from the T-pose."""

    def from_t_pose(bone: int) -> Floats:
        t_pose = limit_model.t_pose[skeleton.names[bone]]
        return rotations.multiply(orientations[:, bone], rotations.from_matrix(t_pose.T))

    basis = from_t_pose(skeleton.parents[bone])
    recorded = rotations.difference(basis, from_t_pose(bone))
    return _Joint(basis, recorded, _widened(limit_model.ranges[skeleton.names[bone]], recorded))


def _as_shown(skeleton: Skeleton, orientations: Floats, bone: int, spread: Floats) -> _Joint:
    """A joint whose limits are what the clip shows plus an allowance, about its mean pose."""
    parent = orientations[:, skeleton.parents[bone]]
    local = rotations.difference(parent, orientations[:, bone])
    mean = unit(rotations.continuous(local).mean(axis=0))
    recorded = rotations.difference(mean, local)
    lowest, highest, _ = _widened(Range(np.zeros(3), np.zeros(3), spread), recorded)
    allowed = Range(lowest - ALLOWANCE, highest + ALLOWANCE, spread)
    return _Joint(rotations.multiply(parent, mean), recorded, allowed)


def _widened(usual: Range, recorded: Floats) -> Range:
    """The range widened to the recorded angles: the performer reached them, and a rig's rest may be off."""
    low, high = np.percentile(rotations.to_rotation_vector(recorded), USUAL_PERCENTILES, axis=0)
    lowest, highest = np.minimum(usual.lowest, low - LEEWAY), np.maximum(usual.highest, high + LEEWAY)
    return Range(lowest, highest, usual.spread)


def _hinges(
    skeleton: Skeleton, heads: Floats, orientations: Floats, limit_model: LimitModel, limb: Limb
) -> dict[int, _Joint]:
    """A limb's hinge joints by bone: its knee and an animal's hock. Each rotates about X, from straight."""
    upper, lower, end = limb.joints(skeleton)
    chain = [upper, lower]
    for bone in (it for it in skeleton.ancestry(end)[:-1] if it > lower and not limit_model.ranges):
        before, after = heads[:, bone] - heads[:, chain[-1]], heads[:, end] - heads[:, bone]
        has_length = min(length(before).min(), length(after).min()) > 0.05 * length(before + after).max()
        chain += [bone] * bool(has_length and angle_between(before, after).mean() > MIN_HOCK)
    hinges = {}
    for above, bone, below in zip(chain, chain[1:], [*chain[2:], end], strict=False):
        parent = orientations[:, skeleton.parents[bone]]
        thigh = rotations.rotate(rotations.conjugate(parent), heads[:, bone] - heads[:, above])
        shin = rotations.rotate(rotations.conjugate(parent), heads[:, below] - heads[:, bone])
        axis = unit(hinge_axis(thigh, shin, _hint(skeleton, limit_model, limb, bone)).mean(axis=0))
        thigh, shin = reject(thigh, axis), reject(shin, axis)
        bend = np.arctan2(dot(cross(thigh, shin), axis), dot(thigh, shin))
        basis = rotations.multiply(parent, rotations.between(X, axis))
        hinges[bone] = _Joint(basis, rotations.from_axis_angle(X, bend), HINGE)
    return hinges


def _hint(skeleton: Skeleton, limit_model: LimitModel, limb: Limb, bone: int) -> Floats:
    """(3,), in its parent's axes: the fallback axis for a hinge that the clip hardly bends."""
    name, parent = skeleton.names[bone], skeleton.parents[bone]
    if name in limit_model.ranges:
        lowest, highest, _ = limit_model.ranges[name]
        t_pose = limit_model.t_pose[skeleton.names[parent]]
        return np.asarray(ANATOMY_WEIGHT * unit(lowest + highest) @ t_pose)
    upper, _, end = limb.joints(skeleton)
    toes, heads = skeleton.rest_axes[end, :, 1], skeleton.rest_heads
    axis = cross(toes, unit(heads[end] - heads[upper])) + 1e-3 * skeleton.rest_axes[bone, :, 0]
    return np.asarray(unit(axis) @ skeleton.rest_axes[parent])


def _gathered(
    motion: Motion, limit_model: LimitModel, found: dict[int, _Joint], leg_length: float
) -> ClipTree:
    skeleton, heads = motion.skeleton, forward_kinematics(motion).heads / leg_length
    bones, joints = list(found), np.full(len(skeleton), WORLD)
    for joint, bone in enumerate(bones):
        joints[skeleton.subtrees([bone])] = joint
    bases, orientations, ranges = zip(*found.values(), strict=True)
    recorded, (lowest, highest, spreads) = np.stack(orientations, axis=1), np.swapaxes(ranges, 0, 1)
    return ClipTree(
        motion,
        leg_length,
        JointTree((WORLD, *(int(joints[skeleton.parents[bone]]) for bone in bones[1:])), spreads > 0),
        tuple(bones),
        joints,
        np.array([skeleton.names[bone] in limit_model.spine for bone in bones]),
        heads[:, bones[0]],
        heads[:, bones] - heads[:, bones[:1]],
        np.stack(bases, axis=1),
        recorded * np.copysign(1, recorded[..., :1]),
        np.broadcast_to(lowest, (len(heads), *lowest.shape)),
        np.broadcast_to(highest, (len(heads), *highest.shape)),
        spreads,
    )
