"""What to do about a lock's harm where the poses before it are no fallback, as they are a job's own draft."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...animation import blend
from ...maths import signals
from ..comparison import Comparison
from ..metrics import VISIBLE_HOVER, VISIBLE_SLIDE, measure
from .clip import Cleanup
from .settings import LockSettings

MAX_ROUNDINGS = 5


def remedied(cleanup: Cleanup, settings: LockSettings, guarded: Callable[[], Cleanup]) -> Cleanup:
    """Rounds off a lock's pops. If harm is left, takes the `guarded` lock instead, unless that is worse."""
    cleanup = _with_pops_rounded(cleanup, settings)
    if not (harms := cleanup.comparison.harms):
        return cleanup
    other = guarded()
    return min(replace(other, left_out=other.left_out or harms), cleanup, key=flaws_left)


def flaws_left(cleanup: Cleanup) -> tuple[bool, float]:
    """Whether a joint pops, and the sum of the worst slide, hover and penetration that can be seen."""
    comparison, after = cleanup.comparison, cleanup.comparison.after
    heights = max(after.hover, VISIBLE_HOVER) + max(after.penetration, VISIBLE_HOVER)
    return comparison.pop.size > comparison.pop_limit, max(after.slide, VISIBLE_SLIDE) + heights


def _with_pops_rounded(cleanup: Cleanup, settings: LockSettings) -> Cleanup:
    """Low-passes the frames in which a joint pops. That costs less slide than to let a plant go."""
    frames = np.arange(len(cleanup.motion))
    for _ in range(MAX_ROUNDINGS):
        motion, comparison = cleanup.motion, cleanup.comparison
        if not (pops := comparison.pops.max(axis=1) > comparison.pop_limit).any():
            break
        before, after = (motion[np.clip(frames + step, 0, frames[-1])] for step in (-1, 1))
        shares = signals.envelope(pops / 2, 1) * (frames % frames[-1] > 0)  # A cycle's ends must still meet.
        rounded = blend(motion, blend(before, after, np.full(len(frames), 0.5)), shares)
        flaws = measure(rounded, comparison.after.geometry, settings.given_floor, settings.is_level)
        cleanup = replace(cleanup, motion=rounded, comparison=Comparison(comparison.before, flaws))
    return cleanup
