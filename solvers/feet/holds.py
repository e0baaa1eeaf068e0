"""The lock's part for hands, knees and other spots.

One at a limb's end changes that limb's goal. One further up has only the hip to swing from, so the
body gives it the rest.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .. import rotations, signals
from ..contacts import Contacts
from ..kinematics import forward_kinematics, moved, posed, rotation_of
from ..limb import Limb, limb_length
from ..limb_ik import Goal, easy_reach
from ..motion import Motion
from ..spots import Spot
from ..vectors import TINY, Flags, Floats, compose, cross, inverse, length, scaled, transform, unit, zeros
from .goals import NEAR_SECONDS, blend_width
from .soles import BALL, Feet

FREE_TURN, MOST_TURN = np.radians(35), np.radians(55)  # Of a hand from the way that it usually lies.
MOST_ROLL = np.radians(25)
ROUNDS = 4
FOLLOWING = 0.8  # The share of the hands' correction that a body on its hands goes along with.
MOST_LEAN = 0.3  # limb lengths
SLOWER = 2  # Corrections here can be several times a foot's, and take so much longer to die away.


@dataclass(frozen=True, eq=False)
class Prop:
    """A point that is fixed to a limb's upper bone at `offset` (3,), and the `place` (frames, 3) for it."""

    limb: Limb
    offset: Floats
    place: Floats
    planted: Flags

    def spokes(self, motion: Motion) -> tuple[Floats, Floats]:
        """(frames, 3), from the hip: to the point, and to its place."""
        pose, upper = forward_kinematics(motion), motion.skeleton.index(self.limb.upper)
        return transform(pose.axes[:, upper], self.offset), self.place - pose.heads[:, upper]


def hold_spots(
    motion: Motion, spots: Sequence[Spot], contacts: Contacts, goals: Mapping[Limb, Goal], feet: Feet
) -> tuple[dict[Limb, Goal], list[Prop]]:
    """The legs' `goals` with those of the other limbs that have spots, and the props."""
    skeleton, pose, width = motion.skeleton, forward_kinematics(motion), _width(motion)
    goals, held, props = dict(goals), {leg: contacts.of(leg.name) for leg in goals}, []
    balls = {foot.leg: foot for foot in feet.each}
    for spot in sorted(spots, key=lambda spot: not _is_at_end(motion, spot)):
        limb, planted, end = spot.limb, contacts.of(*spot.point), skeleton.index(spot.limb.end)
        recorded = Goal(pose.heads[:, end], pose.axes[:, end])
        goal, before = goals.get(limb, recorded), held.get(limb, np.zeros_like(planted))
        if _is_at_end(motion, spot):
            goal = replace(goal, axes=_gripping(goal.axes, planted, width)) if spot.grips else goal
            path = _taken_along(spot.path(motion), recorded, goal)
            goals[limb] = replace(goal, position=goal.position + _stilling(path, planted, before, width))
            held[limb] = before | planted
            continue
        prop, offsets = _prop(motion, spot, planted, width)
        free = 1 - signals.envelope(before.astype(float), NEAR_SECONDS * motion.rate)
        goal = replace(goal, position=goal.position + scaled(offsets, free))
        if limb in balls:
            ball = _taken_along(balls[limb].ball, recorded, goal)
            goal = _rolled(motion, goal, ball, prop, planted & contacts.of(limb.name, BALL))
        else:
            prop = _beside_end(motion, goal, prop, before)
        goals[limb] = goal
        props.append(prop)
    return goals, props


def lean(
    motion: Motion, pelvis: int, spots: Sequence[Spot], contacts: Contacts, goals: Mapping[Limb, Goal]
) -> Motion:
    """Moves the body for the while: with the hands where they alone bear it, and toward any out of reach."""
    if not (ends := [spot for spot in spots if _is_at_end(motion, spot)]):
        return motion
    pose, limbs = forward_kinematics(motion), [spot.limb for spot in ends]
    offsets = [goals[limb].position - pose.heads[:, motion.skeleton.index(limb.end)] for limb in limbs]
    on_feet = np.any([contacts.of(limb.name) for limb in goals], axis=0)
    shift = signals.smooth(scaled(np.mean(offsets, axis=0), np.where(on_feet, 0, FOLLOWING)), _width(motion))
    reaches = [easy_reach(motion, pose, spot.limb) for spot in ends]
    for _ in range(ROUNDS):
        for spot, farthest in zip(ends, reaches, strict=True):
            to_goal = (
                goals[spot.limb].position - pose.heads[:, motion.skeleton.index(spot.limb.upper)] - shift
            )
            excess = np.maximum(length(to_goal) - farthest, 0) * contacts.of(*spot.point)
            shift += scaled(
                unit(signals.smooth(to_goal, _width(motion))), signals.envelope(excess, _width(motion))
            )
    most = MOST_LEAN * limb_length(motion.skeleton, pose, list(goals))
    return moved(motion, pelvis, scaled(unit(shift), signals.saturate(length(shift), 0.8 * most, most)))


def seat(motion: Motion, pelvis: int, props: Sequence[Prop]) -> Motion:
    """Moves the body as little as will put each hip at its thigh's length from where its knee belongs."""
    shift, spokes = zeros(len(motion), 3), [prop.spokes(motion) for prop in props]
    for _ in range(ROUNDS):
        for prop, (own, wanted) in zip(props, spokes, strict=True):
            gap = signals.bridge(length(wanted - shift) - length(own), prop.planted, _width(motion))
            shift += scaled(unit(wanted - shift), gap)
    return moved(motion, pelvis, shift) if props else motion


