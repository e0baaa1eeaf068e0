"""Chooses the objects to export and their parents in the file, and samples their motion."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from bpy.types import Object

from ....formats.takes import Track
from ....solvers.animation import Pose, forward_kinematics
from ....solvers.animation.kinematics import decompose
from ....solvers.animation.node_tree import NodeTree
from ....solvers.contacts import Contacts
from ....solvers.maths import rotations
from ....solvers.maths.vectors import Flags, Floats, column_lengths
from ...clip.reading import needs_stepping, read_motion, read_placement
from ...clip.sampling import MIN_SCALE, hidden_bones, sample_pose
from ...fcurves.channels import object_matrices, read_channel
from ...fcurves.contact_curves import contact_path, has_property, read_contacts
from ...fcurves.curves import (
    Curves,
    assigned_action,
    assigned_curves,
    get_points,
    nla_curves,
    nla_strips,
    slot_of,
)
from ...fcurves.nla import uses_nla
from ...results.layers import find_layer
from ...rig.armature import armature_of, pose_bones
from ...rig.influences import has_driver, is_driven
from ...rig.skins import holders_of, parts_with_props
from ..playback import shape_keys

GEOMETRY = ("MESH", "CURVE", "SURFACE", "FONT", "META")
WRITTEN_TYPES = (*GEOMETRY, "ARMATURE", "EMPTY", "CAMERA", "LIGHT")


class Parent(NamedTuple):
    """An object, or one of its bones."""

    obj: Object
    bone: str = ""


Parents: TypeAlias = Mapping[Object, Parent | None]  # Of each object in the file.
Trees: TypeAlias = Mapping[Object, NodeTree]  # Of each armature in the file.


@dataclass(frozen=True, eq=False)
class Sampled:
    """One clip, in the scene's axes and units.

    Armatures have `poses` in armature space, in which a bone that is `hidden` (frames, bones, 3) by a scale
    of zero has its size. `tracks` are the objects' own, and `weights` their shape keys', by name.
    """

    poses: Mapping[Object, Pose]
    hidden: Mapping[Object, Flags]
    tracks: Mapping[Object, Track]
    weights: Mapping[Object, Mapping[str, Floats]]
    contacts: Mapping[Object, Contacts]


def whole_character(rig: Object) -> list[Object]:
    """The armature, its visible skins and props, and the props that constraints hold to any of those."""
    return [obj for obj in parts_with_props(rig) if obj.type in WRITTEN_TYPES]


def skinning_rig(obj: Object, among: Collection[Object]) -> Object | None:
    modifiers: Any = obj.modifiers
    rigs = [it.object for it in modifiers if it.type == "ARMATURE"]
    rigs += [obj.parent] if obj.parent_type == "ARMATURE" else []
    return next((rig for rig in rigs if rig in among and obj.type in GEOMETRY), None)


def find_parents(objects: Sequence[Object], trees: Trees) -> dict[Object, Parent | None]:
    """Each object's parent in the file. A prop goes under its constraint target, to stay put in blends."""
    parents: dict[Object, Parent | None] = dict.fromkeys(objects)
    for obj in objects:
        own = [Parent(obj.parent, obj.parent_bone * (obj.parent_type == "BONE"))] if obj.parent else []
        rigs = [Parent(rig)] if (rig := skinning_rig(obj, trees)) else []
        holders = [Parent(*it) for it in holders_of(obj) if it[0] in parents and it[0] != obj]
        for parent in (*rigs, *holders, *own):
            if rig := skinning_rig(parent.obj, trees):  # Engines ignore a skin node's transform.
                parent = Parent(rig)
            if parent.obj in parents and obj not in _with_ancestors(parent.obj, parents):
                parents[obj] = Parent(parent.obj, _written_bone(parent, trees))
                break
    return parents


def sample(parents: Parents, trees: Trees, frames: Floats) -> Sampled:
    poses, hidden, contacts = {}, {}, {}
    for rig, tree in trees.items():
        motion = read_motion(rig, tree.source, frames, 1)
        hidden[rig] = _zero_scales(rig, tree.source.names, frames)
        at_origin = np.broadcast_to(np.eye(4), motion.placement.shape)
        poses[rig] = forward_kinematics(replace(motion, placement=at_origin))
        if found := _played_contacts(rig, frames):
            contacts[rig] = found
    tracks = {}
    for obj, parent in parents.items():
        own = frames[:1] if skinning_rig(obj, trees) else frames
        tracks[obj] = _track_of(_local_matrices(obj, parent, own, trees, poses))
    return Sampled(poses, hidden, tracks, _read_weights(list(parents), frames), contacts)


def _zero_scales(rig: Object, names: Sequence[str], frames: Floats) -> Flags:
    """Flags the zero scales (frames, bones, 3), which `read_motion` reports as 1."""
    curves, zero = assigned_curves(rig), np.zeros((len(frames), len(names), 3), bool)
    scaling = (it for it in (*(curves or ()), *nla_curves(rig)) if it.data_path.endswith(".scale"))
    vanishing = {it.data_path for it in scaling if (np.abs(get_points(it)[:, 1]) <= MIN_SCALE).any()}
    bones = [pose_bones(rig)[name] for name in names]
    hidden = hidden_bones(rig)
    suspects = [
        index
        for index, bone in enumerate(bones)
        if bone.path_from_id("scale") in vanishing or bone.name in hidden or has_driver(rig, bone)
    ]
    if suspects and needs_stepping(rig, [names[it] for it in suspects]):
        components = [(bones[it].scale, axis) for it in suspects for axis in "xyz"]
        scales = sample_pose(rig, [], frames, components).values
        zero[:, suspects] = np.abs(scales.reshape(len(frames), -1, 3)) <= MIN_SCALE
        return zero
    for index in suspects:
        zero[:, index] = np.abs(read_channel(bones[index], "scale", curves, frames)) <= MIN_SCALE
    return zero


