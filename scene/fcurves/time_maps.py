"""Time warps from a clip's old frames to new ones, and their application to F-curves and markers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import Action, FCurve

from ...solvers.maths.vectors import Floats
from .curves import clear_curve, get_choices, get_points, set_keys, set_points
from .cycles import is_repeating, make_repeat
from .frames import frame_step

SAME_FRAME = 1e-3
TOLERANCE = 1e-4  # Of a curve's range of values.


@dataclass(frozen=True, eq=False)
class TimeMap:
    """A time warp: each of the `new` frames shows the old frame at the same index in `shown`.

    With `cuts`, everything outside that range is dropped. With `repeats`, the range is a cycle.
    """

    shown: Floats
    new: Floats
    cuts: bool = False
    repeats: bool = False

    @property
    def is_identity(self) -> bool:
        return not self.cuts and bool(np.abs(self.new - self.shown).max() < SAME_FRAME)

    def moved(self, frames: Floats) -> Floats:
        """Maps old frames to new ones, extrapolating linearly past either end."""
        before, after = np.minimum(frames - self.shown[0], 0), np.maximum(frames - self.shown[-1], 0)
        slopes = np.diff(self.new)[[0, -1]] / np.diff(self.shown)[[0, -1]]
        return np.asarray(np.interp(frames, self.shown, self.new) + before * slopes[0] + after * slopes[1])

    def store(self, record: Any) -> None:
        """Saves the map in an `ActionRecord`, as the affine map with the same end points."""
        record.time_scale = scale = np.ptp(self.new) / np.ptp(self.shown)
        record.time_shift, record.key_step = self.new[0] - scale * self.shown[0], frame_step(self.new)


def move_keys(curve: FCurve, time_map: TimeMap, frames: Floats | None = None) -> None:
    """Moves a curve's keys and handles to their mapped frames, or to `frames` if given."""
    moved = time_map.moved(get_points(curve)[:, 0].astype(float))
    for attribute in ("handle_left", "handle_right", "co"):
        points = get_points(curve, attribute).astype(float)
        points[:, 0] = time_map.moved(points[:, 0]) + (0 if frames is None else frames - moved)
        set_points(curve, attribute, points)


def retime_curves(curves: Iterable[FCurve], time_map: TimeMap) -> None:
    """Retimes curves by moving their keys, and resamples those whose values that would change."""
    first, last = time_map.new[0] - SAME_FRAME, time_map.new[-1] + SAME_FRAME
    for curve in curves:
        if curve.is_empty:
            continue
        wanted, repeats = values_of(curve, time_map.shown), time_map.repeats and is_repeating(curve)
        move_keys(curve, time_map)
        curve.update()
        if time_map.cuts and curve.keyframe_points and (curve.range()[0] < first or curve.range()[1] > last):
            rekey(curve, time_map.new, wanted, repeats)
        elif np.abs(values_of(curve, time_map.new) - wanted).max() > TOLERANCE * np.ptp(wanted) + 1e-6:
            _rekey_within(curve, time_map, wanted, repeats)


def retime_markers(action: Action, time_map: TimeMap) -> None:
    """Retimes an action's pose markers and its Manual Frame Range."""
    shown = time_map.shown
    for marker in list(action.pose_markers):
        if time_map.cuts and not shown[0] - SAME_FRAME < marker.frame < shown[-1] + SAME_FRAME:
            action.pose_markers.remove(marker)
        else:
            marker.frame = round(time_map.moved(np.array([marker.frame], float))[0])
    action.use_frame_range &= not time_map.cuts
    if action.use_frame_range:
        action.frame_range = time_map.moved(np.array(action.frame_range)).tolist()


def values_of(curve: FCurve, frames: Floats) -> Floats:
    """Evaluates a curve: (frames,). A stepped key applies from its own frame, despite rounding."""
    frames = frames + SAME_FRAME * is_stepped(curve)
    return np.fromiter(map(curve.evaluate, frames.tolist()), float, len(frames))


def is_stepped(curve: FCurve) -> bool:
    return bool(curve.keyframe_points) and not get_choices(curve, "interpolation").any()


def rekey(curve: FCurve, frames: Floats, values: Floats, repeats: bool) -> None:
    """Replaces its keys and modifiers. Frames in the middle of a hold get no key."""
    interpolation, changes = "CONSTANT" if is_stepped(curve) else "LINEAR", np.diff(values) != 0
    keyed = np.append(True, changes) | np.append(changes & (interpolation == "LINEAR"), changes.any())
    clear_curve(curve, repeats)
    set_keys(curve, frames[keyed], values[keyed], interpolation)
    if repeats:
        make_repeat(curve, goes_on=False)


def _rekey_within(curve: FCurve, time_map: TimeMap, values: Floats, repeats: bool) -> None:
    """`rekey`, but its keys before and after the new frames stay."""
    keys, new = get_points(curve).astype(float), time_map.new
    before, after = keys[keys[:, 0] < new[0] - 0.01], keys[keys[:, 0] > new[-1] + 0.01]
    every = np.concatenate([before, np.column_stack([new, values]), after])
    rekey(curve, every[:, 0], every[:, 1], repeats)
