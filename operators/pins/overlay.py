"""Draws each pin in the viewport: a cross, longer along the axes on which its bone may slide."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...scene.context import current_scene
from ...scene.jobs.pins.editing import pinned_to
from ...scene.jobs.pins.stored import pin_position, pins_record
from ...scene.rig.armature import pose_bones
from ...solvers.maths.vectors import Floats, unit
from ..framework.drawing import Overlay, draw_lines, line_batch

HOLDING, WAITING = (1.0, 0.75, 0.1, 1.0), (1.0, 0.75, 0.1, 0.35)
HELD_ARM, FREE_ARM = 0.03, 0.25  # Shares of the armature's size.


def pin_lines(obj: Object, pin: Any, holds: bool) -> Floats:
    """The line ends (2 * lines, 3) of a pin's cross and, while it `holds`, of its bone's position error."""
    position, size = np.array(pin_position(pin)), max(obj.dimensions[:])
    axes = unit(np.array(pin.target.matrix_world)[:3, :3].T) if pin.target else np.eye(3)
    arms = axes * np.where(pin.axes, HELD_ARM, FREE_ARM)[:, None] * size
    lines = [(position - arm, position + arm) for arm in arms] if any(pin.axes) else []
    if holds and (bone := pose_bones(obj).get(pin.bone)):
        point = np.array(obj.matrix_world @ bone.head.lerp(bone.tail, pin.head_tail))
        held = axes[list(pin.axes)]
        lines.append((point, point + held @ (position - point) @ held))
    return np.reshape(lines, (-1, 3))


def _draw() -> None:
    active = bpy.context.object
    obj = pinned_to(active) if active and active.type != "ARMATURE" else active
    if obj is None or obj.mode == "EDIT":
        return
    for pin in pins_record(obj).pins:
        if pin.use and (pin.target or not pin.has_target):
            holds = pin.frame_start <= current_scene().frame_current <= pin.frame_end
            ends = pin_lines(obj, pin, holds)
            draw_lines(line_batch(ends, np.tile(HOLDING if holds else WAITING, (len(ends), 1))), width=2)


OVERLAY = Overlay(_draw)
