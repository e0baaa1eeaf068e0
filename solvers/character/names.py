"""Finds limbs, and the roles of other bones, by the words in their names."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from ..animation import Limb, Skeleton
from .leg_shape import toe_by_shape

SIDES = {"l": "Left", "left": "Left", "r": "Right", "right": "Right"}
ARM_NAMES = {"Left": "Left Arm", "Right": "Right Arm"}
# The first ending that fits wins, so "upleg" must be tried before "leg", and "forearm" before "arm".
ROLE_ENDINGS = {
    "thigh": ("thigh", "thighbend", "upleg", "upperleg", "legupper", "femur"),
    "shin": ("shin", "calf", "knee", "tibia", "leglower", "leg"),
    "hip": ("hip",),
    "pelvis": ("hips", "pelvis"),
    "foot": ("foot", "ankle"),
    "toe": ("toe", "toes", "toebase", "ball"),
    "forearm": ("forearm", "forearmbend", "lowerarm", "lowarm", "loarm", "armlower", "elbow", "radius"),
    "upper arm": ("arm", "upperarm", "uparm", "armupper", "shldr", "shldrbend", "humerus"),
    "shoulder": ("shoulder",),
    "collar": ("collar", "collarbone", "clavicle", "clav"),
    "hand": ("hand", "wrist"),
    "neck": ("neck",),
    "head": ("head",),
}
FINGER_WORDS = {
    "Thumb": "thumb|finger0",  # The numbers are 3ds Max's.
    "Index": "index|finger1",
    "Middle": "mid|finger2",
    "Ring": "ring|finger3",
    "Little": "pinky|pinkie|little|finger4",
}
TIP = " (tip)"  # Ends the name of the foot or the hand that a limb without one is given.
LEG_WORDS = {"leg", "paw", "hoof"}
GIRDLE_WORDS = {"scapula", "shoulder", "collar", "clavicle", "pelvis", "coxa"}
HELPER_WORDS = {"ik", "mch", "org", "twist", "roll", "tweak", "pole", "target", "end", "nub"}


class _Meaning(NamedTuple):
    side: str | None
    role: str | None


def legs_by_name(skeleton: Skeleton) -> tuple[Limb, ...]:
    """The left and the right leg, or nothing unless both are found."""
    feet = (bone for bone, name in enumerate(skeleton.names) if role_of(name) == "foot")
    return _pair((_leg_above(foot, skeleton) for foot in feet), ("Left", "Right"))


def arms_by_name(skeleton: Skeleton) -> tuple[Limb, ...]:
    """The left and the right arm, or nothing unless both are found."""
    hands = (bone for bone in range(len(skeleton)) if _is_hand(bone, skeleton))
    return _pair((_arm_above(hand, skeleton) for hand in hands), ARM_NAMES.values())


def role_of(name: str) -> str | None:
    """The role that a bone's name indicates, as a key of `ROLE_ENDINGS`, or None."""
    return _meaning(name).role


def side_of(name: str) -> str | None:
    """The side that a bone's name indicates: "Left", "Right" or None."""
    return _meaning(name).side


@lru_cache(maxsize=4096)
def finger_of(name: str) -> str | None:
    """The finger that a bone's name indicates, as a key of `FINGER_WORDS`, or None. The last match wins."""
    matches = {
        match.start(): finger
        for finger, words in FINGER_WORDS.items()
        for match in re.finditer(words, name.rpartition(":")[2].lower())
    }
    return matches[max(matches)] if matches and not is_helper(name) else None


def is_of_finger(name: str) -> bool:
    return finger_of(name) is not None or "finger" in _words(name)


def is_of_leg(name: str) -> bool:
    """Whether the name tells that the bone is some part of a leg."""
    return role_of(name) in ("thigh", "shin", "foot", "toe") or not LEG_WORDS.isdisjoint(_words(name))


def is_girdle(name: str) -> bool:
    """Whether the name is that of a bone between the trunk and a limb, such as a shoulder blade."""
    return not GIRDLE_WORDS.isdisjoint(_words(name))


def is_twist(name: str) -> bool:
    return not {"twist", "roll"}.isdisjoint(_words(name))


def segment_role(name: str) -> str | None:
    """The long bone of a limb that a name is that of, or of a part of, such as its twist bone."""
    role = role_of(" ".join(word for word in _words(name) if word not in ("twist", "roll", "offset")))
    return role if role in ("thigh", "shin", "upper arm", "forearm") else None


def is_mechanism(name: str) -> bool:
    """Whether the name marks a bone, or a collection of them, that riggers keep from the animator."""
    return not {"mch", "mechanism", "org", "original", "vis"}.isdisjoint(_words(name))


def is_ik(name: str) -> bool:
    return "ik" in _words(name)


