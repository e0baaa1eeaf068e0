"""How a cache of what the sidebar shows learns that it is out of date."""

from collections.abc import Callable
from typing import Any

import bpy
from bpy.app.handlers import persistent
from bpy.types import Depsgraph, Scene


class EditHandlers:
    """`on_edit` is called after each change, and `on_reset` after loading, undo and redo."""

    def __init__(self, on_edit: Callable[[Scene, Depsgraph], None], on_reset: Callable[..., None]) -> None:
        handlers = bpy.app.handlers
        resets = (handlers.load_post, handlers.undo_post, handlers.redo_post)
        self._hooks: list[tuple[Any, Any]] = [
            (handlers.depsgraph_update_post, on_edit),
            *((event, on_reset) for event in resets),
        ]

    def add(self) -> None:
        for event, handler in self._hooks:
            event.append(persistent(handler))

    def remove(self) -> None:
        for event, handler in self._hooks:
            event.remove(handler)
