"""Probes: the points at which world-space error is measured, and their tolerances."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ...animation import HUMAN_LEG, Motion, Pose, Skeleton, forward_kinematics
from ...contacts import Contacts
from ...contacts.soles import HEEL, Sole
from ...maths.vectors import Flags, Floats, Indices, column_lengths, length, transform

PLANTED_ERROR = 0.001  # metres at human size
ON_THE_FLOOR = np.array([2.0, 2.0, 1.0])  # Half as far each way, so that the slide too is within that.
MIN_LEVER = 0.1  # Leg lengths. A twist moves no joint, so it is measured this far from the bone.
PLANT_MARGIN = 1  # frames


@dataclass(frozen=True)
class ReductionSettings:
    """Options of Reduce Keys. `tolerance` is in metres at human size."""

    tolerance: float = 0.005


@dataclass(frozen=True, eq=False)
class Probes:
    """Error probes at `offsets` (probes, 3) in the local spaces of `bones` (probes,).

    One is within bounds where its error, times `weights` (probes, 3) along the world's axes, is
    no longer than 1. Each counts on the frames where its column of `when` (frames, probes) is
    above zero, and that many times over.
    """

    bones: Indices
    offsets: Floats
    weights: Floats
    when: Floats | Flags

    def positions(self, pose: Pose) -> Floats:
        """(frames, probes, 3): their world positions in a pose."""
        heads, axes = (part.T.take(self.bones, axis=-2).T for part in (pose.heads, pose.axes))
        return heads + transform(axes, self.offsets)

    def excess(self, errors: Floats, frames: slice = slice(None)) -> Floats:
        """(frames, probes): `errors` (frames, probes, 3) as multiples of what is allowed."""
        return np.asarray(length(errors * self.weights) * self.when[frames])


def size_without_legs(motion: Motion) -> float:
    """A substitute for the length of a leg: half the rig's largest extent at rest, in the world."""
    skeleton = motion.skeleton
    tips = skeleton.rest_heads + skeleton.rest_axes[:, :, 1] * skeleton.lengths[:, None]
    extent = np.ptp(np.concatenate([skeleton.rest_heads, tips]), axis=0)
    return float((extent * column_lengths(motion.placement[0, :3, :3])).max()) / 2


def body_probes(motion: Motion, bones: Iterable[int], size: float, settings: ReductionSettings) -> Probes:
    """Probes at the head and tail of these bones, for a rig whose legs are `size` long in the world."""
    chosen = np.array(list(bones), int)
    offsets = np.zeros((len(chosen), 2, 3))
    offsets[:, 1, 1] = motion.skeleton.lengths[chosen]
    return _pairs(chosen, offsets, HUMAN_LEG / (settings.tolerance * size), len(motion))


def side_probes(
    motion: Motion, bones: Iterable[int], size: float, settings: ReductionSettings, reach: Floats | float = 0
) -> Probes:
    """Probes beside these bones, at least `reach` (bones,) away in the world, which show any rotation."""
    chosen = np.array(list(bones), int)
    levers = np.maximum(reach, MIN_LEVER * size).reshape(-1, 1)
    levers = levers / column_lengths(forward_kinematics(motion[:1]).axes[0, chosen])
    offsets = levers[:, None] * np.eye(3)[::2]
    return _pairs(chosen, offsets, HUMAN_LEG / (settings.tolerance * size), len(motion))


def foot_probes(skeleton: Skeleton, soles: Sequence[Sole], contacts: Contacts, size: float) -> Probes:
    """Probes at each heel while it is planted, and at each ball while any part of its foot is."""
    bones = [skeleton.index(name) for sole in soles for name in (sole.leg.end, sole.leg.bones[-1])]
    offsets = np.array([point for sole in soles for point in (sole.heel, sole.ball)])
    planted = np.transpose([contacts.of(sole.leg.name, part) for sole in soles for part in (HEEL, None)])
    planted = ndimage.maximum_filter1d(planted, 2 * PLANT_MARGIN + 1, axis=0)
    weights = np.tile(ON_THE_FLOOR * HUMAN_LEG / (PLANTED_ERROR * size), (len(bones), 1))
    return Probes(np.array(bones), offsets, weights, planted)


def _pairs(bones: Indices, offsets: Floats, weight: float, frames: int) -> Probes:
    """Two probes to a bone, at `offsets` (bones, 2, 3), that count on every frame."""
    weights, always = np.full((2 * len(bones), 3), weight), np.broadcast_to(True, (frames, 2 * len(bones)))
    return Probes(np.repeat(bones, 2), offsets.reshape(-1, 3), weights, always)
