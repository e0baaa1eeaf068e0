"""A whole body that walks and gestures, and characters of any build, whose true rotations are known."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from support.figures import FINGERS, bent, body, restyled
from surefoot.solvers.animation import Motion, forward_kinematics, posed
from surefoot.solvers.character.humanoid import find_humanoid
from surefoot.solvers.character.roles import all_roles
from surefoot.solvers.jobs.retarget import target_character
from surefoot.solvers.sample_walk import LEGS, Gait, sample_walk

STROLL = Gait(seconds=2.5, rate=30, turn=0.4)
WALKERS_LEGS = {
    "Hips": (None, (0, 0, 0.92)),
    "*Leg": ("*UpLeg", (0.09, 0, 0.495)),
    "*Foot": ("*Leg", (0.09, 0, 0.07)),
    "*ToeBase": ("*Foot", (0.09, -0.14, 0)),
}
# Each bone's mean rotation from its parent and its swing, as rotation vectors in degrees, on the left side.
GESTURES = {
    "Spine": ((3, 0, 0), (5, 3, 4)),
    "Spine1": ((3, 0, 0), (5, 3, 4)),
    "Spine2": ((3, 0, 0), (5, 3, 4)),
    "Neck": ((0, 0, 0), (6, 4, 12)),
    "Head": ((0, 0, 0), (10, 6, 20)),
    "*Shoulder": ((0, 0, 0), (0, 8, 8)),
    "*Arm": ((0, 45, -10), (25, 20, 25)),
    "*ForeArm": ((0, 0, -55), (0, 0, 30)),
    "*Hand": ((0, 0, 0), (60, 0, 0)),
} | dict.fromkeys(FINGERS, ((0, 20, 0), (0, 15, 0)))
A_POSE = {"*Arm": (0, 45, 0), "*ForeArm": (0, 0, -25), "*UpLeg": (0, -6, 0), "*Foot": (0, 6, 0)}
SITTING = {"*Arm": (0, 75, 0), "*ForeArm": (0, 0, -80), "*UpLeg": (-90, 0, 0), "*Leg": (90, 0, 0)}
Y_UP = Rotation.from_euler("x", -90, degrees=True).as_matrix()


def acting(gait=STROLL, drop=()):
    """Motion and contacts. It rests in the T-pose with the world's axes, so axes are global rotations."""
    walk, contacts = sample_walk(gait)
    skeleton, pose = body(WALKERS_LEGS | FINGERS, drop), forward_kinematics(walk)
    quaternions = np.tile([1.0, 0, 0, 0], (len(walk), len(skeleton), 1))
    for number, (name, (mean, swing)) in enumerate(GESTURES.items()):
        for side, mirror, lag in (("Left", (1, 1, 1), 0), ("Right", (1, -1, -1), 2)):
            if (bone := name.replace("*", side)) in skeleton.names and (side == "Left" or "*" in name):
                wave = np.sin(2 * np.pi * walk.seconds / gait.period + lag + (number if "*" in name else 0))
                vectors = np.radians(mean + np.outer(wave, swing)) * mirror
                quaternions[:, skeleton.index(bone)] = np.roll(
                    Rotation.from_rotvec(vectors).as_quat(), 1, axis=1
                )
    walking = {
        skeleton.index(name): pose.axes[:, bone] @ walk.skeleton.rest_axes[bone].T
        for bone, name in enumerate(walk.skeleton.names)
        if name in skeleton.names and (name == "Hips" or any(name in leg.bones for leg in LEGS))
    }
    gestures = replace(Motion.at_rest(skeleton, len(walk), gait.rate), rotations=quaternions)
    return posed(gestures, {0: pose.heads[:, 0]}, walking), contacts


def proportioned(skeleton, **factors):
    """With the way to each of these bones from its parent made so much longer. The soles stay on Z = 0."""
    heads = skeleton.rest_heads.copy()
    for bone, parent in enumerate(skeleton.parents[1:], 1):
        name = skeleton.names[bone].removeprefix("Left").removeprefix("Right")
        offset = skeleton.rest_heads[bone] - skeleton.rest_heads[parent]
        heads[bone] = heads[parent] + factors.get(name, 1) * offset
    toe = skeleton.index("LeftToeBase")
    return replace(skeleton, rest_heads=heads - (0, 0, heads[toe, 2] - skeleton.rest_heads[toe, 2]))


def disguised(skeleton, bends, seed, rotation, scale):
    """In another rest pose, size and orientation, with random rolls; and its bones' axes in the T-pose."""
    posed_skeleton, matrices = bent(skeleton, bends)
    result = restyled(posed_skeleton, seed, rotation, scale)
    return result, (rotation @ matrices).swapaxes(1, 2) @ result.rest_axes


def performed_by(motion, skeleton, t_pose_axes, scale):
    """The movement of `acting` on a disguised copy of its skeleton."""
    pose = forward_kinematics(motion)
    axes = {bone: pose.axes[:, bone] @ t_pose_axes[bone] for bone in range(len(skeleton))}
    return posed(Motion.at_rest(skeleton, len(motion), motion.rate), {0: scale * pose.heads[:, 0]}, axes)


def roles_of(skeleton):
    legs = [leg if leg.digit in skeleton.names else replace(leg, digit=None) for leg in LEGS]
    return all_roles(find_humanoid(skeleton, legs))


def character(skeleton, matrix=None):
    """`matrix` (3, 3) is its object's."""
    placement = np.eye(4)
    placement[:3, :3] = np.eye(3) if matrix is None else matrix
    rest = replace(Motion.at_rest(skeleton, 1, 1), placement=placement[None])
    return target_character(rest, roles_of(skeleton), None, (), lambda: None)


def heads_of(motion, names):
    return forward_kinematics(motion).heads[:, [motion.skeleton.index(name) for name in names]]


def global_rotation(motion, name):
    """For a skeleton that rests in the T-pose with the world's axes."""
    return Rotation.from_matrix(forward_kinematics(motion).axes[:, motion.skeleton.index(name)])


def degrees_apart(first, second):
    return np.degrees((first * second.inv()).magnitude()).max()


def degrees_between(first, second):
    """Of vectors (..., 3)."""
    return np.degrees(
        np.arctan2(np.linalg.norm(np.cross(first, second), axis=-1), (first * second).sum(axis=-1))
    )
