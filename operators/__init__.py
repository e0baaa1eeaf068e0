"""What the user sees and scripts call: operators, panels and overlays, a module or folder to a job."""

import bpy

from ..scene import stored
from . import export, inspection, legs, sidebar, view_state
from .feet import clean, contacts, overlay, panels

# Panels appear in this order, which is the order of the work.
_CLASSES = (
    *sidebar.CLASSES,
    *legs.CLASSES,
    *clean.CLASSES,
    *contacts.CLASSES,
    *panels.CLASSES,
    *export.CLASSES,
)
_HOOKS = (stored, view_state, inspection, overlay, export)


def register() -> None:
    for module in _HOOKS:
        module.register()
    for cls in _CLASSES:
        bpy.utils.register_class(cls)


def unregister() -> None:
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)
    for module in reversed(_HOOKS):
        module.unregister()
