"""Denoise's settings and their defaults."""

from dataclasses import dataclass

import numpy as np

from ...maths import signals
from ...maths.vectors import Floats

FADE_SECONDS = 0.1
FASTEST_MOTION = 15.0  # Hz. A tremor or a snappy key reaches this, and nothing meant reaches twice as far.


@dataclass(frozen=True)
class DenoiseSettings:
    """Options of Denoise. Only the poses in `span` and the named `bones` change; None means all.

    A `strength` under 1 applies that share of the correction. One over 1 multiplies the estimated
    noise. With `placement`, the path of the armature as a whole is denoised too.
    """

    strength: float = 1.0
    span: range | None = None
    bones: frozenset[str] | None = None
    placement: bool = True

    def prior(self, rate: float) -> float:
        """The share of the top octave that is taken for noise without further evidence, from 0 to 1."""
        return float(np.clip(max(rate / 4 / FASTEST_MOTION - 1, self.strength - 1), 0, 1))

    def shares(self, frames: int, rate: float) -> Floats:
        """(frames,): how much of the smoothing each pose gets. It eases in and out inside the span."""
        span = self.span if self.span is not None else range(frames)
        indices, fade = np.arange(float(frames)), min(FADE_SECONDS * rate, len(span) / 4) + 1
        shares = np.full(frames, min(self.strength, 1.0))
        if span.start > 0:
            shares *= signals.ease(indices - span.start, -1, fade)
        if span.stop < frames:
            shares *= signals.ease(span.stop - indices, 0, fade + 1)
        return shares
