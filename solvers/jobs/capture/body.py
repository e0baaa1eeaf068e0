"""What the repairs read from a body's poses. They rely on no rest pose, as converters often botch that."""

import numpy as np

from ...animation import Limb, Motion, forward_kinematics, limb_length
from ...animation.global_rotations import stacked_rotations
from ...character import Character
from ...maths import rotations
from ...maths.vectors import Floats, cross, join, length, reject, unit

# The shares of a body's mass at the joints of one leg, and of one arm. The first ones bear the trunk's too.
MASSES = (0.18, 0.07, 0.035), (0.178, 0.022, 0.015)
# The `limb_joints`, by their names as keypoints.
LIMB_JOINTS = [
    side + joint
    for limb in ("Hip Knee Ankle", "Shoulder Elbow Wrist")
    for side in "LR"
    for joint in limb.split()
]


def middle_of(motion: Motion, names: list[str]) -> Floats:
    """(frames, 3): the mean position of these bones' heads."""
    heads = forward_kinematics(motion).heads
    return np.asarray(heads[:, [motion.skeleton.index(name) for name in names]].mean(axis=1))


def hips_of(motion: Motion, body: Character) -> Floats:
    """(frames, 3): the middle of the hip joints."""
    return middle_of(motion, [leg.upper for leg in body.legs])


def ankles_of(motion: Motion, body: Character) -> Floats:
    """(frames, 2, 3)."""
    return forward_kinematics(motion).heads[:, [motion.skeleton.index(leg.end) for leg in body.legs]]


def limb_joints(motion: Motion, body: Character) -> Floats:
    """(frames, 4, 3, 3), in leg lengths: the three joints of each leg, and then of each arm."""
    joints = [limb.joints(motion.skeleton) for limb in (*body.legs, *body.arms)]
    return np.asarray(forward_kinematics(motion).heads[:, joints] / limb_length(motion, body.legs))


def centre_of_mass(motion: Motion, body: Character) -> Floats:
    """(frames, 3), in leg lengths: about the body's centre of mass, from its limbs' joints alone."""
    return np.asarray(np.einsum("lj,fljk->fk", np.repeat(MASSES, 2, axis=0), limb_joints(motion, body)))


def trunk_line(motion: Motion, body: Character) -> Floats:
    """(frames, 3): the direction from the hips to the shoulders."""
    return unit(middle_of(motion, [arm.upper for arm in body.arms]) - hips_of(motion, body))


def in_bone(bone: Floats, vectors: Floats) -> Floats:
    """World `vectors` (frames, 3) in the space of a bone with these global rotations (frames, 4)."""
    return rotations.rotate(rotations.conjugate(bone), vectors)


def mean_rotation(quaternions: Floats, weights: Floats | None = None) -> Floats:
    """(4,): the chordal mean of (frames, 4). Of rotations half a turn apart, it takes the commoner."""
    return rotations.best_fit(np.average(rotations.to_matrix(quaternions), axis=0, weights=weights))


def limb_frames(motion: Motion, limb: Limb, left: Floats) -> list[tuple[Floats, Floats]]:
    """For each bone, axes (frames, 3, 3) that mean the same on both sides, and those in its own space (3, 3).

    They are its direction, its hinge's axis, and their cross product. A limb that never bends hinges about
    `left` (frames, 3). The end bone has the axes of the bone above it when it is in its mean pose.
    """
    directions = unit(np.diff(limb.paths(motion.skeleton, forward_kinematics(motion)), axis=0))
    upper, lower, end = stacked_rotations(motion, limb.joints(motion.skeleton)).swapaxes(0, 1)
    normals, bases = cross(*directions), []
    for bone, direction in zip((upper, lower), directions, strict=True):
        along = unit(in_bone(bone, direction).mean(axis=0))
        hinge = in_bone(bone, normals * length(normals)[:, None] + 1e-3 * left).mean(axis=0)
        hinge = unit(reject(hinge, along))
        bases.append(join([along, hinge, cross(along, hinge)]))
    bases.append(rotations.to_matrix(mean_rotation(rotations.difference(end, lower))) @ bases[1])
    return [(rotations.to_matrix(bone) @ it, it) for bone, it in zip((upper, lower, end), bases, strict=True)]
