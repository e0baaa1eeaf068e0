"""Edits glTF files: adds takes and credit to an exported character, and a skin to a file that has none.

Without a skin, the joints of an animation-only file would import as empties.
"""

import json
import struct
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np

from ..solvers.maths.vectors import Floats
from .clip_contents import gltf_table, mapped
from .takes import CONTACTS, NODE_TAG, AnimationTake, Credit, contacts_text, plants_of

FLOAT = 5126
SHAPES = {1: "SCALAR", 3: "VEC3", 4: "VEC4"}
MIN_JOINTS = 3


class Document:
    """An editable glTF file, either a .glb or a .gltf with one .bin: its JSON `table` and its `buffer`."""

    def __init__(self, path: Path) -> None:
        self.path, self.buffer, data = path, bytearray(), path.read_bytes()
        self.is_binary = data[:4] == b"glTF"
        end = 20 + struct.unpack_from("<I", data, 12)[0] if self.is_binary else len(data)
        self.table: Any = json.loads(data[20 * self.is_binary : end])
        self.link = self.table.get("buffers", [{}])[0].get("uri")
        self.buffer += path.with_name(unquote(self.link)).read_bytes() if self.link else data[end + 8 :]
        self._accessors: dict[tuple[bytes, int, bool], int] = {}

    def accessor(self, values: Floats, is_time: bool = False) -> int:
        """Adds an accessor for `values` (n, 1, 3 or 4), and returns its index. Equal values share one."""
        numbers = np.ascontiguousarray(values, "<f4")
        if (key := (numbers.tobytes(), numbers.shape[1], is_time)) not in self._accessors:
            views, accessors = (self.table.setdefault(name, []) for name in ("bufferViews", "accessors"))
            self.buffer += bytes(-len(self.buffer) % 4)
            views.append({"buffer": 0, "byteOffset": len(self.buffer), "byteLength": numbers.nbytes})
            self.buffer += key[0]
            bounds = {"min": [float(numbers.min())], "max": [float(numbers.max())]} if is_time else {}
            shape = {"componentType": FLOAT, "count": len(numbers), "type": SHAPES[numbers.shape[1]]}
            accessors.append({"bufferView": len(views) - 1, **shape, **bounds})
            self._accessors[key] = len(accessors) - 1
        return self._accessors[key]

    def save(self) -> None:
        self.buffer += bytes(-len(self.buffer) % 4)
        self.table["buffers"] = [{"byteLength": len(self.buffer)}]
        if not self.is_binary:
            link = self.table["buffers"][0]["uri"] = self.link or quote(self.path.with_suffix(".bin").name)
            self.path.with_name(unquote(link)).write_bytes(self.buffer)
            self.path.write_text(json.dumps(self.table, indent=1), "ascii")
            return
        text = json.dumps(self.table, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        with self.path.open("wb") as file:
            file.write(struct.pack("<4sII", b"glTF", 2, 28 + len(text) + len(self.buffer)))
            file.write(struct.pack("<I4s", len(text), b"JSON") + text)
            file.write(struct.pack("<I4s", len(self.buffer), b"BIN\0"))
            file.write(self.buffer)


def add_takes(path: Path, takes: Sequence[AnimationTake], credit: Credit) -> None:
    document = Document(path)
    table, nodes = document.table, {}
    for index, node in enumerate(table["nodes"]):
        if (tag := node.get("extras", {}).pop(NODE_TAG, None)) is not None:
            nodes[tag] = index
            node["extras"] |= {CONTACTS: text} if (text := contacts_text(takes, tag)) else {}
        if not node.get("extras", True):
            del node["extras"]
    table["animations"] = [_animation(document, take, nodes) for take in takes]
    _add_credit(table, credit)
    document.save()


def _animation(document: Document, take: AnimationTake, nodes: Mapping[str, int]) -> dict[str, Any]:
    animation: dict[str, Any] = {"name": take.name, "channels": [], "samplers": []}

    def add(tag: str, path: str, values: Floats) -> None:
        seconds, values = take.keys(values)
        output = document.accessor(values.reshape(-1, 1) if path == "weights" else values)
        target = {"node": nodes[tag], "path": path}
        animation["channels"].append({"sampler": len(animation["samplers"]), "target": target})
        animation["samplers"].append({"input": document.accessor(seconds[:, None], True), "output": output})

    for tag, track in take.tracks.items():
        add(tag, "translation", track.locations)
        add(tag, "rotation", np.roll(track.rotations, -1, axis=1))
        add(tag, "scale", track.scales)
    for tag, weights in take.weights.items():
        mesh = document.table["nodes"][nodes[tag]].get("mesh")  # One without faces is left out.
        extras = {} if mesh is None else document.table["meshes"][mesh].get("extras", {})
        if names := extras.get("targetNames"):
            add(tag, "weights", np.column_stack([weights[name] for name in names]))
    if take.contacts:
        plants = {tag: plants_of(take, contacts) for tag, contacts in take.contacts.items()}
        animation["extras"] = {CONTACTS: [{"node": nodes[tag], "plants": it} for tag, it in plants.items()]}
    return animation


def _add_credit(table: Any, credit: Credit) -> None:
    """Copies the source's credit and extras, in place of Blender's, which are its add-ons' settings."""
    source, scene = credit.source, table["scenes"][0]
    stated = {"copyright": credit.copyright, "extras": credit.fields}
    table["asset"] |= {name: it for name, it in stated.items() if it}
    scene.pop("extras", None)
    for old in source.get("scenes", [])[source.get("scene", 0) :][:1]:
        scene |= {name: old[name] for name in ("name", "extras") if name in old}
    table |= {"extras": source["extras"]} if "extras" in source else {}
    extras = {old.get("name"): old.get("extras") for old in source.get("animations", ())}
    for animation in table["animations"]:
        if isinstance(old := extras.get(animation["name"]), dict):
            kept = {name: old[name] for name in old if name != CONTACTS}
            animation["extras"] = kept | animation.get("extras", {})


def with_skeleton(path: Path, folder: Path) -> Path | None:
    """Writes a copy with a skin into `folder`, if the file animates a tree of bare nodes. Else None."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError, struct.error):
        with mapped(path) as data:
            table = gltf_table(data)
        if not (table.get("skins") or table.get("meshes")) and (skeletons := _skeletons(table)):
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
