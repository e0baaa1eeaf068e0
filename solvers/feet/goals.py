"""Where each ankle must be for its foot to hold still, while it is free to roll and pivot."""

import numpy as np
from scipy import ndimage

from .. import rotations, signals
from ..contacts import Contacts
from ..kinematics import decompose
from ..limb_ik import Goal
from ..vectors import UP, Flags, Floats, compose, scaled, transform, unit
from .floor import ball_lift
from .slide import slip
from .soles import BALL, HEEL, Feet, Foot

STEADYING_SECONDS = 0.02
BLEND_SECONDS = 0.06
FREE_TWIST, MOST_TWIST = np.radians(10), np.radians(20)
SWING_ALLOWANCE = 0.005  # Leg lengths that a swinging sole may dip below the ground, since it is inexact.


def ankle_goal(foot: Foot, feet: Feet, contacts: Contacts, ground: Floats, rise: Floats, clear: bool) -> Goal:
    """The goal for one foot, blended smoothly into its swings.

    `ground` (frames,) is the height under it. `rise` (frames,) is what the body lacks in height,
    which the legs make up for. With `clear`, the swings stay above the ground too.
    """
    heel, ball = (contacts.of(foot.leg.name, part) for part in (HEEL, BALL))
    planted, width = heel | ball, BLEND_SECONDS * feet.rate
    # With the ball held, any noise in the foot's rotation would shake the knee.
    turn = compose(_untwist(foot, heel, ball, feet.rate), steadying(foot.axes, planted, feet.rate))
    heels, balls = (foot.ankle + transform(turn, point - foot.ankle) for point in (foot.heel, foot.ball))

    above_ground = signals.smooth(balls[:, 2] + rise, STEADYING_SECONDS * feet.rate) - ground
    lift = _limit_lift(
        above_ground, signals.smooth(ball_lift(foot, feet), STEADYING_SECONDS * feet.rate), feet
    )
    held = signals.settle(-slip(heels, balls, heel, ball), planted, width)
    offsets = held + scaled(UP, ground + lift - balls[:, 2] - rise)
    offsets = signals.bridge(offsets, planted, width) + scaled(UP, rise)
    if clear:
        depth = ground - SWING_ALLOWANCE * feet.leg_length - np.minimum(heels, balls)[:, 2] - offsets[:, 2]
        offsets += scaled(UP, _clearance(depth, planted, feet.rate))
    return Goal(foot.ankle + offsets, compose(turn, foot.axes))


def steadying(axes: Floats, planted: Flags, rate: float) -> Floats:
    """(frames, 3, 3): the turns that take the noise out of a bone's `axes` while it is planted."""
    recorded = rotations.continuous(decompose(axes)[0])
    smoothed = unit(signals.smooth(recorded, STEADYING_SECONDS * rate))
    turns = rotations.to_rotation_vector(rotations.multiply(smoothed, rotations.conjugate(recorded)))
    near_plant = signals.envelope(planted.astype(float), 0.04 * rate)
    return rotations.to_matrix(rotations.from_rotation_vector(turns * near_plant[:, None]))


def _untwist(foot: Foot, heel: Flags, ball: Flags, rate: float) -> Floats:
    """(frames, 3, 3): turns about the vertical that keep the heading while heel and ball are both down."""
    # That includes the moment at which one takes over from the other, or the foot would jerk.
    flat = ndimage.binary_dilation(heel) & ndimage.binary_dilation(ball) & (heel | ball)
    heading = signals.smooth(foot.heading, STEADYING_SECONDS * rate)
    twist = np.zeros(len(heading))
    for frames in signals.spans(flat):
        twist[frames] = np.median(heading[frames]) - heading[frames]
    twist = np.copysign(signals.saturate(np.abs(twist), FREE_TWIST, MOST_TWIST), twist)
    return rotations.to_matrix(
        rotations.from_axis_angle(UP, signals.bridge(twist, flat, BLEND_SECONDS * rate))
    )


def _limit_lift(recorded: Floats, allowed: Floats, feet: Feet) -> Floats:
    """The ball's height above the ground: as recorded, as far as the tilt of the foot explains it."""
    return signals.smooth(np.clip(recorded, 0, np.maximum(allowed, 0)), STEADYING_SECONDS * feet.rate)


def _clearance(depth: Floats, planted: Flags, rate: float) -> Floats:
    """(frames,): a smooth lift that covers `depth` in the swings, and is zero in the plants."""
    away = 1 - signals.envelope(planted.astype(float), 0.04 * rate)
    return signals.envelope(np.maximum(depth, 0) * ~planted, 0.04 * rate) * away
