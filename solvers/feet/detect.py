"""Finds when each heel, ball and spot is planted, and when each foot is on the ground at all."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from .. import signals
from ..contacts import Contacts
from ..contacts.drift import believable, fit_drift, known_support, likely_support
from ..contacts.sole_fitting import fit_soles
from ..contacts.soles import FEWEST_FRAMES, Feet, Foot, Sole, contact_points, track_feet
from ..contacts.treadmill import belt_velocity
from ..cuts import shots
from ..kinematics import excerpt
from ..limb import Limb, up_direction
from ..motion import Motion
from ..spots import Spot
from ..vectors import LEVEL, Flags, Floats, dot, join, length, scaled, unit
from .paws import SHORTEST_BEAT, ground_of_paws, pressed
from .settings import DetectSettings

# Lengths are in leg lengths, and times in seconds.
SLOW, SLOW_SHARE = 0.36, 0.22  # A planted point is under this speed, or this share of the body's.
SHORTEST_PLANT, SHORTEST_LIFT = 0.06, 0.06
HEEL_RAISED, BALL_RAISED = 0.03, 0.06
PIVOTING = np.radians(40)  # a second
APEX = 0.04  # A slow foot this far above where it comes from and goes to is at the top of a jump.
ALOFT = 0.09  # A foot this far above the lowest one is off the ground.
RESTING_SPEED, RESTING_TIME = 0.06, 0.25
BELT_SLACK, ON_THE_BELT = 0.3, (0.04, 0.1)  # The share of its speed that a foot this low may be off by.
SPOT_HEIGHT, BEARING_HEIGHT, SHORTEST_PROP = 0.15, 0.4, 0.12  # Of a hand or a knee on the floor.
ROLLING, LONGEST_ROLL = 2, 0.1  # A foot that rolls on or off may be so many times too fast to be planted.
FLOOR_SECONDS = 1.5  # A floor is where the feet have been, or will be, within this time.


def detect_contacts(
    motion: Motion,
    legs: Sequence[Limb],
    settings: DetectSettings | None = None,
    soles: Sequence[Sole] = (),
    spots: Sequence[Spot] = (),
) -> Contacts:
    """A point is planted where it is slow, once the root's drift is taken out, and has ground under it."""
    points = (*contact_points(legs), *(spot.point for spot in spots))
    planted = np.zeros((len(motion), len(points)), bool)
    soles = soles or fit_soles(motion, legs)
    stands = up_direction(motion, legs)[2] > 0
    for shot in shots(motion, legs):
        if stands and shot.stop - shot.start >= FEWEST_FRAMES:
            planted[shot] = detect_in_shot(
                track_feet(excerpt(motion, shot), soles, spots), settings or DetectSettings()
            )
    return Contacts(points, planted)


def detect_in_shot(feet: Feet, settings: DetectSettings) -> Flags:
    """(frames, points) for a stretch without cuts: each foot's heel and ball, and then each spot."""
    drift = _quick_drift(feet, likely_support(feet))
    belt = belt_velocity(feet, drift)
    drift = ground_of_paws(feet, believable(drift, belt, feet), belt)
    slow = settings.tolerance * _slow_speed(feet, drift)
    lowest = join([_height(foot, feet) for foot in feet.each]).min(axis=1)
    planted = [part for foot in feet.each for part in _detect_foot(foot, feet, drift, belt, slow, lowest)]
    planted += [_detect_spot(spot, feet, drift, slow, lowest) for spot in feet.spots]
    return np.stack(planted, axis=1)


def on_the_ground(feet: Feet, contacts: Contacts) -> Flags:
    """(frames, feet): from heel strike to toe off, as a force plate has them.

    That is longer than the plant. A foot rolls on over the back of its heel and off over its toes, and
    meanwhile its heel and ball move. Locking those too would take the roll out of the walk.
    """
    drift = _quick_drift(feet, known_support(feet, contacts))
    slow, touching = ROLLING * _slow_speed(feet, drift), []
    for foot in feet.each:
        velocities = (feet.velocity(point) / feet.leg_length for point in (foot.heel, foot.ball, foot.tip))
        rolls = np.any([length(velocity - drift) < slow for velocity in velocities], axis=0)
        planted, frames = contacts.of(foot.leg.name), max(1, round(LONGEST_ROLL * feet.rate))
        touching.append(ndimage.binary_dilation(planted, iterations=frames, mask=rolls))
    return np.stack(touching, axis=1)


def _quick_drift(feet: Feet, support: Floats) -> Floats:
    """`fit_drift`, following the root's error as closely as the noise allows."""
    return fit_drift(feet, support, max(0.05, 2 * feet.noise_seconds))


def _slow_speed(feet: Feet, drift: Floats) -> Floats:
    """(frames,): the speed up to which a point counts as planted."""
    body_speed = length((feet.velocity(feet.pelvis, 0.1) / feet.leg_length - drift) * LEVEL)
    return np.maximum(SLOW, SLOW_SHARE * body_speed)


