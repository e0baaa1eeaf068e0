"""`Character`: the description of a rig's bones that every job shares."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from ..animation import Limb

# Role -> bone. A role that is not one of `roles.ROLES` is the user's own, such as a jaw or a tail.
Roles: TypeAlias = Mapping[str, str]


@dataclass(frozen=True)
class Character:
    """A rig's parts, by their bones' names. Pairs are left then right, and chains run from the pelvis out.

    `pelvis` is an ancestor of the legs and the trunk, or empty if there is none. `spine` ends in the arms'
    common ancestor: in a 3ds Max Biped that may be the bone called Neck, and its first may parent the legs.
    An animal's forelegs are among its `legs`, and it has no `arms`. `roles` has all but the legs, fingers
    too, as the user sees and corrects them.
    """

    legs: tuple[Limb, ...]
    pelvis: str = ""
    spine: tuple[str, ...] = ()
    neck: tuple[str, ...] = ()
    head: str | None = None
    collars: tuple[str | None, str | None] = (None, None)
    arms: tuple[Limb, ...] = ()
    roles: Roles = field(default_factory=dict, compare=False)

    @property
    def is_humanoid(self) -> bool:
        """Whether it has a pelvis, two legs and two arms."""
        return len(self.legs) == len(self.arms) == 2 and bool(self.pelvis)
