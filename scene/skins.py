"""The objects that belong with an armature: the meshes that it moves, and what its bones follow."""

from typing import Any

import numpy as np
from bpy.types import ArmatureModifier, Mesh, Object

from ..solvers.contacts.treads import Skin
from ..solvers.errors import RigError
from ..solvers.vectors import Floats, Indices
from .armature import armature_of, pose_bones
from .context import current_layer, current_scene


def deformers(obj: Object, rig: Object) -> list[ArmatureModifier]:
    return [it for it in obj.modifiers if isinstance(it, ArmatureModifier) and it.object == rig]


def character_parts(rig: Object) -> list[Object]:
    """What goes into a file with an armature: the meshes that it deforms and all on it, if visible."""
    skins = [obj for obj in current_layer().objects if deformers(obj, rig)]
    hanging = [child for parent in (rig, *skins) for child in parent.children_recursive]
    return [obj for obj in dict.fromkeys([*skins, *hanging]) if obj.visible_get() and obj != rig]


def followed_objects(rig: Object) -> list[Object]:
    """The other objects that its bones' constraints aim at."""
    constraints = [it for bone in pose_bones(rig) for it in bone.constraints if it.enabled]
    targets = (getattr(it, name, None) for it in constraints for name in ("target", "pole_target"))
    return [obj for obj in dict.fromkeys(targets) if obj and obj != rig]


def read_skin(obj: Object) -> Skin:
    """The visible meshes that it deforms or its bones carry. Weights are slow to read, and so wait."""
    meshes, parts = [], [np.zeros((0, 3))]
    for part in character_parts(obj):
        if isinstance(part.data, Mesh) and (matrix := _to_armature(part, obj)) is not None:
            flat = np.empty(3 * len(part.data.vertices), np.float32)
            part.data.vertices.foreach_get("co", flat)
            meshes.append(part)
            parts.append(flat.reshape(-1, 3) @ matrix[:3, :3].T + matrix[:3, 3])
    starts = np.cumsum([len(points) for points in parts])

    def shares(vertices: Indices, bone: str) -> Floats:
        owners, found = np.searchsorted(starts, vertices, "right") - 1, np.zeros(len(vertices))
        for owner in set(owners):
            found[owners == owner] = _shares(
                meshes[owner], obj, vertices[owners == owner] - starts[owner], bone
            )
        return found

    return Skin(np.concatenate(parts), shares)


def _shares(skin: Any, rig: Object, vertices: Indices, bone: str) -> list[float]:
    """How much of each vertex goes with a bone and those below it."""
    bones = armature_of(rig).bones
    below = {bone, *(child.name for child in bones[bone].children_recursive)}
    if skin.find_armature() != rig:
        return [skin.parent_bone in below] * len(vertices)
    counts = {
        it.index: it.name in below
        for it in skin.vertex_groups
        if it.name in bones and bones[it.name].use_deform
    }
    every = (
        [it for it in skin.data.vertices[index].groups if it.group in counts] for index in vertices.tolist()
    )
    return [
        sum(it.weight for it in own if counts[it.group]) / (sum(it.weight for it in own) or 1)
        for own in every
    ]


def has_weights(rig: Object, bone: str) -> bool:
    """Whether moving this bone alone would move any vertex."""
    for skin in _skins(rig) if armature_of(rig).bones[bone].use_deform else ():
        if isinstance(skin.data, Mesh) and (group := skin.vertex_groups.find(bone)) >= 0:
            weights = (weight for vertex in skin.data.vertices for weight in vertex.groups)
            if any(weight.group == group and weight.weight > 0 for weight in weights):
                return True
    return False


def loose_skins(rig: Object) -> list[Object]:
    """Those that would stay behind, and so be torn, if the armature's object moved. Raises if one must."""
    skins, children = _skins(rig), rig.children_recursive
    loose = [skin for skin in skins if skin not in children and skin.parent not in skins]
    for skin in loose:
        if not skin.is_editable or rig in skin.children_recursive:
            raise RigError(f'"{skin.name}" would not follow "{rig.name}": make it a child of the armature')
    return loose


def adopt(rig: Object, skins: list[Object]) -> None:
    """Makes them the armature's children, where they are now."""
    for skin in skins:
        from_own = skin.matrix_world @ skin.matrix_basis.inverted_safe()
        skin.parent, skin.parent_type = rig, "OBJECT"
        skin.matrix_parent_inverse = rig.matrix_world.inverted_safe() @ from_own


def _skins(rig: Object) -> list[Object]:
    return [obj for obj in current_scene().objects if deformers(obj, rig)]


def _to_armature(part: Object, obj: Object) -> Floats | None:
    matrix = obj.matrix_world.inverted_safe() @ part.matrix_world
    if part.find_armature() == obj:
        return np.array(matrix)
    bone = (
        obj.pose.bones.get(part.parent_bone)
        if obj.pose and part.parent == obj and part.parent_type == "BONE"
        else None
    )
    return np.array(bone.bone.matrix_local @ bone.matrix.inverted_safe() @ matrix) if bone else None
