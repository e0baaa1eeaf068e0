"""What the lock asks of each foot: an ankle goal that holds its plants, its stride, and its toes' bend."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ...animation import Limb, Motion, forward_kinematics, posed, rotation_of
from ...ik.two_bone import EndEffector
from ...maths import rotations, signals
from ...maths.vectors import (
    LEVEL,
    TINY,
    UP,
    Flags,
    Floats,
    compose,
    cross,
    dot,
    inverse,
    length,
    scaled,
    transform,
    unit,
)
from .. import Contacts
from ..drift import fit_drift, known_support
from ..floor import ball_lift, flatness
from ..soles import BALL, HEEL, Feet, Foot, slip
from .settings import Floor, LockSettings

STEADYING_SECONDS = 0.02
BLEND_SECONDS, NEAR_SECONDS, LEVELLING_SECONDS = 0.06, 0.04, 0.2
MIN_BLENDED = 2.4  # frames
MIN_FOR_PAWS = 6.0  # Frames too. A keyed paw may skid far, and has more to make up for.
FREE_TWIST, MAX_TWIST = np.radians(10), np.radians(20)
MAX_HEEL_RAISE, ROLL_SECONDS = np.radians(20), 0.08
FREE_KNEE = 0.07  # Leg lengths by which a knee may come forward before the heel helps.
TIPTOE = 0.025, 0.05  # Leg lengths of ball above ground: from an error to a dancer's rise.
SOLE_TOLERANCE = 0.005  # Leg lengths by which a sole may miss the ground, since it is inexact.
PACE_SECONDS, MIN_PACE = 0.15, 0.3  # The second is in leg lengths a second.
BEND_SECONDS, MAX_DROOP = 0.04, np.radians(20)  # Of a toe.

Goals = Mapping[Limb, EndEffector]


def warp_strides(feet: Feet, contacts: Contacts) -> list[Foot]:
    """Returns the feet with their strides scaled by the ratio of the body's speed to the gait's own.

    That leaves the lock little to blend into the swings. Where the body stops, the feet step in place.
    """
    excess = feet.smooth(fit_drift(feet, known_support(feet, contacts), PACE_SECONDS), PACE_SECONDS) * LEVEL
    own = feet.velocity(feet.pelvis, PACE_SECONDS) * LEVEL / feet.leg_length - excess
    paced = []
    for foot in feet.each:
        ahead = dot(foot.ankle - foot.hip, unit(own))
        lead = scaled(excess, (ahead - ahead.mean()) / np.maximum(length(own), MIN_PACE))
        points = {name: getattr(foot, name) + lead for name in ("ankle", "heel", "ball", "tip")}
        paced.append(replace(foot, **points))
    return paced


def ankle_goal(
    foot: Foot, feet: Feet, contacts: Contacts, ground: Floats, rise: Floats, settings: LockSettings
) -> EndEffector:
    """Computes one ankle's IK goal, with the plants' corrections blended smoothly into the swings.

    `ground` (frames,) is the height under it. `rise` (frames,) is what the body lacks in height,
    which the legs make up for. If there is a floor, the swings stay above the ground too.
    """
    heel, ball = contacts.heel_and_ball(foot.leg.name)
    planted, width = heel | ball, blend_width(feet.rate, foot.is_paw)
    # Near a plant the recording's noise is dropped. Else it would shake the knee, and fling the swing.
    ankle = foot.ankle + scaled(feet.smooth(foot.ankle) - foot.ankle, _near(planted, feet))
    rotation = compose(_untwist(foot, heel, ball, feet), _steadying(foot.axes, planted, feet))
    heels, balls = (ankle + transform(rotation, point - foot.ankle) for point in (foot.heel, foot.ball))

    # The ball is as far above the ground as recorded, where the tilt of the foot explains that.
    explained = np.maximum(feet.smooth(ball_lift(foot, feet), STEADYING_SECONDS), 0)
    lift = feet.smooth(np.clip(feet.smooth(balls[:, 2] + rise) - ground, 0, explained), STEADYING_SECONDS)
    for stance in signals.spans(planted):  # A ball that never quite gets down is in error.
        lowest = lift[stance].min(keepdims=True)
        lift[stance] -= lowest * (1 - signals.ease(lowest / feet.leg_length, *TIPTOE))
    held = signals.settle(-slip(heels, balls, heel, ball), planted, width)
    levelling = levelling_of(feet, settings)
    offsets = held + scaled(UP, levelling * (ground + lift - balls[:, 2] - rise))
    offsets = signals.bridge(offsets, planted, width) + scaled(UP, rise)
    if settings.floor is not Floor.NONE:
        depth = ground - SOLE_TOLERANCE * feet.leg_length - np.minimum(heels, balls)[:, 2] - offsets[:, 2]
        offsets += scaled(UP, levelling * _clearing(depth, planted, feet))
    eased = planted if foot.is_paw or settings.is_carried else None
    exact = planted if settings.is_exact else None
    return EndEffector(ankle + offsets, compose(rotation, foot.axes), eased, exact)


def lower_heel(goal: EndEffector, foot: Foot, feet: Feet, contacts: Contacts) -> EndEffector:
    """Rolls a foot that is on its ball back down, where its goal would fold a straight leg a long way.

    Near full extension a centimetre at the ankle is several at the knee.
    """
    to_hip, half = foot.hip - goal.position, feet.leg_length / 2
    bulge = np.sqrt(np.maximum(half**2 - length(foot.hip - foot.ankle) ** 2 / 4, 0))
    max_bulge = bulge + FREE_KNEE * feet.leg_length
    excess = 2 * np.sqrt(np.maximum(half**2 - max_bulge**2, 0)) - length(to_hip)
    if not (foot.has_heel and (excess > 0).any()):
        return goal
    needed = signals.envelope(_roll_for(excess, goal, foot, feet), ROLL_SECONDS * feet.rate)
    room = np.arcsin(np.clip(unit(foot.heel - foot.ball)[:, 2], 0, 1)) / 2
    room *= 1 - _near(contacts.of(foot.leg.name, HEEL), feet)
    return _rolled(goal, foot, -signals.saturate(needed, room / 2, room))


def raise_heel(goal: EndEffector, foot: Foot, feet: Feet, contacts: Contacts, reach: Floats) -> EndEffector:
    """Rolls a trailing foot further onto its ball, until the ankle is within `reach` (frames,) of the hip."""
    to_hip = foot.hip - goal.position
    is_trailing = contacts.of(foot.leg.name, BALL) & (dot(to_hip, cross(_roll_axis(foot), UP)) > 0)
    needed = _roll_for(length(to_hip) - reach, goal, foot, feet) * is_trailing
    return _rolled(goal, foot, signals.envelope(needed, ROLL_SECONDS * feet.rate))


def lift_toes(motion: Motion, feet: Feet, contacts: Contacts, grounds: Sequence[Floats]) -> Motion:
    """Bends each toe up as far as it must to clear its foot's ground (frames,). `feet` are the motion's."""
    pose, axes = forward_kinematics(motion), {}
    for foot, ground in zip(feet.each, grounds, strict=True):
        if not foot.leg.digit:
            continue
        bone = motion.skeleton.index(foot.leg.digit)
        steady = _steadying(pose.axes[:, bone], contacts.of(foot.leg.name), feet)
        toe = transform(steady, foot.tip - foot.ball)
        size = np.maximum(length(toe), TINY)
        slope = np.arcsin(np.clip(toe[:, 2] / size, -1, 1))
        # Some rigs' toes slope down to the floor from a ball that is above it.
        standing = flatness(foot) * (foot.ball[:, 2] < ground + 0.01 * feet.leg_length) + TINY
        droop = np.clip(np.average(slope, weights=standing), -MAX_DROOP, 0)
        room = np.maximum(foot.ball[:, 2] - ground, 0) / size
        lowest = np.arcsin(np.clip(np.sin(droop) - room, -1, 0))
        bend = signals.envelope(np.maximum(lowest - slope, 0), BEND_SECONDS * feet.rate)

        along = foot.ball - foot.heel if foot.has_heel else toe
        hinge = cross(along, foot.up + UP)  # Across the foot, also on tiptoe.
        axes[bone] = compose(rotations.axis_angle_matrix(hinge, bend), steady, pose.axes[:, bone])
    return posed(motion, axes=axes)


def onto_sole_vertices(
    goal: EndEffector, depth: Floats, planted: Flags, feet: Feet, is_paw: bool
) -> EndEffector:
    """Raises a goal by its sole vertices' `depth` (frames,) in the ground. While planted, gaps close too.

    A slight gap stays: skin lifts where the toes bend, and to follow that would make the ball bob.
    """
    depth = depth - np.clip(depth, -SOLE_TOLERANCE * feet.leg_length, 0)
    steady = depth.copy()
    for stance in signals.spans(planted):  # Beyond it, the ground may be another stair.
        steady[stance] = feet.smooth(depth[stance])
    rise = signals.bridge(steady, planted, blend_width(feet.rate, is_paw))
    return replace(goal, position=goal.position + scaled(UP, rise + _clearing(depth - rise, planted, feet)))


def blend_width(rate: float, is_paw: bool = False) -> float:
    """The decay time of a correction, in frames. It has a minimum, or a low rate would show a pop."""
    return max(BLEND_SECONDS * rate, MIN_FOR_PAWS if is_paw else MIN_BLENDED)


def levelling_of(feet: Feet, settings: LockSettings) -> Floats:
    """(frames,): the share of a foot's own error in height that is corrected."""
    if settings.keeps_heights is None:
        return np.ones(len(feet.pelvis))
    return 1 - signals.envelope(settings.keeps_heights.astype(float), LEVELLING_SECONDS * feet.rate)


