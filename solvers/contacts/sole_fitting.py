"""Fits each sole to how the foot stands in the clip, since the rest pose may not be a standing one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..animation import Limb, Motion, Pose, Skeleton, forward_kinematics, limb_length
from ..animation.kinematics import rest_pose
from ..animation.limb import is_on_many_legs
from ..character.chains import has_real_tail
from ..character.names import TIP
from ..maths.vectors import TINY, UP, Floats, Indices, dot, inverse, length, reject, transform, unit
from .soles import Feet, Foot, Sole, track_feet

THICKEST_SOLE, HIGHEST_ANKLE = 0.1, 0.22  # Leg lengths. A higher joint is a hock.
STEEPEST_PAW, POINTED = np.radians(45), np.radians(25)
UPRIGHT = 0.7  # The cosine of a standing leg's lean.
BALL_AHEAD, BALL_BELOW, TOE_LENGTH = 0.15, 0.06, 0.06  # Leg lengths, for a rig that does not show them.


def fit_soles(motion: Motion, legs: Sequence[Limb]) -> list[Sole]:
    """Fits a sole to each leg from the bones alone. `with_sole_vertices` refines them from a skin."""
    pose = forward_kinematics(motion)
    size = limb_length(motion, legs)
    lowest = pose.heads[:, [motion.skeleton.index(leg.end) for leg in legs], 2].min(axis=1)
    if is_on_many_legs(motion, legs) or all(leg.end.endswith(TIP) for leg in legs):
        soles = _fit_paws(motion, legs, size)
    else:
        soles = [_fit_sole(motion, leg, size, lowest) for leg in legs]
    feet = track_feet(motion, soles)
    dips = (toe_dip(foot, feet)[foot.tilt <= np.quantile(foot.tilt, 0.25)] for foot in feet.each)
    return [replace(sole, droop=max(-np.median(dip), 0)) for sole, dip in zip(soles, dips, strict=True)]


def toe_dip(foot: Foot, feet: Feet) -> Floats:
    """(frames,): the height of a toe's tip over its ball. Importers often guess a toe at twice its length."""
    toe = foot.tip - foot.ball
    return np.asarray(toe[:, 2] * min(TOE_LENGTH * feet.leg_length / (length(toe).max() + TINY), 1))


def _fit_paws(motion: Motion, legs: Sequence[Limb], size: float) -> list[Sole]:
    """Fits soles to paws. Fore and hind paws are built differently, so each uses its own lowest height."""
    skeleton, pose = motion.skeleton, forward_kinematics(motion)
    soles = []
    for leg in legs:
        foot = skeleton.index(leg.end)
        ball = np.array([0, skeleton.lengths[foot] * (not leg.digit and has_real_tail(skeleton, foot)), 0])
        ankle = pose.heads[:, foot]
        sole = _fit_sole(motion, leg, size, np.minimum(ankle[:, 2], np.percentile(ankle[:, 2], 20)), ball)
        span = length(pose.point(skeleton.index(leg.bones[-1]), ball)[0] - ankle[0])
        is_flat = length(pose.axes[0, foot] @ sole.heel) < np.sin(STEEPEST_PAW) * span
        soles.append(replace(sole, is_paw=True, has_heel=sole.has_heel and bool(is_flat)))
    levels = np.array([np.percentile(foot.ball[:, 2], 10) for foot in track_feet(motion, soles).each])
    heights = soles[levels.argmin()].thickness + (levels - levels.min())
    return [replace(sole, thickness=float(height)) for sole, height in zip(soles, heights, strict=True)]


