"""Curves that repeat past their ends."""

from itertools import compress
from typing import Any

import numpy as np
from bpy.types import FCurve

from ..solvers.vectors import Floats
from .channels import is_transform
from .curves import Curves, plays


def repeats(curves: Curves, frames: Floats) -> bool:
    """Whether the pose at `frames` is one cycle of many, as after Make Loop."""
    moving = [c for c in curves if is_transform(c) and plays(c) and len(c.keyframe_points) > 1]
    ranges = np.reshape([curve.range()[:] for curve in moving], (-1, 2))
    whole = list(compress(moving, np.abs(ranges - frames[[0, -1]]).max(axis=1) < 0.01))
    return 2 * sum(_cycles(curve) is not None for curve in whole) > len(whole)


def make_repeat(curve: FCurve, goes_on: bool) -> None:
    """One that `goes_on` starts each cycle where the last one ended."""
    cycles: Any = _cycles(curve) or (None if curve.modifiers else curve.modifiers.new("CYCLES"))
    if cycles and goes_on:
        cycles.mode_before = cycles.mode_after = "REPEAT_OFFSET"


def _cycles(curve: FCurve) -> Any:
    return next((it for it in curve.modifiers if it.type == "CYCLES" and not it.mute), None)
