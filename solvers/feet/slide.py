"""Measures how far planted feet slide. Figures are metres on a body of human size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .. import signals
from ..contacts import Contacts
from ..contacts.soles import Feet, Foot, slip
from ..motion import Motion
from ..vectors import LEVEL, Floats, length

VISIBLE_SLIDE, VISIBLE_HOVER = 0.003, 0.015


@dataclass(frozen=True)
class Plant:
    """One stay on the ground of a foot, or of the spot that `limb` names.

    `miss` is how far the leg fell short of it, or 0 if it got there.
    """

    limb: str
    frames: range
    slide_before: float
    slide_after: float
    miss: float
    is_foot: bool = True

    @property
    def holds(self) -> bool:
        return self.slide_after <= VISIBLE_SLIDE and not self.miss

    def later(self, frames: int) -> "Plant":
        return replace(self, frames=range(self.frames.start + frames, self.frames.stop + frames))

    def badness(self) -> tuple[float, float]:
        """What is left to see, and among plants that hold, how much had to be done."""
        return round(max(self.slide_after, self.miss), 4), self.slide_before


def judge_plants(before: Feet, after: Feet, contacts: Contacts, misses: Sequence[Floats]) -> list[Plant]:
    """`misses` are, for each foot, the vectors (frames, 3) from its ankle to where it should have been."""
    plants = []
    for old, new, miss in zip(before.each, after.each, misses, strict=True):
        slides = zip(plant_slides(old, before, contacts), plant_slides(new, after, contacts), strict=True)
        for (frames, slide_before), (_, slide_after) in slides:
            errors = miss[frames] * after.to_human
            shows = length(errors * LEVEL).max() > VISIBLE_SLIDE or np.abs(errors[:, 2]).max() > VISIBLE_HOVER
            shortfall = float(length(errors).max()) if shows else 0
            plants.append(
                Plant(old.leg.name, range(frames.start, frames.stop), slide_before, slide_after, shortfall)
            )
    return plants


def judge_spots(before: Feet, after: Feet, locked: Motion, contacts: Contacts) -> list[Plant]:
    """What still slides where the motion is `locked` at full strength was out of reach."""
    plants = []
    for spot in before.spots:
        paths = (before.spots[spot], after.spots[spot], spot.path(locked))
        for stay in signals.spans(contacts.of(*spot.point)):
            old, new, left = (
                float(length((it[stay] - it[stay.start]) * LEVEL).max() * after.to_human) for it in paths
            )
            miss = left if left > VISIBLE_SLIDE else 0
            plants.append(Plant(spot.name, range(stay.start, stay.stop), old, new, miss, is_foot=False))
    return plants


def plant_slides(foot: Foot, feet: Feet, contacts: Contacts) -> list[tuple[slice, float]]:
    """For each plant, the farthest that the foot gets from where it landed. Rolls and pivots are free."""
    heel, ball = contacts.heel_and_ball(foot.leg.name)
    travel = slip(foot.heel, foot.ball, heel, ball) * feet.to_human
    return [
        (plant, float(length(travel[plant] - travel[plant.start]).max()))
        for plant in signals.spans(heel | ball)
    ]
