"""What Import Cameras says of its result, and of each camera."""

import math
import statistics

from ...formats.units import UNIT_NAMES
from ...solvers.jobs.cameras import CameraReport, Reconstruction
from ..framework.words import counted, millimetres

MANY_WILD, WORSE = 0.02, 2.0
LISTED_SPELLS = 3


def summary(found: Reconstruction) -> str:
    take, seen = found.people[0]
    what = (
        counted(len(take.labels), "keypoint") if seen else f"{take.seen.sum(axis=1).max()} unlabelled markers"
    )
    parts = [
        f"{len(found.people)} people; the first has {what}" if len(found.people) > 1 else what,
        f"{counted(len(take), 'frame')} at {take.rate:.5g} Hz",
        f"read as {UNIT_NAMES[found.scale]} {f'with {found.up} up' if found.up else 'and stood upright'}",
    ]
    errors = (f"{it.name} {it.error:.1f} px" for it in found.reports if it.is_used)
    return f"{', '.join(parts)}. Reprojection errors: {', '.join(errors)}"


def doubts(found: Reconstruction) -> list[str]:
    """A warning for each camera that was left out or corrected."""
    usual = statistics.median(it.error for it in found.reports if it.is_used)
    faults = ((report.name, _faults(report, usual)) for report in found.reports)
    return [f"{name} {'; '.join(own)}" for name, own in faults if own]


def _faults(report: CameraReport, usual: float) -> list[str]:
    if not report.is_used:
        how = f"is {report.error:.0f} px from" if math.isfinite(report.error) else "sees nothing of"
        return [f"{how} what the other cameras see, and was left out: check its calibration and its video"]
    faults = []
    if report.source != report.name:
        faults.append(f"was out of order, and got the points that were paired with {report.source}")
    if report.turned:
        change = f"turned by {math.degrees(report.turned):.2f}° and moved by {millimetres(report.moved)}"
        faults.append(f"was off in the calibration, and was {change}")
    if report.error > max(WORSE * usual, 1):
        faults.append(
            f"has {report.error / usual:.1f} times the usual error, and counts less: check its calibration"
        )
    if offset := round(report.offset, 1):
        when = "later" if offset > 0 else "earlier"
        faults.append(
            f"shows each moment {abs(offset):g} frame{'s' * (abs(offset) != 1)} {when}, and was synchronised"
        )
    if report.swapped:
        longest = sorted(report.swapped, key=lambda it: it.start - it.stop)[:LISTED_SPELLS]
        spells = ", ".join(f"{it.start + 1}-{it.stop}" for it in sorted(longest, key=lambda it: it.start))
        more = f" and {len(report.swapped) - len(longest)} more times" * (len(report.swapped) > len(longest))
        faults.append(f"had left and right mixed up in frames {spells}{more}")
    if report.wild >= MANY_WILD:
        faults.append(f"has {report.wild:.0%} wild detections, which were left out")
    return faults
