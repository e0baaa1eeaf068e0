"""Where the target's girdles and feet go in the world, and the poses that put them there."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ....animation import Motion, forward_kinematics, moved, posed
from ....character.stance import Stance
from ....character.t_pose import FORWARD, LEFT
from ....maths import rotations, signals
from ....maths.vectors import LEVEL, UP, Flags, Floats, compose, cross, dot, length, scaled, unit
from ..target import held_still
from ..transfer import GlobalRotations
from .legs import LegPoses, leg_poses, paw_rotations
from .target import QuadrupedTarget
from .transfer import SourcePoses, transfer_rotations

# A girdle's height over the lowest foot, as a share of that in the stance: from bearing weight to rearing,
# and from lying on the floor to crouching.
REARING, LYING = (1.15, 1.6), (0.3, 0.5)
UPRIGHT = 0.3, 0.7  # The cosine of the trunk's roll, from lying on its side to having its legs under it.
DROP_SECONDS, MAX_DROP = 0.1, 0.2  # The second is in leg lengths.


class Goals(NamedTuple):
    """The paths of the `girdles` (frames, 2, 3) and the `balls` (frames, 4, 3), and the legs' `spans` alike.

    A foot goes to its ball's path as far as it `steps` (frames, 4), and else along with the trunk, by its
    span from the top of its leg. `shifts` (frames, 4, 3) are added to either. `bears` and `lies` (frames, 2)
    tell how far each girdle bears weight, and lies on the floor.
    """

    girdles: Floats
    balls: Floats
    spans: Floats
    shifts: Floats
    bears: Floats
    lies: Floats
    steps: Floats


@dataclass(frozen=True, eq=False)
class Figure:
    """The target with the source's rotations: `trunk` has all but the `legs`, and the paws are `paws`."""

    target: QuadrupedTarget
    trunk: Motion
    legs: list[LegPoses]
    paws: GlobalRotations

    def standing_on(self, planted: Flags) -> "Figure":
        """The same figure, with its feet `planted` (frames, 4) at other times."""
        return replace(
            self, legs=[replace(leg, planted=it) for leg, it in zip(self.legs, planted.T, strict=True)]
        )

    def placed(self, goals: Goals) -> Motion:
        """The `trunk`, pitched and moved until the girdles that bear weight are at their goals' heights."""
        stance, pelvis, pose = (
            self.target.stance,
            self.target.stance.animal.root,
            forward_kinematics(self.trunk),
        )
        girdles = stance.girdles(pose)
        chord, errors = girdles[:, 1] - girdles[:, 0], (goals.girdles - girdles)[..., 2]
        rise = (errors[:, 1] - errors[:, 0]) * goals.bears.prod(axis=1)
        now, wanted = (
            np.arcsin(np.clip(it / length(chord), -0.95, 0.95)) for it in (chord[:, 2], chord[:, 2] + rise)
        )
        pitch = rotations.axis_angle_matrix(cross(chord, UP), wanted - now)
        motion = posed(self.trunk, axes={pelvis: compose(pitch, pose.axes[:, pelvis])})
        misses, weights = goals.girdles - stance.girdles(forward_kinematics(motion)), goals.bears + 1e-3
        return translated(
            motion, pelvis, scaled(misses, weights / weights.sum(axis=1, keepdims=True)).sum(axis=1)
        )

    def posed(self, goals: Goals) -> Motion:
        """The whole body at its goals."""
        stance, motion, turned = self.target.stance, self.placed(goals), dict(self.paws)
        spans = self.balls_for(motion, goals) - stance.tops(forward_kinematics(motion))
        for index, (chain, leg) in enumerate(zip(stance.legs, self.legs, strict=True)):
            turned |= zip(chain.segments, leg.reaching(spans[:, index]), strict=True)
        return _rotated(motion, stance, turned)

    def balls_for(self, motion: Motion, goals: Goals) -> Floats:
        """(frames, 4, 3): where the feet of a `placed` motion should be."""
        carried = self.target.stance.tops(forward_kinematics(motion)) + goals.spans
        return carried + scaled(goals.balls - carried, goals.steps) + goals.shifts

    def within_reach(self, goals: Goals) -> Goals:
        """Smoothly lowers or raises each girdle, until its legs reach their planted feet."""
        motion, stance = self.placed(goals), self.target.stance
        spans = stance.tops(forward_kinematics(motion)) - self.balls_for(motion, goals)
        aside, planted = length(spans * LEVEL), np.transpose([leg.planted for leg in self.legs])
        reaches = np.transpose([(leg.shortest_reach, leg.easy_reach) for leg in self.legs], (1, 2, 0))
        lowest, highest = np.sqrt(np.maximum(reaches**2 - aside**2, 0))

        def covering(excess: Floats) -> Floats:
            needed = np.clip(excess, 0, MAX_DROP * stance.sizes) * planted * goals.steps
            return signals.envelope(needed.reshape(-1, 2, 2).max(axis=2), DROP_SECONDS * motion.rate)

        rises = covering(lowest - spans[..., 2]) - covering(spans[..., 2] - highest)
        return goals._replace(girdles=goals.girdles + scaled(UP, rises))


