"""Bone maps as JSON files."""

import json
from collections.abc import Mapping
from pathlib import Path

from .presets import check_version, refusing_malformed, write_preset

FORMAT_VERSION = 1
SIDES = ("source", "target")


def read_bone_map(path: Path) -> dict[str, dict[str, str]]:
    """Reads a bone map: for each of `SIDES`, a dict from role to bone."""
    with refusing_malformed(path, "bone map", "correct it, or choose another"):
        table = json.loads(path.read_bytes())
        check_version(path, table["format"], FORMAT_VERSION)
        return {
            side: {role: bone for role, bone in table[side].items() if bone and bone.strip()}
            for side in SIDES
        }


def write_bone_map(path: Path, sides: Mapping[str, Mapping[str, str]]) -> None:
    write_preset(path, json.dumps({"format": FORMAT_VERSION, **sides}, indent=2, ensure_ascii=False))
