"""What the user can choose, with the defaults."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import TypeAlias

from ..vectors import Floats

# The heights (n,) of the ground under places (n, 3) that are near its surface. NaN is where there is none.
Ground: TypeAlias = Callable[[Floats], Floats]


class Floor(Enum):
    OWN = "OWN"  # Level the plants at the height that the clip has them.
    HEIGHT = "HEIGHT"  # Level the lowest plants at `Settings.floor_height`.
    NONE = "NONE"  # Leave each plant at its own height.


@dataclass(frozen=True)
class Settings:
    """`floor_height` is in the world. Only the poses in `span`, or else all, are changed.

    With `keep_path`, correcting the root changes only its height. With `touch_down`, a ball that
    is planted a little above the ground is brought down to it, even where the toes could explain that.
    With `add_travel`, a clip that walks in place gets its belt's travel; one that `is_carried` has no
    belt. A cycle among its repeats has the middle one, from its first frame to the next's, as `period`.
    """

    correct_root: bool = True
    floor: Floor = Floor.OWN
    floor_height: float = 0.0
    strength: float = 1.0
    span: range | None = None
    keep_path: bool = False
    touch_down: bool = False
    ground: Ground | None = None
    add_travel: bool = False
    is_carried: bool = False
    period: range | None = None
    is_level: bool = False

    @property
    def given_floor(self) -> float | None:
        return self.floor_height if self.floor is Floor.HEIGHT else None
