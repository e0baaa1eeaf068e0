"""A performer's proportions, the markers on them, and their poses."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...character import anatomy
from ...maths import rotations
from ...maths.vectors import Flags, Floats, Indices, unit, zeros

ROOT_DOFS = 6  # Three translations, then three rotations. The joints' angles follow them.
DOFS = ROOT_DOFS + len(anatomy.NATURAL)
SKIN_ERROR = 0.005  # Metres: how far a marker usually is from where a rigid skeleton would have it.
HIPS_SPREADS = (0.5, 0.5, 0.5, 1.0, 1.0, 1.0)  # Metres, then radians.


@dataclass(frozen=True, eq=False)
class Body:
    """A skeleton with markers, as T-pose offsets in metres: joints from parents, markers from joints.

    `joint_offsets` are (joints, 3), `marker_offsets` (markers, 3), and `carriers` (markers,) are the markers'
    joints. `locked` joints do not rotate, because the armature has no bone for them.
    """

    joint_offsets: Floats
    carriers: Indices
    marker_offsets: Floats
    locked: frozenset[int] = frozenset()

    @cached_property
    def joints(self) -> Floats:
        """(joints, 3): from the hips, in the T-pose."""
        return np.asarray(anatomy.IS_ANCESTOR.T @ self.joint_offsets)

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
        is_moved = anatomy.IS_ANCESTOR[anatomy.ANGLE_JOINTS][:, self.carriers].T
        return np.asarray(is_moved[:, None] != is_moved)

    @cached_property
    def prior_weights(self) -> Floats:
        """(DOFs,): the pose prior's weights, in square metres, which hold each DOF within its spread."""
        spreads = anatomy.SPREADS.copy()
        for foot in (side + "Foot" for side in anatomy.SIDES):
            # Heel and toe markers lie almost on the axis of a foot's roll, and would rock it with the skin.
            if anatomy.IS_ANCESTOR[anatomy.NAMES.index(foot), self.carriers].sum() < 3:
                spreads[anatomy.angles_of(foot)[1]] /= 3
        return np.asarray(SKIN_ERROR**2 / np.concatenate([HIPS_SPREADS, spreads]) ** 2)

    @cached_property
    def free_angles(self) -> Flags:
        return ~np.isin(anatomy.ANGLE_JOINTS, list(self.locked))


@dataclass(frozen=True, eq=False)
class Poses:
    """Poses as `values` (frames, 7 + angles): the hips' world position and quaternion, then the angles.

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
        """A copy whose quaternions have continuous signs, so that frames can be blended."""
        values = self.values.copy("F")
        values[:, 3:7] = rotations.continuous(self.turns)
        return Poses(values)

    def stepped(self, steps: Floats) -> "Poses":
        """The poses after `steps` (frames, DOFs)."""
        values = self.values.copy("F")
        values[:, :3] += steps[:, :3]
        values[:, 3:7] = rotations.multiply(rotations.from_rotation_vector(steps[:, 3:6]), self.turns)
        values[:, 7:] += steps[:, ROOT_DOFS:]
        return Poses(values)

    def steps_to(self, other: "Poses") -> Floats:
        """(frames, DOFs): the steps to `other`, the inverse of `stepped`."""
        steps = np.subtract(other.values[:, 1:], self.values[:, 1:], order="F")
        steps[:, :3] = other.origins - self.origins
        turn = rotations.multiply(other.turns, rotations.conjugate(self.turns))
        steps[:, 3:6] = rotations.to_rotation_vector(turn)
        return steps
