"""Classifies a body as a biped or a person from its rest pose alone, whatever it does in a clip."""

from collections.abc import Sequence

import numpy as np

from ...animation.limb import Limb, rest_joints, rest_length
from ...animation.skeleton import Skeleton
from ...maths.vectors import angle_between, dot, length, reject, unit
from ..names import arms_by_name
from ..upper_body import arms_by_shape
from .chains import paired_limbs

MAX_STOOP = np.radians(40)  # From the line of the legs to that of the trunk.
APART = 0.6  # Leg lengths. Other feet are lower than this over a pair, and farther from it than a hem is.
LONGEST_PART = 0.75  # Leg lengths. A person's trunk and arms are about 0.6; a dog's are 0.9 and 0.8.


def is_biped(skeleton: Skeleton, legs: Sequence[Limb]) -> bool:
    """Whether these two legs are a person's, or nothing else has the joints and the length for a leg."""
    if arms := arms_by_name(skeleton):
        return is_person(skeleton, legs, arms)
    tops = {skeleton.index(leg.upper) for leg in legs}
    heads, size = skeleton.rest_heads, rest_length(skeleton, legs)
    others = (
        path
        for path in paired_limbs(skeleton)
        if len(path) > 2 and tops.isdisjoint(skeleton.subtrees(path[:1]))
    )
    ends = heads[[path[-1] for path in others if length(np.diff(heads[path], axis=0)).sum() > 0.4 * size]]
    if not len(ends):
        return True
    # Above its forelegs, a wolf's face has something like arms. But its hind paws are on the ground too.
    hips, _, ankles = rest_joints(skeleton, legs).mean(axis=1)
    up = unit(hips - ankles)
    stand_apart = (dot(ends - ankles, up) < APART * size) & (length(reject(ends - ankles, up)) > APART * size)
    arms = arms_by_shape(skeleton, legs) if np.count_nonzero(stand_apart) < 2 else ()
    return bool(arms) and is_person(skeleton, legs, arms)


def is_person(skeleton: Skeleton, legs: Sequence[Limb], arms: Sequence[Limb]) -> bool:
    """Whether the body rests upright or, as a rest pose may be degenerate, has a person's proportions."""
    hips, _, ankles = rest_joints(skeleton, legs).mean(axis=1)
    trunk, leg = rest_joints(skeleton, arms)[0].mean(axis=0) - hips, rest_length(skeleton, legs)
    # With its bones along one axis a dog seems to stand on its forelegs, but its root is at the other end.
    to_legs, to_arms = (
        skeleton.common_ancestors(skeleton.index(it.upper) for it in pair) for pair in (legs, arms)
    )
    is_upright = angle_between(trunk, hips - ankles) < MAX_STOOP and len(to_legs) <= len(to_arms) + 1
    return bool(is_upright or max(float(length(trunk)), rest_length(skeleton, arms)) < LONGEST_PART * leg)
