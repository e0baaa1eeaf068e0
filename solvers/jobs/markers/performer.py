"""From a take and its labels to a calibrated body, with each marker assigned to a site."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...character import anatomy
from ...errors import MarkerError
from ...maths.vectors import length
from ...progress import Steps, finish, stage
from . import adoption, calibration, relabelling
from .calibration import Calibration, telling_frames
from .fitting import observations_of
from .layout import Layout, Site, mirror_pairs
from .proportions import Proportions, proportions
from .rigidity import exchanged
from .seeding import poses_from_nothing
from .take import Take, is_unlabelled
from .targets import Armature, calibrate_for

MIN_MARKERS = 6
MIN_SEGMENTS = 3
MAX_MARKERS = 400
ADOPTIONS = 3  # Rounds. The trunk may be needed to find a limb, and so on.
SMALLEST, LARGEST = 0.3, 1.8  # Of the usual adult.


@dataclass(frozen=True, eq=False)
class Performer:
    """A calibrated performer. `take`, `layout` and the body have the same markers, in one order.

    A unit of the armature's world is `scale` metres. The `swaps` have been made in `take`.
    The `unplaced` markers have unknown labels, and move with no segment.
    """

    take: Take
    layout: Layout
    size: float
    calibration: Calibration
    scale: float
    swaps: tuple[tuple[str, str], ...]
    unplaced: tuple[str, ...]


def identify(
    take: Take, layout: Layout, segments: Sequence[Site], armature: Armature | None, mend_labels: bool
) -> Steps[Performer]:
    """Sizes, relabels and calibrates the performer. Unknown labels may be given a site of `segments`."""
    seen = [label for label, is_seen in zip(take.labels, take.seen.any(axis=0), strict=True) if is_seen]
    strangers = [label for label in seen if label not in layout and not is_unlabelled(label)]
    layout = {label: layout[label] for label in seen if label in layout and layout[label].weight > 0}
    known = take.only(list(layout))
    _check_enough(known, layout, seen)
    if armature and armature.calibration:
        armature.calibration.check_covers(layout)
    size = performer_size(known[telling_frames(known.seen, calibration.FRAMES)], proportions(layout, 1))

    swaps: tuple[tuple[str, str], ...] = ()
    if mend_labels:
        known, swaps = yield from stage(_relabelled(known, layout, proportions(layout, size)), 0, 0.4)
    for attempt in range(ADOPTIONS + 1):
        yield 0.4 + 0.15 * attempt
        unplaced = tuple(label for label in strangers if label not in layout)
        found, scale = calibrate_for(known, layout, size, armature)
        performer = Performer(known, layout, size, found, scale, swaps, unplaced)
        if attempt == ADOPTIONS or not (adopted := _adopted(take.only(unplaced), performer, segments)):
            break
        points = np.concatenate([known.points, take.only(list(adopted)).points], axis=1)
        layout = {**layout, **adopted}
        known = Take(tuple(layout), np.asfortranarray(points), take.rate)
    return performer


def _check_enough(take: Take, layout: Layout, seen: Sequence[str]) -> None:
    named = [label for label in seen if not is_unlabelled(label)]
    if len(layout) > MAX_MARKERS:
        raise MarkerError(f"More than {MAX_MARKERS} markers have a site: set the weight of some to 0")
    if not layout and len(seen) > 2 * len(named):
        raise MarkerError(
            "The take is unlabelled: label it in the capture software, or under Sites and Weights"
        )
    segments = {site.joint for site, _ in layout.values()}
    if take.seen.sum(axis=1).max(initial=0) < MIN_MARKERS or len(segments) < MIN_SEGMENTS:
        raise MarkerError(
            f"Too few markers: {len(layout)} of {len(seen)} have a site, and {MIN_MARKERS} on "
            f"{MIN_SEGMENTS} segments must be seen together: assign more under Sites and Weights"
        )


def performer_size(take: Take, family: Proportions) -> float:
    """The performer's size, as a multiple of the usual body with these markers. A few dozen frames do."""
    body = family.usual
    bends = body.angles_between @ anatomy.SPREADS**2
    expected = length(body.markers[:, None] - body.markers)
    measured = length(take.points[:, :, None] - take.points[:, None])
    counts = np.isfinite(measured).sum(axis=0)
    spreads = family.placement_spreads**2
    precision = expected**2 / (spreads[:, None] + spreads + 0.1 * bends * expected**2 + 1e-4)

    pairs = (counts > 0) & (expected > 0.05)
    if not pairs.any():
        raise MarkerError("No two markers are seen together: check their labels, or use another take")
    # The upper quartile, since joints only ever shorten a distance. Gaps sort last.
    quartiles = np.sort(measured[:, pairs], axis=0)[counts[pairs] * 3 // 4, np.arange(pairs.sum())]
    ratios = quartiles / expected[pairs]
    order = np.argsort(ratios)
    shares = np.cumsum(precision[pairs][order] ** 2)
    size = float(ratios[order[np.searchsorted(shares, shares[-1] / 2)]])
    if not SMALLEST <= size <= LARGEST:
        raise MarkerError(
            f"The markers would make a person {1.75 * size:,.2f} m tall: "
            "import them again with the right units, or reset the take's scale"
        )
    return size


def _relabelled(
    take: Take, layout: Layout, family: Proportions
) -> Steps[tuple[Take, tuple[tuple[str, str], ...]]]:
    labels, few = take.labels, take[telling_frames(take.seen, relabelling.FRAMES)]
    exchanges = yield from relabelling.whole_take_swaps(family, few.points, mirror_pairs(layout))
    for exchange in exchanges:
        take = replace(take, points=np.asfortranarray(take.points[:, exchanged(len(labels), exchange)]))
    return take, tuple((labels[a], labels[b]) for exchange in exchanges for a, b in exchange)


def _adopted(strangers: Take, performer: Performer, segments: Sequence[Site]) -> Layout:
    if not strangers.labels:
        return {}
    body, frames = performer.calibration.body, telling_frames(performer.take.seen, adoption.FRAMES)
    poses = finish(poses_from_nothing(body, observations_of(performer.take[frames], performer.layout)))
    room = strangers.labels[: MAX_MARKERS - len(performer.layout)]
    return adoption.adopt(strangers[frames].only(room), body, poses, segments, performer.size)
