"""The objects that belong with an armature: its skins and props, and the targets of its constraints."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
from bpy.types import ArmatureModifier, Mesh, Object

from ...solvers.animation import Limb, Skeleton
from ...solvers.contacts.skin import Skin
from ...solvers.errors import RigError
from ...solvers.maths.vectors import TINY, Floats, Indices, length
from ..context import current_layer, current_scene, read_array
from .armature import armature_of, pose_bones
from .influences import driven_bones

HOLDS = {"CHILD_OF", "COPY_TRANSFORMS", "COPY_LOCATION", "ARMATURE"}  # The constraints that hold a prop.


def deformers(obj: Object, rig: Object) -> list[ArmatureModifier]:
    return [it for it in obj.modifiers if isinstance(it, ArmatureModifier) and it.object == rig]


def character_parts(rig: Object) -> list[Object]:
    """The visible objects to export with an armature: its skinned meshes and all descendants of either."""
    skins = [obj for obj in current_layer().objects if deformers(obj, rig)]
    hanging = [child for parent in (rig, *skins) for child in parent.children_recursive]
    return [obj for obj in dict.fromkeys([*skins, *hanging]) if obj.visible_get() and obj != rig]


def holders_of(obj: Object) -> Iterator[tuple[Object, str]]:
    """Yields each object that a constraint holds this one to, with the bone's name if it is an armature."""
    constraints: Any = obj.constraints
    for constraint in constraints:
        for it in getattr(constraint, "targets", [constraint]) if constraint.type in HOLDS else ():
            if it.target:
                yield it.target, it.subtarget if it.target.type == "ARMATURE" else ""


def is_prop_of(obj: Object, holders: Collection[Object]) -> bool:
    """Whether a constraint holds it to one of these objects. A camera or a light is no prop."""
    return obj.type not in ("CAMERA", "LIGHT") and any(it in holders for it, _ in holders_of(obj))


def parts_with_props(rig: Object) -> list[Object]:
    """The armature, its `character_parts`, and the visible props of any of those, with theirs in turn."""
    found = dict.fromkeys([rig, *character_parts(rig)])
    loose = [obj for obj in current_layer().objects if obj.constraints and obj.visible_get()]
    while props := [obj for obj in loose if obj not in found and is_prop_of(obj, found)]:
        found |= dict.fromkeys(it for obj in props for it in (obj, *character_parts(obj)))
    return list(found)


def attached_objects(rig: Object) -> list[Object]:
    """The armature's skins and own props, and all descendants of it or of those, hidden or not."""
    tops = [rig, *(it for it in current_scene().objects if deformers(it, rig) or is_prop_of(it, [rig]))]
    return [part for top in tops for part in (top, *top.children_recursive) if part != rig]


def followed_objects(rig: Object) -> list[Object]:
    """The other objects that its bones' constraints aim at."""
    constraints = [it for bone in pose_bones(rig) for it in bone.constraints if it.enabled]
    targets = (getattr(it, name, None) for it in constraints for name in ("target", "pole_target"))
    return [obj for obj in dict.fromkeys(targets) if obj and obj != rig]


def read_skin(obj: Object) -> Skin:
    """Reads the visible meshes that are skinned or parented to its bones. Weights are read lazily."""
    meshes, parts = [], [np.zeros((0, 3))]
    for part in character_parts(obj):
        if isinstance(part.data, Mesh) and (matrix := _to_armature(part, obj)) is not None:
            meshes.append(part)
            parts.append(read_array(part.data.vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3])
    starts = np.cumsum([len(points) for points in parts])

    def weights(vertices: Indices, bones: Sequence[str]) -> Floats:
        owners, found = np.searchsorted(starts, vertices, "right") - 1, np.zeros((len(vertices), len(bones)))
        columns = _nearest_among(obj, bones)
        for owner in set(owners):
            own = vertices[owners == owner] - starts[owner]
            found[owners == owner] = _weights(meshes[owner], obj, own, columns, len(bones))
        return found

    return Skin(np.concatenate(parts), weights, _moving_bones(obj, meshes))


def skinned_bones(obj: Object) -> tuple[str, ...]:
    """The bones that move its skins, hidden or not, as far as their vertex groups tell."""
    skins = _skins(obj)
    return _moving_bones(obj, skins) if skins else ()


