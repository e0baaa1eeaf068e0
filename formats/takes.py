"""Named animations of a file's nodes, as the FBX and glTF writers take them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..solvers.contacts import Contacts
from ..solvers.maths import rotations, signals
from ..solvers.maths.vectors import Floats

NODE_TAG = "surefoot_node"  # The user property by which a node is found in what Blender's exporters wrote.
CONTACTS = "surefoot_contacts"  # The user property of an armature's node that holds `contacts_text`.
CONTACTS_VERSION = 1


class Track(NamedTuple):
    """A node relative to its parent: `locations` and `scales` (frames, 3), and `rotations` (frames, 4)."""

    locations: Floats
    rotations: Floats
    scales: Floats

    def first(self) -> "Track":
        return Track(*(values[:1] for values in self))

    def stays_at(self, pose: "Track") -> bool:
        """Whether every frame equals the single-frame `pose`."""
        quaternions = self.rotations * np.copysign(1, self.rotations @ pose.rotations[0])[:, None]
        pairs = zip(self._replace(rotations=quaternions), pose, strict=True)
        return all(is_still(np.concatenate([start, values]), 1e-5) for values, start in pairs)

    def in_axes(self, parent: Floats, own: Floats) -> "Track":
        """The same motion after a change of the parent's basis and the node's own, each (3, 3)."""
        before, after = rotations.from_matrix(np.array([parent.T, own]))
        quaternions = rotations.multiply(rotations.multiply(before, self.rotations), after)
        return Track(self.locations @ parent, rotations.continuous(quaternions), self.scales @ np.abs(own))


@dataclass(frozen=True, eq=False)
class AnimationTake:
    """A named animation of `frames` poses at `rate` Hz. Nodes are keyed by their `NODE_TAG`.

    `weights` are those (frames,) of a mesh's shape keys, by name. `contacts` belong to an armature.
    """

    name: str
    frames: int
    rate: float
    tracks: Mapping[str, Track]
    weights: Mapping[str, Mapping[str, Floats]]
    contacts: Mapping[str, Contacts]

    @property
    def seconds(self) -> Floats:
        return np.arange(self.frames) / self.rate

    def keys(self, values: Floats) -> tuple[Floats, Floats]:
        """The key times and values for a channel (frames, n). A static one gets just its two ends."""
        kept = sorted({0, self.frames - 1}) if is_still(values) else slice(None)
        return self.seconds[kept], values[kept]


@dataclass(frozen=True)
class Credit:
    """A file's credit metadata. `fields` are FBX's title, author and so on, or glTF's `asset.extras`.

    `source` is the JSON of the glTF file that it came from, whose other extras are carried over.
    """

    copyright: str = ""
    fields: Mapping[str, Any] = field(default_factory=dict)
    source: Mapping[str, Any] = field(default_factory=dict)


def is_still(values: Floats, tolerance: float = 1e-7) -> bool:
    return bool(np.ptp(values, axis=0).max() <= tolerance * max(np.abs(values[0]).max(), 1))


def plants_of(take: AnimationTake, contacts: Contacts) -> dict[str, list[list[float]]]:
    """For each point, as "Left Heel": the seconds of the first and the last pose of each plant."""
    found = {}
    for point, planted in zip(contacts.points, contacts.planted.T, strict=True):
        ends = np.array([(span.start, span.stop - 1) for span in signals.spans(planted)])
        found[" ".join(point)] = np.round(ends / take.rate, 6).tolist()
    return found


def contacts_text(takes: Sequence[AnimationTake], node: str) -> str:
    """An armature's plants in all takes, as JSON. Empty if it has none."""
    clips = {
        take.name: {"seconds": round(take.seconds[-1], 6), "plants": plants_of(take, take.contacts[node])}
        for take in takes
        if node in take.contacts
    }
    return json.dumps({"version": CONTACTS_VERSION, "clips": clips}) if clips else ""
