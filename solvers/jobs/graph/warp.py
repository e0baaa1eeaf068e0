"""Warps a stitched route onto its path, removing the error that the search left."""

from dataclasses import dataclass, replace

import numpy as np

from ...animation.clip_database import SWAY, heading_of, stride_seconds
from ...animation.root_space import RootSpace
from ...maths import signals
from ...maths.vectors import Floats, Planar
from .path import SPACING, Path
from .stitching import Stitched

STRETCH_WIDTH = 1.0  # Leg lengths over which a difference in length is shared out.
FREE_STRAY = 0.06  # Leg lengths from the path. So much is sway.


@dataclass(frozen=True, eq=False)
class Warped:
    """A warped motion, with each frame's distance `along` the path, `stray` from it, and added yaw."""

    stitched: Stitched
    along: Floats
    stray: Floats
    yaws: Floats


def warp(rig: RootSpace, stitched: Stitched, path: Path, guide: Path, planned: Floats) -> Warped:
    """Lays the motion's smoothed trajectory on the `guide`, the path smoothed alike, and keeps its sway.

    `planned` (frames,) is how far along the guide the search meant each frame to be.
    """
    motion, centre = stitched.motion, rig.centre(stitched.motion)[stitched.lead :]
    width = SWAY * stride_seconds(stitched.planted, motion.rate) * motion.rate
    trajectory = signals.smooth_planar(centre, width)
    headings = _headings(stitched, trajectory)
    # Signed, since the length of a standing body's path to and fro is no travel.
    steps = (np.diff(trajectory) * np.exp(-0.5j * (headings[1:] + headings[:-1]))).real
    # Where the speed changes, the body is ahead of its smoothed self, or behind it.
    travelled, ahead = np.append(0, np.cumsum(steps)), ((centre - trajectory) * np.exp(-1j * headings)).real
    along = _stretched(travelled + ahead, planned) - ahead
    yaws = signals.smooth(guide.heading_at(along) - headings, width / 2)
    beyond = (along - np.clip(along, 0, guide.length)) * np.exp(1j * guide.heading_at(along))
    positions = guide.at(along) + beyond + np.exp(1j * yaws) * (centre - trajectory)

    # Smoothing cuts corners: the guide's by as much as the path turns, and the motion's by as much as it did.
    along, abreast = (np.interp(it, guide.distances, path.distances) for it in (along, along + ahead))
    for smoothing, allowed in ((width, 0), (width / 2, FREE_STRAY), (width / 3, FREE_STRAY)):
        misses = path.at(path.nearest(positions, abreast, reach=0.5)) - positions
        misses *= np.maximum(1 - allowed / np.maximum(np.abs(misses), 1e-9), 0)
        positions = positions + signals.smooth_planar(misses, smoothing)
    stray = np.abs(path.at(path.nearest(positions, abreast, reach=0.5)) - positions)
    shifts, lead = positions - np.exp(1j * yaws) * centre, (stitched.lead, 0)
    moved = rig.moved(motion, np.pad(yaws, lead, "edge"), np.pad(shifts, lead, "edge"))
    return Warped(replace(stitched, motion=moved), along, stray, yaws)


def _stretched(travelled: Floats, planned: Floats) -> Floats:
    """Stretches the travel to the plan over distance, not time, so that a standing body is not dragged."""
    farthest = np.maximum.accumulate(travelled)
    grid = np.linspace(farthest[0], farthest[-1], max(round(np.ptp(farthest) / SPACING), 2))
    gaps = np.interp(grid, farthest, planned - farthest)
    smooth = signals.smooth(gaps, STRETCH_WIDTH / SPACING)
    smooth += np.linspace(planned[0] - grid[0] - smooth[0], planned[-1] - grid[-1] - smooth[-1], len(grid))
    return np.asarray(travelled + np.interp(farthest, grid, smooth))


def _headings(stitched: Stitched, trajectory: Planar) -> Floats:
    """(frames,): the unwrapped angles of the motion's heading along its smoothed `trajectory`."""
    route, track = stitched.route, stitched.mix.cut
    facing = np.interp(track.samples, np.arange(len(route.database)), route.database.facing)
    yaws = route.placements()[0][track.pieces]
    facing = signals.smooth_planar(facing * np.exp(1j * yaws), 0.1 * stitched.motion.rate)
    return np.unwrap(np.angle(heading_of(np.gradient(trajectory) * stitched.motion.rate, facing)))
