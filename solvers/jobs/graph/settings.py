"""What the user can choose, with the defaults."""

from dataclasses import dataclass
from typing import NamedTuple

SAMPLE_RATE = 30.0  # Hz. Poses are compared at this rate, whatever the clips' own.
# A window that suits the steps is this share of a stride, within these seconds.
STRIDE_SHARE, SHORTEST_WINDOW, LONGEST_WINDOW = 0.28, 0.2, 0.33


@dataclass(frozen=True)
class Metric:
    """When two moments of a performance are alike.

    They are compared, and blended, over `window` seconds; at 0, over a time that suits the steps.
    `threshold` is the largest RMS distance of a transition in a walk, in metres on a 0.85 m leg.
    The rest are the weights of the body's parts.
    """

    window: float = 0.0
    threshold: float = 0.08
    legs: float = 1.0
    trunk: float = 1.0
    arms: float = 0.5

    def radius(self, stride: float = 0) -> int:
        """The samples of a window on each side of its middle, for strides of so many seconds."""
        window = self.window or min(max(STRIDE_SHARE * stride, SHORTEST_WINDOW), LONGEST_WINDOW)
        return max(1, round(window * SAMPLE_RATE / 2))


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
class Wandering:
    """A random walk keeps to the clips of its `tag`, if it has one."""

    seconds: float = 10.0
    seed: int = 0
    tag: str = ""


@dataclass(frozen=True)
class Looping:
    """`shortest` is the least length of the cycle, in seconds."""

    in_place: bool = False
    shortest: float = 0.4
