"""Detects a clip that is a cycle, and pads it with its repeats so that a job on it sees no seam."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..maths.vectors import LEVEL, Floats, Indices, dot, length
from .cuts import teleports
from .inertialization import ends_meet, with_ends_met
from .kinematics import forward_kinematics, rotation_of
from .limb import Limb, limb_length
from .motion import Motion
from .pose_distance import end_gap

SHORTEST_CYCLE = 8  # frames
ALREADY_CLOSED = 0.01  # Leg lengths, RMS, between its ends.
ROUGHEST_SEAM = 1.5  # Times the 90th percentile of the clip's jerk.
SETTLING_SECONDS, SETTLING_FRAMES = 1.5, 70  # At a low rate, corrections die away over frames and not time.
MAX_YAW, MAX_CLIMB = np.radians(10), 0.05  # Of the hips from end to end, the climb in leg lengths.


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

        def accumulated(values: Floats) -> Floats:
            step = (values[1] - values[0] + values[-1] - values[-2]) / 2
            travel = values[-1] - values[0] + step * (self.period + 1 - self.length)
            # What ends within a step or two of its start goes nowhere, and must not creep.
            travel = travel * (length(travel) > 2 * length(np.diff(values, axis=0)).max(axis=0))[:, None]
            return np.asarray((values.T.take(phases, axis=-1) + travel.T[..., None] * counts).T)

        placement = np.asfortranarray(motion.placement[phases])
        placement[:, None, :3, 3] = accumulated(motion.placement[:, None, :3, 3])
        quaternions, scales = (it.T.take(phases, axis=-1).T for it in (motion.rotations, motion.scales))
        locations = accumulated(motion.locations)
        return Motion(motion.skeleton, motion.rate, locations, quaternions, scales, placement)

    @property
    def one_repeat(self) -> Indices:
        """For each of the clip's frames, the padded frame in the first period that shows it."""
        return self.margin + np.arange(self.length) % self.period

    def owns(self, plant: range) -> bool:
        """Whether a plant, in the clip's frame numbers, starts within the first period or spans it all."""
        return 0 <= plant.start < self.period or (0 in plant and self.period in plant)

    def closed(self, motion: Motion) -> Motion:
        """Makes a result's last pose match its first again, if the source's did."""
        return with_ends_met(motion) if self.is_closed else motion

    def cropped(self, padded: Motion, original: Motion) -> Motion:
        """The middle of a result on the repeats of the `original`, closed in rotation and in location.

        Repeats that a solver settles one by one end slightly apart, and the gap is spread over the cycle.
        """
        result = padded[self.middle]
        if self.is_closed:
            first, last = result.locations[[0, -1]] - original.locations[[0, -1]]
            gaps = np.linspace(0, first - last, len(result))
            result = replace(result, locations=np.asfortranarray(result.locations + gaps))
        return self.closed(result)

    def _repeats_and_phases(self) -> tuple[Indices, Indices]:
        """For each frame, which repeat it is in, and which of the clip's frames it shows."""
        frames = np.arange(-self.margin, self.length + self.margin)
        counts = np.where(frames == self.length - 1, 0, frames // self.period)
        return counts, frames - counts * self.period


def find_cycle(motion: Motion, legs: Sequence[Limb], pelvis: int | None) -> Cycle | None:
    """Returns the clip's cycle if it loops, in place or straight ahead over level ground, or else None.

    Without a `pelvis`, the first bone stands for the hips.
    """
    pose, hips, size = forward_kinematics(motion), pelvis or 0, limb_length(motion, legs)
    is_straight = abs(dot(*rotation_of(pose.axes[[0, -1], hips]))) > np.cos(MAX_YAW / 2)
    is_level = np.ptp(pose.heads[[0, -1], hips, 2]) < MAX_CLIMB * size
    if not (is_straight and is_level and len(motion) >= SHORTEST_CYCLE):
        return None
    is_closed = ends_meet(motion)
    period = len(motion) - 1 if is_closed else period_of(pose.heads / size)
    if not period or teleports(motion, legs):  # A take may start and end in a T-pose at the origin.
        return None
    margin = max(int(np.ceil(SETTLING_SECONDS * motion.rate)), SETTLING_FRAMES)
    return Cycle(len(motion), period, is_closed, margin)


def period_of(points: Floats) -> int:
    """The period in frames of point clouds (frames, points, 3) in leg lengths, or 0 if they are no cycle.

    Some cycles end in their first pose, and others a frame before it. One that does neither quite
    is still a cycle if it runs on into its start about as smoothly as it runs elsewhere.
    """
    poses, frames = points - points.mean(axis=1, keepdims=True) * LEVEL, len(points)

    at_seam = {period: _changes(poses[np.arange(-3, 3) % period], 3).max() for period in (frames - 1, frames)}
    period = min(at_seam, key=at_seam.__getitem__)
    if at_seam[period] < ROUGHEST_SEAM * np.quantile(_changes(poses, 3), 0.9):
        return period
    gap = end_gap(points, np.full(points.shape[1], 1 / points.shape[1]))
    return frames - 1 if gap < max(ALREADY_CLOSED, np.median(_changes(poses, 1)) / 2) else 0


def _changes(poses: Floats, order: int) -> Floats:
    """The RMS over the points of the finite differences of this order."""
    return np.asarray(np.sqrt(np.square(np.diff(poses, order, axis=0)).sum(axis=2).mean(axis=1)))
