"""For rigs that constraints shape: which bones move which, and what Blender makes of a trial action."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object
from numpy.typing import NDArray
from scipy.sparse import csgraph

from ..solvers.kinematics import Pose
from ..solvers.reduction import Probes
from ..solvers.skeleton import Skeleton
from ..solvers.vectors import Flags, Floats
from .armature import pose_bones
from .curves import Curves, assign
from .influences import _chain_length, _is_active
from .sampling import sample_pose

BATCH = 200  # frames


def deforming_bones(obj: Object, skeleton: Skeleton) -> list[int]:
    """Those that a mesh would follow or, if there are none, all."""
    bones = [index for index, name in enumerate(skeleton.names) if pose_bones(obj)[name].bone.use_deform]
    return bones or list(range(len(skeleton)))


def read_influence(obj: Object, skeleton: Skeleton) -> Flags:
    """(bones, bones): whether the first can move the second, as its parent or through constraints."""
    places = {name: index for index, name in enumerate(skeleton.names)}
    links = np.zeros((len(places), len(places)), bool)
    for name, index in places.items():
        bone = pose_bones(obj)[name]
        if bone.parent:
            links[places[bone.parent.name], index] = True
        for constraint in bone.constraints:
            if _is_active(obj, constraint):
                chain = islice([bone, *bone.parent_recursive], _chain_length(constraint))
                targets = [places[target] for target in _targets(constraint) if target in places]
                links[np.ix_(targets, [places[link.name] for link in chain])] = True
    return np.asarray(np.isfinite(csgraph.shortest_path(links, unweighted=True)))


def _targets(constraint: Any) -> list[str]:
    """Of a parent switch, only those that are switched on now."""
    parents = [target.subtarget for target in getattr(constraint, "targets", ()) if target.weight > 0]
    return [*parents, *(getattr(constraint, name, "") for name in ("subtarget", "pole_subtarget"))]


def evaluate_probes(
    obj: Object, skeleton: Skeleton, probes: Sequence[Probes], frames: Floats
) -> Iterator[tuple[slice, list[NDArray[Any]]]]:
    """Steps the scene. For each batch of frames, where each set of probes is (frames, probes, 3)."""
    for start in range(0, len(frames), BATCH):
        batch = slice(start, start + BATCH)
        placement, matrices, _ = sample_pose(obj, skeleton.names, frames[batch])
        world = placement[:, None] @ matrices
        pose = Pose(world[..., :3, 3], world[..., :3, :3])
        yield batch, [each.places(pose).astype(np.float32) for each in probes]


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
