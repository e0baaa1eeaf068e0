"""Two-bone IK: brings a limb's end effector to a goal, with the middle joint damped near full extension.

Joints are named as in a leg: hip, knee and ankle. The span is the distance from hip to ankle.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..animation import Limb, Motion, Pose, Skeleton, forward_kinematics, posed
from ..maths import rotations, signals
from ..maths.vectors import (
    TINY,
    UP,
    Flags,
    Floats,
    compose,
    cross,
    dot,
    inverse,
    length,
    reject,
    transform,
    unit,
)

# Fractions of the remaining extension: a knee opens freely up to the first, and never past the second.
FREE_SLACK, USABLE_SLACK = 0.6, 0.9
MAX_OVERSTRETCH = np.radians(25)  # A knee hyperextended by more than this bends that way.
# Unlike a twist bone, a hock changes the shin's span by this share, and has this much more slack.
MIN_FLEX, HOCK_ADVANTAGE = 0.02, 0.001
EASING_SECONDS, EASING_FRAMES = 0.015, 1.5  # The bend is eased over the longer of these.
MIN_LEVERAGE = np.radians(10)  # Even a straight knee counts as bent this much.
HELD_WEIGHT, HELD_MISS = 7, 0.006  # A held end's error weight, and its limit in limb lengths.
KNEE_SMOOTHING = 0.025  # seconds
HARMLESS_JERK = 0.2  # A change of speed from frame to frame, in thigh lengths a second.
MAX_HEIGHT_ERROR = 0.015  # limb lengths
NEAR_ENOUGH = 0.0003  # limb lengths


@dataclass(frozen=True, eq=False)
class EndEffector:
    """A limb's IK target in world space: `position` (frames, 3) and the end bone's `axes` (frames, 3, 3).

    If `held` (frames,) is given, the limb may miss the target on the other frames, for a smoother knee.
    Near full extension, a smooth knee costs the end a little height, but less where it is `exact` (frames,).
    """

    position: Floats
    axes: Floats
    held: Flags | None = None
    exact: Flags | None = None


def solve_two_bone_ik(motion: Motion, goals: Mapping[Limb, EndEffector]) -> Motion:
    """Rotates each limb's bones to bring its end effector to the goal, or as near as it can without a pop.

    Only rotations change, so nothing stretches. A limb that is already at its goal stays as it is.
    """
    motion = _solved(motion, goals)
    # A second pass wins back much of what the first gave up for a smooth knee. A third would pop it.
    short = {limb: rest for limb, goal in goals.items() if (rest := _remaining_goal(motion, limb, goal))}
    return _solved(motion, short) if short else motion


def _solved(motion: Motion, goals: Mapping[Limb, EndEffector]) -> Motion:
    pose, axes = forward_kinematics(motion), dict[int, Floats]()
    for limb, goal in goals.items():
        axes |= _limb_axes(motion, pose, limb, goal)
    return posed(motion, axes=axes)


def _remaining_goal(motion: Motion, limb: Limb, goal: EndEffector) -> EndEffector | None:
    """The goal where it is exact, and the end's present position elsewhere. None if it has been reached."""
    if goal.exact is None:
        return None
    hip, knee, ankle = limb.paths(motion.skeleton, forward_kinematics(motion))
    position = np.where(goal.exact[:, None], goal.position, ankle)
    is_short = length(position - ankle) > NEAR_ENOUGH * (length(knee - hip) + length(ankle - knee))
    return replace(goal, position=position) if is_short.any() else None


def easy_reach(motion: Motion, pose: Pose, limb: Limb) -> Floats:
    """The longest hip-to-ankle distance (frames,), in world space, that the IK reaches without damping."""
    knee = _Knee(motion, pose, limb)
    hip, _, ankle = limb.paths(motion.skeleton, pose)
    now = knee.span(knee.bend)
    return length(ankle - hip) * (1 + FREE_SLACK * (knee.longest / np.maximum(now, TINY) - 1))


