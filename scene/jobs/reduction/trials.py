"""Measures key reduction errors on constrained rigs, by having Blender evaluate a trial action."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object
from numpy.typing import NDArray

from ....solvers.animation.kinematics import Pose
from ....solvers.animation.skeleton import Skeleton
from ....solvers.jobs.reduction import Batches, HermiteKeys, Measure, Probes
from ...clip.keyed import KeyedClip
from ...clip.sampling import sample_pose
from ...fcurves.curves import Curves, assign
from ...results.results import from_the_start
from ...rig.armature import pose_bones
from .sparse_keys import write_keys

BATCH = 200  # frames


def deforming_bones(obj: Object, skeleton: Skeleton) -> list[int]:
    """The indices of the deforming bones or, if there are none, of all bones."""
    bones = [index for index, name in enumerate(skeleton.names) if pose_bones(obj)[name].bone.use_deform]
    return bones or list(range(len(skeleton)))


def measuring(
    obj: Object, result: Action | None, clip: KeyedClip, paths: Sequence[str], probes: Sequence[Probes]
) -> Measure:
    """Returns a function that measures how far trial keys on `paths` move the probes. It leaves the scene as
    it was.

    The clip is that of the assigned action or, given a `result`, of its source.
    """
    with from_the_start(obj, result):
        truth = [places for _, places in _evaluate(obj, clip, probes)]

    def measure(keys: list[HermiteKeys | None]) -> Batches:
        with from_the_start(obj, result), trial_action(obj):
            write_keys(obj, paths, keys, clip.frames)
            for (frames, places), true in zip(_evaluate(obj, clip, probes), truth, strict=True):
                yield frames, [new - old for new, old in zip(places, true, strict=True)]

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


@contextmanager
def trial_action(obj: Object) -> Iterator[None]:
    """Assigns a copy of the action, which is deleted afterwards."""
    action = Curves(obj).action
    copy = action.copy()
    assert isinstance(copy, Action)
    assign(obj, copy)
    try:
        yield
    finally:
        assign(obj, action)
        bpy.data.actions.remove(copy)
