"""Finds a skeleton's left-right symmetry, and mirrors motions on it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, spatial

from ..animation import Limb, Motion, Pose, Skeleton, forward_kinematics, posed, rotation_of
from ..errors import RigError
from ..maths import rotations
from ..maths.vectors import UP, Floats, compose, length, to_plane, transform, unit
from .names import side_of

ACROSS_X, IN_PLANE_X = np.diag([-1.0, 1.0, 1.0]), np.diag([-1.0, 1.0, 1.0, 1.0])
MAX_ASYMMETRY = 0.08  # Leg lengths between a joint's mirror image and its twin.
MOSTLY = 0.9  # The share of its bones that must be symmetric, unless a caller asks for another.
SYMMETRIC_SHARES = MOSTLY, 0.75  # Of the bones. The second leaves room for a spare chain on one side.
NAME_WEIGHT = 1e-3  # Of the rig's size: enough to break a tie between positions.


@dataclass(frozen=True, eq=False)
class Symmetry:
    """Each bone's mirror twin, or None, and `flips` (bones, 3, 3), from its local axes to its twin's."""

    twins: tuple[int | None, ...]
    flips: Floats


def find_symmetry(
    skeleton: Skeleton, pose: Pose, pair: Sequence[Limb], share: float = MOSTLY
) -> Symmetry | None:
    """Finds the symmetry of one pose about a pair of limbs. None unless a `share` of the bones is symmetric.

    Twins are matched by position, so names matter only where several bones coincide.
    """
    heads, axes = pose.heads[0], rotations.to_matrix(rotation_of(pose.axes[0]))
    joints = heads[[limb.joints(skeleton) for limb in pair[:2]]]
    across, middle = unit(joints[0, 0] - joints[1, 0]), joints[:, 0].mean(axis=0)
    reflection = np.eye(3) - 2 * np.outer(across, across)
    images = middle + (heads - middle) @ reflection
    twins = _twins(skeleton, heads, images)
    errors = [length(images[bone] - heads[twin]) for bone, twin in enumerate(twins) if twin is not None]
    legs_match = twins[skeleton.index(pair[0].end)] == skeleton.index(pair[1].end)
    leg_length = length(np.diff(joints[0], axis=0)).sum()
    if not legs_match or np.quantile(errors, share) > MAX_ASYMMETRY * leg_length:
        return None
    sources = [bone if twin is None else twin for bone, twin in enumerate(twins)]
    return Symmetry(twins, axes[sources].swapaxes(1, 2) @ reflection @ axes)


def symmetry_of(motion: Motion, pair: Sequence[Limb], remedy: str) -> Symmetry:
    """The symmetry of the rest pose or else the mean pose, for as many bones as possible. Raises if none."""
    skeleton = motion.skeleton
    for share in SYMMETRIC_SHARES:
        at_rest = find_symmetry(skeleton, rest_pose(skeleton), pair, share)
        if symmetry := at_rest or find_symmetry(skeleton, mean_pose(motion, pair), pair, share):
            return symmetry
    raise RigError(f"Neither the rest pose nor the motion is symmetric: {remedy}")


def rest_pose(skeleton: Skeleton) -> Pose:
    return Pose(skeleton.rest_heads[None], skeleton.rest_axes[None])


def mean_pose(motion: Motion, pair: Sequence[Limb]) -> Pose:
    """The mean pose with position and yaw removed. A gait's is symmetric, where a rest pose may not be."""
    pose = forward_kinematics(motion)
    left, right = (pose.heads[:, motion.skeleton.index(limb.upper)] for limb in pair[:2])
    back = rotations.axis_angle_matrix(UP, -np.angle(to_plane(left - right)))[:, None]
    heads, axes = transform(back, pose.heads - left[:, None]), compose(back, pose.axes)
    return Pose(heads.mean(axis=0, keepdims=True), axes.mean(axis=0, keepdims=True))


def mirrored(
    motion: Motion,
    symmetry: Symmetry,
    mirror: Floats = IN_PLANE_X,
    onto: Motion | None = None,
    translated: Iterable[int] = (),
) -> Motion:
    """Reflects a motion by a world-space `mirror` (4, 4), by default in the plane X = 0.

    Bones with twins are rotated, and the roots and the `translated` bones move too. All other channels, and
    the placement, are those of `onto`, by default the motion's own.
    """
    pose, parents, across = forward_kinematics(motion), motion.skeleton.parents, mirror[:3, :3]
    moved = {*translated, *(bone for bone, parent in enumerate(parents) if parent < 0)}
    heads, axes = {}, {}
    for bone, twin in enumerate(symmetry.twins):
        if twin is not None:
            axes[bone] = compose(across, pose.axes[:, twin], symmetry.flips[bone])
            if bone in moved:
                heads[bone] = transform(across, pose.heads[:, twin]) + mirror[:3, 3]
    return posed(onto or motion, heads, axes)


def _twins(skeleton: Skeleton, heads: Floats, images: Floats) -> tuple[int | None, ...]:
    """Matches each bone with a child of its parent's twin, by the centroids of their subtrees."""
    count = len(skeleton)
    subtrees = np.array([np.isin(np.arange(count), skeleton.subtrees([bone])) for bone in range(count)])
    weights = subtrees / subtrees.sum(axis=1, keepdims=True)
    # Squared distances would pair a chain that has no twin with a central one, to split its error.
    costs = spatial.distance.cdist(weights @ images, weights @ heads)
    costs += NAME_WEIGHT * np.ptp(heads, axis=0).max() * _name_costs(skeleton.names)
    twins, parents = {-1: -1}, np.array(skeleton.parents)
    for parent in range(-1, count):
        if parent in twins:
            own, other = np.flatnonzero(parents == parent), np.flatnonzero(parents == twins[parent])
            rows, columns = optimize.linear_sum_assignment(costs[np.ix_(own, other)])
            twins |= dict(zip(own[rows].tolist(), other[columns].tolist(), strict=True))
    return tuple(twins.get(bone) for bone in range(count))


def _name_costs(names: Sequence[str]) -> Floats:
    """The matching costs (bones, bones) of names: 0 for two that are named as twins, or else 1."""
    stems = np.array([re.sub("left|right|[lr]", "", name.lower()) for name in names])
    is_sided = np.array([side_of(name) is not None for name in names])
    return np.asarray((stems[:, None] != stems) | np.diag(is_sided), float)
