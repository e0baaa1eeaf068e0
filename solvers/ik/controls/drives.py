"""The ways in which a control can drive a bone of its rig's body."""

from dataclasses import dataclass, field
from typing import NamedTuple

from .wiring import Reach

FULL_GAIN, WEAK_GAIN = 0.7, 0.2  # The shares of a control's nudge from which a node follows it, and at all.


class Turn(NamedTuple):
    """Rotates a `control` until the `watched` node has moved as the body's `bone` is to.

    A seed is set from its parent's pose alone, since constraints hide what its channels do.
    """

    control: int
    watched: int
    bone: int
    is_seed: bool = False


class Move(NamedTuple):
    """Translates a `control` until the head of the `watched` node is where the body's `bone` takes it."""

    control: int
    watched: int
    bone: int


class Chain(NamedTuple):
    """An IK chain, the body's `bones` that its nodes stand for, and the bone at its tip, if any."""

    reach: Reach
    bones: tuple[int, ...]
    end: int | None


@dataclass
class Drives:
    """What poses a body. `bones` maps each of its bones, as a node, to its parent there or -1.

    A pole's `Move` and a target's have the IK's `pole` or `target` as their `watched` node. `hinges` are the
    turns of limbs whose middle joint is locked or limited, each with the limb's end.
    """

    bones: dict[int, int]
    turns: dict[int, Turn] = field(default_factory=dict)
    moves: dict[int, Move] = field(default_factory=dict)
    chains: list[Chain] = field(default_factory=list)
    hinges: list[tuple[Turn, Turn, int]] = field(default_factory=list)

    @property
    def controls(self) -> list[int]:
        return sorted({*self.turns, *self.moves})

    def is_below(self, bone: int, top: int) -> bool:
        return bone == top or (bone in self.bones and self.is_below(self.bones[bone], top))
