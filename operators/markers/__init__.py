"""Import Markers and Solve Markers, with the means to assign, edit and review."""

from . import edits, importing, overlay, panels, sets, solve

CLASSES = (*importing.CLASSES, *sets.CLASSES, *edits.CLASSES, *solve.CLASSES, *panels.CLASSES)
HOOKS = (importing, overlay)
