"""Pins, their list and their solve."""

from ...scene.jobs.pins import stored
from . import edits, overlay, panels, solve

CLASSES = (*edits.CLASSES, *solve.CLASSES, *panels.CLASSES)
HOOKS = (stored.RECORDS, overlay.OVERLAY)
