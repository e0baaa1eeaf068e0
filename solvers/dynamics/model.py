"""The rigid-body model: a kinematic tree of links, with their joints and inertias."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise

from ..maths.vectors import Floats, freeze
from .joints import Joint
from .spatial import Transform


@dataclass(frozen=True, eq=False)
class Link:
    """A rigid body on a `joint`, whose `mount` is fixed in the `parent` link or, for -1, in the world.

    `inertia` (6, 6) is in the link's own coordinates, as `Inertia.matrix` gives it. It may be zero.
    """

    parent: int
    joint: Joint
    inertia: Floats
    mount: Transform = field(default_factory=Transform)

    def __post_init__(self) -> None:
        freeze(self)


@dataclass(frozen=True, eq=False)
class Model:
    """A kinematic tree of links, each listed after its parent, under `gravity` (3,) in m/s².

    A state has the joints' values side by side: positions (frames, coordinates), and velocities,
    accelerations and generalised forces (frames, DOFs).
    """

    links: tuple[Link, ...]
    gravity: Floats

    def __post_init__(self) -> None:
        if not self.links or any(not -1 <= link.parent < index for index, link in enumerate(self.links)):
            raise ValueError("a model needs links, each after its parent")
        freeze(self)

    @cached_property
    def coordinates(self) -> tuple[slice, ...]:
        """Each link's columns among the positions."""
        return _side_by_side(link.joint.coordinates for link in self.links)

    @cached_property
    def dofs(self) -> tuple[slice, ...]:
        """Each link's columns among the velocities, accelerations and generalised forces."""
        return _side_by_side(link.joint.dofs for link in self.links)

    def check(self, positions: Floats, *rates: Floats) -> None:
        """Raises unless a state's shapes fit the model. Slicing alone would let extra columns pass."""
        frames, shapes = len(positions), [values.shape for values in (positions, *rates)]
        wanted = [(frames, self.coordinates[-1].stop), *[(frames, self.dofs[-1].stop)] * len(rates)]
        if shapes != wanted:
            raise ValueError(f"a state of shapes {shapes} does not fit this model, which takes {wanted}")


def _side_by_side(widths: Iterable[int]) -> tuple[slice, ...]:
    return tuple(slice(*ends) for ends in pairwise(accumulate(widths, initial=0)))
