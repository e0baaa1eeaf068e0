"""Reads and analyses a clip for Clean Feet, with its path constraint, skin and contact points."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from bpy.types import Object

from ...solvers.animation.travel import Travel
from ...solvers.character.grafts import own_skeleton, with_whole_legs
from ...solvers.contacts import Contacts
from ...solvers.contacts.metrics import comes_down
from ...solvers.contacts.points import ContactSite
from ...solvers.contacts.skin import Skin
from ...solvers.errors import RigError
from ...solvers.jobs.footskate import ClipAnalysis, analyse_clip
from ...solvers.maths.vectors import Floats
from ..fcurves.contact_curves import write_contacts
from ..fcurves.curves import Curves
from ..fcurves.cycles import cycle_of_bones
from ..fcurves.travel_curves import is_travel_curve, read_travel
from ..rig.armature import read_skeleton
from ..rig.character import read_rigged
from ..rig.contact_points import read_sites
from ..rig.skins import read_skin
from .clips import Clip, read_clip
from .path_constraints import carried_frames
from .placing import read_placing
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
    found = read_travel(obj, clip.frames, read_placing(obj, clip.motion.placement, clip.frames).space)
    return found[1] if found else None


def sites_of(obj: Object) -> list[ContactSite]:
    """All of the armature's contact points besides the feet, whether or not they come near the ground."""
    rig, skeleton, character = read_rigged(obj)
    return read_sites(obj, skeleton, character, by_controls=rig is not None)


def write_repeating_contacts(obj: Object, contacts: Contacts, frames: Floats) -> None:
    """Like `write_contacts`, but the curves are cyclic if the pose is."""
    write_contacts(obj, contacts, frames, repeats=cycle_of_bones(Curves(obj)) is not None)
