"""The lock: holds planted feet still."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .. import signals
from ..contacts import Contacts
from ..kinematics import excerpt, moved
from ..limb import Limb, check_limbs
from ..limb_ik import Goal, reach
from ..motion import Motion, blend, concatenate
from ..timing import shots
from ..vectors import UP, Floats, scaled
from . import floor, root
from .drift import belt_velocity, known_support
from .goals import ankle_goal
from .settings import Floor, Settings
from .slide import Plant, judge_plants
from .soles import FEWEST_FRAMES, Sole, fit_soles, track_feet
from .toes import lift_toes

FADE_SECONDS = 0.2


@dataclass(frozen=True)
class Cleanup:
    """The cleaned motion, and its plants, worst first. If `in_place`, the ground moves like a belt."""

    motion: Motion
    plants: list[Plant]
    in_place: bool


def clean_feet(
    motion: Motion, legs: Sequence[Limb], contacts: Contacts, settings: Settings | None = None
) -> Cleanup:
    """Holds each planted foot still, changing the motion as little and as smoothly as possible."""
    settings = settings or Settings()
    check_limbs(motion.skeleton, legs)
    span = settings.span if settings.span is not None else range(len(motion))
    soles = fit_soles(motion, legs)
    parts, plants, in_place = [], [], False
    for shot in shots(motion, legs):
        start, stop = np.clip([span.start, span.stop], shot.start, shot.stop).tolist()
        inside = excerpt(motion, slice(start, stop))
        if len(inside) >= FEWEST_FRAMES and contacts.planted[start:stop].any():
            joined = (start > shot.start, stop < shot.stop)
            cleanup = _clean_shot(inside, soles, contacts[start:stop], settings, joined)
            inside, in_place = cleanup.motion, in_place or cleanup.in_place
            plants += [plant.later(start) for plant in cleanup.plants]
        parts += [motion[shot.start : start], inside, motion[stop : shot.stop]]
    return Cleanup(concatenate(parts), sorted(plants, key=Plant.badness, reverse=True), in_place)


def _clean_shot(
    motion: Motion, soles: list[Sole], contacts: Contacts, settings: Settings, joined: tuple[bool, bool]
) -> Cleanup:
    """`joined` tells whether untouched poses come right before, and right after."""
    feet = track_feet(motion, soles)
    belt = belt_velocity(feet, known_support(feet, contacts))
    walking = motion.carried(np.outer(motion.seconds, -belt))
    locked, goals = _lock(walking, soles, contacts, settings, joined)
    result = blend(walking, locked, settings.strength * _fade(motion.seconds, joined))
    before, reached, after = (track_feet(stage, soles) for stage in (walking, locked, result))
    plants = judge_plants(
        before, after, contacts, [goals[foot.leg].position - foot.ankle for foot in reached.each]
    )
    return Cleanup(replace(result, placement=motion.placement), plants, bool(belt.any()))


def _lock(
    motion: Motion, soles: list[Sole], contacts: Contacts, settings: Settings, joined: tuple[bool, bool]
) -> tuple[Motion, dict[Limb, Goal]]:
    feet = track_feet(motion, soles)
    stances = floor.find_stances(feet, contacts, settings)
    grounds = [floor.ground_under(index, stances, len(motion)) for index in range(len(soles))]
    rise = root.height_correction(feet, stances)
    bones = root.find_root(motion, [sole.leg for sole in soles], settings.correct_root)
    if bones.travel is not None:
        motion = moved(motion, bones.travel, _anchor(root.path_correction(feet, contacts), joined))
    if bones.pelvis is not None:
        motion, rise = moved(motion, bones.pelvis, scaled(UP, rise)), np.zeros_like(rise)

    feet, has_floor = track_feet(motion, soles), settings.floor is not Floor.NONE
    goals = {
        foot.leg: ankle_goal(foot, feet, contacts, ground, rise, has_floor)
        for foot, ground in zip(feet.each, grounds, strict=True)
    }
    if bones.pelvis is not None:
        motion = root.lower_pelvis(motion, bones.pelvis, goals, contacts)
    motion = reach(motion, goals)
    if has_floor:
        motion = lift_toes(motion, track_feet(motion, soles), contacts, grounds)
    return motion, goals


def _anchor(offsets: Floats, joined: tuple[bool, bool]) -> Floats:
    """Makes offsets that start at zero vanish wherever they meet untouched poses."""
    if all(joined):
        return np.asarray(offsets - np.outer(np.linspace(0, 1, len(offsets)), offsets[-1]))
    return offsets - offsets[-1] if joined[1] else offsets


def _fade(seconds: Floats, joined: tuple[bool, bool]) -> Floats:
    """(frames,): 1, but easing to 0 toward untouched poses."""
    weights = np.ones(len(seconds))
    for is_joined, distance in zip(joined, (seconds, seconds[::-1]), strict=True):
        if is_joined:
            weights *= signals.ease(distance, 0, FADE_SECONDS)
    return weights
