"""Finds legs by the words in their bones' names."""

import re
from typing import NamedTuple

from .humanoid_shape import toe_by_shape
from .limb import Limb
from .skeleton import Skeleton

SIDES = {"l": "Left", "left": "Left", "r": "Right", "right": "Right"}
# The first ending that fits wins, so "upleg" must be tried before "leg".
ROLE_ENDINGS = {
    "thigh": ("thigh", "thighbend", "upleg", "upperleg", "legupper", "femur"),
    "shin": ("shin", "calf", "knee", "tibia", "leglower", "leg"),
    "hip": ("hip",),
    "foot": ("foot", "ankle"),
    "toe": ("toe", "toes", "toebase", "ball"),
}
HELPER_WORDS = {"ik", "mch", "org", "twist", "roll", "tweak", "pole", "target", "end", "nub"}


class _Meaning(NamedTuple):
    side: str | None
    role: str | None


def legs_by_name(skeleton: Skeleton) -> tuple[Limb, ...]:
    """The left and the right leg, or nothing unless both are found."""
    meanings = [_meaning(name) for name in skeleton.names]
    feet = [bone for bone, meaning in enumerate(meanings) if meaning.role == "foot"]
    found = [leg for foot in feet if (leg := _leg_above(foot, skeleton, meanings))]
    # A generated Rigify rig has several chains to a side; the mesh follows the DEF one.
    found.sort(key=lambda leg: not leg.end.startswith("DEF"))
    left, right = (next((leg for leg in found if leg.name == side), None) for side in ("Left", "Right"))
    return (left, right) if left and right else ()


def _meaning(name: str) -> _Meaning:
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name.rpartition(":")[2])]
    # Exporters of BVH start the joints that they add with two underscores.
    if name.startswith("__") or HELPER_WORDS.intersection(words):
        return _Meaning(None, None)
    side = next((SIDES[word] for word in reversed(words) if word in SIDES), None)
    stem = "".join(word for word in words if word not in SIDES)
    # Names in one case, such as "LEFTFOOT" and "lfemur", do not fall apart into words.
    side = side or next((SIDES[word] for word in ("left", "right") if word in stem), None)
    side = side or (SIDES.get(stem[:1]) if any(stem[1:] in ends for ends in ROLE_ENDINGS.values()) else None)
    return _Meaning(side, next((role for role, ends in ROLE_ENDINGS.items() if stem.endswith(ends)), None))


def _leg_above(foot: int, skeleton: Skeleton, meanings: list[_Meaning]) -> Limb | None:
    side = meanings[foot].side

    def playing(role: str, bones: list[int]) -> list[int]:
        return [bone for bone in bones if meanings[bone] == (side, role)]

    above = skeleton.lineage(foot)[:-1]
    shins = playing("shin", above)
    # "Hip" is the thigh in SMPL and 3ds Max, and a part of the pelvis where there is a thigh too.
    thighs = playing("thigh", above) or playing("hip", above)[-1:]
    if side is None or playing("foot", above) or not (thighs and shins) or thighs[0] > shins[0]:
        return None
    below = sorted(skeleton.carried_by([foot])[1:], key=lambda bone: len(skeleton.lineage(bone)))
    # SMPL calls the foot "Ankle" and the toe "Foot".
    toes = playing("toe", below) or playing("foot", below) or toe_by_shape(skeleton, foot)
    return Limb(side, *(skeleton.names[bone] for bone in (thighs[0], shins[0], foot, *toes[:1])))
