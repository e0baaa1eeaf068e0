"""Follow Path: plans a route along a curve, then stitches, warps and locks it."""

from dataclasses import dataclass, replace

import numpy as np

from ...contacts.lock.placing.terrain import land
from ...contacts.lock.settings import Ground
from ...database.library import Clips
from ...database.rig import RootSpaceRig
from ...errors import GraphError
from ...maths.vectors import Floats, from_plane, to_plane
from ...progress import Steps, stage
from .path import Path
from .performance import Performance, perform, working_rate, working_seconds
from .planning import plan
from .pruning import Pruned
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
    rig: RootSpaceRig, pruned: Pruned, clips: Clips, way: DesiredPath, travel: FollowSettings, rate: float
) -> Steps[Performance]:
    """Follows the desired path from end to end, at `rate` frames a second."""
    path = Path.through(to_plane(way.points) / rig.size)
    return (yield from follow_from(rig, pruned, clips, way, path, travel, rate))


def follow_from(
    rig: RootSpaceRig,
    pruned: Pruned,
    clips: Clips,
    way: DesiredPath,
    path: Path,
    travel: FollowSettings,
    rate: float,
    start: float | None = None,
) -> Steps[Performance]:
    """Follows a `path` that is all of the desired path or its end, from the sample `start` if given."""
    heights = _heights_along(rig, way, path)
    speeds = None if way.speeds is None else (way.speeds / rig.size, rate)
    chosen = yield from stage(plan(pruned, path, travel, speeds, start), 0, 0.5)
    seconds = working_seconds(chosen.times[-1], rate)
    clock = np.interp(seconds * chosen.times[-1] / seconds[-1], chosen.times, chosen.clock)
    stitched = yield from stage(stitch(rig, clips, chosen.route, clock, working_rate(rate)), 0.5, 0.8)
    warped = warp(rig, stitched, path, chosen.guide, np.interp(clock, chosen.clock, chosen.along))
    yield 0.85
    floor = float(way.points[0, 2])
    performance = perform(rig, warped.stitched, floor, keep_path=True)
    if way.ground:
        yield 0.95
        near = np.interp(warped.along, np.linspace(0, path.length, len(heights)), heights)
        legs = rig.legs_of(performance.motion)
        grounded, _ = land(legs, performance.lock.geometry.soles, performance.contacts, way.ground, near)
        performance = replace(
            performance,
            motion=performance.motion.including(grounded),
            lock=replace(performance.lock, floor=None),
        )
    missed = (
        *shortfalls(pruned, path, travel, chosen, warped),
        *climbs(path, heights / rig.size, bool(way.ground)),
    )
    return replace(performance, shortfalls=missed).at_rate(rate).checked()


def _heights_along(rig: RootSpaceRig, way: DesiredPath, path: Path) -> Floats:
    """The heights of the ground, or else of the curve, at even steps along the path."""
    along = np.linspace(0, path.length, round(10 * path.length))
    places = from_plane(path.at(along) * rig.size)
    places[:, 2] = np.interp(
        along + path.lead, Path(to_plane(way.points) / rig.size).distances, way.points[:, 2]
    )
    heights = way.ground(places) if way.ground else places[:, 2]
    if (missing := np.isnan(heights)).any():
        raise GraphError(
            f"The ground is not under the curve at {path.percent(along[missing.argmax()])}: "
            "move or enlarge the mesh, or choose none"
        )
    return heights
