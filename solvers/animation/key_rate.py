"""Infers a file's frame rate from the times of its keys."""

from collections.abc import Sequence

import numpy as np

from ..maths.vectors import Floats

USUAL_RATES = (30.0, 24.0, 25.0, 30 / 1.001, 24 / 1.001, 60.0, 50.0, 48.0, 60 / 1.001, 120.0, 100.0, 240.0)
MIN_RATE = 15.0  # Hz. Keys that are farther apart stand for poses, and not for frames.
ON_A_FRAME = 0.1  # Frames. Some files round their times to milliseconds.
MAX_VOTERS = 60  # curves


def key_rate(times: Sequence[Floats], stated: float | None = None) -> float | None:
    """The frame rate in Hz that fits each curve's key times (keys,) in seconds; `stated` if too few keys.

    The `stated` rate holds unless most curves have keys between its frames.
    """
    voters = [it for it in times if len(it) > 2]
    if not voters:
        return stated
    voters = voters[:: len(voters) // MAX_VOTERS + 1]
    own = float(np.median([_own_rate(it) for it in voters]))
    nearest = min((*USUAL_RATES, round(own)), key=lambda rate: abs(rate - own))
    rates = filter(None, (stated, *((nearest, own) if own >= MIN_RATE else ()), *USUAL_RATES))
    fitting = (
        rate for rate in rates if np.mean([share_on_frames(it, 1 / rate) > 0.9 for it in voters]) > 0.5
    )
    return next(fitting, max(stated or USUAL_RATES[0], min(round(own), USUAL_RATES[-1])))


def share_on_frames(keys: Floats, step: float) -> float:
    """The fraction of the `keys` (keys,) that lie a whole number of steps from the first."""
    frames = (keys - keys[0]) / step
    return float(np.mean(np.abs(frames - np.rint(frames)) < ON_A_FRAME))


def _own_rate(seconds: Floats) -> float:
    """One curve's key rate in Hz: that of its median interval, refined over its whole span."""
    gaps = np.diff(seconds)
    return float(np.rint(gaps / max(np.median(gaps), 1e-6)).sum() / max(gaps.sum(), 1e-6))
