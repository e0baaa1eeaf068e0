"""Finds legs by the shape and motion of a skeleton whose names say nothing."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..animation import Limb, Motion, Pose, Skeleton, forward_kinematics
from ..maths.vectors import TINY, UP, Floats, cross, dot, length, reject, unit

MAX_CHAIN_BONES = 24  # Counted from the leaf. The search is cubic in this; no leg has half as many.
CROOKEDNESS_PENALTY = 3.0
LIKE_LENGTHS = 0.8  # The least ratio of one leg's length to the other's.


class _Chain(NamedTuple):
    hip: int
    knee: int
    ankle: int
    size: float  # About half the limb's length.


def legs_by_shape(motion: Motion) -> tuple[Limb, ...]:
    """The lowest pair of limbs of similar length that hang below the trunk, left first, or nothing.

    A few dozen poses from all over a clip are enough. The rest pose need not stand.
    """
    skeleton, pose = motion.skeleton, forward_kinematics(motion)
    leaves = sorted(set(range(len(skeleton))) - set(skeleton.parents))
    # Bones with most of the body as descendants are roots and trunk, however like a thigh they look.
    in_limbs = {bone for bone in range(len(skeleton)) if 2 * len(skeleton.subtrees([bone])) < len(skeleton)}
    branches = ([bone for bone in skeleton.ancestry(leaf) if bone in in_limbs] for leaf in leaves)
    chains = {chain for bones in branches if (chain := _best_chain(bones[-MAX_CHAIN_BONES:], skeleton, pose))}
    largest = max((chain.size for chain in chains), default=0)
    long = [chain for chain in sorted(chains) if chain.size > largest / 3]
    hanging = [chain for chain in long if _hangs(chain, skeleton, in_limbs, pose)]
    pairs = [pair for pair in combinations(hanging, 2) if _are_a_pair(*pair, skeleton)]
    if not pairs:
        return ()
    pair = min(pairs, key=lambda pair: sum(np.median(pose.heads[:, chain.ankle, 2]) for chain in pair))
    legs = [(*chain[:3], *toe_by_shape(skeleton, chain.ankle)) for chain in pair]
    left, right = ([skeleton.names[bone] for bone in leg] for leg in legs)
    if not _first_is_left(legs, pose):
        left, right = right, left
    return Limb("Left", *left), Limb("Right", *right)


def _best_chain(bones: list[int], skeleton: Skeleton, pose: Pose) -> _Chain | None:
    """The three joints of a bone chain that best make two long, straight, rigid segments."""
    segments = combinations(range(len(bones)), 2)
    sizes = {(a, b): _segment_size(bones[a : b + 1], skeleton, pose) for a, b in segments}
    chains = [
        _Chain(bones[hip], bones[knee], bones[ankle], 0.9 * min(both) + 0.1 * max(both))
        for hip, knee, ankle in combinations(range(len(bones)), 3)
        if min(both := (sizes[hip, knee], sizes[knee, ankle])) > 0.4 * max(*both, 0)
    ]
    largest = max((chain.size for chain in chains), default=0)
    # Of coincident joints, the last is the one that the next segment is fixed to.
    return max((chain for chain in chains if chain.size > 0.9999 * largest), default=None)


def _segment_size(bones: list[int], skeleton: Skeleton, pose: Pose) -> float:
    """The distance between the first and last heads, less a penalty for bending or stretching."""
    lengths = length(pose.heads[:, bones[-1]] - pose.heads[:, bones[0]])
    # Twist bones are in line in any pose. A pointed foot may be so in a whole clip, but not at rest.
    worst = max(crookedness(pose.heads[:, bones]), crookedness(skeleton.rest_heads[None, bones]))
    return float(lengths.mean() - CROOKEDNESS_PENALTY * (worst * lengths.mean() + lengths.std()))


def crookedness(joints: Floats) -> float:
    """How far joints (frames, joints, 3) deviate from the line between their ends, over its length."""
    offsets = joints - joints[:, :1]
    off_line = length(reject(offsets, unit(offsets[:, -1:]))).max(axis=1)
    return float(off_line.mean() / max(length(offsets[:, -1]).mean(), TINY))


def _hangs(chain: _Chain, skeleton: Skeleton, in_limbs: set[int], pose: Pose) -> bool:
    """Whether the chain reaches well below its ancestors in the trunk, as an arm does not."""
    ancestors = [bone for bone in skeleton.ancestry(chain.hip) if bone not in in_limbs]
    drop = trunk_height(ancestors or [chain.hip], pose, 2 * chain.size) - pose.heads[:, chain.ankle, 2]
    return bool(np.percentile(drop, 80) > 0.8 * chain.size)


def trunk_height(ancestors: list[int], pose: Pose, leg_length: float) -> Floats:
    """The height (frames,) of the lowest trunk joint in a chain of `ancestors` from the root."""
    ancestry = pose.heads[:, ancestors]
    # A root on the floor is no part of the trunk, and is told by its long link to the next bone.
    long_links = np.flatnonzero(length(np.diff(ancestry, axis=1)).mean(axis=0) > 0.7 * leg_length)
    return np.asarray(ancestry[:, long_links[-1] + 1 if len(long_links) else 0 :, 2].min(axis=1))


def _are_a_pair(a: _Chain, b: _Chain, skeleton: Skeleton) -> bool:
    shared = skeleton.common_ancestors([a.ankle, b.ankle])
    alike = min(a.size, b.size) > LIKE_LENGTHS * max(a.size, b.size)
    return alike and bool(shared) and not {a.hip, b.hip}.intersection(shared)


def toe_by_shape(skeleton: Skeleton, foot: int) -> list[int]:
    """The first bone that starts well along the foot's longest branch, if there is one."""
    distances = length(skeleton.rest_heads - skeleton.rest_heads[foot])
    farthest = max(skeleton.subtrees([foot]), key=lambda bone: distances[bone])
    # Anything close to the ankle is a helper. The joint above gives the scale.
    minimum = max(0.5 * distances[farthest], 0.1 * distances[skeleton.parents[foot]], 1e-6)
    return [bone for bone in skeleton.ancestry(farthest) if bone > foot and distances[bone] > minimum][:1]


def _first_is_left(legs: list[tuple[int, ...]], pose: Pose) -> bool:
    """Whether the first leg is the left, given that toes point forward. So do knees, but not a bird's."""
    forward = np.zeros((len(pose.heads), 3))
    for leg in legs:
        hip, knee, ankle, *toe = np.moveaxis(pose.heads[:, leg], 1, 0)
        forward += reject(knee - hip + (4 * (toe[0] - ankle) if toe else 0), unit(ankle - hip))
    across = pose.heads[:, legs[0][0]] - pose.heads[:, legs[1][0]]
    return bool(dot(cross(across, UP), forward).sum() >= 0)
