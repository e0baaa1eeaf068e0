"""A pin, the solver's settings, and how far a motion misses a pin."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ...animation.kinematics import forward_kinematics, rotation_of
from ...animation.motion import Motion
from ...maths import rotations
from ...maths.vectors import Floats, length, transform

MET_DISTANCE, MET_ANGLE = 0.001, np.radians(0.2)  # The distance is in metres at human size.


@dataclass(frozen=True)
class PinSettings:
    """The change starts `ease` seconds before a pin, and is over as long after it."""

    ease: float = 1.0


@dataclass(frozen=True, eq=False)
class Pin:
    """A bone's target positions `places` (frames, 3) and optional orientations `turns` (frames, 4).

    All is in world space, over some `frames` of a motion. The pinned point is at `offset` (3,) in the bone's
    axes. It is constrained along the rows of `directions` (frames, 3, 3), which are orthogonal or zero. A
    target parented to a bone of the same body has that bone as its `carrier`, and moves with it.
    """

    name: str
    bone: str
    frames: range
    places: Floats
    directions: Floats
    turns: Floats | None = None
    offset: Floats = field(default_factory=lambda: np.zeros(3))
    carrier: str | None = None

    @property
    def span(self) -> slice:
        return slice(self.frames.start, self.frames.stop)

    @property
    def bones(self) -> list[str]:
        return [self.bone, *filter(None, [self.carrier])]

    def within(self, frames: range) -> "Pin":
        """The pin cut to these frames, and renumbered from their start. It may be empty."""
        start, stop = np.clip([self.frames.start, self.frames.stop], frames.start, frames.stop).tolist()
        kept = slice(max(start - self.frames.start, 0), max(stop - self.frames.start, 0))
        return replace(
            self,
            frames=range(start - frames.start, stop - frames.start),
            places=self.places[kept],
            directions=self.directions[kept],
            turns=None if self.turns is None else self.turns[kept],
        )

    def as_in(self, motion: Motion) -> "Pin":
        """This pin with its targets set to the bone's world position and orientation in `motion`."""
        bone, pose = motion.skeleton.index(self.bone), forward_kinematics(motion)
        axes = pose.axes[self.span, bone]
        places = pose.heads[self.span, bone] + transform(axes, self.offset)
        return replace(self, places=places, turns=None if self.turns is None else rotation_of(axes))

    def errors(self, motion: Motion) -> tuple[Floats, Floats]:
        """The motion's position errors and orientation errors, both (frames,)."""
        now = self.as_in(motion)
        distances = length(transform(self.directions, self.places - now.places))
        if self.turns is None or now.turns is None:
            return distances, np.zeros(len(distances))
        turns = rotations.multiply(self.turns, rotations.conjugate(now.turns))
        return distances, length(rotations.to_rotation_vector(turns))


class Miss(NamedTuple):
    """A pin's largest errors: `distance` in metres at human size, `angle`, and the `frame` of the worse.

    If the bone `is_planted` there, it is its contact that keeps it from the pin.
    """

    distance: float
    angle: float
    frame: int
    is_planted: bool

    @property
    def is_met(self) -> bool:
        return bool(self.distance <= MET_DISTANCE and self.angle <= MET_ANGLE)

    @property
    def badness(self) -> float:
        return float(max(self.distance / MET_DISTANCE, self.angle / MET_ANGLE))
