"""A clip as a joint tree for least-squares IK: its reference pose, limits and constraints."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..animation import Motion, forward_kinematics, posed
from ..maths import rotations, signals
from ..maths.vectors import UP, Flags, Floats, Indices, compose, join, unit
from .articulation import Articulation, ReferencePose
from .spacetime import articulate_change, posed_by
from .terms import Constraints, RotationLimits
from .terms.constraints import Kind
from .tree import WORLD, JointTree

ROOT_SLIDE = (0.06, 0.06, 0.1)  # Spreads, in leg lengths. Going down keeps the balance, and so comes easier.
CALM_SECONDS, YIELDING_SECONDS = 0.04, 0.1
LIMIT = 1e7  # The weight of a joint limit, for errors in radians.
# Soft limits, as share of the range at each end: weight. A joint stiffens before it hits its hard limit.
CUSHIONS = {0.15: 100.0, 0.07: 2e4}
ARCHING = 8  # How many times more it costs to arch the back than to stoop.


@dataclass(frozen=True, eq=False)
class ClipTree:
    """Some `bones` of a `motion` as a joint `tree`, whose reference pose is the recording.

    `joints` (skeleton bones,) is each bone's own joint or nearest ancestor joint, or the world. A joint that
    `is_spine` (joints,) is in a person's back, and bends forward about X. `heads` (frames, joints, 3) are in
    leg lengths from the root's `travel` (frames, 3). `bases` and `recorded` (frames, joints, 4) are each
    joint's world axes and its rotation within them. That rotation's vector must stay from `lowest` to
    `highest` (frames, joints, 3). `spreads` (joints, 3) are the DOFs' typical changes.
    """

    motion: Motion
    leg_length: float
    tree: JointTree
    bones: tuple[int, ...]
    joints: Indices
    is_spine: Flags
    travel: Floats
    heads: Floats
    bases: Floats
    recorded: Floats
    lowest: Floats
    highest: Floats
    spreads: Floats

    def at(self, frames: slice | Indices) -> "ClipTree":
        names = ("travel", "heads", "bases", "recorded", "lowest", "highest")
        parts: dict[str, Any] = {name: np.asfortranarray(getattr(self, name)[frames]) for name in names}
        return replace(self, motion=self.motion[frames], **parts)

    def calmed(self) -> "ClipTree":
        """A copy with smoothed axes, and limits that widen smoothly wherever the recording exceeds them.

        A large change about the axes of a jittery parent would multiply its jitter.
        """
        rate, angles = self.motion.rate, rotations.to_rotation_vector(self.recorded)
        bases = signals.smooth(rotations.continuous(self.bases), CALM_SECONDS * rate)
        below, above = (
            signals.envelope(np.maximum(excess, 0), YIELDING_SECONDS * rate)
            for excess in (self.lowest - angles, angles - self.highest)
        )
        return replace(self, bases=unit(bases), lowest=self.lowest - below, highest=self.highest + above)

    @cached_property
    def reference(self) -> ReferencePose:
        offsets = self.heads - self.heads[:, list(self.tree.parents)]
        bases = rotations.to_matrix(self.bases).transpose(2, 3, 1, 0)
        return ReferencePose(self.tree, np.ascontiguousarray(offsets.transpose(1, 2, 0)), bases)

    @property
    def stiffness(self) -> Floats:
        """(DOFs,): the weight on each DOF's change."""
        return np.asarray(np.concatenate([ROOT_SLIDE, self.spreads[self.tree.is_free]]) ** -2.0)

    def limits(self, seconds: Floats) -> RotationLimits:
        """The hard and soft limits, for frames that each stand for so many `seconds` (frames,).

        Soft limits widen to the recorded angles, so that the recording costs nothing.
        """
        joints, axes = self.tree.angle_joints, self.tree.angle_axes
        vectors = self.lowest, self.highest, rotations.to_rotation_vector(self.recorded)
        lowest, highest, angles = (it.T[axes, joints] for it in vectors)
        is_limited = np.isfinite(lowest)
        lowest, highest = (np.where(is_limited, it, 0) for it in (lowest, highest))
        arching = ARCHING * self.spreads[joints, axes] ** -2 * (self.is_spine[joints] & (axes == 0))
        limits = [(lowest, -1, LIMIT), (highest, 1, LIMIT), (angles, -1, arching[:, None])]
        for share, weight in CUSHIONS.items():
            limits.append((np.minimum(lowest + share * (highest - lowest), angles), -1, weight))
            limits.append((np.maximum(highest - share * (highest - lowest), angles), 1, weight))
        bounds, sides, weights = zip(*limits, strict=True)
        scaled = np.array([it * is_limited for it in weights]) * seconds
        return RotationLimits(self.recorded, np.array(bounds), np.array(sides, float), scaled)

    def posed(self, change: Floats) -> Articulation:
        return articulate_change(self.reference, change)

    def changed(self, change: Floats) -> Motion:
        """The motion with a `change` (frames, DOFs) in its channels."""
        pose, skeleton, root = forward_kinematics(self.motion), self.motion.skeleton, self.bones[0]
        rotated = posed_by(self.reference, change).axes.transpose(0, 3, 1, 2)
        # Any other bone follows its parent unaided.
        loose = [bone for bone in skeleton.subtrees([root]) if not skeleton.inheritance[bone].rotation]
        axes = {it: compose(rotated[self.joints[it]], pose.axes[:, it]) for it in {*self.bones, *loose}}
        return posed(self.motion, {root: pose.heads[:, root] + self.leg_length * change[:, :3]}, axes)

    def joint_of(self, bone: str | None) -> int:
        return int(self.joints[self.motion.skeleton.index(bone)]) if bone else WORLD

    def offsets(self, bone: str | None, points: Floats, frames: Indices) -> Floats:
        """World `points` (n, 3) in these `frames`, as offsets from a bone's joint or the root's path."""
        joint = self.joint_of(bone)
        head = 0 if joint == WORLD else self.heads[frames, joint]
        return np.asarray(points / self.leg_length - self.travel[frames] - head)

    def keep_position(self, bone: str, path: Floats, weights: Floats) -> Constraints:
        """Holds the point of a bone that has this `path` (frames, 3), where `weights` (frames,) are not 0."""
        return self._holding(Kind.POSITION, bone, path, path, weights)

    def keep_above(self, bone: str, path: Floats, heights: Floats, weights: Floats) -> Constraints:
        rows = self._holding(Kind.FLOOR, bone, path, join([path[:, 0], path[:, 1], heights]), weights)
        return replace(rows, directions=rows.directions * UP)

    def keep_orientation(self, bone: str, weights: Floats) -> Constraints:
        frames = np.flatnonzero(weights)
        return Constraints.of(Kind.ORIENTATION, self.joint_of(bone), frames, weights=weights[frames])

    def _holding(self, kind: Kind, bone: str, path: Floats, goals: Floats, weights: Floats) -> Constraints:
        frames = np.flatnonzero(weights)
        offsets, targets = self.offsets(bone, path[frames], frames), self.offsets(None, goals[frames], frames)
        return Constraints.of(
            kind, self.joint_of(bone), frames, weights=weights[frames], offsets=offsets, targets=targets
        )
