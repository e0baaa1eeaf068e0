"""Detects an armature that is moved along a path: by a constraint, a parent, or keys outlasting its cycle."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from bpy.types import Object

from ...formats.clip_sizes import ClipSize
from ...solvers.animation.travel import keeps_level
from ...solvers.errors import ClipError
from ...solvers.maths.vectors import Floats
from ..context import current_scene, with_parents
from ..fcurves.channels import moves_object
from ..fcurves.curves import Curves, assigned_action, key_range
from ..fcurves.cycles import cycle_of_bones
from ..fcurves.frames import MAX_SAMPLES, sample_frames
from ..memory import check_room
from ..rig.influences import is_driven, is_held
from .reading import read_parent_space, read_placement

PROBES = 13  # Frames sampled to see whether the object moves.
STILL = 1e-4  # Of a matrix's largest number: more than float32 is off by.


def carried_frames(obj: Object) -> Floats | None:
    """The frames over which the armature is moved along a path, or None if it is not.

    A repeating cycle extends to the end of the scene's range and of the keys that move the object.
    """
    curves = Curves(obj)
    if not (is_held(obj) or obj.parent or any(map(moves_object, curves))):
        return None
    frames, cycle = sample_frames(curves), cycle_of_bones(curves)
    outlasts = cycle is not None and np.ptp(frames) > cycle[1] - cycle[0] + 1
    if not (outlasts or is_driven(obj) or _has_moving_parent(obj)):
        return None
    frames = _repeated(frames, *cycle, max(_last_frames(obj))) if cycle else frames
    probes = frames[np.linspace(0, len(frames) - 1, PROBES).astype(int)]
    parent_space = (read_placement if outlasts else read_parent_space)(obj, probes)
    # A parent that sways stands for the hips, as in a 3ds Max Biped, and is a part of the clip.
    is_path = cycle or is_held(obj) or keeps_level(parent_space[:, :3, :3])
    moves = np.ptp(parent_space, axis=0).max() > STILL * np.abs(parent_space).max()
    return frames if is_path and moves else None


def _has_moving_parent(obj: Object) -> bool:
    return any(is_driven(it) or assigned_action(it) for it in with_parents(obj.parent))


def _last_frames(obj: Object) -> Iterator[float]:
    """The last frame of the scene, and of the keys of all that may move the object."""
    yield current_scene().frame_end
    targets = [getattr(it, "target", None) for owner in with_parents(obj) for it in owner.constraints]
    movers: list[Any] = [*with_parents(obj), *filter(None, targets)]
    for owner in (*movers, *(mover.data for mover in movers)):
        if (animation := getattr(owner, "animation_data", None)) and animation.action:
            yield key_range(animation.action)[1]


def _repeated(frames: Floats, start: float, end: float, until: float) -> Floats:
    period, one = end - start, frames[(frames > start - 0.01) & (frames < end - 0.01)]
    first, last = min((current_scene().frame_start + 1 - start) / period, 0), max((until - start) / period, 1)
    if (last - first) * len(one) >= MAX_SAMPLES:
        raise ClipError(
            f"The cycle is carried for more than {MAX_SAMPLES:,} frames: shorten the scene's range"
        )
    check_room("clean_feet", "the carried cycle", ClipSize(int((last - first) * len(one))))
    repeats = np.arange(math.floor(first + 1e-3), math.ceil(last - 1e-3))
    every = np.append(np.add.outer(period * repeats, one), end + period * repeats[-1])
    every = every[every < max(until, end) + frames[1] - frames[0] - 0.01]
    return np.asarray(every.astype(np.float32), float)
