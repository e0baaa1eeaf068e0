"""Where each plant is in the world, and how far it slides, for showing and for reports."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..contacts import Contacts
from ..contacts.soles import FEWEST_FRAMES, Sole, track_feet
from ..contacts.treadmill import over_ground
from ..cuts import shots
from ..kinematics import excerpt
from ..motion import Motion
from ..vectors import Floats
from .placing.outline import BEHIND_HEEL
from .slide import plant_slides


@dataclass(frozen=True, eq=False)
class Footprint:
    """A plant's `heel` and `tip` (3,) in the world, and the `trail` (frames, 3) of its ball."""

    limb: str
    frames: range
    heel: Floats
    tip: Floats
    trail: Floats
    slide: float


def find_footprints(motion: Motion, soles: Sequence[Sole], contacts: Contacts) -> list[Footprint]:
    """One for each plant, where its foot is flattest. In place, its slide is measured against the belt."""
    prints = []
    for shot in shots(motion, [sole.leg for sole in soles]):
        if shot.stop - shot.start < FEWEST_FRAMES:
            continue
        part = excerpt(motion, shot)
        feet, walking = (
            track_feet(stage, soles) for stage in (part, over_ground(part, soles, contacts[shot]))
        )
        for sole, foot, walked in zip(soles, feet.each, walking.each, strict=True):
            for frames, slide in plant_slides(walked, walking, contacts[shot]):
                flattest = frames.start + int(foot.up[frames, 2].argmax())
                span = range(shot.start + frames.start, shot.start + frames.stop)
                heel, tip = foot.heel[flattest], foot.tip[flattest]
                if sole.tread:  # A skin's heel is the outline's very end.
                    heel = (heel + BEHIND_HEEL * tip) / (1 + BEHIND_HEEL)
                prints.append(Footprint(foot.leg.name, span, heel, tip, foot.ball[frames], slide))
    return prints
