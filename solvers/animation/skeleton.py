"""A tree of bones at rest."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import RigError
from ..maths.vectors import Floats, freeze, inverse, length
from .inheritance import Inheritance


@dataclass(frozen=True, eq=False)
class Skeleton:
    """Bones, each after its parent; a root's parent is -1. A bone points along its own Y axis.

    `rest_heads` (bones, 3), `rest_axes` (bones, 3, 3) and `lengths` (bones,) are in armature space.
    """

    names: tuple[str, ...]
    parents: tuple[int, ...]
    rest_heads: Floats
    rest_axes: Floats
    lengths: Floats
    inheritance: tuple[Inheritance, ...]

    def __post_init__(self) -> None:
        if any(parent >= bone for bone, parent in enumerate(self.parents)):
            raise ValueError("each bone must come after its parent")
        freeze(self)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def radius(self) -> float:
        """About half the rig's size at rest, in armature space."""
        return float(length(np.ptp(self.rest_heads, axis=0)) + self.lengths.max()) / 2

    @cached_property
    def rest_inverses(self) -> Floats:
        """Inverse rest axes (bones, 3, 3). Blender's are orthonormal only to float32, so no transpose."""
        return np.ascontiguousarray(inverse(self.rest_axes))

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    def index(self, name: str) -> int:
        if name not in self._indices:
            raise RigError(f'There is no bone "{name}": choose one of this armature\'s bones')
        return self._indices[name]

    def ancestry(self, bone: int) -> list[int]:
        """The bone's ancestors from the root down, then the bone itself."""
        bones = []
        while bone >= 0:
            bones.append(bone)
            bone = self.parents[bone]
        return bones[::-1]

    def common_ancestors(self, bones: Iterable[int]) -> list[int]:
        """The common ancestors of these bones, from the root down. A bone counts as its own ancestor."""
        return sorted(set.intersection(*(set(self.ancestry(bone)) for bone in bones)))

    def subtrees(self, bones: Iterable[int]) -> list[int]:
        """These bones and their descendants, in index order."""
        subtree = set(bones)
        for bone, parent in enumerate(self.parents):
            if parent in subtree:
                subtree.add(bone)
        return sorted(subtree)

    def only(self, bones: Iterable[int]) -> "Skeleton":
        """The skeleton of these bones and their ancestors, so that a job need not evaluate the rest."""
        kept = sorted({ancestor for bone in bones for ancestor in self.ancestry(bone)})
        indices = {-1: -1} | {bone: index for index, bone in enumerate(kept)}
        return Skeleton(
            names=tuple(self.names[bone] for bone in kept),
            parents=tuple(indices[self.parents[bone]] for bone in kept),
            rest_heads=self.rest_heads[kept],
            rest_axes=self.rest_axes[kept],
            lengths=self.lengths[kept],
            inheritance=tuple(self.inheritance[bone] for bone in kept),
        )
