"""What the user can choose, with the defaults."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from typing import TypeAlias

from ...maths.vectors import Flags, Floats, Indices

# The heights (n,) of the ground under places (n, 3) that are near its surface. NaN is where there is none.
Ground: TypeAlias = Callable[[Floats], Floats]


class Floor(Enum):
    OWN = "OWN"  # Level the plants at the height that the clip has them.
    HEIGHT = "HEIGHT"  # Level the lowest plants at `Settings.floor_height`.
    NONE = "NONE"  # Leave each plant at its own height.


class Trust(Enum):
    """How far a clip's contacts are believed."""

    GUESSED = "GUESSED"  # They were just detected, and may be cut back or added to.
    STORED = "STORED"  # They came with the clip, and are given up only where they would do harm.
    STATED = "STATED"  # The user keyed them, and they are kept to.


@dataclass(frozen=True)
class Settings:
    """`floor_height` is in the world. Only the poses in `span`, or else all, are changed.

    With `keep_path`, correcting the root changes only its height. A clip that `is_carried` has no treadmill.
    A cycle among its repeats has the middle one, from its first frame to the next's, as `period`.
    A floor that `is_level` has no stairs. Where it `keeps_heights` (frames,), the feet are held
    only on the level.
    """

    correct_root: bool = True
    floor: Floor = Floor.OWN
    floor_height: float = 0.0
    strength: float = 1.0
    span: range | None = None
    keep_path: bool = False
    ground: Ground | None = None
    is_carried: bool = False
    period: range | None = None
    is_level: bool = False
    keeps_heights: Flags | None = None

    def on(self, frames: slice | Indices) -> "Settings":
        """For some of the clip's frames, or its repeats."""
        return self if self.keeps_heights is None else replace(self, keeps_heights=self.keeps_heights[frames])

    @property
    def given_floor(self) -> float | None:
        return self.floor_height if self.floor is Floor.HEIGHT else None