def _untwist(foot: Foot, heel: Flags, ball: Flags, feet: Feet) -> Floats:
    """(frames, 3, 3): the yaw corrections that hold the heading while heel and ball are both down."""
    # That includes the moment at which one takes over from the other, or the foot would jerk.
    flat = ndimage.binary_dilation(heel) & ndimage.binary_dilation(ball) & (heel | ball)
    heading = feet.smooth(foot.heading, STEADYING_SECONDS)
    width = blend_width(feet.rate)
    twist = signals.settle(-heading[:, None], flat, width)[:, 0]
    twist = np.copysign(signals.saturate(np.abs(twist), FREE_TWIST, MAX_TWIST), twist)
    return rotations.axis_angle_matrix(UP, signals.bridge(twist, flat, width))


def _steadying(axes: Floats, planted: Flags, feet: Feet) -> Floats:
    """(frames, 3, 3): the rotations that remove the noise from a bone's `axes` while it is planted."""
    recorded = rotations.continuous(rotation_of(axes))
    smoothed = unit(feet.smooth(recorded, STEADYING_SECONDS))
    corrections = rotations.to_rotation_vector(rotations.multiply(smoothed, rotations.conjugate(recorded)))
    return rotations.to_matrix(rotations.from_rotation_vector(scaled(corrections, _near(planted, feet))))


