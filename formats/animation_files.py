"""The kinds of animation file. Blender's importers and exporters read and write them."""

import json
import os
import re
from collections.abc import Sequence
from enum import Enum
from itertools import count
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from ..solvers.errors import FileError

UpAxis = Literal["Y", "Z"]


class FileType(Enum):
    BVH = ".bvh"
    FBX = ".fbx"
    GLB = ".glb"
    GLTF = ".gltf"


SUFFIXES = tuple(kind.value for kind in FileType)
AVATAR = ".vrm"  # A .glb with extensions, which is read and never written.
INPUT_SUFFIXES = (*SUFFIXES, AVATAR)


def input_type(path: Path) -> FileType:
    return FileType.GLB if path.suffix.lower() == AVATAR else file_type(path)


def file_type(path: Path) -> FileType:
    if path.suffix.lower() not in SUFFIXES:
        raise FileError(f'"{path.name}" is of no known type: use {", ".join(SUFFIXES)}')
    return FileType(path.suffix.lower())


def side_files(path: Path, kinds: tuple[str, ...] = ("buffers", "images")) -> list[Path]:
    """The buffers and textures that a .gltf file names. What is wrong with one is for its importer to say."""
    try:
        table = json.loads(path.read_bytes()) if path.suffix.lower() == FileType.GLTF.value else {}
        links = (part.get("uri", "data:") for kind in kinds for part in table.get(kind, ()))
        return [path.parent / unquote(link) for link in links if not link.startswith("data:")]
    except (OSError, ValueError, TypeError, AttributeError):
        return []


def side_places(path: Path) -> list[Path]:
    """The files besides itself that writing it may replace."""
    if path.suffix.lower() != FileType.GLTF.value:
        return []
    textures = os.walk(path.with_name(texture_folder(path)))
    return [
        path.with_suffix(".bin"),
        *(Path(folder, name) for folder, _, names in textures for name in names),
    ]


def texture_folder(path: Path) -> str:
    """Each .gltf has its own, since two characters' textures may have one name."""
    return f"{plain_stem(path)}_textures"


def plain_stem(path: Path) -> str:
    """As text that Blender can hold, which a name from another system's encoding is not."""
    return path.stem.encode(errors="surrogateescape").decode(errors="backslashreplace")


def written_suffix(path: Path) -> str:
    """That of a file which is made of this one."""
    return FileType.GLB.value if path.suffix.lower() == AVATAR else path.suffix


def safe_name(name: str) -> str:
    """For use in a file's name: without the characters that some system forbids there."""
    return re.sub(r'[<>:"/\\|?*\0-\x1f]', "_", name).strip(" .") or "_"


def unique_names(names: Sequence[str]) -> list[str]:
    """With a number after each that repeats an earlier one, in whatever case."""
    taken: dict[str, str] = {}
    for name in names:
        tries = (f"{name} {number}" if number > 1 else name for number in count(1))
        free = next(it for it in tries if it.casefold() not in taken)
        taken[free.casefold()] = free
    return list(taken.values())
