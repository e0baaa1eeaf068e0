"""The lock: holds the planted feet, hands and knees of one unbroken shot still."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...animation import Limb, Motion, forward_kinematics, moved
from ...ik.two_bone import EndEffector, easy_reach, solve_two_bone_ik
from ...maths import signals
from ...maths.vectors import LEVEL, UP, Floats, length, scaled
from .. import Contacts
from ..floor import ground_under
from ..metrics import VISIBLE_SLIDE
from ..points import ContactSite
from ..skin import Hull
from ..soles import Feet, Foot, Sole, track_feet
from . import root
from .goals import (
    Goals,
    ankle_goal,
    blend_width,
    levelling_of,
    lift_toes,
    lower_heel,
    onto_sole_vertices,
    raise_heel,
    warp_strides,
)
from .hands import lean, site_goals, when_held
from .knees import find_knee_contact, kneel, seat
from .settings import Floor, LockSettings

DEEPEST_DIP = 0.12  # Leg lengths by which a swinging foot can be in the floor by mistake.
LONG_STRIDES_DROP = 0.2  # Leg lengths. Eased keys peak at one and a half times their mean speed.


@dataclass(frozen=True, eq=False)
class Supports:
    """A body's contact geometry, with the `contacts` that say when each part is planted."""

    soles: Sequence[Sole]
    sites: Sequence[ContactSite]
    contacts: Contacts
    hull: Hull | None = None

    @property
    def legs(self) -> list[Limb]:
        return [sole.leg for sole in self.soles]

    def during(self, frames: slice) -> "Supports":
        """The supports in these frames, without the sites that are never planted in them."""
        contacts = self.contacts[frames]
        sites = [site for site in self.sites if contacts.of(*site.point).any()]
        return replace(self, sites=sites, contacts=contacts)


def lock(
    motion: Motion, supports: Supports, settings: LockSettings, anchors: Sequence[int]
) -> tuple[Motion, list[Floats]]:
    """Locks one shot. Returns the motion, and each ankle's error (frames, 3) from its goal.

    `anchors` are the one or two frames at which the root stays on its recorded path.
    """
    soles, contacts = supports.soles, supports.contacts
    # A hand that slides tells of a shoulder that was captured badly, more than of the root.
    feet = track_feet(motion, soles, [site for site in supports.sites if not site.grips])
    stances = root.find_stances(feet, contacts, settings)
    if not stances:
        misses = [np.zeros_like(feet.pelvis)] * len(soles)
        return with_sites_held(motion, supports, settings.correct_root), misses
    rise = root.height_correction(feet, stances)
    grounds = [ground_under(index, stances, len(motion)) for index in range(len(soles))]
    if supports.hull and settings.floor is not Floor.NONE:
        floor = np.min([it - foot.thickness for it, foot in zip(grounds, feet.each, strict=True)], axis=0)
        rise = root.clear_of_the_floor(rise, supports.hull.lowest(motion) - floor, feet)
    grounds = [_beneath(foot, it, rise, feet, contacts) for foot, it in zip(feet.each, grounds, strict=True)]
    bones = root.find_root(motion, supports.legs, settings.correct_root)
    if bones.travel is not None and not settings.keep_path:
        offsets = root.anchored(root.path_correction(feet, contacts), feet, anchors)
        motion = moved(motion, bones.travel, offsets)
    if bones.pelvis is not None:
        motion, rise = moved(motion, bones.pelvis, scaled(UP, rise)), np.zeros_like(rise)

    feet = track_feet(motion, soles)
    max_drop = LONG_STRIDES_DROP if settings.is_carried else root.MAX_DROP
    striding = warp_strides(feet, contacts) if settings.is_carried else feet.each
    goals = {
        foot.leg: lower_heel(ankle_goal(foot, feet, contacts, ground, rise, settings), foot, feet, contacts)
        for foot, ground in zip(striding, grounds, strict=True)
    }
    for foot in feet.each if bones.pelvis is None else ():
        farthest = easy_reach(motion, forward_kinematics(motion), foot.leg)
        goals[foot.leg] = raise_heel(goals[foot.leg], foot, feet, contacts, farthest)

    locked, misses = _solve_limbs(motion, goals, supports, bones.pelvis, max_drop)
    if settings.floor is Floor.NONE:
        return locked, misses
    locked = lift_toes(locked, track_feet(locked, soles), contacts, grounds)
    if any(sole.vertices for sole in soles):  # Where a skin ends up is known only now, with the toes bent.
        for sole, ground, miss in zip(soles, grounds, misses, strict=True):
            if sole.vertices:
                depth = ground - sole.thickness - sole.vertices.lowest(locked) - miss[:, 2]
                depth *= levelling_of(feet, settings)
                planted = contacts.of(sole.leg.name)
                goals[sole.leg] = onto_sole_vertices(goals[sole.leg], depth, planted, feet, sole.is_paw)
        locked, misses = _solve_limbs(motion, goals, supports, bones.pelvis, max_drop)
        locked = lift_toes(locked, track_feet(locked, soles), contacts, grounds)
    return locked, misses


