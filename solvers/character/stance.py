"""A quadruped's neutral stance, in which any two can be compared as two humanoids are in the T-pose.

It is the animal's own way of standing, in the world's units. It faces -Y, with its left at +X, the middle of
its trunk over the origin and its lowest ball at Z = 0.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..animation import Limb, Motion, Pose, forward_kinematics, posed
from ..errors import RigError
from ..maths import rotations
from ..maths.vectors import (
    LEVEL,
    UP,
    Floats,
    angle_between,
    compose,
    cross,
    inverse,
    length,
    nearest_axis,
    unit,
)
from .chains import has_real_tail
from .names import is_girdle, is_twist
from .quadruped import Quadruped
from .t_pose import FORWARD, LEFT

MIN_SEGMENT, MIN_BEND = 0.12, np.radians(3)  # Of a bone that no role names, for it to be a leg's segment.
PREBEND = np.radians(1.5)  # Even a straight leg is rigged with so much, to tell its IK which way to fold.
# In leg lengths: how high the lowest girdle is on sprawling legs, and on legs that stand under it.
SPRAWLING, STANDING = 0.15, 0.65
UNEVEN, DOWN = 0.3, 0.03  # Likewise: between the feet of a rest pose, and over a foot's lowest in a clip.
ACROSS = np.radians(10)
MAX_SLOPE = np.radians(40)  # Of a standing trunk.
# How far ahead of the vertical a standing leg's segments point, hind and fore, and a neck above the level.
USUAL_LEANS, USUAL_NECK = np.radians([[25, -40, 0, 20], [-30, 0, 15, 30]]), np.radians(25)


class LegChain(NamedTuple):
    """A leg's bones. `segments` start at its joints, and the last ends in its ball, at `ball` (3,) in `last`.

    The `girdle` is a shoulder blade or half a pelvis. `last` is the paw, unless it is a segment too.
    """

    girdle: int | None
    segments: list[int]
    last: int
    ball: Floats

    def joints(self, pose: Pose) -> Floats:
        """(frames, segments + 1, 3): from the hip or the shoulder joint to the ball."""
        return np.concatenate(
            [pose.heads[:, self.segments], pose.point(self.last, self.ball)[:, None]], axis=1
        )


@dataclass(frozen=True, eq=False)
class Stance:
    """An animal and one frame of `motion` in which it stands: its rest pose if it `is_rest`."""

    animal: Quadruped
    motion: Motion
    is_rest: bool = True

    @cached_property
    def pose(self) -> Pose:
        return forward_kinematics(self.motion)

    @cached_property
    def legs(self) -> list[LegChain]:
        legs = self.animal.body.legs
        return [
            _leg_chain(self.animal, leg, legs[index ^ 1], self.pose.heads[0])
            for index, leg in enumerate(legs)
        ]

    @cached_property
    def sizes(self) -> Floats:
        """(4,): each leg's length along its segments."""
        return np.array([length(np.diff(leg.joints(self.pose)[0], axis=0)).sum() for leg in self.legs])

    def tops(self, pose: Pose) -> Floats:
        """(frames, 4, 3): the hip joints and the shoulder joints."""
        return pose.heads[:, [leg.segments[0] for leg in self.legs]]

    def girdles(self, pose: Pose) -> Floats:
        """(frames, 2, 3): the middle of the hip joints, and of the shoulder joints."""
        return np.asarray(self.tops(pose).reshape(-1, 2, 2, 3).mean(axis=2))

    def balls(self, pose: Pose) -> Floats:
        """(frames, 4, 3)."""
        return np.stack([pose.point(leg.last, leg.ball) for leg in self.legs], axis=1)

    def ranks(self, leg: int) -> range:
        """Which segments a leg has, of femur or humerus (0), tibia or radius, cannon, pastern and so on.

        A stifle points ahead and an elbow back. A leg whose first joint does not starts at the second.
        """
        steps = np.diff(self.legs[leg].joints(self.pose)[0], axis=0)
        sprawls = abs(steps[0, 0]) > abs(steps[0, 2])
        first = int(not sprawls and flexion_sign(leg, 0) * cross(*unit(steps[:2]))[0] < -PREBEND)
        return range(first, first + len(steps))

    def raised(self, height: float) -> "Stance":
        return replace(self, motion=self.motion.carried(height * UP[None]))


