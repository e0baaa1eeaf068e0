"""Reads the part of a clip that its pins can change, with all that the solver needs, and keys the result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from bpy.types import Action, FCurve, Object

from ....solvers.animation import Motion, Skeleton
from ....solvers.animation.cycles import Cycle
from ....solvers.contacts.lock.shot import Supports
from ....solvers.contacts.skin import Skin
from ....solvers.ik.controls import ControlRig, MatchedRig
from ....solvers.jobs import footskate
from ....solvers.jobs.pins import LimitModel, Pin, PinSettings, limit_model_of
from ....solvers.jobs.pins.solve import CONTEXT_SECONDS
from ....solvers.maths.vectors import Floats
from ...clip.clips import Clip, clip_frames, read_clip, write_clip
from ...clip.path_constraints import carried_frames
from ...clip.reading import needs_stepping
from ...clip.sampling import hidden_bones
from ...context import scene_fps
from ...fcurves.contact_curves import read_contacts
from ...fcurves.curves import FixedCurves
from ...fcurves.cycles import repeats, stop_repeating
from ...fcurves.frames import frame_step
from ...rig import influences
from ...rig.character import read_rigged, some_poses
from ...rig.controls import check_controls_rule
from ...rig.probed import driven_by_controls
from ...rig.skins import read_skin
from .targets import attachment_bone, body_bone, check_pin, frames_of, read_pin

MIN_TO_TELL_RATE = 300  # Frames on each side of the pins.


@dataclass(frozen=True, eq=False)
class PinnedClip:
    """A clip read for pinning. `clip` has a stretch of `every` frame, and the bones that pins need.

    One that `repeats` has a `cycle`, if it is of a kind that can be kept closed. One that `is_carried` is
    read over the whole of its path.
    """

    every: Floats
    clip: Clip
    limit_model: LimitModel
    supports: Supports
    pins: list[Pin]
    repeats: bool
    cycle: Cycle | None
    is_carried: bool
    skin: Skin


def read_pinned_clip(
    obj: Object, stored: Sequence[Any], settings: PinSettings, stated_rate: float, with_contacts: Action
) -> PinnedClip:
    """Reads the assigned action for pinning. Contacts are those of `with_contacts`, or else are detected."""
    curves, carried = FixedCurves(obj), carried_frames(obj)
    every = clip_frames(curves)
    every = every if carried is None else carried
    for pin in stored:
        check_pin(obj, pin, every)
    rig, skeleton, character = read_rigged(obj)
    limit_model = limit_model_of(skeleton, character, lambda: some_poses(obj, skeleton))
    held = [body_bone(obj, rig, pin.bone) for pin in stored]
    held += filter(None, (attachment_bone(obj, rig, pin.target) for pin in stored))
    limit_model = _as_keys_allow(obj, rig, skeleton, limit_model, held)
    bones, skin = {*limit_model.needs(skeleton, held), *limit_model.steady}, read_skin(obj)
    if skin.bones and limit_model.steady:  # A free hand may have to keep clear of the skin, or stay on it.
        ends = [arm.end for arm in character.arms]
        bones.update(
            ends
            if influences.driven_bones(obj).keys().isdisjoint(skeleton.only(map(skeleton.index, ends)).names)
            or rig
            else ()
        )

    is_cycle = carried is None and repeats(curves, every)
    # New keys hide the NLA and end a carried cycle's repeats, on all frames, so all must be known.
    if is_cycle or carried is not None:
        clip = read_clip(obj, stated_rate, True, every, True, bones, curves)
    else:
        is_slow = rig is not None or needs_stepping(obj, skeleton.only(map(skeleton.index, bones)).names)
        clip = _read_near(obj, curves, every, stored, bones, settings, stated_rate, is_slow)
    analysis = footskate.analyse_clip(clip.motion, clip.legs, clip.sites, skin, carried is not None)
    analysis = analysis if len(clip.frames) == len(every) else replace(analysis, cycle=None)
    contacts = footskate.find_contacts(analysis, read_contacts(obj, with_contacts, clip.frames))
    supports = Supports(analysis.soles, analysis.sites, contacts)
    pins = [read_pin(obj, rig, pin, clip.frames) for pin in stored]
    cycle = analysis.cycle if is_cycle else None
    return PinnedClip(every, clip, limit_model, supports, pins, is_cycle, cycle, carried is not None, skin)


def read_again(obj: Object, read: PinnedClip, stored: Sequence[Any], frames: range) -> PinnedClip:
    """Reads some of the same frames again, from the action that is now assigned."""
    span, rig = slice(frames.start, frames.stop), read.clip.controls and read.clip.controls.rig
    bones = read.clip.motion.skeleton.names
    clip = read_clip(obj, read.clip.motion.rate, frames=read.clip.frames[span], with_bones=bones)
    supports = replace(read.supports, contacts=read.supports.contacts[span])
    pins = [read_pin(obj, rig, pin, clip.frames) for pin in stored]
    return replace(read, clip=clip, supports=supports, pins=pins)


def _read_near(
    obj: Object,
    curves: FixedCurves,
    every: Floats,
    stored: Sequence[Any],
    bones: set[str],
    settings: PinSettings,
    stated_rate: float,
    is_slow: bool,
) -> Clip:
    """Reads the pins' frames with a margin. For a rig that `is_slow` to read, only those give the rate."""

    def near(rate: float, min_margin: int = 0) -> slice:
        margin = max(int(np.ceil((settings.ease + CONTEXT_SECONDS) * rate)), min_margin)
        spans = [frames_of(pin, every) for pin in stored]
        first, stop = min(it.start for it in spans), max(it.stop for it in spans)
        return slice(max(first - margin, 0), min(stop + margin, len(every)))

    part = near(stated_rate) if stated_rate else near(scene_fps() / frame_step(every), MIN_TO_TELL_RATE)
    if not (stated_rate or is_slow or part == slice(0, len(every))):
        stated_rate = read_clip(obj, curves=curves).motion.rate  # The steps that tell it may be far off.
        part = near(stated_rate)
    clip = read_clip(obj, stated_rate, True, every[part], True, bones, curves)
    wider = near(clip.motion.rate)
    if wider.start < part.start or wider.stop > part.stop:
        return read_clip(obj, clip.motion.rate, True, every[wider], True, bones, curves)
    return clip


