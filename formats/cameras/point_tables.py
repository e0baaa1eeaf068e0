"""Reads CSV files of 2D points: DeepLabCut's, a row to a frame; Caliscope's and blobs, a row to a point."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np

from ...solvers.character.keypoint_layouts import LAYOUTS, UNUSED
from ...solvers.character.keypoints import keypoint_name
from ...solvers.errors import FileError
from ...solvers.maths.vectors import Floats, Indices, Singles
from ...solvers.progress import Steps
from ..recording import is_rate, printable
from ..text import UTF_8
from ..text_tables import (
    MAX_HEADER_LINES,
    filled_cells,
    filled_lines,
    has_decimal_commas,
    numbered_lines,
    opened_table,
    row_numbers,
    split_cells,
)
from .views import MAX_CAMERAS, MAX_KEYPOINTS, View, check_samples, singles, view_of

# The columns of a table with a row for each point: Caliscope's names, old and new, and those for blobs.
COLUMNS = {
    "frame": ("sync_index", "frame"),
    "x": ("img_loc_x", "x"),
    "y": ("img_loc_y", "y"),
    "camera": ("port", "cam_id", "camera"),
    "point": ("point_id", "keypoint_id"),
    "object": ("object_id",),
    "time": ("frame_time", "time"),
    "confidence": ("confidence",),
}
# The layouts of Caliscope's trackers, whose names its files have.
TRACKERS = {
    "holistic|(?<![a-z])pose": "MediaPipe with hands",
    "halpe": "HALPE",
    "wholebody": "COCO-WholeBody",
}
BODY, HAND = 33, 21  # MediaPipe's keypoints. Caliscope numbers the hands from 100 and 200.
CELLS_AT_A_TIME = 200_000


class Header(NamedTuple):
    """A table's header rows in lower case or, for DeepLabCut's, as they are; and the last one's line."""

    rows: list[list[str]]
    line: int
    delimiter: str


def header_of(path: Path) -> Header | None:
    """The header of a table of 2D points. None for any other table, such as one of 3D points or of times."""
    with opened_table(path, UTF_8) as file:
        above: dict[str, list[str]] = {}
        for number, line in islice(numbered_lines(path, file), MAX_HEADER_LINES):
            delimiter = max(",;\t|", key=line.count)
            cells = [cell.strip() for cell in filled_cells(line, delimiter)]
            names = [re.sub(r"\s+", "_", cell.lower()) for cell in cells]
            if names[0] == "coords" and "bodyparts" in above and "z" not in names:
                return Header([above.get("individuals", []), above["bodyparts"], names], number, delimiter)
            if all({*COLUMNS[it]} & {*names} for it in ("frame", "x", "y")) and "z" not in names:
                return Header([names], number, delimiter)
            above[names[0]] = cells
    return None


def read_table(path: Path, header: Header) -> Steps[list[View]]:
    with opened_table(path, UTF_8) as file:
        return (yield from (_read_points if len(header.rows) == 1 else _read_frames)(path, file, header))


