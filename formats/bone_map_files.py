"""Bone maps as JSON files."""

import json
from collections.abc import Mapping
from pathlib import Path

from ..solvers.errors import FileError

FORMAT_VERSION = 1
SIDES = ("source", "target")


def read_bone_map(path: Path) -> dict[str, dict[str, str]]:
    """For each of the `SIDES`: role -> bone."""
    try:
        table = json.loads(path.read_bytes())
        if table["format"] > FORMAT_VERSION:
            raise FileError(f'"{path.name}" was saved by a newer Surefoot: update the extension')
        return {side: {role: bone.strip() for role, bone in table[side].items() if bone} for side in SIDES}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise FileError(f'"{path}" is no bone map ({error}): correct it, or choose another') from error


def write_bone_map(path: Path, sides: Mapping[str, Mapping[str, str]]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        text = json.dumps({"format": FORMAT_VERSION, **sides}, indent=2, ensure_ascii=False)
        path.write_text(f"{text}\n", encoding="utf-8")
    except OSError as error:
        raise FileError(
            f'"{path}" cannot be written ({error.strerror}): check the name and the folder'
        ) from error
