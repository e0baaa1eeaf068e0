"""The body model that markers are solved onto: joint offsets, DOFs and joint limits.

Everything is given for an adult of 1.75 m in a T-pose, palms down, with X to the left, Y to the
back and Z up. In that pose every joint's axes are the world's. A joint's rotation is a rotation vector,
of which only some components are DOFs: one for a hinge, three for a ball.
"""

from typing import NamedTuple

import numpy as np

from ..maths.vectors import Floats, length

Triple = tuple[float, float, float]
SIDES = ("Left", "Right")
MIRROR = np.array([-1.0, 1.0, 1.0])


class Turn(NamedTuple):
    """One DOF's limits and prior, in degrees. The prior has the mean `natural` and the deviation `spread`."""

    lowest: float
    highest: float
    spread: float
    natural: float = 0


class Joint(NamedTuple):
    """A joint and its DOFs. Its `offset` from its parent, and the `spread` at one height, are in mm."""

    name: str
    parent: str
    offset: Triple
    spread: Triple
    turns: dict[str, Turn]


_BACK = {"X": Turn(-30, 45, 9), "Y": Turn(-30, 30, 7), "Z": Turn(-35, 35, 7)}
_NECK = {"X": Turn(-50, 55, 15), "Y": Turn(-40, 40, 10), "Z": Turn(-60, 60, 15)}
_TRUNK = (
    Joint("Hips", "", (0, 0, 0), (0, 0, 0), {}),
    Joint("Spine", "Hips", (0, 20, 70), (0, 5, 8), _BACK),
    Joint("Spine1", "Spine", (0, 5, 120), (0, 5, 10), _BACK),
    Joint("Spine2", "Spine1", (0, 5, 130), (0, 5, 10), _BACK),
    Joint("Neck", "Spine2", (0, -5, 190), (0, 8, 14), _NECK),
    Joint("Head", "Neck", (0, -20, 105), (0, 8, 10), _NECK),
)
_SHOULDER = {"X": Turn(-140, 100, 50), "Y": Turn(-120, 130, 70, 78), "Z": Turn(-150, 100, 60)}
_HIP = {"X": Turn(-155, 60, 45), "Y": Turn(-110, 50, 25), "Z": Turn(-70, 80, 20)}
_ANKLE = {"X": Turn(-55, 80, 25), "Y": Turn(-45, 45, 10), "Z": Turn(-45, 50, 12, 5)}
_LEFT = (
    Joint("Shoulder", "Spine2", (20, -45, 140), (0, 5, 8), {"Y": Turn(-55, 25, 12), "Z": Turn(-40, 40, 10)}),
    Joint("Arm", "Shoulder", (160, 35, -15), (12, 10, 10), _SHOULDER),
    Joint("ForeArm", "Arm", (285, 0, 0), (20, 0, 0), {"Z": Turn(-155, 2, 60, -15)}),
    Joint("ForeArmRoll", "ForeArm", (0, 0, 0), (0, 0, 0), {"X": Turn(-120, 120, 45)}),
    Joint("Hand", "ForeArmRoll", (255, 0, 0), (18, 0, 0), {"Y": Turn(-90, 90, 20), "Z": Turn(-45, 55, 12)}),
    Joint("UpLeg", "Hips", (88, 0, -60), (8, 0, 0), _HIP),
    Joint("Leg", "UpLeg", (0, 0, -415), (0, 0, 22), {"X": Turn(-1, 160, 60, 5)}),
    Joint("Foot", "Leg", (0, 0, -415), (0, 0, 22), _ANKLE),
    Joint("ToeBase", "Foot", (0, -135, -55), (0, 10, 6), {"X": Turn(-75, 35, 18)}),
)


def _on_side(joint: Joint, side: str) -> Joint:
    is_trunk = any(joint.parent == other.name for other in _TRUNK)
    joint = joint._replace(name=side + joint.name, parent=joint.parent if is_trunk else side + joint.parent)
    if side == "Left":
        return joint
    x, y, z = joint.offset
    turns = {
        axis: dof if axis == "X" else Turn(-dof.highest, -dof.lowest, dof.spread, -dof.natural)
        for axis, dof in joint.turns.items()
    }
    return joint._replace(offset=(-x, y, z), turns=turns)


JOINTS = (*_TRUNK, *(_on_side(joint, side) for side in SIDES for joint in _LEFT))
NAMES = tuple(joint.name for joint in JOINTS)
PARENTS = tuple(NAMES.index(joint.parent) if joint.parent else -1 for joint in JOINTS)
OFFSETS = np.array([joint.offset for joint in JOINTS]) / 1000
OFFSET_SPREADS = np.array([joint.spread for joint in JOINTS]) / 1000
# CARRIES[a, b]: whether joint a is b or an ancestor of b.
IS_ANCESTOR = np.linalg.inv(np.eye(len(JOINTS)) - np.equal.outer(range(len(JOINTS)), PARENTS)) > 0.5

# A pose's angles are the DOFs of all the joints, in order.
_DOFS = [(index, *item) for index, joint in enumerate(JOINTS) for item in joint.turns.items()]
ANGLE_JOINTS = np.array([index for index, _, _ in _DOFS])
ANGLE_AXES = np.array(["XYZ".index(axis) for _, axis, _ in _DOFS])
LOWEST, HIGHEST, SPREADS, NATURAL = np.radians([dof for _, _, dof in _DOFS]).T


def angles_of(name: str) -> list[int]:
    """The indices of a joint's DOFs among a pose's angles."""
    return [index for index, (joint, _, _) in enumerate(_DOFS) if NAMES[joint] == name]


def leg_length(joint_offsets: Floats) -> float:
    return float(length(joint_offsets[[NAMES.index("LeftLeg"), NAMES.index("LeftFoot")]]).sum())
