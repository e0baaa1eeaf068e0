"""A loop as an action that repeats, and keeps travelling, past its ends."""

from typing import Any

import numpy as np
from bpy.types import FCurve, Object

from ....solvers.jobs.graph.loop import Loop
from ....solvers.maths.vectors import Floats
from ...clip.writing import key_motion
from ...fcurves.contact_curves import write_contacts
from ...fcurves.curves import Curves
from ...fcurves.cycles import repeat_all
from ...fcurves.frames import frame_step
from ...fcurves.time_maps import TimeMap, is_stepped, rekey, values_of
from ...results.companions import Change
from ...results.players import players_with, surroundings_of
from .clip_frames import ClipFrame
from .other_curves import Cue, write_other_curves
from .sources import Source
from .stretches import Stretch, store_stretches


def loop_change(obj: Object, loop: Loop, source: Source) -> Change:
    """Cuts the same cycle from what is animated with the body, and closes it.

    The body's travel is straightened, so what moves on its own in the world cannot follow.
    """
    shown, frames = source.frames[loop.frames], _frames_of(loop, source)

    def close(_player: Any, curves: list[FCurve]) -> None:
        for curve in (it for it in curves if not it.is_empty):
            values = values_of(curve, shown)
            gap = values[-1] - values[0]
            if curve.data_path.endswith("rotation_euler"):  # Full revolutions are no gap.
                gap = (gap + np.pi) % (2 * np.pi) - np.pi
            is_flipped = curve.data_path.endswith("rotation_quaternion") and abs(gap) > 1
            if not (is_stepped(curve) or is_flipped):
                values = values - gap * np.linspace(0, 1, len(values))
            rekey(curve, frames, values, repeats=True)

    around, players = surroundings_of(obj), players_with(obj)
    apart = [it for it in players if it in around or getattr(it, "type", "") == "ARMATURE"]
    time_map = TimeMap(frames + shown[0] - frames[0], frames, cuts=True, repeats=True)
    return Change([it for it in players if it not in apart], source.frames, time_map, close, apart)


def _frames_of(loop: Loop, source: Source) -> Floats:
    return np.asarray(source.frames[0] + frame_step(source.frames) * np.arange(len(loop.motion)))


def write_loop(obj: Object, loop: Loop, source: Source, job: str) -> Floats:
    """Writes a loop into the assigned copy of the source, and returns its frames.

    It has the source's first frame and key spacing.
    """
    curves, shown = Curves(obj), source.frames[loop.frames]
    frames = _frames_of(loop, source)
    for curve in curves:
        curves.remove(curve)
    action = curves.action
    action.use_frame_range = False
    for marker in list(action.pose_markers):
        if shown[0] <= marker.frame <= shown.max():
            marker.frame -= round(shown[0] - frames[0])
        else:
            action.pose_markers.remove(marker)

    key_motion(obj, loop.motion, frames)
    write_other_curves(obj, frames, [Cue(source.curves, np.arange(len(frames)), shown, np.ones(len(frames)))])
    write_contacts(obj, loop.contacts, frames, repeats=True)
    repeat_all(Curves(obj), loop.travels)
    start = ClipFrame(source.action, source.slot, False, shown[0])
    store_stretches(action, job, [Stretch(start, shown.max(), frames[0], frames[-1])])
    return frames
