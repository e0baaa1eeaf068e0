"""Detects the arms, collars and head from the rest pose's proportions, in any orientation.

In a T-pose every joint from the collar to the fingers is in line, so it takes proportions to tell
them apart. Sizes are fractions of the stature: the length of a leg plus the trunk, up to the shoulders.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import dist, log
from typing import NamedTuple

import numpy as np

from ..animation import Limb, Skeleton, rest_joints, rest_length
from ..maths.vectors import TINY, cross, dot, length, unit
from .leg_shape import LIKE_LENGTHS, crookedness
from .names import ARM_NAMES


class _Proportion(NamedTuple):
    """A log-normal prior on a body proportion. A value's `cost` is its squared z-score."""

    usual: float
    spread: float  # Of its logarithm.

    def cost(self, value: float) -> float:
        return (log(max(value, TINY) / self.usual) / self.spread) ** 2


ARM_LENGTH = _Proportion(0.39, 0.25)
SHOULDER_WIDTH = _Proportion(0.13, 0.35)  # From the middle of the body.
TRUNK_LENGTH = _Proportion(0.36, 0.3)
FOREARM_TO_UPPER_ARM = _Proportion(0.85, 0.25)
USUAL_CROOKEDNESS = 0.05  # Of the twist bones along a segment.
FORK_COST = 3.0  # Fingers fork at the wrist, and nothing does half way along a segment.
MAX_COST = 12.0

HEAD_HEIGHT = 0.125  # Of the head's joint, above the shoulders.
HEAD_FORK_BONUS = 0.04  # Eyes and jaws fork at the head.
MAX_HEAD_DISTANCE = 0.17  # From its usual position.
SAME_POSITION = 1e-4


class _Arm(NamedTuple):
    cost: float
    joints: tuple[int, int, int]
    size: float


def toes_lead(skeleton: Skeleton, legs: Sequence[Limb]) -> bool | None:
    """Whether the toes point forward if the first leg is the left one, or None if they do not show."""
    hips, _, ankles = rest_joints(skeleton, legs)
    up = (hips - ankles).mean(axis=0)
    forward = unit(cross(hips[0] - hips[1], up))
    toes = skeleton.rest_heads[[skeleton.index(leg.bones[-1]) for leg in legs]]
    lead = dot(toes - ankles, forward).mean()
    return bool(lead > 0) if abs(lead) > 0.02 * length(up) else None


def arms_by_shape(skeleton: Skeleton, legs: Sequence[Limb]) -> tuple[Limb, ...]:
    """The chain on each side that is most like an arm, left first, or nothing unless they are a pair."""
    if not rest_length(skeleton, legs):  # Some files have no bind pose, and so all bones rest at one point.
        return ()
    found = [min(_possible_arms(skeleton, legs, side), key=_rank, default=None) for side in (1, -1)]
    arms = [arm for arm in found if arm]
    sizes = [arm.size for arm in arms]
    if len(arms) < 2 or min(sizes) < LIKE_LENGTHS * max(sizes):
        return ()
    return tuple(
        Limb(name, *(skeleton.names[bone] for bone in arm.joints))
        for name, arm in zip(ARM_NAMES.values(), arms, strict=True)
    )


def _rank(arm: _Arm) -> tuple[float, int, int, int]:
    """The sort key of candidate arms. Of coincident joints, a long bone is the last, and a hand the first."""
    shoulder, elbow, wrist = arm.joints
    return round(arm.cost, 3), -shoulder, -elbow, wrist


def _possible_arms(skeleton: Skeleton, legs: Sequence[Limb], side: int) -> Iterator[_Arm]:
    hips, _, ankles = rest_joints(skeleton, legs)
    leg = rest_length(skeleton, legs)
    offsets = skeleton.rest_heads - hips.mean(axis=0)
    widths = (side * dot(offsets, unit(hips[0] - hips[1]))).tolist()
    heights = dot(offsets, unit((hips - ankles).mean(axis=0))).tolist()
    heads, forks = skeleton.rest_heads.tolist(), _forks(skeleton)
    in_legs = set(skeleton.subtrees(skeleton.index(limb.upper) for limb in legs))

    for shoulder in set(range(len(skeleton))) - in_legs:
        stature = leg + max(heights[shoulder], 0)
        misplaced = SHOULDER_WIDTH.cost(widths[shoulder] / stature)
        misplaced += TRUNK_LENGTH.cost(heights[shoulder] / stature)
        if misplaced > MAX_COST:
            continue
        for wrist in skeleton.subtrees([shoulder]):
            chain = [bone for bone in skeleton.ancestry(wrist) if bone >= shoulder]
            for index, elbow in enumerate(chain[1:-1], 1):
                upper, lower = dist(heads[shoulder], heads[elbow]), dist(heads[elbow], heads[wrist])
                cost = misplaced + ARM_LENGTH.cost((upper + lower) / stature)
                cost += FOREARM_TO_UPPER_ARM.cost(lower / max(upper, TINY))
                cost += FORK_COST * len(forks.intersection(chain[1:-1]) - {elbow})
                if cost > MAX_COST:
                    continue
                for segment in (chain[: index + 1], chain[index:]):
                    cost += (crookedness(skeleton.rest_heads[None, segment]) / USUAL_CROOKEDNESS) ** 2
                if cost <= MAX_COST:
                    yield _Arm(cost - FORK_COST * (wrist in forks), (shoulder, elbow, wrist), upper + lower)


def collar_by_shape(skeleton: Skeleton, chain: list[int]) -> list[int]:
    """The bone that spans most of a chain from the chest to an upper arm, if there is one before that."""
    spans = length(np.diff(skeleton.rest_heads[chain], axis=0))
    return [chain[int(spans.argmax())]] if len(spans) else []


def head_by_shape(
    skeleton: Skeleton, free: list[int], legs: Sequence[Limb], arms: Sequence[Limb]
) -> list[int]:
    """The bone among `free` that starts at a head's usual position, as a list of at most one."""
    heads, forks = skeleton.rest_heads, _forks(skeleton)
    hips, shoulders = (rest_joints(skeleton, limbs)[0].mean(axis=0) for limbs in (legs, arms))
    trunk = shoulders - hips
    stature = rest_length(skeleton, legs) + length(trunk)
    distances = length((heads - shoulders) / stature - HEAD_HEIGHT * unit(trunk))
    near = [bone for bone in free if distances[bone] < MAX_HEAD_DISTANCE]
    if not near:
        return []
    best = min(near, key=lambda bone: distances[bone] - HEAD_FORK_BONUS * (bone in forks))
    # The root of a face may start where the head does.
    above = [bone for bone in skeleton.ancestry(best) if bone in near]
    return [bone for bone in above if length(heads[bone] - heads[best]) < SAME_POSITION * stature][:1]


def _forks(skeleton: Skeleton) -> set[int]:
    return {bone for bone, children in Counter(skeleton.parents).items() if children > 1}
