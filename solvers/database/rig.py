"""The character that plays a database's clips."""

from dataclasses import dataclass

from ..animation import Motion
from ..animation.root_space import RootSpace
from ..character import Character
from ..character.pelvis import pelvis_bone
from ..contacts.skin import Skin
from ..errors import RigError


@dataclass(frozen=True, eq=False)
class RootSpaceRig(RootSpace):
    """An armature's root space, with its character definition and its skin."""

    character: Character
    skin: Skin | None

    @classmethod
    def of(cls, pose: Motion, character: Character, skin: Skin | None = None) -> "RootSpaceRig":
        """The rig whose unkeyed pose is the one frame of `pose`."""
        if len(character.legs) < 2:
            raise RigError("Steps need two legs or more: choose their bones under Character")
        return cls(pose, character.legs, pelvis_bone(pose.skeleton, character.legs), character, skin)
