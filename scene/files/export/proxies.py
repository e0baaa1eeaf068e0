"""Export proxies: temporary copies of a character, for Blender's exporters to read.

For FBX and glTF they stand still, in the file's units, and the animation is added to the file afterwards.
"""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any

import bpy
import numpy as np
from bpy.types import Material, Object
from mathutils import Matrix

from ....formats.takes import NODE_TAG, Track
from ....solvers.animation import Motion, Pose, Skeleton, forward_kinematics, posed
from ....solvers.animation.kinematics import decompose
from ....solvers.animation.node_tree import NodeTree
from ....solvers.maths import rotations
from ....solvers.maths.vectors import Floats, length
from ...clip.writing import key_motion
from ...context import current_scene, select_only, temporarily
from ...fcurves.contact_curves import PLANTS, TOUCHES
from ...fcurves.curves import assign
from ...fcurves.travel_curves import PATHS as TRAVEL_PATHS
from ...rig.armature import armature_of, create_armature, pose_bones
from ..playback import shape_keys
from .layout import ExportLayout, node_tag
from .meshes import applied_mesh, needs_applying
from .sampling import GEOMETRY, Parent, skinning_rig
from .textures import hides_colour_image, link_colour_images

MIN_NODE_SCALE = 1e-4  # The exporters cannot place a node that has no size. Its keys still hide it.


@dataclass
class Proxies:
    """Makes the copies of a `layout`'s objects, which last as long as `cleanup`."""

    layout: ExportLayout
    cleanup: ExitStack
    copies: dict[Any, Any] = field(default_factory=dict)
    _shared: dict[Any, Any] = field(default_factory=dict)

    def add(self) -> None:
        """Creates and selects a proxy of each object, with its name, transform and initial weights."""
        parents, trees = self.layout.parents, self.layout.trees
        with ExitStack() as at_rest:  # For modifiers that depend on a bone, such as a hook.
            if any(needs_applying(it, trees) for it in parents if it.type in GEOMETRY):
                for rig in trees:
                    at_rest.enter_context(temporarily(rig.data, pose_position="REST"))
            meshes = {obj: self._mesh(obj) for obj in parents if obj.type in GEOMETRY}
        for index, obj in enumerate(parents):
            if obj in trees:
                copy = self._armature(obj)
            else:
                copy = bpy.data.objects.new("", meshes.get(obj, obj.data))
                self.cleanup.callback(bpy.data.objects.remove, copy)
                current_scene().collection.objects.link(copy)
            if obj.instance_type == "COLLECTION":
                copy.instance_type, copy.instance_collection = obj.instance_type, obj.instance_collection
            self._borrow_name(obj, copy)
            _copy_properties(obj, copy)
            copy[NODE_TAG] = node_tag(index)
            for bone in (*pose_bones(copy), *armature_of(copy).bones) if obj in trees else ():
                bone[NODE_TAG] = node_tag(index, bone.name)
        for obj, parent in parents.items():
            self._attach(obj, parent, self.layout.still_transform(obj))
            for name, values in self.layout.still.weights.get(obj, {}).items():
                key = shape_keys(self.copies[obj]).key_blocks[name]
                key.slider_min, key.slider_max, key.value, key.mute = -10, 10, values[0], False
        select_only([self.copies[obj] for obj in parents])

    def rename(self, obj: Object, name: str) -> None:
        """Renames an object's proxy. Any object that has the name gives it up until cleanup."""
        if (holder := bpy.data.objects.get(name)) and holder != self.copies[obj]:
            self.cleanup.callback(_give_back, holder, self.copies[obj], name)
            holder.name = f"{name} object"
        self.copies[obj].name = name

    def materials(self) -> list[Material]:
        objects = (copy for copy in self.copies.values() if isinstance(copy, Object))
        return [slot.material for obj in objects for slot in obj.material_slots if slot.material]

    def _borrow_name(self, original: Any, copy: Any) -> None:
        """The copy borrows the original's name, unless that is linked and cannot be renamed."""
        name = original.name
        if original.library is None and original.override_library is None:
            self.cleanup.callback(_give_back, original, copy, name)
            original.name = f"~{name}"
        copy.name, self.copies[original] = name, copy

    def _armature(self, obj: Object) -> Object:
        skeleton = self.layout.trees[obj].skeleton(self.layout.scale)
        rig = create_armature("Export", _unaligned(skeleton, obj) if self.layout.is_fbx else skeleton)
        self.cleanup.callback(bpy.data.batch_remove, [rig, rig.data])
        _copy_properties(obj.data, rig.data)
        for bone in pose_bones(rig):
            if original := pose_bones(obj).get(bone.name):
                _copy_properties(original, bone)
                # glTF has one set for both, and its exporter's versions differ in which they read.
                for owner in [original.bone] if self.layout.is_fbx else [original.bone, original]:
                    _copy_properties(owner, bone.bone)
        return rig

    def _mesh(self, obj: Any) -> Any:
        """The proxy's mesh. Props that share a mesh still share it in the file."""
        rig, is_applied = skinning_rig(obj, self.layout.trees), needs_applying(obj, self.layout.trees)
        has_own_materials = any(slot.link == "OBJECT" for slot in obj.material_slots)
        is_plain = not (rig or is_applied or shape_keys(obj) or has_own_materials)
        if is_plain and obj.data in self._shared:
            return self._shared[obj.data]
        mesh = applied_mesh(obj, self.layout.trees) if is_applied else obj.data.copy()
        self.cleanup.callback(bpy.data.meshes.remove, mesh)
        if obj.data not in self.copies:
            self._borrow_name(obj.data, mesh)
        if is_plain:
            self._shared[obj.data] = mesh
        if mesh.shape_keys:
            mesh.shape_keys.animation_data_clear()
        if self.layout.scale != 1:
            mesh.transform(Matrix.Scale(self.layout.scale, 4), shape_keys=True)
        for index, material in enumerate(mesh.materials):
            slot = obj.material_slots[index] if index < len(obj.material_slots) else None
            shown = slot.material if slot and slot.link == "OBJECT" else material
            mesh.materials[index] = self._material(shown)
        return mesh

    def _material(self, material: Any) -> Any:
        material = material and material.original
        if material and self.layout.is_fbx and material not in self.copies and hides_colour_image(material):
            self.cleanup.callback(bpy.data.materials.remove, copy := material.copy())
            self._borrow_name(material, copy)
            link_colour_images(copy)
        return self.copies.get(material, material)

    def _attach(self, obj: Object, parent: Parent | None, transform: Track) -> None:
        copy, (location, rotation, scale) = self.copies[obj], (values[0] for values in transform)
        copy.rotation_mode, copy.rotation_quaternion = "QUATERNION", rotation
        copy.location = location
        copy.scale = np.where(np.abs(scale) < MIN_NODE_SCALE**2, MIN_NODE_SCALE, scale)
        if parent:
            copy.parent = self.copies[parent.obj]
        if parent and parent.bone:
            copy.parent_type, copy.parent_bone = "BONE", parent.bone
            # Blender counts from the tail.
            copy.location.y -= armature_of(copy.parent).bones[parent.bone].length
        if rig := skinning_rig(obj, self.layout.trees):
            copy.modifiers.new("Armature", "ARMATURE").object = self.copies[rig]
            # The exporters would bind a vertex to any bone that it has a group for.
            idle = {bone.name for bone in armature_of(rig).bones if not bone.use_deform}
            for group in [it for it in copy.vertex_groups if it.name in idle]:
                copy.vertex_groups.remove(group)


