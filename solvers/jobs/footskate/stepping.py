"""Makes a clip step on footprints that were moved or rotated."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...animation import Motion, concatenate, excerpt, rotation_of
from ...contacts.lock.clip import HOPELESS_MISS
from ...contacts.lock.placing.replant import Move, moved_goals, replant
from ...contacts.lock.shot import Supports, with_sites_held
from ...contacts.metrics import VISIBLE_SLIDE, measure
from ...contacts.soles import track_feet
from ...maths import rotations
from ...maths.vectors import Floats, inverse, length
from .trail import Step, Trail, TrailShot

UNMOVED = 2e-4  # Leg lengths, or radians. An object's transform is only float32.
NEARBY_SECONDS = 0.4


@dataclass(frozen=True, eq=False)
class Stepped:
    """The new motion, the steps that were `moved`, and its worst `slide` and `miss` in metres at human size.

    `out_of_reach` has the steps that the legs fell short of, and by how much. Those that are `given_up`
    were so far off that they stay where they were.
    """

    motion: Motion
    moved: list[Step]
    slide: float
    miss: float
    out_of_reach: dict[Step, float]
    given_up: list[Step]


def step_on(trail: Trail, transforms: Mapping[Step, Floats]) -> Stepped:
    """Moves each of the trail's steps to its world transform (4, 4) in `transforms`, which has no scale."""
    steps = (step for shot in trail.shots for step in shot.steps if _is_moved(step, transforms, shot))
    wanted = {step: transforms[step] for step in steps}
    motion, misses = _attempt(trail, wanted)
    # A leg that strains toward a footprint far out of reach drags the whole body out of shape.
    hopeless = {
        culprit: miss
        for step, miss in sorted(misses.items(), key=lambda item: item[1])
        if miss > HOPELESS_MISS and (culprit := _farthest_moved(trail, step, wanted))
    }
    if hopeless:
        motion, misses = _attempt(trail, {step: it for step, it in wanted.items() if step not in hopeless})
    moved = [step for step in wanted if step not in hopeless]
    return Stepped(
        motion=motion,
        moved=moved,
        slide=measure(motion, trail.analysis.geometry).slide,
        miss=max((misses[step] for step in moved), default=0),
        out_of_reach={step: miss for step, miss in misses.items() if miss > VISIBLE_SLIDE} | hopeless,
        given_up=list(hopeless),
    )


def transforms_in(trail: Trail, result: Motion) -> dict[Step, Floats]:
    """Returns each step's transform in a `result` that was made from the trail: the inverse of `step_on`."""
    result, transforms = trail.analysis.cycle.repeated(result) if trail.analysis.cycle else result, {}
    for shot in trail.shots:
        feet = track_feet(replace(result[shot.frames], placement=shot.motion.placement), trail.analysis.soles)
        for step in shot.steps:
            old, new, change = shot.feet.each[step.foot], feet.each[step.foot], np.eye(4)
            change[:3, :3] = new.axes[step.frame] @ inverse(old.axes[step.frame])
            change[:3, 3] = new.ankle[step.frame] - change[:3, :3] @ old.ankle[step.frame]
            transforms[step] = change @ step.transform
    return transforms


def _is_moved(step: Step, transforms: Mapping[Step, Floats], shot: TrailShot) -> bool:
    change = np.abs(transforms.get(step, step.transform) - step.transform)
    return bool(max(change[:3, :3].max(), change[:3, 3].max() / shot.feet.leg_length) > UNMOVED)


def _attempt(trail: Trail, wanted: Mapping[Step, Floats]) -> tuple[Motion, dict[Step, float]]:
    """Moves the `wanted` steps. Returns the motion, and each step's miss in metres at human size."""
    parts, done = [], 0
    misses: dict[Step, float] = {}
    for shot in trail.shots:
        moves = [
            [_move(trail, step, wanted) for step in shot.steps if step.foot == foot]
            for foot in range(len(shot.feet.each))
        ]
        goals = moved_goals(shot.feet, shot.contacts, moves)
        motion, short = replant(shot.motion, trail.analysis.soles, goals, shot.contacts)
        motion = with_sites_held(motion, Supports(trail.analysis.soles, trail.analysis.sites, shot.contacts))
        scale = shot.feet.to_human
        misses |= {it: float(length(short[it.foot][it.stance]).max() * scale) for it in shot.steps}
        placement = trail.motion.placement[shot.frames]
        parts += [trail.motion[done : shot.frames.start], replace(motion, placement=placement)]
        done = shot.frames.stop
    motion, cycle = concatenate([*parts, excerpt(trail.motion, slice(done, None))]), trail.analysis.cycle
    return cycle.closed(motion[cycle.middle]) if cycle else motion, {it: misses[it] for it in trail.steps}


def _move(trail: Trail, step: Step, wanted: Mapping[Step, Floats]) -> Move:
    """The rigid move to a step's wanted transform. In a cycle, all repeats of a step share one."""
    rotation, shift = np.zeros((2, 3))
    shown = step if step in wanted else None
    if shown is None and trail.analysis.cycle:
        repeats = (it for it in wanted if it.foot == step.foot and _frames_apart(trail, it, step) <= 0)
        shown = next(repeats, None)
    if shown:
        old, new = shown.transform, wanted[shown]
        rotation = rotations.to_rotation_vector(rotation_of(new[:3, :3] @ old[:3, :3].T))
        shift = new[:3, 3] - old[:3, 3]
    return Move(step.stance, step.transform[:3, 3], rotation, shift)


def _farthest_moved(trail: Trail, missed: Step, wanted: Mapping[Step, Floats]) -> Step | None:
    """The nearby step that moved farthest, to blame for a miss: it can make the other foot miss too."""
    nearby = [it for it in wanted if _frames_apart(trail, it, missed) < NEARBY_SECONDS * trail.motion.rate]
    return max(nearby, key=lambda it: float(length(wanted[it][:3, 3] - it.transform[:3, 3])), default=None)


def _frames_apart(trail: Trail, first: Step, second: Step) -> float:
    """The frames from the end of one step to the start of the other or, in a cycle, its nearest repeat."""
    offset = (first.frames[0] + first.frames[-1] - second.frames[0] - second.frames[-1]) / 2
    if cycle := trail.analysis.cycle:
        offset = (offset + cycle.period / 2) % cycle.period - cycle.period / 2
    return abs(offset) - (len(first.frames) + len(second.frames) - 2) / 2
