"""A binary FBX file as a tree of elements, read and written by Blender's own parser and encoder."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

# The encoder's method for each type of value.
ENCODERS = {
    **{"B": "bool", "C": "char", "Z": "int8", "Y": "int16", "I": "int32", "L": "int64"},
    **{"F": "float32", "D": "float64", "R": "bytes", "S": "string"},
    **{"b": "bool_array", "c": "byte_array", "i": "int32_array", "l": "int64_array"},
    **{"f": "float32_array", "d": "float64_array"},
}


class Element(NamedTuple):
    """An FBX element, as the parser gives it. `props_type` has a letter of `ENCODERS` for each of `props`."""

    id: bytes
    props: list[Any]
    props_type: bytes
    elems: list["Element"]


def read_tree(path: Path) -> tuple[Element, int]:
    """The root, and the format's version."""
    from io_scene_fbx import parse_fbx

    root, version = parse_fbx.parse(str(path))
    return root, version


def is_whole(path: Path) -> bool:
    """Whether the add-on is on, and its parser gets to the file's connections."""
    try:
        return any(find(read_tree(path)[0], b"Connections"))
    except Exception:  # noqa: BLE001  # The parser raises whatever the damage happens to cause.
        return False


def write_tree(path: Path, root: Element, version: int) -> None:
    from io_scene_fbx import encode_bin

    def encoded(element: Element) -> Any:
        result = encode_bin.FBXElem(element.id)
        for letter, value in zip(element.props_type.decode(), element.props, strict=True):
            getattr(result, f"add_{ENCODERS[letter]}")(value)
        result.elems = [encoded(child) for child in element.elems]
        return result

    encode_bin.write(str(path), encoded(root), version)


def add(parent: Element, name: bytes, types: bytes = b"", *values: object) -> Element:
    props = [np.ascontiguousarray(it) if isinstance(it, np.ndarray) else it for it in values]
    parent.elems.append(child := Element(name, props, types, []))
    return child


def find(parent: Element, *names: bytes) -> Iterator[Element]:
    """The elements at the end of this path."""
    for child in parent.elems:
        if child.id == names[0]:
            yield from find(child, *names[1:]) if names[1:] else [child]


def find_property(owner: Element, name: bytes) -> Element | None:
    """Finds a property element, whose `props` are its name, two type names, its flags and its values."""
    return next((it for it in find(owner, b"Properties70", b"P") if it.props[0] == name), None)


def remove_property(owner: Element, name: bytes) -> None:
    for table in find(owner, b"Properties70"):
        table.elems[:] = [it for it in table.elems if it.props[0] != name]


def set_property(
    owner: Element, name: bytes, kind: bytes, flags: bytes, types: bytes, *values: object
) -> None:
    remove_property(owner, name)
    table = next(find(owner, b"Properties70"), None) or add(owner, b"Properties70")
    add(table, b"P", b"SSSS" + types, name, kind, b"Time" * (kind == b"KTime"), flags, *values)


def name_of(element: Element) -> str:
    """The name of an FBX object, without its class suffix."""
    return str(element.props[1].rpartition(b"\0\1")[0].decode(errors="replace"))
