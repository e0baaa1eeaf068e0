"""The lock: holds the planted feet, hands and knees of one unbroken shot still."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..contacts import Contacts
from ..kinematics import forward_kinematics, moved
from ..limb import Limb
from ..limb_ik import Goal, easy_reach, reach
from ..motion import Motion
from ..spots import Spot
from ..vectors import UP, Floats, scaled
from . import floor, root
from .goals import ankle_goal, onto_tread, raise_heel
from .holds import hold_spots, kneel, lean, seat
from .settings import Floor, Settings
from .soles import Sole, track_feet
from .strides import at_carriers_pace
from .toes import lift_toes
from .treads import lowest_of_skin


def lock(
    motion: Motion,
    soles: Sequence[Sole],
    spots: Sequence[Spot],
    contacts: Contacts,
    settings: Settings,
    pins: Sequence[int],
) -> tuple[Motion, list[Floats]]:
    """Returns the motion, and for each foot the vectors (frames, 3) by which its ankle misses its goal.

    `pins` are the one or two frames at which the root stays on its recorded path.
    """
    # A hand that slides tells of a shoulder that was captured badly, more than of the root.
    feet = track_feet(motion, soles, [spot for spot in spots if not spot.grips])
    has_floor = settings.floor is not Floor.NONE
    stances = floor.find_stances(feet, contacts, settings)
    grounds = [floor.ground_under(index, stances, len(motion)) for index in range(len(soles))]
    rise = root.height_correction(feet, stances)
    bones = root.find_root(motion, [sole.leg for sole in soles], settings.correct_root)
    if bones.travel is not None and not settings.keep_path:
        motion = moved(motion, bones.travel, _pinned(root.path_correction(feet, contacts), pins))
    if bones.pelvis is not None:
        motion, rise = moved(motion, bones.pelvis, scaled(UP, rise)), np.zeros_like(rise)

    feet = track_feet(motion, soles)
    striding = at_carriers_pace(feet, contacts) if settings.is_carried else feet.each
    goals = {
        foot.leg: ankle_goal(foot, feet, contacts, ground, rise, settings)
        for foot, ground in zip(striding, grounds, strict=True)
    }
    goals, props = hold_spots(motion, spots, contacts, goals, feet)
    if bones.pelvis is None:
        for foot in feet.each:
            farthest = easy_reach(motion, forward_kinematics(motion), foot.leg)
            goals[foot.leg] = raise_heel(goals[foot.leg], foot, feet, contacts, farthest)

    def at_goals(body: Motion) -> Motion:
        if bones.pelvis is not None:
            body = lean(body, bones.pelvis, spots, contacts, goals)
            body = root.lower_pelvis(body, bones.pelvis, {it.leg: goals[it.leg] for it in soles}, contacts)
            body = seat(body, bones.pelvis, props)
        body = kneel(reach(body, goals), props)
        return lift_toes(body, track_feet(body, soles), contacts, grounds) if has_floor else body

    locked = at_goals(motion)
    # Where a skin ends up is known only now, with the toes bent.
    if has_floor and any(sole.tread for sole in soles):
        for sole, ground, miss in zip(soles, grounds, _misses(locked, soles, goals), strict=True):
            if sole.tread:
                depth = ground - sole.thickness - lowest_of_skin(locked, sole) - miss[:, 2]
                goals[sole.leg] = onto_tread(goals[sole.leg], depth, contacts.of(sole.leg.name), feet)
        locked = at_goals(motion)
    return locked, _misses(locked, soles, goals)


def _misses(motion: Motion, soles: Sequence[Sole], goals: Mapping[Limb, Goal]) -> list[Floats]:
    heads = forward_kinematics(motion).heads
    return [goals[sole.leg].position - heads[:, motion.skeleton.index(sole.leg.end)] for sole in soles]


def _pinned(offsets: Floats, pins: Sequence[int]) -> Floats:
    """Makes offsets (frames, 3) vanish at the pins."""
    first, last = pins[0], pins[-1]
    shares = (np.arange(len(offsets)) - first) / max(last - first, 1)
    return np.asarray(offsets - offsets[first] - scaled(offsets[last] - offsets[first], shares))
