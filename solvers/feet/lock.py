"""The lock: holds the planted feet of one unbroken shot still."""

from typing import NamedTuple

import numpy as np

from ..contacts import Contacts
from ..kinematics import forward_kinematics, moved
from ..limb_ik import easy_reach, reach
from ..motion import Motion
from ..vectors import UP, Floats, scaled
from . import floor, root
from .goals import ankle_goal, raise_heel
from .settings import Floor, Settings
from .soles import Sole, track_feet
from .toes import lift_toes


class Joins(NamedTuple):
    """Whether the root's path must meet an untouched one at the start, and at the end."""

    before: bool
    after: bool


def lock(
    motion: Motion, soles: list[Sole], contacts: Contacts, settings: Settings, joins: Joins
) -> tuple[Motion, list[Floats]]:
    """Returns the motion, and for each foot the vectors (frames, 3) by which its ankle misses its goal."""
    feet, has_floor = track_feet(motion, soles), settings.floor is not Floor.NONE
    stances = floor.find_stances(feet, contacts, settings)
    grounds = [floor.ground_under(index, stances, len(motion)) for index in range(len(soles))]
    rise = root.height_correction(feet, stances)
    bones = root.find_root(motion, [sole.leg for sole in soles], settings.correct_root)
    if bones.travel is not None and not settings.keep_path:
        motion = moved(motion, bones.travel, _anchor(root.path_correction(feet, contacts), joins))
    if bones.pelvis is not None:
        motion, rise = moved(motion, bones.pelvis, scaled(UP, rise)), np.zeros_like(rise)

    feet = track_feet(motion, soles)
    goals = {
        foot.leg: ankle_goal(foot, feet, contacts, ground, rise, settings)
        for foot, ground in zip(feet.each, grounds, strict=True)
    }
    if bones.pelvis is not None:
        motion = root.lower_pelvis(motion, bones.pelvis, goals, contacts)
    else:
        for foot in feet.each:
            farthest = easy_reach(motion, forward_kinematics(motion), foot.leg)
            goals[foot.leg] = raise_heel(goals[foot.leg], foot, feet, contacts, farthest)
    motion = reach(motion, goals)
    if has_floor:
        motion = lift_toes(motion, track_feet(motion, soles), contacts, grounds)

    heads = forward_kinematics(motion).heads
    return motion, [goal.position - heads[:, motion.skeleton.index(leg.end)] for leg, goal in goals.items()]


def _anchor(offsets: Floats, joins: Joins) -> Floats:
    """Makes offsets that start at zero vanish at the joins."""
    if joins.before and joins.after:
        return offsets - scaled(offsets[-1], np.linspace(0, 1, len(offsets)))
    return np.asarray(offsets - offsets[-1]) if joins.after else offsets
