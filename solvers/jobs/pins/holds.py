"""Constraints that preserve contacts, steps, and the head's and arms' orientation while pins are solved."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ...animation.limb import Limb
from ...animation.skeleton import Skeleton
from ...contacts import Contacts
from ...contacts.lock.shot import Supports
from ...contacts.soles import HEEL, Foot, track_feet
from ...maths import signals
from ...maths.vectors import Flags, Floats
from .constraints import RIGID, ConstraintMaker, Constraints
from .pin import Pin

# Each weight is a precision: one over the square of a typical error, in leg lengths or radians.
LEAVING, STEPPING, ALOFT = 1e7, 0.02**-2, 0.2**-2  # Of a foot's position: by a plant, in a step, high up.
FOOT_LEVER = 0.2  # Leg lengths. A foot's rotation error counts as much as a point this far out.
ROLLING = np.radians(2) ** -2  # Of a foot that stands on its ball, and may lift its heel for reach.
FLOOR = 1e6
STEADY = np.radians(20) ** -2
LEAVING_SECONDS = 0.12  # A plant's ends are uncertain, so its hold fades over this long.
STEP_HEIGHTS = (0.15, 0.4)  # Leg lengths. A foot is stepping below the first, and aloft above the second.
KEPT_CLEARANCE = 0.5  # The share of its height that a foot keeps at least.


def during(supports: Supports, frames: slice) -> Supports:
    """The supports in these frames, without the contact points that are never planted in them."""
    contacts = supports.contacts[frames]
    return Supports(supports.soles, [it for it in supports.sites if contacts.of(*it.point).any()], contacts)


def planted_frames(supports: Supports, skeleton: Skeleton, bone: str) -> Flags:
    """(frames,): when a bone is a part of a planted foot or hand."""
    above, contacts = (
        [skeleton.names[it] for it in skeleton.ancestry(skeleton.index(bone))],
        supports.contacts,
    )
    feet = [contacts.of(sole.leg.name) for sole in supports.soles if sole.leg.end in above]
    hands = [contacts.of(*site.point) for site in supports.sites if site.grips and site.bone in above]
    return np.asarray(np.any([np.zeros(len(contacts.planted), bool), *feet, *hands], axis=0))


def hold_constraints(
    maker: ConstraintMaker, supports: Supports, steady: Sequence[str], pins: Sequence[Pin]
) -> list[Constraints]:
    """Constraints for the contacts and the `steady` bones.

    Planted points keep their recorded paths, so a clip neither gains slide nor loses its treadmill.
    """
    motion, contacts, constraints = maker.motion, supports.contacts, []
    for foot in track_feet(motion, supports.soles).each:
        constraints += _foot_marks(
            maker, foot, contacts, _led(motion.skeleton, foot.leg.upper, pins, len(motion))
        )
    for site in supports.sites:
        planted = contacts.of(*site.point)
        is_led = _whole_swings(planted, _led(motion.skeleton, site.limb.upper, pins, len(motion)))
        firmness = np.where(planted, RIGID, _leaving(planted, motion.rate) * ~is_led)
        constraints.append(maker.keep_place(site.bone, site.path(motion), firmness))
        constraints += [maker.keep_turn(site.bone, firmness * FOOT_LEVER**2)] if site.grips else []
    for bone in steady:
        if bone in motion.skeleton.names and not _led(motion.skeleton, bone, pins, len(motion)).any():
            constraints.append(maker.keep_turn(bone, np.full(len(motion), STEADY)))
    return constraints


def following_bones(skeleton: Skeleton, legs: Sequence[Limb], pins: Sequence[Pin]) -> list[int]:
    """The indices of the bones in the legs that have no pin."""
    led = {bone for pin in pins for bone in skeleton.ancestry(skeleton.index(pin.bone))}
    return skeleton.subtrees({skeleton.index(leg.upper) for leg in legs} - led)


def _foot_marks(maker: ConstraintMaker, foot: Foot, contacts: Contacts, is_led: Flags) -> list[Constraints]:
    leg, rate = foot.leg, maker.motion.rate
    planted, flat = contacts.of(leg.name), contacts.of(leg.name, HEEL) & foot.has_heel
    ground = _ground(foot.ball[:, 2], planted)
    is_high = signals.ease((foot.ball[:, 2] - ground) / maker.leg_length, *STEP_HEIGHTS)
    # A pinned foot would be snatched from its recorded path and back, if it were held to that path.
    is_own = ~_whole_swings(planted, is_led)
    stepping = STEPPING * (ALOFT / STEPPING) ** is_high * is_own
    place = np.where(planted, RIGID, stepping + _leaving(planted, rate) * is_own)
    turn = np.maximum(
        np.minimum(place * FOOT_LEVER**2, ROLLING), _leaving(flat, rate) * FOOT_LEVER**2 * is_own
    )
    constraints = [
        maker.keep_place(leg.bones[-1], foot.ball, place),
        maker.keep_turn(leg.end, np.where(flat, RIGID, turn)),
    ]
    if leg.digit:
        constraints.append(maker.keep_turn(leg.digit, np.minimum(place, LEAVING) * FOOT_LEVER**2))
    for bone, path in ((leg.end, foot.heel), (leg.bones[-1], foot.tip)):
        lowest = path[:, 2] - (1 - KEPT_CLEARANCE) * np.maximum(path[:, 2] - ground, 0)
        constraints.append(maker.keep_above(bone, path, lowest, np.where(flat, 0, FLOOR)))
    return constraints


def _led(skeleton: Skeleton, upper: str, pins: Sequence[Pin], count: int) -> Flags:
    """(frames,): when a pin is on the bone `upper`, or on a descendant."""
    is_led = np.zeros(count, bool)
    for pin in pins:
        is_led[pin.span] |= skeleton.index(upper) in skeleton.ancestry(skeleton.index(pin.bone))
    return is_led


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
