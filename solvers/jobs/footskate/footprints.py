"""Where each plant is in the world, how far it slides, and the outline in which it is shown."""

from dataclasses import dataclass

import numpy as np

from ...contacts import Contacts
from ...contacts.metrics import VISIBLE_SLIDE, Flaws
from ...contacts.soles import track_feet
from ...maths import signals
from ...maths.vectors import UP, Floats, cross

# Half of a sole: how far along from heel to tip, and how far out, in foot lengths.
HALF_SOLE = np.array(
    [(-0.3, 0), (-0.26, 0.11), (-0.1, 0.16), (0.25, 0.15), (0.65, 0.22), (0.95, 0.16), (1.08, 0)]
)
OUTLINE = np.concatenate([HALF_SOLE, HALF_SOLE[-2::-1] * (1, -1)])
BEHIND_HEEL = float(-OUTLINE[0, 0])  # foot lengths


@dataclass(frozen=True, eq=False)
class Footprint:
    """A plant's `heel` and `tip` (3,) in the world, and the `trail` (frames, 3) of its ball."""

    limb: str
    frames: range
    heel: Floats
    tip: Floats
    trail: Floats
    slide: float


def find_footprints(flaws: Flaws, contacts: Contacts) -> list[Footprint]:
    """Returns a footprint for each plant, at its flattest frame, and for each sliding stay outside them."""
    prints, soles = [], flaws.geometry.soles
    for sole, foot in zip(soles, track_feet(flaws.motion, soles).each, strict=True):
        name, planted = foot.leg.name, contacts.of(foot.leg.name)
        sliding = (it.frames for it in flaws.stays if it.limb == name and it.slide > VISIBLE_SLIDE)
        plants = [range(it.start, it.stop) for it in signals.spans(planted)]
        for frames in (*plants, *(it for it in sliding if not planted[it].any())):
            flattest = frames.start + int(foot.up[frames, 2].argmax())
            heel, tip = foot.heel[flattest], foot.tip[flattest]
            if sole.vertices:  # A skin's heel is the outline's very end.
                heel = (heel + BEHIND_HEEL * tip) / (1 + BEHIND_HEEL)
            prints.append(Footprint(name, frames, heel, tip, foot.ball[frames], flaws.slide_of(name, frames)))
    return prints


def sole_outline(heel: Floats, tip: Floats) -> Floats:
    """(n, 3): clockwise around a level sole, from behind its `heel` (3,) back to there."""
    along = tip - heel
    return np.asarray(heel + np.outer(OUTLINE[:, 0], along) + np.outer(OUTLINE[:, 1], cross(UP, along)))