def flexion_sign(leg: int, rank: int) -> int:
    """The sign of the rotation about +X that flexes the joint below a segment. The joints zigzag."""
    return 1 if (leg // 2 + rank) % 2 == 0 else -1


def neutral_stance(animal: Quadruped, rest: Motion, some_poses: Callable[[], Motion | None]) -> Stance:
    """The one frame of `rest` if that stands, or else the way in which the animal stands in `some_poses`."""
    stance = Stance(animal, rest)
    if (up := _rest_up(stance)) is None:
        if not (poses := some_poses()):
            raise RigError("The rest pose does not stand on four legs: assign an action in which it does")
        stance, up = _stance_in(poses, animal), UP
    girdles = stance.girdles(stance.pose)[0]
    stance = _rotated(stance, rotations.aligning(up, girdles[1] - girdles[0], UP, FORWARD))
    balls = stance.balls(stance.pose)[0]
    for first in (0, 2):  # A mirrored armature has its left legs on its right.
        animal = animal.with_pair_swapped(first) if balls[first, 0] < balls[first + 1, 0] else animal
    origin = stance.girdles(stance.pose)[0].mean(axis=0) * LEVEL + balls[:, 2].min() * UP
    return replace(stance, animal=animal, motion=stance.motion.carried(-origin[None]))


def _leg_chain(animal: Quadruped, leg: Limb, twin: Limb, heads: Floats) -> LegChain:
    """Adds the joints that the leg's roles skip: a shoulder above an elbow, and a hock inside a shin.

    A short first bone that points straight away from the `twin` leg is a girdle, whatever its role.
    """
    skeleton, bones = animal.skeleton, animal.chain_to(leg.bones[-1])
    named = [skeleton.index(name) for name in leg.bones]
    shortest = MIN_SEGMENT * length(np.diff(heads[named], axis=0)).sum()
    joints = list(named)
    for bone in reversed(bones[1 : bones.index(named[0])]):
        if is_girdle(skeleton.names[bone]) or length(heads[bone] - heads[joints[0]]) < shortest:
            break
        joints.insert(0, bone)
    shin = bones[bones.index(named[1]) + 1 : bones.index(named[2])]
    for bone in (it for it in shin if not is_twist(skeleton.names[it])):
        place = joints.index(named[2])
        steps = np.diff(heads[[joints[place - 1], bone, named[2]]], axis=0)
        if length(steps).min() > shortest and angle_between(*steps) > MIN_BEND:
            joints.insert(place, bone)
    spans = length(np.diff(heads[joints[:3]], axis=0))
    across = heads[joints[1]] - heads[skeleton.index(twin.lower)]
    if (
        len(joints) > 3
        and spans[0] < spans[1]
        and angle_between(heads[joints[1]] - heads[joints[0]], across) < ACROSS
    ):
        joints = joints[1:]
    girdle = bones[0] if bones[0] != joints[0] else None
    if not leg.digit and has_real_tail(skeleton, named[2]):
        return LegChain(girdle, joints, named[2], np.array([0, skeleton.lengths[named[2]], 0]))
    return LegChain(girdle, joints[:-1], joints[-1], np.zeros(3))


def _rest_up(rest: Stance) -> Floats | None:
    """(3,): the world's or the armature's axis along which the rest pose stands, if there is one."""
    tops, balls, axes = rest.tops(rest.pose)[0], rest.balls(rest.pose)[0], rest.motion.placement[0, :3, :3]
    trunk, legs = np.diff(rest.girdles(rest.pose)[0], axis=0)[0], (tops - balls).mean(axis=0)
    for up in (
        unit(axes @ nearest_axis(inverse(axes) @ UP)),
        UP,
        unit(axes @ nearest_axis(inverse(axes) @ legs)),
    ):
        is_level = (
            abs(unit(trunk) @ up) < np.sin(MAX_SLOPE) and np.ptp(balls @ up) < UNEVEN * rest.sizes.max()
        )
        if is_level and ((tops - balls) @ up > SPRAWLING * rest.sizes).all():
            return up
    return None


def _rotated(stance: Stance, rotation: Floats) -> Stance:
    placement = stance.motion.placement.copy()
    placement[0, :3] = rotation @ placement[0, :3]
    return replace(stance, motion=replace(stance.motion, placement=placement))


def _stance_in(motion: Motion, animal: Quadruped) -> Stance:
    """The mean of the poses that stand highest. Each leg's is that of the poses in which it is down."""
    skeleton, pose, first = motion.skeleton, forward_kinematics(motion), Stance(animal, motion[:1])
    balls, tops = first.balls(pose), first.tops(pose)
    heights = ((tops[..., 2] - balls[..., 2].min(axis=1, keepdims=True)) / first.sizes).min(axis=1)
    is_high = heights >= min(max(np.quantile(heights, 0.75), STANDING), np.quantile(heights, 0.9))
    girdles, across = first.girdles(pose), tops[:, 0] - tops[:, 1]
    ahead = girdles[:, 1] - girdles[:, 0]
    stands = np.median(heights[is_high]) > STANDING
    if stands:
        facing = rotations.aligning(UP, ahead, UP, FORWARD)
    else:
        facing = rotations.aligning(ahead, across * np.linalg.det(motion.placement[0, :3, :3]), FORWARD, LEFT)
    weights = np.tile(is_high[:, None], (1, len(skeleton))).astype(float)
    for leg, ball, size in zip(first.legs, balls[..., 2].T, first.sizes, strict=True):
        is_down = is_high & (ball <= np.quantile(ball[is_high], 0.1) + DOWN * size)
        weights[:, skeleton.subtrees(leg.segments[:1])] = is_down[:, None]
    changes = compose(facing[:, None], pose.axes, inverse(pose.axes[0]))
    mean = rotations.to_matrix(
        rotations.best_fit(np.einsum("fb,fbij->bij", weights / weights.sum(0), changes))
    )
    axes = mean @ pose.axes[0]
    for bone in (*animal.trunk, *animal.neck, *animal.tail):  # A clip that veers leans, and looks aside.
        to_world = axes[bone] @ skeleton.rest_inverses[bone]
        side = to_world @ nearest_axis(inverse(to_world) @ LEFT)
        axes[bone] = rotations.shortest_arc_matrix(side, LEFT) @ axes[bone]
    stance = Stance(animal, posed(motion[:1], axes=dict(enumerate(axes[:, None]))), is_rest=False)
    if not stands:
        stance = _stood_up(stance, facing[is_high])
    feet = stance.balls(stance.pose)[0].reshape(2, 2, 3).mean(axis=1)
    return _rotated(stance, rotations.shortest_arc_matrix((feet[1] - feet[0]) * (0, 1, 1), FORWARD))


def _stood_up(stance: Stance, facing: Floats) -> Stance:
    """Aims the bones of an animal that only sits or lies as a dog's are when it stands."""
    animal, heads, aims = stance.animal, stance.pose.heads[0], dict[int, Floats]()
    spine = [bone for bone in animal.skeleton.ancestry(animal.girdle_parents[1]) if bone in animal.trunk]
    for chain, aim in (
        (spine, FORWARD),
        (animal.neck, np.cos(USUAL_NECK) * FORWARD + np.sin(USUAL_NECK) * UP),
    ):
        aims |= {a: rotations.shortest_arc_matrix(heads[b] - heads[a], aim) for a, b in pairwise(chain)}
    for index, leg in enumerate(stance.legs):
        steps = np.diff(leg.joints(stance.pose)[0], axis=0)
        for rank, (bone, step) in enumerate(zip(leg.segments, steps, strict=True)):
            lean = USUAL_LEANS[index // 2, min(rank, 3)]
            pitch = rotations.axis_angle_matrix(LEFT, np.arctan2(-step[1], -step[2]) - lean)
            aim = np.sin(lean) * FORWARD - np.cos(lean) * UP
            aims[bone] = rotations.shortest_arc_matrix(pitch @ step, aim) @ pitch
        if leg.last not in aims:  # The paw lay flat as it was, before the trunk was levelled.
            aims[leg.last] = rotations.shortest_arc_matrix(facing.mean(axis=0) @ UP, UP)
    axes = {bone: rotation @ stance.pose.axes[:, bone] for bone, rotation in aims.items()}
    return replace(stance, motion=posed(stance.motion, axes=axes))
