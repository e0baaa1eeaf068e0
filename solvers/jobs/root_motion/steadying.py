"""Smooths the sway out of a trajectory, with a bound on the deviation. Widths are in frames."""

import numpy as np

from ...maths import signals
from ...maths.vectors import Floats, length

MAX_ROUNDS, MAX_STRAIN = 12, 1.01  # The most fits, and the accepted ratio of deviation to its bound.
AT_THE_ENDS = 0.25  # The share of the bound that is left on the first and last frame.


def steadied(values: Floats, weights: Floats, width: float, tension: Floats | float = 0) -> Floats:
    """A smoothing spline of (frames, ...). Unlike a blur, it does not cut the corner of a steady turn.

    It comes to rest where it has `tension` (frames - 1,).
    """
    middle = values.mean(axis=0)  # Small numbers keep a stiff fit exact.
    return np.asarray(middle + signals.fit_curve(values - middle, weights, tension, stiffness=width))


def leashed(
    values: Floats, weights: Floats, width: float, leash: Floats | float, tension: Floats | float = 0
) -> Floats:
    """A smoothing spline of (frames, n), reweighted wherever it deviates by more than `leash`.

    The bound is tighter at the ends. A spline overshoots there, and that is where a game joins clips.
    """
    if len(values) < 3 or width == 0:
        return values
    frames = np.arange(len(values))
    inside = signals.ease(np.minimum(frames, frames[::-1]), 0, 2 * width)
    leash = leash * (AT_THE_ENDS + (1 - AT_THE_ENDS) * inside)
    for _ in range(MAX_ROUNDS):
        track = steadied(values, weights, width, tension)
        # A glitch of a frame or two is no reason to leave the path.
        strain = length(signals.smooth(track - values, width / 8)) / leash
        if strain.max() < MAX_STRAIN:
            break
        weights = weights * np.clip(strain, 1, 2) ** 2
    return track
