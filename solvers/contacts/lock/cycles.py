"""Pads a cycle with its own repeats for the lock, so that it still loops afterwards."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...animation.cuts import teleports
from ...animation.inertialization import ends_meet, with_ends_met
from ...animation.kinematics import forward_kinematics, rotation_of
from ...animation.limb import Limb, limb_length
from ...animation.motion import Motion
from ...animation.pose_distance import SHORTEST_CYCLE, period_of
from ...character.pelvis import find_pelvis
from ...maths.vectors import Floats, Indices, dot, length
from .. import Contacts
from .clip import Locked

SETTLING_SECONDS, SETTLING_FRAMES = 1.5, 70  # At a low rate, corrections die away over frames and not time.
MAX_TURN, MAX_CLIMB = np.radians(10), 0.05  # Of the hips from end to end, the climb in leg lengths.


@dataclass(frozen=True)
class Cycle:
    """A clip of `length` frames that repeats after `period`. If `is_closed`, its last pose is its first."""

    length: int
    period: int
    is_closed: bool
    margin: int

    @property
    def middle(self) -> slice:
        """The clip's own frames within the padded motion."""
        return slice(self.margin, self.margin + self.length)

    @property
    def lap(self) -> range:
        """The padded frames of one period, from the clip's first frame to the next repeat's, inclusive."""
        return range(self.margin, self.margin + self.period + 1)

    @property
    def phases(self) -> Indices:
        """For each padded frame, the index of the clip's frame that it shows."""
        return self._repeats_and_phases()[1]

    def repeated(self, motion: Motion) -> Motion:
        """Pads a motion with `margin` frames of its repeats on each side, accumulating their travel."""
        counts, phases = self._repeats_and_phases()

        def going_on(values: Floats) -> Floats:
            step = (values[1] - values[0] + values[-1] - values[-2]) / 2
            travel = values[-1] - values[0] + step * (self.period + 1 - self.length)
            # What ends within a step or two of its start goes nowhere, and must not creep.
            travel = travel * (length(travel) > 2 * length(np.diff(values, axis=0)).max(axis=0))[:, None]
            return np.asarray((values.T.take(phases, axis=-1) + travel.T[..., None] * counts).T)

        placement = np.asfortranarray(motion.placement[phases])
        placement[:, None, :3, 3] = going_on(motion.placement[:, None, :3, 3])
        turns, scales = (it.T.take(phases, axis=-1).T for it in (motion.rotations, motion.scales))
        return Motion(motion.skeleton, motion.rate, going_on(motion.locations), turns, scales, placement)

    def covering(self, contacts: Contacts) -> "Cycle":
        """Returns the cycle with margins that cover any plant across the seam, so it gets one position."""
        stays = (contacts.of(limb) | contacts.of(limb, part) for limb, part in contacts.points)
        lifts = (np.flatnonzero(~planted) for planted in stays)
        longest = max((max(it[0], self.length - 1 - it[-1]) for it in lifts if len(it)), default=0)
        return replace(self, margin=max(self.margin, int(longest) + self.margin // 2))

    def repeated_contacts(self, contacts: Contacts) -> Contacts:
        return contacts[self.phases]

    def one_repeat(self, contacts: Contacts) -> Contacts:
        """Crops padded contacts to the clip: the inverse of `repeated_contacts`."""
        return contacts[self.margin + np.arange(self.length) % self.period]

    def owns(self, plant: range) -> bool:
        """Whether a plant, in the clip's frame numbers, starts within the first period or spans it all."""
        return 0 <= plant.start < self.period or (0 in plant and self.period in plant)

    def cut_out(self, locked: Locked) -> Locked:
        """Crops a padded result to the clip: the inverse of `repeated`."""
        misses = {name: miss[self.middle] for name, miss in locked.misses.items()}
        travel = None if locked.travel is None else locked.travel[self.middle] - locked.travel[self.margin]
        travel = travel if travel is not None and travel.any() else None
        return Locked(self.closed(locked.motion[self.middle]), misses, travel)

    def closed(self, motion: Motion) -> Motion:
        """Makes a result's last pose match its first again, if the source's did."""
        return with_ends_met(motion) if self.is_closed else motion

    def _repeats_and_phases(self) -> tuple[Indices, Indices]:
        """For each frame, which repeat it is in, and which of the clip's frames it shows."""
        frames = np.arange(-self.margin, self.length + self.margin)
        counts = np.where(frames == self.length - 1, 0, frames // self.period)
        return counts, frames - counts * self.period


def find_cycle(motion: Motion, legs: Sequence[Limb]) -> Cycle | None:
    """Returns the clip's cycle if it loops, in place or straight ahead over level ground, or else None."""
    skeleton, pose = motion.skeleton, forward_kinematics(motion)
    bone = find_pelvis(skeleton, legs) or 0
    size, turns = limb_length(motion, legs), rotation_of(pose.axes[[0, -1], bone])
    is_straight = abs(dot(*turns)) > np.cos(MAX_TURN / 2)
    is_level = np.ptp(pose.heads[[0, -1], bone, 2]) < MAX_CLIMB * size
    if not (is_straight and is_level and len(motion) >= SHORTEST_CYCLE):
        return None
    is_closed = ends_meet(motion)
    period = len(motion) - 1 if is_closed else period_of(pose.heads / size)
    if not period or teleports(motion, legs):  # A take may start and end in a T-pose at the origin.
        return None
    return Cycle(
        len(motion),
        period,
        is_closed,
        margin=max(int(np.ceil(SETTLING_SECONDS * motion.rate)), SETTLING_FRAMES),
    )
