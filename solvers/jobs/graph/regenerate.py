"""Regenerate from Here: a new ending for a motion that the graph made."""

from dataclasses import replace

import numpy as np

from ...animation import Motion, forward_kinematics, inertialization, rotation_of
from ...contacts.lock.placing.replant import Move, moved_goal
from ...contacts.lock.root import lower_pelvis, pelvis_of
from ...contacts.sole_fitting import fit_soles
from ...contacts.soles import Foot, track_feet
from ...database.rig import RootSpaceRig
from ...errors import GraphError
from ...ik.two_bone import EndEffector, solve_two_bone_ik
from ...maths import rotations, signals
from ...maths.vectors import compose, inverse, scaled, to_plane
from ...progress import Steps
from .follow import DesiredPath, follow_from
from .generated import GeneratedMotion, PlayableGraph
from .path import Path
from .settings import FollowSettings, RandomWalkSettings, TagRange
from .wander import random_walk

HANDOVER_SECONDS = 0.6
SHORTEST_SWING = 0.15  # Seconds. A foot that lands sooner has no time to make up a difference.
LOOK_AROUND = 4.0  # Leg lengths of the path, either way, that are searched for the character's position.


def follow_on(
    graph: PlayableGraph, kept: Motion, sample: float, desired: DesiredPath, settings: FollowSettings
) -> Steps[GeneratedMotion]:
    """Follows the rest of the desired path, which may have been edited, from the last frame of `kept`."""
    rig = graph.rig
    whole = Path.through(to_plane(desired.points) / rig.size)
    position, heading = _end_of(graph, kept, sample)
    # Where a curve crosses itself, only the distance walked so far tells which pass this is.
    walked = Path(signals.smooth_planar(rig.centre(rig.to_root_space(kept)), kept.rate / 3)).length
    around = LOOK_AROUND + walked / 10
    done = float(whole.nearest(np.array([position]), np.array([min(walked, whole.length)]), around)[0])
    if whole.length - done < 2:
        raise GraphError(
            "Too little of the curve is left from here: choose an earlier frame, or lengthen the curve"
        )
    share, elapsed = done / whole.length, kept.seconds[-1]
    if 0 < settings.duration <= elapsed:
        raise GraphError(
            f"The duration of {settings.duration:g} s is over by this frame: choose an earlier one"
        )
    tags = (
        TagRange(it.tag, (it.start - share) / (1 - share), (it.end - share) / (1 - share))
        for it in settings.tags
    )
    duration = settings.duration and settings.duration - elapsed
    rest = replace(settings, start_at_rest=False, ease_in=0, duration=duration, tags=tuple(tags))
    if desired.speeds is not None:
        desired = replace(desired, speeds=desired.speeds[min(len(kept), len(desired.speeds)) - 1 :])
    path = whole.joined(done, position, float(np.angle(heading)))
    ending = yield from follow_from(graph, desired, path, rest, kept.rate, sample)
    return _inertialized(rig, kept, ending)


def wander_on(
    graph: PlayableGraph, kept: Motion, sample: float, settings: RandomWalkSettings
) -> Steps[GeneratedMotion]:
    """Continues a random walk for the rest of its time, from the last frame of `kept`."""
    left = replace(settings, seconds=settings.seconds - kept.seconds[-1])
    if left.seconds < HANDOVER_SECONDS:
        raise GraphError("Too little of the walk is left from here: choose an earlier frame")
    start = (sample, *_end_of(graph, kept, sample))
    return _inertialized(graph.rig, kept, (yield from random_walk(graph, left, kept.rate, start)))


def _end_of(graph: PlayableGraph, kept: Motion, sample: float) -> tuple[complex, complex]:
    """The position and heading at the end of `kept`, where it shows this sample."""
    rig, database = graph.rig, graph.pruned.database
    hips = rig.to_root_space(kept[-1:])
    segment = database.segment_of[round(sample)]
    recorded = database.segments[segment].facing[round(sample) - database.starts[segment]]
    rotation = rig.facing(forward_kinematics(hips).heads)[0] / recorded
    return complex(rig.centre(hips)[0]), complex(rotation * database.heading[round(sample)])


def _inertialized(rig: RootSpaceRig, kept: Motion, ending: GeneratedMotion) -> GeneratedMotion:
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
    rotation_vectors = rotations.to_rotation_vector(rotation_of(compose(eased.axes, inverse(locked.axes))))
    shifts = eased.ankle - locked.ankle
    if stances and stances[0].start < SHORTEST_SWING * rate:
        later = (Move(stance, *np.zeros((3, 3))) for stance in stances[1:])
        first = Move(slice(0, stances[0].stop), locked.ankle[0], rotation_vectors[0], shifts[0])
        return moved_goal(locked, [first, *later])
    landing = stances[0].start if stances else len(shifts)
    swing = 1 - signals.ease(np.arange(len(shifts), dtype=float), 0, landing)
    rotated = rotations.to_matrix(rotations.from_rotation_vector(scaled(rotation_vectors, swing)))
    return EndEffector(locked.ankle + scaled(shifts, swing), compose(rotated, locked.axes))
