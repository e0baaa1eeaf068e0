"""Compares a motion before and after a job: what improved, how far joints moved, and what got worse.

Lengths are metres on a leg of 0.85 m. docs/measures.md has the definitions.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..animation import HUMAN_LEG, Motion, blend, forward_kinematics, limb_length
from ..character.pelvis import find_pelvis, pelvis_bone
from ..maths import signals
from ..maths.vectors import Flags, Floats, length
from .metrics import (
    GLIMPSE_SECONDS,
    VISIBLE_HOVER,
    VISIBLE_SLIDE,
    ContactGeometry,
    Flaws,
    Stay,
    measure,
    overlap,
)

# A stretch is worse by so much more slide, hover or penetration, or by a pop.
WORSE_SLIDE, WORSE_HOVER, WORSE_PENETRATION = 0.005, 0.03, 0.015
POP_SPEED = 0.6  # A change of speed, in m/s, from one frame to the next.
POP_RANGE = 0.005, 0.02  # The least and the most that this is in metres, whatever the rate.
ALLOWED_KINK, NEARBY_SECONDS = 1.5, 0.05  # IK can magnify a kink that was recorded.
FADE_SECONDS = 0.15


class Peak(NamedTuple):
    """The maximum of a measure, with its frame and, for a joint's measure, the bone that starts there."""

    size: float
    frame: int
    bone: str = ""


class Harm(NamedTuple):
    """A stretch that got worse. `kind` is "slide", "hover", "penetration" or "pop".

    `name` is that of the foot or the site that slides or hovers, or of the bone that pops.
    """

    kind: str
    frames: range
    name: str = ""