def _fit_sole(
    motion: Motion, leg: Limb, size: float, lowest_ankle: Floats, ball: Floats | None = None
) -> Sole:
    skeleton, pose = motion.skeleton, forward_kinematics(motion)
    foot, toe = skeleton.index(leg.end), skeleton.index(leg.bones[-1])
    standing = _standing_frames(pose, foot, size, lowest_ankle)
    if ball is None:
        ball = np.zeros(3) if leg.digit else _ball_without_toe(skeleton, pose, leg, size, standing)
    to_ball = pose.point(toe, ball) - pose.heads[:, foot]
    # A flat foot has its ankle above its ball, but less so than one on tiptoe.
    if (upright := to_ball[standing, 2] < 0).mean() > 0.1:
        standing = standing[upright]
    flat = standing[to_ball[standing, 2] >= np.median(to_ball[standing, 2])]
    forward = unit(reject(to_ball, UP))

    tip = ball
    if leg.digit:
        tip = np.array([0, skeleton.lengths[toe], 0])
        along = transform(pose.axes[flat, toe], tip)
        points_forward = np.median(dot(unit(along), forward[flat])) > 0.6
        if not points_forward or np.median(length(along)) > 3 * TOE_LENGTH * size:
            tip = _in_bone(pose, toe, TOE_LENGTH * size * forward, flat)
    up = _in_bone(pose, foot, np.broadcast_to(UP, to_ball.shape), flat)
    drop = min(np.median(to_ball[flat, 2]), 0)
    rest = rest_pose(motion)
    rest_to_ball = rest.point(toe, ball)[0] - rest.heads[0, foot]
    hip, _, ankle = leg.paths(skeleton, rest)[:, 0]
    rests_upright = hip[2] - ankle[2] > UPRIGHT * length(hip - ankle)
    # A foot that dangles all through a clip is never flat in it, but a rest pose that stands shows how.
    sines = -np.array([drop, rest_to_ball[2]]) / (length(rest_to_ball) + TINY)
    pitch, rest_pitch = np.arcsin(np.clip(sines, -1, 1))
    if rests_upright and leg.digit and 0 < rest_pitch < STEEPEST_PAW and pitch > rest_pitch + POINTED:
        up, drop = inverse(rest.axes[0, foot]) @ UP, rest_to_ball[2]
    # A character is modelled standing on its origin. A bare capture skeleton is not, and so has no sole.
    rest_height = float(rest.point(toe, ball)[0, 2] - motion.placement[0, 2, 3])
    thickness = rest_height if rests_upright and 0 < rest_height < THICKEST_SOLE * size else 0
    is_hock = bool(-drop > HIGHEST_ANKLE * size)
    return Sole(leg, up, up * drop, ball, tip, thickness, is_paw=is_hock, has_heel=not is_hock)


def _standing_frames(pose: Pose, foot: int, size: float, lowest_ankle: Floats) -> Indices:
    """The frames in which a foot is low and rotates least. This needs neither a rate nor a still root."""
    height = pose.heads[:, foot, 2] - lowest_ankle
    low = np.flatnonzero(height <= height.min() + 0.03 * size)
    axes = pose.axes[:, foot].reshape(-1, 9)
    angular_speed = length(axes[np.minimum(low + 1, len(axes) - 1)] - axes[np.maximum(low - 1, 0)])
    return low[angular_speed <= np.median(angular_speed)]


def _ball_without_toe(skeleton: Skeleton, pose: Pose, leg: Limb, size: float, standing: Indices) -> Floats:
    """(3,): a toeless foot's ball in local space: the bone's tail, or an estimate if that is implausible."""
    hip, knee, ankle = leg.paths(skeleton, pose)
    foot = skeleton.index(leg.end)
    tail = np.array([0, skeleton.lengths[foot], 0])
    to_tail = transform(pose.axes[:, foot], tail) / size
    # The knee bends forward: averaged in the foot's space, that holds where it is straight too.
    bulge = transform(inverse(pose.axes[:, foot]), reject(knee - hip, unit(ankle - hip))).mean(axis=0)
    forward = unit(reject(transform(pose.axes[:, foot], bulge), UP))
    ahead, reach = np.median(dot(to_tail, forward)[standing]), np.median(length(to_tail))
    points_down = np.median(to_tail[standing, 2]) < -reach / 2
    is_shank = reach >= 0.35 and has_real_tail(skeleton, foot) and points_down
    if is_shank or ((ahead > 0.3 * reach or not forward.any()) and 0.05 < reach < 0.35):
        return tail
    return _in_bone(pose, foot, size * (BALL_AHEAD * forward - BALL_BELOW * UP), standing)


def _in_bone(pose: Pose, bone: int, vectors: Floats, frames: Indices) -> Floats:
    """(3,): the median over `frames` of world `vectors` (frames, 3), in a bone's local space."""
    return np.median(transform(inverse(pose.axes[frames, bone]), vectors[frames]), axis=0)
