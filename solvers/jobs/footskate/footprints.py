"""Where each plant is in the world, and how far it slides, for showing and for reports."""

from dataclasses import dataclass

from ...contacts import Contacts
from ...contacts.metrics import VISIBLE_SLIDE, Flaws
from ...contacts.soles import track_feet
from ...maths import signals
from ...maths.vectors import Floats
from .outline import BEHIND_HEEL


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
            if sole.tread:  # A skin's heel is the outline's very end.
                heel = (heel + BEHIND_HEEL * tip) / (1 + BEHIND_HEEL)
            prints.append(Footprint(name, frames, heel, tip, foot.ball[frames], flaws.slide_of(name, frames)))
    return prints
