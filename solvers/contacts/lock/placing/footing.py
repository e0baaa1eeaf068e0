"""Estimates the ground that each plant was recorded on: a floor, a stair or a slope."""

from dataclasses import dataclass

import numpy as np

from ....maths import signals
from ....maths.vectors import LEVEL, UP, Floats, dot, inverse, length, nearest_axis, unit
from ... import Contacts
from ...floor import SMALLEST_STAIR, sole_height
from ...soles import Feet, Foot
from .replant import resting_frame

NEIGHBOURS = 2  # Plants on each side that show which way the ground rises.
SHORTEST_BASE = 0.3  # Leg lengths. Plants that are closer together than this show little of a slope.
MIN_RAMP, MAX_RAMP = (0.03, 0.06), (0.4, 0.5)  # Gradients. Less is an error, and more is a staircase.


@dataclass(frozen=True, eq=False)
class Footing:
    """A plant's recorded ground: its `frames`, a typical `frame`, and the ball's `position` (3,) on it.

    `pitch` (3,) is the gradient of a sole that is flat on the ground, and `ramp` (3,) that of the
    plants around it. If it `climbs`, those are on other stairs.
    """

    frames: slice
    frame: int
    position: Floats
    pitch: Floats
    ramp: Floats
    climbs: bool

    def slope_on(self, slope: Floats) -> Floats:
        """(3,): the gradient that the sole was recorded on, given the `slope` of its new ground.

        A sole is fitted to how it stands, so on a ramp that lasts the whole clip it looks level.
        Only the plants' heights show that ramp, and they show shallow steps alike. So it counts
        as far as the new ground slopes the same way.
        """
        uphill = unit(slope)
        shared = np.clip(dot(self.ramp, uphill), 0, length(slope))
        unseen = np.maximum(shared - dot(self.pitch, uphill), 0) * signals.ease(shared, *MIN_RAMP)
        return np.asarray(self.pitch + unseen * uphill)


def find_footings(feet: Feet, contacts: Contacts, placement: Floats) -> list[list[Footing]]:
    """Returns each foot's footings in time order. `placement` (frames, 4, 4) is the armature's transform."""
    plants = [
        (stance, *resting_frame(foot, feet, contacts, stance), index)
        for index, foot in enumerate(feet.each)
        for stance in signals.spans(contacts.of(foot.leg.name))
    ]
    plants.sort(key=lambda plant: plant[1])
    rolled = [sole_height(foot, feet) for foot in feet.each]
    positions = np.zeros((len(plants), 3))
    for position, (_, frame, is_flat, index) in zip(positions, plants, strict=True):
        foot = feet.each[index]
        # On a ramp the ball of a flat foot is above its heel, and yet on the ground.
        height = foot.ball[frame, 2] if is_flat else rolled[index][frame]
        position[:] = *foot.ball[frame, :2], height - foot.thickness
    placements = placement[[plant[1] for plant in plants]]
    footings: list[list[Footing]] = [[] for _ in feet.each]
    for number, (stance, frame, is_flat, index) in enumerate(plants):
        around = slice(max(number - NEIGHBOURS, 0), number + NEIGHBOURS + 1)
        ramp, climbs = _surroundings(positions[around], placements[around], placement[frame], feet.leg_length)
        pitch = _pitch(feet.each[index], frame) * is_flat
        footings[index].append(Footing(stance, frame, positions[number], pitch, ramp, climbs))
    return footings


def _pitch(foot: Foot, frame: int) -> Floats:
    sole = foot.ball[frame] - foot.heel[frame]
    return np.asarray(sole * LEVEL * sole[2] / max(float(dot(sole * LEVEL, sole)), 1e-12))


def _surroundings(
    positions: Floats, placements: Floats, own: Floats, leg_length: float
) -> tuple[Floats, bool]:
    """Returns a footing's `ramp` and `climbs`, from nearby plants (n, 3) and their armature transforms.

    An armature that is carried uphill does not tilt its feet, unless its `own` placement is tilted.
    """
    upright = own[:3, :3] @ nearest_axis(inverse(own[:3, :3]) @ UP)
    upright = upright / upright[2]
    rises = (positions - placements[:, :3, 3]) @ upright
    offsets = (positions - positions.mean(axis=0)) * LEVEL
    spread = offsets.T @ offsets + (SHORTEST_BASE * leg_length) ** 2 * np.eye(3)
    ramp = np.linalg.solve(spread, offsets.T @ rises)
    ramp = ramp * (1 - signals.ease(length(ramp), *MAX_RAMP)) - upright * LEVEL
    return ramp, bool(np.ptp(rises) > SMALLEST_STAIR * leg_length)
