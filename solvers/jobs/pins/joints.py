"""The joint tree that the pin solver changes: positions, axes and limits on each frame."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...maths import rotations, signals
from ...maths.vectors import Flags, Floats, Indices, unit

SLIDES = 3  # The first DOFs translate the root. All others are rotations.
ROOT_SLIDE = (0.06, 0.06, 0.1)  # Spreads, in leg lengths. Going down keeps the balance, and so comes easier.
CALM_SECONDS, YIELDING_SECONDS = 0.04, 0.1


@dataclass(frozen=True, eq=False)
class Joints:
    """A tree of joints over some frames. `bones` are their skeleton indices, root first, parents first.

    `carriers` (skeleton bones,) is each bone's own joint or nearest ancestor joint, or -1. A joint that
    `is_spine` (joints,) is in a person's back, and bends forward about X. `heads` (frames, joints, 3) are in
    leg lengths from the root's `travel` (frames, 3). `bases` and `recorded` (frames, joints, 4) are each
    joint's world axes and its rotation within them. That rotation's vector must stay from `lowest` to
    `highest` (frames, joints, 3). An axis with `spreads` (joints, 3) of zero is not a DOF.
    """

    bones: tuple[int, ...]
    parents: tuple[int, ...]
    carriers: Indices
    is_spine: Flags
    travel: Floats
    heads: Floats
    bases: Floats
    recorded: Floats
    lowest: Floats
    highest: Floats
    spreads: Floats

    def __len__(self) -> int:
        return len(self.bones)

    def at(self, frames: slice | Indices) -> "Joints":
        names = ("travel", "heads", "bases", "recorded", "lowest", "highest")
        parts: dict[str, Any] = {name: np.asfortranarray(getattr(self, name)[frames]) for name in names}
        return replace(self, **parts)

    def calmed(self, rate: float) -> "Joints":
        """A copy with smoothed axes, and limits that widen smoothly wherever the recording exceeds them.

        A large change about the axes of a jittery parent would multiply its jitter.
        """
        bases = signals.smooth(rotations.continuous(self.bases), CALM_SECONDS * rate)
        below, above = (
            signals.envelope(np.maximum(excess, 0), YIELDING_SECONDS * rate)
            for excess in (self.lowest - self.angles, self.angles - self.highest)
        )
        return replace(self, bases=unit(bases), lowest=self.lowest - below, highest=self.highest + above)

    @cached_property
    def free(self) -> Flags:
        return self.spreads > 0

    @cached_property
    def owners(self) -> Indices:
        """(DOFs,): the joint that each DOF belongs to."""
        return np.concatenate([np.zeros(SLIDES, int), np.nonzero(self.free)[0]])

    @cached_property
    def stiffness(self) -> Floats:
        """(DOFs,): the weight on each DOF's change."""
        return np.asarray(np.concatenate([ROOT_SLIDE, self.spreads[self.free]]) ** -2.0)

    @cached_property
    def moves(self) -> Flags:
        """(DOFs, joints + 1): whether each DOF moves each joint. The last column is the world."""
        carries = np.eye(len(self), len(self) + 1, dtype=bool)
        for joint, parent in enumerate(self.parents[1:], 1):
            carries[:, joint] |= carries[:, parent]
        return np.asarray(carries[self.owners])

    @cached_property
    def angles(self) -> Floats:
        """(frames, joints, 3): the recorded rotations, as rotation vectors."""
        return rotations.to_rotation_vector(self.recorded)
