"""The lock's settings and their defaults."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from typing import TypeAlias

from ...maths.vectors import Flags, Floats, Indices

# The heights (n,) of the ground under points (n, 3) that are near its surface. NaN is where there is none.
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
class LockSettings:
    """Options of the lock. `floor_height` is in the world. Only the poses in `span`, or else all, change.

    With `keep_path`, root correction is only vertical. A clip that `is_carried`, by a path constraint or a
    parent, has no treadmill. For a padded cycle, `period` is the middle repeat, from its first frame to the
    next's. A floor that `is_level` has no stairs. Where `keeps_heights` (frames,) is set, the feet are held
    only horizontally. A lock that `is_exact` gives up no height of a plant for a smoother knee.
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
    is_exact: bool = False

    def on(self, frames: slice | Indices) -> "LockSettings":
        """Returns the settings with their per-frame values indexed by `frames`."""
        return self if self.keeps_heights is None else replace(self, keeps_heights=self.keeps_heights[frames])

    @property
    def given_floor(self) -> float | None:
        return self.floor_height if self.floor is Floor.HEIGHT else None
