"""Clean Feet: its operators, panels and overlay. The footprints' panel comes later in the sidebar."""

from . import clean, contacts, overlay, panels, points

CLASSES = (*clean.CLASSES, *contacts.CLASSES, *points.CLASSES, *panels.CLASSES)
HOOKS = (overlay.OVERLAY,)
