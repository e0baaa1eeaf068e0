"""The one value that tells every job what a rig's bones are."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from ..animation.limb import Limb

# Role -> bone. A role that is not one of `roles.ROLES` is the user's own, such as a jaw or a tail.
Roles: TypeAlias = Mapping[str, str]


@dataclass(frozen=True)
class Character:
    """A rig's parts, by their bones' names. Pairs are left then right, and chains run from the pelvis out.

    `pelvis` carries the legs and the trunk, and is empty if no bone does. `spine` ends in the bone that
    carries both arms: in a 3ds Max Biped that may be the one called Neck, and its first may carry the legs.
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
        """Whether a pelvis carries two legs and two arms."""
        return len(self.legs) == len(self.arms) == 2 and bool(self.pelvis)