def with_sites_held(motion: Motion, supports: Supports, moves_root: bool = True) -> Motion:
    """Holds the hands and knees that slide, and leaves the feet where they are."""
    feet, sites = track_feet(motion, supports.soles, supports.sites), []
    for site, path in feet.sites.items():
        stays = signals.spans(supports.contacts.of(*site.point))
        slides = (length(np.ptp(path[stay] * LEVEL, axis=0)) * feet.to_human for stay in stays)
        if any(slide > VISIBLE_SLIDE / 3 for slide in slides):
            sites.append(site)
    if not sites:
        return motion
    goals = {foot.leg: EndEffector(foot.ankle, foot.axes) for foot in feet.each}
    pelvis = root.find_root(motion, list(goals), moves_root).pelvis
    return _solve_limbs(motion, goals, replace(supports, sites=sites), pelvis)[0]


def _beneath(foot: Foot, ground: Floats, rise: Floats, feet: Feet, contacts: Contacts) -> Floats:
    """Returns `ground` (frames,), lowered where a foot swings far below it, as on a wall."""
    ground, heights = ground.copy(), np.minimum(foot.heel, foot.ball)[:, 2] + rise
    for swing in signals.spans(~contacts.of(foot.leg.name)):
        if (ground - heights)[swing].max() > DEEPEST_DIP * feet.leg_length:
            ground[swing] = np.minimum(ground[swing], heights[swing].min())
    return ground


def _solve_limbs(
    motion: Motion, goals: Goals, supports: Supports, pelvis: int | None, max_drop: float = root.MAX_DROP
) -> tuple[Motion, list[Floats]]:
    """Solves the legs to their goals and holds the sites, moving the `pelvis` to help if there is one."""
    skeleton, contacts = motion.skeleton, supports.contacts
    ends = [site for site in supports.sites if site.is_at_end(skeleton)]
    every = site_goals(motion, ends, contacts, goals)
    knees = [site for site in supports.sites if site not in ends]
    kneelings = [find_knee_contact(motion, site, ends, contacts, every) for site in knees]
    for kneeling in kneelings:
        if goal := every.get(kneeling.limb):
            every[kneeling.limb] = replace(goal, position=goal.position + kneeling.lead)
    if pelvis is not None:
        leaning = lean(motion, pelvis, ends, contacts, every)
        of_legs = _going_along(motion, leaning, pelvis, {leg: every[leg] for leg in goals}, supports)
        lowered = root.lower_pelvis(leaning, pelvis, of_legs, contacts, max_drop)
        motion = seat(lowered, pelvis, kneelings)
        every |= _going_along(lowered, motion, pelvis, of_legs, supports)
    motion = solve_two_bone_ik(motion, every)
    heads = forward_kinematics(motion).heads
    for kneeling in kneelings:
        motion = kneel(motion, kneeling, supports.soles, contacts)
    return motion, [every[leg].position - heads[:, skeleton.index(leg.end)] for leg in goals]


def _going_along(before: Motion, after: Motion, pelvis: int, goals: Goals, supports: Supports) -> Goals:
    """Shifts the legs' goals with the pelvis while they are not held, or their knees would pop."""
    if after is before:
        return goals
    shift = forward_kinematics(after).heads[:, pelvis] - forward_kinematics(before).heads[:, pelvis]
    shifted, width = {}, blend_width(before.rate)
    for leg, goal in goals.items():
        held_back = signals.bridge(shift, when_held(leg, supports.sites, supports.contacts), width)
        shifted[leg] = replace(goal, position=goal.position + shift - held_back)
    return shifted
