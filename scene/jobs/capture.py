"""Reads a whole body for Repair Capture, and writes the repair in true time."""

from dataclasses import replace

import numpy as np
from bpy.types import Object

from ...solvers.animation import at_rate
from ...solvers.errors import RigError
from ...solvers.jobs import capture
from ..clip.clips import Clip, rate_was_dropped, read_clip, write_clip
from ..clip.retiming import Retiming, retiming_for, write_retimed
from ..clip.sampling import hidden_bones
from ..fcurves.channels import playing_transforms
from ..fcurves.contact_curves import write_contacts
from ..fcurves.curves import Curves, bone_of
from ..fcurves.cycles import repeats
from ..rig.character import read_rigged
from ..rig.influences import check_keys_rule, driven_bones
from .prepare import Preparation, plan_retiming


def read_capture(obj: Object, stated_rate: float) -> Clip:
    """Reads the body and every other bone that its keys move. At a `stated_rate` of 0, that is estimated."""
    rig, skeleton, body = read_rigged(obj)
    if rig:
        raise RigError(
            f'"{obj.name}" is a control rig: repair the clip on its own skeleton, and then retarget it'
        )
    capture.check_humanoid(body)
    needed = [*(arm.end for arm in body.arms), *filter(None, [body.head])]
    check_keys_rule(obj, skeleton.only(map(skeleton.index, needed)).names)
    unusable = {*driven_bones(obj), *hidden_bones(obj)}.intersection(skeleton.names)
    left_out = {skeleton.names[bone] for bone in skeleton.subtrees(map(skeleton.index, unusable))}
    keyed = {bone_of(curve.data_path) for curve in playing_transforms(Curves(obj))}
    clip = read_clip(
        obj, stated_rate, to_rekey=True, with_bones=[*needed, *(keyed & {*skeleton.names} - left_out)]
    )
    if stated_rate:
        return clip
    played = at_rate(clip.motion, clip.played_rate)
    rate, is_sure = capture.find_rate(played, clip.character, rate_was_dropped(obj.name, Curves(obj)))
    return replace(clip, motion=at_rate(played, rate), rate_is_known=is_sure)


def plan_repair(obj: Object, clip: Clip, drops_held: bool) -> tuple[capture.Performance, Retiming | None]:
    """The frames to keep, and the retiming. Jumps within them are glitches here, and no cuts."""
    performance = capture.Performance(slice(0, len(clip.frames)))
    if not repeats(Curves(obj), clip.frames):
        performance = capture.find_performance(clip.motion, clip.character, drops_held)
    retiming = plan_retiming(obj, clip, Preparation(), [performance.frames])
    return performance, retiming and replace(retiming, cuts=performance.held > 0)


def write_repair(
    obj: Object, clip: Clip, kept: slice, repair: capture.Repair, retiming: Retiming | None
) -> None:
    """Keys the repair of the `kept` poses in the assigned copy of `clip`'s action, and then retimes that."""
    poses = np.clip(np.arange(len(clip.frames)) - kept.start, 0, len(repair.motion) - 1)
    motion, contacts = repair.motion[poses], repair.cleanup.contacts[poses]
    write_clip(obj, clip, motion)
    write_contacts(obj, contacts, clip.frames, repeats(Curves(obj), clip.frames))
    if retiming:
        clip = replace(clip, motion=motion, curves=None)
        timing, new, has_cycles = retiming.timing, retiming.new, retiming.has_cycles
        anew = retiming_for(obj, clip, clip.own_keys(obj), timing, new, has_cycles)
        write_retimed(obj, clip, replace(anew, cuts=retiming.cuts))
