"""Loops in root space: finds the best cycle within a clip, straightens and closes it, and repeats it."""

import math
from itertools import product

import numpy as np

from ..errors import ClipError
from ..maths import rotations
from ..maths.vectors import Floats, from_plane, length
from . import inertialization
from .clip_database import SAMPLE_RATE, ContactPhases
from .motion import Motion, concatenate
from .pose_distance import TILE, PoseClouds, gaps, local_minima
from .root_space import RootSpace

WIDEST_GAP = 0.17  # Leg lengths, RMS, between the ends of a cycle.
# The gaps that cost as much as a radian of net yaw, and as a cycle e times as lively as the clip.
TURNING, UNTYPICAL = 0.05, 0.15
MAX_EXCESS = 10.0  # Seconds by which a cycle may be longer than asked, unless the clip has no such cycle.
MIN_TRAVEL = 0.05  # Leg lengths in a cycle. Less is a body that sways on the spot.


def best_cycle(
    clouds: PoseClouds, index: int, points: Floats, shortest: float, radius: int
) -> tuple[int, int]:
    """The first and last frame of the best cycle, of `shortest` seconds or more, in the segment `index`.

    `points` (frames, points, 3) are its clouds by frame. Only a band of the distance matrix is searched and,
    failing that, its first rows. So the time is linear.
    """
    segment, samples = clouds.database.segments[index], clouds.database.samples_of(index)
    min_length = max(math.ceil(shortest * SAMPLE_RATE), 3)
    band = samples, range(min_length, min_length + round(MAX_EXCESS * SAMPLE_RATE))
    opening = samples[:TILE], range(band[1].stop, len(segment))
    # A short clip has no room for the whole window beside its cycle.
    for room, (firsts, lengths) in product(range(radius, 0, -1), (band, opening)):
        if lengths and (found := _candidates(clouds, index, room, firsts, lengths)):
            first, last = (round(segment.frame_at(sample - samples.start)) for sample in min(found)[1:])
            reach = round(segment.frame_at(1))
            ends = np.minimum(last + np.arange(-reach, reach + 1), len(points) - 1)
            return first, int(ends[gaps(points, clouds.weights, np.full(len(ends), first), ends).argmin()])
    raise ClipError(
        f"The clip never comes back to a pose after {shortest:g} s or more: "
        "use one with a whole cycle, or allow a shorter loop"
    )


def _candidates(
    clouds: PoseClouds, index: int, radius: int, firsts: range, lengths: range
) -> list[tuple[float, int, int]]:
    """Costs, and first and last samples, of the best cycles that have one of these starts and lengths.

    The best are alike and in step at their ends, go straight, and are typical of the clip.
    """
    database = clouds.database
    inside = database.whole_windows(radius) & (database.segment_of == index)
    distances, phases = clouds.distances(radius, inside), ContactPhases(database, radius)
    # Else the best loop of a walk would be the moment of standing before it.
    liveliness = np.cumsum(np.append(0, length(np.diff(clouds.points, axis=0)) @ clouds.weights + 1e-4))
    usual = np.quantile(np.diff(liveliness)[inside[1:]], 0.6) if inside[1:].any() else 1
    best = []
    stop = database.starts[index + 1]
    tiles = (
        distances.tile(row, column)
        for row in firsts[::TILE]
        for column in range(row + lengths.start, min(row + TILE + lengths.stop, stop), TILE)
    )
    for tile in tiles:
        first, last, squared = local_minima(tile, WIDEST_GAP**2)
        fit = (last - first >= lengths.start) & (last - first < lengths.stop) & phases.agree(first, last)
        # A short window can miss that the other foot is down.
        fit &= (database.is_down[first] == database.is_down[last]).any(axis=1)
        first, last, squared = first[fit], last[fit], np.maximum(squared[fit], 0)
        yaw = np.abs(np.angle(database.facing[last] / database.facing[first]))
        untypical = np.abs(np.log((liveliness[last] - liveliness[first]) / (last - first) / usual))
        costs = np.sqrt(squared) + TURNING * yaw + UNTYPICAL * untypical
        best += [(costs[it], first[it], last[it]) for it in np.argsort(costs)[:1]]
    return best


def straightened(rig: RootSpace, cycle: Motion) -> Motion:
    """Removes a cycle's net yaw, and any travel that is only sway, so that the lock can allow for that."""
    yaws, centre = net_yaw(rig, cycle) * np.linspace(0.5, -0.5, len(cycle)), rig.centre(cycle)
    path = centre[0] + np.append(0, np.cumsum(np.diff(centre) * np.exp(1j * (yaws[1:] + yaws[:-1]) / 2)))
    if abs(path[-1] - path[0]) <= MIN_TRAVEL:
        path -= (path[-1] - path[0]) * np.linspace(-0.5, 0.5, len(path))
    return rig.moved(cycle, yaws, path - np.exp(1j * yaws) * centre)


def closed(rig: RootSpace, cycle: Motion, is_smooth: bool) -> Motion:
    """Inertializes the seam of a cycle. If it `is_smooth` already, the change of velocity there is kept."""
    is_anchor = np.isin(range(len(rig.skeleton)), rig.anchors)
    travel = np.outer(is_anchor, from_plane(np.array(net_travel(rig, cycle))))
    return inertialization.closed(cycle, travel, is_smooth)


def repeated(rig: RootSpace, motion: Motion, period: int, repeats: range) -> Motion:
    """These repeats of a cycle in root space, with a closing frame. Repeat 0 is where the cycle is."""
    if len(motion) == period:
        centre = rig.centre(motion)
        step = (centre[1] - centre[0] + centre[-1] - centre[-2]) / 2
        motion = concatenate([motion, rig.translated(motion[:1], centre[-1:] + step - centre[0])])
    yaw, (start, end) = net_yaw(rig, motion), rig.centre(motion)[[0, -1]]
    counts, frames = np.divmod(np.arange(repeats.start * period, repeats.stop * period + 1), period)
    # Each repeat sets off where the one before arrived, with one more cycle's yaw.
    travel = (end - start) * np.exp(0.5j * yaw * (counts - 1)) * counts
    travel *= np.sinc(yaw * counts / (2 * np.pi)) / np.sinc(yaw / (2 * np.pi))
    return rig.moved(motion[frames], yaw * counts, start + travel - np.exp(1j * yaw * counts) * start)


def net_yaw(rig: RootSpace, motion: Motion) -> float:
    """The pelvis's net yaw, from the first frame to the last."""
    first, last = motion.rotations[[0, -1], rig.pelvis]
    return float(rotations.to_rotation_vector(rotations.multiply(last, rotations.conjugate(first)))[2])


def net_travel(rig: RootSpace, cycle: Motion) -> complex:
    """The pelvis's displacement along the floor, from the first frame to the last."""
    start, end = rig.centre(cycle)[[0, -1]]
    return complex(end - start)
