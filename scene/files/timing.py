"""Moves the keys that an importer has made to their true times in the scene."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Action, Object

from ...solvers.animation.capture_rate import ON_A_FRAME, key_rate
from ...solvers.maths.vectors import Floats
from ..context import scene_fps
from ..fcurves.curves import every_curve, get_points, is_linear, key_range, set_points, tracks_and_strips
from ..stored import record_of


class FileClock(NamedTuple):
    """How an importer timed its keys: time zero on frame `origin`, and `fps` frames a second, if known.

    `stated` is the rate in the file's header.
    """

    origin: int
    fps: float | None
    stated: float | None
    keys_every_frame: bool = False


def actions_by_take(actions: Sequence[Action]) -> dict[str, list[Action]]:
    takes: dict[str, list[Action]] = {}
    for action in actions:
        takes.setdefault(record_of(action).take, []).append(action)
    return takes


def rate_of(actions: Sequence[Action], clock: FileClock, usual: float | None = None) -> float | None:
    """The actions' key rate in Hz: the `usual` or stated one, unless keys lie between its frames."""
    if clock.keys_every_frame or not clock.fps:
        return clock.stated
    curves = [curve for action in actions for curve in every_curve(action)]
    return key_rate([get_points(it)[:, 0].astype(float) / clock.fps for it in curves], usual or clock.stated)


def put_in_time(
    actions: Sequence[Action],
    objects: Sequence[Object],
    clock: FileClock,
    usual: float | None,
    true_time: bool,
) -> None:
    """States each action's rate, and plays it at the true speed, or else at one pose to a frame."""
    if not clock.fps:
        return
    for together in actions_by_take(actions).values():
        rate = rate_of(together, clock, usual) or scene_fps()
        step = scene_fps() / rate if true_time else 1
        step = 1 if abs(step - 1) < 1e-6 else step
        for action in together:
            _move_keys(action, clock.origin, rate / clock.fps, step)
            record_of(action).capture_rate, record_of(action).key_step = rate, step
    owners: list[Any] = [*objects, *(getattr(obj.data, "shape_keys", None) for obj in objects)]
    for owner in filter(None, owners):
        for _, strip in tracks_and_strips(owner):
            strip.action_frame_start, strip.action_frame_end = key_range(strip.action)


def _move_keys(action: Action, origin: int, poses_to_a_frame: float, step: float) -> None:
    """Rescales key times, and snaps those very near a sample so that all curves share the same frames."""

    def sample_times(points: Floats) -> Floats:
        return np.asarray((points[:, 0].astype(float) - origin) * poses_to_a_frame)

    for curve in every_curve(action):
        keys = get_points(curve)
        exact, nearest = sample_times(keys), np.rint(sample_times(keys))
        is_alone = np.diff(exact, prepend=-np.inf, append=np.inf) > 2 * ON_A_FRAME
        snaps = (nearest - exact) * (is_alone[1:] & is_alone[:-1] & (np.abs(nearest - exact) < ON_A_FRAME))
        for attribute in ("co",) if is_linear(curve) else ("handle_left", "handle_right", "co"):
            points = keys if attribute == "co" else get_points(curve, attribute)
            points[:, 0] = origin + step * (sample_times(points) + snaps)
            set_points(curve, attribute, points)
    action.update_tag()
