"""Detects the legs of any body, whatever their number, shape and names: the limbs that it stands on."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ..animation import Limb, Motion, Pose, Skeleton, forward_kinematics
from ..maths.vectors import UP, Flags, Floats, cross, inverse, length, reject, transform, unit
from .chains import Chain, as_chain, paired_limbs
from .leg_shape import trunk_height
from .names import TIP, is_helper, is_of_leg, role_of, side_of

MIN_LEG = 0.4  # Of the longest.
MAX_FOOT_HEIGHT = 0.3  # Of a limb's highest joint. Both are over the lowest foot.
# In leg lengths: how high a body stands on many legs, at their knees if they sprawl, and on two.
SPRAWLING, UPRIGHT = 0.15, 0.4
STANDING = 25  # The percentage of the poses in which a foot is down, at the least.
SIGNS = {"Left": 1, "Right": -1, None: 0}
ELONGATED = 1.5  # How many times longer than wide a body is, if its hips alone show which way it lies.


def standing_legs(motion: Motion, named: Sequence[Limb], feet: Collection[int] = ()) -> tuple[Limb, ...]:
    """The limbs that reach the ground and hold the trunk off it, the hindmost pair first, or nothing.

    The rest pose is enough, or a few dozen poses from all over a clip. Of limbs that are `named`, the bones
    are kept. `feet` are bones that are known to end a limb.
    """
    skeleton, pose = motion.skeleton, forward_kinematics(motion)
    limbs = (as_chain(path, skeleton, pose, feet) for path in paired_limbs(skeleton))
    chains = [chain for chain in limbs if chain and _could_be_leg(chain, skeleton)]
    legs = _standing(chains, skeleton, pose, feet)
    # Arms that hang to the ground can dwarf the legs, and then the names must tell.
    called_legs = [it for it in chains if is_of_leg(skeleton.names[it.bones[0]])]
    if set(legs).isdisjoint(called_legs):
        legs = _standing(called_legs, skeleton, pose, feet) or legs
    if not legs:
        return ()
    return tuple(_as_named(leg, named, skeleton) for leg in _named_by_position(legs, skeleton, pose))


def _standing(chains: list[Chain], skeleton: Skeleton, pose: Pose, feet: Collection[int]) -> list[Chain]:
    """The chains that are on the ground, if they come in pairs and hold up the trunk."""
    # A foot with an IK target of its own is made for standing on, however the body rests.
    sure = [it.bones[2] in feet and role_of(skeleton.names[it.bones[2]]) == "foot" for it in chains]
    down = _grounded(chains, np.array(sure, bool))
    return down if down and len(down) % 2 == 0 and _hold_up_the_trunk(down, skeleton, pose) else []


def _could_be_leg(chain: Chain, skeleton: Skeleton) -> bool:
    """Whether a paired chain is neither a control nor a finger, which come in pairs too."""
    above = [skeleton.names[bone] for bone in skeleton.ancestry(chain.bones[0])]
    return not is_helper(above[-1]) and "hand" not in map(role_of, above)


def _grounded(chains: list[Chain], sure: Flags) -> list[Chain]:
    """The chains that reach about as low as the lowest, and are not much shorter than the others that do."""
    if not chains:
        return []
    feet = np.array([chain.points[:, 2:, 2].min(axis=1) for chain in chains])
    tops = np.array([chain.points[..., 2].max(axis=1) for chain in chains])
    ground = feet.min(axis=0)
    is_down = 100 * (feet - ground < MAX_FOOT_HEIGHT * (tops - ground)).mean(axis=1) >= STANDING
    is_down |= sure
    # A leg may be held up for a whole clip, while its twin stands.
    sizes = np.array([chain.size for chain in chains])
    if is_down.sum() % 2:
        is_down |= np.isclose(sizes[:, None], sizes[is_down], rtol=0.02).any(axis=1)
    is_down &= sizes > MIN_LEG * sizes[is_down].max(initial=0)
    # The controls that roll a foot are a long chain too, but one that stays on the ground.
    heights = (tops - ground).max(axis=1)
    is_down &= heights > MAX_FOOT_HEIGHT * heights[is_down].max(initial=0)
    return [chain for chain, down in zip(chains, is_down, strict=True) if down]


def _hold_up_the_trunk(chains: Sequence[Chain], skeleton: Skeleton, pose: Pose) -> bool:
    """Whether these limbs support the trunk. Two must be under it, unlike hanging arms; more may sprawl."""
    size, uppers = max(chain.size for chain in chains), [chain.bones[0] for chain in chains]
    ground = np.min([chain.points[:, 2:, 2].min(axis=1) for chain in chains], axis=0)
    if not (ancestors := skeleton.common_ancestors(uppers)):
        return False
    # Whatever else the body has, such as a wasp's abdomen, does not hang far below its feet.
    if np.median(ground - pose.heads[:, skeleton.subtrees(ancestors[-1:]), 2].min(axis=1)) > UPRIGHT * size:
        return False
    if len(chains) == 2:
        trunk, minimum = trunk_height(ancestors[1:] or ancestors, pose, size), UPRIGHT
    else:
        trunk, minimum = np.mean([chain.points[:, :2, 2].max(axis=1) for chain in chains], axis=0), SPRAWLING
    return bool(np.percentile(trunk - ground, STANDING) > minimum * size)


def _as_named(leg: Limb, named: Sequence[Limb], skeleton: Skeleton) -> Limb:
    """The leg with a `named` limb's bones, unless those stop short of the ground or put the foot higher."""

    def reaches(name: str, bone: str) -> bool:
        return skeleton.index(bone.removesuffix(TIP)) in skeleton.ancestry(skeleton.index(name))

    for limb in named:
        if limb.digit == leg.end or (reaches(limb.end, leg.end) and reaches(limb.bones[-1], leg.bones[-1])):
            return replace(limb, name=leg.name)
    return leg


