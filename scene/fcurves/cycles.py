"""Detects, adds and removes the Cycles modifiers of looping F-curves."""

from collections.abc import Iterable
from itertools import compress
from typing import Any

import numpy as np
from bpy.types import FCurve

from ...solvers.maths.vectors import Floats
from .channels import is_transform, moves_object, playing_transforms
from .curves import Curves, channel_of


def repeats(curves: Curves, frames: Floats) -> bool:
    """Whether the pose at `frames` is one cycle of many, as after Make Loop."""
    moving = _moving(curves)
    ranges = np.reshape([curve.range()[:] for curve in moving], (-1, 2))
    whole = list(compress(moving, np.abs(ranges - frames[[0, -1]]).max(axis=1) < 0.01))
    return 2 * sum(map(is_repeating, whole)) > len(whole)


def cycle_of_bones(curves: Curves) -> tuple[float, float] | None:
    """The first and last frame of the cycle that the bones repeat, whatever the object's own keys do."""
    moving = [curve for curve in _moving(curves) if not moves_object(curve)]
    ranges = [curve.range()[:] for curve in moving if _cycles(curve)]
    if 2 * len(ranges) <= len(moving):
        return None
    start, end = max(ranges, key=lambda ends: ends[1] - ends[0])
    return start, end


def within_cycle(curve: FCurve, frames: Floats) -> Floats:
    """Wraps frames into the key range of a cyclic curve. Other curves leave them unchanged."""
    start, end = curve.range()[:]
    if not _cycles(curve) or end <= start:
        return frames
    is_inside = (frames > start - 0.005) & (frames < end + 0.005)
    return np.where(is_inside, frames, start + (frames - start + 0.005) % (end - start) - 0.005)


def make_repeat(curve: FCurve, goes_on: bool) -> None:
    """Adds a Cycles modifier, unless the curve has others. `goes_on` makes it repeat with offset."""
    cycles: Any = _cycles(curve) or (None if curve.modifiers else curve.modifiers.new("CYCLES"))
    if cycles and goes_on:
        cycles.mode_before = cycles.mode_after = "REPEAT_OFFSET"


def repeat_all(curves: Iterable[FCurve], travels: bool = True) -> None:
    """Makes every curve with several keys cyclic. With `travels`, locations repeat with offset."""
    for curve in curves:
        if len(curve.keyframe_points) > 1:
            is_location = is_transform(curve) and curve.data_path.endswith("location")
            make_repeat(curve, goes_on=travels and is_location)


def repeat_new_curves(curves: Curves, source: Curves) -> None:
    """In a looping action, makes cyclic the channels that were static in the `source` and now move."""
    if not any(map(is_repeating, curves)):
        return
    moved = {channel_of(curve) for curve in _moving(source)}
    old = [curve for curve in _moving(curves) if channel_of(curve) in moved]
    new = [curve for curve in _moving(curves) if channel_of(curve) not in moved]
    cycles = [curve.range()[:] for curve in old if is_repeating(curve)]
    if 2 * len(cycles) <= len(old):
        return
    repeat_all(curve for curve in new if not curve.modifiers and curve.range()[:] in cycles)


def stop_repeating(rekeyed: Iterable[FCurve]) -> None:
    """Removes the Cycles modifiers of a cycle that was baked along a whole path, and so no longer loops."""
    for curve in rekeyed:
        if cycles := _cycles(curve):
            curve.modifiers.remove(cycles)


def is_repeating(curve: FCurve | None) -> bool:
    return curve is not None and _cycles(curve) is not None


def _moving(curves: Curves) -> list[FCurve]:
    return [it for it in playing_transforms(curves) if len(it.keyframe_points) > 1]


def _cycles(curve: FCurve) -> Any:
    return next((it for it in curve.modifiers if it.type == "CYCLES" and not it.mute), None)