class _Knee:
    """A limb as a hinge, in the upper bone's space, where even a squashed rig rotates rigidly.

    With the bend measured from full extension, span² = `mean_square` + `swing` cos(bend).
    """

    def __init__(self, motion: Motion, pose: Pose, limb: Limb) -> None:
        upper, lower, end = self.joints = _hinged(motion.skeleton, pose, limb)
        self.to_world = pose.axes[:, upper] / motion.scales[:, upper, None]
        self.from_world = inverse(self.to_world)
        self.up = unit(transform(self.from_world, UP))
        self.hip = pose.heads[:, upper]
        self.thigh = self.local(pose.heads[:, lower])
        self.shin = self.local(pose.heads[:, end]) - self.thigh
        if limb.digit:
            toes = pose.heads[:, motion.skeleton.index(limb.digit)]
        else:
            toes = pose.point(end, np.array([0, motion.skeleton.lengths[end], 0]))
        foot = self.local(toes) - self.thigh - self.shin
        # A knee that never bends would do so toward its toes; failing even that, about the bone's X.
        hint = cross(unit(foot), unit(self.thigh)).mean(axis=0) + np.array([1e-3, 0, 1e-4])
        self.axis = hinge_axis(self.thigh, self.shin, hint)

        thigh, shin = reject(self.thigh, self.axis), reject(self.shin, self.axis)
        self.bend = np.arctan2(dot(cross(thigh, shin), self.axis), dot(thigh, shin))
        self.swing = np.maximum(2 * length(thigh) * length(shin), TINY)
        along_axis = dot(self.thigh + self.shin, self.axis)
        self.mean_square = dot(thigh, thigh) + dot(shin, shin) + along_axis**2
        self.longest = np.sqrt(self.mean_square + self.swing)

    def local(self, points: Floats) -> Floats:
        return transform(self.from_world, points - self.hip)

    def span(self, bend: Floats) -> Floats:
        """The distance from hip to ankle."""
        return np.asarray(np.sqrt(np.maximum(self.mean_square + self.swing * np.cos(bend), 0)))

    def bend_for(self, span: Floats) -> Floats:
        """The bend that gives a span, by the law of cosines."""
        return np.arccos(np.clip((span**2 - self.mean_square) / self.swing, -1, 1))


def _hinged(skeleton: Skeleton, pose: Pose, limb: Limb) -> tuple[int, int, int]:
    """The upper, hinge and end bones. In a leg of three segments, the hinge may be the hock.

    A dog's knee crosses the line from its hip to its paw, and there bending it would change nothing.
    """
    upper, lower, end = limb.joints(skeleton)
    joints = [bone for bone in skeleton.ancestry(end)[:-1] if bone >= lower]
    shin = length(pose.heads[:, end] - pose.heads[:, lower])
    if len(joints) == 1 or np.ptp(shin) < MIN_FLEX * shin.max():
        return upper, lower, end
    hip, ankle, middles = pose.heads[:, [upper]], pose.heads[:, [end]], pose.heads[:, joints]
    slack = (length(middles - hip) + length(middles - ankle)) / np.maximum(length(ankle - hip), TINY) - 1
    least = np.percentile(slack, 10, axis=0)
    return upper, joints[least.argmax()] if least.max() > least[0] + HOCK_ADVANTAGE else lower, end


def hinge_axis(thigh: Floats, shin: Floats, hint: Floats) -> Floats:
    """The hinge axis (frames, 3): the normal of the limb's plane where it is bent, or else the mean one.

    All are in the upper bone's space. `hint` (3,) is the axis of a limb that never bends.
    """
    normals = cross(unit(thigh), unit(shin))
    usual = unit((normals * length(normals)[:, None]).mean(axis=0) + 1e-3 * hint)
    return unit(0.1 * usual + normals * np.maximum(dot(normals, usual), 0)[:, None])


def _limb_axes(motion: Motion, pose: Pose, limb: Limb, goal: EndEffector) -> dict[int, Floats]:
    """New world axes for every bone from the hip to the ankle."""
    knee = _Knee(motion, pose, limb)
    target = knee.local(goal.position)
    bend = _damped_bend(knee, length(target))
    if goal.held is not None:
        bend = _eased_bend(knee, bend, goal.held, motion.rate)
        target = np.where(goal.held[:, None], target, unit(target) * knee.span(bend)[:, None])
    flex = rotations.from_axis_angle(knee.axis, bend - knee.bend)
    aim = rotations.between(knee.thigh + rotations.rotate(flex, knee.shin), target)
    thigh_rotation, shin_rotation = aim, rotations.multiply(aim, flex)

    max_error = MAX_HEIGHT_ERROR * knee.longest
    thigh = _steadied_thigh(knee, rotations.rotate(thigh_rotation, knee.thigh), target, motion.rate)
    shin = (
        target - thigh + knee.up * np.clip(_height_error(knee, thigh, target), -max_error, max_error)[:, None]
    )
    above, below = (
        compose(knee.to_world, rotations.to_matrix(_aimed(rotation, recorded, wanted)), knee.from_world)
        for rotation, recorded, wanted in (
            (thigh_rotation, knee.thigh, thigh),
            (shin_rotation, knee.shin, shin),
        )
    )
    upper, lower, end = knee.joints
    # A twist bone follows its parent unaided, unless it does not inherit rotation.
    loose = [bone for bone in motion.skeleton.ancestry(end) if not motion.skeleton.inheritance[bone].rotation]
    rotated = {upper, lower, *(bone for bone in loose if upper < bone < end)}
    axes = {bone: compose(above if bone < lower else below, pose.axes[:, bone]) for bone in rotated}
    return axes | {end: goal.axes}


