"""How a rig's bones, and the empties that they follow, hang together. Both are nodes, known by index."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple, TypeVar

import numpy as np

from ...animation import decompose, rotation_of
from ...maths.vectors import Flags, Floats

Key = TypeVar("Key")


class Rank(IntEnum):
    """How plainly a node is meant for the animator, best first."""

    SHAPED = 0
    VISIBLE = 1
    HIDDEN = 2
    MECHANISM = 3


class Node(NamedTuple):
    """A bone or an empty. `rest` (4, 4) is in armature space, and `parent` is -1 if there is none.

    `free_location` and `free_rotation` (3,) are the axes that are neither locked nor driven. One that
    `is_adopted` has its space from a constraint or from the scene, and not from its `parent`.
    """

    name: str
    rest: Floats
    length: float
    parent: int
    rank: Rank
    free_location: Flags
    free_rotation: Flags
    euler_order: str = "XYZ"
    inherits_rotation: bool = True
    is_adopted: bool = False
    is_limited: bool = False
    copied: int = -1  # The node whose rotation always replaces its own.

    @property
    def head(self) -> Floats:
        return self.rest[:3, 3]

    @property
    def direction(self) -> Floats:
        return self.rest[:3, 1]


class Reach(NamedTuple):
    """An IK constraint on a `chain`, from root to tip, or a tracking constraint on a chain of one.

    The IK turns the root's X axis, rotated by `pole_angle` towards its Z, to face the `pole`.
    """

    chain: tuple[int, ...]
    target: int
    pole: int | None = None
    pole_angle: float = 0
    turns_tip: bool = False
    stretches: bool = False


class Blend(NamedTuple):
    """A bone that a switch fades between `sources` and, if it `shows_own`, its own channels."""

    bone: int
    sources: tuple[int, ...]
    shows_own: bool


@dataclass(frozen=True, eq=False)
class Wiring:
    """The nodes that can move some bones.

    `inputs` has each one's parent and constraint targets. `all_inputs` adds those of drivers and IK chains,
    which may depend on it in turn.
    """

    nodes: tuple[Node, ...]
    inputs: Mapping[int, set[int]]
    all_inputs: Mapping[int, set[int]]
    reaches: tuple[Reach, ...]
    blends: tuple[Blend, ...]

    def index(self, name: str) -> int:
        return next(index for index, node in enumerate(self.nodes) if node.name == name)

    def effects(self) -> Flags:
        """(nodes, nodes): whether the first can move the second."""
        effects = np.zeros((len(self.nodes),) * 2, bool)
        for node in range(len(self.nodes)):
            effects[list(upstream(self.all_inputs.__getitem__, [node])), node] = True
        return effects

    def cycle_behind(self, nodes: Iterable[int]) -> list[str]:
        """The names of some nodes that depend on each other and can move these, or nothing."""
        try:
            TopologicalSorter(
                {it: self.inputs[it] for it in upstream(self.inputs.__getitem__, nodes)}
            ).prepare()
        except CycleError as error:
            return [self.nodes[node].name for node in error.args[1][1:]]
        return []


def upstream(inputs_of: Callable[[Key], Iterable[Key]], starts: Iterable[Key]) -> Iterator[Key]:
    """The `starts` and all that they depend on, nearest first."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for node in found:
        yield node
        new = [it for it in dict.fromkeys(inputs_of(node)) if it not in seen]
        found += new
        seen.update(new)


class Channels(NamedTuple):
    """The nodes' `locations` (poses, nodes, 3), `rotations` (poses, nodes, 4) and `scales`."""

    locations: Floats
    rotations: Floats
    scales: Floats

    @classmethod
    def of(cls, matrices: Floats) -> "Channels":
        return cls(matrices[..., :3, 3], *decompose(matrices[..., :3, :3]))

    def copies(self, poses: Iterable[int]) -> "Channels":
        return Channels(*(values[list(poses)] for values in self))


class Evaluated(NamedTuple):
    """The nodes in armature space: `heads` (poses, nodes, 3), scaled `axes` and their `rotations`."""

    heads: Floats
    axes: Floats
    rotations: Floats

    @classmethod
    def of(cls, matrices: Floats) -> "Evaluated":
        axes = matrices[..., :3, :3]
        return cls(matrices[..., :3, 3], axes, rotation_of(axes))

    def copies(self, poses: Iterable[int]) -> "Evaluated":
        return Evaluated(*(values[list(poses)] for values in self))

    def tail(self, node: int, length: float) -> Floats:
        return self.heads[:, node] + length * self.axes[:, node, :, 1]
