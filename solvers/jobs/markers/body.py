"""A performer's proportions, the markers on them, and their poses."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...character import anatomy
from ...maths import rotations
from ...maths.vectors import Flags, Floats, Indices, unit, zeros

ROOT_DOFS = 6  # Three ways to move, then three to turn. The joints' angles follow them.
DOFS = ROOT_DOFS + len(anatomy.NATURAL)
SKIN_ERROR = 0.005  # Metres: how far a marker usually is from where a rigid skeleton would have it.
HIPS_SPREADS = (0.5, 0.5, 0.5, 1.0, 1.0, 1.0)  # Metres, then radians.


@dataclass(frozen=True, eq=False)
class Body:
    """In metres, in the T-pose: each joint from its parent, and each marker from its carrier.

    `joint_offsets` are (joints, 3), `marker_offsets` (markers, 3), and `carriers` (markers,) are
    joints. `locked` joints do not turn, because the armature has no bone for them.
    """

    joint_offsets: Floats
    carriers: Indices
    marker_offsets: Floats
    locked: frozenset[int] = frozenset()

    @cached_property
    def joints(self) -> Floats:
        """(joints, 3): from the hips, in the T-pose."""
        return np.asarray(anatomy.CARRIES.T @ self.joint_offsets)

    @cached_property
    def markers(self) -> Floats:
        """(markers, 3): from the hips, in the T-pose."""
        return np.asarray(self.joints[self.carriers] + self.marker_offsets)

    @cached_property
    def carried(self) -> dict[int, Indices]:
        """The markers of each joint that has some."""
        return {joint: np.flatnonzero(self.carriers == joint) for joint in set(self.carriers.tolist())}

    @property
    def angles_between(self) -> Flags:
        """(markers, markers, angles): those that move one of two markers and not the other."""
        is_moved = anatomy.CARRIES[anatomy.ANGLE_JOINTS][:, self.carriers].T
        return np.asarray(is_moved[:, None] != is_moved)

    @cached_property
    def weak_pull(self) -> Floats:
        """(DOFs,): the stiffness, in square metres, that holds each within its usual spread."""
        spreads = anatomy.SPREADS.copy()
        for foot in (side + "Foot" for side in anatomy.SIDES):
            # Heel and toe markers lie almost on the axis of a foot's roll, and would rock it with the skin.
            if anatomy.CARRIES[anatomy.NAMES.index(foot), self.carriers].sum() < 3:
                spreads[anatomy.angles_of(foot)[1]] /= 3
        return np.asarray(SKIN_ERROR**2 / np.concatenate([HIPS_SPREADS, spreads]) ** 2)

    @cached_property
    def free_angles(self) -> Flags:
        return ~np.isin(anatomy.ANGLE_JOINTS, list(self.locked))


@dataclass(frozen=True, eq=False)
class Poses:
    """`values` (frames, 7 + angles): the hips' place and quaternion in the world, then the angles.

    Being one array, poses can be filtered and interpolated like any signal.
    """

    values: Floats

    @classmethod
    def natural(cls, frames: int) -> "Poses":
        values = zeros(frames, DOFS + 1)
        values[:, 3:7], values[:, 7:] = rotations.IDENTITY, anatomy.NATURAL
        return cls(values)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, frames: slice | Indices | Flags) -> "Poses":
        return Poses(np.asfortranarray(self.values[frames]))

    @property
    def origins(self) -> Floats:
        return self.values[:, :3]

    @property
    def turns(self) -> Floats:
        return unit(self.values[:, 3:7])

    @property
    def angles(self) -> Floats:
        return self.values[:, 7:]

    def continuous(self) -> "Poses":
        """With quaternions that can be blended from frame to frame."""
        values = self.values.copy("F")
        values[:, 3:7] = rotations.continuous(self.turns)
        return Poses(values)

    def stepped(self, steps: Floats) -> "Poses":
        """Changed by (frames, DOFs)."""
        values = self.values.copy("F")
        values[:, :3] += steps[:, :3]
        values[:, 3:7] = rotations.multiply(rotations.from_rotation_vector(steps[:, 3:6]), self.turns)
        values[:, 7:] += steps[:, ROOT_DOFS:]
        return Poses(values)

    def steps_to(self, other: "Poses") -> Floats:
        """(frames, DOFs): the opposite of `stepped`."""
        steps = np.subtract(other.values[:, 1:], self.values[:, 1:], order="F")
        steps[:, :3] = other.origins - self.origins
        turn = rotations.multiply(other.turns, rotations.conjugate(self.turns))
        steps[:, 3:6] = rotations.to_rotation_vector(turn)
        return steps
