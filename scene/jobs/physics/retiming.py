"""Retimes a clip whose jumps get more or less air time."""

import numpy as np
from bpy.types import Object

from ....solvers.animation.cuts import shots
from ....solvers.animation.resampling import MAX_POSES, Timing, resampled_motion
from ....solvers.contacts import Contacts
from ....solvers.contacts.resampling import resampled_contacts
from ....solvers.errors import ClipError
from ....solvers.maths.vectors import Floats
from ...clip.clips import Clip
from ...clip.path_constraints import carried_frames
from ...clip.retiming_plans import Retiming
from ...fcurves.curves import Curves
from ...fcurves.cycles import repeats
from ...fcurves.frames import frame_step


def plan_air_time(obj: Object, clip: Clip, contacts: Contacts, places: Floats) -> Retiming | None:
    """Plans resampling the assigned action at the fractional indices `places`. None if nothing changes."""
    old = clip.frames
    if len(places) == len(old):
        return None
    if carried_frames(obj) is not None:
        raise ClipError(f'What carries "{obj.name}" would keep its old timing: leave Jump Height at 1')
    if len(places) >= MAX_POSES:
        raise ClipError(f"The clip would have more than {MAX_POSES:,} frames: split it, or lower Jump Height")
    timing = Timing(places, 1, clip.motion.rate, tuple(shots(clip.motion, clip.legs)), repeats=False)
    motion = resampled_motion(clip.own_keys(obj), timing)
    new = old[0] + frame_step(old) * np.arange(len(places))
    return Retiming(old, new, timing, motion, resampled_contacts(contacts, timing), repeats(Curves(obj), old))
