"""Constraints that preserve a clip's contacts and steps in least-squares IK."""

from collections.abc import Mapping

import numpy as np
from scipy import ndimage

from ..animation import Motion
from ..ik.clip_tree import ClipTree
from ..ik.terms.constraints import HARD, Constraints
from ..maths import signals
from ..maths.vectors import Flags, Floats
from . import Contacts
from .lock.shot import Supports
from .soles import HEEL, Foot, track_feet

# Each weight is a precision: one over the square of a typical error, in leg lengths or radians.
LEAVING, STEPPING, ALOFT = 1e7, 0.02**-2, 0.2**-2  # Of a foot's position: by a plant, in a step, high up.
FOOT_LEVER = 0.2  # Leg lengths. A foot's rotation error counts as much as a point this far out.
ROLLING = np.radians(2) ** -2  # Of a foot that stands on its ball, and may lift its heel for reach.
FLOOR = 1e6
LEAVING_SECONDS = 0.12  # A plant's ends are uncertain, so its hold fades over this long.
STEP_HEIGHTS = (0.15, 0.4)  # Leg lengths. A foot is stepping below the first, and aloft above the second.
KEPT_CLEARANCE = 0.5  # The share of its height that a foot keeps at least.


def contact_constraints(clip: ClipTree, supports: Supports, driven: Mapping[str, Flags]) -> list[Constraints]:
    """Holds planted points on their recorded paths, so a clip neither gains slide nor loses its treadmill.

    `driven` has the frames (frames,) in which the caller moves a bone. Its limb is free in those swings.
    """
    motion, contacts, constraints = clip.motion, supports.contacts, []
    for foot in track_feet(motion, supports.soles).each:
        constraints += _foot_constraints(clip, foot, contacts, driven_below(motion, foot.leg.upper, driven))
    for site in supports.sites:
        planted = contacts.of(*site.point)
        is_led = _whole_swings(planted, driven_below(motion, site.limb.upper, driven))
        weights = np.where(planted, HARD, _leaving(planted, motion.rate) * ~is_led)
        constraints.append(clip.keep_position(site.bone, site.path(motion), weights))
        constraints += [clip.keep_orientation(site.bone, weights * FOOT_LEVER**2)] if site.grips else []
    return constraints


def driven_below(motion: Motion, bone: str, driven: Mapping[str, Flags]) -> Flags:
    """(frames,): when this bone or a descendant is `driven`."""
    below = motion.skeleton.subtrees([motion.skeleton.index(bone)])
    flags = (it for name, it in driven.items() if motion.skeleton.index(name) in below)
    return np.asarray(np.any([np.zeros(len(motion), bool), *flags], axis=0))


def _foot_constraints(clip: ClipTree, foot: Foot, contacts: Contacts, is_led: Flags) -> list[Constraints]:
    leg, rate = foot.leg, clip.motion.rate
    planted, flat = contacts.of(leg.name), contacts.of(leg.name, HEEL) & foot.has_heel
    ground = _ground(foot.ball[:, 2], planted)
    is_high = signals.ease((foot.ball[:, 2] - ground) / clip.leg_length, *STEP_HEIGHTS)
    # A driven foot would be snatched from its recorded path and back, if it were held to that path.
    is_own = ~_whole_swings(planted, is_led)
    stepping = STEPPING * (ALOFT / STEPPING) ** is_high * is_own
    position = np.where(planted, HARD, stepping + _leaving(planted, rate) * is_own)
    rolling = np.minimum(position * FOOT_LEVER**2, ROLLING)
    orientation = np.maximum(rolling, _leaving(flat, rate) * FOOT_LEVER**2 * is_own)
    constraints = [
        clip.keep_position(leg.bones[-1], foot.ball, position),
        clip.keep_orientation(leg.end, np.where(flat, HARD, orientation)),
    ]
    if leg.digit:
        constraints.append(clip.keep_orientation(leg.digit, np.minimum(position, LEAVING) * FOOT_LEVER**2))
    for bone, path in ((leg.end, foot.heel), (leg.bones[-1], foot.tip)):
        lowest = path[:, 2] - (1 - KEPT_CLEARANCE) * np.maximum(path[:, 2] - ground, 0)
        constraints.append(clip.keep_above(bone, path, lowest, np.where(flat, 0, FLOOR)))
    return constraints


def _whole_swings(planted: Flags, chosen: Flags) -> Flags:
    """(frames,): the stretches between plants that have any chosen frame."""
    swings = np.cumsum(planted)
    return np.isin(swings, swings[chosen & ~planted]) & ~planted


def _leaving(planted: Flags, rate: float) -> Floats:
    """(frames,): a weight that decays exponentially with the time from the nearest plant."""
    if not planted.any():
        return np.zeros(len(planted))
    away = np.asarray(ndimage.distance_transform_edt(~planted)) / (LEAVING_SECONDS * rate)
    return np.where(away < 2, LEAVING * (STEPPING / LEAVING) ** away, 0)


def _ground(heights: Floats, planted: Flags) -> Floats:
    """(frames,): the ground's height. In a swing it is the higher of the adjacent plants, as on a stair."""
    frames, plants = np.arange(len(heights)), np.flatnonzero(planted)
    if not len(plants):
        return np.full(len(heights), heights.min())
    before, after = np.searchsorted(plants, frames, "right") - 1, np.searchsorted(plants, frames)
    return np.asarray(np.maximum(*(heights[plants.take(it, mode="clip")] for it in (before, after))))
