"""Poses a leg of any number of segments like the source's, and folds it until its ball is at a goal."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ....character.stance import Stance, flexion_sign
from ....character.t_pose import LEFT
from ....contacts.lock.goals import NEAR_SECONDS, blend_width
from ....ik.two_bone import EASING_FRAMES, EASING_SECONDS, HELD_WEIGHT
from ....maths import rotations, signals
from ....maths.vectors import UP, Flags, Floats, cross, dot, length, reject, unit
from ..transfer import GlobalRotations, along_chain
from .transfer import SourcePoses

HINGES = 2  # The stifle and the hock, or the elbow and the carpus. Joints below those bend both ways.
MIN_FLEXION, MAX_FLEXION = np.radians([4, 160])
# Factors on the tangent of half of each joint's flexion: what opens a leg with ease, and at most.
EASY_FOLD, MIN_FOLD = 0.6, 0.3
TRIED_FOLDS, TIGHT = np.geomspace(1, 200, 12), 1.05
NEARLY_STRAIGHT = 0.12  # The square root of the share that a leg is short of its longest.
TUCKED = 0.25, 0.5  # Spans, as shares of the leg.
MAX_PAW_ERROR = np.radians(40)  # A paw that is never flatter than this in a plant is on tiptoe.
SPRAWL = 0.5  # The sine of a bend across the body.
BISECTIONS = 16


class Hinge(NamedTuple):
    """A joint's `axis` (frames, 3) and `flexion` (frames,), its flexion in the stance, and its `least`."""

    axis: Floats
    flexion: Floats
    neutral: float
    least: float

    def bend(self, fold: Floats | float) -> Floats:
        """(frames, 4): the rotation that brings it within its range, and folds it by this factor."""
        now = np.tan(np.clip(self.flexion, max(self.least, 0), MAX_FLEXION) / 2)
        # A joint that stands bent takes its share even while it is stretched out.
        lever = np.where(np.greater(fold, 1), np.maximum(now, np.tan(self.neutral / 2)), now)
        folded = np.minimum(2 * np.arctan(now + (fold - 1) * lever), MAX_FLEXION)
        overstretch = np.clip(self.flexion, min(self.least, 0), 0)
        return rotations.from_axis_angle(self.axis, folded + overstretch - self.flexion)


@dataclass(frozen=True, eq=False)
class LegPoses:
    """A target's leg in the source's poses, before it reaches for anything.

    `rotations` (frames, 4) are its segments' from the stance, and `steps` (frames, 3) their vectors.
    Its foot is `planted` (frames,) as the source's.
    """

    rotations: list[Floats]
    steps: list[Floats]
    hinges: list[Hinge]
    planted: Flags
    rate: float

    @cached_property
    def easy_reach(self) -> Floats:
        """(frames,): the longest span from the top to the ball that needs no damping."""
        return np.maximum(length(self.span(EASY_FOLD)), length(self.span(1)))

    @cached_property
    def _longest(self) -> Floats:
        return np.maximum(length(self.span(MIN_FOLD)), self.easy_reach)

    @cached_property
    def _tightest(self) -> tuple[Floats, Floats]:
        """(frames,) each: the fold that gives the shortest span, and that span. More would curl the leg."""
        spans = np.array([length(self.span(fold)) for fold in TRIED_FOLDS])
        return TRIED_FOLDS[spans.argmin(axis=0)], spans.min(axis=0)

    @cached_property
    def shortest_reach(self) -> Floats:
        """(frames,): the shortest span that the leg folds to."""
        return np.minimum(TIGHT * self._tightest[1], length(self.span(1)))

    @cached_property
    def held(self) -> Floats:
        """(frames,): 1 in the plants, easing to 0 in the swings."""
        return signals.envelope(self.planted.astype(float), NEAR_SECONDS * self.rate)

    def tucked(self, span: Floats) -> Floats:
        """(frames,): 1 where a `span` (frames, 3), or its own, is too short to aim without a whirl."""
        shortest = np.minimum(length(span), length(self.span(1)))
        return 1 - signals.ease(shortest / length(np.array(self.steps)).sum(axis=0), *TUCKED)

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
        distance = np.maximum(self._eased(length(wanted)), self.shortest_reach)
        low, high = np.full(len(wanted), np.log(MIN_FOLD)), np.log(self._tightest[0])
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            is_long = length(self.span(np.exp(middle))) > distance
            low, high = np.where(is_long, middle, low), np.where(is_long, high, middle)
        share = 1 - self.tucked(wanted) * (1 - self.held)  # A tucked leg just keeps the source's angles.
        fold = np.exp(share * (low + high) / 2)
        bends, aim, result = self._bends(fold), rotations.between(self.span(fold), wanted), []
        correction = rotations.slerp(rotations.IDENTITY, aim, share)
        for index, rotation in enumerate(self.rotations):
            result.append(rotations.multiply(correction, rotation))
            correction = rotations.multiply(correction, bends[index]) if index < len(bends) else correction
        return result

    def _eased(self, distance: Floats) -> Floats:
        """A span (frames,) that stops short of locking the leg, and is smoothed where it comes near that.

        There a joint's angle goes as the square root of the slack, and would snap.
        """
        easy, longest = self.easy_reach, self._longest
        distance = easy + signals.saturate(distance - easy, 0, np.maximum(longest - easy, 1e-6 * easy))
        roots = np.sqrt(np.maximum(1 - distance / longest, 0))
        weights = (0.05 + (roots / NEARLY_STRAIGHT) ** 6) * np.where(self.planted, HELD_WEIGHT**2, 1)
        roots = signals.fit_curve(roots, weights, 0, max(EASING_SECONDS * self.rate, EASING_FRAMES))
        return np.asarray(longest * (1 - roots**2))

    def _bends(self, fold: Floats | float) -> list[Floats]:
        """The rotation (frames, 4) that each hinge adds."""
        return [hinge.bend(fold) for hinge in self.hinges]


