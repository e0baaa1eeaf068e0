"""Finds a rig's legs: from its skeleton, and from its motion only where that is not enough."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..animation import Limb, Motion, Skeleton, forward_kinematics, rest_joints, rest_length
from ..errors import RigError
from ..maths.rotations import shortest_arc_matrix
from ..maths.vectors import UP, Floats, angle_between, dot, length, reject, unit
from .caching import cached_by_bones
from .chains import paired_limbs
from .creature import MAX_FOOT_HEIGHT, standing_legs
from .grafts import grafts_of, on_skeleton, own_motion, own_skeleton, with_likely_feet
from .leg_shape import legs_by_shape
from .names import TIP, arms_by_name, is_of_leg, legs_by_name
from .upper_body import arms_by_shape

POSES_TO_FIND_LEGS = 48  # From all over a clip.
MAX_ALIGNMENT = 0.75  # The length of the sum of all bones, as a share of the sum of their lengths.
MODELLED_UPS = (0.0, 0.0, 1.0), (0.0, 1.0, 0.0), (0.0, -1.0, 0.0)  # Armature space, as importers leave it.
MAX_STOOP = np.radians(40)  # From the line of the legs to that of the trunk.
APART = 0.6  # Leg lengths. Other feet are lower than this over a pair, and farther from it than a hem is.
MAX_PART_LENGTH = 0.75  # Leg lengths. A person's trunk and arms are about 0.6; a dog's are 0.9 and 0.8.


def find_legs(skeleton: Skeleton, some_poses: Callable[[], Motion], up: Floats = UP) -> tuple[Limb, ...]:
    """Detects the legs: "Left" and "Right", then any others. Poses are read only if the skeleton fails.

    A leg may be a single chain only after `with_whole_legs`.
    """
    if legs := legs_at_rest(skeleton, up):
        return legs
    likely = with_likely_feet(own_skeleton(skeleton))
    if legs := _legs_in(on_skeleton(some_poses(), likely)) or _named_legs(likely):
        return legs
    parts = [bone for bone, name in enumerate(skeleton.names) if is_of_leg(name)]
    if parts and all(len(set(skeleton.ancestry(bone)).intersection(parts)) < 3 for bone in parts):
        raise RigError(
            "No legs with a knee were found, and only a leg that bends can hold a foot still: if "
            f'"{skeleton.names[parts[0]]}" has one, choose its bones under Character in the sidebar'
        )
    raise RigError(
        "No legs were found, since no limbs reach the ground: "
        "if it has any, choose their bones under Character, in Blender's Surefoot sidebar"
    )


def legs_at_rest(skeleton: Skeleton, up: Floats = UP) -> tuple[Limb, ...]:
    """The legs that the names and the rest pose give, which hold for every clip, or nothing.

    `up` (3,) is the world's up vector in armature space. If nothing stands that way, usual axes are tried.
    """
    return _legs_at_rest(own_skeleton(skeleton), tuple(up.round(3).tolist()))


@cached_by_bones
def _legs_at_rest(rig: Skeleton, up: tuple[float, ...]) -> tuple[Limb, ...]:
    if (named := legs_by_name(rig)) and (arms := arms_by_name(rig)) and _is_person(rig, named, arms):
        return named
    likely = with_likely_feet(rig)
    if (named := _named_legs(likely)) and _is_biped(likely, named):
        return named
    for axis in () if _is_collapsed(rig) else dict.fromkeys([up, *MODELLED_UPS]):
        placement = np.eye(4)
        placement[:3, :3] = shortest_arc_matrix(np.array(axis), UP)
        rest = replace(Motion.at_rest(likely, 1, 1), placement=placement[None])
        if (legs := _legs_in(rest)) and (axis == up or _was_modelled_so(rest, legs)):
            return legs
    return ()


def _is_collapsed(skeleton: Skeleton) -> bool:
    """Whether the bones lie along one axis, as in some captures, so that the rest pose is no pose."""
    bones = np.flatnonzero(np.array(skeleton.parents) >= 0)
    links = skeleton.rest_heads[bones] - skeleton.rest_heads[np.array(skeleton.parents)[bones]]
    return bool(length(links.sum(axis=0)) >= MAX_ALIGNMENT * length(links).sum())


def _was_modelled_so(rest: Motion, legs: tuple[Limb, ...]) -> bool:
    """Whether this up axis is plausible: the feet are at the origin's height, or the body has human arms.

    Legs alone are no evidence, since any two limbs point down along some axis.
    """
    skeleton = rest.skeleton
    lowest = forward_kinematics(rest).heads[0, [skeleton.index(leg.bones[-1]) for leg in legs], 2].min()
    is_on_origin = abs(lowest) < MAX_FOOT_HEIGHT * rest_length(skeleton, legs)
    return bool(is_on_origin or (len(legs) == 2 and arms_by_shape(skeleton, legs)))


def _legs_in(motion: Motion) -> tuple[Limb, ...]:
    """The limbs that support the body in the motion's poses, or nothing."""
    skeleton, named = motion.skeleton, _named_legs(motion.skeleton)
    moved = (skeleton.index(name) for name in grafts_of(skeleton) if not name.endswith(TIP))
    feet = [bone for bone in moved if len(skeleton.ancestry(bone)) > 2]  # The others are loose hips.
    legs = standing_legs(motion, (*named, *arms_by_name(skeleton)), feet)
    if len(legs) == 4:
        # A person on all fours has the legs at the root's end of the trunk.
        hind, fore = sorted((legs[:2], legs[2:]), key=lambda pair: _depth(skeleton, pair))
        if _is_person(skeleton, hind, fore):
            pair = named or legs_by_shape(own_motion(motion))
            legs = pair if {leg.upper for leg in pair} == {leg.upper for leg in hind} else legs
    elif len(legs) <= 2 and not (named or feet) and (pair := legs_by_shape(own_motion(motion))):
        # A person's proportions tell the joints better than the bends of a leg that may rest straight.
        rig = own_skeleton(skeleton)
        legs = pair if arms_by_shape(rig, pair) and _is_biped(rig, pair) else legs
    return _without_tip_toes(legs)


