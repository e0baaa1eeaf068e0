"""The frames on which an action is sampled: those of its keys, which need not be whole frames."""

import numpy as np
from bpy.types import FCurve

from ...solvers.animation.capture_rate import share_on_frames
from ...solvers.errors import ClipError
from ...solvers.maths.vectors import Floats
from ..stored import record_of
from .channels import playing_transforms
from .curves import Curves

MAX_SAMPLES = 1_000_000  # Over two hours at 120 Hz.
MAX_STEP = 1.05  # FBX at 29.97 fps arrives with its keys 1.001 frames apart.
MIN_STEP = 0.02  # Blender merges keys that are closer than 0.01 frame.


def sample_frames(curves: Curves) -> Floats:
    """Evenly spaced frames over the action's Manual Frame Range, or from its first pose key to its last.

    They fall on the keys wherever those are regular. Unless the action states its step, they are at most
    about a frame apart.
    """
    action, name = curves.action, curves.action.name
    transforms = playing_transforms(curves)
    if not transforms:
        raise ClipError(
            f'"{name}" has no keys for this armature: assign an action, and a slot, that moves it'
        )
    ranges = np.array([curve.range() for curve in transforms])
    keys = curves.keys_of(_typical(transforms))[:, 0].astype(float)
    if not (np.isfinite(ranges).all() and np.isfinite(keys).all()):
        raise ClipError(f'"{name}" has a key whose frame is not a number: delete that key')

    stated = float(record_of(action).key_step)
    origin, step = (keys[0], stated) if stated and share_on_frames(keys, stated) > 0.6 else _grid(keys)
    ends = action.frame_range[:] if action.use_frame_range else (ranges.min(), ranges.max())
    frames = spaced_frames(name, origin, step, *ends)
    nearest = np.clip(np.rint((keys - frames[0]) / step).astype(int), 0, len(frames) - 1)
    on_grid = np.abs(frames[nearest] - keys) < 0.1 * step
    frames[nearest[on_grid]] = keys[on_grid]
    return frames


def spaced_frames(name: str, origin: float, step: float, start: float, end: float) -> Floats:
    """Frames from about `start` to `end`, whole steps from `origin`, rounded to Blender's float32."""
    first, last = (round((it - origin) / step) for it in (start, end))
    if last - first >= MAX_SAMPLES:
        raise ClipError(f'"{name}" has more than {MAX_SAMPLES:,} frames: split it, or delete its stray keys')
    return (origin + step * np.arange(first, last + 1)).astype(np.float32).astype(float)


def frame_step(frames: Floats) -> float:
    return float((frames[-1] - frames[0]) / (len(frames) - 1)) if len(frames) > 1 else 1.0


def frames_between(frames: Floats, first: float, last: float) -> range:
    """The indices into `frames` from frame `first` to `last`, inclusive."""
    inside = np.flatnonzero((frames > first - 0.01) & (frames < last + 0.01))
    if len(inside) == 0:
        raise ClipError(
            "The frame range holds nothing of the clip: "
            f"put its start before its end, within {frames[0]:g} to {frames[-1]:g}"
        )
    return range(inside[0], inside[-1] + 1)


def _typical(curves: list[FCurve]) -> FCurve:
    """Picks a curve with a typical key count. Downloads often have a few with extra subframe keys."""
    moving = sorted(curves, key=lambda curve: len(curve.keyframe_points))
    moving = [curve for curve in moving if len(curve.keyframe_points) > 2] or moving[-1:]
    middle, (start, end) = moving[len(moving) // 2], moving[len(moving) // 2].range()[:]
    is_recorded = len(middle.keyframe_points) * 1.3 > end - start
    return middle if is_recorded else moving[3 * len(moving) // 4]


def _grid(keys: Floats) -> tuple[float, float]:
    """Fits a regular sampling grid to key times, and returns its origin and step."""
    gaps = np.diff(keys)
    if len(gaps) == 0:
        return float(keys[0]) if len(keys) else 0.0, 1.0
    usual = max(float(np.quantile(gaps, 0.1, method="lower")), MIN_STEP)
    step = float(keys[-1] - keys[0]) / max(np.rint(gaps / usual).sum(), 1)
    if _lie_on_grid(keys - keys[0], step) and not np.allclose(keys, np.rint(keys), rtol=0, atol=0.001):
        return float(keys[0]), step / np.ceil(step / MAX_STEP)
    return 0.0, 1 / max(1, round(1 / max(float(np.median(gaps)), MIN_STEP)))


def _lie_on_grid(keys: Floats, step: float) -> bool:
    """Whether over 95% of the keys are on the grid, which allows for a few added by hand."""
    return bool(np.mean(np.abs(keys - step * np.rint(keys / step)) < 0.02 * min(step, 1)) > 0.95)
