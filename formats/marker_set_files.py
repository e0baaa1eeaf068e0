"""Reads and writes marker set files. docs/formats.md has the format."""

import json
import tomllib
from pathlib import Path

from ..solvers.jobs.markers.catalogue import marker_set_of
from ..solvers.jobs.markers.layout import MarkerSet
from .presets import check_version, refusing_malformed, write_preset

FORMAT_VERSION = 1


def read_marker_set(path: Path) -> MarkerSet:
    with refusing_malformed(path, "marker set", "correct or delete it"):
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        check_version(path, table["format"], FORMAT_VERSION)
        return marker_set_of(table)


def write_marker_set(path: Path, markers: MarkerSet) -> None:
    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)  # For printable text, TOML's strings are JSON's.

    lines = [f"format = {FORMAT_VERSION}", f"name = {quoted(markers.name)}", "", "[markers]"]
    for label, (site, weight) in markers.layout.items():
        lines.append(f"{quoted(label)} = {{ site = {quoted(site.name)}, weight = {weight:.4f} }}")
    write_preset(path, "\n".join(lines))
