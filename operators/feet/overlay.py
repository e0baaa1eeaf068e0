"""Draws the footprints in the viewport, and marks those that slide."""

from typing import Any
from weakref import WeakKeyDictionary

import bpy
import gpu
import numpy as np
from bpy.types import SpaceView3D
from gpu_extras.batch import batch_for_shader

from ...scene.contact_curves import has_contacts
from ...scene.context import current_scene
from ...scene.curves import assigned_action
from ...scene.results import action_in_hand
from ...solvers.feet.slide import VISIBLE_SLIDE, Footprint
from ...solvers.vectors import LEVEL, UP, Floats
from .. import inspection
from ..view_state import view_state

HOLDS, SLIDES = (0.25, 0.9, 0.4), (1.0, 0.2, 0.15)
# Half of a sole's outline: how far along from heel to tip, and how far out, in foot lengths.
HALF_SOLE = np.array(
    [(-0.3, 0), (-0.26, 0.11), (-0.1, 0.16), (0.25, 0.15), (0.65, 0.22), (0.95, 0.16), (1.08, 0)]
)
SOLE = np.concatenate([HALF_SOLE, HALF_SOLE[-2::-1] * (1, -1)])

_handles: list[Any] = []
_batches: WeakKeyDictionary[inspection.Inspection, Any] = WeakKeyDictionary()


def footprint_lines(footprint: Footprint) -> Floats:
    """(2 * lines, 3): the ends of the lines of a sole's outline and, if it slides, of its trail."""
    along = (footprint.tip - footprint.heel) * LEVEL
    heel = footprint.heel * LEVEL + UP * footprint.trail[:, 2].min()
    paths = [heel + np.outer(SOLE[:, 0], along) + np.outer(SOLE[:, 1], np.cross(UP, along))]
    if footprint.slide > VISIBLE_SLIDE:
        paths.append(footprint.trail)
    return np.concatenate([np.repeat(path, 2, axis=0)[1:-1] for path in paths])


def _draw() -> None:
    obj, space = bpy.context.object, bpy.context.space_data
    if not (isinstance(space, SpaceView3D) and space.overlay.show_overlays and view_state().show_footprints):
        return
    if not (obj and obj.type == "ARMATURE" and obj.mode != "EDIT" and assigned_action(obj)):
        return
    if not has_contacts(obj, action_in_hand(obj)):
        return
    found = inspection.latest(obj)
    if found is None or found.frames is None:
        return
    shader = gpu.shader.from_builtin("POLYLINE_SMOOTH_COLOR")
    if found not in _batches:
        _batches[found] = _batch(shader, found.footprints, opacity=0.7)
    now = int(np.searchsorted(found.frames, current_scene().frame_float - 0.01))
    underfoot = [footprint for footprint in found.footprints if now in footprint.frames]

    gpu.state.blend_set("ALPHA")
    shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    for batch, width in ((_batches[found], 1.5), (_batch(shader, underfoot, opacity=1), 3.5)):
        if batch:
            shader.uniform_float("lineWidth", width)
            batch.draw(shader)
    gpu.state.blend_set("NONE")


def _batch(shader: Any, footprints: list[Footprint], opacity: float) -> Any:
    if not footprints:
        return None
    lines = [footprint_lines(footprint) for footprint in footprints]
    colours = [(*(SLIDES if footprint.slide > VISIBLE_SLIDE else HOLDS), opacity) for footprint in footprints]
    vertices: dict[str, Any] = {
        "pos": np.concatenate(lines).astype(np.float32, order="C"),
        "color": np.repeat(colours, [len(part) for part in lines], axis=0).astype(np.float32),
    }
    return batch_for_shader(shader, "LINES", vertices)


def register() -> None:
    _handles.append(SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW"))


def unregister() -> None:
    SpaceView3D.draw_handler_remove(_handles.pop(), "WINDOW")
    _batches.clear()
