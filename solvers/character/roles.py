"""Bone roles, as the user sees them, and building a validated `Character` from them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from ..animation import Limb, Skeleton, check_limbs
from ..animation.limb import overlap
from ..errors import RigError
from .grafts import with_whole_legs
from .hands import FINGER_BONES
from .model import Character, Roles
from .names import ARM_NAMES, FINGER_WORDS, role_of
from .pelvis import find_pelvis, has_loose_trunk

SIDES = tuple(ARM_NAMES)
ARM, LEG = ("Upper Arm", "Forearm", "Hand"), ("Thigh", "Shin", "Foot", "Toe")
FINGERS = tuple(
    tuple(f"{side} {finger} {number + 1}" for number in range(FINGER_BONES))
    for side in SIDES
    for finger in FINGER_WORDS
)
SIDED_ROLES = tuple(f"{side} {part}" for side in SIDES for part in ("Collar", *ARM, *LEG))
BODY_ROLES = ("Hips", "Chest", "Head", *SIDED_ROLES)
ROLES = (*BODY_ROLES, *(role for finger in FINGERS for role in finger))
NEEDED = ("Hips", *(f"{side} {part}" for side in SIDES for part in (*ARM, *LEG[:3])))
LEG_ROLES = tuple(f"{side} {part}" for side in SIDES for part in LEG)
UPPER_ROLES = tuple(role for role in ROLES if role not in LEG_ROLES)
REMEDY = "correct that under Character"


def character_with(skeleton: Skeleton, legs: Sequence[Limb], roles: Roles) -> Character:
    """Builds a character from legs and `UPPER_ROLES`, of which any may be missing. Raises if they clash."""
    roles = {role: bone for role, bone in roles.items() if role in UPPER_ROLES}
    check_bones(skeleton, roles, REMEDY)
    has_arms = all(f"{side} {part}" in roles for side in SIDES for part in ARM)
    arms = _arms(roles) if has_arms else ()
    arms = () if any(overlap(skeleton, arm, leg) for arm in arms for leg in legs) else arms
    check_limbs(skeleton, (*legs, *arms))
    if "Hips" not in roles:
        found = find_pelvis(skeleton, legs, [arm.upper for arm in arms])
        if found is None or has_loose_trunk(skeleton, legs):
            return Character(tuple(legs), arms=arms, roles=roles)
        roles["Hips"] = skeleton.names[found]
    pelvis = roles["Hips"]
    _check_chains(skeleton, roles, REMEDY)
    for leg in legs:
        _check_ancestor(skeleton, (pelvis, "Hips"), (leg.upper, f"{leg.name} Thigh"), REMEDY)

    girdle = skeleton.common_ancestors(skeleton.index(arm.upper) for arm in arms)[-1:] if arms else []
    chest = max([skeleton.index(roles.get("Chest", pelvis)), *girdle])
    spine = _between(skeleton, [pelvis], skeleton.names[chest])
    neck, head = _between(skeleton, [pelvis, *spine], roles.get("Head")), None
    if neck and role_of(neck[-1]) != "neck":
        neck, head = neck[:-1], neck[-1]
    legs = tuple(replace(leg, pelvis=pelvis) for leg in legs)
    return Character(legs, pelvis, spine, neck, head, _collars(roles), arms, roles)


def all_roles(character: Character) -> dict[str, str]:
    """Role -> bone, including the first pair of legs, in the order of `ROLES`: one side of a bone map."""
    roles = dict(character.roles)
    for side, leg in zip(SIDES, character.legs, strict=False):
        roles |= {f"{side} {part}": bone for part, bone in zip(LEG, leg.bones, strict=False)}
    return {role: roles[role] for role in ROLES if role in roles}


def with_sides_swapped(roles: Roles) -> dict[str, str]:
    others = dict(zip(SIDES, reversed(SIDES), strict=True))
    swapped = (" ".join(others.get(word, word) for word in role.split(" ")) for role in roles)
    return dict(zip(swapped, roles.values(), strict=True))


def humanoid_of(skeleton: Skeleton, roles: Roles) -> Character:
    """Builds a humanoid from one side of a bone map, with the spine ending at Chest. Raises if incomplete."""
    remedy = "correct that under Character, or under Bone Map"
    check_bones(skeleton, roles, remedy)
    if missing := [role for role in NEEDED if role not in roles]:
        raise RigError(f"No bone is mapped as {listed(missing, 'or')}, which a humanoid needs: {remedy}")
    _check_chains(skeleton, roles, remedy)
    pelvis, arms = roles["Hips"], _arms(roles)
    legs = tuple(replace(Limb(side, *_bones(roles, side, LEG)), pelvis=pelvis) for side in SIDES)
    check_limbs(skeleton, (*legs, *arms))
    spine = _between(skeleton, [pelvis], roles.get("Chest"))
    neck = _between(skeleton, [pelvis, *spine], roles.get("Head"))[:-1]
    upper = {role: bone for role, bone in roles.items() if role in UPPER_ROLES}
    return Character(legs, pelvis, spine, neck, roles.get("Head"), _collars(roles), arms, upper)


def with_mapped_legs(skeleton: Skeleton, roles: Roles) -> Skeleton:
    """The skeleton in which the legs and arms of one side of a bone map are chains, if they can be."""
    limbs = [_bones(roles, side, parts) for side in SIDES for parts in (LEG, ARM)]
    return with_whole_legs(skeleton, [Limb("", *bones[:3]) for bones in limbs if len(bones) > 2])


def _between(skeleton: Skeleton, above: Sequence[str], end: str | None) -> tuple[str, ...]:
    """The chain of bones down to `end`, without the bones `above` and their ancestors."""
    taken = {bone for name in above for bone in skeleton.ancestry(skeleton.index(name))}
    chain = skeleton.ancestry(skeleton.index(end)) if end else []
    return tuple(skeleton.names[bone] for bone in chain if bone not in taken)


def _arms(roles: Roles) -> tuple[Limb, ...]:
    return tuple(Limb(ARM_NAMES[side], *_bones(roles, side, ARM)) for side in SIDES)


def _collars(roles: Roles) -> tuple[str | None, str | None]:
    return roles.get("Left Collar"), roles.get("Right Collar")


def _bones(roles: Roles, side: str, parts: Sequence[str]) -> list[str]:
    return [roles[role] for part in parts if (role := f"{side} {part}") in roles]


def check_bones(skeleton: Skeleton, roles: Roles, remedy: str) -> None:
    if gone := [f'"{bone}" ({role})' for role, bone in roles.items() if bone not in skeleton.names]:
        raise RigError(f"There is no bone {listed(gone, 'or')}: {remedy}")
    for bone, count in Counter(roles.values()).items():
        if count > 1:
            parts = [role for role in roles if roles[role] == bone]
            raise RigError(f'The bone "{bone}" is mapped twice, as {listed(parts, "and")}: {remedy}')


def _check_chains(skeleton: Skeleton, roles: Roles, remedy: str) -> None:
    chains = [("Hips", "Head"), *((f"{finger[0].split()[0]} Hand", *finger) for finger in FINGERS)]
    for side in SIDES:
        chains.append(("Hips", *(f"{side} {part}" for part in LEG)))
        chains.append(("Hips", "Chest", *(f"{side} {part}" for part in ("Collar", *ARM))))
    for chain in chains:
        for upper, lower in pairwise(role for role in chain if role in roles):
            _check_ancestor(skeleton, (roles[upper], upper), (roles[lower], lower), remedy)


def _check_ancestor(skeleton: Skeleton, upper: tuple[str, str], lower: tuple[str, str], remedy: str) -> None:
    """Raises unless `upper` is an ancestor of `lower`. Each is a bone and its role."""
    if skeleton.index(upper[0]) not in skeleton.ancestry(skeleton.index(lower[0])):
        raise RigError(f'"{lower[0]}" ({lower[1]}) does not hang from "{upper[0]}" ({upper[1]}): {remedy}')


def listed(items: Sequence[str], conjunction: str, max_items: int = 4) -> str:
    shown = (
        items if len(items) <= max_items else [*items[: max_items - 1], f"{len(items) - max_items + 1} more"]
    )
    return f" {conjunction} ".join(filter(None, (", ".join(shown[:-1]), shown[-1])))