def _numbers(
    path: Path, file: TextIO, header: Header, columns: Sequence[int]
) -> Iterator[tuple[float, Floats]]:
    """The numbers (rows, columns) of the table in parts, each with the share of the file that was read."""
    delimiter, width, pick = header.delimiter, len(header.rows[-1]), itemgetter(*columns)
    lines, size, done, count = filled_lines(path, file, header.line, delimiter), path.stat().st_size, 0, 0
    commas = None
    while part := list(islice(lines, CELLS_AT_A_TIME // width + 1)):
        rows = [split_cells(line, delimiter) for _, line in part]
        for (number, line), cells in zip(part, rows, strict=True):
            if len(cells) != width:
                if len(cells) < width and not line.endswith("\n"):
                    raise FileError(f'"{path.name}" is cut short in line {number:,}: copy or export it again')
                if len(cells) <= min(columns[1:]) or any(map(str.strip, cells[width:])):
                    raise FileError(
                        f'Line {number} of "{path.name}" has {len(cells)} values where {width} belong: '
                        "correct that line, or export the file again"
                    )
                cells += [""] * (width - len(cells))
        picked = list(map(pick, rows))
        commas = commas or has_decimal_commas(picked[:100])
        try:
            numbers = np.array(list(map(float, chain.from_iterable(picked)))).reshape(len(picked), -1)
        except ValueError:
            commas = commas or has_decimal_commas(picked)
            numbers = np.array(
                [row_numbers(path, line, it, commas) for (line, _), it in zip(part, picked, strict=True)]
            )
        done, count = done + sum(len(line) for _, line in part), count + numbers.size
        check_samples(path.name, count // 5)
        yield min(done / size, 1), numbers
    if not count:
        raise FileError(f'"{path.name}" has no points below its header: copy or export it again')


def _read_frames(path: Path, file: TextIO, header: Header) -> Steps[list[View]]:
    """DeepLabCut's table. The points that it keeps apart as "single" belong to no one, and are left out."""
    individuals, parts, coordinates = header.rows
    keys = zip(individuals or [""] * len(parts), parts, coordinates, strict=False)
    columns = {key: column for column, key in enumerate(keys) if column and key[0] != "single"}
    people, names = (list(dict.fromkeys(key[at] for key in columns if key[2] == "x")) for at in (0, 1))
    axes = ("x", "y", "likelihood")[: 2 + ("likelihood" in coordinates)]
    if not 1 < len(names) <= MAX_KEYPOINTS or len(parts) != len(coordinates):
        raise FileError(f'The header of "{path.name}" does not name two or more body parts: export it again')
    try:
        picked = [columns[person, name, axis] for person in people for name in names for axis in axes]
    except KeyError as error:
        raise FileError(
            f'"{path.name}" has no column for {printable(" ".join(error.args[0]))}: export it again'
        ) from None
    frames, points = [], []
    for share, numbers in _numbers(path, file, header, [0, *picked]):
        values = np.ones((len(numbers) * len(people), len(names), 3), np.float32)
        values[..., : len(axes)] = singles(numbers[:, 1:]).reshape(len(values), len(names), -1)
        frames.append(np.repeat(numbers[:, 0], len(people)))
        points.append(values)
        yield share
    labels = [keypoint_name(name) or printable(name) or UNUSED for name in names]
    view = view_of(path.name, np.concatenate(frames), np.concatenate(points), tuple(labels))
    # It appends its network's name to the video's.
    return [view._replace(name=re.sub(r"(?<=.)(DLC_|DeepCut_|_?superanimal_).*", "", path.stem))]


def _read_points(path: Path, file: TextIO, header: Header) -> Steps[list[View]]:
    """A table with a row for each point. Without a column for the camera, it is all of one."""
    (names,) = header.rows
    columns = {role: names.index(name) for role, own in COLUMNS.items() for name in own if name in names}
    _, first = next(filled_lines(path, file, header.line, header.delimiter), (0, ""))
    if re.search(
        "[0-9]", dict(zip(names, split_cells(first, header.delimiter), strict=False)).get("obj_loc_x", "")
    ):
        raise FileError(
            f'"{path.name}" has the corners of a calibration board: choose a recording of a person'
        )
    parts: dict[float, list[tuple[Any, Singles]]] = {}
    clock = []
    for share, numbers in _numbers(path, file, header, list(columns.values())):
        table = dict.fromkeys(COLUMNS, np.zeros(len(numbers))) | {"confidence": np.ones(len(numbers))}
        table |= dict(zip(columns, numbers.T, strict=True))
        ids = np.column_stack([table[it] for it in ("frame", "object", "point", "camera")])
        if not (np.abs(ids) < 2**31).all() or (ids % 1).any() or (ids[:, 1:] < 0).any():
            raise FileError(
                f'"{path.name}" has a frame, camera or point that is no whole number: export it again'
            )
        values = singles(np.column_stack([table[it] for it in ("x", "y", "confidence")]))
        for camera in np.unique(table["camera"]).tolist():
            is_own = table["camera"] == camera
            parts.setdefault(camera, []).append((ids[is_own, :3].astype(np.int32), values[is_own]))
        if len(parts) > MAX_CAMERAS:
            raise FileError(f'"{path.name}" has over {MAX_CAMERAS} cameras: export fewer')
        clock.append(np.column_stack([table["frame"], table["time"]])[:: len(numbers) // 100 + 1])
        yield share

    used = np.unique(np.concatenate([np.unique(ids[:, 2]) for each in parts.values() for ids, _ in each]))
    labels, slots = _keypoints(path, used) if "point" in columns else ((), None)
    views = []
    for camera in sorted(parts):
        rows, values = map(np.concatenate, zip(*parts.pop(camera), strict=True))
        frames, points = (
            (rows[:, 0], values[:, None])
            if slots is None
            else _by_person(path, rows, values, slots, len(labels))
        )
        name = f"cam_{camera:.0f}" if "camera" in columns else path.stem
        views.append(
            view_of(path.name, frames, points, labels)._replace(name=name, rate=_rate(np.concatenate(clock)))
        )
    return views


def _keypoints(path: Path, ids: Indices) -> tuple[tuple[str, ...], Indices]:
    """The labels if Caliscope's tracker is known, and the keypoint of each id, which is -1 on the face."""
    if ids.max() > MAX_KEYPOINTS:
        raise FileError(f'"{path.name}" has a point {ids.max()}, which no known tracker has: check the file')
    slots = np.arange(MAX_KEYPOINTS + 1)
    name = next((it for pattern, it in TRACKERS.items() if re.search(pattern, path.stem.lower())), "")
    if name.startswith("MediaPipe") or (ids.max() >= 100 and not ((ids >= BODY) & (ids < 100)).any()):
        if not ((ids >= HAND) & (ids < BODY)).any():
            raise FileError(f'"{path.name}" has hands, but no body: use a tracker of the pose')
        name, slots[BODY:] = "MediaPipe with hands", -1
        slots[100 : 100 + HAND], slots[200 : 200 + HAND] = BODY + np.arange(2 * HAND).reshape(2, -1)
    labels = next((it.labels for it in LAYOUTS if it.name == name and len(it.labels) > slots[ids].max()), ())
    slots[ids.max() + 1 :] = -1
    return labels, slots


def _by_person(
    path: Path, ids: Indices, values: Singles, slots: Indices, count: int
) -> tuple[Indices, Singles]:
    """Gathers rows of (frame, object, point) and (x, y, confidence) into detections and their frames."""
    keys, rows = np.unique((ids[:, 0].astype(np.int64) << 31) + ids[:, 1], return_inverse=True)
    count = count or int(slots.max()) + 1
    check_samples(path.name, len(keys) * count)
    points = np.zeros((len(keys), count + 1, 3), np.float32)
    points[rows, slots[ids[:, 2]]] = values
    return keys >> 31, points[:, :count]


def _rate(clock: Floats) -> float:
    """The rate in Hz from rows of frames and times, or 0. A webcam's is near a whole number."""
    frames, times = clock[np.abs(clock[:, 1]) < 1e12].T
    if len(times) < 2 or not (np.ptp(times) and np.ptp(frames)):
        return 0
    seconds = float(np.cov(frames, times)[0, 1] / np.var(frames, ddof=1))
    rate = 1 / seconds if seconds > 1e-9 else 0
    return (round(rate) if abs(rate - round(rate)) < 5e-4 * rate else rate) if is_rate(rate) else 0
