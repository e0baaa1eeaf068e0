"""Mirrors a whole clip: every channel of every bone, the object's transform, and the contacts."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..animation import Limb, Motion, forward_kinematics, limb_length, posed
from ..animation.inertialization import ends_meet
from ..animation.resampling import Timing
from ..character.mirroring import MAX_ASYMMETRY, Symmetry, find_symmetry, mirrored, rest_pose, symmetry_of
from ..character.pelvis import find_pelvis
from ..contacts import ContactPoint, Contacts
from ..contacts.preserving import with_feet_kept
from ..maths.vectors import LEVEL, Floats, length, transform, unit

SQUARE = np.cos(np.radians(15))  # Hips that are this near to an axis were meant to be along it.
NEGLIGIBLE = 1e-5  # Leg lengths.
_SIDE = re.compile(
    r"(?:Left|Right|(?<![a-zA-Z])(?:left|right))(?![a-z])"
    r"|(?<![A-Z])(?:LEFT|RIGHT)(?![A-Z])|(?<![a-zA-Z])[LRlr](?![a-zA-Z])"
)
_SIDES = [("Left", "Right"), ("LEFT", "RIGHT"), ("left", "right"), ("L", "R"), ("l", "r")]
_OTHER = dict(_SIDES) | {right: left for left, right in _SIDES}


@dataclass(frozen=True, eq=False)
class Mirror:
    """A rig's symmetry, and its reflections (4, 4). `in_armature` takes the rest pose to itself."""

    symmetry: Symmetry
    twins: dict[str, str]
    in_world: Floats
    in_armature: Floats


def other_side(name: str) -> str:
    """The name with its words for left and right exchanged."""
    return _SIDE.sub(lambda found: _OTHER[found[0]], name)


def find_mirror(motion: Motion, legs: Sequence[Limb]) -> Mirror:
    """Finds the mirror: the vertical plane between the rest pose's hips, at the armature's first frame."""
    skeleton, placement = motion.skeleton, motion.placement[0]
    symmetry = symmetry_of(motion, legs, "check the legs under Character")
    hips = skeleton.rest_heads[[skeleton.index(leg.upper) for leg in legs[:2]]]
    middle, normal = hips.mean(axis=0), unit(hips[0] - hips[1])
    if find_symmetry(skeleton, rest_pose(skeleton), legs, 0.5) is None:
        middle, normal = np.zeros(3), np.linalg.solve(placement[:3, :3], (1, 0, 0))
    normal = _snapped_to_axis(normal)
    size = limb_length(motion, legs) / np.cbrt(abs(np.linalg.det(placement[:3, :3])))
    middle = middle * (abs(middle @ normal) > MAX_ASYMMETRY * size)

    level = (placement[:3, :3] @ normal) * LEVEL
    level = unit(level) if length(level) > 1e-3 * length(placement[:3, 0]) else np.array([1.0, 0, 0])
    in_world = _reflection(placement[:3, :3] @ middle + placement[:3, 3], level)
    names = skeleton.names
    twins = {name: names[twin] for name, twin in zip(names, symmetry.twins, strict=True) if twin is not None}
    return Mirror(symmetry, twins, in_world, _reflection(middle, normal))


def mirror_clip(motion: Motion, legs: Sequence[Limb], mirror: Mirror, moves_object: bool) -> Motion:
    """Mirrors a motion. With `moves_object` the object's transform is too; otherwise the bones compensate."""
    skeleton, (twins, flips) = motion.skeleton, (mirror.symmetry.twins, mirror.symmetry.flips)
    locations, scales = motion.locations.copy("F"), motion.scales.copy("F")
    for bone, twin in enumerate(twins):
        if twin is not None:
            can_move = not skeleton.inheritance[bone].connected
            locations[:, bone] = motion.locations[:, twin] @ flips[bone] * can_move
            scales[:, bone] = motion.scales[:, twin][:, np.abs(flips[bone]).argmax(axis=0)]
    placement = mirror.in_world @ motion.placement @ mirror.in_armature if moves_object else motion.placement
    onto = replace(motion, locations=locations, scales=scales, placement=np.asfortranarray(placement))
    pelvis = find_pelvis(skeleton, legs)
    ancestors = [] if pelvis is None else skeleton.ancestry(pelvis)
    translated = [bone for bone in ancestors if np.ptp(motion.locations[:, bone], axis=0).any()]
    return mirrored(motion, mirror.symmetry, mirror.in_world, onto, translated)


def with_feet_on_their_images(
    image: Motion, motion: Motion, legs: Sequence[Limb], mirror: Mirror, contacts: Contacts
) -> Motion:
    """Puts planted feet just on the mirror images of the `motion`'s. `contacts` are the image's.

    A recorded skeleton's legs differ in length, so the same angles would let the other foot slide.
    """
    skeleton, was, now = motion.skeleton, forward_kinematics(motion), forward_kinematics(image)
    ankles, worst = {}, 0.0
    for leg in legs:
        if leg.bones[-1] in mirror.twins:
            ankle, ball = skeleton.index(leg.end), skeleton.index(leg.bones[-1])
            twin = was.heads[:, skeleton.index(mirror.twins[leg.bones[-1]])]
            misses = reflected(twin, mirror) - now.heads[:, ball]
            ankles[ankle], worst = now.heads[:, ankle] + misses, max(worst, length(misses).max())
    if worst < NEGLIGIBLE * limb_length(motion, legs):
        return image
    same = Timing(np.arange(float(len(image))), 1, image.rate, (slice(0, len(image)),), ends_meet(motion))
    return with_feet_kept(image, posed(image, ankles), legs, contacts, same)


def reflected(points: Floats, mirror: Mirror) -> Floats:
    """Reflects world points (..., 3) in the mirror."""
    return np.asarray(transform(mirror.in_world[:3, :3], points) + mirror.in_world[:3, 3])


def mirror_contacts(
    contacts: Contacts, legs: Sequence[Limb], twins: Mapping[str, str], known: Collection[ContactPoint]
) -> Contacts:
    """Moves each point's contacts to its opposite. One whose opposite is not `known` stays as it is."""
    by_thigh = {leg.upper: leg.name for leg in legs}
    limbs = {leg.name: by_thigh.get(twins.get(leg.upper, ""), leg.name) for leg in legs}

    def twin_of(point: ContactPoint) -> ContactPoint:
        if point.limb in limbs and point.part in ("Heel", "Ball"):
            return ContactPoint(limbs[point.limb], point.part)
        other = ContactPoint(other_side(point.limb), other_side(point.part))
        return other if other in known or other in contacts.points else point

    return Contacts(tuple(map(twin_of, contacts.points)), contacts.planted)


def _snapped_to_axis(normal: Floats) -> Floats:
    normal = unit(normal)
    return np.asarray(np.eye(3)[np.abs(normal).argmax()] if np.abs(normal).max() > SQUARE else normal)


def _reflection(point: Floats, normal: Floats) -> Floats:
    matrix = np.eye(4)
    matrix[:3, :3] -= 2 * np.outer(normal, normal)
    matrix[:3, 3] = 2 * (point @ normal) * normal
    return matrix
