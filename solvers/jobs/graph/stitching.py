"""Plays a route: reads its clips, aligns them, and blends them at the transitions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from scipy import integrate

from ...animation.motion import CHANNELS, Motion, blend
from ...contacts.detect import SHORTEST_LIFT
from ...maths import signals
from ...maths.vectors import Flags, Floats, Indices, Planar, zeros
from ...progress import Steps
from .library import strip_motion
from .root_space import RootSpaceRig
from .route import Mix, Playback, Route

LEAD_SECONDS = 0.4
Clips: TypeAlias = Callable[[int], Motion]  # Reads a clip of the library again, on its own skeleton.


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


def stitch(rig: RootSpaceRig, clips: Clips, route: Route, clock: Floats, rate: float) -> Steps[Stitched]:
    """Plays a route, one frame per reading of its `clock`. The first piece stays where it was recorded."""
    step, room = clock[1] - clock[0], route.start - route.database.starts[route.strips[0]]
    lead = int(min(LEAD_SECONDS * rate, room / step))
    clock = np.append(np.arange(-lead, 0) * step, clock)
    mix = route.mix(clock)
    blending, count = np.flatnonzero(mix.weights > 0), len(clock)
    # Every pose that is needed: one for each frame, then a second for each frame of a blend.
    wanted = Playback(
        np.append(mix.outgoing.pieces, mix.incoming.pieces[blending]),
        np.append(mix.outgoing.samples, mix.incoming.samples[blending]),
    )
    poses, planted, still = yield from _poses(rig, clips, route, wanted, rate)
    turns, shifts = route.placements()
    poses = rig.moved(poses, turns[wanted.pieces], shifts[wanted.pieces])

    blended = blend(poses[blending], poses[count:], mix.weights[blending])
    offsets = rig.centre(poses[count:]) - rig.centre(poses[blending])
    shifts = _velocity_blending(offsets, mix.weights[blending], mix.outgoing.pieces[blending])
    blended = rig.moved(blended, np.zeros(len(blending)), shifts)
    channels: dict[str, Any] = {name: getattr(poses, name)[:count].copy("F") for name in CHANNELS}
    for name, values in channels.items():
        values[blending] = getattr(blended, name)
    has_changed = mix.weights[blending] >= 0.5
    planted[blending[has_changed]] = planted[count:][has_changed]
    planted = _without_stumbles(planted[:count], mix.weights > 0, rate)
    return Stitched(
        replace(poses[:count], **channels), planted, lead, still, route, mix.of(slice(lead, None))
    )


def _velocity_blending(offsets: Planar, weights: Floats, pieces: Indices) -> Planar:
    """The shifts that turn a blend of the pelvis's positions into one of its velocities, with the same ends.

    Else a body that changes its speed would first go back, and then overshoot. For each frame of the blends,
    `offsets` lead from the outgoing pelvis to the incoming one, and `pieces` are those that go out.
    """
    shifts = np.zeros(len(offsets), complex)
    for frames in np.split(np.arange(len(pieces)), np.flatnonzero(np.diff(pieces)) + 1):
        if len(frames) > 1:
            pulled = integrate.cumulative_trapezoid(offsets[frames], weights[frames], initial=0)
            done = (weights[frames] - weights[frames[0]]) / np.ptp(weights[frames])
            shifts[frames] = done * pulled[-1] - pulled
    return shifts


def _without_stumbles(planted: Flags, is_blending: Flags, rate: float) -> Flags:
    """Fills the brief lifts in a blend, where one clip has just lifted a foot and the next has not yet."""
    planted = planted.copy()
    for foot in planted.swapaxes(0, 1):
        for lift in signals.spans(~foot.any(axis=1)):
            is_brief = lift.stop - lift.start < SHORTEST_LIFT * rate
            if is_brief and lift.start > 0 and lift.stop < len(foot) and is_blending[lift].any():
                foot[lift] = foot[lift.start - 1] | foot[lift.stop]
    return planted


def _poses(
    rig: RootSpaceRig, clips: Clips, route: Route, wanted: Playback, rate: float
) -> Steps[tuple[Motion, Flags, set[int]]]:
    database, strips = route.database, route.strips[wanted.pieces]
    empty = Motion.at_rest(rig.loose, len(strips), rate)
    channels: dict[str, Any] = {name: zeros(*getattr(empty, name).shape) for name in CHANNELS}
    planted = np.zeros((len(strips), *database.strips[0].planted.shape[1:]), bool)
    still, used = set(rig.stands), np.unique(strips)
    for done, index in enumerate(used):
        yield done / len(used)
        strip, frames = database.strips[index], np.flatnonzero(strips == index)
        samples = wanted.samples[frames] - database.starts[index]
        motion, still_here = strip_motion(rig, clips(strip.clip), strip)
        still &= still_here
        # The shifts end at the last sample, so the poses must too.
        samples = np.clip(samples, 0, len(strip) - 1)
        motion = rig.shifted(
            motion.at(strip.frame_at(samples), rate),
            signals.resample(strip.shifts, samples),
            strip.shifts[:, 2].mean(),
        )
        for name, values in channels.items():
            values[frames] = getattr(motion, name)
        planted[frames] = strip.planted_at(samples)
    return replace(empty, **channels), planted, still


def starting_at(rig: RootSpaceRig, stitched: Stitched, place: complex, heading: complex) -> Stitched:
    """Moves the whole motion rigidly, so that it starts at this position and heading."""
    motion, route = stitched.motion, stitched.route
    turn = heading / route.database.heading[round(route.start)]
    shift = place - turn * rig.centre(motion)[stitched.lead]
    return replace(
        stitched, motion=rig.moved(motion, np.full(len(motion), np.angle(turn)), np.full(len(motion), shift))
    )
