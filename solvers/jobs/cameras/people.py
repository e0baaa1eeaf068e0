"""Follows each person through the take, and gathers what every camera saw of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...character.keypoints import LINKS, disproportion
from ...maths import signals
from ...maths.vectors import Flags, Floats, Indices, length, mean_of_seen
from ...progress import Steps, stage
from .association import Figures, anchors_of, associate
from .camera import Camera
from .footage import Detections, Sightings, spread
from .rays import centres_of, intersect
from .tracking import link, members

# Distances are in sizes of a person.
REACH, TOP_SPEED = 0.3, 4.0
PATIENCE, MIN_SECONDS = 0.3, 0.5
ALIKE = 0.1  # The mean difference of two tracks' limb lengths, in logarithms, up to which they may be one.
MAX_DISPROPORTION = 0.25
STATURES = 0.4, 2.5  # Of the main performer's. The rest are different people in each view.
SAMPLED_FRAMES = 40


class Subject(NamedTuple):
    """What the cameras saw of one person, and that person's extent in the calibration's unit."""

    seen: Sightings
    size: float


class _Track(NamedTuple):
    figures: Indices
    limbs: Floats
    disproportion: float


def find_people(
    cameras: Sequence[Camera], views: Sequence[Detections], labels: Sequence[str], frames: int, rate: float
) -> Steps[list[Subject]]:
    """The people in undistorted, synchronised views. The one who fills the most of them comes first."""
    figures = yield from stage(associate(cameras, views, labels, frames), 0, 0.7)
    if not len(figures.frames):
        return []
    size, places = float(np.median(figures.sizes)), mean_of_seen(figures.anchors.swapaxes(1, 2))
    tracks = yield from stage(
        link(figures.frames, places, REACH * size, round(PATIENCE * rate), 0.9), 0.7, 0.9
    )
    apparent = figures.sizes[:, None] / length(places[:, None] - centres_of(cameras))
    prominence = (apparent * (figures.views >= 0)).sum(axis=1)

    people: list[_Track] = []
    for own in sorted(members(tracks), key=lambda it: -prominence[it].sum()):
        track = _measured(cameras, views, labels, figures, own)
        costs = [_cost_of_joining(it, track, figures, places / size, rate) for it in people]
        if min(costs, default=np.inf) < np.inf:
            same = int(np.argmin(costs))
            people[same] = people[same]._replace(figures=np.union1d(people[same].figures, own))
        elif not people or (len(own) >= min(MIN_SECONDS * rate, frames / 2) and _is_human(track, people[0])):
            people.append(track)
    people.sort(key=lambda it: -prominence[it.figures].sum())

    chosen = np.full((len(cameras), len(people), frames), -1)
    for index, person in enumerate(people):
        chosen[:, index, figures.frames[person.figures]] = figures.views[person.figures].T
    is_lost = (chosen < 0).all(axis=0)
    for camera, view in enumerate(views):
        _follow_alone(view, labels, chosen[camera], is_lost)
        yield 0.9 + 0.1 * camera / len(views)
    sizes = (float(np.median(figures.sizes[person.figures])) for person in people)
    return [Subject(gather(views, chosen[:, index]), size) for index, size in enumerate(sizes)]


def gather(views: Sequence[Detections], chosen: Indices) -> Sightings:
    """The sightings that these detections (cameras, frames) make. -1 is none."""
    seen = Sightings.none(len(views), chosen.shape[1], views[0].points.shape[1])
    for camera, (view, own) in enumerate(zip(views, chosen, strict=True)):
        points = view.points[own[own >= 0]]
        # A confidence is taken for the inverse of an error's size, and a weight is that of its square.
        seen.points[camera, own >= 0], seen.weights[camera, own >= 0] = points[..., :2], points[..., 2] ** 2
    return seen


def limb_lengths(points: Floats, labels: Sequence[str]) -> Floats:
    """The median length of each of LINKS in points (frames, labels, 3), or NaN."""
    padded = np.concatenate([points, np.full_like(points[:, :1], np.nan)], axis=1)
    first, second = np.array([[labels.index(it) if it in labels else -1 for it in ends] for ends in LINKS]).T
    return signals.quantiles(length(padded[:, first] - padded[:, second]), 0.5)


def _measured(
    cameras: Sequence[Camera],
    views: Sequence[Detections],
    labels: Sequence[str],
    figures: Figures,
    own: Indices,
) -> _Track:
    seen = gather(views, figures.views[spread(own, SAMPLED_FRAMES)].T)
    points = intersect(centres_of(cameras), *seen.rays(cameras)).reshape(-1, len(labels), 3)
    limbs = np.log(limb_lengths(points, labels) + 1e-9)
    return _Track(own, limbs, disproportion(points, labels) if np.isfinite(limbs).any() else np.inf)


def _is_human(track: _Track, main: _Track) -> bool:
    """Whether a track is a person's, and not a chance meeting of rays. Unknown keypoints cannot tell."""
    if np.isinf(main.disproportion):
        return True
    stature = np.exp(mean_of_seen(track.limbs - main.limbs))
    is_shapely = track.disproportion < max(MAX_DISPROPORTION, 2 * main.disproportion)
    return bool(is_shapely and STATURES[0] < stature < STATURES[1])


def _cost_of_joining(person: _Track, track: _Track, figures: Figures, places: Floats, rate: float) -> float:
    """How unlikely a track is to be of a person who was out of view meanwhile. It is infinite if not."""
    known, own = figures.frames[person.figures], figures.frames[track.figures]
    after = np.searchsorted(known, own)
    if (known[np.minimum(after, len(known) - 1)] == own).any():
        return np.inf
    ends = track.figures[[0, -1]]
    others = person.figures[np.clip([after[0] - 1, after[-1]], 0, len(known) - 1)]
    seconds = np.abs(figures.frames[ends] - figures.frames[others]) / rate
    haste = float((length(places[ends] - places[others]) / (2 * REACH + TOP_SPEED * seconds)).max())
    # One who goes on from the same spot at once needs no likeness, which a few frames hardly show.
    difference = np.sort(np.abs(track.limbs - person.limbs))[: len(LINKS) // 2 + 2]
    unlikeness = float(np.nan_to_num(mean_of_seen(difference))) / ALIKE * min(2 * seconds.min(), 1)
    return haste + unlikeness if max(haste, unlikeness) < 1 else np.inf


def _follow_alone(view: Detections, labels: Sequence[str], chosen: Indices, is_lost: Flags) -> None:
    """Follows people in one image, into the frames where no other camera sees them.

    `chosen` (people, frames) are their detections in this view, and is changed in place.
    """
    shown = np.intersect1d(view.frames, np.arange(chosen.shape[1]))
    if not is_lost[:, shown].any():
        return
    anchors, extents = anchors_of(view, labels)
    is_free = ~np.isin(np.arange(len(extents)), chosen)
    for own, lost in zip(chosen, is_lost, strict=True):
        for step in (1, -1):
            for start in np.flatnonzero((own >= 0) & np.roll(lost, -step)):
                frame, last = start + step, own[start]
                while 0 <= frame < len(own) and lost[frame] and own[frame] < 0:
                    (slots,) = view.slots(np.array([frame]))
                    moves = mean_of_seen(length(anchors[slots] - anchors[last])) / extents[last]
                    moves = np.where(is_free[slots] & (moves < REACH / 2), moves, np.inf)
                    if np.isinf(moves.min()):
                        break
                    own[frame] = last = slots[moves.argmin()]
                    frame, is_free[last] = frame + step, False
