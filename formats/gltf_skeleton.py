"""Adds a skin to an animation-only glTF file, whose joints would otherwise import as empties."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from .clip_contents import gltf_table, mapped
from .gltf_takes import Document

MIN_JOINTS = 3


def with_skeleton(path: Path, folder: Path) -> Path | None:
    """Writes a copy with a skin into `folder`, if the file animates a tree of bare nodes. Else None."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError, struct.error):
        with mapped(path) as data:
            table = gltf_table(data)
        if not {"skins", "meshes"}.intersection(filter(table.get, table)) and (
            skeletons := _skeletons(table)
        ):
            document = Document(path)
            document.table["skins"] = [{"joints": joints} for joints in skeletons]
            document.path, document.is_binary = folder / path.with_suffix(".glb").name, True
            document.save()
            return document.path
    return None


def _skeletons(table: Any) -> list[list[int]]:
    """The joint list for each topmost animated node: that node and its descendants."""

    def below(node: int) -> Iterator[int]:
        for child in table["nodes"][node].get("children", ()):
            yield from (child, *below(child))

    animated = {it["target"]["node"] for clip in table["animations"] for it in clip["channels"]}
    tops = animated.difference(*map(below, animated))
    return [joints for top in sorted(tops) if len(joints := [top, *below(top)]) >= MIN_JOINTS]
