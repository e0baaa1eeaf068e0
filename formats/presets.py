"""Presets that a user saves and may edit: bone maps in JSON and marker sets in TOML. See docs/formats.md."""

import json
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..solvers.errors import FileError
from ..solvers.jobs.markers.catalogue import marker_set_of
from ..solvers.jobs.markers.layout import MarkerSet
from .whole_files import make_folder, whole_file

BONE_MAP_VERSION = 1
SIDES = ("source", "target")
MARKER_SET_VERSION = 1
# What a file of the wrong syntax or shape raises, while it is parsed and taken apart.
_MALFORMED = (OSError, ValueError, KeyError, TypeError, AttributeError)


def read_bone_map(path: Path) -> tuple[dict[str, dict[str, str]], dict[str, Any]]:
    """Reads a bone map: for each of `SIDES`, a dict from role to bone; and its adjustments by name."""
    with refusing_malformed(path, "bone map", "correct it, or choose another"):
        table = json.loads(path.read_bytes())
        check_version(path, table["format"], BONE_MAP_VERSION)
        sides = {side: {role: it for role, it in table[side].items() if it and it.strip()} for side in SIDES}
        return sides, dict(table.get("adjustments", {}))


def write_bone_map(
    path: Path, sides: Mapping[str, Mapping[str, str]], adjustments: Mapping[str, Any]
) -> None:
    table = {"format": BONE_MAP_VERSION, **sides, "adjustments": adjustments}
    write_preset(path, json.dumps(table, indent=2, ensure_ascii=False))


def read_marker_set(path: Path) -> MarkerSet:
    with refusing_malformed(path, "marker set", "correct or delete it"):
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        check_version(path, table["format"], MARKER_SET_VERSION)
        return marker_set_of(table)


def write_marker_set(path: Path, markers: MarkerSet) -> None:
    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)  # For printable text, TOML's strings are JSON's.

    lines = [f"format = {MARKER_SET_VERSION}", f"name = {quoted(markers.name)}", "", "[markers]"]
    for label, (site, weight) in markers.layout.items():
        lines.append(f"{quoted(label)} = {{ site = {quoted(site.name)}, weight = {weight:.4f} }}")
    write_preset(path, "\n".join(lines))


@contextmanager
def refusing_malformed(path: Path, kind: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise FileError(f'"{path}" is not UTF-8 text, as a {kind} must be: save it as UTF-8') from error
    except _MALFORMED as error:
        raise FileError(f'"{path}" is no {kind} ({error}): {remedy}') from error


def check_version(path: Path, version: int, newest: int) -> None:
    if version > newest:
        raise FileError(f'"{path.name}" was saved by a newer Surefoot: update the extension')


def write_preset(path: Path, text: str) -> None:
    """Writes a preset atomically, creating its folder if needed."""
    make_folder(path.parent)
    with whole_file(path) as draft:
        draft.write_text(f"{text}\n", encoding="utf-8")
