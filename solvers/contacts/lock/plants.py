"""Lists a job's plants, each with its slide by the shared metrics. Lengths are metres at human size."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...maths import signals
from ...maths.vectors import LEVEL, Flags, Floats, length
from .. import Contacts
from ..metrics import VISIBLE_HOVER, VISIBLE_SLIDE, ContactGeometry, Flaws


@dataclass(frozen=True)
class Plant:
    """One ground contact of a foot, or of the site that `limb` names, with its slide before and after.

    `miss` is how far the limb fell short of it, or 0 if it got there.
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

    def badness(self) -> tuple[float, float]:
        """The sort key: the remaining error, and then the slide before locking."""
        return round(max(self.slide_after, self.miss), 4), self.slide_before


def judge_plants(
    before: Flaws, after: Flaws, contacts: Contacts, misses: Mapping[str, Floats], wraps: bool = False
) -> list[Plant]:
    """Measures each plant, worst first. `misses` has each foot's or site's `shortfall` (frames,), by name.

    In a clip that `wraps`, a plant across the seam counts once, where it lands.
    """
    plants, feet = [], [leg.name for leg in before.geometry.legs]
    for name, planted in when_planted(contacts, before.geometry).items():
        own = []
        for span in signals.spans(planted):
            frames = range(span.start, span.stop)
            miss = float(misses[name][span].max()) if name in misses else 0
            slides = before.slide_of(name, frames), after.slide_of(name, frames)
            own.append(Plant(name, frames, *slides, miss, is_foot=name in feet))
        if wraps and len(own) > 1 and planted[0] and planted[-1]:
            first, last, measures = own.pop(0), own.pop(), ("slide_before", "slide_after", "miss")
            own.append(replace(last, **{it: max(getattr(first, it), getattr(last, it)) for it in measures}))
        plants += own
    return sorted(plants, key=Plant.badness, reverse=True)


def when_planted(contacts: Contacts, geometry: ContactGeometry) -> dict[str, Flags]:
    """When each foot and site is planted (frames,), by name."""
    of_feet = {leg.name: contacts.of(leg.name) for leg in geometry.legs}
    return of_feet | {site.name: contacts.of(*site.point) for site in geometry.sites}


def shortfall(errors: Floats) -> Floats:
    """(frames,): the lengths of an end effector's `errors` (frames, 3), or 0 where too small to see."""
    shows = (length(errors * LEVEL) > VISIBLE_SLIDE) | (np.abs(errors[:, 2]) > VISIBLE_HOVER)
    return np.asarray(length(errors) * shows)
