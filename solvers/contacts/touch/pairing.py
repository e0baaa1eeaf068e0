"""A source and a target whose touches are to agree, and the frames at which they are compared."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ...animation import Limb, Motion, forward_kinematics, limb_length
from ...character.joint_limits import LimitModel
from ...maths import signals
from ...maths.vectors import Indices, length
from .. import Contacts
from ..lock.shot import Supports
from ..metrics import comes_down
from .surface import SkinnedClip
from .touches import Strengths

SAMPLE_RATE = 20  # Hz, about. A change is smooth, and so needs no more.
CLAPPING = 0.3  # Metres between two wrists.


class Partner(NamedTuple):
    """A second performer on the same frames. The first's hands go this `share` of the way to its hands."""

    source: SkinnedClip
    target: SkinnedClip
    share: float


@dataclass(frozen=True, eq=False)
class Pairing:
    """A `source` and a `target` on the same frames, whose bones are oriented alike.

    The target's `supports` have the plants of both. Its floor is Z = 0, if it `has_floor`. `stated` touches
    are kept in place of those that are found. If the target `is_edit` of the source, on the same body, they
    are kept just as they were. With `free_arms`, nothing else may change.
    """

    source: SkinnedClip
    target: SkinnedClip
    supports: Supports
    limit_model: Callable[[], LimitModel]
    has_floor: bool = True
    strengths: Strengths = field(default_factory=Strengths)
    stated: Contacts | None = None
    partner: Partner | None = None
    is_edit: bool = False
    free_arms: tuple[Limb, ...] | None = None

    def on(self, frames: slice | Indices, cut: Callable[[Motion], Motion]) -> "Pairing":
        """The pairing on other frames, which `cut` takes from each motion."""

        def of(clip: SkinnedClip) -> SkinnedClip:
            return clip.playing(cut(clip.motion))

        partner = self.partner and Partner(
            of(self.partner.source), of(self.partner.target), self.partner.share
        )
        return replace(
            self,
            source=of(self.source),
            target=of(self.target),
            supports=replace(self.supports, contacts=self.supports.contacts[frames]),
            stated=self.stated and self.stated[frames],
            partner=partner,
        )

    @property
    def proportions(self) -> tuple[float, float]:
        """The target's legs and arms over the source's, once both have an adult's size."""
        own, theirs = (
            np.array([limb_length(it.motion, limbs) for limbs in (it.body.legs, it.body.arms)]) / it.size
            for it in (self.target, self.source)
        )
        legs, arms = own / theirs
        return legs, arms

    def samples(self, phases: Indices) -> Indices:
        """Evenly spaced frames, and those in which two hands are nearest, since a clap is over at once.

        The ends of plants are among them if the body comes down, and so may have to be moved as a whole.
        `phases` (frames,) count the frames, anew in each repeat of a cycle, so that those are sampled alike.
        """
        source, count = self.source, len(phases)
        stride = int(np.clip(round(source.motion.rate / SAMPLE_RATE), 1, max(count // 3, 1)))
        is_sample = phases % stride == 0
        is_sample[[0, -1]] = True
        for flags in (
            self.supports.contacts.planted.T if comes_down(source.motion, source.body.legs, ()) else ()
        ):
            is_sample[[end for plant in signals.spans(flags) for end in (plant.start, plant.stop - 1)]] = True
        wrists = [
            forward_kinematics(it.motion).heads[:, it.motion.skeleton.index(arm.end)]
            for it in (source, *([self.partner.source] if self.partner else []))
            for arm in it.body.arms
        ]
        for first, second in combinations(wrists, 2):
            apart = length(first - second) / source.size
            is_least = (apart == ndimage.minimum_filter1d(apart, 2 * stride + 1)) & (np.gradient(apart) != 0)
            is_sample |= is_least & (apart < CLAPPING)
        return np.flatnonzero(is_sample)
