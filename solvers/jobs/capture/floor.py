"""Finds the floor that an upright body rests on, and whether it has stairs."""

import numpy as np
from scipy import ndimage

from ...animation import Motion, forward_kinematics, limb_length
from ...character import Character
from ...contacts.floor import SMALLEST_STAIR
from ...contacts.soles import SITE_RADIUS
from ...maths import signals
from ...maths.vectors import (
    UP,
    Floats,
    length,
)
from .body import ankles_of, hips_of
from .glitches import window

# Lengths are in leg lengths.
STRAIGHT = 0.75, 0.92  # From the farther ankle to the shoulders, over the most that it can be.
AT_ZERO = -0.15, 0.22  # The heights of a lowest joint that rests on Z = 0.
STEP, STRIDE_SECONDS = 0.4, 0.7


def floor_offset(motion: Motion, body: Character) -> float:
    """The height of the clip's own floor in the world, or 0 if it is about there."""
    floor = signals.quantile(_lowest(motion, body, UP), 0.1)
    is_there = AT_ZERO[0] < floor < AT_ZERO[1] and _has_hips_clear(motion, body, UP)
    return 0 if is_there else floor * limb_length(motion, body.legs)


def climbs(motion: Motion, body: Character) -> bool:
    """Whether the body rests at heights that differ by more than an error of capture, as on stairs."""
    floors = ndimage.minimum_filter1d(_lowest(motion, body, UP), window(2 * STRIDE_SECONDS, motion.rate))
    # A sensor also sinks the feet of one who bends down, but stairs lead somewhere.
    way = length(np.ptp(hips_of(motion, body)[:, :2], axis=0)) / limb_length(motion, body.legs)
    return bool(np.ptp(floors) > 3 * SMALLEST_STAIR and way > max(2 * STEP, np.ptp(floors)))


def has_floor(motion: Motion, body: Character, up: Floats) -> bool:
    """Whether the body mostly rests on the plane through the origin, with its hips clear of that."""
    lowest = _lowest(motion, body, up)
    is_on_it = (lowest > AT_ZERO[0]) & (lowest < AT_ZERO[1])
    return _has_hips_clear(motion, body, up) and bool(is_on_it.mean() > 0.7)


def lowest_of_body(motion: Motion, body: Character, up: Floats = UP) -> Floats:
    """(frames,), in the world: the height of the underside of the lowest joint, apart from the feet."""
    names = [it for leg in body.legs for it in leg.bones[:2]] + [it for arm in body.arms for it in arm.bones]
    bones = [motion.skeleton.index(name) for name in (*names, *filter(None, [body.head]))]
    heights = forward_kinematics(motion).heads[:, bones] @ up
    return np.asarray(heights.min(axis=1) - SITE_RADIUS * limb_length(motion, body.legs))


def _has_hips_clear(motion: Motion, body: Character, up: Floats) -> bool:
    """Whether the hips are mostly above the plane through the origin, and not held in it."""
    return bool(np.median(hips_of(motion, body) @ up) > SITE_RADIUS / 2 * limb_length(motion, body.legs))


def _lowest(motion: Motion, body: Character, up: Floats) -> Floats:
    """(frames,), in leg lengths: about the height of the body's underside."""
    size = limb_length(motion, body.legs)
    of_feet = (ankles_of(motion, body) @ up).min(axis=1) - SITE_RADIUS * size
    return np.asarray(np.minimum(lowest_of_body(motion, body, up), of_feet) / size)
