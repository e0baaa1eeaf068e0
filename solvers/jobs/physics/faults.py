"""Finds where a motion breaks physics. The limits allow for errors in the capture and the body model."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

import numpy as np
from scipy import ndimage

from ...maths import signals
from ...maths.vectors import LEVEL, Floats, length
from .ballistics import departures
from .body import GRAVITY
from .forces import ground_reaction
from .subject import Subject
from .support import GroundSupport

SMOOTHING, SHORTEST_LEAN = 0.06, 0.2  # seconds
FIRM_LOAD = 0.4  # Body weights. Under less, the centre of pressure is mostly noise.


class FaultKind(Enum):
    """The kinds of fault, each with the largest size that is tolerated, its unit, and a sentence."""

    FLIGHT = (4.0, " cm", "The centre of mass is {} off the parabola of a free flight")
    SPIN = (12.0, "°", "The angular momentum changes in the air, enough to turn the body by {}")
    PULL = (15.0, "%", "The ground would have to pull, with {} of the body's weight")
    FRICTION = (15.0, "%", "The ground would have to push sideways, with {} of the weight more than friction")
    BALANCE = (12.0, " cm", "The centre of pressure is {} outside the support")

    def __init__(self, limit: float, unit: str, sentence: str) -> None:
        self.limit, self.unit, self.sentence = limit, unit, sentence


@dataclass(frozen=True)
class Fault:
    """A fault over the clip's own `frames`, with its `size` at the `worst`. Centimetres are at human size."""

    kind: FaultKind
    frames: range
    worst: int
    size: float

    @property
    def severity(self) -> float:
        return self.size / self.kind.limit

    @property
    def amount(self) -> str:
        return f"{self.size:.0f}{self.kind.unit}"

    def __str__(self) -> str:
        return self.kind.sentence.format(self.amount)


def find_faults(subject: Subject, support: GroundSupport, friction: float) -> list[Fault]:
    """The faults in flight and on the ground, the worst first."""
    own, faults = subject.own, []
    for kind, frames, worst, size in (
        *_in_the_air(subject, support),
        *_on_the_ground(subject, support, friction),
    ):
        if size > kind.limit and subject.is_own(worst):
            shown = range(max(frames.start, own.start) - own.start, min(frames.stop, own.stop) - own.start)
            faults.append(Fault(kind, shown, worst - own.start, size))
    return sorted(faults, key=lambda fault: -fault.severity)


def _in_the_air(subject: Subject, support: GroundSupport) -> Iterator[tuple[FaultKind, slice, int, float]]:
    for found in departures(subject, support.flights):
        middle = (found.frames.start + found.frames.stop) // 2
        yield (
            FaultKind.FLIGHT,
            found.frames,
            middle,
            100 * found.shift / subject.body.metres * subject.feet.to_human,
        )
        yield FaultKind.SPIN, found.frames, middle, float(np.degrees(found.turn))


def _on_the_ground(
    subject: Subject, support: GroundSupport, friction: float
) -> Iterator[tuple[FaultKind, slice, int, float]]:
    need = ground_reaction(subject, support, SMOOTHING)
    force = need.force / (subject.body.mass * GRAVITY)
    # Smoothing spreads a flight's own faults onto the ground, and has too little to go by at a cut.
    unsure = np.ones(len(force), bool)
    for shot in subject.shots:
        unsure[shot.start + 1 : shot.stop - 1] = False
    unsure = ndimage.maximum_filter1d(
        unsure | support.airborne | support.holds_on, subject.window(2 * SMOOTHING)
    )
    lean = 100 * need.outside * subject.feet.to_human * ((force[:, 2] > FIRM_LOAD) & ~unsure)
    sizes: dict[FaultKind, Floats] = {
        FaultKind.PULL: -100 * force[:, 2],
        FaultKind.FRICTION: 100 * (length(force * LEVEL) - friction * np.maximum(force[:, 2], 0)),
        FaultKind.BALANCE: ndimage.grey_opening(lean, (subject.window(SHORTEST_LEAN),)),
    }
    for kind, size in sizes.items():
        for frames in signals.spans((size > kind.limit / 2) & ~unsure):
            at_worst = np.flatnonzero(size[frames] == size[frames].max())
            worst = frames.start + int(at_worst[len(at_worst) // 2])
            yield kind, frames, worst, float(size[worst])
