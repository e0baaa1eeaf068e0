"""The assigned action as a `Motion`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from bpy.types import Object

from ..solvers import rotations
from ..solvers.errors import ClipError, RigError
from ..solvers.kinematics import posed
from ..solvers.motion import Motion
from ..solvers.skeleton import Skeleton
from ..solvers.vectors import Floats, column_lengths, determinant, zeros
from . import influences
from .armature import pose_bones
from .channels import Owner, read_channel, read_rotations
from .context import current_scene, go_to
from .curves import Curves, assigned_action
from .setups import Setup

MOST_BONE_POSES = 50_000_000  # Frames times bones: 4 GB of channels.
SMALLEST_SCALE = 1e-7


def read_motion(obj: Object, skeleton: Skeleton, frames: Floats, rate: float) -> Motion:
    """The pose that Blender shows at `frames`, for all of an armature's bones or a part of them.

    Keys are read in bulk. Stepping the scene is far slower, and is done only where it must be.
    """
    curves = Curves(obj) if assigned_action(obj) else None
    motion = _read_keys([pose_bones(obj)[name] for name in skeleton.names], curves, skeleton, frames, rate)
    if _is_pose_driven(obj, skeleton.names):
        return _sample_pose(obj, motion, frames)
    return _placed(motion, obj, _read_placement(obj, frames), frames)


def read_keyed_motion(setup: Setup, curves: Curves, frames: Floats, rate: float) -> Motion:
    """What the keys alone would do to an armature as it was."""
    motion = _read_keys(
        [setup.bones[name] for name in setup.skeleton.names], curves, setup.skeleton, frames, rate
    )
    placement = np.asfortranarray(setup.parent_matrix @ _read_transform(setup.armature, curves, frames))
    return _placed(motion, setup.armature, placement, frames)


def needs_stepping(obj: Object, bones: Iterable[str]) -> bool:
    """Whether reading these bones' motion would step the scene through its frames."""
    carrier: Object | None = obj
    while carrier and not influences.is_driven(carrier):
        carrier = carrier.parent
    return carrier is not None or _is_pose_driven(obj, bones)


def _is_pose_driven(obj: Object, bones: Iterable[str]) -> bool:
    return influences.uses_nla(obj) or not influences.driven_bones(obj).keys().isdisjoint(bones)


def _placed(keyed: Motion, owner: Owner, placement: Floats, frames: Floats) -> Motion:
    _check_scales(keyed.skeleton.names, keyed.scales, frames)
    return replace(keyed, placement=_checked(owner, placement, frames))


def _read_keys(
    bones: Sequence[Owner], curves: Curves | None, skeleton: Skeleton, frames: Floats, rate: float
) -> Motion:
    if len(frames) * len(skeleton) > MOST_BONE_POSES:
        raise ClipError(
            f"{len(frames):,} frames of {len(skeleton)} bones are too many at once: split the clip"
        )
    locations, turns, scales = (zeros(len(frames), len(skeleton), size) for size in (3, 4, 3))
    for index, bone in enumerate(bones):
        if not skeleton.inheritance[index].connected:
            locations[:, index] = read_channel(bone, "location", curves, frames)
        turns[:, index] = read_rotations(bone, curves, frames)
        scales[:, index] = read_channel(bone, "scale", curves, frames)
    if (scales == scales[0]).all():  # As nearly always, and a third of the memory.
        scales = np.broadcast_to(scales[0].copy(), scales.shape)
    return replace(
        Motion.at_rest(skeleton, len(frames), rate), locations=locations, rotations=turns, scales=scales
    )


def _read_placement(obj: Object, frames: Floats) -> Floats:
    """(frames, 4, 4): an object's world matrix."""
    if influences.is_driven(obj):
        return _sample(obj, [], frames)[0]
    matrices = _read_transform(obj, Curves(obj) if assigned_action(obj) else None, frames)
    if obj.parent is None:
        return matrices
    return np.asfortranarray(
        _read_placement(obj.parent, frames) @ np.array(obj.matrix_parent_inverse) @ matrices
    )


def _read_transform(obj: Owner, curves: Curves | None, frames: Floats) -> Floats:
    """(frames, 4, 4): what an object's own channels add up to."""
    turn = read_rotations(obj, curves, frames)
    if obj.rotation_mode != "AXIS_ANGLE":  # That mode has no delta that users can set.
        turn = rotations.multiply(read_rotations(obj, curves, frames, "delta_"), turn)
    scale = read_channel(obj, "scale", curves, frames) * read_channel(obj, "delta_scale", curves, frames)
    matrices = zeros(len(frames), 4, 4)
    matrices[:, 3, 3] = 1
    matrices[:, :3, :3] = rotations.to_matrix(turn) * scale[:, None]
    matrices[:, :3, 3] = sum(
        read_channel(obj, name, curves, frames) for name in ("location", "delta_location")
    )
    return matrices


def _sample_pose(obj: Object, keyed: Motion, frames: Floats) -> Motion:
    """The motion whose channels alone give what Blender evaluates."""
    names = keyed.skeleton.names
    placement, matrices = _sample(obj, [pose_bones(obj).find(name) for name in names], frames)
    _check_scales(names, column_lengths(matrices[..., :3, :3]), frames)
    world = _checked(obj, placement, frames)[:, None] @ matrices
    heads, axes = (
        dict(enumerate(np.swapaxes(part, 0, 1))) for part in (world[..., :3, 3], world[..., :3, :3])
    )
    return posed(replace(keyed, placement=placement), heads, axes, rescale=True)


def _sample(obj: Object, bones: list[int], frames: Floats) -> tuple[Floats, Floats]:
    """The world matrix (frames, 4, 4), and armature-space matrices (frames, bones, 4, 4)."""
    placement, matrices = np.empty((len(frames), 4, 4)), np.empty((len(frames), len(bones), 4, 4))
    flat = np.empty(16 * len(pose_bones(obj)) if bones else 0, np.float32)
    now = current_scene().frame_float
    try:
        for index, frame in enumerate(frames):
            go_to(frame)
            placement[index] = np.array(obj.matrix_world)
            if bones:
                pose_bones(obj).foreach_get("matrix", flat)
                matrices[index] = flat.reshape(-1, 4, 4)[bones].swapaxes(1, 2)  # Stored by columns.
    finally:
        go_to(now)
    return placement, matrices


def _checked(obj: Owner, placement: Floats, frames: Floats) -> Floats:
    _check_scales((obj.name,), np.cbrt(determinant(placement[:, None, None, :3, :3])), frames)
    return placement


def _check_scales(names: tuple[str, ...], scales: Floats, frames: Floats) -> None:
    """`scales` is (frames, names, axes)."""
    flat = np.argwhere(~(np.abs(scales) > SMALLEST_SCALE))
    if len(flat):
        frame, owner, _ = flat[0]
        raise RigError(f'"{names[owner]}" has a scale of zero at frame {frames[frame]:g}: give it a size')
