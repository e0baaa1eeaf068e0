"""The heel, ball and tip of each foot, and their world-space trajectories."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..animation import HUMAN_LEG, Limb, Motion, forward_kinematics, limb_length
from ..maths import signals
from ..maths.rotations import twist
from ..maths.vectors import (
    LEVEL,
    UP,
    Flags,
    Floats,
    compose,
    dot,
    inverse,
    join,
    length,
    split,
    transform,
    unit,
)
from .curves import SOLE, ContactPoint
from .points import ContactSite
from .skin import Hull

HEEL, BALL = PARTS = SOLE
MIN_FRAMES = 3  # Fewer do not show whether a foot is speeding up.
MIN_SMOOTHING, MAX_SMOOTHING = 0.015, 0.07  # seconds
WALKING, RUNNING = 1.5, 3.5  # Leg lengths a second.
FOOT_TO_PACE = 0.85  # The body's speed, over that of a foot relative to it.
SITE_RADIUS = 0.06  # Leg lengths from a wrist or a knee to the ground that it rests on.
HARMLESS_SPEED = 0.05  # Leg lengths a second, along each axis.


@dataclass(frozen=True, eq=False)
class Sole:
    """A foot's contact points (3,), in its bones' local spaces.

    `up` and `heel` belong to the foot bone; `ball` and `tip` to the toe bone, if there is one.
    The heel is right below the ankle, level with the ball, when the foot is flat. Both are
    `thickness` above the ground, in the world, as far as the rest pose tells. Some rigs' toes slope down
    to the floor from a ball that is above it, by `droop`.

    A sole that comes from the skin has its vertices in `vertices`. Its `heel` and `tip` are their ends,
    and are raised by `thickness` only once they are in the world.
    An animal's foot `is_paw`. One that stands steeply, on its ball alone, has its heel there too.
    """

    leg: Limb
    up: Floats
    heel: Floats
    ball: Floats
    tip: Floats
    thickness: float
    vertices: Hull | None = None
    is_paw: bool = False
    has_heel: bool = True
    droop: float = 0


@dataclass(frozen=True, eq=False)
class Foot:
    """One foot's trajectory in the world. Points and `up` are (frames, 3), and its `axes` (frames, 3, 3).

    With a skin, `bottom` (frames,) is the height of its lowest vertex.
    """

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
    paw_rise: float
    bottom: Floats | None = None

    @property
    def heading(self) -> Floats:
        """(frames,): the accumulated yaw since the first frame, which stays valid on tiptoe."""
        steps = twist(compose(self.axes[1:], inverse(self.axes[:-1])))
        return np.concatenate([[0.0], np.cumsum(steps)])

    @cached_property
    def tilt(self) -> Floats:
        """(frames,): the sole's angle from the horizontal."""
        return np.arccos(np.clip(self.up[:, 2], -1, 1))


@dataclass(frozen=True, eq=False)
class Feet:
    """The trajectories of all feet and `sites` (frames, 3) of a motion, with its leg length and rate.

    `shoulders` has, for each site, the path of the joint that its limb hangs from. `origin` is the height
    of the armature's origin if the character was modelled standing on that, and else None.
    """

    each: tuple[Foot, ...]
    leg_length: float
    rate: float
    sites: Mapping[ContactSite, Floats] = field(default_factory=dict)
    shoulders: Mapping[ContactSite, Floats] = field(default_factory=dict)
    origin: float | None = None
    has_skin: bool = False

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
        """The smoothing time at which jitter no longer looks like speed. Video capture needs far more."""
        jitter = np.mean([signals.jitter(foot.ball) for foot in self.each]) / self.leg_length
        # White noise under a Gaussian of w samples has a slope of jitter / sqrt(4 sqrt(pi) w³).
        samples = np.cbrt((jitter * self.rate / HARMLESS_SPEED) ** 2 / (4 * np.sqrt(np.pi)))
        # More than a fraction of a stance would smooth the stance away, and a runner's is short.
        # In place, only the feet show the pace.
        paths = (self.pelvis, FOOT_TO_PACE * (self.each[0].ball - self.pelvis))
        steps = (np.diff(signals.smooth(path, MAX_SMOOTHING * self.rate), axis=0) for path in paths)
        speed = max(length(step).mean() for step in steps) * self.rate / self.leg_length
        longest = np.interp(speed, (WALKING, RUNNING), (MAX_SMOOTHING, MIN_SMOOTHING))
        return float(np.clip(samples / self.rate, MIN_SMOOTHING, longest))

    def smooth(self, values: Floats, seconds: float = 0) -> Floats:
        """Low-pass filters (frames, ...) over `seconds`, or over `noise_seconds` if that is longer."""
        return signals.smooth(values, max(seconds, self.noise_seconds) * self.rate)

    def velocity(self, values: Floats, seconds: float = 0) -> Floats:
        """The time derivative, per second, of the smoothed values."""
        return np.asarray(np.gradient(self.smooth(values, seconds), axis=0) * self.rate)

    def window(self, seconds: float) -> int:
        """An odd number of frames, three or more, that lasts about so long."""
        return 2 * max(1, round(seconds * self.rate / 2)) + 1

    @cached_property
    def points(self) -> Floats:
        """(frames, points, 3), in leg lengths: smoothed positions of each heel and ball, then each site.

        Each is lowered to the surface that it would rest on.
        """
        points = [it - foot.thickness * UP for foot in self.each for it in (foot.heel, foot.ball)]
        points += [path - SITE_RADIUS * self.leg_length * UP for path in self.sites.values()]
        stacked = join([join(parts) for parts in zip(*map(split, points), strict=True)])
        return self.smooth(stacked / self.leg_length)


