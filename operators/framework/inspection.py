"""Reads and caches what the sidebar and the overlay show about the active armature's clip.

Drawing must be quick and may change nothing, so it only asks; a timer does the reading.
"""

from dataclasses import dataclass, field, replace

import bpy
from bpy.types import Depsgraph, Object, Scene

from ...scene.clip.analysis import read_analysed_clip
from ...scene.clip.reading import needs_stepping
from ...scene.context import scene_fps
from ...scene.fcurves.contact_curves import read_contacts
from ...scene.fcurves.nla import clip_action
from ...scene.results.nla_clips import as_it_plays
from ...scene.results.results import current_action
from ...scene.rig.armature import read_skeleton
from ...scene.rig.bone_roles import chosen_bones
from ...scene.rig.character import is_guessed, leg_bones
from ...scene.stored import record_of
from ...solvers.animation import Limb
from ...solvers.animation.capture_rate import RateGuess, guess_rate
from ...solvers.contacts.metrics import measure
from ...solvers.errors import SurefootError
from ...solvers.jobs.footskate.footprints import Footprint, find_footprints
from ...solvers.maths.vectors import Floats
from .hooks import EditHandlers, changes_motion

QUIET_SECONDS = 0.25  # How long after the last edit the clip is read again.


@dataclass(frozen=True, eq=False)
class Inspection:
    """A clip's legs, capture rate and footprints, or the `problem` that kept it from being read.

    `rate` is None where it is unknown. `guess` is the rate that its steps suggest, which jobs then assume.
    While it `needs_refresh`, the rest is empty or out of date.
    """

    problem: str = ""
    needs_refresh: bool = False
    legs: tuple[Limb, ...] = ()
    is_guess: bool = False
    rate: float | None = None
    guess: RateGuess | None = None
    played_rate: float = 0
    frames: Floats | None = None
    footprints: list[Footprint] = field(default_factory=list)


@dataclass
class _Cache:
    key: object = None
    inspection: Inspection | None = None
    is_stale: bool = False


_cache = _Cache()


def latest(obj: Object) -> Inspection | None:
    """The last inspection of this armature's action, or None before the first. Schedules one if stale."""
    is_current = _cache.key == _key(obj)
    if (_cache.is_stale or not is_current) and not bpy.app.timers.is_registered(_on_timer):
        bpy.app.timers.register(_on_timer, first_interval=QUIET_SECONDS if is_current else 0.01)
    return _cache.inspection if is_current else None


def inspect(obj: Object, may_step: bool) -> Inspection:
    """Reads the clip now. Stepping the scene is slow and drops unkeyed poses, so it needs permission."""
    try:
        if not may_step and needs_stepping(obj, leg_bones(obj, read_skeleton(obj))):
            inspection = Inspection(needs_refresh=True)
        else:
            with as_it_plays(obj):
                inspection = _read(obj)
    except SurefootError as error:
        inspection = Inspection(problem=str(error))
    if inspection.needs_refresh and _cache.key == _key(obj) and _cache.inspection:
        inspection = replace(_cache.inspection, needs_refresh=True)
    _cache.key, _cache.inspection, _cache.is_stale = _key(obj), inspection, False
    return inspection


def _read(obj: Object) -> Inspection:
    action = current_action(obj)
    clip, analysis = read_analysed_clip(obj, record_of(action).capture_rate)
    contacts, rate = read_contacts(obj, action, clip.frames), clip.motion.rate
    return Inspection(
        legs=clip.legs,
        is_guess=is_guessed(obj),
        rate=rate if clip.rate_is_known else None,
        guess=guess_rate(clip.motion, clip.legs) if clip.rate_is_known else RateGuess(rate, False),
        played_rate=clip.played_rate,
        frames=clip.frames,
        footprints=find_footprints(measure(analysis.motion, analysis.geometry), contacts) if contacts else [],
    )


def _key(obj: Object) -> object:
    """The cache key: all that an inspection depends on but keys and transforms, whose edits are announced."""
    action = clip_action(obj)
    legs = chosen_bones(obj)
    rate = action and record_of(current_action(obj)).capture_rate
    return obj.session_uid, action and action.session_uid, legs, rate, scene_fps()


def _on_timer() -> None:
    layer, manager = bpy.context.view_layer, bpy.context.window_manager
    obj = layer.objects.active if layer else None
    if obj is None or obj.type != "ARMATURE" or obj.mode == "EDIT" or manager is None:
        return
    inspect(obj, may_step=False)
    for area in (area for window in manager.windows for area in window.screen.areas):
        if area.type == "VIEW_3D":
            area.tag_redraw()


def _on_edit(_scene: Scene, depsgraph: Depsgraph) -> None:
    if any(map(changes_motion, depsgraph.updates)):
        _cache.is_stale = True
        _cancel_timer()  # The next redraw sets it again, so that nothing is read during a drag.


def _forget(*_: object) -> None:
    _cache.key = _cache.inspection = None
    _cancel_timer()


def _cancel_timer() -> None:
    if bpy.app.timers.is_registered(_on_timer):
        bpy.app.timers.unregister(_on_timer)


HANDLERS = EditHandlers(_on_edit, _forget)
