"""Poses a leg of any number of segments like the source's, and folds it until its ball is at a goal."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....character.stance import Stance, flexion_sign
from ....character.t_pose import LEFT
from ....maths import rotations, signals
from ....maths.vectors import Floats, cross, dot, length, reject
from ..transfer import GlobalRotations, _interpolated
from .transfer import SourcePoses

HINGES = 2  # The stifle and the hock, or the elbow and the carpus. Joints below those bend both ways.
MIN_FLEXION, MAX_FLEXION = np.radians([4, 160])
# Factors on the tangent of half of each joint's flexion: what opens a leg with ease, at most, and shuts it.
EASY_FOLD, MIN_FOLD, MAX_FOLD = 0.6, 0.3, 100.0
BISECTIONS = 18


@dataclass(frozen=True, eq=False)
class LegPoses:
    """A target's leg in the source's poses, before it reaches for anything.

    `rotations` (frames, 4) are its segments' from the stance, and `steps` (frames, 3) their vectors. Its first
    joints have `axes` (frames, 3) that flex them, `flexions` (frames,), and the `least` that those may be.
    """

    rotations: list[Floats]
    steps: list[Floats]
    axes: list[Floats]
    flexions: list[Floats]
    least: list[float]

    @cached_property
    def easy_reach(self) -> Floats:
        """(frames,): the longest span from the top to the ball that needs no damping."""
        return np.maximum(length(self.span(EASY_FOLD)), length(self.span(1)))

    def span(self, fold: Floats | float) -> Floats:
        """(frames, 3): from the top to the ball, with the joints folded by this factor."""
        bends = self._bends(fold)
        span = np.sum(self.steps[len(bends) :], axis=0)
        for step, bend in zip(self.steps[len(bends) - 1 :: -1], reversed(bends), strict=True):
            span = step + rotations.rotate(bend, span)
        return np.asarray(span)

    def reaching(self, wanted: Floats) -> list[Floats]:
        """The segments' rotations that give the span `wanted` (frames, 3), or stop softly short of it.

        One factor folds all the joints, so each keeps its direction, and one that is straight stays so.
        """
        easy = self.easy_reach
        slack = np.maximum(length(self.span(MIN_FOLD)) - easy, 1e-6 * easy)
        distance = easy + signals.saturate(length(wanted) - easy, 0, slack)
        low, high = np.full((2, len(wanted)), np.log([[MIN_FOLD], [MAX_FOLD]]))
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            is_long = length(self.span(np.exp(middle))) > distance
            low, high = np.where(is_long, middle, low), np.where(is_long, high, middle)
        fold = np.exp((low + high) / 2)
        bends, correction, result = self._bends(fold), rotations.between(self.span(fold), wanted), []
        for index, rotation in enumerate(self.rotations):
            result.append(rotations.multiply(correction, rotation))
            correction = rotations.multiply(correction, bends[index]) if index < len(bends) else correction
        return result

    def _bends(self, fold: Floats | float) -> list[Floats]:
        """The rotation (frames, 4) that each hinge adds."""
        bends = []
        for axis, flexion, least in zip(self.axes, self.flexions, self.least, strict=True):
            spare = np.tan(np.clip(flexion, max(least, 0), MAX_FLEXION) / 2)
            folded = np.minimum(2 * np.arctan(fold * spare), MAX_FLEXION) + np.clip(flexion, min(least, 0), 0)
            bends.append(rotations.from_axis_angle(axis, folded - flexion))
        return bends


def leg_poses(source: SourcePoses, target: Stance, leg: int) -> LegPoses:
    """Rotates each segment as the source's of the same rank does, such as cannon for cannon."""
    own, ranks = target.legs[leg], target.ranks(leg)
    rest = np.diff(own.joints(target.pose)[0], axis=0)
    turned = [_like_source(source, leg, rank, ranks) for rank in ranks]
    steps = [rotations.rotate(rotation, step) for rotation, step in zip(turned, rest, strict=True)]
    axes, flexions, least = [], [], []
    for joint, rank in enumerate(ranks[:-1][: HINGES - ranks[0]]):
        axis = flexion_sign(leg, rank) * LEFT
        neutral = float(_angle_about(axis, rest[joint], rest[joint + 1]))
        axes.append(rotations.rotate(turned[joint], axis))
        flexions.append(_angle_about(axes[-1], steps[joint], steps[joint + 1]))
        least.append(min(neutral, MIN_FLEXION) if joint else MIN_FLEXION)
    return LegPoses(turned, steps, axes, flexions, least)


def paw_rotations(source: SourcePoses, target: Stance) -> GlobalRotations:
    """Each paw takes the rotation of the source's, so that it is flat when that is."""
    pairs = zip(source.stance.legs, target.legs, strict=True)
    return {own.last: source.rotation(theirs.last) for theirs, own in pairs if own.last not in own.segments}


def _like_source(source: SourcePoses, leg: int, rank: int, ranks: range) -> Floats:
    """(frames, 4): the rotation for the segment of this `rank`, in a leg that has those of `ranks`.

    The first and the last stand for any more that the source has. One that it lacks lies between its
    last and its paw.
    """
    chain, theirs = source.stance.legs[leg], source.stance.ranks(leg)
    if rank > theirs[-1]:
        ends = [_like_source(source, leg, theirs[-1], theirs), source.rotation(chain.last)]
        return _interpolated(ends, np.array([theirs[-1], ranks.stop]), rank)
    index = max(rank - theirs[0], 0)
    start, stop = 0 if rank == ranks[0] else index, -1 if rank == ranks[-1] else index + 1
    rest, chord = (it[:, stop] - it[:, start] for it in map(chain.joints, (source.stance.pose, source.pose)))
    rotation = source.rotation(chain.segments[index])
    return rotations.multiply(rotations.between(rotations.rotate(rotation, rest), chord), rotation)


def _angle_about(axis: Floats, start: Floats, end: Floats) -> Floats:
    """The signed angle about a unit `axis`, in the range of a joint: from -90° to 270°."""
    start, end = reject(start, axis), reject(end, axis)
    return np.asarray(
        (np.arctan2(dot(cross(start, end), axis), dot(start, end)) + np.pi / 2) % (2 * np.pi) - np.pi / 2
    )