def _as_keys_allow(
    obj: Object, rig: ControlRig | None, skeleton: Skeleton, limit_model: LimitModel, held: Sequence[str]
) -> LimitModel:
    """Restricts the limit model to bones that keys can move. Raises if they cannot move the `held` ones."""

    def above(names: Sequence[str]) -> tuple[str, ...]:
        return skeleton.only(map(skeleton.index, names)).names

    if rig:
        check_controls_rule(obj, rig, above([*held, *limit_model.steady]))
        # One control rotates the whole neck, and none rotates a palm.
        if isinstance(rig, MatchedRig):
            rotated = {bones[0] for bones in rig.rotation_controls.values()}
        else:
            needed = {*limit_model.needs(skeleton, held), *limit_model.steady}.intersection(rig.body.names)
            rotated = {bone for bone, turns in driven_by_controls(obj, rig, needed).values() if turns}
        return replace(limit_model, locked=frozenset(skeleton.names) - rotated)
    influences.check_keys_rule(obj, above(held))
    unusable = {*influences.driven_bones(obj), *hidden_bones(obj)}
    steady = tuple(bone for bone in limit_model.steady if unusable.isdisjoint(above([bone])))
    return replace(limit_model, steady=steady)


def write_pinned(obj: Object, read: PinnedClip, motion: Motion) -> list[FCurve]:
    """Keys the pinned motion, and returns the curves that changed."""
    written = write_clip(obj, read.clip, motion, whole_body=True, every=read.every)
    if read.is_carried:
        stop_repeating(written)
    return written
