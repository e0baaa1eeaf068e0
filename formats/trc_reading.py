"""Reads a TRC file: a header, then a row for each frame with its number, its time, and X, Y, Z by marker."""

import csv
import math
import re
from collections.abc import Iterator
from itertools import dropwhile, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from ..solvers.errors import FileError
from ..solvers.jobs.markers.take import plain
from ..solvers.maths.vectors import zeros
from .recording import Recording, check_limits, empty_points, printable
from .text import ESCAPING, UTF_8, codec, wrong_encoding
from .trc_header import Header, numbered_lines, read_header, split_cells
from .trc_timing import frame_times

LEADING = 2  # The frame's number and its time.
MAX_SAMPLES_PER_BYTE = 10  # Rows may stop early, but a small file must not ask for gigabytes.
# Between the labels and the first frame: the row of axes, and any that hold no number, such as units.
HEADING = re.compile(r"x\d*y.*|\D*")
# How spreadsheets, R and C libraries write a missing number.
MISSING = re.compile(r"|-|\.|na|#?n/a|null|none|[-+]?(nan\(\w*\)|1\.#(qnan|ind)0*)", re.IGNORECASE)


def read_trc(path: Path, encoding: str = UTF_8) -> Recording:
    try:
        with path.open(encoding=codec(encoding), errors=ESCAPING) as file:
            return _read(path, file)
    except UnicodeError as error:  # UTF-16 without its byte-order mark.
        raise FileError(wrong_encoding(path, encoding)) from error
    except csv.Error as error:
        raise FileError(f'"{path.name}" has a quotation mark that is not closed: export it again') from error


def _read(path: Path, file: TextIO) -> Recording:
    header = read_header(path, file)
    rows, markers = _measure(path, file, header)
    points, stamps = empty_points(path, rows, markers), zeros(rows, LEADING)
    for row, (number, line) in enumerate(_rows(path, file, header)):
        values = _numbers(path, number, line, header)
        stamps[row] = values[:LEADING]
        coordinates = np.array(values[LEADING:]).reshape(-1, 3)
        points[row, : len(coordinates)] = coordinates

    frames, rate, warnings = frame_times(path, stamps[:, 0], stamps[:, 1], header.rate)
    if frames[-1] >= rows:
        listed, points = points, empty_points(path, int(frames[-1]) + 1, markers)
        points[frames] = listed
    if header.frames not in (rows, len(points)) and not math.isnan(header.frames):
        warnings.append(f'"{path.name}" has {rows:,} frames, though its header says {header.frames:,.0f}')
    labels = header.labels + [""] * (markers - len(header.labels))
    return Recording(labels, points, rate, header.units, warnings)


def _rows(path: Path, file: TextIO, header: Header) -> Iterator[tuple[int, str]]:
    """The lines that hold a frame, with their numbers."""
    file.seek(0)
    blank = f' \t\n"\0\x1a\xa0{header.delimiter}'
    lines = islice(numbered_lines(path, file), header.last_line, None)
    filled = ((number, line) for number, line in lines if line.strip(blank))
    return dropwhile(lambda row: HEADING.fullmatch(plain(row[1])), filled)


def _measure(path: Path, file: TextIO, header: Header) -> tuple[int, int]:
    """Counts rows and markers, so that a bad file is refused before any memory is allocated for it."""
    size = path.stat().st_size
    # A count that the file has room for may be true, and then one over the limits needs no reading on.
    if 0 < header.frames * len(header.labels) < size:
        check_limits(path, int(header.frames), len(header.labels))
    rows, widest, narrowest, last = 0, 0, math.inf, ""
    for _, line in _rows(path, file, header):
        if rows:
            narrowest = min(narrowest, last.count(header.delimiter))
        rows, widest, last = rows + 1, max(widest, len(_cells(line, header))), line
    if not rows:
        raise FileError(f'"{path.name}" has no frames: copy or export it again')
    # A whole last row under a count that is a little off is a careless header, not a cut.
    is_short = last.count(header.delimiter) < min(narrowest, LEADING + 3 * len(header.labels) - 1)
    if not last.endswith("\n") and (rows < header.frames or (is_short and rows > 1)):
        raise FileError(f'"{path.name}" is cut short in frame {rows:,}: copy or export it again')
    if 2 * rows <= header.frames:
        raise FileError(
            f'"{path.name}" ends after {rows:,} of its {header.frames:,.0f} frames: '
            "copy or export it again, or correct NumFrames"
        )
    markers = max(len(header.labels), (widest - LEADING) // 3)
    if markers > len(header.labels) and not header.aligned:
        raise FileError(
            f'"{path.name}" has {len(header.labels)} labels for {markers} markers: '
            "put each marker's label above its X column"
        )
    if rows * markers > MAX_SAMPLES_PER_BYTE * size:
        raise FileError(f'"{path.name}" has far more markers than its rows have values for: export it again')
    return rows, markers


def _cells(line: str, header: Header) -> list[str]:
    """Splits a row into cells, without trailing blank ones, which editors add and remove at will."""
    return split_cells(line.rstrip(f" \t\n{header.delimiter}"), header.delimiter)


def _numbers(path: Path, number: int, line: str, header: Header) -> list[float]:
    """Parses a row: its frame number, its time, and three coordinates per marker, with NaN for a gap."""
    cells, width = _cells(line, header), LEADING + 3 * len(header.labels)
    try:
        values = [float(cell) if cell else math.nan for cell in cells]
    except ValueError:
        values = [_odd_number(path, number, cell) for cell in cells]
    # Where only spaces part the values, nothing shows which of them is missing.
    is_ambiguous = header.delimiter not in line and len(values) < width
    beyond = (len(values) - LEADING) % 3
    if len(values) < LEADING or is_ambiguous or (beyond and not np.isnan(values[-beyond:]).all()):
        raise FileError(
            f'Line {number} of "{path.name}" has {len(values)} values where {width} belong: '
            "correct that line, or export the file again"
        )
    return values[: len(values) - beyond]


def _odd_number(path: Path, number: int, cell: str) -> float:
    if MISSING.fullmatch(cell.strip()):
        return math.nan
    try:
        return float(cell)
    except ValueError:
        # 1,234 is a thousand in one country and one in the next, so it is not guessed at.
        remedy = "write numbers like 1234.5, with no comma" if "," in cell else "correct it or leave it blank"
        raise FileError(
            f'Line {number} of "{path.name}" has "{printable(cell)[:30]}" where a number belongs: {remedy}'
        ) from None
