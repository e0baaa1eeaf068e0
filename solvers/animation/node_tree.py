"""A skeleton as a file's node hierarchy, in which each node inherits its parent's whole transform."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..maths import rotations
from ..maths.vectors import Floats, column_lengths, compose, inverse, length, transform
from .inheritance import Inheritance
from .kinematics import Pose, decompose, rotation_of
from .skeleton import Skeleton

MAX_SHEAR = 0.02  # As a share of a bone's size. Less does not show on a skin.
ORIGIN = -1  # In place of a bone: the armature's own axes.


class Node(NamedTuple):
    """A node that follows `bone`. If it `unstretches`, it has the bone's head and its parent's rotation."""

    name: str
    parent: int
    bone: int
    unstretches: bool = False


@dataclass(frozen=True, eq=False)
class NodeTree:
    """A hierarchy of nodes that follow bones of the `source`, each listed after its parent."""

    source: Skeleton
    nodes: Sequence[Node]

    @classmethod
    def of(cls, skeleton: Skeleton) -> "NodeTree":
        pairs = enumerate(zip(skeleton.names, skeleton.parents, strict=True))
        return cls(skeleton, [Node(name, parent, bone) for bone, (name, parent) in pairs])

    @property
    def rest(self) -> Pose:
        """The source's rest pose, as one frame."""
        return Pose(self.source.rest_heads[None], self.source.rest_axes[None])

    def skeleton(self, scale: float = 1) -> Skeleton:
        heads, axes = zip(*(self.goal(node, self.rest) for node in self.nodes), strict=True)
        return Skeleton(
            names=tuple(node.name for node in self.nodes),
            parents=tuple(node.parent for node in self.nodes),
            rest_heads=scale * np.concatenate(heads),
            rest_axes=np.concatenate(axes),
            lengths=scale * self.source.lengths[[max(node.bone, 0) for node in self.nodes]],
            inheritance=(Inheritance(),) * len(self.nodes),
        )

    def goal(self, node: Node, pose: Pose) -> tuple[Floats, Floats]:
        """A node's target heads (frames, 3) and axes (frames, 3, 3), for a `pose` in armature space."""
        if node.bone == ORIGIN:
            return np.zeros((len(pose.heads), 3)), np.tile(np.eye(3), (len(pose.heads), 1, 1))
        if node.unstretches:
            parent_axes = self.goal(self.nodes[node.parent], pose)[1]
            return pose.heads[:, node.bone], rotations.to_matrix(rotation_of(parent_axes))
        return pose.heads[:, node.bone], pose.axes[:, node.bone]

    def local_transforms(self, pose: Pose) -> Iterator[tuple[Floats, Floats, Floats, float]]:
        """For each node: locations, rotations and scales relative to its parent, and the shear that is lost.

        Heads and directions are exact, since each node is relative to the transform that its parent reached.
        """
        reached: dict[int, tuple[Floats, Floats]] = {-1: (np.zeros(3), np.eye(3))}
        for index, node in enumerate(self.nodes):
            (heads, axes), (origins, parent_axes) = self.goal(node, pose), reached[node.parent]
            from_parent = inverse(parent_axes)
            quaternions, scales = decompose(compose(from_parent, axes))
            reached[index] = heads, compose(parent_axes, rotations.to_matrix(quaternions) * scales[:, None])
            shear = _difference(reached[index][1], axes)
            yield transform(from_parent, heads - origins), quaternions, scales, shear

    def unstretched(self, poses: Sequence[Pose], wanted: Collection[int]) -> "NodeTree":
        """Inserts a node above each `wanted` bone that its parent's non-uniform scale would shear."""
        nodes, indices = list[Node](), {-1: -1}
        for index, node in enumerate(self.nodes):
            parent = indices[node.parent]
            if node.bone in wanted and parent >= 0 and any(self._is_sheared(node, pose) for pose in poses):
                name = _free_name(f"{node.name[:48]} unstretch", {it.name for it in (*self.nodes, *nodes)})
                nodes.append(Node(name, parent, node.bone, unstretches=True))
                parent = len(nodes) - 1
            indices[index] = len(nodes)
            nodes.append(node._replace(parent=parent))
        return NodeTree(self.source, nodes)

    def _is_sheared(self, node: Node, pose: Pose) -> bool:
        axes, parent_axes = pose.axes[:, node.bone], self.goal(self.nodes[node.parent], pose)[1]
        return _shear(compose(inverse(parent_axes), axes)) > _shear(axes) + MAX_SHEAR


def deforming_tree(skeleton: Skeleton, deforming: Collection[int]) -> NodeTree:
    """A node tree of only the `deforming` bones, under one root.

    A control rig parents them to mechanism bones, each of which stands for the deforming bone with the same
    head and direction. The root is their topmost common ancestor, or else a new node.
    """
    parents = {bone: skeleton.parents[bone] for bone in deforming if skeleton.parents[bone] in deforming}
    heads, directions = skeleton.rest_heads, skeleton.rest_axes[:, :, 1]
    alike = (length(heads[:, None] - heads) < 1e-4 * skeleton.radius) & (directions @ directions.T > 0.999)
    for bone in sorted(set(deforming) - parents.keys()):
        starts = [bone, *(it for it in np.flatnonzero(alike[bone]).tolist() if it not in deforming)]
        above = (it for start in starts for it in skeleton.ancestry(start)[-2::-1])
        twins = (
            twin for it in above for twin in ([it] if it in deforming else np.flatnonzero(alike[it]).tolist())
        )
        parents[bone] = next((it for it in twins if it in deforming and not _is_below(it, bone, parents)), -1)

    tops = [bone for bone in parents if parents[bone] < 0]
    root = next(iter(skeleton.common_ancestors(tops)), ORIGIN)
    nodes = [Node(skeleton.names[root] if root != ORIGIN else _free_name("root", skeleton.names), -1, root)]
    for index, node in enumerate(nodes):
        below = (
            it for it in sorted(parents) if it != root and (root if it in tops else parents[it]) == node.bone
        )
        nodes += [Node(skeleton.names[bone], index, bone) for bone in below]
    return NodeTree(skeleton, nodes)


def _is_below(bone: int, ancestor: int, parents: Mapping[int, int]) -> bool:
    while bone >= 0 and bone != ancestor:
        bone = parents.get(bone, -1)
    return bone == ancestor


def _free_name(name: str, taken: Collection[str]) -> str:
    return _free_name(f"{name}_", taken) if name in taken else name


def _shear(axes: Floats) -> float:
    quaternions, scales = decompose(axes)
    return _difference(rotations.to_matrix(quaternions) * scales[:, None], axes)


def _difference(axes: Floats, wanted: Floats) -> float:
    return float((column_lengths(axes - wanted) / column_lengths(wanted)).max())
