"""What the user can choose, with the defaults."""

from dataclasses import dataclass
from enum import Enum


class Floor(Enum):
    OWN = "OWN"  # Level the plants at the height that the clip has them.
    HEIGHT = "HEIGHT"  # Level the lowest plants at `Settings.floor_height`.
    NONE = "NONE"  # Leave each plant at its own height.


@dataclass(frozen=True)
class DetectSettings:
    """`tolerance` multiplies the speed up to which a foot counts as planted."""

    tolerance: float = 1.0


@dataclass(frozen=True)
class Settings:
    """`floor_height` is in the world. Only the poses in `span`, or else all, are changed."""

    correct_root: bool = True
    floor: Floor = Floor.OWN
    floor_height: float = 0.0
    strength: float = 1.0
    span: range | None = None