def _moving_bones(obj: Object, parts: list[Object]) -> tuple[str, ...]:
    """The bones that move these meshes, as far as their vertex groups and parents tell."""
    bones = armature_of(obj).bones
    groups = {group.name for part in parts if deformers(part, obj) for group in part.vertex_groups}
    parents = {part.parent_bone for part in parts if part.parent == obj and part.parent_type == "BONE"}
    return tuple(it.name for it in bones if it.name in parents or (it.use_deform and it.name in groups))


def _nearest_among(rig: Object, names: Sequence[str]) -> dict[str, int]:
    """For each bone, the index in `names` of itself or its nearest ancestor, or -1."""
    columns = {name: column for column, name in enumerate(names)}
    return {
        bone.name: next((columns[it.name] for it in (bone, *bone.parent_recursive) if it.name in columns), -1)
        for bone in armature_of(rig).bones
    }


def _weights(skin: Any, rig: Object, vertices: Indices, columns: dict[str, int], count: int) -> Floats:
    """Skin weights (vertices, count), normalised as the Armature modifier does it."""
    bones, weights = armature_of(rig).bones, np.zeros((len(vertices), count + 1))  # The last is for -1.
    if skin.find_armature() != rig:
        weights[:, columns[skin.parent_bone]] = 1
        return weights[:, :-1]
    deforming = (it for it in skin.vertex_groups if it.name in bones and bones[it.name].use_deform)
    groups = {it.index: columns[it.name] for it in deforming}
    every = skin.data.vertices
    for row, index in zip(weights, vertices.tolist(), strict=True):
        for it in every[index].groups:
            if it.group in groups:
                row[groups[it.group]] += it.weight
    return np.asarray(weights[:, :-1] / np.maximum(weights.sum(axis=1, keepdims=True), TINY))


def has_weights(rig: Object, bone: str) -> bool:
    """Whether moving this bone alone would move any vertex."""
    for skin in _skins(rig) if armature_of(rig).bones[bone].use_deform else ():
        if isinstance(skin.data, Mesh) and (group := skin.vertex_groups.find(bone)) >= 0:
            weights = (weight for vertex in skin.data.vertices for weight in vertex.groups)
            if any(weight.group == group and weight.weight > 0 for weight in weights):
                return True
    return False


def check_legs_move_skin(rig: Object, skeleton: Skeleton, legs: Sequence[Limb]) -> None:
    """Raises if a shin's skin is on a bone that would stay behind, as in a file with a baked control rig."""
    for leg in legs:
        hip, knee, _ = leg.joints(skeleton)
        distances = length(skeleton.rest_heads - skeleton.rest_heads[knee])
        at_knee = np.flatnonzero(distances < distances[hip] / 10)
        for bone in np.setdiff1d(at_knee, skeleton.subtrees([hip])).tolist():
            name, above = skeleton.names[bone], {skeleton.names[it] for it in skeleton.ancestry(bone)}
            if above.isdisjoint(driven_bones(rig)) and has_weights(rig, name) > has_weights(rig, leg.lower):
                raise RigError(
                    f'The skin of the leg "{leg.upper}" is on "{name}", which does not follow it: '
                    "export only the deforming bones, parented as chains"
                )


def loose_skins(rig: Object) -> list[Object]:
    """The skinned meshes that would not follow the armature's object. Raises if one cannot be parented."""
    skins, children = _skins(rig), rig.children_recursive
    loose = [skin for skin in skins if skin not in children and skin.parent not in skins]
    for skin in loose:
        if not skin.is_editable or rig in skin.children_recursive:
            raise RigError(f'"{skin.name}" would not follow "{rig.name}": make it a child of the armature')
    return loose


def adopt(rig: Object, skins: list[Object]) -> None:
    """Parents the meshes to the armature, keeping their world transforms."""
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
    is_on_bone = part.parent == obj and part.parent_type == "BONE"
    bone = pose_bones(obj).get(part.parent_bone) if is_on_bone else None
    return np.array(bone.bone.matrix_local @ bone.matrix.inverted_safe() @ matrix) if bone else None
