"""Plays a route: reads its clips, aligns them, and blends them at the transitions."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...animation import CHANNELS, Motion
from ...animation.root_space import RootSpace
from ...contacts.detect import SHORTEST_LIFT
from ...database.library import ClipReader, read_poses
from ...maths import signals
from ...maths.vectors import Flags, Floats
from ...progress import Steps
from .route import Mix, Route

LEAD_SECONDS = 0.4


@dataclass(frozen=True, eq=False)
class Stitched:
    """A played route: `motion` in root space on a floor at zero, and `planted` (frames, legs, parts).

    Both begin with a `lead` of frames from before the route, so that the lock sees no end there.
    The `mix` does not.
    """

    motion: Motion
    planted: Flags
    lead: int
    still: set[int]
    route: Route
    mix: Mix


def stitch(rig: RootSpace, clips: ClipReader, route: Route, clock: Floats, rate: float) -> Steps[Stitched]:
    """Plays a route, one frame per reading of its `clock`. The first piece stays where it was recorded."""
    step, room = clock[1] - clock[0], route.start - route.database.starts[route.segments[0]]
    lead = int(min(LEAD_SECONDS * rate, room / step))
    clock = np.append(np.arange(-lead, 0) * step, clock)
    mix = route.mix(clock)
    blending, count = np.flatnonzero(mix.weights > 0), len(clock)
    # Every pose that is needed: one for each frame, then a second for each frame of a blend.
    pieces = np.append(mix.outgoing.pieces, mix.incoming.pieces[blending])
    samples = np.append(mix.outgoing.samples, mix.incoming.samples[blending])
    reading = read_poses(rig, clips, route.database, route.segments[pieces], samples, rate)
    poses, planted, still = yield from reading
    yaws, shifts = route.placements()
    poses = rig.moved(poses, yaws[pieces], shifts[pieces])

    weights, blends = mix.weights[blending], mix.outgoing.pieces[blending]
    blended = rig.blended(poses[blending], poses[count:], weights, blends)
    channels: dict[str, Any] = {name: getattr(poses, name)[:count].copy("F") for name in CHANNELS}
    for name, values in channels.items():
        values[blending] = getattr(blended, name)
    has_changed = weights >= 0.5
    planted[blending[has_changed]] = planted[count:][has_changed]
    planted = _without_stumbles(planted[:count], mix.weights > 0, rate)
    motion = replace(poses[:count], **channels)
    return Stitched(motion, planted, lead, still, route, mix.of(slice(lead, None)))


def _without_stumbles(planted: Flags, is_blending: Flags, rate: float) -> Flags:
    """Fills the brief lifts in a blend, where one clip has just lifted a foot and the next has not yet."""
    planted = planted.copy()
    for foot in planted.swapaxes(0, 1):
        for lift in signals.spans(~foot.any(axis=1)):
            is_brief = lift.stop - lift.start < SHORTEST_LIFT * rate
            if is_brief and lift.start > 0 and lift.stop < len(foot) and is_blending[lift].any():
                foot[lift] = foot[lift.start - 1] | foot[lift.stop]
    return planted


def starting_at(rig: RootSpace, stitched: Stitched, position: complex, heading: complex) -> Stitched:
    """Moves the whole motion rigidly, so that it starts at this position and heading."""
    motion, route = stitched.motion, stitched.route
    rotation = heading / route.database.heading[round(route.start)]
    shift = position - rotation * rig.centre(motion)[stitched.lead]
    yaws, shifts = np.full(len(motion), np.angle(rotation)), np.full(len(motion), shift)
    return replace(stitched, motion=rig.moved(motion, yaws, shifts))