def add_bare_skeleton(
    obj: Object, tree: NodeTree, motion: Motion, to_file: Floats, cleanup: ExitStack
) -> bool:
    """Selects an untransformed armature that moves as `motion` does, in the axes and units `to_file` (3, 3).

    Returns whether any bone but a root has to translate for that.
    """
    old, start = tree.skeleton(), to_file @ motion.placement[0, :3, :3]
    orientations, scales = decompose(start @ old.rest_axes)
    skeleton = replace(
        old,
        rest_heads=old.rest_heads @ start.T,
        rest_axes=rotations.to_matrix(orientations),
        lengths=old.lengths * scales[:, 1],
    )
    pose = forward_kinematics(motion)
    pose = Pose(pose.heads @ to_file.T, to_file @ pose.axes)
    goals = [tree.goal(node, pose) for node in tree.nodes]
    heads, axes = (dict(enumerate(it)) for it in zip(*goals, strict=True))
    bare = posed(Motion.at_rest(skeleton, len(motion), motion.rate), heads, axes)

    rig = create_armature("Export", skeleton)
    cleanup.callback(bpy.data.batch_remove, [rig, rig.data])
    for bone in pose_bones(rig):
        bone.rotation_mode = (pose_bones(obj).get(bone.name) or bone).rotation_mode
    cleanup.callback(bpy.data.actions.remove, action := bpy.data.actions.new("Export"))
    assign(rig, action)
    frames = np.arange(len(bare), dtype=float)
    key_motion(rig, bare, frames)  # Most channels are still, and keys on them would double the memory.
    key_motion(rig, bare.only([0]), frames, dense=True)  # The action has its length even if nothing moves.
    shifts = length(bare.locations[:, np.array(old.parents) >= 0])
    return bool(shifts.max(initial=0) > 1e-5 * np.ptp(skeleton.rest_heads, axis=0).max())


def _unaligned(skeleton: Skeleton, original: Object) -> Skeleton:
    """Nudges each unconnected bone that rests on its parent's Y axis slightly off that axis.

    Blender's FBX importer would connect it, and so lose its translation.
    """
    heads, nudge, bones = skeleton.rest_heads.copy(), 5e-6 * skeleton.radius, armature_of(original).bones
    for bone, (name, parent) in enumerate(zip(skeleton.names, skeleton.parents, strict=True)):
        if parent >= 0 and name in bones and not bones[name].use_connect:
            x, y, z = (heads[bone] - heads[parent]) @ skeleton.rest_axes[parent]
            if y > 0 and np.hypot(x, z) < nudge:
                heads[bone] += 2 * nudge * skeleton.rest_axes[parent][:, 0]
    return replace(skeleton, rest_heads=heads)


def _give_back(original: Any, copy: Any, name: str) -> None:
    copy.name = "Export"
    original.name = name


def _copy_properties(original: Any, copy: Any) -> None:
    """The user's custom properties, without what add-ons and Surefoot's curves keep there."""
    for name, value in original.items():
        is_ours = (
            name.startswith(("surefoot", PLANTS.prefix, TOUCHES.prefix)) or f'["{name}"]' in TRAVEL_PATHS
        )
        if not (is_ours or name in original.bl_rna.properties or isinstance(value, bpy.types.ID)):
            copy[name] = value