def _clearing(depth: Floats, planted: Flags, feet: Feet) -> Floats:
    """(frames,): the smooth lift that takes the swings out of the ground, and leaves the plants alone."""
    cover = signals.envelope(np.maximum(depth, 0) * ~planted, NEAR_SECONDS * feet.rate)
    return cover * (1 - _near(planted, feet))


def _near(planted: Flags, feet: Feet) -> Floats:
    """(frames,): 1 in the plants, easing to 0 in the swings."""
    return signals.envelope(planted.astype(float), NEAR_SECONDS * feet.rate)


def _roll_axis(foot: Foot) -> Floats:
    """(frames, 3): the axis in the world about which the heel rises."""
    return unit(cross(foot.up, foot.ball - foot.heel))


def _roll_for(distance: Floats, goal: EndEffector, foot: Foot, feet: Feet) -> Floats:
    """(frames,): the roll about the ball that changes the span from ankle to hip by this `distance`."""
    to_ball = transform(compose(goal.axes, inverse(foot.axes)), foot.ball - foot.ankle)
    gain = dot(cross(to_ball, _roll_axis(foot)), unit(foot.hip - goal.position))
    return np.asarray(np.clip(distance / np.maximum(gain, 0.03 * feet.leg_length), 0, MAX_HEEL_RAISE))


def _rolled(goal: EndEffector, foot: Foot, angles: Floats) -> EndEffector:
    """Rolls a goal about the ball by `angles`. It works in the foot's local space, as scale may be uneven."""
    to_foot = inverse(foot.axes)
    up, along = transform(to_foot, foot.up), transform(to_foot, foot.ball - foot.heel)
    to_ball = transform(to_foot, foot.ball - foot.ankle)
    axes = compose(goal.axes, rotations.axis_angle_matrix(unit(cross(up, along)), angles))
    return replace(goal, position=goal.position + transform(goal.axes - axes, to_ball), axes=axes)
