"""Root correction: moves the body onto its floor and path, so that planted feet need little leg IK."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ...animation import Limb, Motion, forward_kinematics, limb_length, moved
from ...character.pelvis import find_pelvis, pelvis_bone
from ...errors import RigError
from ...ik.two_bone import easy_reach
from ...maths import signals
from ...maths.vectors import LEVEL, UP, Floats, dot, length, scaled, transform, unit
from .. import Contacts
from ..drift import fit_drift, known_support
from ..floor import Stance, flatness, levelled, recorded_stances, sole_height
from ..metrics import DOUBTFUL_SECONDS, LYING
from ..soles import Feet, Sole, track_feet
from .goals import Goals
from .settings import Floor, LockSettings

PATH_SECONDS, STEADY_SECONDS = 0.08, 0.4
HEIGHT_SECONDS, DROP_SECONDS = 0.1, 0.12
LEFT_TO_LEGS = 0.04  # Share of the distance stepped. So much is the foot's roll, and no error of the root.
MAX_DROP, ON_ITS_SPOT = 0.07, 0.3  # leg lengths


@dataclass(frozen=True)
class Root:
    """The bones that take the horizontal correction (`travel`) and the vertical one (`pelvis`).

    Often they are one. None is for a bone that may not be moved.
    """

    travel: int | None
    pelvis: int | None


def find_root(motion: Motion, legs: Sequence[Limb], correct_path: bool) -> Root:
    """Chooses the root bones from the pelvis and its ancestors: those that translate, or the topmost."""
    skeleton, pose = motion.skeleton, forward_kinematics(motion)
    shared = [] if find_pelvis(skeleton, legs) is None else skeleton.ancestry(pelvis_bone(skeleton, legs))
    if not shared and correct_path:
        raise RigError("The legs hang from no common bone: parent them to a pelvis, or turn Correct Root off")
    paths = {bone: transform(pose.axes[0, bone], motion.locations[:, bone]) for bone in shared}
    ranges = {bone: length(np.ptp(path, axis=0)) for bone, path in paths.items()}
    min_range = 0.005 * limb_length(motion, legs)
    animated = [bone for bone in shared if ranges[bone] > min_range] or shared[:1]
    travel = max(animated, key=lambda bone: ranges[bone], default=None)
    if correct_path:
        return Root(travel, animated[-1])
    has_own_pelvis = bool(animated) and animated[-1] != travel
    return Root(None, animated[-1] if has_own_pelvis else None)


def pelvis_of(motion: Motion, legs: Sequence[Limb]) -> int:
    """The bone that raises and lowers the body."""
    pelvis = find_root(motion, legs, correct_path=True).pelvis
    assert pelvis is not None
    return pelvis


def topmost(motion: Motion, legs: Sequence[Limb]) -> int:
    """The pelvis's topmost ancestor, which moves the whole body and any helpers."""
    return motion.skeleton.ancestry(pelvis_of(motion, legs))[0]


def find_stances(feet: Feet, contacts: Contacts, settings: LockSettings) -> list[Stance]:
    """Every stance, in order of time, on the ground that the settings give it."""
    stances = recorded_stances(feet, [contacts.of(foot.leg.name) for foot in feet.each])
    if settings.floor is Floor.NONE or settings.ground or not stances:
        return stances  # Levelling would hide a recorded ramp.
    return levelled(stances, feet, settings.given_floor, settings.is_level)


def floor_within(frames: slice, feet: Feet, contacts: Contacts, settings: LockSettings) -> float:
    """The floor height for locking only `frames`: the given one, raised if they are all up a stair."""
    if settings.floor is not Floor.HEIGHT:
        return settings.floor_height
    stances = find_stances(feet, contacts, settings)
    inside = [it for it in stances if frames.start < it.frames.stop and it.frames.start < frames.stop]
    if not inside:
        return settings.floor_height
    return settings.floor_height + min(it.ground for it in inside) - min(it.ground for it in stances)


def height_correction(feet: Feet, stances: list[Stance]) -> Floats:
    """(frames,): the smooth rise of the body that best puts the planted feet on their ground."""
    heights, trust = [sole_height(foot, feet) for foot in feet.each], [flatness(foot) for foot in feet.each]
    gaps, weights = np.zeros((2, len(feet.pelvis)))
    for stance in stances:
        frames, weight = stance.frames, trust[stance.foot][stance.frames]
        gaps[frames] += weight * (stance.ground - heights[stance.foot][frames])
        weights[frames] += weight
    width = HEIGHT_SECONDS * feet.rate
    return signals.fit_curve(gaps / np.maximum(weights, 1e-12), weights, tension=width, stiffness=width)


