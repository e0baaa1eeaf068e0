"""Derives a standing rest pose for a skeleton whose own does not stand."""

from collections.abc import Callable

import numpy as np

from ..animation import Motion, Skeleton, forward_kinematics, rest_joints
from ..errors import RigError
from ..maths import rotations
from ..maths.vectors import LEVEL, UP, Floats, angle_between, compose, length, unit
from . import Character
from .t_pose import FORWARD, KNEE, LEFT, inherited, is_twisted, reposed, stoops, straightened
from .upper_body import toes_lead

USUAL_INSTEP = np.cos(np.radians(115)) * UP + np.sin(np.radians(115)) * FORWARD  # From ankle to ball.
MAX_KINK = np.radians(70)  # From one part of the trunk to the next.
LEVEL_BACK, MAX_SPLAY = np.radians(55), np.radians(45)  # From the legs to the trunk, and to the arms.
MIN_EXTENSION = 0.75


def standing(skeleton: Skeleton, body: Character, some_poses: Callable[[], Motion | None]) -> Skeleton:
    """The skeleton with a standing rest pose.

    Poses are read only if the rest pose is degenerate, as where all bones lie along one axis.
    """
    skeleton = _with_valid_rest(skeleton, body, some_poses)
    return _stood_up(skeleton, body) if stoops(skeleton, body) else skeleton


def is_on_all_fours(skeleton: Skeleton, body: Character, some_poses: Callable[[], Motion | None]) -> bool:
    """Whether the arms reach the ground that the legs stand on, as an animal's forelegs do."""
    skeleton = _with_valid_rest(skeleton, body, some_poses)
    legs, arms = (rest_joints(skeleton, limbs).mean(axis=1) for limbs in (body.legs, body.arms))
    leg, arm = legs[2] - legs[0], arms[2] - arms[0]
    is_extended = length(leg) > MIN_EXTENSION * length(np.diff(legs, axis=0)).sum()
    are_alike = angle_between(leg, arm) < MAX_SPLAY and length(arm) > MIN_EXTENSION * length(leg)
    return bool(is_extended and are_alike and angle_between(legs[0] - arms[0], leg) > LEVEL_BACK)


def _with_valid_rest(
    skeleton: Skeleton, body: Character, some_poses: Callable[[], Motion | None]
) -> Skeleton:
    """The skeleton, with a degenerate rest pose replaced by the motion's mean upright pose."""
    faces_back = not stoops(skeleton, body) and toes_lead(skeleton, body.legs) is False
    is_impossible = faces_back or is_twisted(skeleton, body)
    if (is_impossible or _is_kinked(skeleton, body)) and (motion := some_poses()):
        return _mean_stance(skeleton, body, motion)
    if is_impossible:
        raise RigError(
            "The rest pose is no pose that a body can take: assign an action in which it stands or walks"
        )
    return skeleton


def _is_kinked(skeleton: Skeleton, body: Character) -> bool:
    """Whether the trunk bends sharply at rest, as in a collapsed skeleton, but also in a hunchback."""
    trunk = [skeleton.index(name) for name in (*body.spine, *body.neck, body.head) if name]
    links = np.diff(skeleton.rest_heads[trunk], axis=0)
    links = links[length(links) > 0.25 * length(links).max(initial=0)]
    return bool(angle_between(links[1:], links[:-1]).max(initial=0) > MAX_KINK)


def _mean_stance(skeleton: Skeleton, body: Character, motion: Motion) -> Skeleton:
    """The skeleton reposed to the mean of the most upright half of the poses, each yawed to face forward."""
    pose = forward_kinematics(motion)
    legs, arms = (
        pose.heads[:, [limb.joints(motion.skeleton) for limb in limbs]] for limbs in (body.legs, body.arms)
    )
    heights = (arms[:, :, 0, 2] - legs[:, :, 2, 2]).mean(axis=1)
    upright = heights >= np.median(heights)
    facing = rotations.aligning(UP, (legs[:, 0, 0] - legs[:, 1, 0])[upright] * LEVEL, UP, LEFT)
    axes = pose.axes[upright][:, [motion.skeleton.index(name) for name in skeleton.names]]
    mean = compose(facing[:, None], axes).mean(axis=0)
    quaternions = rotations.best_fit(mean @ skeleton.rest_axes.swapaxes(1, 2))
    return reposed(skeleton, rotations.to_matrix(quaternions))


def _stood_up(skeleton: Skeleton, body: Character) -> Skeleton:
    """The skeleton reposed with the trunk upright, and the legs straight below it."""
    hips = rest_joints(skeleton, body.legs)[0]
    trunk = (rest_joints(skeleton, body.arms)[0] - hips).mean(axis=0)
    upright = rotations.aligning(trunk, hips[0] - hips[1], UP, LEFT)
    heads, own = skeleton.rest_heads @ upright.T, dict[int, Floats]()
    for leg in body.legs:
        joints = leg.joints(skeleton)
        thigh, shin = straightened(heads[joints], -UP, KNEE)
        foot = shin
        if leg.digit:
            instep = heads[skeleton.index(leg.digit)] - heads[joints[2]]
            # The foot was flat on the armature's floor or perpendicular to the trunk, or else to its shin.
            options = shin, np.eye(3), rotations.shortest_arc_matrix(upright @ UP, UP)
            foot = options[np.argmin([length(unit(it @ instep) - USUAL_INSTEP) for it in options])]
        own |= zip(joints, (thigh, shin, foot), strict=True)
    return reposed(skeleton, inherited(skeleton, own) @ upright)
