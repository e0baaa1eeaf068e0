"""One side of a bone map: the bone that plays each role in a body."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TypeAlias

from ..character.hands import FINGER_BONES, find_fingers
from ..character.humanoid import Humanoid, find_humanoid
from ..character.names import ARM_NAMES, FINGER_WORDS, role_of
from ..errors import RigError
from ..limb import Limb, check_limbs
from ..skeleton import Skeleton

# Role -> bone. A role that is not one of `ROLES` is the user's own, such as a jaw or a tail.
Roles: TypeAlias = Mapping[str, str]

SIDES = tuple(ARM_NAMES)
ARM, LEG = ("Upper Arm", "Forearm", "Hand"), ("Thigh", "Shin", "Foot", "Toe")
FINGERS = tuple(
    tuple(f"{side} {finger} {number + 1}" for number in range(FINGER_BONES))
    for side in SIDES
    for finger in FINGER_WORDS
)
BODY_ROLES = (
    "Hips",
    "Chest",
    "Head",
    *(f"{side} {part}" for side in SIDES for part in ("Collar", *ARM, *LEG)),
)
ROLES = (*BODY_ROLES, *(role for finger in FINGERS for role in finger))
NEEDED = ("Hips", *(f"{side} {part}" for side in SIDES for part in (*ARM, *LEG[:3])))
REMEDY = "correct that under Bone Map"


def find_roles(skeleton: Skeleton, legs: Sequence[Limb]) -> dict[str, str]:
    """Role -> bone, for each of `ROLES` that the body on these legs has."""
    body = find_humanoid(skeleton, legs)
    # A 3ds Max Biped hangs its collars from its neck.
    chest = next((name for name in reversed(body.spine) if role_of(name) != "neck"), None)
    roles = {"Hips": body.hips, "Chest": chest, "Head": body.head or next(reversed(body.neck), None)}
    for side, collar, arm, leg in zip(SIDES, body.collars, body.arms, body.legs, strict=True):
        parts = dict(zip(("Collar", *ARM, *LEG), (collar, *arm.bones, *leg.bones), strict=False))
        for finger, bones in find_fingers(skeleton, arm).items():
            parts |= {f"{finger} {number + 1}": bone for number, bone in enumerate(bones)}
        roles |= {f"{side} {part}": bone for part, bone in parts.items()}
    return {role: bone for role, bone in roles.items() if bone}


def with_sides_swapped(roles: Roles) -> dict[str, str]:
    others = dict(zip(SIDES, reversed(SIDES), strict=True))
    return {
        " ".join(others.get(word, word) for word in role.split(" ")): bone for role, bone in roles.items()
    }


def humanoid_of(skeleton: Skeleton, roles: Roles) -> Humanoid:
    """The spine and the neck are all the bones between the hips, the chest and the head."""
    _check_bones(skeleton, roles)
    _check_chains(skeleton, roles)
    legs = tuple(Limb(side, *_bones(roles, side, LEG)) for side in SIDES)
    arms = tuple(Limb(ARM_NAMES[side], *_bones(roles, side, ARM)) for side in SIDES)
    check_limbs(skeleton, (*legs, *arms))

    def down_to(role: str, *carriers: str) -> tuple[str, ...]:
        above = {bone for name in carriers for bone in skeleton.lineage(skeleton.index(name))}
        chain = skeleton.lineage(skeleton.index(roles[role])) if role in roles else []
        return tuple(skeleton.names[bone] for bone in chain if bone not in above)

    spine = down_to("Chest", roles["Hips"])
    neck = down_to("Head", roles["Hips"], *spine)[:-1]
    collars = roles.get("Left Collar"), roles.get("Right Collar")
    return Humanoid(roles["Hips"], spine, neck, roles.get("Head"), collars, arms, legs)


def _bones(roles: Roles, side: str, parts: Sequence[str]) -> list[str]:
    return [roles[role] for part in parts if (role := f"{side} {part}") in roles]


def _check_bones(skeleton: Skeleton, roles: Roles) -> None:
    if gone := [f'"{bone}" ({role})' for role, bone in roles.items() if bone not in skeleton.names]:
        raise RigError(f"There is no bone {_listed(gone, 'or')}: {REMEDY}")
    for bone, count in Counter(roles.values()).items():
        if count > 1:
            parts = [role for role in roles if roles[role] == bone]
            raise RigError(f'The bone "{bone}" is mapped twice, as {_listed(parts, "and")}: {REMEDY}')
    if missing := [role for role in NEEDED if role not in roles]:
        raise RigError(f"No bone is mapped as {_listed(missing, 'or')}, which a humanoid needs: {REMEDY}")


def _check_chains(skeleton: Skeleton, roles: Roles) -> None:
    chains = [("Hips", "Head"), *((f"{finger[0].split()[0]} Hand", *finger) for finger in FINGERS)]
    for side in SIDES:
        chains.append(("Hips", *(f"{side} {part}" for part in LEG)))
        chains.append(("Hips", "Chest", *(f"{side} {part}" for part in ("Collar", *ARM))))
    for chain in chains:
        for upper, lower in pairwise(role for role in chain if role in roles):
            if skeleton.index(roles[upper]) not in skeleton.lineage(skeleton.index(roles[lower])):
                raise RigError(
                    f'"{roles[lower]}" ({lower}) does not hang from "{roles[upper]}" ({upper}): {REMEDY}'
                )


def _listed(items: Sequence[str], conjunction: str, most: int = 4) -> str:
    shown = items if len(items) <= most else [*items[: most - 1], f"{len(items) - most + 1} more"]
    return f" {conjunction} ".join(filter(None, (", ".join(shown[:-1]), shown[-1])))
