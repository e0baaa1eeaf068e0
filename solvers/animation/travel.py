"""Root motion: a translation and a yaw for each frame, with no tilt."""

from dataclasses import dataclass, replace

import numpy as np

from ..maths import rotations
from ..maths.vectors import UP, Floats, column_lengths, compose, freeze, inverse, length, transform, unit
from .motion import Motion

LEVEL_WITHIN = 1e-3  # radians


@dataclass(frozen=True, eq=False)
class Travel:
    """A transform per frame: yaws `yaws` (frames,) about world Z, then translations `shifts` (frames, 3)."""

    yaws: Floats
    shifts: Floats

    def __post_init__(self) -> None:
        freeze(self)

    @classmethod
    def between(cls, starts: Floats, ends: Floats, yaws: Floats) -> "Travel":
        """The travel with yaws `yaws` that takes `starts`, (3,) or (frames, 3), to `ends` (frames, 3)."""
        return cls(yaws, ends - transform(rotations.axis_angle_matrix(UP, yaws), starts))

    @property
    def is_constant(self) -> bool:
        """Whether the transform is the same in every frame."""
        return all(np.allclose(part, part[0]) for part in (self.yaws, self.shifts))

    def __invert__(self) -> "Travel":
        """The inverse transform."""
        return Travel.between(self.shifts, np.zeros_like(self.shifts), -self.yaws)

    def path_of(self, points: Floats) -> Floats:
        """Transforms points, (3,) or (frames, 3), to (frames, 3)."""
        return transform(rotations.axis_angle_matrix(UP, self.yaws), points) + self.shifts

    def of(self, motion: Motion) -> Motion:
        """Applies the transform to a motion's armature placement. The poses are unchanged."""
        placement = motion.placement.copy("F")
        placement[:, :3, :3] = compose(rotations.axis_angle_matrix(UP, self.yaws), placement[:, :3, :3])
        placement[:, :3, 3] = self.path_of(placement[:, :3, 3])
        return replace(motion, placement=placement)


def keeps_level(axes: Floats) -> bool:
    """Whether axes (frames, 3, 3) change only in yaw."""
    ups = _ups(axes)
    return bool(length(ups - ups[0]).max() < LEVEL_WITHIN)


def levelled(rest: Floats, placement: Floats) -> Floats:
    """If `placement` sways, rotates `rest` (frames, 4, 4) to make the axis that is mostly up vertical.

    An object that stands for the hips, as a Biped's does, has no constant tilt to keep.
    """
    if keeps_level(placement[:, :3, :3]):
        return rest
    usual, rest = np.median(_ups(placement[:, :3, :3]), axis=0), rest.copy("F")
    axis = int(np.abs(usual).argmax())
    righting = rotations.shortest_arc_matrix(rest[:, :3, axis] * np.copysign(1, usual[axis]), UP)
    rest[:, :3, :3] = compose(righting, rest[:, :3, :3])
    return rest


def _ups(axes: Floats) -> Floats:
    return unit(transform(inverse(axes / column_lengths(axes)[:, None]), UP))