@dataclass(frozen=True, eq=False)
class Comparison:
    """The flaws of two motions of one skeleton, on the same frames."""

    before: Flaws
    after: Flaws

    @cached_property
    def root_moves(self) -> Floats:
        """(frames, 3): the displacement of the midpoint of the hips."""
        hips = [self.before.motion.skeleton.index(leg.upper) for leg in self.before.geometry.legs]
        return np.asarray(self._moves[:, hips].mean(axis=1))

    @cached_property
    def joint_moves(self) -> Floats:
        """(frames, bones): each body joint's displacement, after subtracting that of the hips."""
        return np.asarray(length(self._moves - self.root_moves[:, None]) * self._is_of_body)

    @cached_property
    def pops(self) -> Floats:
        """(frames, bones): each joint's second difference, beyond what it had nearby before."""
        pops = pops_of(self.joints[0], self.joints[1], self.before.motion.rate)
        for shot in self.before.shots[1:]:  # The body jumps there anyway.
            pops[shot.start - 1 : shot.start + 1] = 0
        return np.asarray(pops * self._is_of_body)

    @property
    def root_move(self) -> Peak:
        sizes = length(self.root_moves)
        return Peak(float(sizes.max()), int(sizes.argmax()))

    @property
    def joint_move(self) -> Peak:
        return self._peak(self.joint_moves)

    @property
    def pop(self) -> Peak:
        return self._peak(self.pops)

    @property
    def stays(self) -> list[Stay]:
        """The stays of both motions, as a foot that slides fast has none."""
        return [*self.before.stays, *self.after.stays]

    @cached_property
    def slide_left(self) -> float:
        """The visible slide that remains, summed over both motions' stays so that skids count too."""
        slides = (self.after.slide_over(stay.limb, stay.frames) for stay in self.stays)
        return sum(slide for slide in slides if slide > VISIBLE_SLIDE)

    @property
    def mends_slide(self) -> bool:
        """Whether over a tenth of the slide is gone."""
        return self.slide_left < 0.9 * Comparison(self.before, self.before).slide_left

    @property
    def mends_heights(self) -> bool:
        """Whether the hover or the penetration is less: visibly, and by over a tenth."""
        pairs = (self.before.hover, self.after.hover), (self.before.penetration, self.after.penetration)
        return any(new < min(old - VISIBLE_HOVER, 0.9 * old) for old, new in pairs)

    @property
    def pop_limit(self) -> float:
        return pop_limit_at(self.before.motion.rate)

    @cached_property
    def harms(self) -> list[Harm]:
        """The stretches that got worse, in order of time."""
        harms = [*self._slides_more(), *self._hovers_more()]
        harms += [Harm("penetration", range(it.start, it.stop)) for it in signals.spans(self._sinks_more())]
        for span in signals.spans(self.pops.max(axis=1) > self.pop_limit):
            harms.append(Harm("pop", range(span.start, span.stop), self._peak(self.pops[span]).bone))
        return sorted(harms, key=lambda harm: harm.frames.start)

    def _slides_more(self) -> Iterator[Harm]:
        for limb, frames in dict.fromkeys((it.limb, it.frames) for it in (*self.stays, *self.before.rests)):
            margin = WORSE_SLIDE * max(GLIMPSE_SECONDS * self.before.motion.rate / max(len(frames), 1), 1)
            if self.after.slide_over(limb, frames) > self.before.slide_over(limb, frames) + margin:
                yield Harm("slide", frames, limb)

    def _hovers_more(self) -> Iterator[Harm]:
        """Stays that were lifted off their floor. Only a lift counts, as the floor found may differ too."""
        legs = [leg.name for leg in self.before.geometry.legs]
        for stay in (it for it in self.after.stays if it.hover > WORSE_HOVER):
            old, new = (
                it.lowest[stay.frames, legs.index(stay.limb)].min() for it in (self.before, self.after)
            )
            was = (
                it.hover
                for it in self.before.stays
                if it.limb == stay.limb and overlap(it.frames, stay.frames)
            )
            if min(new - old, stay.hover - max(was, default=0)) > WORSE_HOVER:
                yield Harm("hover", stay.frames, stay.limb)

    def _sinks_more(self) -> Flags:
        """(frames,): where penetration grew by both motions' floors, as drift makes either one rough."""
        before, after = self.before, self.after
        depths = np.maximum(before.floors - after.lowest, 0).max(axis=1)
        depths = np.where(np.isfinite(after.floors[:, 0]), np.minimum(depths, after.depths), depths)
        return np.asarray(
            depths > ndimage.maximum_filter1d(before.depths, _nearby(before.motion.rate)) + WORSE_PENETRATION
        )

    @cached_property
    def joints(self) -> list[Floats]:
        """(frames, bones, 3): the positions before, and after."""
        scale = HUMAN_LEG / limb_length(self.before.motion, self.before.geometry.legs)
        return [forward_kinematics(it.motion).heads * scale for it in (self.before, self.after)]

    @cached_property
    def _moves(self) -> Floats:
        return self.joints[1] - self.joints[0]

    @cached_property
    def _is_of_body(self) -> Flags:
        """(bones,): the pelvis and its descendants, which excludes a root bone and its helpers."""
        skeleton, legs = self.before.motion.skeleton, self.before.geometry.legs
        if find_pelvis(skeleton, legs) is None:
            return np.ones(len(skeleton), bool)
        return np.isin(np.arange(len(skeleton)), skeleton.subtrees([pelvis_bone(skeleton, legs)]))

    def _peak(self, sizes: Floats) -> Peak:
        frame, bone = np.unravel_index(sizes.argmax(), sizes.shape)
        return Peak(float(sizes[frame, bone]), int(frame), self.before.motion.skeleton.names[bone])


def pops_of(before: Floats, after: Floats, rate: float) -> Floats:
    """(frames, n): each second difference of the paths `after` (frames, n, 3), beyond any nearby `before`."""
    old, new = (np.pad(length(np.diff(it, n=2, axis=0)), [(1, 1), (0, 0)]) for it in (before, after))
    return np.asarray(
        np.maximum(new - ALLOWED_KINK * ndimage.maximum_filter1d(old, _nearby(rate), axis=0), 0)
    )


def pop_limit_at(rate: float) -> float:
    return float(np.clip(POP_SPEED / rate, *POP_RANGE))


def _nearby(rate: float) -> int:
    return 2 * max(1, round(NEARBY_SECONDS * rate)) + 1


def compare(
    before: Motion, after: Motion, geometry: ContactGeometry, floor: float | None = None
) -> Comparison:
    """Measures both motions, on a `floor` in the world or else on their own."""
    return Comparison(measure(before, geometry, floor), measure(after, geometry, floor))


def left_out(before: Motion, after: Motion, stretches: list[range]) -> Motion:
    """`after`, with the poses of `before` in these stretches, and a short blend on each side of them."""
    flags = np.zeros(len(after))
    for frames in stretches:
        flags[frames.start : frames.stop] = 1
    return blend(before, after, 1 - signals.envelope(flags, max(FADE_SECONDS * after.rate / 2, 2)))
