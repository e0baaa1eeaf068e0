"""Measures how Blender's IK changes the length of a limb that may stretch.

It does so even within reach: Rigify's legs get 2% shorter as they bend. No formula gives the amount,
which comes of the solver's iterations.
"""

from contextlib import ExitStack
from typing import Any

import numpy as np
from bpy.types import Object
from mathutils import Matrix, Vector

from ...solvers.animation import rest_length
from ...solvers.ik.controls import IkLimb, MatchedRig, Shrinkage
from ..clip.writing import AT_REST
from ..context import current_layer
from .armature import pose_bones

REACHES = np.cos(np.radians([160, 135, 115, *range(100, -1, -5)]) / 2)


def probe_shrinkage(obj: Object, rig: MatchedRig) -> dict[IkLimb, Shrinkage]:
    """Measures each limb's length over a range of IK reaches, then restores the controls."""
    bones: Any = pose_bones(obj)
    readings: dict[IkLimb, list[tuple[float, ...]]] = {ik: [] for ik in rig.limbs}
    current_layer().update()  # Or a newly assigned action would undo the pose that is set here.
    with ExitStack() as restore:
        for ik in rig.limbs:
            upper, end = bones[ik.upper], bones[ik.end]
            restore.callback(setattr, end, "location", end.location[:])
            for name, value in AT_REST.items():
                restore.callback(setattr, upper, name, getattr(upper, name)[:])
                setattr(upper, name, value)
        current_layer().update()
        for reach in REACHES:
            for ik in rig.limbs:
                _move_end(obj, ik, reach * rest_length(rig.body, [ik.limb]))
            current_layer().update()
            for ik in rig.limbs:
                hip, knee, ankle = bones[ik.upper].head, bones[ik.upper].tail, bones[ik.effector].head
                size = (knee - hip).length + (ankle - knee).length
                unshrunk = _parent_offset(bones[ik.upper]).median_scale * rest_length(rig.body, [ik.limb])
                span, upper_length = (ankle - hip).length, (knee - hip).length
                readings[ik].append((span / size, size / unshrunk, upper_length / size))
    current_layer().update()
    return {ik: Shrinkage(*np.array(sorted(rows)).T) for ik, rows in readings.items()}


def _move_end(obj: Object, ik: IkLimb, span: float) -> None:
    """Puts the end effector at distance `span` from the limb's root, along its rest direction."""
    upper, end, effector = (pose_bones(obj)[name] for name in (ik.upper, ik.end, ik.effector))
    line: Vector = (effector.bone.head_local - upper.bone.head_local).normalized()
    goal = _parent_offset(upper) @ (upper.bone.head_local + line * float(span))
    moved = Matrix.Translation(goal - _parent_offset(effector) @ effector.bone.head_local) @ end.matrix
    local = obj.convert_space(pose_bone=end, matrix=moved, from_space="POSE", to_space="LOCAL")
    end.location = local.translation


def _parent_offset(bone: Any) -> Any:
    """The transform of the bone's parent relative to its rest pose."""
    return bone.parent.matrix @ bone.parent.bone.matrix_local.inverted()