def _depth(skeleton: Skeleton, pair: Sequence[Limb]) -> int:
    """The number of common ancestors that a pair of limbs has."""
    return len(skeleton.common_ancestors(skeleton.index(leg.upper) for leg in pair))


def _named_legs(skeleton: Skeleton) -> tuple[Limb, ...]:
    return _without_tip_toes(legs_by_name(skeleton))


def _without_tip_toes(legs: tuple[Limb, ...]) -> tuple[Limb, ...]:
    """Drops toes that are only added tips. A leg with a foot needs none, since the foot has a tail."""
    return tuple(replace(leg, digit=None) if leg.digit == leg.end + TIP else leg for leg in legs)


def _is_biped(skeleton: Skeleton, legs: Sequence[Limb]) -> bool:
    """Whether these two legs are a person's, or nothing else has the joints and the length for a leg."""
    if arms := arms_by_name(skeleton):
        return _is_person(skeleton, legs, arms)
    tops = {skeleton.index(leg.upper) for leg in legs}
    heads, size = skeleton.rest_heads, rest_length(skeleton, legs)
    paths = (path for path in paired_limbs(skeleton) if len(path) > 2)
    others = (path for path in paths if tops.isdisjoint(skeleton.subtrees(path[:1])))
    ends = heads[[path[-1] for path in others if length(np.diff(heads[path], axis=0)).sum() > 0.4 * size]]
    if not len(ends):
        return True
    # Above its forelegs, a wolf's face has something like arms. But its hind paws are on the ground too.
    hips, _, ankles = rest_joints(skeleton, legs).mean(axis=1)
    up = unit(hips - ankles)
    stand_apart = (dot(ends - ankles, up) < APART * size) & (length(reject(ends - ankles, up)) > APART * size)
    arms = arms_by_shape(skeleton, legs) if np.count_nonzero(stand_apart) < 2 else ()
    return bool(arms) and _is_person(skeleton, legs, arms)


def _is_person(skeleton: Skeleton, legs: Sequence[Limb], arms: Sequence[Limb]) -> bool:
    """Whether the body rests upright or, as a rest pose may be degenerate, has a person's proportions."""
    hips, _, ankles = rest_joints(skeleton, legs).mean(axis=1)
    trunk, leg = rest_joints(skeleton, arms)[0].mean(axis=0) - hips, rest_length(skeleton, legs)
    # With its bones along one axis a dog seems to stand on its forelegs, but its root is at the other end.
    is_rooted_at_legs = _depth(skeleton, legs) <= _depth(skeleton, arms) + 1
    is_upright = angle_between(trunk, hips - ankles) < MAX_STOOP and is_rooted_at_legs
    return bool(is_upright or max(float(length(trunk)), rest_length(skeleton, arms)) < MAX_PART_LENGTH * leg)
