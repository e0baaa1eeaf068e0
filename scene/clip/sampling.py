"""Samples the evaluated pose by stepping the scene, where keys alone do not give it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from bpy.types import Object

from ...solvers.animation import Motion, posed
from ...solvers.errors import RigError
from ...solvers.maths.vectors import Floats, column_lengths, determinant, once_if_still
from ..context import current_layer, current_scene, go_to, is_evaluated, read_array
from ..rig.armature import pose_bones

MIN_SCALE = 1e-7


class Sample(NamedTuple):
    """For each frame: the world matrix (4, 4), armature-space `matrices` (bones, 4, 4) and `values` (n,)."""

    placement: Floats
    matrices: Floats
    values: Floats


def sample_pose(
    obj: Object, names: Sequence[str], frames: Floats, properties: Sequence[tuple[object, str]] = ()
) -> Sample:
    """Samples bones, and numeric `properties` (owner, name). Any object will do if `names` is empty.

    A bone that is hidden by a scale of zero is read as if that were 1.
    """
    if names and not is_evaluated(obj):
        raise RigError(
            f'"{obj.name}" is disabled in viewports, so its constraints rest: enable it in the Outliner'
        )
    bones, count = [pose_bones(obj).find(name) for name in names], len(frames)
    placement, matrices = np.empty((count, 4, 4)), np.empty((count, len(bones), 4, 4))
    values, now = np.empty((count, len(properties))), current_scene().frame_float
    hidden = {name: pose_bones(obj)[name].scale[:] for name in hidden_bones(obj)} if bones else {}
    try:
        for index, frame in enumerate(frames):
            go_to(frame)
            if bones:
                _unhide(obj)
                by_columns = read_array(pose_bones(obj), "matrix", 16).reshape(-1, 4, 4)
                matrices[index] = by_columns[bones].swapaxes(1, 2)
            placement[index] = np.array(obj.matrix_world)
            values[index] = [getattr(*where) for where in properties]
    finally:
        for name, scale in hidden.items():
            pose_bones(obj)[name].scale = scale
        go_to(now)
    if bones:
        check_scales(names, column_lengths(matrices[..., :3, :3]), frames)
        check_placement(obj.name, placement, frames)
    return Sample(placement, matrices, values)


def _unhide(obj: Object) -> None:
    """Replaces zero bone scales by 1 on the current frame."""
    scales = read_array(pose_bones(obj), "scale", 3)
    if len(flat := np.flatnonzero((np.abs(scales) <= MIN_SCALE).any(axis=1))):
        for bone in flat.tolist():
            pose_bones(obj)[bone].scale = unhidden(scales[bone]).tolist()
        current_layer().update()


def unhidden(scales: Floats) -> Floats:
    """Replaces each zero scale by 1, so that a hidden bone still has a pose."""
    is_zero = np.abs(once_if_still(scales) if scales.ndim > 1 else scales) <= MIN_SCALE
    return np.where(is_zero, 1, scales) if is_zero.any() else scales


def with_matrices(motion: Motion, matrices: Floats) -> Motion:
    """The motion whose channels alone give these armature-space matrices (frames, bones, 4, 4)."""
    world = motion.placement[:, None] @ matrices
    by_bone = np.swapaxes(world, 0, 1)
    heads, axes = dict(enumerate(by_bone[..., :3, 3])), dict(enumerate(by_bone[..., :3, :3]))
    return posed(motion, heads, axes, rescale=True)


def hidden_bones(obj: Object) -> set[str]:
    """The names of the bones that have a scale of zero on the current frame."""
    return {bone.name for bone in pose_bones(obj) if min(map(abs, bone.scale[:])) <= MIN_SCALE}


def check_placement(name: str, placement: Floats, frames: Floats) -> None:
    check_scales((name,), np.cbrt(determinant(once_if_still(placement)[:, None, None, :3, :3])), frames)


def check_scales(names: Sequence[str], scales: Floats, frames: Floats) -> None:
    """Raises if any of `scales` (frames, names, axes) is zero or NaN."""
    flat = np.argwhere(~(np.abs(once_if_still(scales)) > MIN_SCALE))
    if len(flat):
        frame, owner, _ = flat[0]
        raise RigError(f'"{names[owner]}" has a scale of zero at frame {frames[frame]:g}: give it a size')
