"""Handlers and menu entries. Like `Records` and `Overlay`, each has `register` and `unregister`."""

from collections.abc import Callable
from typing import Any

import bpy
from bpy.app.handlers import persistent
from bpy.types import Action, Depsgraph, DepsgraphUpdate, Scene


class EditHandlers:
    """Tells a cache that it is out of date.

    `on_edit` is called after each change, and `on_reset` after loading, undo, redo and unregistering.
    """

    def __init__(self, on_edit: Callable[[Scene, Depsgraph], None], on_reset: Callable[..., None]) -> None:
        handlers = bpy.app.handlers
        resets = (handlers.load_post, handlers.undo_post, handlers.redo_post)
        self._on_reset = on_reset
        self._hooks: list[tuple[Any, Any]] = [(handlers.depsgraph_update_post, on_edit)]
        self._hooks += [(event, on_reset) for event in resets]

    def register(self) -> None:
        for event, handler in self._hooks:
            event.append(persistent(handler))

    def unregister(self) -> None:
        for event, handler in self._hooks:
            event.remove(handler)
        self._on_reset()


def changes_motion(update: DepsgraphUpdate) -> bool:
    return isinstance(update.id, Action) or update.is_updated_transform


class MenuEntry:
    def __init__(self, menu: Any, operator: str, text: str) -> None:
        def draw(shown: Any, _context: object) -> None:
            shown.layout.operator(operator, text=text)

        self._menu, self._draw = menu, draw

    def register(self) -> None:
        self._menu.append(self._draw)

    def unregister(self) -> None:
        self._menu.remove(self._draw)
