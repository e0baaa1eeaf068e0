"""A loop as an action that repeats, and keeps travelling, past its ends."""

import numpy as np
from bpy.types import Object

from ...solvers.graph.loop import Loop
from ...solvers.vectors import Floats
from ..contact_curves import write_contacts
from ..curves import Curves
from ..cycles import repeat_all
from ..frames import frame_step
from ..writing import key_motion
from .moments import Place
from .other_curves import Cue, write_other_curves
from .sources import Source
from .stretches import Stretch, store_stretches


def write_loop(obj: Object, loop: Loop, source: Source, job: str) -> Floats:
    """Into the assigned copy of the source, from its first frame on and with its spacing of keys.

    Returns the frames.
    """
    curves, shown = Curves(obj), source.frames[loop.frames]
    frames: Floats = source.frames[0] + frame_step(source.frames) * np.arange(len(loop.motion))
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
    start = Place(source.action, source.slot, False, shown[0])
    store_stretches(action, job, [Stretch(start, shown.max(), frames[0], frames[-1])])
    return frames
