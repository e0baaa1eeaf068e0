"""Limbs: chains of two long bones and an end effector, such as legs, and their measurements."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from ..errors import RigError
from ..maths.signals import median
from ..maths.vectors import LEVEL, UP, Floats, length, unit
from .kinematics import Pose, forward_kinematics
from .motion import Motion
from .skeleton import Skeleton

HUMAN_LEG = 0.85  # metres


@dataclass(frozen=True)
class Limb:
    """The names of a limb and its bones: for a leg, thigh, shin, foot and maybe toe.

    Other bones, such as twist bones, may lie between them. A `Character`'s leg names its `pelvis`,
    so that a solver that is given only legs moves the same one as every other.
    """

    name: str
    upper: str
    lower: str
    end: str
    digit: str | None = None
    pelvis: str | None = field(default=None, compare=False)

    @property
    def bones(self) -> tuple[str, ...]:
        return (self.upper, self.lower, self.end, *([self.digit] if self.digit else []))

    def joints(self, skeleton: Skeleton) -> list[int]:
        """The upper, lower and end bones, whose heads are the hip, knee and ankle of a leg."""
        return [skeleton.index(name) for name in self.bones[:3]]

    def paths(self, skeleton: Skeleton, pose: Pose) -> Floats:
        """The positions (3, frames, 3) of its `joints`."""
        return np.moveaxis(pose.heads[:, self.joints(skeleton)], 1, 0)


def check_limbs(skeleton: Skeleton, limbs: Sequence[Limb]) -> None:
    """Raises unless each limb is a separate parent-child chain with segments of nonzero length."""
    for limb in limbs:
        for parent, child in pairwise(limb.bones):
            if skeleton.index(parent) not in skeleton.ancestry(skeleton.index(child))[:-1]:
                raise RigError(
                    f'"{child}" does not hang from "{parent}": choose the bones of {limb.name} from one chain'
                )
        if length(np.diff(skeleton.rest_heads[limb.joints(skeleton)], axis=0)).min() < 1e-6:
            raise RigError(f"Two joints of {limb.name} are in one place: choose its long bones")
        ancestors = skeleton.ancestry(skeleton.index(limb.end))
        for other in limbs:
            if other is not limb and skeleton.index(other.upper) in ancestors:
                raise RigError(f'"{other.upper}" carries {limb.name} too: give {other.name} bones of its own')


def overlap(skeleton: Skeleton, a: Limb, b: Limb) -> bool:
    """Whether one limb's upper bone is the other's or an ancestor of it, so that they move together."""
    first, second = skeleton.index(a.upper), skeleton.index(b.upper)
    return first in skeleton.ancestry(second) or second in skeleton.ancestry(first)


def limb_length(motion: Motion, limbs: Sequence[Limb]) -> float:
    """The limbs' mean extended length in world space. Thresholds are multiples of this."""
    skeleton, some = motion.skeleton, forward_kinematics(motion).heads[:: len(motion) // 100 + 1]
    segments = (some[:, b] - some[:, a] for limb in limbs for a, b in pairwise(limb.joints(skeleton)))
    return median(np.sum([length(segment) for segment in segments], axis=0)) / len(limbs)


def rest_joints(skeleton: Skeleton, limbs: Sequence[Limb]) -> Floats:
    """(3, limbs, 3): the hips, knees and ankles of legs at rest, in armature space."""
    return skeleton.rest_heads[[limb.joints(skeleton) for limb in limbs]].swapaxes(0, 1)


def rest_length(skeleton: Skeleton, limbs: Sequence[Limb]) -> float:
    """The limbs' mean extended length at rest, in armature space."""
    return float(length(np.diff(rest_joints(skeleton, limbs), axis=0)).sum(axis=0).mean())


def is_on_many_legs(motion: Motion, limbs: Sequence[Limb]) -> bool:
    """Whether more than two limbs stay near the ground. A person's hands may be listed too, but do not."""
    if len(limbs) <= 2:
        return False
    ends = [motion.skeleton.index(limb.end) for limb in limbs]
    levels = forward_kinematics(motion).heads[:, ends, 2].mean(axis=0)
    return bool(np.count_nonzero(levels < levels.min() + limb_length(motion, limbs) / 2) > 2)


def up_direction(motion: Motion, legs: Sequence[Limb]) -> Floats:
    """The body's up vector (3,): Z, unless the legs stay extended sideways, as with a wrong up axis."""
    pose = forward_kinematics(motion)
    joints = pose.heads[:, [leg.joints(motion.skeleton) for leg in legs]]
    upward = (joints[:, :, 0] - joints[:, :, 2]).mean(axis=1) / limb_length(motion, legs)
    lies_down = np.percentile(upward[:, 2], 95) < 0.4 and np.median(length(upward)) > 0.7
    return unit(np.median(upward, axis=0) * LEVEL) if lies_down else UP
