"""Walking characters as games have them: with roots, IK targets and skins, turned, scaled and parented."""

from dataclasses import replace
from functools import cache

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Vector

from support import stage
from support.figures import rebuilt
from support.rigify import generated_rig
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.clip.rekeying import rekey_motion
from surefoot.scene.clip.writing import write_channel
from surefoot.scene.fcurves.curves import Curves, assign
from surefoot.scene.rig.armature import create_armature
from surefoot.solvers.animation import Motion, forward_kinematics, posed
from surefoot.solvers.animation.kinematics import decompose
from surefoot.solvers.maths.vectors import Floats
from surefoot.solvers.sample_walk import Gait, sample_walk

walk_of = cache(lambda gait: sample_walk(gait)[0])
BEND = Gait(seconds=2.2, rate=30, turn=0.6)
BODY = list(walk_of(BEND).skeleton.names)


def add_lean(name, motion, rotation_mode="QUATERNION"):
    """With curves only for the channels that move, as from a BVH file."""
    rig = create_armature(name, motion.skeleton)
    for bone in rig.pose.bones:
        bone.rotation_mode = rotation_mode
    assign(rig, bpy.data.actions.new(name))
    rest = Motion.at_rest(motion.skeleton, len(motion), motion.rate)
    rekey_motion(rig, rest, motion, np.arange(1.0, len(motion) + 1))
    return rig


def add_walker(gait=BEND, rotation_mode="QUATERNION", root=False):
    """With a `root`, that is the bone which travels."""
    motion = walk_of(gait)
    if root:
        motion = rebuilt(motion, insert=[("Root", None, "Hips", 0)])
    return add_lean("Walker", motion, rotation_mode)


def write_placement(obj: Object, placement: Floats, frames: Floats) -> None:
    """Keys an object that has no parent and no deltas to the world matrices (frames, 4, 4)."""
    curves = Curves(obj)
    turns, scales = decompose(placement[:, :3, :3])
    for channel, values in (("location", placement[:, :3, 3]), ("rotation", turns), ("scale", scales)):
        write_channel(obj, channel, values, curves, frames)
    curves.action.update_tag()


def add_from_fbx(gait=BEND):
    """As Mixamo's arrive: Y up and in centimetres, on an object that is turned and scaled to 0.01."""
    motion = walk_of(gait)
    old, pose = motion.skeleton, forward_kinematics(motion)
    to_y_up = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
    skeleton = replace(
        old,
        rest_heads=100 * old.rest_heads @ to_y_up.T,
        rest_axes=to_y_up @ old.rest_axes,
        lengths=100 * old.lengths,
    )
    heads = {0: 100 * pose.heads[:, 0] @ to_y_up.T}
    axes = {bone: to_y_up @ pose.axes[:, bone] for bone in range(len(old))}
    rig = add_animated_armature(
        "Walker", posed(Motion.at_rest(skeleton, len(motion), gait.rate), heads, axes)
    )
    rig.rotation_euler, rig.scale = (np.pi / 2, 0, 0), (0.01,) * 3
    return rig


def add_on_keyed_object(gait=BEND):
    """As a Biped's arrive: the object is at the hips, and has their travel and their sway."""
    motion = walk_of(gait)
    pose, rest = forward_kinematics(motion), motion.skeleton.rest_heads
    hips, skeleton = pose.heads[:, 0], replace(motion.skeleton, rest_heads=rest - rest[0])
    placement, lean = np.tile(np.eye(4), (len(motion), 1, 1)), 0.05 * np.cos(6 * motion.seconds)
    placement[:, 1:3, 1:3] = np.moveaxis([[np.cos(lean), -np.sin(lean)], [np.sin(lean), np.cos(lean)]], -1, 0)
    placement[:, :3, 3] = hips
    local = replace(motion, skeleton=skeleton, placement=placement)
    rig = add_lean("Biped", posed(local, {0: hips}, {0: pose.axes[:, 0]}))
    write_placement(rig, placement, stage.key_frames(rig))
    return rig


def add_hung(gait=BEND):
    """Under a parent that is moved, turned and scaled, and with deltas of its own."""
    rig, parent = add_walker(gait, "ZXY"), stage.add_empty()
    parent.location, parent.rotation_euler, parent.scale = (3, 1, 2), (0, 0, 1), (2, 2, 2)
    rig.parent, rig.rotation_mode, rig.location, rig.scale = parent, "QUATERNION", (1, 0, 0), (0.5,) * 3
    rig.delta_location, rig.delta_rotation_quaternion = (0, 1, 0), (0.8, 0, 0, 0.6)
    return rig


def add_on_rigify(gait=BEND):
    """The walk on the controls of a generated rig."""
    source, rig = add_walker(gait), generated_rig()
    bpy.ops.surefoot.retarget(source=source.name)
    bpy.data.objects.remove(source)
    return rig


def add_bone(rig, name, parent=None, head=(0.3, 0.2, 0.5)):
    bpy.ops.object.mode_set(mode="EDIT")
    bone = rig.data.edit_bones.new(name)
    bone.head, bone.tail, bone.parent = head, np.add(head, 0.1), rig.data.edit_bones.get(parent or "")
    bpy.ops.object.mode_set(mode="OBJECT")


def add_skin(rig, bones=BODY, is_child=True):
    """A triangle on each bone."""
    bpy.context.view_layer.update()
    corners = [
        rig.data.bones[name].matrix_local @ Vector(corner)
        for name in bones
        for corner in np.eye(3) * rig.data.bones[name].length
    ]
    mesh = bpy.data.meshes.new("Skin")
    mesh.from_pydata(corners, [], np.arange(len(corners)).reshape(-1, 3).tolist())
    skin = bpy.data.objects.new("Skin", mesh)
    bpy.context.scene.collection.objects.link(skin)
    for index, name in enumerate(bones):
        skin.vertex_groups.new(name=name).add([3 * index + corner for corner in range(3)], 1, "REPLACE")
    skin.modifiers.new("Armature", "ARMATURE").object = rig
    if is_child:
        skin.parent = rig
    else:
        skin.matrix_world = rig.matrix_world
    return skin


def shown_vertices(skin, frames):
    """(frames, vertices, 3) in the world."""
    shown = []
    for frame in frames:
        bpy.context.scene.frame_set(int(frame // 1), subframe=float(frame % 1))
        deformed = skin.evaluated_get(bpy.context.evaluated_depsgraph_get())
        shown.append([deformed.matrix_world @ vertex.co for vertex in deformed.data.vertices])
    return np.array(shown)


def shown_object(obj, frames):
    """(frames, 4, 4) in the world."""
    shown = []
    for frame in frames:
        bpy.context.scene.frame_set(int(frame))
        shown.append(np.array(obj.matrix_world))
    return np.array(shown)


def gap(first, second):
    """The most that world matrices (..., 4, 4) differ, in metres, with their turns on levers of 0.3 m."""
    axes = [
        it[..., :3, :3] / np.linalg.norm(it[..., :3, :3], axis=-2, keepdims=True) for it in (first, second)
    ]
    return max(
        np.linalg.norm((first - second)[..., :3, 3], axis=-1).max(), 0.3 * np.abs(axes[0] - axes[1]).max()
    )
