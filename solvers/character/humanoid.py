"""Which bones of a skeleton play which part of a body."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..errors import RigError
from ..limb import Limb, check_limbs
from ..motion import Motion
from ..skeleton import Skeleton
from .creature import is_biped, is_person, standing_legs
from .leg_shape import legs_by_shape
from .names import arms_by_name, legs_by_name, role_of, side_of
from .upper_body import arms_by_shape, collar_by_shape, head_by_shape, hips_by_shape, toes_lead


@dataclass(frozen=True)
class Humanoid:
    """The roles of a body's bones. Pairs are left then right, and chains run from the hips outwards.

    `hips` carries all the others, and is the bone to translate. `spine` ends in the bone that carries
    both arms. In a 3ds Max Biped that may be the one called Neck, and its first may carry the legs.
    """

    hips: str
    spine: tuple[str, ...]
    neck: tuple[str, ...]
    head: str | None
    collars: tuple[str | None, str | None]
    arms: tuple[Limb, ...]
    legs: tuple[Limb, ...]


def find_legs(skeleton: Skeleton, some_poses: Callable[[], Motion]) -> tuple[Limb, ...]:
    """Legs named "Left" and "Right", then any others. Poses are asked for unless the names settle it."""
    if plain := plain_legs(skeleton):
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
            "choose their bones under Legs, in Blender's Surefoot sidebar"
        )
    return legs


def plain_legs(skeleton: Skeleton) -> tuple[Limb, ...]:
    """The two legs of a body whose names and rest pose leave no doubt, or nothing."""
    named = legs_by_name(skeleton)
    return named if named and is_biped(skeleton, named) else ()


def find_humanoid(skeleton: Skeleton, legs: Sequence[Limb]) -> Humanoid:
    """The body that stands on these legs, by its bones' names, or else by the shape of its rest pose."""
    legs = _left_then_right(skeleton, legs)
    arms = _find_arms(skeleton, legs)
    trunk = _find_trunk(skeleton, legs, arms)
    neck, head = _find_neck_and_head(skeleton, trunk, legs, arms)
    left_collar, right_collar = (_find_collar(skeleton, trunk[-1], arm) for arm in arms)
    hips, *spine = (skeleton.names[bone] for bone in trunk)
    return Humanoid(hips, tuple(spine), neck, head, (left_collar, right_collar), arms, legs)


def _left_then_right(skeleton: Skeleton, legs: Sequence[Limb]) -> tuple[Limb, ...]:
    pair = tuple(legs if len(legs) == 2 else (leg for leg in legs if leg.name in ("Left", "Right")))
    if len(pair) != 2:
        raise RigError("A left and a right leg are needed: choose their bones under Legs")
    check_limbs(skeleton, pair)
    sides = [side_of(leg.upper) for leg in pair]
    # A leg's own name counts least, because the first that a user adds is "Left" whatever its bones.
    if set(sides) == {"Left", "Right"}:
        in_order = sides[0] == "Left"
    elif (leading := toes_lead(skeleton, pair)) is not None:
        in_order = leading
    else:
        in_order = pair[0].name != "Right" and pair[1].name != "Left"
    return pair if in_order else pair[::-1]


def _find_arms(skeleton: Skeleton, legs: Sequence[Limb]) -> tuple[Limb, ...]:
    arms = arms_by_name(skeleton) or arms_by_shape(skeleton, legs)
    if not arms:
        raise RigError("No pair of arms was found: name their bones LeftArm, LeftForeArm, LeftHand and so on")
    check_limbs(skeleton, (*legs, *arms))
    return arms


def _find_trunk(skeleton: Skeleton, legs: Sequence[Limb], arms: Sequence[Limb]) -> list[int]:
    """The hips, then the spine."""
    carriers = skeleton.shared_lineage(skeleton.index(limb.upper) for limb in (*legs, *arms))
    if not carriers:
        raise RigError("No bone carries both the legs and the arms: parent them all to the hips")
    named = role_of(skeleton.names[carriers[-1]]) in ("hip", "pelvis")
    hips = carriers[-1] if named else hips_by_shape(skeleton, carriers, legs)
    return [
        bone for bone in skeleton.shared_lineage(skeleton.index(arm.upper) for arm in arms) if bone >= hips
    ]


def _find_neck_and_head(
    skeleton: Skeleton, trunk: list[int], legs: Sequence[Limb], arms: Sequence[Limb]
) -> tuple[tuple[str, ...], str | None]:
    limbs = [skeleton.lineage(skeleton.index(limb.upper)) for limb in (*legs, *arms)]
    taken = {bone for lineage in limbs for bone in (*lineage, *skeleton.carried_by(lineage[-1:]))}
    free = [bone for bone in skeleton.carried_by(trunk[:1]) if bone not in taken]
    named = [bone for bone in free if role_of(skeleton.names[bone]) == "head"]
    tops = [bone for bone in named if not side_of(skeleton.names[bone])]
    tops = tops or head_by_shape(skeleton, free, legs, arms)
    if not tops:
        return (), None
    chain = tuple(skeleton.names[bone] for bone in skeleton.lineage(tops[0]) if bone in free)
    return (chain, None) if role_of(chain[-1]) == "neck" else (chain[:-1], chain[-1])


def _find_collar(skeleton: Skeleton, chest: int, arm: Limb) -> str | None:
    chain = [bone for bone in skeleton.lineage(skeleton.index(arm.upper)) if bone > chest]
    named = [bone for bone in chain[:-1] if role_of(skeleton.names[bone]) in ("collar", "shoulder")]
    collars = named or collar_by_shape(skeleton, chain)
    return skeleton.names[collars[0]] if collars else None


def person_in(skeleton: Skeleton, legs: Sequence[Limb]) -> Humanoid | None:
    try:
        return find_humanoid(skeleton, legs) if len(legs) == 2 else None
    except RigError:
        return None