def _damped_bend(knee: _Knee, wanted_span: Floats) -> Floats:
    """The bend that gives the wanted span, short of locking the knee."""
    span, recorded = knee.span(knee.bend), np.abs(knee.bend)
    slack = knee.longest - span
    bend = knee.bend_for(
        span + signals.saturate(wanted_span - span, FREE_SLACK * slack, USABLE_SLACK * slack)
    )
    # A knee recorded a little past straight stays so for a small change, and flips forward for a large one.
    flipping = signals.ease((bend - recorded) / np.maximum(recorded, 1e-6), 0, 1)
    stays_back = (knee.bend < 0) * (
        1 - flipping * (1 - signals.ease(recorded, MAX_OVERSTRETCH / 2, MAX_OVERSTRETCH))
    )
    return bend * (1 - 2 * stays_back)


def _eased_bend(knee: _Knee, bend: Floats, held: Flags, rate: float) -> Floats:
    """Smooths the change of bend, weighted to keep the span. Near full extension the bend is almost free."""
    leverage = np.sin(np.clip(np.abs(bend), MIN_LEVERAGE, np.pi / 2))
    weights = (leverage * np.where(held, HELD_WEIGHT, 1)) ** 2
    eased, width = bend, max(EASING_SECONDS * rate, EASING_FRAMES)
    for _ in range(3):  # A held end may miss only by the foot's height tolerance.
        errors = np.abs(knee.span(eased) - knee.span(bend)) * held / (HELD_MISS * knee.longest)
        weights = weights * np.maximum(errors, 1) ** 3
        eased = knee.bend + signals.fit_curve(bend - knee.bend, weights, tension=0, stiffness=width)
    return eased


def _steadied_thigh(knee: _Knee, thigh: Floats, target: Floats, rate: float) -> Floats:
    """Smooths the knee's correction wherever the knee would jerk more than in the recording.

    Near full extension a millimetre at the ankle is several at the knee, and shows as a pop.
    """
    width = max(KNEE_SMOOTHING * rate, 1.25)  # Less than this smooths nothing.
    recorded, solved = (knee.hip + transform(knee.to_world, vector) for vector in (knee.thigh, thigh))
    steadied = knee.local(recorded + signals.smooth(solved - recorded, width))

    old, new = (signals.roughness(path, width) for path in (recorded, solved))
    harmless = HARMLESS_JERK * length(recorded - knee.hip) / rate
    need = signals.envelope(np.clip((new - 1.2 * old - harmless) / np.maximum(new - old, TINY), 0, 1), width)

    def toward_steadied(share: Floats) -> Floats:
        return unit(thigh + share[:, None] * (steadied - thigh)) * length(thigh)[:, None]

    # Smoothing adds height error at the foot. Limit it, as it is large where the recording itself jumps.
    added = np.abs(_height_error(knee, toward_steadied(need), target) - _height_error(knee, thigh, target))
    max_error = MAX_HEIGHT_ERROR * knee.longest
    return toward_steadied(
        need * signals.saturate(added, 0.4 * max_error, 0.8 * max_error) / np.maximum(added, TINY)
    )


def _height_error(knee: _Knee, thigh: Floats, target: Floats) -> Floats:
    """The ankle's height above the target when the shin ends directly over it, where a miss shows least."""
    wanted = target - thigh
    depth = -dot(wanted, knee.up)
    reached = np.sqrt(np.maximum(dot(knee.shin, knee.shin) - dot(wanted, wanted) + depth**2, 0))
    return signals.ease(depth / np.maximum(length(wanted), TINY), 0.1, 0.3) * (depth - reached)


def _aimed(rotation: Floats, recorded: Floats, wanted: Floats) -> Floats:
    """Adjusts `rotation` by the shortest arc, so that it points the `recorded` vector along `wanted`."""
    return rotations.multiply(rotations.between(rotations.rotate(rotation, recorded), wanted), rotation)
