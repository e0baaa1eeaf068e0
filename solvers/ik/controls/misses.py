"""Measures how far a control rig's evaluated pose is from the one that was wanted."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ...animation import HUMAN_LEG, Skeleton, rest_length
from ...character import Character
from ...maths import rotations
from ...maths.vectors import Floats, length
from .goals import Transforms

# In metres at human size. A planted foot shows far less than a shoulder does.
NOTABLE_AT_FOOT, NOTABLE, USELESS = 0.003, 0.015, 0.08
NOTABLE_ANGLE = np.radians(10)
MAX_SHARE_MISSED = 0.6  # Of a change to the legs. A result that is farther from it is no use.


class Miss(NamedTuple):
    """A bone's worst `distance` in metres at human size, and its `angle` in radians, with the `frame`."""

    bone: str
    distance: float
    angle: float
    frame: float
    is_useless: bool

    def __str__(self) -> str:
        amount = f"{1000 * self.distance:.0f} mm" if self.distance else f"{np.degrees(self.angle):.0f}°"
        return f'"{self.bone}" misses by {amount} (frame {self.frame:g})'


def find_misses(
    body: Skeleton,
    character: Character,
    poses: tuple[Transforms, Transforms, Transforms],
    frames: Floats,
    bones: Collection[str],
) -> list[Miss]:
    """The notable misses of these `bones`, the worst first. A miss of position outranks one of direction.

    `poses` are the body's at the start, as wanted and as shown, each with (frames, bones) first.
    """
    (start, wanted, shown), along = poses, np.array([0.0, 1.0, 0.0])
    legs = [leg for leg in character.legs if leg.lower in body.names]
    joints = {name for leg in legs for name in leg.bones}
    whole = [leg for leg in legs if leg.end in body.names]
    metres = HUMAN_LEG / (rest_length(body, whole) if whole else body.radius)
    distances, asked = (metres * length(it.heads - wanted.heads) for it in (shown, start))
    swings = length(rotations.rotate(shown.rotations, along) - rotations.rotate(wanted.rotations, along))
    angles, misses = 2 * np.arcsin(np.minimum(swings / 2, 1)), []
    for bone, name in enumerate(body.names):
        is_foot = any(name in leg.bones[2:] for leg in legs)
        if name not in bones:
            continue
        if distances[:, bone].max() > (NOTABLE_AT_FOOT if is_foot else NOTABLE):
            bound = min(USELESS, MAX_SHARE_MISSED * asked[:, bone].mean())
            is_useless = name in joints and distances[:, bone].mean() > (bound if is_foot else USELESS)
            worst = distances[:, bone].argmax()
            misses.append(Miss(name, distances[worst, bone], 0, frames[worst], bool(is_useless)))
        elif bone not in body.parents and angles[:, bone].max() > NOTABLE_ANGLE:
            worst = angles[:, bone].argmax()
            misses.append(Miss(name, 0, angles[worst, bone], frames[worst], False))
    # Fingers miss with their hand, and would crowd it out of a report.
    hands = [body.index(it.bone) for it in misses if any(it.bone == arm.end for arm in character.arms)]
    fingers = {body.names[bone] for bone in body.subtrees(hands) if bone not in hands}
    misses = [it for it in misses if it.bone not in fingers]
    return sorted(misses, key=lambda it: (it.is_useless, it.distance, it.angle), reverse=True)
