"""A serialisable snapshot of an armature, so that its actions can be read after it is deleted."""

import json
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from bpy.types import Object

from ...solvers.animation import Inheritance, Skeleton
from ...solvers.maths.vectors import Floats
from ..fcurves.channels import Snapshot, snapshot_of
from .armature import pose_bones, read_skeleton


@dataclass(frozen=True, eq=False)
class Setup:
    """An armature's skeleton and channel snapshots. `parent_matrix` (4, 4) is its parent-to-world."""

    skeleton: Skeleton
    bones: dict[str, Snapshot]
    armature: Snapshot
    parent_matrix: Floats

    @classmethod
    def of(cls, obj: Object) -> "Setup":
        bones = {bone.name: snapshot_of(bone) for bone in pose_bones(obj)}
        parent = np.array(obj.parent.matrix_world @ obj.matrix_parent_inverse) if obj.parent else np.eye(4)
        return cls(read_skeleton(obj), bones, snapshot_of(obj), parent)

    @classmethod
    def from_json(cls, text: str) -> "Setup":
        data = json.loads(text)
        skeleton = Skeleton(
            tuple(data["names"]),
            tuple(data["parents"]),
            np.array(data["rest_heads"]).reshape(-1, 3),
            np.array(data["rest_axes"]).reshape(-1, 3, 3),
            np.array(data["lengths"]),
            tuple(Inheritance(**rule) for rule in data["inheritance"]),
        )
        bones = {bone[0]: Snapshot(*bone) for bone in data["bones"]}
        return cls(skeleton, bones, Snapshot(*data["armature"]), np.array(data["parent_matrix"]))

    def to_json(self) -> str:
        data = vars(self.skeleton) | {
            "inheritance": [vars(rule) for rule in self.skeleton.inheritance],
            "bones": list(self.bones.values()),
            "armature": self.armature,
            "parent_matrix": self.parent_matrix,
        }
        return json.dumps(data, default=np.ndarray.tolist)

    def only(self, names: Collection[str]) -> "Setup":
        """A copy restricted to these bones and their ancestors. Unknown names are ignored."""
        bones = (bone for bone, name in enumerate(self.skeleton.names) if name in names)
        return replace(self, skeleton=self.skeleton.only(bones))
