"""Finds a rig's legs: from its skeleton, and from its motion only where that is not enough."""

from collections.abc import Callable

from ..errors import RigError
from ..limb import Limb
from ..motion import Motion
from ..skeleton import Skeleton
from .creature import is_biped, is_person, standing_legs
from .leg_shape import legs_by_shape
from .names import arms_by_name, legs_by_name


def find_legs(skeleton: Skeleton, some_poses: Callable[[], Motion]) -> tuple[Limb, ...]:
    """Legs named "Left" and "Right", then any others. Poses are asked for unless the names settle it."""
    if plain := legs_at_rest(skeleton):
        return plain
    named, motion = legs_by_name(skeleton), some_poses()
    pair = named or legs_by_shape(motion)
    if pair and not named and is_biped(skeleton, pair):
        return pair
    legs = standing_legs(motion, (*named, *arms_by_name(skeleton)))
    crawls = len(legs) == 4 and any(is_person(skeleton, it[:2], it[2:]) for it in (legs, legs[::-1]))
    # Where both ways find the same two ankles, the one that knows people knows their toes better.
    agree = {leg.end for leg in legs} <= {leg.end for leg in pair}
    legs = pair if crawls or agree or (named and len(legs) == 2) else legs
    if not legs:
        raise RigError(
            "No legs were found, since no limbs reach the ground: "
            "choose their bones under Character, in Blender's Surefoot sidebar"
        )
    return legs


def legs_at_rest(skeleton: Skeleton) -> tuple[Limb, ...]:
    """The two legs of a body whose names and rest pose leave no doubt, or nothing."""
    named = legs_by_name(skeleton)
    return named if named and is_biped(skeleton, named) else ()
