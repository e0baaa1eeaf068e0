"""A clip's plants as footprints that can be moved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...animation import Motion, excerpt, shots
from ...contacts import Contacts
from ...contacts.lock.placing.replant import pointing, resting_frame
from ...contacts.lock.plants import judge_plants
from ...contacts.lock.settings import Floor, LockSettings
from ...contacts.metrics import measure
from ...contacts.soles import MIN_FRAMES, Feet, Foot, Sole, track_feet
from ...contacts.treadmill import over_ground
from ...maths import rotations, signals
from ...maths.vectors import UP, Floats, cross, join, length
from .analysis import ClipAnalysis, clean_clip, resolve_settings
from .footprints import BEHIND_HEEL, sole_outline

NOTABLE_TILT = np.radians(8)  # A flat foot that leans less is taken to stand on a level floor.
MIN_SHOWN_LENGTH = 0.1  # Leg lengths from heel to tip, so that a hoof's footprint can be clicked.


@dataclass(frozen=True, eq=False)
class Step:
    """One plant of the `foot` as a footprint. `stance` and its representative `frame` count from its shot.

    `frames` are the clip's, and lie outside it in a cycle's repeats. `transform` (4, 4) is in the world: on
    the ground under the ball, with Y toward the toes. `outline` (n, 3) is in its space.
    """

    leg: str
    frames: range
    foot: int
    stance: slice
    frame: int
    transform: Floats
    outline: Floats


@dataclass(frozen=True, eq=False)
class TrailShot:
    """The steps of some `frames` without a cut. If `in_place`, `motion` has its treadmill's travel added."""

    frames: slice
    motion: Motion
    contacts: Contacts
    feet: Feet
    steps: list[Step]
    in_place: bool


@dataclass(frozen=True, eq=False)
class Trail:
    """A clip's steps, and a `motion` in which they hold: locked first if `was_locked`, padded if a cycle."""

    analysis: ClipAnalysis
    motion: Motion
    shots: list[TrailShot]
    was_locked: bool

    @property
    def steps(self) -> list[Step]:
        """The steps that get a footprint. One across a cycle's seam gets one, where it lands."""
        every, cycle = (step for shot in self.shots for step in shot.steps), self.analysis.cycle
        return [step for step in every if not cycle or cycle.owns(step.frames)]


def find_trail(analysis: ClipAnalysis, contacts: Contacts) -> Trail:
    """Finds a clip's steps. One that slides is locked first, keeping its root path if the plants allow."""
    trail = _trail(analysis, analysis.motion, contacts, was_locked=False)
    flaws = measure(analysis.motion, analysis.geometry)
    if all(plant.holds for plant in judge_plants(flaws, flaws, contacts, {}) if plant.is_foot):
        return trail
    cleanups = []
    for keep_path in (True, False):
        settings = resolve_settings(analysis, contacts, LockSettings(floor=Floor.NONE, keep_path=keep_path))
        cleanups.append(clean_clip(analysis, contacts, settings))
        if all(plant.holds for plant in cleanups[-1].plants):
            break
    best = max(cleanups, key=lambda cleanup: sum(plant.holds for plant in cleanup.plants))
    return _trail(analysis, best.motion, contacts, was_locked=True)


def _trail(analysis: ClipAnalysis, motion: Motion, contacts: Contacts, was_locked: bool) -> Trail:
    margin = analysis.cycle.margin if analysis.cycle else 0
    if analysis.cycle:
        motion, contacts = analysis.cycle.repeated(motion), contacts[analysis.cycle.phases]
    found = []
    for frames in shots(motion, analysis.legs):
        part, planted = excerpt(motion, frames), contacts[frames]
        if len(part) < MIN_FRAMES or not planted.stands_on(analysis.legs):
            continue
        walking = part if analysis.is_carried else over_ground(part, analysis.soles, planted)
        travel = (walking.placement - part.placement)[:, :3, 3]
        walking = part.carried(travel - travel[np.clip(margin - frames.start, 0, len(part) - 1)])
        feet = track_feet(walking, analysis.soles)
        by_foot = _steps(feet, analysis.soles, planted, frames.start - margin)
        steps = sorted(by_foot, key=lambda step: step.frames.start)
        found.append(TrailShot(frames, walking, planted, feet, steps, in_place=walking is not part))
    return Trail(analysis, motion, found, was_locked)


def _steps(feet: Feet, soles: Sequence[Sole], contacts: Contacts, start: int) -> Iterator[Step]:
    for index, (foot, sole) in enumerate(zip(feet.each, soles, strict=True)):
        along = pointing(foot)
        for stance in signals.spans(contacts.of(foot.leg.name)):
            frame, is_flat = resting_frame(foot, feet, contacts, stance)
            back, front = (length(point[frame] - foot.ball[frame]) for point in (foot.heel, foot.tip))
            if sole.vertices is not None:  # A skin's heel is the sole's very end.
                back = (back - BEHIND_HEEL * front) / (1 + BEHIND_HEEL)
            back = max(back, MIN_SHOWN_LENGTH * feet.leg_length - front)
            outline = sole_outline(np.array([0, -back, 0]), np.array([0, front, 0]))
            frames = range(start + stance.start, start + stance.stop)
            transform = _footprint_transform(foot, frame, along[frame], is_flat)
            yield Step(foot.leg.name, frames, index, stance, frame, transform, outline)


def _footprint_transform(foot: Foot, frame: int, along: Floats, is_flat: bool) -> Floats:
    levelling = rotations.shortest_arc_matrix(foot.up[frame], UP)
    forward = levelling @ along
    transform = np.eye(4)
    transform[:3, :3] = join([cross(forward, UP), forward, UP])
    if is_flat and foot.has_heel and foot.up[frame, 2] < np.cos(NOTABLE_TILT):
        transform[:3, :3] = levelling.T @ transform[:3, :3]
    transform[:3, 3] = foot.ball[frame] - foot.thickness * transform[:3, 2]
    return transform
