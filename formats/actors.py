"""Sorts a recording's points into the markers of each actor, by their labels' prefixes and by distance."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..solvers.character.keypoints import keypoint_name
from ..solvers.errors import FileError
from ..solvers.jobs.markers.take import is_unlabelled
from ..solvers.maths.vectors import Floats, length, zeros
from .computed_points import computed_labels, hovers_at_origin, is_scalar
from .recording import Recording

MAX_ACTORS = 200
FRAMES_TO_COMPARE, MARKERS_TO_COMPARE = 20, 1000  # For each stray, which keeps the search linear.
MIN_ON_A_BODY = 10
PREFIXED_SHARE = 0.75
SIDES = frozenset(("l", "r", "lt", "rt", "lft", "rgt", "left", "right"))


class Point(NamedTuple):
    actor: str
    label: str
    column: int


def markers_of(recording: Recording) -> tuple[list[Point], list[Point]]:
    """The recording's markers, and its computed points."""
    names = split_labels(recording.labels, recording.subjects)
    points = [Point(actor, label, column) for column, (actor, label) in enumerate(names)]
    if all(keypoint_name(point.label) for point in points):  # Those may be at the origin, or on an axis.
        return points, []
    columns = {*recording.computed, *(p.column for p in points if is_scalar(recording.points[:, p.column]))}
    columns.update(np.flatnonzero(hovers_at_origin(recording.points)).tolist())
    for group in _by_actor(points).values():
        # Where labels are cut to four letters, a description of one word is the whole name.
        described = [(point, recording.descriptions.get(point.column, "")) for point in group]
        named = [(point, point.label) for point in group] + [it for it in described if " " not in it[1]]
        by_name = computed_labels([name for _, name in named])
        columns.update(point.column for point, name in named if name in by_name)
    return [p for p in points if p.column not in columns], [p for p in points if p.column in columns]


def group_by_actor(
    path: Path, recording: Recording, markers: list[Point]
) -> tuple[dict[str, list[Point]], list[str]]:
    """Groups markers by actor, the one with most labels first, and returns warnings. Gaps must be NaN."""
    seen = {point for point in markers if not np.isnan(recording.points[:, point.column, 0]).all()}
    if not seen:
        raise FileError(f'"{path.name}" has no marker that is ever seen: export it again with its markers')
    named = _by_actor([point for point in markers if not is_unlabelled(point.label)])
    actors = {actor: group for actor, group in named.items() if seen.intersection(group)}
    absent = [actor for actor in named if actor and actor not in actors]
    if len(actors) > MAX_ACTORS:
        raise FileError(f'"{path.name}" has over {MAX_ACTORS} actors and props: export fewer at a time')

    strays = [point for point in markers if point in seen and is_unlabelled(point.label)]
    if len(actors) > 1 and len(actors.get("", ())) < MIN_ON_A_BODY:
        strays += actors.pop("", [])
    actors = dict(sorted(actors.items(), key=lambda item: -len(item[1]))) or {"": []}
    for point, actor in zip(strays, _owners(recording.points, actors, strays), strict=True):
        actors[actor].append(point)
    if list(actors) == [""]:
        actors = {recording.subjects.get("", ""): actors[""]}
    warnings = [f'"{path.name}" never sees {", ".join(absent[:10])}, so there is no take for them']
    in_order = {actor: sorted(group, key=lambda point: point.column) for actor, group in actors.items()}
    return in_order, warnings if absent else []


