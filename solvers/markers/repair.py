"""Mends swapped labels, spikes and gaps before tracking, since a robust loss alone cannot."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum
from itertools import product
from typing import NamedTuple

import numpy as np

from .. import signals
from ..progress import Steps
from ..vectors import Flags, Indices
from .body import Body
from .gaps import by_spline, from_neighbours
from .layout import Layout, mirror_pairs
from .spikes import find_strays
from .swaps import undo_swaps
from .take import Take
from .ties import find_ties


class Fault(Enum):
    SWAP = "SWAP"  # Two labels were exchanged, and are put back.
    STRAY = "STRAY"  # A spike or a false marker was taken out, which leaves a gap.
    RIGID_FILL = "RIGID_FILL"  # A gap was filled from neighbours on the segment.
    SPLINE_FILL = "SPLINE_FILL"
    OPEN_GAP = "OPEN_GAP"  # A gap is left to the skeleton.


class Repair(NamedTuple):
    fault: Fault
    frames: range
    label: str
    other: str = ""


@dataclass(frozen=True, eq=False)
class Repaired:
    """`is_filled` (frames, markers) marks the points of `take` that no camera saw."""

    take: Take
    is_filled: Flags
    repairs: tuple[Repair, ...]


def as_recorded(take: Take) -> Repaired:
    return Repaired(take, np.zeros_like(take.seen), ())


def repair(take: Take, layout: Layout, body: Body) -> Steps[Repaired]:
    """`take`, `layout` and `body` have the same markers, in one order."""
    labels, points, ties = take.labels, take.points.copy("F"), find_ties(take, body)
    repairs = []
    for exchange, spans in undo_swaps(points, ties, body, mirror_pairs(layout)):
        for (first, second), span in product(exchange, spans):
            repairs.append(Repair(Fault.SWAP, range(span.start, span.stop), labels[first], labels[second]))
        yield 0.1
    if repairs:
        ties = find_ties(replace(take, points=points), body)
    yield 0.3
    strays = find_strays(points, ties, body, take.rate)
    points[strays] = np.nan

    filled = points.copy("F")
    for marker, label in enumerate(labels):
        yield 0.5 + 0.5 * marker / len(labels)
        if np.isfinite(points[:, marker, 0]).all():
            continue
        faults = np.zeros(len(take), int)
        for frames, values in from_neighbours(points, marker, ties):
            filled[frames, marker], faults[frames] = values, 1
        frames, values = by_spline(filled[:, marker], take.rate)
        filled[frames, marker], faults[frames] = values, 2
        faults[np.isnan(filled[:, marker, 0])] = 3
        faults[strays[:, marker]] = 4
        repairs += _listed(faults, label)
    is_filled = np.isnan(points[..., 0]) & np.isfinite(filled[..., 0])
    return Repaired(
        replace(take, points=filled), is_filled, tuple(sorted(repairs, key=lambda it: it.frames.start))
    )


def _listed(faults: Indices, label: str) -> Iterator[Repair]:
    for number, fault in enumerate((Fault.RIGID_FILL, Fault.SPLINE_FILL, Fault.OPEN_GAP, Fault.STRAY), 1):
        yield from (
            Repair(fault, range(span.start, span.stop), label) for span in signals.spans(faults == number)
        )
