"""Flight detection: tells a ballistic phase from a stretch in which no contact is known.

A frame is airborne as far as three things hold: nothing bears the body, its feet are clear of the ground,
and its centre of mass falls. The weakest of them is its score, and the Viterbi algorithm decodes those.
"""

import numpy as np
from scipy import ndimage

from ..maths import signals
from ..maths.vectors import Flags, Floats, join, unit
from ..maths.viterbi import decode
from .sole_fitting import TOE_LENGTH
from .soles import Feet, Foot
from .support import AT_A_FLOOR, Support

# Lengths are in leg lengths, times in seconds, and falls in g. A pair is where a smooth step starts and ends.
CLEARANCE = 0.025  # Of the lowest foot, from where it left the ground and where it meets it.
LEAP = (0.1, 0.2)  # The same, above both of those, which no rise onto the toes explains.
MIN_FALL, MIN_FLOAT = 0.45, 0.12  # Only an evident leap is still a flight if it floats.
FALL_SECONDS = 0.06  # The smoothing of a single frame's fall.
LONGEST_APEX = 0.45  # A foot that keeps its height for longer pivots, slides or hangs.
SHORTEST_FLIGHT, MIN_FRAMES = 0.06, 3


def detect_flight(support: Support, borne: Flags, centre: Floats, gravity: float) -> Flags:
    """(frames,): where the body is in free flight, in a stretch without cuts.

    `borne` (frames,) is where something is known to bear it. `centre` (frames, 3) is its centre of mass,
    and `gravity` the acceleration of a free fall, both in the world's units.
    """
    feet = support.feet
    lowest = join([_underside(foot, feet) for foot in feet.each]).min(axis=1) / feet.leg_length
    # A plant may outlast its touch by a frame, which is far at a sprint.
    touching = ndimage.minimum_filter1d(np.where(borne, lowest, np.inf), feet.window(SHORTEST_FLIGHT))
    clearance, leap = _over_the_ground(np.where(borne, touching, lowest), borne, support.grounded)
    heights, window = centre[:, 2] / gravity, feet.window(LONGEST_APEX)

    # A spoiled flight need not fall on every frame, so its stretch as a whole is evidence too.
    rise = ndimage.maximum_filter1d(lowest, window) - ndimage.minimum_filter1d(lowest, window)
    is_level = ndimage.maximum_filter1d(rise < AT_A_FLOOR, window)
    needed = MIN_FALL + (MIN_FLOAT - MIN_FALL) * signals.ease(leap, *LEAP) * support.grounded
    whole = _mean_falls(heights, (clearance > CLEARANCE) & ~is_level, feet.rate) / needed
    own = -np.gradient(feet.velocity(heights, FALL_SECONDS)) * feet.rate / MIN_FALL * support.grounded

    odds = np.clip(4 * (np.minimum(clearance / CLEARANCE, np.maximum(whole, own)) - 1), -1, 1)
    shortest = max(SHORTEST_FLIGHT * feet.rate, MIN_FRAMES - 0.9)
    return decode(np.where(borne, -2 * shortest, odds), shortest / 2)


def _underside(foot: Foot, feet: Feet) -> Floats:
    """(frames,): the height of a sole's lowest point. A performer has toes even if the rig has none."""
    has_toes = foot.leg.digit or feet.has_skin
    tip = foot.tip if has_toes else foot.ball + TOE_LENGTH * feet.leg_length * unit(foot.ball - foot.heel)
    return np.asarray(join([foot.heel, foot.ball, tip])[:, 2].min(axis=1) - foot.paw_rise)


def _over_the_ground(heights: Floats, borne: Flags, grounded: Flags) -> tuple[Floats, Floats]:
    """(frames,) twice: the feet's ground clearance, and their peak height above both ends of each gap.

    Between two frames that are `borne`, the feet must have left the level of the first, and not yet come
    to that of the second. Unless one is `grounded`, the body swims or falls in place, and has no clearance.
    """
    clearance, leap = np.zeros((2, len(heights)))
    for gap in signals.spans(~borne):
        sides = {step: at for step, at in ((1, gap.start - 1), (-1, gap.stop)) if 0 <= at < len(borne)}
        if grounded[list(sides.values())].any():
            own, ends = heights[gap], {step: heights[at] for step, at in sides.items()}
            floor = min(*ends.values(), own.min() if len(ends) == 1 else np.inf)
            left = [np.maximum.accumulate(np.abs(own - end)[::step])[::step] for step, end in ends.items()]
            clearance[gap], leap[gap] = np.min([own - floor, *left], axis=0), own.max() - max(ends.values())
    return clearance, leap


def _mean_falls(heights: Floats, is_clear: Flags, rate: float) -> Floats:
    """(frames,): the downward acceleration of the parabola that fits each clear stretch, and else 0."""
    falls = np.zeros(len(heights))
    for span in signals.spans(is_clear):
        if len(part := heights[span]) >= MIN_FRAMES:
            falls[span] = -2 * np.polyfit(np.arange(len(part)) / rate, part, 2)[0]
    return falls
