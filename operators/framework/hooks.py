"""Where Surefoot hooks into Blender besides its classes. Each hook has `register` and `unregister`."""

from collections.abc import Callable
from typing import Any

import bpy
from bpy.app.handlers import persistent
from bpy.types import Depsgraph, Scene, SpaceView3D


class EditHandlers:
    """Tells a cache that it is out of date.

    `on_edit` is called after each change, and `on_reset` after loading, undo, redo and unregistering.
    """

    def __init__(self, on_edit: Callable[[Scene, Depsgraph], None], on_reset: Callable[..., None]) -> None:
        handlers = bpy.app.handlers
        resets = (handlers.load_post, handlers.undo_post, handlers.redo_post)
        self._on_reset = on_reset
        self._hooks: list[tuple[Any, Any]] = [
            (handlers.depsgraph_update_post, on_edit),
            *((event, on_reset) for event in resets),
        ]

    def register(self) -> None:
        for event, handler in self._hooks:
            event.append(persistent(handler))

    def unregister(self) -> None:
        for event, handler in self._hooks:
            event.remove(handler)
        self._on_reset()


class Overlay:
    """Calls `draw` over each viewport whose overlays are on: in the world, or else `in_pixels`."""

    def __init__(self, draw: Callable[[], None], in_pixels: bool = False) -> None:
        self._draw, self._handle = draw, None
        self._kind: Any = "POST_PIXEL" if in_pixels else "POST_VIEW"

    def register(self) -> None:
        self._handle = SpaceView3D.draw_handler_add(self._draw_if_shown, (), "WINDOW", self._kind)

    def unregister(self) -> None:
        SpaceView3D.draw_handler_remove(self._handle, "WINDOW")

    def _draw_if_shown(self) -> None:
        space = bpy.context.space_data
        if isinstance(space, SpaceView3D) and space.overlay.show_overlays:
            self._draw()


class MenuEntry:
    def __init__(self, menu: Any, operator: str, text: str) -> None:
        def draw(shown: Any, _context: object) -> None:
            shown.layout.operator(operator, text=text)

        self._menu, self._draw = menu, draw

    def register(self) -> None:
        self._menu.append(self._draw)

    def unregister(self) -> None:
        self._menu.remove(self._draw)
