"""Assigns roles to a body's bones, given its legs: by their names, or else by the rest pose's shape."""

from collections.abc import Sequence

from ..animation import Limb, Skeleton, check_limbs
from ..errors import RigError
from .caching import cached_by_bones
from .hands import find_fingers
from .model import Character
from .names import arms_by_name, role_of, side_of
from .pelvis import find_pelvis, has_loose_trunk
from .roles import ARM, SIDES, character_with
from .upper_body import arms_by_shape, collar_by_shape, head_by_shape, toes_lead


def find_character(skeleton: Skeleton, legs: Sequence[Limb]) -> Character:
    """Detects the character with these legs: a humanoid if it has two and two arms, or else a creature."""
    return _character_on(skeleton, tuple(legs))


@cached_by_bones
def _character_on(skeleton: Skeleton, legs: tuple[Limb, ...]) -> Character:
    check_limbs(skeleton, legs)
    try:
        if len(legs) == 2:
            return find_humanoid(skeleton, legs)
    except RigError:
        pass
    return character_with(skeleton, legs, _creature_roles(skeleton, legs))


def find_humanoid(skeleton: Skeleton, legs: Sequence[Limb]) -> Character:
    """Detects the humanoid on the left and right of these legs. Raises an error naming any missing part."""
    legs = left_then_right(skeleton, legs)
    arms = _find_arms(skeleton, legs)
    trunk = _find_trunk(skeleton, legs, arms)
    pelvis, *spine = (skeleton.names[bone] for bone in trunk)
    # A 3ds Max Biped parents its collars to its neck.
    chest = next((name for name in reversed(spine) if role_of(name) != "neck"), None)
    roles = {"Hips": pelvis, "Chest": chest, "Head": _find_head(skeleton, trunk, legs, arms)}
    for side, arm in zip(SIDES, arms, strict=True):
        parts = {"Collar": _find_collar(skeleton, trunk[-1], arm), **dict(zip(ARM, arm.bones, strict=True))}
        for finger, bones in find_fingers(skeleton, arm).items():
            parts |= {f"{finger} {number + 1}": bone for number, bone in enumerate(bones)}
        roles |= {f"{side} {part}": bone for part, bone in parts.items()}
    return character_with(skeleton, legs, {role: bone for role, bone in roles.items() if bone})


def as_humanoid(skeleton: Skeleton, character: Character) -> Character:
    """The character if it is a humanoid, or else the humanoid on its hindmost legs. Raises if none."""
    return character if character.is_humanoid else find_humanoid(skeleton, character.legs)


def _creature_roles(skeleton: Skeleton, legs: Sequence[Limb]) -> dict[str, str]:
    """A creature's roles: the pelvis, the chest above the foremost legs, and a head that is named so."""
    in_legs = skeleton.subtrees(skeleton.index(leg.upper) for leg in legs)
    free = (name for bone, name in enumerate(skeleton.names) if bone not in in_legs and not side_of(name))
    heads = [name for name in free if role_of(name) == "head"][:1]
    # A head that shares no ancestor with the legs is a control, and no part of the trunk.
    heads = heads if find_pelvis(skeleton, legs, heads) is not None else []
    pelvis = find_pelvis(skeleton, legs, heads)
    if pelvis is None or has_loose_trunk(skeleton, legs):
        return {}
    chest = find_pelvis(skeleton, legs[-2:]) if len(legs) > 2 else None
    roles = {"Hips": skeleton.names[pelvis]}
    roles |= {"Chest": skeleton.names[chest]} if chest is not None and chest > pelvis else {}
    return roles | ({"Head": heads[0]} if heads and heads[0] not in roles.values() else {})


def left_then_right(skeleton: Skeleton, legs: Sequence[Limb]) -> tuple[Limb, ...]:
    """The two legs, or the hindmost pair of more, ordered left then right. They keep their own names."""
    pair = tuple(legs if len(legs) == 2 else (leg for leg in legs if leg.name in ("Left", "Right")))
    if len(pair) != 2:
        raise RigError("A left and a right leg are needed: choose their bones under Character")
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
    """The bones from the pelvis to the arms' lowest common ancestor."""
    hips = find_pelvis(skeleton, legs, [arm.upper for arm in arms])
    if hips is None:
        raise RigError("No bone carries both the legs and the arms: parent them all to a bone at the hips")
    ancestors = skeleton.common_ancestors(skeleton.index(arm.upper) for arm in arms)
    return [bone for bone in ancestors if bone >= hips]


def _find_head(
    skeleton: Skeleton, trunk: list[int], legs: Sequence[Limb], arms: Sequence[Limb]
) -> str | None:
    """The head bone, by name or else by shape. On a rig without one, that may be the end of the neck."""
    limbs = [skeleton.ancestry(skeleton.index(limb.upper)) for limb in (*legs, *arms)]
    taken = {bone for ancestry in limbs for bone in (*ancestry, *skeleton.subtrees(ancestry[-1:]))}
    free = [bone for bone in skeleton.subtrees(trunk[:1]) if bone not in taken]
    named = [bone for bone in free if role_of(skeleton.names[bone]) == "head"]
    tops = [bone for bone in named if not side_of(skeleton.names[bone])]
    tops = tops or head_by_shape(skeleton, free, legs, arms)
    return skeleton.names[tops[0]] if tops else None


def _find_collar(skeleton: Skeleton, chest: int, arm: Limb) -> str | None:
    chain = [bone for bone in skeleton.ancestry(skeleton.index(arm.upper)) if bone > chest]
    named = [bone for bone in chain[:-1] if role_of(skeleton.names[bone]) in ("collar", "shoulder")]
    collars = named or collar_by_shape(skeleton, chain)
    return skeleton.names[collars[0]] if collars else None
