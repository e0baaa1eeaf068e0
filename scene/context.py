"""The current scene's frame rate, frame, units and selection, and helpers for any of Blender's data."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene, ViewLayer
from numpy.typing import NDArray

from ..solvers.errors import SurefootError


def current_scene() -> Scene:
    scene = bpy.context.scene
    assert scene is not None
    return scene


def current_layer() -> ViewLayer:
    layer = bpy.context.view_layer
    assert layer is not None
    return layer


def empty_scene() -> Scene:
    """Discards the open file. Unlike factory settings, this leaves extensions registered."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    return current_scene()


def scene_fps() -> float:
    render = current_scene().render
    return render.fps / render.fps_base


def fps_settings(fps: float) -> dict[str, float]:
    """The render settings for a frame rate. A file's rounded rate, such as 120.005, snaps to 120."""
    whole = max(1, round(fps))
    return {"fps": whole, "fps_base": 1.0 if abs(fps / whole - 1) < 2e-4 else whole / fps}


def set_clock(settings: dict[str, float]) -> None:
    set_attributes(current_scene().render, settings)


def shown_range() -> tuple[int, int]:
    """The first and the last frame of the preview range, or else of the scene."""
    scene = current_scene()
    if scene.use_preview_range:
        return scene.frame_preview_start, scene.frame_preview_end
    return scene.frame_start, scene.frame_end


def go_to(frame: float) -> None:
    current_scene().frame_set(int(frame // 1), subframe=float(frame % 1))


def leave_modes() -> None:
    """Switches to Object Mode, which must be done before another object is made active."""
    if bpy.context.object and bpy.context.object.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")


def chosen_object(chosen: Object | str | None, remedy: str) -> Object | None:
    """Resolves an object, as the sidebar gives it, or its name, as a script does."""
    if isinstance(chosen, str) and chosen and chosen not in bpy.data.objects:
        raise SurefootError(f'There is no object "{chosen}": {remedy}')
    return bpy.data.objects.get(chosen) if isinstance(chosen, str) else chosen


def is_in_scene(obj: Object | None) -> bool:
    """Whether the current scene has it. A deleted object lives on while something references it."""
    return obj is not None and current_scene() in obj.users_scene


def is_evaluated(obj: Object) -> bool:
    """Whether Blender keeps its matrix and geometry up to date. The Outliner's eye does not stop that."""
    if obj not in current_layer().objects.values():
        return False
    return obj.visible_get() or (obj.hide_get() and not obj.hide_viewport)


def with_parents(obj: Object | None) -> list[Object]:
    """The object followed by its ancestors, nearest first."""
    return [obj, *with_parents(obj.parent)] if obj else []


def without_number(name: str) -> str:
    """A data-block's name without the ".001" by which Blender makes it unique."""
    return re.sub(r"\.\d{3}$", "", name)


def select_only(objects: Sequence[Object]) -> None:
    """Selects just these objects, and makes the first one active."""
    layer = current_layer()
    layer.update()
    for obj in layer.objects:
        obj.select_set(obj in objects)
    layer.objects.active = objects[0]


@contextmanager
def kept_selection() -> Iterator[None]:
    layer = current_layer()
    active, selected = layer.objects.active, list(layer.objects.selected)
    try:
        yield
    finally:
        layer.update()
        for obj in layer.objects:
            obj.select_set(obj in selected)
        layer.objects.active = active


def set_attributes(owner: object, values: Mapping[str, object], skip: str = "") -> None:
    """Sets the owner's attributes to these values, in order, except for the one named `skip`."""
    for name, value in values.items():
        if name != skip:
            setattr(owner, name, value)


@contextmanager
def temporarily(owner: object, **values: object) -> Iterator[None]:
    """Sets attributes, and puts the old values back afterwards."""
    before = {name: getattr(owner, name) for name in values}
    try:
        set_attributes(owner, values)
        yield
    finally:
        set_attributes(owner, dict(reversed(before.items())))


def read_array(items: Any, attribute: str, width: int, dtype: type = np.float32) -> NDArray[Any]:
    """Reads a vector attribute of all of a Blender collection's items at once: (items, width)."""
    flat: NDArray[Any] = np.empty(width * len(items), dtype)
    items.foreach_get(attribute, flat)
    return flat.reshape(-1, width)


def scene_unit() -> float:
    """The length of one Blender unit, in metres."""
    units = current_scene().unit_settings
    return 1 if units.system == "NONE" else units.scale_length
