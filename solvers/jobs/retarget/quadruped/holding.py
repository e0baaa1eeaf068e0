"""Holds a quadruped's plants: the lock's goals for the feet, met by legs of any number of segments.

The lock's own two-bone IK would bend one joint alone, and buckle the straight carpus of a horse.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ....animation import HUMAN_LEG, Motion, excerpt, forward_kinematics, limb_length, shots
from ....animation.cycles import Cycle
from ....character.stance import Stance
from ....contacts import Contacts
from ....contacts.lock.clip import Locked
from ....contacts.lock.goals import ankle_goal
from ....contacts.lock.plants import shortfall
from ....contacts.lock.settings import Floor, LockSettings
from ....contacts.soles import MIN_FRAMES, Sole, track_feet
from ....contacts.treadmill import over_ground
from ....maths import signals
from ....maths.vectors import LEVEL, Flags, Floats, compose, inverse, transform
from .floor import clear_of_the_floor
from .placing import Figure, Goals


@dataclass(frozen=True, eq=False)
class Draft:
    """The target's poses and goals, and when its feet are `planted` (frames, 4). A `cycle` is padded."""

    figure: Figure
    goals: Goals
    planted: Flags
    cycle: Cycle | None

    @cached_property
    def motion(self) -> Motion:
        """The poses as they were transferred, with the feet sliding as far as the source's."""
        return clear_of_the_floor(self.figure, self.goals)

    def cropped(self, motion: Motion) -> Motion:
        return self.cycle.closed(motion[self.cycle.middle]) if self.cycle else motion

    def locked(self, soles: Sequence[Sole], contacts: Contacts, _settings: LockSettings) -> Locked:
        """Solves the poses again with the `contacts`, which are not padded, held still."""
        stance, own = self.figure.target.stance, self.cycle.middle if self.cycle else slice(None)
        contacts = contacts[self.cycle.phases] if self.cycle else contacts
        planted, wanted = (
            planted_feet(contacts, stance),
            self.figure.balls_for(self.figure.placed(self.goals), self.goals),
        )
        short = wanted - stance.balls(forward_kinematics(self.motion))
        shifts, travel = np.zeros(wanted.shape), np.zeros((len(wanted), 3))
        for shot in (
            it for it in shots(self.motion, stance.animal.body.legs) if it.stop - it.start >= MIN_FRAMES
        ):
            shifts[shot], travel[shot] = _holding(
                excerpt(self.motion, shot), soles, contacts[shot], short[shot]
            )
        motion = clear_of_the_floor(
            self.figure.standing_on(planted | self.planted), self.goals._replace(shifts=shifts)
        )

        errors = (stance.balls(forward_kinematics(motion)) - wanted - shifts)[own] * LEVEL
        errors *= HUMAN_LEG / limb_length(motion, stance.animal.body.legs)
        for error, is_down in zip(errors.swapaxes(0, 1), planted[own].T, strict=True):
            for plant in signals.spans(is_down):  # A foot that is steadily short of its goal still holds.
                error[plant] -= error[plant].mean(axis=0)
        misses = {sole.leg.name: shortfall(errors[:, index]) for index, sole in enumerate(soles)}
        travel = travel[own] - travel[own][0]
        return Locked(self.cropped(motion), misses, travel if travel.any() else None)


def planted_feet(contacts: Contacts, stance: Stance) -> Flags:
    """(frames, 4): when each of the stance's legs is planted."""
    return np.transpose([contacts.of(leg.name) for leg in stance.animal.body.legs])


def _holding(
    motion: Motion, soles: Sequence[Sole], contacts: Contacts, short: Floats
) -> tuple[Floats, Floats]:
    """The shifts (frames, 4, 3) that keep each planted ball still, and any treadmill's travel (frames, 3).

    The feet of the `motion` are `short` (frames, 4, 3) of their goals, and it is those that are held.
    """
    walking = over_ground(motion, soles, contacts)
    feet, offsets = track_feet(walking, [replace(sole, has_heel=False) for sole in soles]), []
    level, settings = np.zeros(len(motion)), LockSettings(floor=Floor.NONE)
    for reached, gap in zip(feet.each, short.swapaxes(0, 1), strict=True):
        foot = replace(reached, ankle=reached.ankle + gap, heel=reached.heel + gap, ball=reached.ball + gap)
        goal = ankle_goal(foot, feet, contacts, level, level, settings)
        offsets.append(
            goal.position
            + transform(compose(goal.axes, inverse(foot.axes)), foot.ball - foot.ankle)
            - foot.ball
        )
    return np.stack(offsets, axis=1) * LEVEL, (walking.placement - motion.placement)[:, :3, 3]
