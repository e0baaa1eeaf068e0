"""Reads a clip for Trim and Retime, which need no legs, and plans its retiming."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from bpy.types import Object

from ....solvers.animation import resampling, shots
from ....solvers.animation.inertialization import ends_meet
from ....solvers.animation.resampling import MAX_POSES, MIN_POSES, Timing
from ....solvers.character import Character
from ....solvers.contacts import Contacts
from ....solvers.contacts.soles import MIN_FRAMES
from ....solvers.errors import ClipError, RigError
from ....solvers.maths.vectors import Floats
from ...clip.clips import Clip, read_clip
from ...clip.reading import read_motion
from ...clip.retiming import Retiming, retiming_for
from ...context import scene_fps
from ...fcurves.channels import check_numbers
from ...fcurves.curves import Curves
from ...fcurves.cycles import repeats
from ...fcurves.frames import frame_step, frames_between, sample_frames
from ...fcurves.time_maps import SAME_FRAME
from ...rig.armature import read_skeleton
from ...rig.character import read_rigged


def read_any_clip(obj: Object, rate: float) -> Clip:
    """`read_clip`, or else a clip with no legs, for an armature without them or an action of a few frames."""
    curves = Curves(obj)
    frames = sample_frames(curves)
    check_numbers(curves)
    with suppress(RigError):
        if len(frames) >= MIN_FRAMES and read_rigged(obj)[2].legs:
            return read_clip(obj, rate)
    return bare_clip(obj, frames, rate, rate > 0)


def bare_clip(obj: Object, frames: Floats, rate: float, rate_is_known: bool) -> Clip:
    """A clip with no bones: only the armature's world transform on these frames."""
    played = scene_fps() / frame_step(frames)
    motion = read_motion(obj, read_skeleton(obj).only([]), frames, rate or played)
    return Clip(frames, Character(()), motion, played, rate_is_known)


def plan_trim(obj: Object, clip: Clip, first: float | None, last: float | None) -> Retiming | None:
    """Keeps the frames from `first` to `last`, where they are. None if that is all of them.

    A cycle can be cut from any of its repeats, and is still one if it keeps a whole number of them.
    """
    frames, period, step = clip.frames, len(clip.frames) - 1, frame_step(clip.frames)
    first, last = frames[0] if first is None else first, frames[-1] if last is None else last
    if is_cycle := period > 0 and repeats(Curves(obj), frames):
        before, after = (max(int(np.ceil(it / step)), 0) for it in (frames[0] - first, last - frames[-1]))
        _check_count(before + after, minimum=0)
        earlier = frames[0] - step * np.arange(before, 0, -1)
        frames = np.concatenate([earlier, frames, frames[-1] + step * np.arange(1, after + 1)])
    span = frames_between(frames, first, last)
    kept = frames[span.start : span.stop]
    if np.array_equal(kept, clip.frames):
        return None
    _check_count(len(kept))
    part = bare_clip(obj, kept, clip.motion.rate, True)
    has_cycles = is_cycle and (len(kept) - 1) % period == 0
    timing = Timing(np.arange(float(len(kept))), 1, clip.motion.rate, (slice(0, len(kept)),), False)
    keyed = part.own_keys(obj)
    return replace(retiming_for(obj, part, keyed, timing, kept, has_cycles), cuts=True)


def plan_speed(
    obj: Object, clip: Clip, speed: float, length: int, detected: Contacts | None
) -> Retiming | None:
    """Plays it in `length` frames or, at 0, `speed` times as fast. None if that is how it plays."""
    old, step, rate = clip.frames, frame_step(clip.frames), clip.motion.rate
    _check_count(len(old))
    if length:
        _check_count(steps := round((length - 1) / step), minimum=1)
        speed = (len(old) - 1) / steps
    _check_count((len(old) - 1) / speed + 1 + 1e-6)
    keyed, has_cycles = clip.own_keys(obj), repeats(Curves(obj), old)
    is_cycle = has_cycles or ends_meet(keyed)
    parts = shots(clip.motion, clip.legs) if clip.legs and not is_cycle else [slice(0, len(old))]
    timing = resampling.plan(parts, rate * speed, rate, is_cycle)
    if length:  # A speed that is very nearly 1 would be taken for that.
        exact = (length - 1) / steps  # The keys' spacing gives way, where the length is no multiple of it.
        samples = np.linspace(0, len(old) - 1, steps + 1)
        timing = replace(timing, samples=samples, step=speed, rate=rate * step / exact)
        step = exact
    if timing.step == 1 and abs(step - frame_step(old)) * len(old) < SAME_FRAME:
        return None
    new = old[0] + step * np.arange(len(timing.samples))
    return retiming_for(obj, clip, keyed, timing, new, has_cycles, detected)


def _check_count(poses: float, minimum: float = MIN_POSES) -> None:
    if poses < minimum:
        raise ClipError(f"The clip would have under {MIN_POSES} frames: keep more of it")
    if poses > MAX_POSES:
        raise ClipError(f"The clip would have more than {MAX_POSES:,} frames: ask for fewer")