def leg_poses(source: SourcePoses, target: Stance, leg: int, planted: Flags, rate: float) -> LegPoses:
    """Rotates each segment as the source's of the same rank does, such as cannon for cannon."""
    own, ranks = target.legs[leg], target.ranks(leg)
    rest = np.diff(own.joints(target.pose)[0], axis=0)
    turned = [_like_source(source, leg, rank, ranks) for rank in ranks]
    steps = [rotations.rotate(rotation, step) for rotation, step in zip(turned, rest, strict=True)]
    hinges = []
    for joint, rank in enumerate(ranks[:-1][: HINGES - ranks[0]]):
        axis, normal = flexion_sign(leg, rank) * LEFT, cross(unit(rest[joint]), unit(rest[joint + 1]))
        # A leg that sprawls, as a lizard's does, bends in a plane of its own.
        axis = unit(normal) if length(reject(normal, axis)) > SPRAWL else axis
        neutral, axes = (
            float(_angle_about(axis, *rest[joint : joint + 2])),
            rotations.rotate(turned[joint], axis),
        )
        least = min(neutral, MIN_FLEXION) if joint else MIN_FLEXION
        hinges.append(Hinge(axes, _angle_about(axes, *steps[joint : joint + 2]), neutral, least))
    return LegPoses(turned, steps, hinges, planted, rate)


def paw_rotations(source: SourcePoses, target: Stance, planted: Flags, rate: float) -> GlobalRotations:
    """Each paw takes the rotation of the source's, so that it is flat when that is."""
    result = {}
    for theirs, own, is_down in zip(source.stance.legs, target.legs, planted.T, strict=True):
        if own.last not in own.segments:
            rotation, is_known = (
                source.rotation(theirs.last),
                source.stance.is_rest and theirs.last not in theirs.segments,
            )
            result[own.last] = rotation if is_known else _flattened(rotation, is_down, rate)
    return result


def _flattened(rotation: Floats, planted: Flags, rate: float) -> Floats:
    """Levels a paw's rotation (frames, 4) in each plant, for a source that does not show what is flat."""
    tilts = rotations.to_rotation_vector(rotations.between(rotations.rotate(rotation, UP), UP))
    for plant in signals.spans(planted):
        usual = np.median(tilts[plant], axis=0)
        tilts[plant] = usual * (1 - signals.ease(length(usual), MAX_PAW_ERROR, 2 * MAX_PAW_ERROR))
    return rotations.multiply(
        rotations.from_rotation_vector(signals.bridge(tilts, planted, blend_width(rate))), rotation
    )


def _like_source(source: SourcePoses, leg: int, rank: int, ranks: range) -> Floats:
    """(frames, 4): the rotation for the segment of this `rank`, in a leg that has those of `ranks`.

    The first and the last stand for any more that the source has. One that it lacks lies between its
    last and its paw.
    """
    chain, theirs = source.stance.legs[leg], source.stance.ranks(leg)
    if rank > theirs[-1]:
        ends = [_like_source(source, leg, theirs[-1], theirs), source.rotation(chain.last)]
        return along_chain(ends, np.array([theirs[-1], ranks.stop]), rank)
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
