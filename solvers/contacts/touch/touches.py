"""What a section can touch, the kinds of touch, and how strongly each kind is kept.

A touch is a `ContactPoint`: a section's name, and what it is on, such as ("Left Hand", "Head").
"""

from dataclasses import dataclass

import numpy as np

from ...character.roles import with_sides_swapped
from ...maths.vectors import Flags, Indices
from .. import ContactPoint
from .sections import (
    CHEST,
    FEET,
    FOREARMS,
    HANDS,
    HEAD,
    HIPS,
    SECTIONS,
    SHINS,
    THIGHS,
    UPPER_ARMS,
    patches_of,
)

FLOOR, SEAT, WALL, PROP = "Floor", "Seat", "Wall", "Prop"
# The sections of a second performer follow the first's.
ALL_SECTIONS = (*SECTIONS, *(f"Partner's {name}" for name in SECTIONS))
GRIP = ContactPoint("Both Hands", PROP)
SITTING = ContactPoint(SECTIONS[HIPS], SEAT)

_OBSTACLES = np.r_[HIPS, CHEST, HEAD, THIGHS, SHINS, FEET]


@dataclass(frozen=True)
class Strengths:
    """From 0 for off to 1: how far each kind of touch is kept, and the skin `clear` of itself.

    `floor` also keeps the skin out of the floor, and `scenery` is a seat or a wall.
    """

    floor: float = 1
    scenery: float = 1
    hands: float = 1
    body: float = 1
    prop: float = 1
    partner: float = 1
    clear: float = 1

    def of(self, touch: ContactPoint) -> float:
        named = {FLOOR: self.floor, SEAT: self.scenery, WALL: self.scenery, PROP: self.prop}
        of_sections = self.body if touch.part in SECTIONS else self.partner
        return named.get(touch.part, self.hands if is_hand_on_hand(touch) else of_sections)


def is_hand_on_hand(touch: ContactPoint) -> bool:
    return touch == (SECTIONS[HANDS[0]], SECTIONS[HANDS[1]])


def mirrored_touch(touch: ContactPoint) -> ContactPoint:
    """The same touch, with left and right exchanged."""
    return touch if is_hand_on_hand(touch) else ContactPoint(*with_sides_swapped(dict.fromkeys(touch, "")))


def within_reach(side: int, has_partner: bool) -> Indices:
    """The sections that the left hand, of side 0, or the right can touch. Hand on hand is the left's."""
    other_arm = [UPPER_ARMS[1 - side], FOREARMS[1 - side], *HANDS[1:][side:]]
    of_partner = len(SECTIONS) + np.r_[_OBSTACLES, UPPER_ARMS, FOREARMS, HANDS]
    return np.concatenate([_OBSTACLES, other_arm, of_partner[: None if has_partner else 0]])


def possible_touches(has_partner: bool) -> list[ContactPoint]:
    """Every touch that can be found or keyed."""
    touches = [GRIP, SITTING, *(ContactPoint(name, FLOOR) for name in SECTIONS)]
    for side, hand in enumerate(HANDS):
        others = [WALL, *(ALL_SECTIONS[it] for it in within_reach(side, has_partner))]
        touches += [ContactPoint(SECTIONS[hand], it) for it in others]
    return touches


def is_of_legs(pairs: Indices) -> Flags:
    """(pairs,): those of the `colliding_pairs` that keep one leg out of the other."""
    return np.isin(pairs[:, 0] // 2, (SHINS[0], FEET[0]))


def colliding_pairs(has_partner: bool) -> Indices:
    """(pairs, 2): the patches that are kept out of sections. Upper arms and thighs may sink into any."""
    pairs = [(patch, it) for patch in patches_of(SHINS[0], FEET[0]) for it in (SHINS[1], FEET[1])]
    for side in range(2):
        reached = {
            tuple(patches_of(HANDS[side])): within_reach(side, has_partner),
            tuple(patches_of(FOREARMS[side])): np.r_[_OBSTACLES, UPPER_ARMS[1 - side], FOREARMS[1:][side:]],
        }
        pairs += [(patch, it) for patches, others in reached.items() for patch in patches for it in others]
    return np.array(pairs)
