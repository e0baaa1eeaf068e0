"""Follow Path: plans a route along a curve, then stitches, warps and locks it."""

from dataclasses import dataclass, replace

import numpy as np

from ...contacts.lock.placing.terrain import land
from ...contacts.lock.settings import Ground
from ...database.rig import RootSpaceRig
from ...errors import GraphError
from ...maths.vectors import Floats, from_plane, to_plane
from ...progress import Steps, stage
from .generated import GeneratedMotion, PlayableGraph, finish_motion, working_rate, working_seconds
from .path import Path
from .planning import plan
from .settings import FollowSettings
from .shortfalls import climbs, shortfalls
from .stitching import stitch
from .warp import warp


@dataclass(frozen=True, eq=False)
class DesiredPath:
    """The path to follow: a curve's `points` (n, 3) in the world, on the `ground` if there is one.

    `speeds` are a speed curve's values in the world, one for each frame of the result.
    """

    points: Floats
    ground: Ground | None = None
    speeds: Floats | None = None


def follow_path(
    graph: PlayableGraph, desired: DesiredPath, settings: FollowSettings, rate: float
) -> Steps[GeneratedMotion]:
    """Follows the desired path from end to end, at `rate` frames a second."""
    path = Path.through(to_plane(desired.points) / graph.rig.size)
    return (yield from follow_from(graph, desired, path, settings, rate))


def follow_from(
    graph: PlayableGraph,
    desired: DesiredPath,
    path: Path,
    settings: FollowSettings,
    rate: float,
    start: float | None = None,
) -> Steps[GeneratedMotion]:
    """Follows a `path` that is all of the desired path or its end, from the sample `start` if given."""
    rig, pruned, clips = graph
    heights = _heights_along(rig, desired, path)
    speeds = None if desired.speeds is None else (desired.speeds / rig.size, rate)
    chosen = yield from stage(plan(pruned, path, settings, speeds, start), 0, 0.5)
    seconds = working_seconds(chosen.times[-1], rate)
    clock = np.interp(seconds * chosen.times[-1] / seconds[-1], chosen.times, chosen.clock)
    stitched = yield from stage(stitch(rig, clips, chosen.route, clock, working_rate(rate)), 0.5, 0.8)
    warped = warp(rig, stitched, path, chosen.guide, np.interp(clock, chosen.clock, chosen.along))
    yield 0.85
    floor = float(desired.points[0, 2])
    result = finish_motion(rig, warped.stitched, floor, keep_path=True)
    if desired.ground:
        yield 0.95
        near = np.interp(warped.along, np.linspace(0, path.length, len(heights)), heights)
        legs = rig.legs_of(result.motion)
        grounded, _ = land(legs, result.lock.geometry.soles, result.contacts, desired.ground, near)
        motion = result.motion.including(grounded)
        result = replace(result, motion=motion, lock=replace(result.lock, floor=None))
    missed = shortfalls(pruned, path, settings, chosen, warped)
    missed += tuple(climbs(path, heights / rig.size, bool(desired.ground)))
    return replace(result, shortfalls=missed).at_rate(rate).checked()


def _heights_along(rig: RootSpaceRig, desired: DesiredPath, path: Path) -> Floats:
    """The heights of the ground, or else of the curve, at even steps along the path."""
    along = np.linspace(0, path.length, round(10 * path.length))
    positions = from_plane(path.at(along) * rig.size)
    curve = Path(to_plane(desired.points) / rig.size)
    positions[:, 2] = np.interp(along + path.lead, curve.distances, desired.points[:, 2])
    heights = desired.ground(positions) if desired.ground else positions[:, 2]
    if (missing := np.isnan(heights)).any():
        raise GraphError(
            f"The ground is not under the curve at {path.percent(along[missing.argmax()])}: "
            "move or enlarge the mesh, or choose none"
        )
    return heights
