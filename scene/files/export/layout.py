"""Turns what was sampled in the scene into takes, in a file's axes and units."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from bpy.types import Object

from ....formats.takes import AnimationTake, Track, is_still
from ....solvers.animation.node_tree import ORIGIN, NodeTree
from ....solvers.animation.up_axis import TO_FILE_AXES
from ....solvers.maths.vectors import Flags, Floats
from .sampling import Parent, Parents, Sampled, Trees, skinning_rig

# FBX's cameras look along X, and its lights down Y.
FBX_AXES = {"CAMERA": np.array([[0.0, 0, 1], [0, 1, 0], [-1, 0, 0]]), "LIGHT": TO_FILE_AXES["Y"].T}


@dataclass(frozen=True, eq=False)
class ExportLayout:
    """The nodes of a file. Lengths are multiplied by `scale`, and the topmost nodes by `root_scale` too.

    `still` is where the objects are when no take plays. `unit` is the file's, in metres.
    """

    parents: Parents
    trees: Trees
    still: Sampled
    is_fbx: bool
    up: str
    scale: float
    root_scale: float
    unit: float

    def still_transform(self, obj: Object) -> Track:
        return self._scaled(obj, self.still.tracks[obj].first())

    def moving(self, clips: Sequence[Sampled]) -> set[Object]:
        """The objects that leave their `still` transforms in any clip. Skins follow their bones instead."""
        objects = (obj for obj in self.parents if not skinning_rig(obj, self.trees))
        rest = {obj: self.still.tracks[obj].first() for obj in objects}
        return {obj for obj in rest if not all(it.tracks[obj].stays_at(rest[obj]) for it in clips)}

    def morphing(self, clips: Sequence[Sampled]) -> set[Object]:
        """The objects whose shape keys leave their still values."""
        return {
            obj
            for obj, weights in self.still.weights.items()
            for name, still in weights.items()
            if not is_still(np.concatenate([still[:1], *(it.weights[obj][name] for it in clips)]))
        }

    def take(
        self,
        name: str,
        frames: int,
        rate: float,
        clip: Sampled,
        moving: Collection[Object],
        morphing: Collection[Object],
        keyed_bones: Mapping[Object, Collection[str]] | None,
    ) -> tuple[AnimationTake, float]:
        """Builds one clip's take, and returns it with the largest shear that it cannot represent.

        Bones at rest that are not among the `keyed_bones` are left out, so that a clip of one arm stays one.
        """
        tracks, shear = {}, 0.0
        tags = {obj: node_tag(index) for index, obj in enumerate(self.parents)}
        for index, (obj, parent) in enumerate(self.parents.items()):
            if obj in moving:
                scaled = self._scaled(obj, clip.tracks[obj])
                tracks[tags[obj]] = scaled.in_axes(self._axes(parent), self._axes(Parent(obj)))
            for bone, is_root, track, rest, lost in self._bone_tracks(obj, clip) if obj in self.trees else ():
                shear = max(shear, lost)
                if keyed_bones is None or bone in keyed_bones[obj] or not track.stays_at(rest):
                    track = track._replace(locations=self.scale * track.locations)
                    parent_axes = self._axes(Parent(obj, "" if is_root else bone))
                    tracks[node_tag(index, bone)] = track.in_axes(parent_axes, np.eye(3))
        if not tracks and not morphing:  # A take needs a channel, to have a length.
            return self.take(name, frames, rate, clip, moving, morphing, None)
        weights = {tags[obj]: clip.weights[obj] for obj in self.parents if obj in morphing}
        contacts = {tags[obj]: it for obj, it in clip.contacts.items()}
        return AnimationTake(name, frames, rate, tracks, weights, contacts), shear

    def _bone_tracks(self, rig: Object, clip: Sampled) -> Iterator[tuple[str, bool, Track, Track, float]]:
        """For each node: its name, whether it is a root, its track, its rest, and the shear that it loses."""
        tree, hidden = self.trees[rig], _with_inherited(self.trees[rig], clip.hidden[rig])
        posed, resting = tree.local_transforms(clip.poses[rig]), tree.local_transforms(tree.rest)
        for node, local, rest in zip(tree.nodes, posed, resting, strict=True):
            locations, quaternions, scales, shear = local
            if node.bone != ORIGIN and not node.unstretches:
                scales = np.where(hidden[:, node.bone], 0, scales)
            yield node.name, node.parent < 0, Track(locations, quaternions, scales), Track(*rest[:3]), shear

    def _scaled(self, obj: Object, track: Track) -> Track:
        root = self.root_scale if self.parents[obj] is None else 1
        return Track(root * self.scale * track.locations, track.rotations, root * track.scales)

    def _axes(self, node: Parent | None) -> Floats:
        """(3, 3): the axes that Blender's exporter gives a node, in terms of its axes in the scene."""
        if node is None:
            return TO_FILE_AXES[self.up].T
        if node.bone:
            return np.eye(3)
        if self.is_fbx:
            return FBX_AXES.get(node.obj.type, np.eye(3))
        return np.eye(3) if node.obj.type in FBX_AXES else TO_FILE_AXES["Y"].T


def node_tag(index: int, bone: str = "") -> str:
    """The tag that identifies a node: the file's object at `index`, or one of its bones."""
    return f"{index}/{bone}"


def _with_inherited(tree: NodeTree, hidden: Flags) -> Flags:
    """Extends `hidden` to bones that inherit a zero scale from a bone that is not their file parent."""
    if not hidden.any():
        return hidden
    source, own, gone = tree.source, hidden.copy(), hidden.all(axis=-1)
    for bone, parent in enumerate(source.parents):
        if parent >= 0 and not source.inheritance[bone].scale.startswith("NONE"):
            gone[:, bone] |= gone[:, parent]
    for node in tree.nodes:
        above = tree.nodes[node.parent].bone if node.parent >= 0 else ORIGIN
        if node.bone != ORIGIN:
            own[gone[:, node.bone] & ~(gone[:, above] & (above != ORIGIN)), node.bone] = True
    return own
