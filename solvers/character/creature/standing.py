"""Finds which chains carry the body."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...kinematics import Pose, forward_kinematics
from ...limb import Limb
from ...motion import Motion
from ...skeleton import Skeleton
from ..leg_shape import trunk_height
from ..names import is_helper
from .chains import Chain, as_chain, branches
from .sides import named_by_place

LIKE_SIZES = 0.88  # The least ratio of a segment's length to that of its twin.
SHORTEST_LEG = 0.4  # Of the longest.
# In leg lengths: how far above the lowest foot another comes down, and how far below the trunk they are.
OFF_THE_GROUND, SPRAWLING, UPRIGHT = 0.25, 0.1, 0.4
STANDING = 25  # The percentage of the poses in which a foot is down, at the least.


def standing_legs(motion: Motion, named: Sequence[Limb]) -> tuple[Limb, ...]:
    """The limbs that reach the ground and hold the trunk off it, the hindmost pair first, or nothing.

    A few dozen poses from all over a clip are enough. Of limbs that are `named`, the bones are kept.
    """
    skeleton, pose = motion.skeleton, forward_kinematics(motion)
    rest = forward_kinematics(replace(Motion.at_rest(skeleton, 1, 1), placement=motion.placement[:1]))
    paths = branches(skeleton)
    in_clip, at_rest = (_carrying(paths, skeleton, poses) for poses in (pose, rest))
    # An animal may rear or lie down for a whole clip, and has its legs all the same.
    if len(at_rest) > max(len(in_clip), 2) and at_rest.keys() >= in_clip.keys():
        pose, in_clip = rest, at_rest
    legs = named_by_place(list(in_clip.values()), skeleton, pose) if in_clip else []
    return tuple(_as_named(leg, named, skeleton) for leg in legs)


def _carrying(paths: list[list[int]], skeleton: Skeleton, pose: Pose) -> dict[int, Chain]:
    """By the first bones of their branches."""
    chains = {path[0]: chain for path in paths if (chain := as_chain(path, skeleton, pose))}
    chains = _with_twins(
        {top: it for top, it in chains.items() if not is_helper(skeleton.names[it.bones[0]])}
    )
    if not chains:
        return {}
    heights = np.array([chain.points[:, 2:, 2].min(axis=1) for chain in chains.values()])
    gaps = np.percentile(heights - heights.min(axis=0), STANDING, axis=1)
    down = {
        top: it for (top, it), gap in zip(chains.items(), gaps, strict=True) if gap < OFF_THE_GROUND * it.size
    }
    longest = max((chain.size for chain in down.values()), default=0)
    down = _with_twins({top: chain for top, chain in down.items() if chain.size > SHORTEST_LEG * longest})
    if not down:
        return {}
    # Two legs must be under the body to balance it, as hanging arms are not. More may sprawl.
    if len(down) == 2:
        trunk, least = trunk_height(skeleton.shared_lineage(down) or list(down), pose, longest), UPRIGHT
    else:
        trunk, least = np.mean([chain.points[:, 0, 2] for chain in down.values()], axis=0), SPRAWLING
    return down if np.percentile(trunk - heights.min(axis=0), STANDING) > least * longest else {}


def _with_twins(chains: dict[int, Chain]) -> dict[int, Chain]:
    """A tail or a trunk may touch the ground too, but there is nothing else like it."""

    def are_alike(a: Chain, b: Chain) -> bool:
        pairs = zip(a.segments[:3], b.segments[:3], strict=False)
        return a is not b and all(min(pair) > LIKE_SIZES * max(pair) for pair in pairs)

    return {
        top: chain for top, chain in chains.items() if any(are_alike(chain, it) for it in chains.values())
    }


def _as_named(leg: Limb, named: Sequence[Limb], skeleton: Skeleton) -> Limb:
    """The names are believed, unless they stop short of the ground."""
    last = skeleton.index(leg.bones[-1])
    same = (it for it in named if last in skeleton.lineage(skeleton.index(it.bones[-1])))
    return replace(next(same, leg), name=leg.name)
