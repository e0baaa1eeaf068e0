"""Classifies a clip as in place, cyclic or on a path, and sets up contact detection and the lock for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...animation import Limb, Motion, Travel, forward_kinematics, limb_length
from ...animation.cycles import Cycle, find_cycle
from ...character.pelvis import find_pelvis
from ...contacts import Contacts
from ...contacts.detect import DetectSettings, detect_contacts
from ...contacts.floor import modelled_floor
from ...contacts.lock.clip import Cleanup, Locked, judged, lock_clip, lock_cycle
from ...contacts.lock.guard import mend
from ...contacts.lock.root import find_stances
from ...contacts.lock.settings import Floor, LockSettings, Trust
from ...contacts.metrics import ContactGeometry, comes_down, measure
from ...contacts.points import ContactSite
from ...contacts.skin import Hull, Skin, outer_hull
from ...contacts.sole_fitting import fit_soles
from ...contacts.sole_vertices import with_sole_vertices
from ...contacts.soles import Sole, track_feet
from ...contacts.treadmill import MAX_WANDER, SLOWEST_TREADMILL, treadmill_velocity
from ...maths import rotations
from ...maths.vectors import UP, inverse, length, nearest_axis

# In leg lengths.
MIN_PATH_EXTENT, MIN_CLIMB = 0.25, 0.02


@dataclass(frozen=True, eq=False)
class ClipAnalysis:
    """A clip with its contact geometry, and what kind of clip it is.

    If a parent or a path constraint moves it, `own` is the in-place clip without that, and otherwise the
    `motion` itself. `cycle` is set if it loops. Where In Place removed travel that no constant treadmill can
    stand for, `motion` has it back, and `has_its_travel` is set.
    """

    motion: Motion
    own: Motion
    soles: Sequence[Sole]
    sites: Sequence[ContactSite]
    cycle: Cycle | None
    has_its_travel: bool = False
    hull: Hull | None = None

    @property
    def geometry(self) -> ContactGeometry:
        return ContactGeometry(self.soles, self.sites, self.hull)

    @property
    def legs(self) -> list[Limb]:
        return [sole.leg for sole in self.soles]

    @property
    def is_carried(self) -> bool:
        return self.own is not self.motion

    @property
    def has_skin(self) -> bool:
        return all(sole.vertices is not None for sole in self.soles)


def analyse_clip(
    motion: Motion,
    legs: Sequence[Limb],
    sites: Sequence[ContactSite],
    skin: Skin,
    has_path_constraint: bool,
    taken: Travel | None = None,
) -> ClipAnalysis:
    """Analyses a clip: fits its soles, and finds its cycle and its in-place form.

    With `has_path_constraint`, a parent or a constraint moves the armature. `taken` is what In Place removed.
    """
    uneven = None if taken is None or _suits_an_even_treadmill(taken, motion, legs) else taken
    motion = uneven.of(motion) if uneven else motion
    own = _without_path_constraint(motion, legs) if has_path_constraint else motion
    soles = with_sole_vertices(own, fit_soles(own, legs), skin)
    cycle = find_cycle(motion, legs, find_pelvis(motion.skeleton, legs)) if own is motion else None
    hull = outer_hull(skin, motion.skeleton) if len(skin.points) and comes_down(motion, legs, sites) else None
    return ClipAnalysis(motion, own, soles, sites, cycle, uneven is not None, hull)


def find_contacts(
    analysis: ClipAnalysis, known: Contacts | None = None, settings: DetectSettings | None = None
) -> Contacts:
    """Returns the `known` contacts, and detects any missing. A site that is never planted is left out."""
    if known and all(site.point in known.points for site in analysis.sites):
        return known
    motion = analysis.cycle.repeated(analysis.own) if analysis.cycle else analysis.own
    found = detect_contacts(motion, analysis.legs, settings, analysis.soles, analysis.sites)
    found = found[analysis.cycle.one_repeat] if analysis.cycle else found
    count = len(found.points) - len(analysis.sites)
    of_soles = known or Contacts(found.points[:count], found.planted[:, :count])
    return of_soles.joined(Contacts(found.points[count:], found.planted[:, count:]))


def resolve_settings(analysis: ClipAnalysis, contacts: Contacts, settings: LockSettings) -> LockSettings:
    """Adapts settings to the clip: keeps an imposed path, and sets a skin's floor and a cycle's period."""
    if analysis.is_carried:
        size = limb_length(analysis.motion, analysis.legs)
        is_off_level = _climbs(analysis.motion, size) and settings.floor is Floor.OWN
        floor = Floor.NONE if is_off_level else settings.floor
        settings = replace(settings, keep_path=True, is_carried=True, floor=floor)
    if (height := _standing_height(analysis, contacts, settings)) is not None:
        settings = replace(settings, floor=Floor.HEIGHT, floor_height=height)
    if (cycle := analysis.cycle) and settings.span is None and settings.ground is None:
        settings = replace(settings, period=cycle.lap)
    return settings


def clean_clip(
    analysis: ClipAnalysis, contacts: Contacts, settings: LockSettings, trust: Trust = Trust.STATED
) -> Cleanup:
    """Locks a clip with resolved settings, as far as the `trust` in its contacts allows."""
    before = measure(analysis.motion, analysis.geometry, settings.given_floor, settings.is_level)
    if trust is Trust.STATED or settings.ground:  # On a ground, every plant has to be moved.
        return judged(before, _lock(analysis, contacts, settings), contacts, settings)
    # On a path, contacts show only in the in-place clip, so the metrics cannot confirm them.
    is_guessed = trust is Trust.GUESSED and not analysis.is_carried
    return mend(before, partial(_lock, analysis), contacts, settings, is_guessed)


def _lock(analysis: ClipAnalysis, contacts: Contacts, settings: LockSettings) -> Locked:
    """Runs the lock, padding a cycle with its own repeats first."""
    if not ((cycle := analysis.cycle) and settings.period):
        return lock_clip(analysis.motion, analysis.geometry, contacts, settings)
    return lock_cycle(cycle, analysis.motion, analysis.geometry, contacts, settings)


def _standing_height(analysis: ClipAnalysis, contacts: Contacts, settings: LockSettings) -> float | None:
    """The floor height for skinned soles, or None without any or if the settings give another floor."""
    if not analysis.has_skin or settings.floor is not Floor.OWN or settings.ground:
        return None
    if not contacts.stands_on(analysis.legs):
        return None
    feet = track_feet(analysis.motion, analysis.soles)
    return modelled_floor(find_stances(feet, contacts, settings), feet)


def _without_path_constraint(motion: Motion, legs: Sequence[Limb]) -> Motion:
    """Returns the motion with the armature fixed at its start if it then walks in place, else unchanged."""
    size = limb_length(motion, legs)
    if length(np.ptp(motion.placement[:, :3, 3], axis=0)) < MIN_PATH_EXTENT * size:
        return motion
    start = motion.placement[0].copy()
    if _climbs(motion, size):  # It may lean with the slope, which its steps know nothing of.
        plumb = nearest_axis(inverse(start[:3, :3]) @ UP)
        start[:3, :3] = rotations.shortest_arc_matrix(start[:3, :3] @ plumb, UP) @ start[:3, :3]
    own = replace(motion, placement=np.broadcast_to(start, motion.placement.shape))
    return own if treadmill_velocity(track_feet(own, fit_soles(own, legs))).any() else motion


def _suits_an_even_treadmill(taken: Travel, motion: Motion, legs: Sequence[Limb]) -> bool:
    """Whether a constant treadmill, as a game needs, can stand for the travel that was removed."""
    pose = forward_kinematics(motion)
    hip = pose.heads[:, motion.skeleton.index(legs[0].upper)]
    displacement = taken.path_of(hip) - hip
    size = limb_length(motion, legs)
    straight = np.linspace(displacement[0], displacement[-1], len(displacement))
    is_level = np.ptp(displacement[:, 2]) < MIN_CLIMB * size
    is_even = length(np.ptp(displacement - straight, axis=0)) < MAX_WANDER * size
    travels = length(displacement[-1] - displacement[0]) > SLOWEST_TREADMILL * size * motion.seconds[-1]
    return bool(is_level and is_even and travels)


def _climbs(motion: Motion, size: float) -> bool:
    return bool(np.ptp(motion.placement[:, 2, 3]) > MIN_CLIMB * size)
