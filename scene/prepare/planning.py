"""Which new frames a clip gets, and its poses and contacts on them."""

from dataclasses import dataclass

import numpy as np
from bpy.types import Object

from ...solvers.character.grafts import on_skeleton, own_motion
from ...solvers.contacts import Contacts
from ...solvers.cuts import shots
from ...solvers.motion import Motion
from ...solvers.prepare import resampling
from ...solvers.prepare.planted import resampled_contacts, with_feet_kept
from ...solvers.prepare.resampling import Timing
from ...solvers.prepare.settings import Preparation
from ...solvers.seams import ends_meet
from ...solvers.vectors import Floats
from ..armature import read_skeleton
from ..clip import Clip
from ..contact_curves import read_contacts
from ..context import scene_fps
from ..curves import Curves
from ..cycles import repeats
from ..frames import frame_step
from ..reading import needs_stepping, read_own_channels

SAME_FRAME = 1e-3


@dataclass(frozen=True, eq=False)
class Retiming:
    """The action was sampled at the `old` frames, and gets keys on the `new` ones.

    `motion` has the channels of all bones, and like `contacts` is on the new frames. If the action
    `has_cycles`, its curves repeat past their ends.
    """

    old: Floats
    new: Floats
    timing: Timing
    motion: Motion
    contacts: Contacts | None
    has_cycles: bool

    @property
    def drops_t_pose(self) -> bool:
        return bool(self.timing.places[0])

    @property
    def changes_time(self) -> bool:
        """Whether it does more than put new keys on the same motion."""
        ends = self.old[[0, -1]]
        return bool(np.abs(self.moved(ends) - ends).max() > 0.5)

    def moved(self, frames: Floats) -> Floats:
        """Where the moments of some old frames are now."""
        places, known = (frames - self.old[0]) / frame_step(self.old), self.timing.places
        beyond = (places - np.clip(places, known[0], known[-1])) / self.timing.step
        return np.asarray(np.interp(places, known, self.new) + beyond * frame_step(self.new))


def plan_retiming(obj: Object, clip: Clip, settings: Preparation) -> Retiming | None:
    """Of the assigned action, which was read as `clip`. None if its keys can stay as they are."""
    curves, old, parts = Curves(obj), clip.frames, shots(clip.motion, clip.legs)
    keyed, has_cycles = read_own_channels(obj, read_skeleton(obj), old, clip.motion), repeats(curves, old)
    parts = parts[1:] if settings.drop_t_pose and parts[0].stop == 1 else parts
    is_cycle = parts[0].start == 0 and (has_cycles or ends_meet(keyed))
    rate = scene_fps() if settings.resample else clip.motion.rate
    timing = resampling.plan(parts, clip.motion.rate, rate, is_cycle)
    count = len(timing.places)
    new = round(old[0]) + np.arange(float(count)) if settings.resample else old[:count]
    if timing.step == 1 and count == len(old) and np.abs(new - old).max() < SAME_FRAME:
        return None

    motion, contacts = resampling.resampled_motion(keyed, timing), read_contacts(obj, curves.action, old)
    contacts, names = contacts and resampled_contacts(contacts, timing), clip.motion.skeleton.names
    # Where constraints shape the legs, keys on them would not hold a foot.
    if contacts and not clip.controls and not needs_stepping(obj, names):
        legs = on_skeleton(motion, clip.motion.skeleton)
        motion = motion.including(own_motion(with_feet_kept(legs, clip.motion, clip.legs, contacts, timing)))
    return Retiming(old, new, timing, motion, contacts, has_cycles)
