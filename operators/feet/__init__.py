"""Clean Feet: its operators, panels and overlay. The footprints' panel comes later in the sidebar."""

from . import clean, contacts, overlay, panels, points

MODULES = (clean, contacts, points, panels)
HOOKS = (overlay.OVERLAY,)
