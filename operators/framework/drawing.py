"""Coloured lines over the viewport."""

from typing import Any

import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from ...solvers.maths.vectors import Floats

SHADER: Any = "POLYLINE_SMOOTH_COLOR"


def line_batch(ends: Floats, colours: Floats) -> Any:
    """`ends` (2 * lines, 3) are in the world, and `colours` (2 * lines, 4). With no lines, it is None."""
    vertices: dict[str, Any] = {
        "pos": ends.astype(np.float32, order="C"),
        "color": colours.astype(np.float32, order="C"),
    }
    return batch_for_shader(gpu.shader.from_builtin(SHADER), "LINES", vertices) if len(ends) else None


def draw_lines(batch: Any, width: float) -> None:
    if batch:
        shader = gpu.shader.from_builtin(SHADER)
        gpu.state.blend_set("ALPHA")
        shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
        shader.uniform_float("lineWidth", width)
        batch.draw(shader)
        gpu.state.blend_set("NONE")
