"""Contact labels: which point of which limb is planted on each frame."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from ..animation import Limb
from ..maths.vectors import Flags, Indices, freeze

SOLE = ("Heel", "Ball")


class ContactPoint(NamedTuple):
    """A named part of a named limb, such as ("Left", "Heel")."""

    limb: str
    part: str


@dataclass(frozen=True, eq=False)
class Contacts:
    """The contact labels of a motion. `planted` is (frames, points)."""

    points: tuple[ContactPoint, ...]
    planted: Flags

    def __post_init__(self) -> None:
        if self.planted.shape[1:] != (len(self.points),):
            raise ValueError(f"{self.planted.shape} is not (frames, {len(self.points)})")
        freeze(self)

    @classmethod
    def empty(cls, frames: int) -> "Contacts":
        return cls((), np.zeros((frames, 0), bool))

    def __getitem__(self, frames: slice | Indices) -> "Contacts":
        return Contacts(self.points, self.planted[frames])

    def of(self, limb: str, part: str | None = None) -> Flags:
        """(frames,): when this part of a limb is planted or, without one, any part of its sole."""
        chosen = [point.limb == limb and point.part in ([part] if part else SOLE) for point in self.points]
        return self.planted[:, chosen].any(axis=1)

    def heel_and_ball(self, limb: str) -> tuple[Flags, Flags]:
        """(frames,) each: when the two parts of a limb's sole are planted."""
        heel, ball = SOLE
        return self.of(limb, heel), self.of(limb, ball)

    def stands_on(self, limbs: Iterable[Limb]) -> bool:
        """Whether the sole of any of these limbs is ever planted."""
        return any(self.of(limb.name).any() for limb in limbs)

    def joined(self, others: "Contacts") -> "Contacts":
        """Returns a copy that adds the points which only `others` has, if they are ever planted."""
        new = [point not in self.points and bool(others.of(*point).any()) for point in others.points]
        points = (*self.points, *compress(others.points, new))
        return Contacts(points, np.hstack([self.planted, others.planted[:, new]]))

    def renamed(self, limbs: Mapping[str, str]) -> "Contacts":
        """Returns the contacts of these limbs only, under their new names."""
        points = tuple(ContactPoint(limbs[limb], part) for limb, part in self.points if limb in limbs)
        return Contacts(points, self.planted[:, [point.limb in limbs for point in self.points]])

    def edited(self, points: Sequence[ContactPoint], frames: range, planted: bool) -> "Contacts":
        """Returns a copy with `points`, which may be new, planted or released over `frames`."""
        added = [point for point in points if point not in self.points]
        every, flags = (*self.points, *added), np.pad(self.planted, [(0, 0), (0, len(added))])
        flags[frames.start : frames.stop, [every.index(point) for point in points]] = planted
        return Contacts(every, flags)
