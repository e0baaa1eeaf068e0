"""The smoothed path and heading of a body: what a game's character controller should follow."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np
from scipy import ndimage

from ...animation import Limb, Motion, forward_kinematics, limb_length, shots
from ...maths import signals
from ...maths.vectors import Floats, join, length
from .heading import heading_cues, raw_headings, steady_headings
from .standing import MIN_WALK_SPEED, find_stands, held_still, only_twists, speeds_of, stays_put
from .steadying import leashed

SEAMLESS = 0.015  # Leg lengths between the first and the last pose of a cycle.
STRAIGHT_PATH, STRAIGHT_HEADING = 0.03, np.radians(3)  # A cycle that strays less is made to go straight.
LEASH = 0.2  # Leg lengths from the hips, beyond which the path is drawn in.
STANDSTILL = 0.05  # Leg lengths a second.
BRAKE = 4.0  # The path's tension at a standstill, in widths of its smoothing.
STANDING = 0.3  # Leg lengths that the hips are above a foot that can tell where the ground is.
MIN_STAIR = 0.08  # leg lengths
MAX_JUMP, STAIR_SMOOTHING, JUMP_SMOOTHING = 1.0, 0.25, 0.03  # seconds


class Height(Enum):
    FLOOR = "FLOOR"  # The root keeps to one level.
    GROUND = "GROUND"  # It climbs stairs and slopes.
    JUMPS = "JUMPS"  # It also leaves the ground when the body does.


@dataclass(frozen=True)
class PathSettings:
    """Options of the root path. `smoothing` is in seconds, and halves sway whose period is 2π times it."""

    height: Height = Height.FLOOR
    smoothing: float = 0.35


@dataclass(frozen=True, eq=False)
class RootPath:
    """A root trajectory. `positions` (frames, 3) are world positions, with heights from the lowest ground.

    `headings` (frames,) are the angles from X of the line across the hips, unwrapped.
    `floor` is the height in the world of the lowest foot joint on the lowest ground.
    """

    positions: Floats
    headings: Floats
    floor: float


def root_path(body: Motion, legs: Sequence[Limb], settings: PathSettings, repeats: bool) -> RootPath:
    """Computes the root path, shot by shot. It loops if the clip `repeats` or its ends meet."""
    joints = leg_joints(body, legs)
    hips, lowest, leg = hips_of(body, legs), joints[..., 2].min(axis=1), limb_length(body, legs)
    parts, seam = shots(body, legs), length(joints[-1] - hips[-1] - joints[0] + hips[0]).max()
    if gets_nowhere(body, legs):  # A snap of the pose is then no cut in the path.
        parts = [parts[0], slice(1, len(body))] if parts[0].stop == 1 < len(body) else [slice(0, len(body))]
    is_cycle = len(parts) == 1 and (repeats or seam < SEAMLESS * leg)

    values = np.column_stack([hips / leg, lowest / leg, heading_cues(body, legs, leg)])
    values = np.column_stack([values, _feet_of(body, legs).reshape(len(body), -1) / leg])
    path_of = _path_of_cycle if is_cycle else _path_of_shot
    tracks = [path_of(values[part], body.rate, settings) for part in parts]
    if len(parts) > 1 and len(tracks[0]) == 1:  # The root does not visit a leading T-pose.
        tracks[0], lowest = tracks[1][:1], lowest[1:]
    x, y, ground, flight, headings = np.concatenate(tracks).T
    climbs = settings.height is not Height.FLOOR and np.ptp(ground) > MIN_STAIR
    heights = climbs * (ground - ground.min()) + (settings.height is Height.JUMPS) * flight
    headings = np.unwrap(headings) if len(parts) > 1 else headings
    return RootPath(join([x, y, heights]) * leg, headings, float(np.quantile(lowest, 0.05)))


def hips_of(body: Motion, legs: Sequence[Limb]) -> Floats:
    """(frames, 3): the middle of the hip joints."""
    heads = forward_kinematics(body).heads[:, [body.skeleton.index(leg.upper) for leg in legs]]
    return np.asarray(heads.mean(axis=1))


def leg_joints(body: Motion, legs: Sequence[Limb]) -> Floats:
    """(frames, joints, 3): the heads of all the legs' bones."""
    return forward_kinematics(body).heads[:, [body.skeleton.index(it) for leg in legs for it in leg.bones]]


