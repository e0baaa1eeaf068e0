"""A pin: its targets, its constraints, and how far a motion misses it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ...animation import Motion, forward_kinematics, rotation_of
from ...ik.clip_tree import ClipTree
from ...ik.terms.constraints import Constraints, Kind
from ...maths import rotations
from ...maths.vectors import Floats, compose, determinant, inverse, length, transform

ROTATION_LEVER = 0.3  # Leg lengths. A rotation error counts as much as a point this far out.
MET_DISTANCE, MET_ANGLE = 0.001, np.radians(0.2)  # The distance is in metres at human size.
ROUNDING = 1e-5


@dataclass(frozen=True)
class PinSettings:
    """The change starts `ease` seconds before a pin, and is over as long after it."""

    ease: float = 1.0


@dataclass(frozen=True, eq=False)
class Pin:
    """A bone's target `positions` (frames, 3) and optional `orientations` (frames, 4).

    All is in world space, over some `frames` of a motion. The pinned point is at `offset` (3,) in the bone's
    axes. It is constrained along the rows of `directions` (frames, 3, 3), which are orthogonal or zero. A
    target parented to a bone of the same body has that bone as its `parent`, and moves with it.
    """

    name: str
    bone: str
    frames: range
    positions: Floats
    directions: Floats
    orientations: Floats | None = None
    offset: Floats = field(default_factory=lambda: np.zeros(3))
    parent: str | None = None

    @property
    def span(self) -> slice:
        return slice(self.frames.start, self.frames.stop)

    @property
    def bones(self) -> list[str]:
        return [self.bone, *filter(None, [self.parent])]

    def within(self, frames: range) -> "Pin":
        """The pin cut to these frames, and renumbered from their start. It may be empty."""
        start, stop = np.clip([self.frames.start, self.frames.stop], frames.start, frames.stop).tolist()
        kept = slice(max(start - self.frames.start, 0), max(stop - self.frames.start, 0))
        return replace(
            self,
            frames=range(start - frames.start, stop - frames.start),
            positions=self.positions[kept],
            directions=self.directions[kept],
            orientations=None if self.orientations is None else self.orientations[kept],
        )

    def as_in(self, motion: Motion) -> "Pin":
        """This pin with its targets set to the bone's world position and orientation in `motion`."""
        bone, pose = motion.skeleton.index(self.bone), forward_kinematics(motion)
        axes = pose.axes[self.span, bone]
        positions = pose.heads[self.span, bone] + transform(axes, self.offset)
        orientations = None if self.orientations is None else rotation_of(axes)
        return replace(self, positions=positions, orientations=orientations)

    def errors(self, motion: Motion) -> tuple[Floats, Floats]:
        """The motion's position errors and orientation errors, both (frames,)."""
        now = self.as_in(motion)
        distances = length(transform(self.directions, self.positions - now.positions))
        if self.orientations is None or now.orientations is None:
            return distances, np.zeros(len(distances))
        orientations = rotations.multiply(self.orientations, rotations.conjugate(now.orientations))
        return distances, length(rotations.to_rotation_vector(orientations))

    def constraints(self, clip: ClipTree, group: int) -> list[Constraints]:
        """Its position constraints as `group`, and its orientation constraints as the next."""
        now, frames, parts = self.as_in(clip.motion), np.array(self.frames), []
        joint, parent = clip.joint_of(self.bone), clip.joint_of(self.parent)
        rows = partial(Constraints.of, joint=joint, frames=frames, relative_to=parent)
        if self.directions.any():
            offsets = clip.offsets(self.bone, now.positions, frames)
            targets = clip.offsets(self.parent, self.positions, frames)
            parts.append(
                rows(
                    Kind.POSITION, groups=group, offsets=offsets, targets=targets, directions=self.directions
                )
            )
        if self.orientations is not None and now.orientations is not None:
            errors = rotations.multiply(self.orientations, rotations.conjugate(now.orientations))
            errors = rotations.continuous(errors)
            # All frames must go round the same way, or the bone would flip between them.
            errors *= np.copysign(1, errors[:, 0].mean())
            lever = ROTATION_LEVER * np.eye(3)
            parts.append(rows(Kind.ORIENTATION, groups=group + 1, orientations=errors, directions=lever))
        return parts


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


def unsquashed(motion: Motion, pins: Sequence[Pin]) -> tuple[Motion, Sequence[Pin]]:
    """The motion at a uniform scale, and the pins mapped so that the same channels meet them."""
    axes, origins = motion.placement[:, :3, :3], motion.placement[:, :3, 3]
    size = np.cbrt(determinant(axes))[:, None, None]
    even = rotations.to_matrix(rotation_of(axes / size)) * size
    if np.abs((even - axes) / size).max() < ROUNDING:
        return motion, pins
    placement, evening = motion.placement.copy("F"), compose(even, inverse(axes))
    placement[:, :3, :3] = even

    def evened(pin: Pin) -> Pin:
        own, origin = evening[pin.span], origins[pin.span]
        if pin.orientations is not None:
            pin = replace(pin, orientations=rotation_of(compose(own, rotations.to_matrix(pin.orientations))))
        positions = origin + transform(own, pin.positions - origin)
        return replace(pin, positions=positions, directions=compose(pin.directions, inverse(own)))

    return replace(motion, placement=placement), [evened(pin) for pin in pins]
