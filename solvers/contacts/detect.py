"""Contact detection: decodes the support model into when each heel, ball and site is planted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..animation import Limb, Motion
from ..maths import signals
from ..maths.signals import between_frames
from ..maths.vectors import TINY, Flags, Floats, length
from ..maths.viterbi import decode
from .curves import Contacts
from .drift import known_support, quick_drift
from .points import ContactSite
from .sole_fitting import fit_soles
from .soles import Feet, Sole, contact_points
from .support import SLOW, SLOW_SHARE, Support, is_apex, support_by_shot

# Lengths are in leg lengths, and times in seconds.
SHORTEST_PLANT, SHORTEST_LIFT = 0.04, 0.06  # With clear evidence.
SHORTEST_SITE_PLANT, SHORTEST_REST = 0.12, 0.25  # Of a hand or a knee, and of a point that is off the floor.
RESTING = 0.07  # The speed of a point that is off the floor, and yet rests on something.
MIN_TO_TRIM = 6  # frames
MAX_SKID = 0.17  # On a treadmill. Making up for more would jerk the swing.
HEEL_RAISED, BALL_RAISED = 0.03, 0.06
PIVOTING = np.radians(40)  # a second
ROLLING, LONGEST_ROLL = 2, 0.1  # A foot that rolls on or off may be so many times too fast to be planted.


@dataclass(frozen=True)
class DetectSettings:
    """Contact detection settings. `tolerance` multiplies the speed threshold for a plant."""

    tolerance: float = 1.0


def detect_contacts(
    motion: Motion,
    legs: Sequence[Limb],
    settings: DetectSettings | None = None,
    soles: Sequence[Sole] = (),
    sites: Sequence[ContactSite] = (),
) -> Contacts:
    """Finds when the heel and the ball of each leg, and each of the `sites`, bear the body and are still."""
    points = (*contact_points(legs), *(site.point for site in sites))
    planted = np.zeros((len(motion), len(points)), bool)
    for shot, support in support_by_shot(motion, soles or fit_soles(motion, legs), sites):
        planted[shot] = decode_contacts(support, settings or DetectSettings())
    return Contacts(points, planted)


def decode_contacts(support: Support, settings: DetectSettings) -> Flags:
    """(frames, points): Viterbi-decoded contacts of one shot, for each heel and ball and then each site."""
    feet = support.feet
    steps = decode(_scores(support, settings.tolerance) / feet.rate, SHORTEST_PLANT / 2)
    if support.treadmill.any():
        _cut_skids(steps, support)
    planted = np.pad(steps, [(0, 1), (0, 0)]) | np.pad(steps, [(1, 0), (0, 0)])
    _trim_ends(planted, support, settings.tolerance)
    for index in range(len(feet.each)):
        sole = planted[:, 2 * index : 2 * index + 2]
        for stance in signals.spans(sole.any(axis=1)):
            sole[stance] &= not is_apex(feet, index, stance)
    return planted


def on_the_ground(feet: Feet, contacts: Contacts) -> Flags:
    """(frames, feet): the stance phase, from heel strike to toe off, as a force plate would measure it.

    That is longer than the plant. A foot rolls on over the back of its heel and off over its toes, and
    meanwhile its heel and ball move. Locking those too would take the roll out of the walk.
    """
    drift = quick_drift(feet, known_support(feet, contacts))
    pace = length((feet.velocity(feet.pelvis, 0.1) / feet.leg_length - drift)[:, :2])
    slow, touching = ROLLING * np.maximum(SLOW, SLOW_SHARE * pace), []
    for foot in feet.each:
        velocities = (feet.velocity(point) / feet.leg_length for point in (foot.heel, foot.ball, foot.tip))
        rolls = np.any([length(velocity - drift) < slow for velocity in velocities], axis=0)
        planted, frames = contacts.of(foot.leg.name), max(1, round(LONGEST_ROLL * feet.rate))
        touching.append(ndimage.binary_dilation(planted, iterations=frames, mask=rolls))
    return np.stack(touching, axis=1)


def _scores(support: Support, tolerance: float) -> Floats:
    """(frames - 1, points): the log odds, for each second, that a point is planted between two frames.

    The less a point looks like bearing weight, the stiller it must be, and for the longer.
    """
    feet, count = support.feet, 2 * len(support.feet.each)
    contact = between_frames(support.contact)
    may_rest = np.array([True] * count + [site.is_own for site in feet.sites])
    limit = contact * tolerance * support.slow + (1 - contact) * RESTING * may_rest
    limit *= between_frames(support.load * support.grounded[:, None])
    margins = 4 * (limit - support.speeds) / (limit + support.speeds + TINY) - (limit == 0)
    for index in range(len(feet.each)):
        _choose_ends(margins[:, 2 * index : 2 * index + 2], support, index)

    shortest = np.where(np.arange(margins.shape[1]) < count, SHORTEST_PLANT, SHORTEST_SITE_PLANT)
    weights = SHORTEST_PLANT / (contact * shortest + (1 - contact) * SHORTEST_REST)
    odds = np.minimum(margins, 1) * np.where(margins > 0, weights, 1)
    return np.asarray(np.maximum(odds, -SHORTEST_PLANT / SHORTEST_LIFT))


def _cut_skids(steps: Flags, support: Support) -> None:
    """Cuts each plant in `steps` (frames - 1, points) to its longest part that skids under `MAX_SKID`."""
    for index in range(len(support.feet.each)):
        sole = steps[:, 2 * index : 2 * index + 2]
        skids = support.speeds[:, 2 * index : 2 * index + 2].min(axis=1) / support.feet.rate
        for plant in signals.spans(sole.any(axis=1)):
            total = np.insert(np.cumsum(np.maximum(skids[plant] - RESTING / support.feet.rate, 0)), 0, 0)
            stops = np.searchsorted(total, total + MAX_SKID, side="right") - 1
            # Of parts that are as long, the one that skids least.
            start = (stops - np.arange(len(total)) - (total[stops] - total) / (2 * MAX_SKID)).argmax()
            sole[plant][:start] = sole[plant][stops[start] :] = False


def _trim_ends(planted: Flags, support: Support, tolerance: float) -> None:
    """Releases a plant's first or last frame if the point lands or leaves fast and the plant is long.

    At a low rate the leg is fully stretched there, and holding it would pop the knee.
    """
    is_fast = np.pad(support.speeds > 2 * tolerance * support.slow, [(1, 1), (0, 0)])
    for flags, fast in zip(planted.T, is_fast.T, strict=True):
        for plant in signals.spans(flags):
            if plant.stop - plant.start >= MIN_TO_TRIM:
                flags[plant.start], flags[plant.stop - 1] = not fast[plant.start], not fast[plant.stop]


def _choose_ends(margins: Floats, support: Support, index: int) -> None:
    """Lowers a foot's `margins` (frames - 1, 2) for the end, heel or ball, that it does not stand on."""
    feet, (heel, ball) = support.feet, margins.T
    foot = feet.each[index]
    if foot.is_paw:  # It is held by its ball alone, even as it rocks onto that.
        ball[:], heel[:] = np.maximum(heel, ball), -1
        return
    heel_speed, ball_speed = support.speeds[:, 2 * index : 2 * index + 2].T
    heel_raise = between_frames(feet.smooth(foot.heel[:, 2] - foot.ball[:, 2], 0.02)) / feet.leg_length
    # A pivoting foot is held at one end only: the stiller one.
    pivots = np.abs(between_frames(feet.velocity(foot.heading, 0.05))) > PIVOTING
    ball[(heel_raise < -BALL_RAISED) | (pivots & (ball_speed > 2 * heel_speed + SLOW / 4))] = -1
    heel[(heel_raise > HEEL_RAISED) | (pivots & (ball > 0))] = -1
