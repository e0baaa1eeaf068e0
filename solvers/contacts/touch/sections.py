"""A humanoid's skin as sections, such as a forearm, each in two patches: the nearer half and the farther.

Any two humanoids have the same sections, so a contact between those of one means something on the other.
"""

import numpy as np

from ...animation import HUMAN_LEG, Skeleton, rest_joints, rest_length
from ...character import Character
from ...character.roles import ARM, LEG, SIDES
from ...maths.vectors import Floats, Indices, dot, length

SECTIONS = ("Hips", "Belly", "Chest", "Head", *(f"{side} {it}" for side in SIDES for it in (*LEG[:3], *ARM)))
HIPS, BELLY, CHEST, HEAD = range(4)
# Each (2,): the left section and the right.
THIGHS, SHINS, FEET, UPPER_ARMS, FOREARMS, HANDS = np.arange(HEAD + 1, len(SECTIONS)).reshape(2, -1).T
PATCHES = 2 * len(SECTIONS)
FAR_ENDS = 2 * np.append(SHINS, FOREARMS) + 1  # Those patches are low whenever their foot or hand is.

HUMAN_TRUNK = 0.5  # Metres from the hip joints to the shoulder joints.
TRUNK_CUTS = (0.05, 0.25, 0.45, 0.65, 0.85)  # Between the trunk's patches, as shares of that.
AT_A_JOINT = 0.02  # Metres.
BEYOND_JOINTS = 1.5  # Times the distance from a wrist to its elbow, or to its farthest finger joint.
BEYOND_THE_TRUNK = 2.5  # Times its median radius. A sword, a cape or a tail out there bears no weight.
NO_PATCH = -1


def patches_of(*sections: int | Indices) -> Indices:
    """(2 n,): both patches of each of these sections."""
    return np.ravel(np.add.outer(2 * np.hstack(sections), [0, 1]))


def end_patches(end: int) -> Indices:
    """(3,): the patches of a foot or a hand, and the one at its ankle or wrist."""
    return 2 * end + np.arange(-1, 2)


def body_size(skeleton: Skeleton, body: Character) -> float:
    """The units of armature space that stand for a metre of an adult, by the legs and the trunk."""
    trunk = (rest_joints(skeleton, body.arms)[0] - rest_joints(skeleton, body.legs)[0]).mean(axis=0)
    return float(rest_length(skeleton, body.legs) + length(trunk)) / (HUMAN_LEG + HUMAN_TRUNK)


def section_bones(body: Character) -> list[str]:
    """The first bone of each section. The trunk's all have the pelvis, and a head without a bone too."""
    limbs = (limb for pair in zip(body.legs, body.arms, strict=True) for limb in pair)
    head = body.head or next(reversed(body.neck), body.pelvis)
    return [*[body.pelvis] * HEAD, head, *(bone for limb in limbs for bone in limb.bones[:3])]


def hand_reach(skeleton: Skeleton, body: Character) -> float:
    """How far from its wrist the skin of a hand can be. Anything beyond is a prop."""
    _, elbow, wrist = body.arms[0].joints(skeleton)
    distances = length(skeleton.rest_heads - skeleton.rest_heads[wrist])
    return BEYOND_JOINTS * float(distances[[elbow, *skeleton.subtrees([wrist])]].max())


def patch_of_each(
    skeleton: Skeleton, body: Character, points: Floats, weights: Floats, reach: float
) -> Indices:
    """(vertices,): the patch of each of `points` (vertices, 3) at rest, by `weights` (vertices, bones).

    `reach` is a hand's.
    """
    starts = [skeleton.index(name) for name in section_bones(body)]
    of_bones = np.equal.outer(_section_of_each_bone(skeleton, body, starts), range(len(SECTIONS)))
    sections = (shares := weights @ of_bones).argmax(axis=1)
    sections[shares.max(axis=1) == 0] = NO_PATCH
    patches = np.full(len(points), NO_PATCH)

    hips, shoulders = (rest_joints(skeleton, limbs)[0].mean(axis=0) for limbs in (body.legs, body.arms))
    heights = dot(points[sections == HIPS] - hips, shoulders - hips) / dot(shoulders - hips, shoulders - hips)
    radii = length(points[sections == HIPS] - hips - np.outer(np.clip(heights, 0, 1), shoulders - hips))
    is_worn = radii > BEYOND_THE_TRUNK * (np.median(radii) if len(radii) else 0)
    patches[sections == HIPS] = np.where(is_worn, NO_PATCH, np.searchsorted(TRUNK_CUTS, heights))
    for section in range(HEAD, len(SECTIONS)):
        away = length(points - skeleton.rest_heads[starts[section]])
        is_own = (sections == section) & (away < (reach if section in HANDS else np.inf))
        if is_own.any():
            patches[is_own] = 2 * section + (away[is_own] > (away[is_own].min() + away[is_own].max()) / 2)
    return patches


def _section_of_each_bone(skeleton: Skeleton, body: Character, starts: list[int]) -> Indices:
    """(bones,): the whole trunk's are `HIPS`, and those outside the body are in none."""
    sections, heads = np.full(len(skeleton), NO_PATCH), skeleton.rest_heads
    sections[skeleton.subtrees([starts[HIPS]])] = HIPS
    sections[skeleton.subtrees(skeleton.index(it) for it in (*body.neck, body.head) if it)] = HEAD
    chains = {bone for start in starts for bone in skeleton.ancestry(start)}
    near = AT_A_JOINT * body_size(skeleton, body)
    for section in range(HEAD + 1, len(SECTIONS)):
        # A Biped's twist bones start at their joint, but hang from the bone above it.
        beside = np.flatnonzero(length(heads - heads[starts[section]]) < near).tolist()
        sections[skeleton.subtrees([starts[section], *(it for it in beside if it not in chains)])] = section
    return sections
