"""Builds the clip database and its point clouds from imported clips, and reads poses back from them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np

from ..animation import CHANNELS, Limb, Motion, forward_kinematics
from ..animation.clip_database import SAMPLE_RATE, ClipDatabase, ClipSegment
from ..animation.glitches import without_glitches
from ..animation.kinematics import solved_together
from ..animation.loops import repeated
from ..animation.pose_distance import PoseClouds
from ..animation.root_space import RootSpace
from ..character.mirroring import Symmetry, mirrored, symmetry_of
from ..contacts import Contacts
from ..contacts.detect import DetectSettings, decode_contacts
from ..contacts.lock.root import find_stances, height_correction
from ..contacts.lock.settings import Floor, LockSettings
from ..contacts.sole_fitting import fit_soles
from ..contacts.soles import MIN_FRAMES, PARTS, Feet, Sole, contact_points, paw_rise, track_feet
from ..contacts.support import find_support
from ..contacts.treadmill import over_ground
from ..errors import GraphError
from ..maths import signals
from ..maths.vectors import UP, Flags, Floats, Indices, scaled, to_plane, zeros
from ..progress import Steps, stage
from .metric import PointCloud
from .shots import Shot, SourceClip, find_shots

MAX_SAMPLES = 200_000  # Nearly two hours, mirror images included. The time to build grows as its square.
LEVELLING_SECONDS = 0.3
BATCH_FRAMES = 1500
TOO_SHORT = "it is shorter than the window: use more of it, or shorten the window"
ClipReader: TypeAlias = Callable[[int], Motion]  # Reads a clip of the library again, on its own skeleton.


@dataclass(frozen=True, eq=False)
class Library(PoseClouds):
    """The database and clouds of some recordings, with each one's rate, and why it is left out, if so."""

    rates: list[float]
    problems: list[str]


def build_library(cloud: PointCloud, recordings: Sequence[SourceClip], radius: int) -> Steps[Library]:
    """Builds the library: cuts off T-poses, finds rates and contacts, removes glitches and levels floors.

    Shots that are shorter than a window of this `radius` are left out.
    """
    rig = cloud.rig
    every_shot, rates, problems = yield from stage(find_shots(cloud, recordings), 0, 0.3)
    kept = [
        shot
        for shot in every_shot
        if len(shot) >= max(2 * radius * shot.rate / SAMPLE_RATE + shot.step, MIN_FRAMES)
    ]
    _check_size(sum(len(it) / it.rate * (1 + recordings[it.clip].mirror) for it in kept))
    used = {shot.clip for shot in kept}
    problems = [problem or ("" if clip in used else TOO_SHORT) for clip, problem in enumerate(problems)]

    segments: list[tuple[ClipSegment, Floats]] = []
    for batch in _batches(kept):
        thinned = [replace(recordings[it.clip].motion[it.frames], rate=it.rate / it.step) for it in batch]
        motions = [
            _playable(rig, rig.to_root_space(motion), shot.period)
            for shot, motion in zip(batch, thinned, strict=True)
        ]
        soles = fit_soles(solved_together(motions), rig.legs)
        soles = [replace(sole, thickness=paw_rise(sole, soles)) for sole in soles]
        for shot, motion in zip(batch, motions, strict=True):
            yield 0.3 + 0.7 * shot.clip / len(recordings)
            segments += _segments(cloud, soles, recordings[shot.clip], shot, motion)
    segments = _with_shared_floor(segments)
    points = np.concatenate([points for _, points in segments] or [np.zeros((0, len(cloud.bones), 3))])
    database = ClipDatabase(tuple(segment for segment, _ in segments))
    return Library(database, np.ascontiguousarray(points), cloud.weights, rates, problems)


def read_poses(
    rig: RootSpace, clips: ClipReader, database: ClipDatabase, segments: Indices, samples: Floats, rate: float
) -> Steps[tuple[Motion, Flags, set[int]]]:
    """Reads the poses at fractional `samples` (frames,) of these `segments` (frames,), on a floor at zero.

    Returns them in root space, their plants (frames, legs, parts), and the root bones that no clip moves.
    """
    empty = Motion.at_rest(rig.root_skeleton, len(segments), rate)
    channels: dict[str, Any] = {name: zeros(*getattr(empty, name).shape) for name in CHANNELS}
    planted = np.zeros((len(segments), *database.segments[0].planted.shape[1:]), bool)
    still, used = set(rig.root_bones), np.unique(segments)
    for done, index in enumerate(used):
        yield done / len(used)
        segment, frames = database.segments[index], np.flatnonzero(segments == index)
        motion, still_here = segment_motion(rig, clips(segment.clip), segment)
        still &= still_here
        # The shifts end at the last sample, so the poses must too.
        own = np.clip(samples[frames] - database.starts[index], 0, len(segment) - 1)
        motion = motion.at(segment.frame_at(own), rate)
        motion = rig.shifted(motion, signals.resample(segment.shifts, own), segment.rise)
        for name, values in channels.items():
            values[frames] = getattr(motion, name)
        planted[frames] = segment.planted_at(own)
    return replace(empty, **channels), planted, still


def segment_motion(rig: RootSpace, clip: Motion, segment: ClipSegment) -> tuple[Motion, set[int]]:
    """A segment's poses in root space, without its `shifts`, and the anchors that are still in its clip."""
    recorded = replace(rig.to_root_space(clip[segment.frames]), rate=segment.rate)
    motion = _playable(rig, recorded, segment.period)
    return mirrored(motion, _symmetry(rig, motion)) if segment.mirrored else motion, rig.still_in(recorded)


