"""What Reduce Keys reads and writes: channels to reduce, Bézier keys, and trials on constrained rigs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Action, FCurve, Object
from numpy.typing import NDArray

from ...solvers.animation import Pose, Skeleton
from ...solvers.jobs.reduction import Batches, Channel, ChannelRig, HermiteKeys, Measure, Probes
from ...solvers.jobs.reduction.rig import OBJECT
from ...solvers.maths import rotations
from ...solvers.maths.vectors import Floats, compose, inverse
from ..clip.keyed import KeyedClip
from ..clip.sampling import sample_pose
from ..fcurves.channels import (
    Owner,
    channel_property,
    from_quaternions,
    playing_transforms,
    read_channel,
    snapshot_of,
    to_quaternions,
)
from ..fcurves.curves import Curves, set_choice, set_points
from ..fcurves.frames import frame_step
from ..results.results import from_the_start, trial_action
from ..rig.armature import pose_bones

FLIP = 1.0  # Radians from one frame to the next. More may be another way to write the same rotation.
BATCH = 200  # frames


class KeyedRig(NamedTuple):
    """A rig's channels to reduce, with the data path of each in `paths`."""

    rig: ChannelRig
    paths: list[str]


def read_rig(obj: Object, clip: KeyedClip) -> KeyedRig:
    """Reads the animated channels of the object and its bones, except those that modifiers shape."""
    bones = (pose_bones(obj)[name] for name in clip.motion.skeleton.names)
    channels, paths = [], []
    for index, owner in [(OBJECT, snapshot_of(obj)), *enumerate(map(snapshot_of, bones))]:
        for kind in ("location", "rotation", "scale"):
            name = channel_property(owner, kind)
            curves = _playing(clip.curves, owner.path_from_id(name))
            if not curves or any(_is_modified(curve, clip.frames) for curve in curves):
                continue
            values = read_channel(owner, name, clip.curves, clip.frames)
            # On average, since one busy component would else be spread over the others at a loss.
            keys = sum(len(curve.keyframe_points) for curve in curves) // len(curves)
            channel = Channel(index, kind, values, keys, repeats=any(curve.modifiers for curve in curves))
            if kind == "rotation":
                channel = replace(channel, to_pose=partial(to_quaternions, owner))
            if kind == "rotation" and len(curves) == values.shape[1]:
                from_pose = partial(from_quaternions, owner)
                channel = replace(channel, values=_continuous(owner, values), from_pose=from_pose)
            channels.append(channel)
            paths.append(owner.path_from_id(name))
    parent_axes = compose(clip.motion.placement[:, :3, :3], inverse(clip.own_transform[:, :3, :3]))
    return KeyedRig(ChannelRig(clip.motion, channels, parent_axes), paths)


def write_keys(
    obj: Object, paths: Sequence[str], keys: Sequence[HermiteKeys | None], frames: Floats
) -> list[FCurve]:
    """Replaces the keys of these channels in the assigned action, and returns their curves."""
    curves, written = Curves(obj), []
    for path, new in zip(paths, keys, strict=True):
        if new is not None:
            for curve in _playing(curves, path):
                values, slopes = new.values[:, curve.array_index], new.slopes[:, curve.array_index]
                _set_bezier(curve, frames[new.frames], values, slopes / frame_step(frames))
                written.append(curve)
    curves.action.update_tag()
    return written


def count_keys(curves: Curves) -> int:
    """The number of keys on the transform curves that play."""
    return sum(len(curve.keyframe_points) for curve in playing_transforms(curves))


def _playing(curves: Curves, path: str) -> list[FCurve]:
    return [curve for index in range(4) if (curve := curves.playing(path, index))]


def _is_modified(curve: FCurve, frames: Floats) -> bool:
    """Whether modifiers shape a curve. Cycles does not count on one whose keys span the clip."""
    spans = np.allclose(np.array(curve.range()), frames[[0, -1]], rtol=0, atol=0.01)
    return any(modifier.type != "CYCLES" or not spans for modifier in curve.modifiers)


def _continuous(owner: Owner, values: Floats) -> Floats:
    """Removes sign flips and 360-degree jumps from rotation values, since each would cost keys."""
    if owner.rotation_mode == "QUATERNION":
        return rotations.continuous(values)
    if np.abs(np.diff(values, axis=0)).max() < FLIP:
        return values
    return from_quaternions(owner, to_quaternions(owner, values), values)


def _set_bezier(curve: FCurve, frames: Floats, values: Floats, slopes: Floats) -> None:
    """Rekeys a curve with Bézier keys, whose aligned handles reach a third of the way to the next."""
    curve.keyframe_points.clear()
    curve.keyframe_points.add(len(frames))
    set_points(curve, "co", np.column_stack([frames, values]))
    set_choice(curve, "interpolation", "BEZIER")
    gaps = np.pad(np.diff(frames), 1, "edge") if len(frames) > 1 else np.ones(2)
    for side, reach in (("handle_left", -gaps[:-1] / 3), ("handle_right", gaps[1:] / 3)):
        ends = (frames + reach).astype(np.float32)  # As stored, or rounding would tilt a late handle.
        set_choice(curve, f"{side}_type", "ALIGNED")
        set_points(curve, side, np.column_stack([ends, values + slopes * (ends - frames)]))


def deforming_bones(obj: Object, skeleton: Skeleton) -> list[int]:
    """The indices of the deforming bones or, if there are none, of all bones."""
    bones = [index for index, name in enumerate(skeleton.names) if pose_bones(obj)[name].bone.use_deform]
    return bones or list(range(len(skeleton)))


def measuring(
    obj: Object, result: Action | None, clip: KeyedClip, paths: Sequence[str], probes: Sequence[Probes]
) -> Measure:
    """Returns a function that measures how far trial keys on `paths` move the probes, as Blender shows it.

    The clip is that of the assigned action or, given a `result`, of its source. The scene is left as it was.
    """
    with from_the_start(obj, result):
        truth = [positions for _, positions in _evaluate(obj, clip, probes)]

    def measure(keys: list[HermiteKeys | None]) -> Batches:
        with from_the_start(obj, result), trial_action(obj):
            write_keys(obj, paths, keys, clip.frames)
            for (frames, positions), true in zip(_evaluate(obj, clip, probes), truth, strict=True):
                yield frames, [new - old for new, old in zip(positions, true, strict=True)]

    return measure


def _evaluate(
    obj: Object, clip: KeyedClip, probes: Sequence[Probes]
) -> Iterator[tuple[slice, list[NDArray[Any]]]]:
    """Steps the scene, yielding batches of frames with each probe set's positions (frames, probes, 3)."""
    for start in range(0, len(clip.frames), BATCH):
        batch = slice(start, start + BATCH)
        placement, matrices, _ = sample_pose(obj, clip.motion.skeleton.names, clip.frames[batch])
        world = placement[:, None] @ matrices
        pose = Pose(world[..., :3, 3], world[..., :3, :3])
        yield batch, [each.positions(pose).astype(np.float32) for each in probes]
