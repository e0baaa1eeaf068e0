"""The heel, ball and tip of each foot, and their paths through the world."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import signals
from ..contacts import SOLE, ContactPoint
from ..creature.chains import has_real_tail
from ..kinematics import Pose, forward_kinematics
from ..limb import Limb, is_on_many_legs, limb_length
from ..motion import Motion
from ..rotations import twist
from ..skeleton import Skeleton
from ..spots import Spot
from ..vectors import (
    LEVEL,
    UP,
    Flags,
    Floats,
    Indices,
    compose,
    dot,
    inverse,
    join,
    length,
    reject,
    transform,
    unit,
)

HEEL, BALL = PARTS = SOLE
FEWEST_FRAMES = 3  # Fewer do not show whether a foot is speeding up.
LEAST_SMOOTHING, MOST_SMOOTHING = 0.015, 0.07  # seconds
WALKING, RUNNING = 1.5, 3.5  # Leg lengths a second.
FOOT_TO_PACE = 0.85  # The body's speed, over that of a foot relative to it.
HARMLESS_SPEED = 0.05  # Leg lengths a second, along each axis.
HUMAN_LEG = 0.85  # metres
THICKEST_SOLE, HIGHEST_ANKLE = 0.1, 0.22  # Leg lengths. A higher joint is a hock.
STEEPEST_PAW = np.radians(45)
BALL_AHEAD, BALL_BELOW, TOE_LENGTH = 0.15, 0.06, 0.06  # Leg lengths, for a rig that does not show them.


class Tread(NamedTuple):
    """Vertices (n, 3) of a foot's skin, in the axes of its foot and its toe, and the toe's `shares` (n,)."""

    on_foot: Floats
    on_toe: Floats
    shares: Floats


@dataclass(frozen=True, eq=False)
class Sole:
    """A foot's points (3,) in its bones' own axes.

    `up` and `heel` belong to the foot bone; `ball` and `tip` to the toe bone, if there is one.
    The heel is right below the ankle, level with the ball, when the foot is flat. Both are
    `thickness` above the ground, in the world, as far as the rest pose tells.

    A sole that comes from the skin has a `tread`. Its `heel` and `tip` are the skin's own ends,
    and are raised by `thickness` only once they are in the world.
    An animal's foot `is_paw`. One that stands steeply, on its ball alone, has its heel there too.
    """

    leg: Limb
    up: Floats
    heel: Floats
    ball: Floats
    tip: Floats
    thickness: float
    tread: Tread | None = None
    is_paw: bool = False
    has_heel: bool = True


@dataclass(frozen=True, eq=False)
class Foot:
    """One foot in the world. Points and `up` are (frames, 3), and the foot bone's `axes` (frames, 3, 3)."""

    leg: Limb
    hip: Floats
    ankle: Floats
    heel: Floats
    ball: Floats
    tip: Floats
    up: Floats
    axes: Floats
    thickness: float
    is_paw: bool
    has_heel: bool
    perch: float

    @property
    def heading(self) -> Floats:
        """(frames,): the turn about the vertical since the first frame, sound also on tiptoe."""
        steps = twist(compose(self.axes[1:], inverse(self.axes[:-1])))
        return np.concatenate([[0.0], np.cumsum(steps)])


@dataclass(frozen=True, eq=False)
class Feet:
    """All feet of a motion, with the units in which they are judged, and the paths (frames, 3) of `spots`."""

    each: tuple[Foot, ...]
    leg_length: float
    rate: float
    spots: Mapping[Spot, Floats] = field(default_factory=dict)

    @property
    def to_human(self) -> float:
        """The factor from lengths in the world to metres on a body of human size."""
        return HUMAN_LEG / self.leg_length

    @cached_property
    def pelvis(self) -> Floats:
        """(frames, 3): the middle of the hip joints."""
        return join([foot.hip for foot in self.each]).mean(axis=-1)

    @cached_property
    def noise_seconds(self) -> float:
        """The smoothing at which jitter no longer looks like speed. Capture from video needs far more."""
        jitter = np.mean([signals.jitter(foot.ball) for foot in self.each]) / self.leg_length
        # White noise under a Gaussian of w samples has a slope of jitter / sqrt(4 sqrt(pi) w³).
        samples = np.cbrt((jitter * self.rate / HARMLESS_SPEED) ** 2 / (4 * np.sqrt(np.pi)))
        # More than a fraction of a stance would smooth the stance away, and a runner's is short.
        # In place, only the feet show the pace.
        paths = (self.pelvis, FOOT_TO_PACE * (self.each[0].ball - self.pelvis))
        steps = (np.diff(signals.smooth(path, MOST_SMOOTHING * self.rate), axis=0) for path in paths)
        speed = max(length(step).mean() for step in steps) * self.rate / self.leg_length
        most = np.interp(speed, (WALKING, RUNNING), (MOST_SMOOTHING, LEAST_SMOOTHING))
        return float(np.clip(samples / self.rate, LEAST_SMOOTHING, most))

    def smooth(self, values: Floats, seconds: float = 0) -> Floats:
        """(frames, ...) without its noise, and without anything quicker than `seconds`."""
        return signals.smooth(values, max(seconds, self.noise_seconds) * self.rate)

    def velocity(self, values: Floats, seconds: float = 0) -> Floats:
        """The rate of change, a second, of the smoothed values."""
        return np.asarray(np.gradient(self.smooth(values, seconds), axis=0) * self.rate)


def contact_points(legs: Sequence[Limb]) -> tuple[ContactPoint, ...]:
    return tuple(ContactPoint(leg.name, part) for leg in legs for part in PARTS)


