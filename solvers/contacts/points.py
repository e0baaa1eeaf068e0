"""Contact sites, the contact points other than soles: hands, knees, elbows, and any that the user adds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..animation import Limb, Motion, Skeleton, forward_kinematics, limb_length
from ..animation.limb import overlap
from ..character import Character
from ..errors import RigError
from ..maths.vectors import Floats, length
from . import ContactPoint

HAND, KNEE, ELBOW = "Hand", "Knee", "Elbow"
NEAR_THE_GROUND = 0.15  # Leg lengths above the lowest ankle.
SHORTEST_SEGMENT = 0.01  # Radii of the rig.


@dataclass(frozen=True, eq=False)
class ContactSite:
    """A contact point at `offset` (3,) in a bone's local space, which IK on `limb` can hold still.

    One that `grips`, as a palm does, locks its bone's rotation too. One that `is_own` is user-defined.
    """

    point: ContactPoint
    limb: Limb
    bone: str
    offset: Floats = field(default_factory=lambda: np.zeros(3))
    grips: bool = False
    is_own: bool = False

    @property
    def name(self) -> str:
        return " ".join(self.point)

    @property
    def bones(self) -> tuple[str, ...]:
        return (self.bone, *self.limb.bones)

    def is_at_end(self, skeleton: Skeleton) -> bool:
        """Whether it moves with its limb's end effector, as a hand does and a knee does not."""
        return skeleton.index(self.limb.end) in skeleton.ancestry(skeleton.index(self.bone))

    def path(self, motion: Motion) -> Floats:
        """(frames, 3): its world positions."""
        return forward_kinematics(motion).point(motion.skeleton.index(self.bone), self.offset)


def usual_sites(character: Character) -> list[ContactSite]:
    """Every knee, hand and elbow."""
    sites = [ContactSite(ContactPoint(leg.name, KNEE), leg, leg.lower) for leg in character.legs]
    for side, arm in zip(("Left", "Right"), character.arms, strict=False):
        sites.append(ContactSite(ContactPoint(side, HAND), arm, arm.end, grips=True))
        sites.append(ContactSite(ContactPoint(side, ELBOW), arm, arm.lower))
    return sites


def own_site(
    skeleton: Skeleton, others: Sequence[ContactSite], point: ContactPoint, bone: str, offset: Floats
) -> ContactSite:
    """Makes a user-defined site, on the limb of one of `others` or else on the bone and two ancestors."""
    limbs, ancestry = dict.fromkeys(site.limb for site in others), skeleton.ancestry(skeleton.index(bone))
    limb = next((it for it in limbs if skeleton.index(it.upper) in ancestry), None)
    limb = limb or _limb_above(skeleton, ancestry, " ".join(point))
    if limb is None or any(other != limb and overlap(skeleton, limb, other) for other in limbs):
        raise RigError(
            f'"{bone}" is not on a limb: choose a bone of a leg, an arm, or a chain such as a tail'
        )
    if limb.upper == bone and length(offset) < SHORTEST_SEGMENT * skeleton.radius:
        raise RigError(f'Turning {limb.name} does not move the head of "{bone}": put the point further down')
    return ContactSite(point, limb, bone, offset, is_own=True)


def near_the_ground(motion: Motion, legs: Sequence[Limb], sites: Iterable[ContactSite]) -> list[ContactSite]:
    """Returns the sites that ever come about as low as the feet."""
    pose = forward_kinematics(motion)
    ankles = np.min([pose.heads[:, motion.skeleton.index(leg.end), 2] for leg in legs], axis=0)
    highest = ankles + NEAR_THE_GROUND * limb_length(motion, legs)
    return [site for site in sites if (site.path(motion)[:, 2] < highest).any()]


def _limb_above(skeleton: Skeleton, ancestry: list[int], name: str) -> Limb | None:
    joints, heads = ancestry[-1:], skeleton.rest_heads
    for bone in reversed(ancestry):
        if length(heads[bone] - heads[joints[0]]) > SHORTEST_SEGMENT * skeleton.radius:
            joints.insert(0, bone)
    return Limb(name, *(skeleton.names[bone] for bone in joints[-3:])) if len(joints) >= 3 else None
