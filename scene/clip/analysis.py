"""Reads and analyses a clip for the jobs on contacts: its path constraint, skin, sites, size and flaws."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

import numpy as np
from bpy.types import Object

from ...solvers.animation import Travel, limb_length
from ...solvers.animation.real_size import Sizing, real_size
from ...solvers.character.grafts import own_skeleton, with_whole_legs
from ...solvers.contacts import Contacts
from ...solvers.contacts.metrics import Flaws, comes_down, measure
from ...solvers.contacts.points import ContactSite
from ...solvers.contacts.skin import Skin
from ...solvers.errors import ClipError, RigError
from ...solvers.jobs.footskate import ClipAnalysis, analyse_clip, find_contacts
from ...solvers.maths.vectors import Floats, determinant
from ..context import scene_unit
from ..fcurves.contact_curves import has_contacts, write_contacts
from ..fcurves.curves import Curves
from ..fcurves.cycles import cycle_of_bones
from ..fcurves.travel_curves import is_travel_curve, read_travel
from ..rig.armature import read_skeleton
from ..rig.character import read_rigged
from ..rig.contact_points import read_sites
from ..rig.skins import read_skin
from .clips import Clip, read_clip
from .object_spaces import read_object_spaces
from .path_constraints import carried_frames
from .reading import needs_stepping, read_motion


def read_analysed_clip(
    obj: Object,
    stated_rate: float,
    to_rekey: bool = False,
    as_shown: bool = False,
    with_bones: Collection[str] = (),
) -> tuple[Clip, ClipAnalysis]:
    """Reads the clip and its `ClipAnalysis`. Unless `as_shown`, allows for travel that In Place removed."""
    frames = carried_frames(obj)
    clip = read_clip(obj, stated_rate, to_rekey, frames, with_sites=True, with_bones=with_bones)
    skin = read_skin(obj)
    if skin.bones and not clip.controls and comes_down(clip.motion, clip.legs, clip.sites):
        clip = _with_skin(obj, clip, skin)
    taken = None if as_shown or frames is not None else _taken_travel(obj, clip)
    return clip, analyse_clip(clip.motion, clip.legs, clip.sites, skin, frames is not None, taken)


def _with_skin(obj: Object, clip: Clip, skin: Skin) -> Clip:
    """The clip extended to all bones that deform the skin, if their keys alone give their motion."""
    skeleton = with_whole_legs(read_skeleton(obj), clip.legs)
    skeleton = skeleton.only(map(skeleton.index, {*clip.motion.skeleton.names, *skin.bones}))
    if needs_stepping(obj, own_skeleton(skeleton).names):
        return clip
    with suppress(RigError):  # A part may be hidden by a scale of zero.
        return replace(clip, motion=read_motion(obj, skeleton, clip.frames, clip.motion.rate, clip.curves))
    return clip


def _taken_travel(obj: Object, clip: Clip) -> Travel | None:
    if not any(map(is_travel_curve, Curves(obj))):
        return None
    found = read_travel(obj, clip.frames, read_object_spaces(obj, clip.motion.placement, clip.frames).space)
    return found[1] if found else None


def sites_of(obj: Object) -> list[ContactSite]:
    """All of the armature's contact points besides the feet, whether or not they come near the ground."""
    rig, skeleton, character = read_rigged(obj)
    return read_sites(obj, skeleton, character, by_controls=rig is not None)


def measure_size(clip: Clip, stated: float = 0) -> tuple[float, Sizing]:
    """The leg length in world units, and the sizing that brings it to real size."""
    leg = limb_length(clip.motion, clip.legs)
    scale = float(np.median(np.cbrt(np.abs(determinant(clip.motion.placement[:, :3, :3])))))
    return leg, real_size(leg, scale, scene_unit(), stated, len(clip.legs) <= 2)


def read_flaws(obj: Object, rate: float, frames: Floats) -> tuple[Flaws | None, Contacts | None]:
    """Measures the assigned action's flaws, and detects contacts on `frames` if it has none of its own.

    Both are None where there are no feet to measure.
    """
    try:
        clip, analysis = read_analysed_clip(obj, rate)
    except (RigError, ClipError):
        return None, None
    is_needed = len(clip.frames) == len(frames) and not has_contacts(obj, Curves(obj).action)
    return measure(analysis.motion, analysis.geometry), find_contacts(analysis) if is_needed else None


def write_repeating_contacts(obj: Object, contacts: Contacts, frames: Floats) -> None:
    """Like `write_contacts`, but the curves are cyclic if the pose is."""
    write_contacts(obj, contacts, frames, repeats=cycle_of_bones(Curves(obj)) is not None)
