"""Reads an armature as a `TravellingFigure`, and verifies and writes the keys that move its travel."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from bpy.types import Action, Object

from ....solvers.animation import Motion, Travel
from ....solvers.animation.real_size import Sizing
from ....solvers.contacts.metrics import ContactGeometry
from ....solvers.errors import RigError
from ....solvers.jobs.root_motion import Bearer, TravellingFigure, shown_body
from ....solvers.maths.vectors import Floats, column_lengths, length
from ...clip.analysis import measure_size
from ...clip.clips import read_clip
from ...clip.object_spaces import ObjectSpaces, object_keys, read_object_spaces, write_object_keys
from ...clip.reading import needs_stepping
from ...clip.rekeying import rekey_motion
from ...clip.sampling import sample_pose
from ...context import current_scene, go_to
from ...fcurves.contact_curves import is_contact_curve, is_touch_curve, read_contacts, write_contacts
from ...fcurves.curves import Curves
from ...fcurves.cycles import make_repeat, repeat_all, repeats
from ...fcurves.travel_curves import is_travel_curve, read_travel
from ...results import results
from ...rig import rest_values
from ...rig.armature import armature_of, pose_bones
from ...rig.character import keep_character
from ...rig.influences import BAKE, check_keys_rule
from ...rig.skins import read_skin
from .bones import read_root_bones

TRIAL_FRAMES = 16
MAX_SHIFT, MAX_ANGLE = 1e-3, 1e-2  # Leg lengths, radians. Blender's IK solver is no more exact.


@dataclass(frozen=True, eq=False)
class RootMotionClip:
    """An action as read for root motion. `taken` is the travel that In Place removed, with its bearer.

    `sizing` converts world lengths to real ones.
    """

    frames: Floats
    figure: TravellingFigure
    spaces: ObjectSpaces
    taken: tuple[Bearer, Travel] | None
    rate_is_known: bool
    geometry: ContactGeometry
    sizing: Sizing


@dataclass(frozen=True, eq=False)
class RootMotionKeys:
    """The keys to write: the channels of the bones, and those of the object by name.

    `body` is the motion of the legs that they give.
    """

    bones: Motion
    object_keys: dict[str, Floats | None]
    body: Motion


@contextmanager
def reading_source(obj: Object, previous: Action | None) -> Iterator[RootMotionClip]:
    """Reads the assigned action or, assigning it temporarily, the source of the `previous` result."""
    with results.from_the_start(obj, previous) as start:
        rest_values.settle(obj)
        clip = read_clip(obj, start.rate)
        skeleton, bones = read_root_bones(obj, clip.legs)
        check_keys_rule(obj, bones.chain)
        spaces = read_object_spaces(obj, clip.motion.placement, clip.frames)
        keyed = clip.own_keys(obj, skeleton)
        is_cycle = repeats(Curves(obj), clip.frames)
        figure = TravellingFigure(clip.motion, clip.legs, keyed, bones, spaces.rest, is_cycle)
        taken = read_travel(obj, clip.frames, spaces.space)
        geometry = ContactGeometry.fitted(clip.motion, clip.character, read_skin(obj))
        _, sizing = measure_size(clip)
        yield RootMotionClip(clip.frames, figure, spaces, taken, clip.rate_is_known, geometry, sizing)


@contextmanager
def root_motion_result(
    obj: Object,
    job: str,
    label: str,
    previous: Action | None,
    clip: RootMotionClip,
    keys: RootMotionKeys,
    summary: str,
) -> Iterator[None]:
    """Assigns a new action with these keys, for the job to add to."""
    frames, cycles = clip.frames, clip.figure.repeats
    edited = read_contacts(obj, previous, frames) if previous and results.has_own_contacts(previous) else None
    with results.new_result(obj, job, label, previous) as draft:
        _write(obj, clip, keys)
        if edited:
            write_contacts(obj, edited, frames, repeats=cycles)
        yield
        for curve in Curves(obj) if cycles else ():
            if is_contact_curve(curve) or is_touch_curve(curve) or is_travel_curve(curve):
                make_repeat(curve, goes_on=is_travel_curve(curve))
        draft.record.summary = summary
        # Steps in place give a less certain rate, so the one from the travelling clip is kept.
        if job == rest_values.IN_PLACE and clip.rate_is_known:
            draft.record.capture_rate = clip.figure.body.rate
    keep_character(obj, clip.figure.legs)
    rest_values.settle(obj)


def checked_keys(obj: Object, clip: RootMotionClip, result: TravellingFigure) -> RootMotionKeys:
    """Raises unless Blender, with all of the rig's constraints, would show the result's body."""
    before = clip.figure.keyed.placement
    channels = object_keys(obj, clip.spaces, result.keyed.placement, before, clip.frames)
    is_constrained = needs_stepping(obj, pose_bones(obj).keys())
    keys = RootMotionKeys(result.keyed, channels, result.body if is_constrained else shown_body(result))
    if is_constrained:
        _check_in_blender(obj, clip, result, keys)
    return keys


def _write(obj: Object, clip: RootMotionClip, keys: RootMotionKeys) -> None:
    """Writes the keys into the assigned action, which is a copy of the one that was read."""
    written = rekey_motion(obj, clip.figure.keyed, keys.bones, clip.frames).written
    written += write_object_keys(obj, keys.object_keys, clip.frames)
    repeat_all(written if clip.figure.repeats else ())


def _check_in_blender(
    obj: Object, clip: RootMotionClip, result: TravellingFigure, keys: RootMotionKeys
) -> None:
    """Raises unless the keys give the present pose, placed as the result's body is."""
    frames = clip.frames
    skin = {bone.name for bone in armature_of(obj).bones if bone.use_deform}
    names = sorted(skin.union(*(leg.bones for leg in result.legs)).difference(result.bones.chain))
    some = np.unique(np.linspace(0, len(frames) - 1, TRIAL_FRAMES).astype(int))
    wanted = result.body.placement[some, None] @ sample_pose(obj, names, frames[some]).matrices
    with rest_values.kept_channels(obj), results.trial_action(obj):
        _write(obj, clip, keys)
        rest_values.settle(obj)
        shown = sample_pose(obj, names, frames[some])
    go_to(current_scene().frame_float)

    errors = (shown.placement[:, None] @ shown.matrices - wanted)[..., :3, :]
    angles = (column_lengths(errors[..., :3]) / column_lengths(wanted[..., :3, :3])).max(axis=-1)
    is_off = ((length(errors[..., 3]) > MAX_SHIFT * result.leg_length) | (angles > MAX_ANGLE)).any(axis=0)
    if is_off.any():
        name = names[is_off.argmax()]
        raise RigError(f'Constraints, drivers or the NLA would take "{name}" off its place: {BAKE}')
