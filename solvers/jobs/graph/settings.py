"""The settings of Follow Path, Random Walk and Make Loop, with their defaults."""

from dataclasses import dataclass
from typing import NamedTuple


class TagRange(NamedTuple):
    """Clips of this tag are wanted from `start` to `end`, as shares of a path's length."""

    tag: str
    start: float = 0.0
    end: float = 1.0


@dataclass(frozen=True)
class FollowSettings:
    """How to follow a path. Times are seconds; a `duration` of 0 leaves the pace to the clips."""

    seed: int = 0
    start_at_rest: bool = False
    end_at_rest: bool = False
    tags: tuple[TagRange, ...] = ()
    duration: float = 0.0
    ease_in: float = 0.0
    ease_out: float = 0.0


@dataclass(frozen=True)
class RandomWalkSettings:
    """The settings of a random walk. It keeps to the clips of its `tag`, if it has one."""

    seconds: float = 10.0
    seed: int = 0
    tag: str = ""


@dataclass(frozen=True)
class LoopSettings:
    """The settings of Make Loop. `shortest` is the least length of the cycle, in seconds."""

    in_place: bool = False
    shortest: float = 0.4
