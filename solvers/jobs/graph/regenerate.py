"""Regenerate from Here: a new ending for a motion that the graph made."""

from dataclasses import replace

import numpy as np

from ...animation import inertialization
from ...animation.kinematics import forward_kinematics, rotation_of
from ...animation.motion import Motion
from ...contacts.lock.placing.replant import Move, moved_goal
from ...contacts.lock.root import lower_pelvis, pelvis_of
from ...contacts.sole_fitting import fit_soles
from ...contacts.soles import Foot, track_feet
from ...database.library import Clips
from ...database.rig import RootSpaceRig
from ...errors import GraphError
from ...ik.two_bone import EndEffector, solve_two_bone_ik
from ...maths import rotations, signals
from ...maths.vectors import compose, inverse, scaled, to_plane
from ...progress import Steps
from .follow import DesiredPath, follow_from
from .path import Path
from .performance import Performance
from .pruning import Pruned
from .settings import FollowSettings, TagRange, Wandering
from .wander import random_walk

HANDOVER_SECONDS = 0.6
SHORTEST_SWING = 0.15  # Seconds. A foot that lands sooner has no time to make up a difference.
LOOK_AROUND = 4.0  # Leg lengths of the path, either way, that are searched for the character's position.


def follow_on(
    rig: RootSpaceRig,
    pruned: Pruned,
    clips: Clips,
    kept: Motion,
    sample: float,
    way: DesiredPath,
    travel: FollowSettings,
) -> Steps[Performance]:
    """Follows the rest of the desired path, which may have been edited, from the last frame of `kept`."""
    whole = Path.through(to_plane(way.points) / rig.size)
    place, heading = _stance(rig, pruned, kept, sample)
    # Where a curve crosses itself, only the distance walked so far tells which pass this is.
    walked = Path(signals.smooth_planar(rig.centre(rig.to_root_space(kept)), kept.rate / 3)).length
    around = LOOK_AROUND + walked / 10
    done = float(whole.nearest(np.array([place]), np.array([min(walked, whole.length)]), around)[0])
    if whole.length - done < 2:
        raise GraphError(
            "Too little of the curve is left from here: choose an earlier frame, or lengthen the curve"
        )
    share, elapsed = done / whole.length, kept.seconds[-1]
    if 0 < travel.duration <= elapsed:
        raise GraphError(
            f"The duration of {travel.duration:g} s is over by this frame: choose an earlier one"
        )
    tags = (
        TagRange(it.tag, (it.start - share) / (1 - share), (it.end - share) / (1 - share))
        for it in travel.tags
    )
    rest = replace(
        travel,
        start_at_rest=False,
        ease_in=0,
        duration=travel.duration and travel.duration - elapsed,
        tags=tuple(tags),
    )
    way = replace(
        way, speeds=None if way.speeds is None else way.speeds[min(len(kept), len(way.speeds)) - 1 :]
    )
    path = whole.joined(done, place, float(np.angle(heading)))
    ending = yield from follow_from(rig, pruned, clips, way, path, rest, kept.rate, sample)
    return _inertialized(rig, kept, ending)


def wander_on(
    rig: RootSpaceRig, pruned: Pruned, clips: Clips, kept: Motion, sample: float, settings: Wandering
) -> Steps[Performance]:
    """Continues a random walk for the rest of its time, from the last frame of `kept`."""
    left = replace(settings, seconds=settings.seconds - kept.seconds[-1])
    if left.seconds < HANDOVER_SECONDS:
        raise GraphError("Too little of the walk is left from here: choose an earlier frame")
    start = (sample, *_stance(rig, pruned, kept, sample))
    return _inertialized(rig, kept, (yield from random_walk(rig, pruned, clips, left, kept.rate, start)))


def _stance(rig: RootSpaceRig, pruned: Pruned, kept: Motion, sample: float) -> tuple[complex, complex]:
    """The position and heading at the end of `kept`, where it shows this sample."""
    database, hips = pruned.graph.database, rig.to_root_space(kept[-1:])
    strip = database.strip_of[round(sample)]
    recorded = database.strips[strip].facing[round(sample) - database.starts[strip]]
    turn = rig.facing(forward_kinematics(hips).heads)[0] / recorded
    return complex(rig.centre(hips)[0]), complex(turn * database.heading[round(sample)])


def _inertialized(rig: RootSpaceRig, kept: Motion, ending: Performance) -> Performance:
    """Inertializes from `kept` into the ending. A planted foot stays where it is until it lifts."""
    motion = inertialization.inertialize(kept, ending.motion, HANDOVER_SECONDS)
    locked, eased = rig.legs_of(ending.motion), rig.legs_of(motion)
    soles = fit_soles(locked, rig.legs)
    feet = track_feet(eased, soles).each
    goals = [
        _goal(foot, held, signals.spans(ending.contacts.of(foot.leg.name)), kept.rate)
        for foot, held in zip(feet, track_feet(locked, soles).each, strict=True)
    ]
    by_leg = dict(zip(rig.legs, goals, strict=True))
    lowered = lower_pelvis(eased, pelvis_of(eased, rig.legs), by_leg, ending.contacts)
    return replace(ending, motion=motion.including(solve_two_bone_ik(lowered, by_leg)))


def _goal(eased: Foot, locked: Foot, stances: list[slice], rate: float) -> EndEffector:
    """An end effector that starts as the `eased` foot does, and joins the `locked` foot's path."""
    turns = rotations.to_rotation_vector(rotation_of(compose(eased.axes, inverse(locked.axes))))
    shifts = eased.ankle - locked.ankle
    if stances and stances[0].start < SHORTEST_SWING * rate:
        later = (Move(stance, *np.zeros((3, 3))) for stance in stances[1:])
        return moved_goal(
            locked, [Move(slice(0, stances[0].stop), locked.ankle[0], turns[0], shifts[0]), *later]
        )
    swing = 1 - signals.ease(
        np.arange(len(shifts), dtype=float), 0, stances[0].start if stances else len(shifts)
    )
    turned = rotations.to_matrix(rotations.from_rotation_vector(scaled(turns, swing)))
    return EndEffector(locked.ankle + scaled(shifts, swing), compose(turned, locked.axes))
