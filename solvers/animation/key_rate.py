"""The rate on whose frames a file's keys lie."""

from collections.abc import Sequence

import numpy as np

from ..maths.vectors import Floats

USUAL_RATES = (30.0, 24.0, 25.0, 30 / 1.001, 24 / 1.001, 60.0, 50.0, 48.0, 60 / 1.001, 120.0, 100.0, 240.0)
MIN_RATE = 15.0  # Hz. Keys that are farther apart stand for poses, and not for frames.
ON_A_FRAME = 0.1  # Frames. Some files round their times to milliseconds.
MAX_VOTERS = 60  # curves


def key_rate(times: Sequence[Floats], stated: float | None = None) -> float | None:
    """In Hz, from the seconds (keys,) of each curve, or `stated` if no curve has keys enough to tell.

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
    """How many of the `keys` (keys,) are a whole number of steps from the first, from 0 to 1."""
    places = (keys - keys[0]) / step
    return float(np.mean(np.abs(places - np.rint(places)) < ON_A_FRAME))


def _own_rate(seconds: Floats) -> float:
    """That of the usual gap, made exact over the whole span."""
    gaps = np.diff(seconds)
    return float(np.rint(gaps / max(np.median(gaps), 1e-6)).sum() / max(gaps.sum(), 1e-6))