def gather(recording: Recording, markers: list[Point]) -> tuple[dict[int, str], Floats]:
    """Unique labels by column, and a copy (frames, labels, 3) of those columns.

    Of markers with one label, the best seen keeps it and takes in those that are seen only in its gaps,
    which changes its column of the recording too.
    """
    points, taken = recording.points, {marker.label for marker in markers}
    repeats: Counter[str] = Counter()
    first: dict[str, int] = {}
    labels: dict[int, str] = {}
    for marker in sorted(markers, key=lambda marker: int(np.isnan(points[:, marker.column, 0]).sum())):
        label = name = marker.label or f"*{marker.column + 1}"
        if name in first:
            best, seen = points[:, first[name]], ~np.isnan(points[:, marker.column, 0])
            if not is_unlabelled(name) and np.isnan(best[seen, 0]).all():
                best[seen] = points[seen, marker.column]
                continue
            while label in taken:
                repeats[name] += 1
                label = f"{name} ({repeats[name] + 1})"
        first.setdefault(name, marker.column)
        taken.add(label)
        labels[marker.column] = label
    gathered = zeros(len(points), len(labels), 3)
    for index, column in enumerate(sorted(labels)):
        gathered[:, index] = points[:, column]
    return dict(sorted(labels.items())), gathered


def descriptions_of(recording: Recording, labels: dict[int, str]) -> dict[str, str]:
    """Label -> description, for `labels` by column, without placeholders and mere repeats of a label."""
    return {
        labels[column]: text
        for column, text in recording.descriptions.items()
        if column in labels and text != recording.labels[column] and not is_unlabelled(text)
    }


def _by_actor(points: list[Point]) -> dict[str, list[Point]]:
    groups = defaultdict(list)
    for point in points:
        groups[point.actor].append(point)
    return dict(groups)


def _owners(points: Floats, actors: dict[str, list[Point]], strays: list[Point]) -> list[str]:
    """For each stray, the actor of its prefix, or else the one who has a marker nearest to it."""
    names = list(actors)
    columns = [point.column for group in actors.values() for point in group]
    owners = np.repeat(np.arange(len(names)), [len(group) for group in actors.values()])
    stride = len(columns) // MARKERS_TO_COMPARE + 1
    columns, owners = columns[::stride], owners[::stride]

    def owner(stray: Point) -> str:
        if stray.actor and stray.actor in actors:
            return stray.actor
        frames = np.flatnonzero(~np.isnan(points[:, stray.column, 0]))
        if len(names) == 1 or not len(frames):
            return names[0]
        frames = frames[:: len(frames) // FRAMES_TO_COMPARE + 1]
        distances = length(points[np.ix_(frames, columns)] - points[frames, stray.column][:, None])
        nearest = np.nan_to_num(distances, nan=np.inf).argmin(axis=1)
        return names[np.bincount(owners[nearest]).argmax()]

    return [owner(stray) for stray in strays]


def split_labels(labels: list[str], subjects: dict[str, str]) -> list[tuple[str, str]]:
    """(actor, name) for each label. `subjects` names the actor of each prefix that the file declares."""
    bare = [label for label in labels if ":" not in label and not is_unlabelled(label)]
    actors = {prefix: prefix.rstrip("_ ") for prefix in _underscore_prefixes(bare)} | subjects
    lengths = sorted({len(prefix) for prefix in actors if prefix}, reverse=True)

    def split(label: str) -> tuple[str, str]:
        actor, colon, name = (part.strip() for part in label.rpartition(":"))
        if colon and actor.lower() not in SIDES:
            return subjects.get(f"{actor}:", actor), name
        length = next((length for length in lengths if label[:length] in actors and label[length:]), 0)
        return (actors[label[:length]], label[length:].lstrip("_ ")) if length else ("", label)

    return [split(label) for label in labels]


def _underscore_prefixes(labels: list[str]) -> list[str]:
    """Finds actor prefixes like Motive's and QTM's `Bob_LASI`. Each needs a body's worth of markers."""
    groups = defaultdict(list)
    for label in labels:
        head, _, rest = label.partition("_")
        if head and head.lower() not in SIDES and not is_unlabelled(rest):
            groups[f"{head}_"].append(rest)
    bodies = {prefix: rests for prefix, rests in groups.items() if len(rests) >= MIN_ON_A_BODY}
    if sum(map(len, bodies.values())) < PREFIXED_SHARE * len(labels):
        return []
    # The name may itself have underscores: Skeleton_001_LASI.
    return [prefix + more for prefix, rests in bodies.items() for more in _underscore_prefixes(rests) or [""]]