def with_height_corrected(
    motion: Motion, soles: Sequence[Sole], contacts: Contacts, settings: LockSettings
) -> Motion:
    """Returns the motion with the `height_correction` alone applied, to its pelvis."""
    feet = track_feet(motion, soles)
    if not (stances := find_stances(feet, contacts, settings)):
        return motion
    pelvis = pelvis_of(motion, [sole.leg for sole in soles])
    return moved(motion, pelvis, scaled(UP, height_correction(feet, stances)))


def clear_of_the_floor(rise: Floats, clearance: Floats, feet: Feet) -> Floats:
    """Limits `rise` (frames,) so that a body near the floor sinks by no more than its skin's `clearance`."""
    feet_height = np.min([foot.ankle[:, 2] for foot in feet.each], axis=0)
    is_down = feet.pelvis[:, 2] - feet_height < 2 * LYING * feet.leg_length
    excess = np.maximum(-rise - np.maximum(clearance, 0), 0) * is_down
    return rise + signals.envelope(excess, DROP_SECONDS * feet.rate)


def path_correction(feet: Feet, contacts: Contacts) -> Floats:
    """(frames, 3): the horizontal offsets, zero on the first frame, that cancel the root's drift."""
    support = known_support(feet, contacts)
    # At the ends of a plant the foot is still landing, or already rolling off.
    edge = feet.window(2 * DOUBTFUL_SECONDS)
    support = support * (0.05 + 0.95 * ndimage.minimum_filter1d(support > 0, edge, axis=0))
    drift = fit_drift(feet, support, PATH_SECONDS) * LEVEL * feet.leg_length
    # In flight nothing shows the error, so only its steady part is carried across, and not for long.
    seen = np.minimum(feet.smooth(support.sum(axis=1)), 1).clip(0)
    steady = signals.fit_curve(drift, seen, tension=STEADY_SECONDS * feet.rate)
    steady = scaled(steady, signals.envelope((seen > 0.01).astype(float), STEADY_SECONDS * feet.rate))
    drift = steady + seen[:, None] * (drift - steady)
    paths = [feet.pelvis, *(foot.ball for foot in feet.each)]
    body, *steps = (length((feet.velocity(path, 0.1) - steady) * LEVEL) for path in paths)
    allowance = LEFT_TO_LEGS * np.maximum(body, feet.smooth(np.mean(steps, axis=0), STEADY_SECONDS))
    drift = drift - unit(steady) * np.minimum(length(steady), allowance)[:, None]
    return -np.concatenate([np.zeros((1, 3)), np.cumsum(signals.between_frames(drift) / feet.rate, axis=0)])


def anchored(offsets: Floats, feet: Feet, anchors: Sequence[int]) -> Floats:
    """Subtracts a constant or a ramp from `offsets` (frames, 3), so they vanish at one or two `anchors`.

    A clip that ends about where it began, as a game's do, is not taken away from there either.
    """
    first, last = anchors[0], anchors[-1]
    travel = (feet.pelvis[-1] - feet.pelvis[0]) * LEVEL
    gap, corrected = float(length(travel)), float(length(travel + offsets[-1] - offsets[0]))
    if first == last and gap < min(ON_ITS_SPOT * feet.leg_length, corrected):
        first, last = 0, len(offsets) - 1
    shares = (np.arange(len(offsets)) - first) / max(last - first, 1)
    return np.asarray(offsets - offsets[first] - scaled(offsets[last] - offsets[first], shares))


def lower_pelvis(
    motion: Motion, pelvis: int, goals: Goals, contacts: Contacts, max_drop: float = MAX_DROP
) -> Motion:
    """Lowers the body smoothly until the planted feet are in easy reach, by up to `max_drop` leg lengths."""
    pose = forward_kinematics(motion)
    drop = np.zeros(len(motion))
    for leg, goal in goals.items():
        leg_vector = pose.heads[:, motion.skeleton.index(leg.upper)] - goal.position
        aside = leg_vector * LEVEL
        highest = np.sqrt(np.maximum(easy_reach(motion, pose, leg) ** 2 - dot(aside, aside), 0))
        drop = np.maximum(drop, (leg_vector[:, 2] - highest) * contacts.of(leg.name))
    drop = np.minimum(drop, max_drop * limb_length(motion, list(goals)))
    return moved(motion, pelvis, scaled(UP, -signals.envelope(drop, DROP_SECONDS * motion.rate)))
