"""Adds takes, textures and credit to an FBX file that has just a character."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import count
from pathlib import Path

import numpy as np

from ....formats.takes import CONTACTS, NODE_TAG, AnimationTake, Credit, contacts_text
from ....solvers.maths import rotations
from ....solvers.maths.vectors import Floats
from ...fcurves.contact_curves import PLANTS
from ..fbx_tree import (
    Element,
    add,
    find,
    find_property,
    name_of,
    read_tree,
    remove_property,
    set_property,
    write_tree,
)
from .textures import Texture

TICKS = 46_186_158_000  # To a second.
STEPPED, LINEAR = 0x2, 0x6104  # A key's flags.
# The third number holds two packed weights.
DEFAULT_TANGENTS = np.array([0, 0, 9.419963346924634e-30, 0], np.float32)
TRANSFORMS = {b"Lcl Translation": b"T", b"Lcl Rotation": b"R", b"Lcl Scaling": b"S"}  # With their labels.


def add_takes(
    path: Path,
    takes: Sequence[AnimationTake],
    credit: Credit,
    textures: Mapping[str, Texture],
    hidden: Collection[str],
) -> None:
    """Adds takes to a file, embeds `textures` (by image name), and marks the `hidden` nodes invisible."""
    root, version = read_tree(path)
    document = _Document(root)
    for tag, model in document.models.items():
        if text := contacts_text(takes, tag):
            set_property(model, CONTACTS.encode(), b"KString", b"U", b"S", text.encode())
        if tag in hidden:
            set_property(model, b"Visibility", b"Visibility", b"A", b"D", 0.0)
    for take in takes:
        document.add_take(take)
    document.count_objects()
    end = max(_ticks(take.seconds[-1]) for take in takes)
    set_property(next(find(root, b"GlobalSettings")), b"TimeSpanStop", b"KTime", b"", b"L", end)
    _embed(document.objects, textures)
    _add_credit(root, credit)
    write_tree(path, root, version)


class _Document:
    def __init__(self, root: Element) -> None:
        self.root = root
        self.objects, self.connections = (next(find(root, it)) for it in (b"Objects", b"Connections"))
        by_id = {it.props[0]: it for it in self.objects.elems}
        self.free_ids = (number for number in count(1) if number not in by_id)
        self.children: dict[int, list[Element]] = defaultdict(list)
        for link in self.connections.elems:
            self.children[link.props[2]].append(by_id[link.props[1]])
        self.models: dict[str, Element] = {}
        for it in self.objects.elems:
            if (tag := find_property(it, NODE_TAG.encode())) and it.id == b"Model":
                self.models[tag.props[4].decode()] = it
            remove_property(it, NODE_TAG.encode())

    def add_take(self, take: AnimationTake) -> None:
        name, end = take.name.encode(), _ticks(take.seconds[-1])
        stack, layer = self._new(b"AnimationStack", name), self._new(b"AnimationLayer", name)
        self._connect(layer, stack)
        entry = add(next(find(self.root, b"Takes")), b"Take", b"S", name)
        add(entry, b"FileName", b"S", name + b".tak")
        for span in (b"Local", b"Reference"):
            set_property(stack, span + b"Stop", b"KTime", b"", b"L", end)
            add(entry, span + b"Time", b"LL", 0, end)

        for tag, track in take.tracks.items():
            model, angles = self.models[tag], np.degrees(rotations.to_euler(track.rotations, "XYZ"))
            channels = track._replace(rotations=angles)
            for kind, values in zip(TRANSFORMS, channels, strict=True):
                rest = 1.0 if kind == b"Lcl Scaling" else 0.0
                still = old.props[4:] if (old := find_property(model, kind)) else [rest] * 3
                set_property(model, kind, kind, b"A+", b"DDD", *still)
                self._add_curves(layer, model, kind, take.keys(values))
        for tag, weights in take.weights.items():
            for channel in self._below(self.models[tag], b"Mesh", b"BlendShape", b"BlendShapeChannel"):
                keys = take.keys(100 * weights[name_of(channel)][:, None])
                self._add_curves(layer, channel, b"DeformPercent", keys)
        for tag, contacts in take.contacts.items():
            root_bone = self._below(self.models[tag], b"LimbNode")[0]  # Unreal reads curves only from bones.
            for point, planted in zip(contacts.points, contacts.planted.T, strict=True):
                kind = PLANTS.name_of(point).encode()
                kept = np.union1d(np.flatnonzero(np.diff(planted)) + 1, [0, take.frames - 1])
                set_property(root_bone, kind, b"Number", b"A+U", b"D", 0.0)
                keys = take.seconds[kept], planted[kept, None].astype(float)
                self._add_curves(layer, root_bone, kind, keys, STEPPED)

    def count_objects(self) -> None:
        definitions = next(find(self.root, b"Definitions"))
        counts = Counter(it.id for it in self.objects.elems if it.id.startswith(b"Animation"))
        for kind, number in counts.items():
            add(add(definitions, b"ObjectType", b"S", kind), b"Count", b"I", number)
        next(find(definitions, b"Count")).props[0] += counts.total()

    def _add_curves(
        self, layer: Element, owner: Element, kind: bytes, keys: tuple[Floats, Floats], flags: int = LINEAR
    ) -> None:
        """Animates the property `kind` of the `owner`, by `keys`: seconds, and values (keys, parts)."""
        seconds, values = keys
        parts = (b"X", b"Y", b"Z") if kind in TRANSFORMS else (kind,)
        node = self._new(b"AnimationCurveNode", TRANSFORMS.get(kind, kind))
        self._connect(node, layer)
        self._connect(node, owner, kind)
        times = np.rint(seconds * TICKS).astype(np.int64)
        for part, column in zip(parts, values.T, strict=True):
            set_property(node, b"d|" + part, b"Number", b"A", b"D", float(column[0]))
            curve = self._new(b"AnimationCurve", b"")
            self._connect(curve, node, b"d|" + part)
            add(curve, b"Default", b"D", float(column[0]))
            add(curve, b"KeyVer", b"I", 4008)
            add(curve, b"KeyTime", b"l", times)
            add(curve, b"KeyValueFloat", b"f", column.astype(np.float32))
            add(curve, b"KeyAttrFlags", b"i", [flags])
            add(curve, b"KeyAttrDataFloat", b"f", DEFAULT_TANGENTS)
            add(curve, b"KeyAttrRefCount", b"i", [len(times)])

    def _new(self, kind: bytes, name: bytes) -> Element:
        label = name + b"\0\1" + kind.replace(b"Animation", b"Anim")
        return add(self.objects, kind, b"LSS", next(self.free_ids), label, b"")

    def _connect(self, child: Element, parent: Element, *kind: bytes) -> None:
        ends = child.props[0], parent.props[0]
        add(self.connections, b"C", b"SLL" + b"S" * len(kind), b"OP" if kind else b"OO", *ends, *kind)

    def _below(self, model: Element, *classes: bytes) -> list[Element]:
        """What is connected to a model through objects of these classes, in turn."""
        found = [model]
        for kind in classes:
            found = [it for parent in found for it in self.children[parent.props[0]] if it.props[2] == kind]
        return found


def _ticks(seconds: float) -> int:
    return round(float(seconds) * TICKS)


def _embed(objects: Element, textures: Mapping[str, Texture]) -> None:
    """Embeds the textures. The exporter would embed at most one of the images that share a file name."""
    for element in (*find(objects, b"Video"), *find(objects, b"Texture")):
        media = next(find(element, b"Media"), None)
        label = media.props[0] if media else element.props[1]
        if not (texture := textures.get(label.rpartition(b"\0\1")[0].decode())):
            continue
        for it in element.elems:
            if it.id.lower() in (b"filename", b"relativefilename"):
                it.props[0] = texture.file_name.encode()
        if path := find_property(element, b"Path"):
            path.props[4] = texture.file_name.encode()
        if element.id == b"Video" and texture.content:
            add(element, b"Content", b"R", texture.content)


def _add_credit(root: Element, credit: Credit) -> None:
    """Writes the credit into the file's metadata. What FBX has no field for goes into the comment."""
    metadata = next(find(root, b"FBXHeaderExtension", b"SceneInfo", b"MetaData"))
    fields = {it.id.decode(): it for it in metadata.elems}
    comment = [credit.copyright] if credit.copyright else []
    for name, value in credit.fields.items():
        if name.capitalize() in fields.keys() - {"Version", "Comment"}:
            fields[name.capitalize()].props[0] = str(value).encode()
        else:
            comment.append(str(value) if name == "Comment" else f"{name}: {value}")
    fields["Comment"].props[0] = "\n".join(comment).encode()
