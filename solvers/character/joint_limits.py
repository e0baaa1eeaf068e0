"""Joint limits: which bones of a skeleton are joints, and a humanoid's ranges of motion.

A person has the ranges of `anatomy`, which are rotation vectors in the T-pose.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..animation import Limb, Motion, Skeleton
from ..errors import RigError
from ..maths.vectors import Floats
from . import Character, anatomy
from .standing import standing
from .t_pose import t_pose_rotations

ANATOMY_SPINE, ANATOMY_NECK = 3, 2  # How many joints share the bend there.


class Range(NamedTuple):
    """A joint's limits and typical change `spread`, each (3,) in radians. Zero spread locks an axis."""

    lowest: Floats
    highest: Floats
    spread: Floats


@dataclass(frozen=True, eq=False)
class LimitModel:
    """A rig's joint limits. The `limbs` hinge at their middle joints; ranges are known only for a humanoid.

    `ranges` and the axes (3, 3) in the `t_pose` are by bone. The bones of the `frame` that have no range,
    such as twist bones, stay rigid. The `steady` ones tend to keep their world orientation. Bones that are
    `locked` never rotate, whatever else they are.
    """

    limbs: tuple[Limb, ...]
    hips: str | None = None
    ranges: Mapping[str, Range] = field(default_factory=dict)
    t_pose: Mapping[str, Floats] = field(default_factory=dict)
    frame: frozenset[str] = frozenset()
    steady: tuple[str, ...] = ()
    spine: tuple[str, ...] = ()
    locked: frozenset[str] = frozenset()

    def needs(self, skeleton: Skeleton, bones: Sequence[str]) -> set[str]:
        """These bones, and the ends of their limbs, which show how those are bent."""
        above = {skeleton.names[it] for name in bones for it in skeleton.ancestry(skeleton.index(name))}
        return {*bones, *(limb.end for limb in self.limbs if limb.lower in above)}


def limit_model_of(skeleton: Skeleton, body: Character, some_poses: Callable[[], Motion]) -> LimitModel:
    """The limit model of a whole skeleton. `some_poses` is called only if its rest is no plausible pose."""
    if not body.is_humanoid:
        return LimitModel(body.legs, body.pelvis or None)
    limbs = (*body.legs, *body.arms)
    try:
        stood = standing(skeleton, body, some_poses)
        t_pose = t_pose_rotations(stood, body) @ stood.rest_axes
    except RigError:
        return LimitModel(limbs, body.pelvis)
    ranges = _ranges(skeleton, body)
    return LimitModel(
        limbs,
        body.pelvis,
        ranges,
        dict(zip(skeleton.names, t_pose, strict=True)),
        frozenset(skeleton.only(map(skeleton.index, ranges)).names),
        (*filter(None, [body.head]), *(arm.upper for arm in body.arms)),
        tuple(name for name in body.spine if name in ranges),
    )


def _ranges(skeleton: Skeleton, body: Character) -> dict[str, Range]:
    # A 3ds Max Biped hangs its thighs from the spine, and bending there would tear the pelvis.
    pelvis = skeleton.common_ancestors(skeleton.index(leg.upper) for leg in body.legs)
    spine = [name for name in body.spine if skeleton.index(name) not in pelvis]
    neck = [*body.neck, *filter(None, [body.head])]
    ranges = {name: _shared("Spine", ANATOMY_SPINE / len(spine)) for name in spine}
    ranges |= {name: _shared("Neck", ANATOMY_NECK / len(neck)) for name in neck}
    for side, collar, arm, leg in zip(anatomy.SIDES, body.collars, body.arms, body.legs, strict=True):
        roles = {
            **dict(zip(leg.bones, ("UpLeg", "Leg", "Foot", "ToeBase"), strict=False)),
            **dict(zip(arm.bones, ("Arm", "ForeArm"), strict=False)),
            **({collar: "Shoulder"} if collar else {}),
        }
        ranges |= {name: _range(side + role) for name, role in roles.items()}
        # Few rigs have a bone for the forearm's roll, and those that do drive it from the hand.
        ranges[arm.end] = _range(side + "ForeArmRoll", side + "Hand")
    return ranges


def _range(*joints: str) -> Range:
    return Range(*anatomy.RANGES[[anatomy.NAMES.index(joint) for joint in joints], :3].sum(axis=0))


def _shared(joint: str, share: float) -> Range:
    """One bone's share of a chain's range, so that the chain bends alike however many bones it has."""
    lowest, highest, spread = _range(joint)
    return Range(lowest * share, highest * share, spread * np.sqrt(share))
