"""Prepares imported clips for the graph: their clip database and point clouds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np

from ..animation.clip_database import SAMPLE_RATE, ClipDatabase, Strip
from ..animation.glitches import without_glitches
from ..animation.kinematics import forward_kinematics, solved_together
from ..animation.limb import Limb
from ..animation.loops import repeated
from ..animation.motion import CHANNELS, Motion
from ..animation.root_space import RootSpace
from ..character.mirroring import Symmetry, mirrored, symmetry_of
from ..contacts import Contacts
from ..contacts.detect import DetectSettings, decode_contacts
from ..contacts.lock.floor import find_stances
from ..contacts.lock.root import height_correction
from ..contacts.lock.settings import Floor, LockSettings
from ..contacts.sole_fitting import fit_soles
from ..contacts.soles import MIN_FRAMES, PARTS, Feet, Sole, contact_points, paw_rise, track_feet
from ..contacts.support import find_support
from ..contacts.treadmill import over_ground
from ..errors import GraphError
from ..maths import signals
from ..maths.vectors import UP, Flags, Floats, Indices, scaled, to_plane, zeros
from ..progress import Steps, stage
from .metric import Cloud
from .shots import Shot, SourceClip, find_shots

MAX_SAMPLES = 200_000  # Nearly two hours, mirror images included. The time to build grows as its square.
LEVELLING_SECONDS = 0.3
BATCH_FRAMES = 1500
TOO_SHORT = "it is shorter than the window: use more of it, or shorten the window"
Clips: TypeAlias = Callable[[int], Motion]  # Reads a clip of the library again, on its own skeleton.


@dataclass(frozen=True, eq=False)
class Library:
    """A clip `database` with its point clouds, `points` (samples, points, 3).

    For each recording there is its capture rate, and why it cannot be used, or nothing.
    """

    database: ClipDatabase
    points: Floats
    rates: list[float]
    problems: list[str]


def prepare(cloud: Cloud, recordings: Sequence[SourceClip], radius: int) -> Steps[Library]:
    """Cuts off T-poses, finds true rates, removes glitches, levels floors and finds contacts."""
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

    strips: list[tuple[Strip, Floats]] = []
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
            strips += _strips(cloud, soles, recordings[shot.clip], shot, motion)
    strips = _with_shared_floor(strips)
    points = np.concatenate([points for _, points in strips] or [np.zeros((0, len(cloud.bones), 3))])
    return Library(
        ClipDatabase(tuple(strip for strip, _ in strips)), np.ascontiguousarray(points), rates, problems
    )


def read_poses(
    rig: RootSpace, clips: Clips, database: ClipDatabase, strips: Indices, samples: Floats, rate: float
) -> Steps[tuple[Motion, Flags, set[int]]]:
    """Reads the poses at fractional `samples` (frames,) of these `strips` (frames,), on a floor at zero.

    Returns them in root space, their plants (frames, legs, parts), and the root bones that no clip moves.
    """
    empty = Motion.at_rest(rig.loose, len(strips), rate)
    channels: dict[str, Any] = {name: zeros(*getattr(empty, name).shape) for name in CHANNELS}
    planted = np.zeros((len(strips), *database.strips[0].planted.shape[1:]), bool)
    still, used = set(rig.stands), np.unique(strips)
    for done, index in enumerate(used):
        yield done / len(used)
        strip, frames = database.strips[index], np.flatnonzero(strips == index)
        motion, still_here = strip_motion(rig, clips(strip.clip), strip)
        still &= still_here
        # The shifts end at the last sample, so the poses must too.
        own = np.clip(samples[frames] - database.starts[index], 0, len(strip) - 1)
        shifts, level = signals.resample(strip.shifts, own), strip.rise
        motion = rig.shifted(motion.at(strip.frame_at(own), rate), shifts, level)
        for name, values in channels.items():
            values[frames] = getattr(motion, name)
        planted[frames] = strip.planted_at(own)
    return replace(empty, **channels), planted, still


def strip_motion(rig: RootSpace, clip: Motion, strip: Strip) -> tuple[Motion, set[int]]:
    """A strip's poses in root space, without its `shifts`, and the anchors that are still in its clip."""
    loose = replace(rig.to_root_space(clip[strip.frames]), rate=strip.rate)
    motion = _playable(rig, loose, strip.period)
    return mirrored(motion, _symmetry(rig, motion)) if strip.mirrored else motion, rig.still_in(loose)


def _playable(rig: RootSpace, loose: Motion, period: int) -> Motion:
    if not period:
        return without_glitches(loose)
    # With a repeat to spare on each side, so that the filters see no end.
    return without_glitches(repeated(rig, loose, period, range(-1, 3)))[period : 3 * period + 1]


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


def _strips(
    cloud: Cloud, soles: list[Sole], recording: SourceClip, shot: Shot, motion: Motion
) -> Iterator[tuple[Strip, Floats]]:
    """The strips of a shot and maybe its mirror image, with their clouds. `motion` has its thinned frames."""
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
    facing = rig.facing(joints)
    planted, centre = as_planted(every_frame, rig.legs), to_plane(joints[:, rig.pelvis])
    strip = Strip(shot.clip, False, shot.start, shot.rate, shot.period, planted, shifts, centre, facing)
    yield strip, joints[:, bones]

    if recording.mirror:
        twins = [bone if twin is None else twin for bone, twin in enumerate(_symmetry(rig, motion).twins)]
        ends, flip = [rig.skeleton.index(leg.end) for leg in rig.legs], np.array([-1, 1, 1])
        planted = planted[:, [ends.index(twins[end] if twins[end] in ends else end) for end in ends]]
        image = replace(
            strip,
            mirrored=True,
            planted=planted,
            shifts=shifts * flip,
            centre=-np.conj(centre),
            facing=-np.conj(facing),
        )
        yield image, joints[:, [twins[bone] for bone in bones]] * flip


def _with_shared_floor(strips: list[tuple[Strip, Floats]]) -> list[tuple[Strip, Floats]]:
    """Gives a strip with no plants the median floor of the others, keeping its height above it."""
    rise = UP * np.median([strip.rise for strip, _ in strips if strip.planted.any()] or [0.0])
    return [
        (strip, points)
        if strip.planted.any()
        else (replace(strip, shifts=strip.shifts + rise), points + rise)
        for strip, points in strips
    ]


def _grounding(motion: Motion, soles: list[Sole], feet: Feet, contacts: Contacts) -> Floats:
    """(frames, 3): the shifts that put the lowest plants at a height of zero, on ground that is still."""
    if not contacts.stands_on(sole.leg for sole in soles):
        return np.zeros((len(motion), 3))
    rise = height_correction(feet, find_stances(feet, contacts, LockSettings(floor=Floor.HEIGHT)))
    travel = over_ground(motion, soles, contacts).placement[:, :3, 3]
    return travel + scaled(UP, signals.smooth(rise, LEVELLING_SECONDS * motion.rate))


def _symmetry(rig: RootSpace, loose: Motion) -> Symmetry:
    return symmetry_of(loose, rig.legs, "turn Mirror off for the clips")


def as_contacts(planted: Flags, legs: Sequence[Limb]) -> Contacts:
    """Converts flags (frames, legs, parts) to `Contacts`."""
    return Contacts(contact_points(legs), planted.reshape(len(planted), -1))


def as_planted(contacts: Contacts, legs: Sequence[Limb]) -> Flags:
    return np.moveaxis(np.array([[contacts.of(leg.name, part) for part in PARTS] for leg in legs]), 2, 0)
