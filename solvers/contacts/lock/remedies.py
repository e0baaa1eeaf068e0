"""What to do about a lock's harm where the poses before it are no fallback, as they are a job's own draft."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...animation import HUMAN_LEG, Limb, Motion, blend, forward_kinematics, limb_length
from ...maths import signals
from ..comparison import Comparison, pop_limit_at, pops_of
from ..metrics import VISIBLE_HOVER, VISIBLE_SLIDE, measure
from .clip import Cleanup
from .settings import LockSettings

MAX_ROUNDINGS = 5


def remedied(cleanup: Cleanup, settings: LockSettings, guarded: Callable[[], Cleanup]) -> Cleanup:
    """Rounds off a lock's pops. If harm is left, takes the `guarded` lock instead, unless that is worse."""
    if any(harm.kind == "pop" for harm in cleanup.comparison.harms):
        before = cleanup.comparison.before
        rounded = with_pops_rounded(before.motion, cleanup.motion, before.geometry.legs)
        flaws = measure(rounded, before.geometry, settings.given_floor, settings.is_level)
        cleanup = replace(cleanup, motion=rounded, comparison=Comparison(before, flaws))
    if not (harms := cleanup.comparison.harms):
        return cleanup
    other = guarded()
    return min(replace(other, left_out=other.left_out or harms), cleanup, key=flaws_left)


def flaws_left(cleanup: Cleanup) -> tuple[bool, float]:
    """Whether a joint pops, and the sum of the worst slide, hover and penetration that can be seen."""
    comparison, after = cleanup.comparison, cleanup.comparison.after
    heights = max(after.hover, VISIBLE_HOVER) + max(after.penetration, VISIBLE_HOVER)
    return comparison.pop.size > comparison.pop_limit, max(after.slide, VISIBLE_SLIDE) + heights


def with_pops_rounded(before: Motion, motion: Motion, legs: Sequence[Limb], leeway: float = 1) -> Motion:
    """Low-passes the frames in which a joint pops by `leeway` times the limit. That costs little slide."""
    frames, old = np.arange(len(motion)), forward_kinematics(before).heads
    limit = leeway * pop_limit_at(motion.rate) * limb_length(before, legs) / HUMAN_LEG
    for _ in range(MAX_ROUNDINGS):
        if not (
            pops := pops_of(old, forward_kinematics(motion).heads, motion.rate).max(axis=1) > limit
        ).any():
            break
        earlier, later = (motion[np.clip(frames + step, 0, frames[-1])] for step in (-1, 1))
        shares = signals.envelope(pops / 2, 1) * (frames % frames[-1] > 0)  # A cycle's ends must still meet.
        motion = blend(motion, blend(earlier, later, np.full(len(frames), 0.5)), shares)
    return motion