def contact_points(legs: Sequence[Limb]) -> tuple[ContactPoint, ...]:
    """The heel and the ball of each leg in turn."""
    return tuple(ContactPoint(leg.name, part) for leg in legs for part in SOLE)


def track_feet(motion: Motion, soles: Sequence[Sole], sites: Sequence[ContactSite] = ()) -> Feet:
    """Computes the world-space trajectories of these soles and sites, in the order given."""
    pose, skeleton = forward_kinematics(motion), motion.skeleton

    def track(sole: Sole) -> Foot:
        hip, _, ankle = sole.leg.joints(skeleton)
        toe = skeleton.index(sole.leg.bones[-1])
        rise = sole.thickness * UP * (sole.vertices is not None)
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
            paw_rise=paw_rise(sole, soles),
            bottom=sole.vertices.lowest(motion) if sole.vertices else None,
        )

    is_modelled = all(sole.vertices is not None or sole.thickness > 0 for sole in soles)
    return Feet(
        tuple(track(sole) for sole in soles),
        limb_length(motion, [sole.leg for sole in soles]),
        motion.rate,
        sites={site: site.path(motion) for site in sites},
        shoulders={site: pose.heads[:, skeleton.index(site.limb.upper)] for site in sites},
        origin=float(motion.placement[0, 2, 3]) if is_modelled else None,
        has_skin=all(sole.vertices is not None for sole in soles),
    )


def stillest_steps(foot: Foot, ground: Floats) -> Floats:
    """(frames - 1, 3): the horizontal displacement of a foot's slowest point, less that of the `ground`.

    Going by that point leaves a foot free to roll and to pivot.
    """
    steps = [(np.diff(it, axis=0) - ground) * LEVEL for it in (foot.ankle, foot.heel, foot.ball, foot.tip)]
    stillest = join([dot(step, step) for step in steps]).argmin(axis=1)
    return join(steps)[np.arange(len(stillest)), :, stillest]


def slip(heels: Floats, balls: Floats, heel: Flags, ball: Flags) -> Floats:
    """The horizontal part of `travel_underfoot`."""
    return np.asarray(travel_underfoot(heels, balls, heel, ball) * LEVEL)


def travel_underfoot(heels: Floats, balls: Floats, heel: Flags, ball: Flags) -> Floats:
    """(frames, 3): the cumulative displacement of a foot's planted point: its ball, or else its heel."""
    on_heel = heel[1:] & heel[:-1] & ~(ball[1:] & ball[:-1])
    steps = np.where(on_heel[:, None], np.diff(heels, axis=0), np.diff(balls, axis=0))
    return np.concatenate([np.zeros((1, 3)), np.cumsum(steps, axis=0)])


def paw_rise(sole: Sole, soles: Sequence[Sole]) -> float:
    """How much higher the ball of a paw, or of a skinned foot, stands than the lowest one's."""
    return sole.thickness - min(other.thickness for other in soles) if sole.is_paw or sole.vertices else 0