def _played_contacts(rig: Object, frames: Floats) -> Contacts | None:
    if layer := find_layer(rig):
        return read_contacts(rig, layer.result, frames)
    own = read_contacts(rig, action, frames) if (action := assigned_action(rig)) else None
    if own or not uses_nla(rig):
        return own
    found = (read_contacts(rig, strip.action, frames[:1], slot_of(strip)) for strip in nla_strips(rig))
    keyed = dict.fromkeys(point for it in found if it for point in it.points)
    if not (points := tuple(point for point in keyed if has_property(rig, point))):
        return None
    values = sample_pose(rig, [], frames, [(rig, contact_path(point)) for point in points]).values
    return Contacts(points, values > 0.5)


def _with_ancestors(obj: Object, parents: Parents) -> list[Object]:
    return [obj, *(_with_ancestors(parent.obj, parents) if (parent := parents[obj]) else ())]


def _written_bone(parent: Parent, trees: Trees) -> str:
    """The parent bone if it is exported, or else its nearest exported ancestor."""
    if parent.obj not in trees or not (bone := armature_of(parent.obj).bones.get(parent.bone)):
        return ""
    written = {node.name for node in trees[parent.obj].nodes}
    return next((it.name for it in (bone, *bone.parent_recursive) if it.name in written), "")


def _local_matrices(
    obj: Object, parent: Parent | None, frames: Floats, trees: Trees, poses: Mapping[Object, Pose]
) -> Floats:
    """An object's matrices (frames, 4, 4) relative to its parent in the file: for a bone, to its head."""
    if parent is None:
        return read_placement(obj, frames)
    if (socket := _plain_socket(obj, parent)) is not None:
        return np.asarray(socket @ object_matrices(obj, assigned_curves(obj), frames))
    above = read_placement(parent.obj, frames)
    if parent.bone:
        bone, pose = trees[parent.obj].source.index(parent.bone), poses[parent.obj]
        matrices = np.tile(np.eye(4), (len(frames), 1, 1))
        matrices[:, :3, :3], matrices[:, :3, 3] = pose.axes[:, bone], pose.heads[:, bone]
        above = above @ matrices
    return np.asarray(np.linalg.pinv(above) @ read_placement(obj, frames))


def _plain_socket(obj: Any, parent: Parent) -> Floats | None:
    """The constant offset (4, 4) from the parent to the object's channels, if only keys move the object."""
    animation, bone = obj.animation_data, parent.bone and armature_of(parent.obj).bones[parent.bone]
    has_strips = animation and animation.use_nla and nla_curves(obj)
    if obj.constraints or has_driver(obj, obj) or has_strips or obj.parent != parent.obj:
        return None
    socket = np.array(obj.matrix_parent_inverse)
    if bone and (obj.parent_type, obj.parent_bone) == ("BONE", bone.name) and not bone.use_relative_parent:
        socket[1, 3] += bone.length
        return socket
    return None if bone or is_driven(obj) else socket


def _track_of(matrices: Floats) -> Track:
    """Decomposes matrices into a track. A zero-scale frame takes the nearest valid frame's rotation."""
    axes, sizes = matrices[:, :3, :3], column_lengths(matrices[:, :3, :3])
    is_flat = (sizes <= MIN_SCALE).any(axis=1)
    quaternions, scales = decompose(np.where(is_flat[:, None, None], np.eye(3), axes))
    if is_flat.any() and len(shown := np.flatnonzero(~is_flat)):
        nearest = np.rint(np.interp(np.arange(len(axes)), shown, np.arange(len(shown)))).astype(int)
        quaternions = quaternions[shown[nearest]]
    scales = np.where(is_flat[:, None], sizes, scales)
    return Track(matrices[:, :3, 3], rotations.continuous(quaternions), scales)


def _read_weights(objects: Sequence[Object], frames: Floats) -> dict[Object, dict[str, Floats]]:
    """Samples shape key weights. The scene is stepped, once, if drivers or the NLA set any."""
    blocks = [(obj, key) for obj in objects if (keys := shape_keys(obj)) for key in keys.key_blocks[1:]]
    curves = {keys: assigned_curves(keys) for keys in {key.id_data for _, key in blocks}}
    if any(map(_is_more_than_keyed, curves)):
        values = list(sample_pose(objects[0], [], frames, [(key, "value") for _, key in blocks]).values.T)
    else:
        values = [_keyed_weight(key, curves[key.id_data], frames) for _, key in blocks]
    weights: dict[Object, dict[str, Floats]] = {}
    for (obj, key), column in zip(blocks, values, strict=True):
        weights.setdefault(obj, {})[key.name] = column * (not key.mute)
    return weights


def _is_more_than_keyed(keys: Any) -> bool:
    if not (animation := keys.animation_data):
        return False
    is_blended = animation.use_nla and (nla_curves(keys) or animation.action_influence < 1)
    return bool(animation.drivers or is_blended)


def _keyed_weight(key: Any, curves: Curves | None, frames: Floats) -> Floats:
    if curves and (curve := curves.playing(key.path_from_id("value"))):
        return np.asarray(curves.values_at(curve, frames).clip(key.slider_min, key.slider_max))
    return np.full(len(frames), key.value)
