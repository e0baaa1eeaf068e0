"""Resamples a clip on new frames, and retimes its action to match: pose, curves, contacts and markers."""

from dataclasses import dataclass, replace

import numpy as np
from bpy.types import FCurve, Object

from ...solvers.animation import Motion, resampling
from ...solvers.animation.resampling import Timing
from ...solvers.character.grafts import on_skeleton, own_motion
from ...solvers.contacts import Contacts
from ...solvers.contacts.preserving import resampled_contacts, with_feet_kept
from ...solvers.errors import ClipError, RigError
from ...solvers.maths.vectors import Floats
from ..fcurves.channels import Owner, from_quaternions, read_channel, read_rotations, rotation_property
from ..fcurves.contact_curves import read_contacts, write_contacts
from ..fcurves.curves import Curves, clear_curve, get_choices, get_points, plays, set_keys
from ..fcurves.cycles import make_repeat
from ..fcurves.frames import frame_step
from ..fcurves.time_maps import TimeMap, move_keys, retime_curves, retime_markers
from ..rig.armature import pose_bones
from ..rig.controls import check_controls_rule, limb_bones, read_controlled
from .clips import Clip, Controls, write_clip
from .reading import needs_stepping

STILL = 1e-6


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
        return bool(self.timing.samples[0])

    @property
    def time_map(self) -> TimeMap:
        shown = self.old[0] + frame_step(self.old) * self.timing.samples
        return TimeMap(shown, self.new, self.cuts, self.has_cycles)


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
    motion = resampling.resampled_motion(keyed, timing)
    own = read_contacts(obj, Curves(obj).action, clip.frames)
    contacts, planted = (it and resampled_contacts(it, timing) for it in (own, own or detected))
    planted = planted if timing.step != 1 else None
    # Where constraints shape the legs, keys on them would not hold a foot.
    if planted and not clip.controls and not needs_stepping(obj, clip.motion.skeleton.names):
        legs = on_skeleton(motion, clip.motion.skeleton)
        motion = motion.including(own_motion(with_feet_kept(legs, clip.motion, clip.legs, planted, timing)))
    return Retiming(clip.frames, new, timing, motion, contacts, has_cycles, planted)


def write_retimed(obj: Object, clip: Clip, retiming: Retiming) -> None:
    """Retimes the assigned action, a copy of the one read as `clip`. Its other slots are left alone."""
    motion, contacts = retiming.motion, retiming.contacts
    curves, old, timing = Curves(obj), retiming.old, retiming.timing
    own = (
        resampling.resampled(read_channel(obj, "location", curves, old), timing),
        resampling.resampled_rotations(read_rotations(obj, curves, old), timing),
        resampling.resampled(read_channel(obj, "scale", curves, old), timing),
    )
    written = _write_owner(obj, own, curves, retiming)
    for index, name in enumerate(motion.skeleton.names):
        channels = motion.locations[:, index], motion.rotations[:, index], motion.scales[:, index]
        written += _write_owner(pose_bones(obj)[name], channels, curves, retiming)
    done = {curve.as_pointer() for curve in written}
    for curve in curves:
        if curve.as_pointer() not in done and curve.keyframe_points:
            _retime(curve, curves, retiming)
    if contacts:
        write_contacts(obj, contacts, retiming.new, repeats=retiming.has_cycles)
    if retiming.planted:
        _keep_controlled_feet(obj, clip, retiming.planted, retiming)

    action = curves.action
    if retiming.cuts:
        retime_markers(action, retiming.time_map)
    for marker in action.pose_markers:
        marker.frame = round(_on_clip(np.array([marker.frame], float), retiming)[0])
    if action.use_frame_range:
        action.frame_range = _on_clip(np.array(action.frame_range), retiming).tolist()
    action.update_tag()


def _keep_controlled_feet(obj: Object, clip: Clip, contacts: Contacts, retiming: Retiming) -> None:
    """Preserves a control rig's foot contacts, in a second pass since Blender must evaluate the new keys."""
    if clip.controls is None:
        return
    limbs, rig = clip.controls.body.skeleton, clip.controls.rig
    try:
        check_controls_rule(obj, rig, limb_bones(rig))
    except (RigError, ClipError):  # New keys on the controls would not show as they are meant.
        return
    controls = Controls(*read_controlled(obj, rig, limbs, retiming.new, retiming.timing.rate))
    legs = controls.body.only(map(limbs.index, clip.motion.skeleton.names))
    kept = with_feet_kept(legs, clip.motion, clip.legs, contacts, retiming.timing)
    write_clip(obj, replace(clip, frames=retiming.new, motion=legs, controls=controls, curves=None), kept)


def _write_owner(
    owner: Owner, channels: tuple[Floats, Floats, Floats], curves: Curves, retiming: Retiming
) -> list[FCurve]:
    """Keys the channels that move. One that had a single key, or none, keeps that."""
    name, written = rotation_property(owner), []
    nearest = retiming.old[np.rint(retiming.timing.samples[:1]).astype(int)]
    rotation_values = from_quaternions(owner, channels[1], read_channel(owner, name, curves, nearest))
    for channel, values in (("location", channels[0]), (name, rotation_values), ("scale", channels[2])):
        path = owner.path_from_id(channel)
        playing = [curves.playing(path, index) for index in range(values.shape[1])]
        is_animated = any(curve and (len(curve.keyframe_points) > 1 or curve.modifiers) for curve in playing)
        if not is_animated and np.ptp(values, axis=0).max() < STILL:
            continue
        for index, curve in enumerate(playing):
            if curve or channel == name:  # A rotation may need all its components, unlike a location.
                written.append(curve or curves.new(path, index, owner.name))
                _refill(written[-1], retiming, values[:, index])
                if retiming.has_cycles and not written[-1].modifiers:
                    make_repeat(written[-1], goes_on=False)
    return written


def _refill(curve: FCurve, retiming: Retiming, values: Floats) -> None:
    """Replaces a curve's keys. Its modifiers are baked into the values, so only Cycles can stay."""
    clear_curve(curve, retiming.has_cycles)
    set_keys(curve, retiming.new, values)


def _retime(curve: FCurve, curves: Curves, retiming: Retiming) -> None:
    """Retimes a non-pose curve: a dense one is resampled, and a sparse or stepped one has its keys moved."""
    if retiming.cuts:
        retime_curves([curve], retiming.time_map)
        return
    keys = get_points(curve).astype(float)
    is_recorded = len(keys) >= len(retiming.old) - 1 and get_choices(curve, "interpolation").all()
    if is_recorded and plays(curve):
        _refill(curve, retiming, resampling.resampled(curves.values_at(curve, retiming.old), retiming.timing))
        return
    frames = _on_clip(keys[:, 0], retiming)
    move_keys(curve, retiming.time_map, frames)
    # Of the keys that have come together at an end, the one nearest to the clip counts.
    firsts, lasts = (np.flatnonzero(frames == end) for end in retiming.new[[0, -1]])
    for index in sorted([*firsts[:-1], *lasts[1:]], reverse=True):
        curve.keyframe_points.remove(curve.keyframe_points[index], fast=True)
    curve.update()


def _on_clip(frames: Floats, retiming: Retiming) -> Floats:
    """Maps frames to the new timing. Those that were inside the clip are clamped to its new range."""
    moved = retiming.time_map.moved(frames)
    was_inside = (frames >= retiming.old[0]) & (frames <= retiming.old[-1])
    return np.where(was_inside, np.clip(moved, retiming.new[0], retiming.new[-1]), moved)
