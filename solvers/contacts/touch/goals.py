"""What a source's touches ask of a target, from which `bounds` and `places` make the solver's constraints.

Lengths are metres on a body of an adult's size. Forces are relative to a joint's stiffness, which is one over
the square of its typical change.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...maths import signals
from ...maths.vectors import Floats, Indices
from .. import ContactPoint, Contacts
from .detect import Observed
from .sections import PATCHES, SECTIONS
from .shapes import Shapes
from .touches import ALL_SECTIONS, FLOOR, SEAT, Strengths

IN_VIEW = 0.01  # Larger gaps are not told apart.


class Spell(NamedTuple):
    """One unbroken run of `samples` in which a `touch` is to be kept, with a `strength` up to 1."""

    touch: ContactPoint
    samples: Indices
    strength: float

    @property
    def sections(self) -> tuple[int, int] | None:
        """The hand and what it is on, if that is a section of either performer."""
        limb, part = self.touch
        return (SECTIONS.index(limb), ALL_SECTIONS.index(part)) if part in ALL_SECTIONS else None


@dataclass(frozen=True, eq=False)
class Goals:
    """The `touches` of a `source`, for a target with these rigid `shapes` at the same samples.

    The floor is Z = 0 if it `has_floor`. `legs` and `arms` are the target's lengths over the source's. A hand
    goes this `share` of the way to a partner's. A target that `is_edit` of the source has its hands just
    where they were on what they touch.
    """

    source: Observed
    shapes: Shapes
    touches: Contacts
    strengths: Strengths
    is_skin: bool
    has_floor: bool
    legs: float
    arms: float
    share: float
    is_edit: bool

    @cached_property
    def gaps(self) -> Floats:
        """(samples, columns): the target's as they are, for each of the source's pairs and then the floor."""
        return np.hstack(
            [self.shapes.gaps_within(self.source.pairs, IN_VIEW), self.shapes.lowest[:, :PATCHES]]
        )

    def spells(self) -> Iterator[Spell]:
        """All but those that are turned off, or that need a floor or a partner where there is none."""
        lacking = () if self.has_floor else (FLOOR, SEAT)
        strangers = () if self.source.has_partner else ALL_SECTIONS[len(SECTIONS) :]
        for touch, flags in zip(self.touches.points, self.touches.planted.T, strict=True):
            if (strength := self.strengths.of(touch)) > 0 and touch.part not in (*lacking, *strangers):
                yield from (Spell(touch, np.r_[span], strength) for span in signals.spans(flags))

    def goes_halfway(self, section: int) -> bool:
        """Whether a hand leaves a part of its way to this section for the partner to go."""
        return self.share < 1 and ALL_SECTIONS[section].endswith("Hand") and section >= len(SECTIONS)
