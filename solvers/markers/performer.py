"""From a take and its labels to a calibrated body: what each marker is, and where on whom it sits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import MarkerError
from ..progress import Steps, finish, stage
from ..vectors import Floats
from . import adoption, anatomy, calibration, relabelling
from .calibration import Calibration, calibrate, telling_frames
from .fitting import goal_of
from .flat_feet import flat_heights
from .labels import is_unlabelled
from .layout import Layout, Site, mirror_pairs
from .proportions import Kept, Proportions, proportions
from .seeding import poses_from_nothing
from .sizing import performer_size
from .swaps import exchanged
from .take import Take

FEWEST_MARKERS = 6
FEWEST_SEGMENTS = 3
MOST_MARKERS = 400
MOST_NEW = 0.25  # The share of a take's markers that a calibration may lack.
SAME_SIZE = 0.03  # An armature this near to the performer's size is put right inside the markers.


@dataclass(frozen=True, eq=False)
class StoredCalibration:
    """By label, markers' sites and offsets from their carriers; and the take's metres per world unit."""

    sites: Mapping[str, Site]
    offsets: Mapping[str, Floats]
    scale: float


@dataclass(frozen=True, eq=False)
class Armature:
    """What is given when solving onto an existing one: `joint_offsets` (joints, 3) are in world units."""

    joint_offsets: Floats
    locked: frozenset[int]
    calibration: StoredCalibration | None = None


@dataclass(frozen=True, eq=False)
class Performer:
    """`take`, `layout` and the calibration's body have the same markers, in one order.

    A unit of the armature's world is `scale` metres. The `swaps` have been made in `take`.
    The `unplaced` markers have unknown labels, and move with no segment.
    """

    take: Take
    layout: Layout
    calibration: Calibration
    size: float
    scale: float
    swaps: tuple[tuple[str, str], ...] = ()
    unplaced: tuple[str, ...] = ()


def identify(
    take: Take, layout: Layout, segments: Sequence[Site], armature: Armature | None, mend_labels: bool
) -> Steps[Performer]:
    """`segments` are the sites that a marker with an unknown label may be given to."""
    seen = [label for label, is_seen in zip(take.labels, take.seen.any(axis=0), strict=True) if is_seen]
    strangers = [label for label in seen if label not in layout and not is_unlabelled(label)]
    layout = {label: layout[label] for label in seen if label in layout and layout[label].weight > 0}
    known = take.only(list(layout))
    _check_enough(known, layout, seen)
    _check_calibration(layout, armature)
    size = performer_size(known[telling_frames(known.seen, calibration.FRAMES)], proportions(layout, 1))

    swaps: tuple[tuple[str, str], ...] = ()
    if mend_labels:
        known, swaps = yield from stage(_relabelled(known, layout, proportions(layout, size)), 0, 0.4)
    yield 0.4
    performer = calibrated(known, layout, size, armature)
    yield 0.7
    if adopted := _adopted(take.only(strangers), performer, segments):
        points = np.concatenate([known.points, take.only(list(adopted)).points], axis=1)
        known = Take((*layout, *adopted), np.asfortranarray(points), take.rate)
        performer = calibrated(known, {**layout, **adopted}, size, armature)
    return replace(
        performer, swaps=swaps, unplaced=tuple(label for label in strangers if label not in adopted)
    )


def calibrated(take: Take, layout: Layout, size: float, armature: Armature | None) -> Performer:
    goal = goal_of(take[telling_frames(take.seen, calibration.FRAMES)], layout)

    def fitted(kept: Kept | None) -> Calibration:
        family = proportions(layout, size, kept)
        for markers, heights in flat_heights(take, family.usual):
            family = family.with_heights(markers, heights)
        return calibrate(family, goal)

    if armature and (stored := armature.calibration):
        known = {label: stored.offsets[label] for label in _covered(layout, stored)}
        found = fitted(Kept(stored.scale * armature.joint_offsets, armature.locked, known))
        return Performer(take, layout, found, size, stored.scale)
    own = fitted(None)
    if armature is None:
        return Performer(take, layout, own, size, 1)
    # With legs of the performer's length, it takes the same strides on the same floor.
    scale = anatomy.leg_length(own.body.joint_offsets) / anatomy.leg_length(armature.joint_offsets)
    scale = 1 if abs(scale - 1) < SAME_SIZE else scale
    body = fitted(Kept(scale * armature.joint_offsets, armature.locked, {})).body
    return Performer(take, layout, replace(own, body=body), size, scale)


def _check_enough(take: Take, layout: Layout, seen: Sequence[str]) -> None:
    named = [label for label in seen if not is_unlabelled(label)]
    if len(layout) > MOST_MARKERS:
        raise MarkerError(f"More than {MOST_MARKERS} markers have a site: set the weight of some to 0")
    if not layout and len(seen) > 2 * len(named):
        raise MarkerError(
            "The take is unlabelled: label it in the capture software, or under Sites and Weights"
        )
    segments = {site.carrier for site, _ in layout.values()}
    if take.seen.sum(axis=1).max(initial=0) < FEWEST_MARKERS or len(segments) < FEWEST_SEGMENTS:
        raise MarkerError(
            f"Too few markers: {len(layout)} of {len(seen)} have a site, and {FEWEST_MARKERS} on "
            f"{FEWEST_SEGMENTS} segments must be seen together: assign more under Sites and Weights"
        )


def _check_calibration(layout: Layout, armature: Armature | None) -> None:
    if armature and armature.calibration:
        lacking = sorted(set(layout) - set(_covered(layout, armature.calibration)))
        if len(lacking) > MOST_NEW * len(layout):
            raise MarkerError(
                f"The armature was calibrated for other markers, without {', '.join(lacking[:4])} "
                f"and {max(len(lacking) - 4, 0)} more: choose another, or turn on Refit Markers"
            )


def _covered(layout: Layout, stored: StoredCalibration) -> list[str]:
    return [label for label, (site, _) in layout.items() if stored.sites.get(label) == site]


def _relabelled(
    take: Take, layout: Layout, family: Proportions
) -> Steps[tuple[Take, tuple[tuple[str, str], ...]]]:
    labels, few = take.labels, take[telling_frames(take.seen, relabelling.FRAMES)]
    exchanges = yield from relabelling.whole_take_swaps(family, few.points, mirror_pairs(layout))
    for exchange in exchanges:
        take = replace(take, points=np.asfortranarray(take.points[:, exchanged(len(labels), exchange)]))
    return take, tuple(
        (labels[first], labels[second]) for exchange in exchanges for first, second in exchange
    )


def _adopted(strangers: Take, performer: Performer, segments: Sequence[Site]) -> Layout:
    if not strangers.labels:
        return {}
    body, frames = performer.calibration.body, telling_frames(performer.take.seen, adoption.FRAMES)
    poses = finish(poses_from_nothing(body, goal_of(performer.take[frames], performer.layout)))
    adopted = adoption.adopt(strangers[frames], body, poses, segments, performer.size)
    return dict(list(adopted.items())[: MOST_MARKERS - len(performer.layout)])