def gets_nowhere(body: Motion, legs: Sequence[Limb]) -> bool:
    """Whether the body only sways, kicks, sits down or steps in place, after any leading T-pose."""
    leg, parts = limb_length(body, legs), shots(body, legs)
    own = slice(int(len(parts) > 1 and parts[0].stop == 1), None)
    return stays_put(hips_of(body, legs)[own, :2] / leg, _feet_of(body, legs)[own] / leg, body.rate)


def _feet_of(body: Motion, legs: Sequence[Limb]) -> Floats:
    """(frames, legs, 2): the last joint of each leg, seen from above."""
    return forward_kinematics(body).heads[:, [body.skeleton.index(leg.bones[-1]) for leg in legs], :2]


def _path_of_shot(values: Floats, rate: float, settings: PathSettings) -> Floats:
    """(frames, 5): one shot's smoothed x, y, ground height, flight height and heading.

    `values` are the hips' x, y and z, the lowest joint's z, three heading cues, and each foot's x and y.
    """
    hips, feet, width = values[:, :2], values[:, 7:].reshape(len(values), -1, 2), settings.smoothing * rate
    positions, headings = _smoothed_path(hips, width, rate), steady_headings(values[:, 4:7], width)
    if stands := find_stands(hips, feet, rate) if width else []:
        # The root waits where the hips are when they are most nearly over the feet.
        leans = length(hips - feet.mean(axis=1))
        waiting = hips[[it.start + leans[it].argmin() for it in stands]]
        positions = held_still(positions, stands, waiting, width)
        stands = [stand for stand in stands if only_twists(headings[stand], feet[stand])]
        usual = np.array([np.median(headings[it]) for it in stands])
        headings = held_still(headings, stands, usual, width / 2)
    return np.column_stack([positions, *_heights(values[:, 2], values[:, 3], rate), headings])


def _path_of_cycle(values: Floats, rate: float, settings: PathSettings) -> Floats:
    """(frames, 5): a cycle's path as in `_path_of_shot`, but closed, and straightened if nearly straight."""
    period, headings = len(values) - 1, raw_headings(values[:, 4:7])
    margin = round(max(12 * settings.smoothing, 2 * MAX_JUMP) * rate)
    x, y, z = values[-1, :3] - values[0, :3]
    if settings.smoothing and stays_put(values[:, :2], values[:, 7:].reshape(len(values), -1, 2), rate):
        x = y = 0  # An idle whose ends all but meet must not creep away.
    lap = np.concatenate([[x, y, z, z, 0, 0, 0], np.resize([x, y], values.shape[1] - 7)])
    repeats = signals.repeated(values, margin, lap)
    track = _path_of_shot(repeats, rate, settings)[margin:-margin]

    full_turns = 2 * np.pi * np.rint((headings[-1] - headings[0]) / (2 * np.pi))
    line = np.outer(np.linspace(0, 1, period + 1), [x, y, z, 0, full_turns])
    track -= np.outer(np.linspace(0, 1, period + 1), track[-1] - track[0] - line[-1])
    line += (track - line)[:-1].mean(axis=0)
    is_straight = np.abs(track - line).max(axis=0) < [*[STRAIGHT_PATH] * 3, 0, STRAIGHT_HEADING]
    return np.where(is_straight, line, track) if settings.smoothing else track


def _smoothed_path(hips: Floats, width: float, rate: float) -> Floats:
    """(frames, 2): the hips' smoothed path in leg lengths. It stops when they do, or a character glides."""
    tension = BRAKE * width * (1 - signals.ease(speeds_of(hips, rate), STANDSTILL, MIN_WALK_SPEED))
    return leashed(hips, np.ones(len(hips)), width, LEASH, tension)


def _heights(hips: Floats, lowest: Floats, rate: float) -> tuple[Floats, Floats]:
    """The ground under the feet, and how far the body is off it; (frames,) each, in leg lengths."""
    frames, above = np.arange(len(hips)), hips - lowest
    stands = above >= min(STANDING, above.max())
    feet, size = np.interp(frames, frames[stands], lowest[stands]), round(MAX_JUMP * rate) | 1
    ground = ndimage.grey_opening(np.pad(feet, size, mode="edge"), (size,))[size:-size]
    # Lifting the feet is no jump, unless the hips rise too.
    flight = np.maximum(np.minimum(feet, hips - np.quantile(above, 0.9)) - ground, 0)
    return signals.smooth(ground, STAIR_SMOOTHING * rate), signals.smooth(flight, JUMP_SMOOTHING * rate)
