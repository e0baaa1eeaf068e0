"""Verifies new keys on a rig with constraints or drivers, by having Blender evaluate them."""

from collections.abc import Callable

import numpy as np
from bpy.types import Object

from ....solvers.errors import RigError
from ....solvers.jobs.root_motion import TravellingFigure
from ....solvers.maths.vectors import Floats, column_lengths, length
from ...clip.sampling import sample_pose
from ...context import current_scene, go_to
from ...rig import rest_values
from ...rig.armature import armature_of
from ...rig.influences import BAKE
from ..reduction.trials import trial_action

TRIAL_FRAMES = 16
MAX_SHIFT, MAX_TURN = 1e-3, 1e-2  # Leg lengths, radians. Blender's IK solver is no more exact.


def try_out(obj: Object, frames: Floats, result: TravellingFigure, write: Callable[[], None]) -> None:
    """Raises unless the keys that `write` makes give the present pose, placed as the result's body is."""
    skin = {bone.name for bone in armature_of(obj).bones if bone.use_deform}
    names = sorted(skin.union(*(leg.bones for leg in result.legs)).difference(result.bones.chain))
    some = np.unique(np.linspace(0, len(frames) - 1, TRIAL_FRAMES).astype(int))
    wanted = result.body.placement[some, None] @ sample_pose(obj, names, frames[some]).matrices
    with rest_values.kept_channels(obj), trial_action(obj):
        write()
        rest_values.settle(obj)
        shown = sample_pose(obj, names, frames[some])
    go_to(current_scene().frame_float)

    errors = (shown.placement[:, None] @ shown.matrices - wanted)[..., :3, :]
    turns = (column_lengths(errors[..., :3]) / column_lengths(wanted[..., :3, :3])).max(axis=-1)
    is_off = ((length(errors[..., 3]) > MAX_SHIFT * result.leg_length) | (turns > MAX_TURN)).any(axis=0)
    if is_off.any():
        name = names[is_off.argmax()]
        raise RigError(f'Constraints, drivers or the NLA would take "{name}" off its place: {BAKE}')
