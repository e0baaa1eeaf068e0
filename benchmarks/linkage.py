"""A calibrated body in Euler angles, since neither peer has a joint that turns by a rotation vector.

Hinges and balls can take exactly the same poses. A joint with two axes (a clavicle or a wrist) turns
about one and then the other, which twists it by about half the product of the two angles. The other
joints make up for nearly all of that.
"""

from dataclasses import dataclass
from typing import Final, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from surefoot.solvers.character import anatomy
from surefoot.solvers.ik.tree import Poses
from surefoot.solvers.jobs.markers.body import HUMAN, Body
from surefoot.solvers.maths.vectors import Floats

# From the parent's axis to the child's. Each axis is in the middle once, and only that one can lock.
ORDERS: Final = ("ZYX", "XZY", "YXZ")


class Angle(NamedTuple):
    """In radians. `curve` (frames,) is Surefoot's answer, from which a peer takes only its first pose."""

    joint: int
    axis: str
    lowest: float
    highest: float
    curve: Floats

    @property
    def name(self) -> str:
        return f"{anatomy.NAMES[self.joint]}_{self.axis}"


@dataclass(frozen=True, eq=False)
class Linkage:
    """`poses` (frames, 3 + angles) are the hips' place, then the `angles`, the hips' own three first."""

    body: Body
    orders: tuple[str, ...]
    angles: tuple[Angle, ...]
    poses: Floats

    @property
    def names(self) -> list[str]:
        """Of the columns of `poses`."""
        return ["x", "y", "z", *(angle.name for angle in self.angles)]


class Run(NamedTuple):
    """How long a contender took, and where it put the `markers` (frames, markers, 3)."""

    seconds: float
    markers: Floats

    def rms(self, observed: Floats) -> float:
        """In metres, over the markers that were seen."""
        squares = np.square(self.markers - observed).sum(axis=2)
        return float(np.sqrt(squares[np.isfinite(observed[..., 0])].mean()))


def linkage(body: Body, poses: Poses) -> Linkage:
    """With the orders that keep these poses farthest from gimbal lock, and limits that allow them all.

    A joint that moves no marker is left still, which spares the peers its angles.
    """
    moves_markers = HUMAN.is_ancestor[:, body.marker_joints].any(axis=1)
    vectors = np.zeros((len(anatomy.NAMES), len(poses), 3))
    vectors[HUMAN.angle_joints, :, HUMAN.angle_axes] = poses.angles.T
    orientations = [
        Rotation.from_quat(poses.orientations, scalar_first=True),
        *map(Rotation.from_rotvec, vectors[1:]),
    ]
    orders, angles = [], []
    for index, (joint, orientation) in enumerate(zip(anatomy.JOINTS, orientations, strict=True)):
        order, curves = _safest_order(orientation, "".join(joint.dofs) or "XYZ")
        orders.append(order)
        for axis, curve in zip(order, curves.T, strict=True):
            if index == 0:
                angles.append(Angle(index, axis, -np.inf, np.inf, curve))
            elif axis in joint.dofs and moves_markers[index]:
                lowest, highest = np.radians(joint.dofs[axis][:2])
                angles.append(Angle(index, axis, min(lowest, curve.min()), max(highest, curve.max()), curve))
    return Linkage(
        body, tuple(orders), tuple(angles), np.column_stack([poses.origins, *(it.curve for it in angles)])
    )


def _safest_order(orientation: Rotation, free: str) -> tuple[str, Floats]:
    curves = {order: orientation.as_euler(order, suppress_warnings=True) for order in ORDERS}
    candidates = [order for order in ORDERS if len(free) > 1 or order[1] != free]
    order = min(candidates, key=lambda order: np.abs(curves[order][:, 1]).max())
    return order, np.unwrap(curves[order], axis=0)
