"""Plans a retiming: a clip's new frames, and its poses and contacts resampled on them."""

from dataclasses import dataclass

import numpy as np
from bpy.types import Object

from ...solvers.animation import resampling
from ...solvers.animation.cuts import shots
from ...solvers.animation.inertialization import ends_meet
from ...solvers.animation.motion import Motion
from ...solvers.animation.resampling import Timing
from ...solvers.character.grafts import on_skeleton, own_motion
from ...solvers.contacts import Contacts
from ...solvers.contacts.resampling import resampled_contacts, with_feet_kept
from ...solvers.maths.vectors import Floats
from ..context import scene_fps
from ..fcurves.contact_curves import read_contacts
from ..fcurves.curves import Curves
from ..fcurves.cycles import repeats
from ..fcurves.frames import frame_step
from ..fcurves.time_maps import SAME_FRAME, TimeMap
from .clips import Clip
from .preparation import Preparation
from .reading import needs_stepping


@dataclass(frozen=True, eq=False)
class Retiming:
    """A planned retiming of an action that was sampled at the `old` frames and gets keys on the `new` ones.

    `motion` has the channels of all bones, and like `contacts` is on the new frames. If the action
    `has_cycles`, its curves repeat past their ends. The feet that are `planted` are held where they were.
    If it `cuts`, the action keeps nothing from outside the old frames.
    """

    old: Floats
    new: Floats
    timing: Timing
    motion: Motion
    contacts: Contacts | None
    has_cycles: bool
    planted: Contacts | None = None
    cuts: bool = False

    @property
    def drops_t_pose(self) -> bool:
        return bool(self.timing.places[0])

    @property
    def time_map(self) -> TimeMap:
        shown = self.old[0] + frame_step(self.old) * self.timing.places
        return TimeMap(shown, self.new, self.cuts, self.has_cycles)


def plan_retiming(obj: Object, clip: Clip, settings: Preparation) -> Retiming | None:
    """Plans the retiming of the assigned action, read as `clip`. None if its keys can stay as they are."""
    curves, old, parts = Curves(obj), clip.frames, shots(clip.motion, clip.legs)
    keyed, has_cycles = clip.own_keys(obj), repeats(curves, old)
    parts = [slice(0, len(old))] if has_cycles else parts  # A heel strike on its first frame is no T-pose.
    parts = parts[1:] if settings.drop_t_pose and parts[0].stop == 1 else parts
    is_cycle = parts[0].start == 0 and (has_cycles or ends_meet(keyed))
    rate = scene_fps() if settings.resample else clip.motion.rate
    timing = resampling.plan(parts, clip.motion.rate, rate, is_cycle)
    count = len(timing.places)
    new = round(old[0]) + np.arange(float(count)) if settings.resample else old[:count]
    if timing.step == 1 and count == len(old) and np.abs(new - old).max() < SAME_FRAME:
        return None
    return retiming_for(obj, clip, keyed, timing, new, has_cycles)


def retiming_for(
    obj: Object,
    clip: Clip,
    keyed: Motion,
    timing: Timing,
    new: Floats,
    has_cycles: bool,
    detected: Contacts | None = None,
) -> Retiming:
    """Resamples the bones' own channels, `keyed`. `detected` contacts stand in for the action's."""
    motion, own = (
        resampling.resampled_motion(keyed, timing),
        read_contacts(obj, Curves(obj).action, clip.frames),
    )
    contacts, planted = (it and resampled_contacts(it, timing) for it in (own, own or detected))
    planted = planted if timing.step != 1 else None
    # Where constraints shape the legs, keys on them would not hold a foot.
    if planted and not clip.controls and not needs_stepping(obj, clip.motion.skeleton.names):
        legs = on_skeleton(motion, clip.motion.skeleton)
        motion = motion.including(own_motion(with_feet_kept(legs, clip.motion, clip.legs, planted, timing)))
    return Retiming(clip.frames, new, timing, motion, contacts, has_cycles, planted)