def _playable(rig: RootSpace, recorded: Motion, period: int) -> Motion:
    """A shot's motion without glitches. A cycle, which has a `period`, plays twice."""
    if not period:
        return without_glitches(recorded)
    # With a repeat to spare on each side, so that the filters see no end.
    return without_glitches(repeated(rig, recorded, period, range(-1, 3)))[period : 3 * period + 1]


def _check_size(seconds: float) -> None:
    if seconds * SAMPLE_RATE > MAX_SAMPLES:
        raise GraphError(
            f"The clips last {seconds / 60:.0f} minutes with their mirror images: "
            f"use at most {MAX_SAMPLES / SAMPLE_RATE / 60:.0f}, or check their capture rates"
        )


def _batches(every_shot: Sequence[Shot]) -> list[list[Shot]]:
    """Groups the shots into batches, since kinematics costs as much for a short shot as for a long one."""
    numbers = np.cumsum([len(shot) / shot.step for shot in every_shot]) // BATCH_FRAMES
    groups = groupby(zip(every_shot, numbers, strict=True), key=lambda pair: pair[1])
    return [[shot for shot, _ in group] for _, group in groups]


def _segments(
    cloud: PointCloud, soles: list[Sole], recording: SourceClip, shot: Shot, motion: Motion
) -> Iterator[tuple[ClipSegment, Floats]]:
    """A shot's segment and maybe its mirror image, with their clouds. `motion` has its thinned frames."""
    rig, feet = cloud.rig, track_feet(motion, soles)
    if recording.contacts:
        every_frame = recording.contacts[shot.start + np.arange(len(shot)) % (shot.period or len(shot))]
        contacts = every_frame[:: shot.step]
    else:
        contacts = as_contacts(decode_contacts(find_support(feet), DetectSettings()), rig.legs)
        if period := shot.period:  # Both times round must agree, and contacts are surest away from the ends.
            contacts = contacts[(np.arange(len(motion)) - period // 2) % period + period // 2]
        nearest = (np.arange(len(shot)) + shot.step // 2) // shot.step
        every_frame = contacts[np.minimum(nearest, len(motion) - 1)]
    frames = np.arange(0, len(motion) - 1 + 1e-6, motion.rate / SAMPLE_RATE)
    heads, bones = forward_kinematics(motion).heads, [rig.skeleton.index(name) for name in cloud.bones]
    shifts = signals.resample(_grounding(motion, soles, feet, contacts), frames)
    joints = signals.resample(heads, frames) + shifts[:, None]
    planted, centre = as_planted(every_frame, rig.legs), to_plane(joints[:, rig.pelvis])
    timing, facing = (shot.start, shot.rate, shot.period), rig.facing(joints)
    segment = ClipSegment(shot.clip, False, *timing, planted, shifts, centre, facing)
    yield segment, joints[:, bones]

    if recording.mirror:
        twins = [bone if twin is None else twin for bone, twin in enumerate(_symmetry(rig, motion).twins)]
        ends, flip = [rig.skeleton.index(leg.end) for leg in rig.legs], np.array([-1, 1, 1])
        planted = planted[:, [ends.index(twins[end] if twins[end] in ends else end) for end in ends]]
        shifts, centre, facing = shifts * flip, -np.conj(centre), -np.conj(facing)
        image = replace(segment, mirrored=True, planted=planted, shifts=shifts, centre=centre, facing=facing)
        yield image, joints[:, [twins[bone] for bone in bones]] * flip


def _with_shared_floor(segments: list[tuple[ClipSegment, Floats]]) -> list[tuple[ClipSegment, Floats]]:
    """Gives a segment with no plants the median floor of the others, keeping its height above it."""
    rise = UP * np.median([segment.rise for segment, _ in segments if segment.planted.any()] or [0.0])
    return [
        (segment, points)
        if segment.planted.any()
        else (replace(segment, shifts=segment.shifts + rise), points + rise)
        for segment, points in segments
    ]


def _grounding(motion: Motion, soles: list[Sole], feet: Feet, contacts: Contacts) -> Floats:
    """(frames, 3): the shifts that put the lowest plants at a height of zero, on ground that is still."""
    if not contacts.stands_on(sole.leg for sole in soles):
        return np.zeros((len(motion), 3))
    rise = height_correction(feet, find_stances(feet, contacts, LockSettings(floor=Floor.HEIGHT)))
    travel = over_ground(motion, soles, contacts).placement[:, :3, 3]
    return travel + scaled(UP, signals.smooth(rise, LEVELLING_SECONDS * motion.rate))


def _symmetry(rig: RootSpace, recorded: Motion) -> Symmetry:
    return symmetry_of(recorded, rig.legs, "turn Mirror off for the clips")


def as_contacts(planted: Flags, legs: Sequence[Limb]) -> Contacts:
    """Converts flags (frames, legs, parts) to `Contacts`."""
    return Contacts(contact_points(legs), planted.reshape(len(planted), -1))


def as_planted(contacts: Contacts, legs: Sequence[Limb]) -> Flags:
    """Converts `Contacts` to flags (frames, legs, parts)."""
    return np.moveaxis(np.array([[contacts.of(leg.name, part) for part in PARTS] for leg in legs]), 2, 0)
