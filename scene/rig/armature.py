"""Converts between an armature object and a `Skeleton`."""

from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np
from bpy.types import Armature, Bone, Object, PoseBone, bpy_prop_collection

from ...solvers.animation import Inheritance, Skeleton
from ...solvers.errors import RigError
from ..context import current_scene, read_array, select_only

MIN_BONE_LENGTH = 1e-4  # Blender deletes bones that have next to no length.


def armature_of(obj: Object) -> Armature:
    if not isinstance(obj.data, Armature):
        raise RigError(f'"{obj.name}" is not an armature: select the armature that has the animation')
    return obj.data


def pose_bones(obj: Object) -> "bpy_prop_collection[PoseBone]":
    armature_of(obj)
    assert obj.pose is not None
    return obj.pose.bones


def active_bone(obj: Object) -> str:
    """The name of the active bone, or an empty string."""
    return bone.name if (bone := armature_of(obj).bones.active) else ""


def selected_bones(obj: Object) -> frozenset[str]:
    """The selected bones' names. Selection is on the bone in Blender 4, and on the pose bone from 5."""
    owners: list[Any] = [bone if hasattr(bone, "select") else bone.bone for bone in pose_bones(obj)]
    return frozenset(owner.name for owner in owners if owner.select)


def read_skeleton(obj: Object) -> Skeleton:
    listed = armature_of(obj).bones
    bones = list(_parents_first([bone for bone in listed if bone.parent is None]))
    indices = {bone.name: index for index, bone in enumerate(bones)}
    matrices = read_array(listed, "matrix_local", 16).reshape(-1, 4, 4)
    order = {name: index for index, name in enumerate(listed.keys())}
    rest = matrices[[order[name] for name in indices]].swapaxes(1, 2).astype(float, order="C")
    return Skeleton(
        names=tuple(indices),
        parents=tuple(indices[bone.parent.name] if bone.parent else -1 for bone in bones),
        rest_heads=rest[:, :3, 3],
        rest_axes=rest[:, :3, :3],
        lengths=np.array([bone.length for bone in bones]),
        inheritance=tuple(
            Inheritance(
                connected=bone.use_connect,
                rotation=bone.use_inherit_rotation,
                scale=bone.inherit_scale,
                local_location=bone.use_local_location,
            )
            for bone in bones
        ),
    )


def create_armature(name: str, skeleton: Skeleton) -> Object:
    """A new armature object in the scene, which is left active and alone in the selection."""
    obj = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    current_scene().collection.objects.link(obj)
    reshape_armature(obj, skeleton)
    return obj


def reshape_armature(obj: Object, skeleton: Skeleton) -> None:
    """Fits an armature to a skeleton: adds missing bones and moves the rest, keeping their other settings."""
    bones = armature_of(obj).edit_bones
    select_only([obj])
    bpy.ops.object.mode_set(mode="EDIT")
    for index, rule in enumerate(skeleton.inheritance):
        bone = bones.get(skeleton.names[index]) or bones.new(skeleton.names[index])
        axes, head = skeleton.rest_axes[index], skeleton.rest_heads[index]
        bone.head, bone.tail = head, head + axes[:, 1] * max(skeleton.lengths[index], MIN_BONE_LENGTH)
        bone.align_roll(axes[:, 2].tolist())
        if skeleton.parents[index] >= 0:
            bone.parent = bones[skeleton.names[skeleton.parents[index]]]
        bone.use_connect, bone.use_local_location = rule.connected, rule.local_location
        bone.use_inherit_rotation, bone.inherit_scale = rule.rotation, rule.scale
    bpy.ops.object.mode_set(mode="OBJECT")


def _parents_first(roots: list[Bone]) -> Iterator[Bone]:
    waiting = roots[::-1]
    while waiting:
        bone = waiting.pop()
        yield bone
        waiting += list(bone.children)[::-1]
