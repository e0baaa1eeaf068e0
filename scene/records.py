"""Registers the property groups that Surefoot stores its data in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import bpy

FORMAT_VERSION = 1
OVERRIDABLE: Any = {"LIBRARY_OVERRIDABLE"}
INSERTABLE: Any = {*OVERRIDABLE, "USE_INSERTION"}  # For a collection that a library override may add to.


@dataclass(frozen=True)
class Records:
    """The `classes`, and the `properties` that Blender's own types get, by owner and name."""

    classes: Sequence[Any]
    properties: Mapping[tuple[type, str], object]

    def register(self) -> None:
        for cls in self.classes:
            bpy.utils.register_class(cls)
        for (owner, name), definition in self.properties.items():
            setattr(owner, name, definition)

    def unregister(self) -> None:
        for owner, name in self.properties:
            delattr(owner, name)
        for cls in reversed(self.classes):
            bpy.utils.unregister_class(cls)


def stamp(record: Any, _context: object) -> None:
    """An `update` for a setting that the user may change before any job has given its record a version."""
    record.version = max(record.version, FORMAT_VERSION)


def item_at(items: Any, index: int) -> Any:
    """The item of a collection at a list's active index, or None if that is out of range."""
    return items[index] if 0 <= index < len(items) else None
