"""Reads a marker file as a take for each actor: metres, Z up, and only the markers."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path

from ..solvers.character.keypoints import keypoint_name
from ..solvers.contacts.stances import Measurements
from ..solvers.errors import FileError
from ..solvers.jobs.markers.keypoints import are_keypoints, flat_axes, posture_axis, with_depth
from ..solvers.jobs.markers.take import Take, is_unlabelled
from ..solvers.jobs.markers.upright import UP_AXES, body_size, glimpse, stand_up, up_axis
from ..solvers.maths.vectors import Floats
from .actors import MIN_ON_A_BODY, descriptions_of, gather, group_by_actor, markers_of
from .c3d_reading import read_c3d
from .joint_arrays import read_joint_array, usual_rate
from .marker_tables import read_table
from .measurements import measurements_of
from .recording import MAX_BYTES, MAX_RATE, MIN_RATE, Recording, is_rate, mark_gaps
from .text import UTF_8, escape_warnings
from .trc_reading import read_trc
from .units import UNITS, choose_units

__all__ = ["SUFFIXES", "UNITS", "UP_AXES", "MarkerFile", "read_markers"]

READERS: dict[str, Callable[[Path, str], Recording]] = {
    ".c3d": read_c3d,
    ".trc": read_trc,
    ".tsv": read_table,
    ".csv": read_table,
}
READERS |= dict.fromkeys((".npy", ".npz"), read_joint_array)
SUFFIXES = tuple(READERS)


@dataclass(frozen=True)
class MarkerFile:
    """A marker file's `takes` by actor ("" if unnamed), the one with the most named markers first.

    `units` and `up` are what the file was read as. `left_out` are the labels of its computed points.
    """

    takes: dict[str, Take]
    units: str
    up: str
    left_out: tuple[str, ...]
    warnings: tuple[str, ...]
    measurements: dict[str, Measurements]  # The force plates and events of each take.


def read_markers(
    path: Path, units: str | None = None, up: str | None = None, encoding: str = UTF_8, rate: float = 0
) -> MarkerFile:
    """Reads a marker file, or raises FileError. Units default to the file's, and the up axis is detected.

    The `rate` in Hz is for a file that states none.
    """
    _check_choice(path, "unit", units, UNITS)
    _check_choice(path, "up axis", up, UP_AXES)
    try:
        _check_file(path)
        return _read(path, units, up, encoding, rate)
    except OSError as error:
        raise FileError(
            f'"{path}" cannot be read ({error.strerror}): check the name and the folder'
        ) from error
    except MemoryError as error:
        raise FileError(f'"{path.name}" does not fit in memory: export a shorter range') from error


def _read(path: Path, units: str | None, up: str | None, encoding: str, rate: float) -> MarkerFile:
    recording = _with_rate(path, READERS[path.suffix.lower()](path, encoding), rate)
    markers, computed = markers_of(recording)
    if computed and not markers:
        raise FileError(f'"{path.name}" has only computed points: export it again with its markers')
    warnings = recording.warnings + mark_gaps(path, recording.points, [point.column for point in markers])
    warnings += escape_warnings(path, [*recording.labels, *recording.subjects.values()], encoding)
    actors, absences = group_by_actor(path, recording, markers)
    gathered = {actor: gather(recording, group) for actor, group in actors.items()}

    bodies = _bodies(list(gathered.values()), recording.rate)
    if units is None:
        units, doubts = choose_units(path, recording.units, max(map(body_size, bodies)))
        warnings += doubts
    if up is None:
        up, is_clear = _up_axis(bodies, *next(iter(gathered.values())), UNITS[units])
        if not is_clear:
            warnings.append(
                f'"{path.name}" hardly shows what is up, so {up} was taken: set Up if that is wrong'
            )
    takes = {}
    for actor, (labels, points) in gathered.items():
        stand_up(points, up, UNITS[units])
        takes[actor] = Take(
            tuple(labels.values()), points, recording.rate, descriptions_of(recording, labels)
        )
    for actor, take in takes.items():
        if flat_axes(take.points).sum() == 1 and are_keypoints(take):
            names = [keypoint_name(label) for label in take.labels]
            takes[actor] = replace(take, points=with_depth(take.points, names, take.rate))
            warnings.append(f'"{path.name}" has 2D keypoints, so depth is a guess from the body\'s width')
    left_out = tuple(dict.fromkeys(point.label for point in computed))
    measurements, flaws = measurements_of(path, recording, takes, up, UNITS[units])
    return MarkerFile(takes, units, up, left_out, (*dict.fromkeys(warnings), *absences, *flaws), measurements)


def _with_rate(path: Path, recording: Recording, rate: float) -> Recording:
    if recording.rate:
        return recording
    if rate and not is_rate(rate):
        raise FileError(
            f'"{path.name}" cannot have a rate of {rate:g} Hz: choose from {MIN_RATE:g} to {MAX_RATE:,.0f}'
        )
    guess = usual_rate(recording)
    doubts = (
        []
        if rate
        else [f'"{path.name}" does not state its rate, so {guess:g} Hz was taken: set Rate if that is wrong']
    )
    return replace(recording, rate=rate or guess, warnings=recording.warnings + doubts)


def _up_axis(bodies: list[Floats], labels: dict[int, str], points: Floats, scale: float) -> tuple[str, bool]:
    """The up axis, and whether it is clear. The `labels` and `points` are the first actor's."""
    up, is_clear = up_axis(bodies)
    some = Take(tuple(labels.values()), scale * glimpse(points, 1)[0], 1)
    if are_keypoints(some) and (by_posture := posture_axis(some, up)):
        return by_posture, True
    return up, is_clear


def _bodies(actors: list[tuple[dict[int, str], Floats]], rate: float) -> list[Floats]:
    """A subsample of each performer's markers, without props and unlabelled points if enough remain."""
    named = []
    for labels, points in actors:
        columns = [column for column, label in enumerate(labels.values()) if not is_unlabelled(label)]
        if len(columns) >= MIN_ON_A_BODY:
            named.append(glimpse(points, rate)[:, :, columns])
    return named or [glimpse(points, rate) for _, points in actors]


def _check_choice(path: Path, kind: str, choice: str | None, choices: Collection[str]) -> None:
    if choice is not None and choice not in choices:
        raise FileError(f'"{path.name}" cannot have the {kind} "{choice}": choose from {", ".join(choices)}')


def _check_file(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise FileError(f'"{path.name}" is not a marker file: choose from {", ".join(SUFFIXES)}')
    if not path.is_file():
        raise FileError(f'"{path}" does not exist or is not a file: check the name and the folder')
    size = path.stat().st_size
    if size == 0:
        raise FileError(f'"{path.name}" is empty: copy or export it again')
    if size > MAX_BYTES:
        raise FileError(f'"{path.name}" is over the limit of {MAX_BYTES >> 30} GB: export a shorter range')