def _named_by_position(chains: Sequence[Chain], skeleton: Skeleton, pose: Pose) -> list[Limb]:
    """The chains as limbs, named from the back: "Left", "Right", any "Middle Left" etc., then "Front"."""
    ancestor = (skeleton.common_ancestors(chain.bones[0] for chain in chains) or [0])[-1]
    into_body = inverse(pose.axes[:, ancestor])
    up = unit(transform(into_body, UP).mean(axis=0))

    def level(vectors: Floats) -> Floats:
        """(3,): the mean of (poses, 3) in the body's own axes, seen from above."""
        return reject(transform(into_body, vectors).mean(axis=0), up)

    middle = np.mean([chain.points[:, 0] for chain in chains], axis=0)
    hips, feet = (np.array([level(it.points[:, joint] - middle) for it in chains]) for joint in (0, -1))
    toes = sum(level(it.points[:, -1] - it.points[:, -2]) for it in chains if it.points.shape[1] > 3)
    steps = np.diff(middle, axis=0, append=middle[-1:])
    # Animals go forwards, their toes point that way, and most rigs are modelled facing -Y.
    modelled = reject(skeleton.rest_inverses[ancestor] @ (0, -1, 0), up) * length(hips).max()
    hint = len(steps) * level(steps) + toes / len(chains) + 0.01 * modelled

    positions = hips + 0.5 * (feet - feet.mean(axis=0))
    named_sides = np.array([SIGNS[side_of(skeleton.names[chain.bones[0]])] for chain in chains])
    are_sides_named = named_sides.all() and not named_sides.sum()
    forward = cross(named_sides @ positions, up) if are_sides_named else _along_the_body(hips, up, hint)
    lefts = named_sides > 0 if are_sides_named else positions @ cross(up, forward) > 0
    order, ranked = np.argsort(positions @ forward), []
    for side, own in (("Left", order[lefts[order]]), ("Right", order[~lefts[order]])):
        for rank, index in enumerate(own):
            ranked.append((rank, chains[index].as_limb(_name(side, rank, len(own)), skeleton)))
    return [leg for _, leg in sorted(ranked, key=lambda pair: pair[0])]


def _along_the_body(hips: Floats, up: Floats, hint: Floats) -> Floats:
    """(3,): the body's axis, if its hips (legs, 3) show one, in the direction of the `hint`."""
    _, spreads, axes = np.linalg.svd(hips)
    if len(hips) == 2:
        axis = cross(axes[0], up)
    else:
        axis = axes[0] if spreads[0] > ELONGATED * spreads[1] else unit(hint)
    return np.asarray(axis if axis @ hint >= 0 else -axis)


def _name(side: str, rank: int, count: int) -> str:
    if rank == 0:
        return side
    if rank == count - 1:
        return f"Front {side}"
    return f"Middle {side}" if count == 3 else f"Middle {side} {rank}"