def kneel(motion: Motion, props: Sequence[Prop]) -> Motion:
    """Swings each knee onto its place, and leaves the limb's end as it is."""
    for prop in props:
        pose = forward_kinematics(motion)
        upper, lower, end = prop.limb.joints(motion.skeleton)
        swing = rotations.to_rotation_vector(rotations.between(*prop.spokes(motion)))
        swing = signals.bridge(swing, prop.planted, _width(motion))
        above = rotations.to_matrix(rotations.from_rotation_vector(swing))
        hip, knee, ankle = (pose.heads[:, bone] for bone in (upper, lower, end))
        below = rotations.smallest_turn(ankle - knee, ankle - hip - transform(above, knee - hip))
        axes = {upper: compose(above, pose.axes[:, upper]), lower: compose(below, pose.axes[:, lower])}
        motion = posed(motion, axes=axes | {end: pose.axes[:, end]})
    return motion


def _width(motion: Motion) -> float:
    return SLOWER * blend_width(motion.rate)


def _is_at_end(motion: Motion, spot: Spot) -> bool:
    skeleton = motion.skeleton
    return skeleton.index(spot.limb.end) in skeleton.lineage(skeleton.index(spot.bone))


def _taken_along(path: Floats, recorded: Goal, goal: Goal) -> Floats:
    """Where a point (frames, 3) on a limb's end is once that is at its goal."""
    return goal.position + transform(compose(goal.axes, inverse(recorded.axes)), path - recorded.position)


def _stilling(path: Floats, planted: Flags, held: Flags, width: float) -> Floats:
    """(frames, 3): the offsets that hold a point, but leave still what is `held` by another already."""
    steps = np.diff(path, axis=0) * ~(held[1:] & held[:-1])[:, None]
    offsets = signals.settle(-np.cumsum(np.insert(steps, 0, 0, axis=0), axis=0), planted | held, width)
    for stay in signals.spans(planted | held):
        offsets[stay] *= planted[stay].any()
        offsets[stay, 2] *= not held[stay].any()  # The other point has set the height.
    return signals.bridge(offsets, planted | held, width)


def _gripping(axes: Floats, planted: Flags, width: float) -> Floats:
    """The `axes` (frames, 3, 3), turned in each stay to the way that they usually lie in it."""
    recorded, turns = rotations.continuous(rotation_of(axes)), zeros(len(axes), 3)
    for stay in signals.spans(planted):
        usual = unit(recorded[stay].mean(axis=0))
        turns[stay] = rotations.to_rotation_vector(
            rotations.multiply(usual, rotations.conjugate(recorded[stay]))
        )
    turns = scaled(unit(turns), signals.saturate(length(turns), FREE_TURN, MOST_TURN))
    return compose(
        rotations.to_matrix(rotations.from_rotation_vector(signals.bridge(turns, planted, width))), axes
    )


def _prop(motion: Motion, spot: Spot, planted: Flags, width: float) -> tuple[Prop, Floats]:
    """With the offsets (frames, 3) that hold the spot. One on the shin is held by moving the knee alike."""
    skeleton, pose, path = motion.skeleton, forward_kinematics(motion), spot.path(motion)
    upper, lower, _ = spot.limb.joints(skeleton)
    offsets = _stilling(path, planted, np.zeros_like(planted), width)
    if lower in skeleton.lineage(skeleton.index(spot.bone)):
        path = pose.heads[:, lower]
    own = transform(inverse(pose.axes[:, upper]), path - pose.heads[:, upper])
    return Prop(spot.limb, np.median(own[planted], axis=0), path + offsets, planted), offsets


def _shin(motion: Motion, limb: Limb) -> Floats:
    heads = forward_kinematics(motion).heads
    return length(heads[:, motion.skeleton.index(limb.end)] - heads[:, motion.skeleton.index(limb.lower)])


def _rolled(motion: Motion, goal: Goal, ball: Floats, prop: Prop, both: Flags) -> Goal:
    """The foot, rolled about its `ball` until the shin fits between the knee's place and the ankle."""
    to_ankle, to_knee = goal.position - ball, prop.place - ball
    foot, span = length(to_ankle), length(to_knee)
    now, fitting = (
        np.arccos(np.clip((foot**2 + span**2 - shin**2) / np.maximum(2 * foot * span, TINY), -1, 1))
        for shin in (length(to_knee - to_ankle), _shin(motion, prop.limb))
    )
    angles = signals.bridge(np.clip(now - fitting, -MOST_ROLL, MOST_ROLL), both, _width(motion))
    roll = rotations.to_matrix(rotations.from_axis_angle(cross(to_ankle, to_knee), angles))
    return Goal(ball + transform(roll, to_ankle), compose(roll, goal.axes))


def _beside_end(motion: Motion, goal: Goal, prop: Prop, held: Flags) -> Prop:
    """An elbow's place, moved in each stay to a forearm's length from a hand that is `held` meanwhile."""
    to_end, place = goal.position - prop.place, prop.place.copy("F")
    gaps = scaled(unit(to_end), length(to_end) - _shin(motion, prop.limb))
    for stay in signals.spans(prop.planted):
        if held[stay].any():
            place[stay] += gaps[stay][held[stay]].mean(axis=0)
    return replace(prop, place=place)
