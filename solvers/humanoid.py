"""Which bones of a skeleton play which part of a body."""

from collections.abc import Callable
from dataclasses import dataclass

from .errors import RigError
from .humanoid_names import legs_by_name
from .humanoid_shape import legs_by_shape
from .limb import Limb
from .motion import Motion
from .skeleton import Skeleton


@dataclass(frozen=True)
class Humanoid:
    """The roles of a body's bones. Its legs are named "Left" and "Right"."""

    legs: tuple[Limb, ...]


def find_humanoid(skeleton: Skeleton, some_poses: Callable[[], Motion]) -> Humanoid:
    """Goes by the names of the bones, and asks for poses only if those say nothing."""
    legs = legs_by_name(skeleton) or legs_by_shape(some_poses())
    if not legs:
        raise RigError("No legs were found: choose their bones under Legs, in Blender's Surefoot sidebar")
    return Humanoid(legs)