def figure_of(
    source: SourcePoses, target: QuadrupedTarget, scale: float, planted: Flags, rate: float
) -> Figure:
    """Gives the target the source's rotations. Its pelvis stays where it rests."""
    stance = target.stance
    still = held_still(replace(stance.motion, placement=target.rest.placement), len(source.pose.heads), rate)
    trunk = _rotated(still, stance, transfer_rotations(source, stance, scale))
    legs = [leg_poses(source, stance, leg, planted[:, leg], rate) for leg in range(4)]
    return Figure(target, trunk, legs, paw_rotations(source, stance, planted, rate))


def goals_for(source: SourcePoses, target: Stance, scale: float, shift: Floats) -> Goals:
    """The source's paths, scaled and then moved by `shift` (3,), and offset by how the two stances differ."""
    theirs, pose = source.stance, source.pose
    rests = [np.concatenate([it.girdles(it.pose)[0], it.balls(it.pose)[0]]) for it in (theirs, target)]
    paths, offsets = (
        np.concatenate([theirs.girdles(pose), theirs.balls(pose)], axis=1),
        rests[1] - scale * rests[0],
    )
    ends = np.stack([source.rotation(bone) for bone in theirs.animal.girdle_parents], axis=1)
    lefts = rotations.rotate(ends, LEFT).mean(axis=1)
    chord = unit(paths[:, 1] - paths[:, 0])
    # A trunk that rears has the heading of its sides. Through a somersault that fades, and does not jump.
    ahead = chord * LEVEL + scaled(cross(lefts, UP), 1 - length(chord * LEVEL))
    wanted = scale * paths + shift + scaled(UP, offsets[:, 2])
    wanted += scaled(ahead[:, None], offsets @ FORWARD) + scaled(cross(UP, ahead)[:, None], offsets @ LEFT)

    lowest = (paths[:, 2:, 2] - rests[0][2:, 2]).min(axis=1, keepdims=True)
    heights = (paths[:, :2, 2] - lowest) / rests[0][:2, 2]
    wanted[:, :2, 2] -= offsets[:2, 2] * np.clip(1 - heights, 0, 1)  # Lying down, any two are at one height.
    bears = 1 - signals.ease(heights, *REARING)
    sides = cross(UP, unit(ahead))
    steps = np.repeat(bears, 2, axis=1) * signals.ease(dot(unit(lefts), sides), *UPRIGHT)[:, None]
    above_floor = (scale * paths[:, :2, 2] + shift[2]) / (scale * rests[0][:2, 2])
    lies = 1 - signals.ease(np.maximum(heights, above_floor), *LYING)
    spans = _spans(source, target, np.repeat(ends, 2, axis=1))
    return Goals(wanted[:, :2], wanted[:, 2:], spans, np.zeros_like(spans), bears, lies, steps)


def _spans(source: SourcePoses, target: Stance, girdles: Floats) -> Floats:
    """(frames, 4, 3): the source's legs, as the target's. `girdles` (frames, 4, 4) are their rotations."""
    theirs, own = (it.balls(it.pose) - it.tops(it.pose) for it in (source.stance, target))
    spans = source.stance.balls(source.pose) - source.stance.tops(source.pose)
    local = rotations.rotate(
        rotations.between(theirs, own), rotations.rotate(rotations.conjugate(girdles), spans)
    )
    return scaled(rotations.rotate(girdles, local), length(own) / length(theirs))


def _rotated(motion: Motion, stance: Stance, turned: GlobalRotations) -> Motion:
    """The motion with these bones rotated from the stance. Others follow their parents."""
    axes = {bone: compose(rotations.to_matrix(it), stance.pose.axes[0, bone]) for bone, it in turned.items()}
    return posed(motion, axes=axes)


def translated(motion: Motion, pelvis: int, offsets: Floats) -> Motion:
    """Translates the pelvis, or its nearest unconnected ancestor, by `offsets` (frames, 3)."""
    skeleton = motion.skeleton
    free = [bone for bone in skeleton.ancestry(pelvis) if not skeleton.inheritance[bone].connected]
    return moved(motion, free[-1], offsets)
