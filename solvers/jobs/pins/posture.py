"""Forward kinematics of a change to the joints, and each DOF's screw axis for the Jacobian.

A change (frames, DOFs) is the root's displacement, then the free components of each joint's rotation vector,
in that joint's axes. It is applied on top of the recorded rotation, so zero is the source motion.
"""

from typing import NamedTuple

import numpy as np

from ...animation.kinematics import forward_kinematics, posed
from ...animation.motion import Motion
from ...maths import rotations
from ...maths.vectors import TINY, Floats, Indices, compose, cross, inverse, join, length, scaled, zeros
from .joints import SLIDES, Joints


class Posture(NamedTuple):
    """The pose after a change, with its derivatives.

    `turns` (frames, joints + 1, 4) are world rotations from the recording. The last joint is the world.
    `heads` (frames, joints + 1, 3) are the new positions, and `old_heads` the recorded ones. A DOF's screw
    (frames, DOFs, 6) is the angular and linear velocity ω, v that it gives its subtree: a point p moves by ω
    x p + v. `slopes` (frames, joints, 3, 3) are the Jacobians of the joints' `angles` (frames, joints, 3)
    with respect to their own changes.
    """

    turns: Floats
    heads: Floats
    old_heads: Floats
    screws: Floats
    angles: Floats
    slopes: Floats

    def carried(self, frames: Indices, joints: Indices, points: Floats) -> Floats:
        """(n, 3): the new positions of recorded points that are fixed to these joints."""
        arms = np.asfortranarray(points - self.old_heads[frames, joints])
        return np.asarray(self.heads[frames, joints] + rotations.rotate(self.turns[frames, joints], arms))


def posture_of(joints: Joints, change: Floats) -> Posture:
    vectors = joint_vectors(joints, change)
    own = rotations.from_rotation_vector(rotations.rotate(joints.bases, vectors))
    turns, heads, old = (zeros(len(change), len(joints) + 1, size) for size in (4, 3, 3))
    turns[:, -1], old[:, :-1] = rotations.IDENTITY, joints.heads
    turns[:, 0], heads[:, 0] = own[:, 0], change[:, :SLIDES]
    for joint, parent in enumerate(joints.parents[1:], 1):
        turns[:, joint] = rotations.multiply(turns[:, parent], own[:, joint])
        heads[:, joint] = heads[:, parent] + rotations.rotate(
            turns[:, parent], old[:, joint] - old[:, parent]
        )

    rates = _left_jacobian(vectors)
    sockets = rotations.to_matrix(rotations.multiply(turns[:, list(joints.parents)], joints.bases))
    spins = compose(sockets, rates).swapaxes(2, 3)[:, joints.free]
    screws = np.zeros((*change.shape, 6))
    screws[:, :SLIDES, 3:] = np.eye(3)
    screws[:, SLIDES:, :3], screws[:, SLIDES:, 3:] = spins, cross(heads[:, joints.owners[SLIDES:]], spins)

    angles = whole_vectors(rotations.multiply(rotations.from_rotation_vector(vectors), joints.recorded))
    return Posture(turns, heads, old, screws, angles, compose(inverse(_left_jacobian(angles)), rates))


def changed(motion: Motion, joints: Joints, change: Floats, leg_length: float) -> Motion:
    """The motion with the change in its channels."""
    pose, turns = forward_kinematics(motion), rotations.to_matrix(posture_of(joints, change).turns)
    root, rules = joints.bones[0], motion.skeleton.inheritance
    # Any other bone follows its parent unaided.
    loose = [bone for bone in motion.skeleton.subtrees([root]) if not rules[bone].rotation]
    axes = {
        bone: compose(turns[:, joints.carriers[bone]], pose.axes[:, bone]) for bone in {*joints.bones, *loose}
    }
    return posed(motion, {root: pose.heads[:, root] + leg_length * change[:, :SLIDES]}, axes)


def joint_vectors(joints: Joints, change: Floats) -> Floats:
    """(frames, joints, 3): a change's rotation vectors, with zero about the axes that are not free."""
    vectors = zeros(len(change), len(joints), 3)
    vectors[:, joints.free] = change[:, SLIDES:]
    return vectors


def whole_vectors(quaternions: Floats) -> Floats:
    """Rotation vectors (..., 3) that continue past 180°, where the shortest ones would flip."""
    sine = length(quaternions[..., 1:])
    return scaled(quaternions[..., 1:], 2 * np.arctan2(sine, quaternions[..., 0]) / np.maximum(sine, TINY))


def _left_jacobian(vectors: Floats) -> Floats:
    """(..., 3, 3): the left Jacobian of rotation vectors (..., 3), from their rates to angular velocity."""
    angles = np.maximum(length(vectors), 1e-4)
    first, second = (1 - np.cos(angles)) / angles**2, (angles - np.sin(angles)) / angles**3
    swept = [cross(vectors, axis) for axis in np.eye(3)]
    return join(
        [
            axis + scaled(once, first) + scaled(cross(vectors, once), second)
            for axis, once in zip(np.eye(3), swept, strict=True)
        ]
    )
