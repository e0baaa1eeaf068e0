"""Reads the assigned action as a `Motion`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from bpy.types import Object

from ...formats.clip_sizes import ClipSize
from ...solvers.animation import Motion, Skeleton
from ...solvers.character.grafts import Grafted, on_skeleton
from ...solvers.maths.vectors import Floats, once_if_still, zeros
from ..context import with_parents
from ..fcurves.channels import Owner, object_matrices, read_channel, read_rotations
from ..fcurves.curves import Curves, assigned_curves
from ..fcurves.nla import uses_nla
from ..memory import check_room
from ..rig import influences
from ..rig.armature import pose_bones
from ..rig.snapshots import Setup
from .sampling import MIN_SCALE, check_placement, sample_pose, unhidden, with_matrices


def read_motion(
    obj: Object, skeleton: Skeleton, frames: Floats, rate: float, curves: Curves | None = None
) -> Motion:
    """The pose that Blender shows at `frames`, for all of an armature's bones or a part of them.

    Keys are read in bulk. Stepping the scene is far slower, and is done only where it must be.
    A scale of zero, which hides a bone, is read as 1.
    `curves` are the assigned action's, if the caller has read some of them already.
    """
    if isinstance(skeleton, Grafted):
        return on_skeleton(read_motion(obj, skeleton.own, frames, rate, curves), skeleton)
    curves = curves or assigned_curves(obj)
    motion = _read_keys([pose_bones(obj)[name] for name in skeleton.names], curves, skeleton, frames, rate)
    motion = replace(motion, scales=unhidden(motion.scales))
    if _is_pose_driven(obj, skeleton.names):
        sample = sample_pose(obj, skeleton.names, frames)
        return with_matrices(replace(motion, placement=sample.placement), sample.matrices)
    return _placed(motion, obj, read_placement(obj, frames), frames)


def read_keyed_motion(
    setup: Setup, curves: Curves, frames: Floats, rate: float, placement: Floats | None = None
) -> Motion:
    """The motion that the keys alone give a snapshot of an armature, before constraints.

    By default it is for solving, so a bone that is ever scaled to zero has a scale of 1. Given its displayed
    `placement` (frames, 4, 4), it is for writing back, and has the scales as keyed.
    """
    bones = [setup.bones[name] for name in setup.skeleton.names]
    motion = _read_keys(bones, curves, setup.skeleton, frames, rate)
    if placement is not None:
        return replace(motion, placement=placement)
    if (is_hidden := (np.abs(once_if_still(motion.scales)) <= MIN_SCALE).any(axis=(0, 2))).any():
        motion = replace(motion, scales=np.where(is_hidden[:, None], 1, motion.scales))
    placement = np.asfortranarray(setup.parent_matrix @ object_matrices(setup.armature, curves, frames))
    return _placed(motion, setup.armature, placement, frames)


def needs_stepping(obj: Object, bones: Iterable[str]) -> bool:
    """Whether reading these bones' motion would step the scene through its frames."""
    return any(map(influences.is_driven, with_parents(obj))) or _is_pose_driven(obj, bones)


def _is_pose_driven(obj: Object, bones: Iterable[str]) -> bool:
    return uses_nla(obj) or not influences.driven_bones(obj).keys().isdisjoint(bones)


def _placed(keyed: Motion, owner: Owner, placement: Floats, frames: Floats) -> Motion:
    check_placement(owner.name, placement, frames)
    return replace(keyed, placement=placement)


def _read_keys(
    bones: Sequence[Owner], curves: Curves | None, skeleton: Skeleton, frames: Floats, rate: float
) -> Motion:
    check_room("read", curves.action.name if curves else "the NLA", ClipSize(len(frames), len(skeleton)))
    locations, quaternions, scales = (zeros(len(frames), len(skeleton), size) for size in (3, 4, 3))
    for index, bone in enumerate(bones):
        if not skeleton.inheritance[index].connected:
            locations[:, index] = read_channel(bone, "location", curves, frames)
        quaternions[:, index] = read_rotations(bone, curves, frames)
        scales[:, index] = read_channel(bone, "scale", curves, frames)
    if (scales == scales[0]).all():  # As nearly always, and a third of the memory.
        scales = np.broadcast_to(scales[0].copy(), scales.shape)
    at_rest = Motion.at_rest(skeleton, len(frames), rate)
    return replace(at_rest, locations=locations, rotations=quaternions, scales=scales)


def read_placement(obj: Object, frames: Floats) -> Floats:
    """An object's world matrices (frames, 4, 4)."""
    if influences.is_driven(obj):
        return sample_pose(obj, [], frames).placement
    matrices = object_matrices(obj, assigned_curves(obj), frames)
    if obj.parent is None:
        return matrices
    parent = read_placement(obj.parent, frames) @ np.array(obj.matrix_parent_inverse)
    return np.asfortranarray(parent @ matrices)


def read_parent_space(obj: Object, frames: Floats) -> Floats:
    """The matrices (frames, 4, 4) that parents and constraints add to an object's own channels."""
    own = object_matrices(obj, assigned_curves(obj), frames)
    return np.asarray(read_placement(obj, frames) @ np.linalg.pinv(own))