def _detect_spot(spot: Spot, feet: Feet, drift: Floats, slow: Floats, lowest: Floats) -> Flags:
    """Slow, and on the floor. The user's own may also rest on something higher, such as a rail."""
    path = feet.spots[spot] / feet.leg_length
    speed = length(feet.velocity(path) - drift)
    floor = ndimage.minimum_filter1d(lowest, 2 * round(FLOOR_SECONDS * feet.rate) + 1)
    # With the feet in the air a hand must be what bears the body, though a capture has it high or sliding.
    could_bear = spot.grips & (speed < 2 * slow) & (path[:, 2] < floor + BEARING_HEIGHT)
    bears = ndimage.binary_propagation(could_bear & (path[:, 2] < lowest - ALOFT), mask=could_bear)
    planted = _tidy(bears | ((speed < slow) & (path[:, 2] < floor + SPOT_HEIGHT)), feet.rate, SHORTEST_PROP)
    if spot.is_own:
        planted |= _tidy(speed < 2 * RESTING_SPEED, feet.rate, RESTING_TIME)
    return planted


def _height(foot: Foot, feet: Feet) -> Floats:
    return np.asarray((np.minimum(foot.heel[:, 2], foot.ball[:, 2]) - foot.paw_rise) / feet.leg_length)


def _speed(point: Floats, feet: Feet, drift: Floats, belt: Floats) -> Floats:
    """(frames,), over the ground. Feet that were keyed by hand seldom agree on a belt's speed."""
    velocity = feet.velocity(point) / feet.leg_length - drift
    if not belt.any():
        return length(velocity)
    height = point[:, 2] / feet.leg_length
    slack = BELT_SLACK * length(belt) * (1 - signals.ease(height - np.quantile(height, 0.1), *ON_THE_BELT))
    return length(velocity - scaled(unit(belt), np.clip(dot(velocity, unit(belt)), -slack, slack)))


def _detect_foot(
    foot: Foot, feet: Feet, drift: Floats, belt: Floats, slow: Floats, lowest: Floats
) -> tuple[Flags, Flags]:
    belt = belt * (not foot.is_paw)  # How far a paw may skid is for `pressed` to say.
    heel_speed, ball_speed = (_speed(point, feet, drift, belt) for point in (foot.heel, foot.ball))
    heel_raise = feet.smooth(foot.heel[:, 2] - foot.ball[:, 2], 0.02) / feet.leg_length
    # A foot that turns on the spot is held at one end only: the stiller one.
    pivoting = np.abs(feet.velocity(foot.heading, 0.05)) > PIVOTING
    on_heel = pivoting & (ball_speed > 2 * heel_speed + SLOW / 4)
    ball = (ball_speed < slow) & (heel_raise > -BALL_RAISED) & ~on_heel
    heel = (heel_speed < slow) & (heel_raise < HEEL_RAISED) & ~(pivoting & ball)
    if foot.is_paw:  # It is held by its ball alone, even as it rocks onto that.
        heel, ball = np.zeros_like(heel), heel | (ball_speed < slow) | pressed(foot, feet, drift)
    grounded, shortest = ~_lifts(foot, feet, heel | ball), SHORTEST_BEAT if foot.is_paw else SHORTEST_PLANT
    heel, ball = (_tidy(part & grounded, feet.rate, shortest) for part in (heel, ball))

    height, speed = _height(foot, feet), np.minimum(heel_speed, ball_speed)
    over_hip = height - foot.hip[:, 2] / feet.leg_length
    for stance in signals.spans(heel | ball):
        if (
            signals.median(over_hip[stance]) > 0
            or _is_apex(height, stance, feet.rate)
            or _is_held_up(height[stance] - lowest[stance], speed[stance], feet.rate)
        ):
            heel[stance] = ball[stance] = False
    return heel, ball


def _lifts(foot: Foot, feet: Feet, slow: Flags) -> Flags:
    """(frames,): where a foot goes up and comes down again too slowly for its speed to show it."""
    height = feet.smooth(join([foot.heel, foot.ball, foot.tip])[:, 2].min(axis=-1)) / feet.leg_length
    hills = np.zeros(len(slow))
    for stretch in signals.spans(ndimage.binary_dilation(slow, iterations=max(2, round(0.1 * feet.rate)))):
        lowest_before = np.minimum.accumulate(height[stretch])
        lowest_after = np.minimum.accumulate(height[stretch][::-1])[::-1]
        hills[stretch] = height[stretch] - np.maximum(lowest_before, lowest_after)
    return ndimage.binary_propagation(hills > ALOFT + APEX / 2, mask=hills > APEX / 2)


def _tidy(planted: Flags, rate: float, shortest: float) -> Flags:
    """Closes the gaps that a glitch makes, and drops plants too short to be one."""
    planted = planted.copy()
    for lift in signals.spans(~planted):
        if lift.start > 0 and lift.stop < len(planted) and lift.stop - lift.start < SHORTEST_LIFT * rate:
            planted[lift] = True
    for plant in signals.spans(planted):
        if plant.stop - plant.start < max(shortest * rate, 2):
            planted[plant] = False
    return planted


def _is_apex(height: Floats, stance: slice, rate: float) -> bool:
    """A foot comes down onto the ground and lifts off it. At the top of a jump it comes up and goes down."""
    margin = max(2, round(0.1 * rate))
    first, last = max(stance.start - margin, 0), min(stance.stop + margin, len(height)) - 1
    sides = [height[side] for side in (first, last) if not stance.start <= side < stance.stop]
    is_brief = stance.stop - stance.start < RESTING_TIME * rate
    return bool(
        sides and max(sides) < signals.median(height[stance]) - APEX and (is_brief or len(sides) == 2)
    )


def _is_held_up(over_lowest: Floats, speed: Floats, rate: float) -> bool:
    """A foot that is above another all along may be resting on a step, but then it is very still."""
    if over_lowest.min() <= ALOFT:
        return False
    return len(speed) < RESTING_TIME * rate or signals.median(speed) >= RESTING_SPEED