def fit_soles(motion: Motion, legs: Sequence[Limb]) -> list[Sole]:
    """Learns each sole from how the foot stands in the clip, since the rest pose may not stand."""
    pose = forward_kinematics(motion)
    size = limb_length(motion.skeleton, pose, legs)
    lowest = pose.heads[:, [motion.skeleton.index(leg.end) for leg in legs], 2].min(axis=1)
    if is_on_many_legs(motion.skeleton, pose, legs):
        return _fit_paws(motion, legs, size)
    return [_fit_sole(motion, leg, size, lowest) for leg in legs]


def track_feet(motion: Motion, soles: Sequence[Sole], spots: Sequence[Spot] = ()) -> Feet:
    pose, skeleton = forward_kinematics(motion), motion.skeleton

    def track(sole: Sole) -> Foot:
        hip, _, ankle = sole.leg.joints(skeleton)
        toe = skeleton.index(sole.leg.bones[-1])
        rise = sole.thickness * UP * (sole.tread is not None)
        ball = pose.point(toe, sole.ball)
        return Foot(
            leg=sole.leg,
            hip=pose.heads[:, hip],
            ankle=pose.heads[:, ankle],
            heel=pose.point(ankle, sole.heel) + rise if sole.has_heel else ball,
            ball=ball,
            tip=pose.point(toe, sole.tip) + rise,
            up=unit(transform(pose.axes[:, ankle], sole.up)),
            axes=pose.axes[:, ankle],
            thickness=sole.thickness,
            is_paw=sole.is_paw,
            has_heel=sole.has_heel,
            perch=perch(sole, soles),
        )

    size = limb_length(skeleton, pose, [sole.leg for sole in soles])
    return Feet(
        tuple(track(sole) for sole in soles), size, motion.rate, {spot: spot.path(motion) for spot in spots}
    )


def slip(heels: Floats, balls: Floats, heel: Flags, ball: Flags) -> Floats:
    """(frames, 3): the level travel so far of what the foot stands on: its ball, or else its heel."""
    on_heel = heel[1:] & heel[:-1] & ~(ball[1:] & ball[:-1])
    steps = np.where(on_heel[:, None], np.diff(heels, axis=0), np.diff(balls, axis=0)) * LEVEL
    return np.concatenate([np.zeros((1, 3)), np.cumsum(steps, axis=0)])


def perch(sole: Sole, soles: Sequence[Sole]) -> float:
    """How much higher a paw's ball stands than the lowest paw's."""
    return sole.thickness - min(other.thickness for other in soles) if sole.is_paw else 0


def _fit_paws(motion: Motion, legs: Sequence[Limb], size: float) -> list[Sole]:
    """Fore and hind paws are built differently, so each is judged by its own lowest."""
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
    # A character is modelled standing on its origin. A bare capture skeleton is not, and so has no sole.
    rest_height = float(
        motion.placement[0, 2, :3] @ (skeleton.rest_heads[toe] + skeleton.rest_axes[toe] @ ball)
    )
    thickness = rest_height if 0 < rest_height < THICKEST_SOLE * size else 0
    drop = min(np.median(to_ball[flat, 2]), 0)
    is_hock = bool(-drop > HIGHEST_ANKLE * size)
    return Sole(leg, up, up * drop, ball, tip, thickness, is_paw=is_hock, has_heel=not is_hock)


def _standing_frames(pose: Pose, foot: int, size: float, lowest_ankle: Floats) -> Indices:
    """The frames in which a foot is low and turns least. This needs neither a rate nor a still root."""
    height = pose.heads[:, foot, 2] - lowest_ankle
    low = np.flatnonzero(height <= height.min() + 0.03 * size)
    axes = pose.axes[:, foot].reshape(-1, 9)
    turning = length(axes[np.minimum(low + 1, len(axes) - 1)] - axes[np.maximum(low - 1, 0)])
    return low[turning <= np.median(turning)]


def _ball_without_toe(skeleton: Skeleton, pose: Pose, leg: Limb, size: float, standing: Indices) -> Floats:
    """The foot bone's tail, unless an importer that had to guess put it somewhere a ball cannot be."""
    hip, knee, ankle = np.moveaxis(pose.heads[:, leg.joints(skeleton)], 1, 0)
    foot = skeleton.index(leg.end)
    tail = np.array([0, skeleton.lengths[foot], 0])
    to_tail = transform(pose.axes[:, foot], tail) / size
    # The knee bends forward: learnt in the foot's axes, that holds where it is straight too.
    bulge = transform(inverse(pose.axes[:, foot]), reject(knee - hip, unit(ankle - hip))).mean(axis=0)
    forward = unit(reject(transform(pose.axes[:, foot], bulge), UP))
    ahead, reach = np.median(dot(to_tail, forward)[standing]), np.median(length(to_tail))
    is_shank = (
        reach >= 0.35 and has_real_tail(skeleton, foot) and np.median(to_tail[standing, 2]) < -reach / 2
    )
    if is_shank or ((ahead > 0.3 * reach or not forward.any()) and 0.05 < reach < 0.35):
        return tail
    return _in_bone(pose, foot, size * (BALL_AHEAD * forward - BALL_BELOW * UP), standing)


def _in_bone(pose: Pose, bone: int, vectors: Floats, frames: Indices) -> Floats:
    """(3,): the typical value, in a bone's own axes, of world `vectors` (frames, 3) on some frames."""
    return np.median(transform(inverse(pose.axes[frames, bone]), vectors[frames]), axis=0)