@lru_cache(maxsize=4096)
def is_helper(name: str) -> bool:
    """Whether the name is that of a bone that is no joint of the body."""
    # Exporters of BVH start the joints that they add with two underscores.
    return name.startswith("__") or not HELPER_WORDS.isdisjoint(_words(name))


def _pair(limbs: Iterable[Limb | None], names: Iterable[str]) -> tuple[Limb, ...]:
    # A generated Rigify rig has several chains to a side; the mesh follows the DEF one.
    found = sorted(filter(None, limbs), key=lambda limb: not limb.end.startswith("DEF"))
    left, right = (next((limb for limb in found if limb.name == name), None) for name in names)
    return (left, right) if left and right else ()


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name.rpartition(":")[2])]


@lru_cache(maxsize=4096)
def _meaning(name: str) -> _Meaning:
    if is_helper(name):
        return _Meaning(None, None)
    words = [word for word in _words(name) if word != "stretch"]  # Auto-Rig Pro's deforming bones.
    side = next((SIDES[word] for word in reversed(words) if word in SIDES), None)
    stem = "".join(word for word in words if word not in SIDES)
    # Names in one case, such as "LEFTFOOT" and "lfemur", do not fall apart into words.
    side = side or next((SIDES[word] for word in ("left", "right") if word in stem), None)
    side = side or (SIDES.get(stem[:1]) if any(stem[1:] in ends for ends in ROLE_ENDINGS.values()) else None)
    endings = _endings([word for word in words if word not in SIDES])
    role = next((role for role, ends in ROLE_ENDINGS.items() if endings.intersection(ends)), None)
    return _Meaning(side, role)


def _endings(words: list[str]) -> set[str]:
    """A name's suffixes: whole words, or a part of the last. "Halo_LeftArm" does not end in "loarm"."""
    whole = ["".join(words[start:]) for start in range(len(words))]
    unsided = [re.sub("^(left|right|l|r)", "", ending) for ending in whole]
    return {*whole, *unsided, *(word[start:] for word in words[-1:] for start in range(len(word)))}


def _leg_above(foot: int, skeleton: Skeleton) -> Limb | None:
    side = side_of(skeleton.names[foot])

    def with_role(role: str, bones: list[int]) -> list[int]:
        return [bone for bone in bones if _meaning(skeleton.names[bone]) == (side, role)]

    above = skeleton.ancestry(foot)[:-1]
    shins = with_role("shin", above)
    # "Hip" is the thigh in SMPL and 3ds Max, and a part of the pelvis where there is a thigh too.
    thighs = with_role("thigh", above) or with_role("hip", above)[-1:]
    if (
        not thighs and len(shins) > 1 and "knee" in _words(skeleton.names[shins[-1]])
    ):  # MMD's "leg" is a thigh.
        thighs, shins = shins[:1], shins[-1:]
    if side is None or with_role("foot", above) or not (thighs and shins) or thighs[0] > shins[0]:
        return None
    below = sorted(skeleton.subtrees([foot])[1:], key=lambda bone: len(skeleton.ancestry(bone)))
    # SMPL calls the foot "Ankle" and the toe "Foot".
    toes = with_role("toe", below) or with_role("foot", below) or toe_by_shape(skeleton, foot)
    return Limb(side, *(skeleton.names[bone] for bone in (thighs[0], shins[0], foot, *toes[:1])))


def _is_hand(bone: int, skeleton: Skeleton) -> bool:
    """In an Acclaim skeleton, the "wrist" between "radius" and "hand" is the forearm's twist bone."""
    names, parents = skeleton.names, skeleton.parents
    if role_of(names[bone]) != "hand":
        return names[bone].endswith(TIP) and role_of(names[parents[bone]]) == "forearm"
    children = (name for name, parent in zip(names, parents, strict=True) if parent == bone)
    return not (names[parents[bone]].lower().endswith("radius") and "hand" in map(role_of, children))


def _arm_above(hand: int, skeleton: Skeleton) -> Limb | None:
    side, above = side_of(skeleton.names[hand]), skeleton.ancestry(hand)[:-1]

    def with_role(role: str) -> list[int]:
        return [bone for bone in above if _meaning(skeleton.names[bone]) == (side, role)]

    forearms = with_role("forearm")
    # "Shoulder" is the upper arm in SMPL and 3ds Max, and the collar where there is an upper arm too.
    # In Auto-Rig Pro's own rig, the upper arm starts with its twist bone.
    twists = [bone for bone in above if segment_role(skeleton.names[bone]) == "upper arm"]
    uppers = with_role("upper arm") or twists or with_role("shoulder")[-1:]
    # SMPL calls the hand "Wrist" and the fingers "Hand".
    if (
        side is None
        or any(_is_hand(it, skeleton) for it in with_role("hand"))
        or not (uppers and forearms)
        or uppers[0] > forearms[0]
    ):
        return None
    return Limb(ARM_NAMES[side], *(skeleton.names[bone] for bone in (uppers[0], forearms[0], hand)))
