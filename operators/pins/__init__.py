"""Pins, their list and their solve."""

from ...scene.jobs.pins import stored
from . import edits, overlay, panels, solve

MODULES = (edits, solve, panels)
HOOKS = (stored.RECORDS, overlay.OVERLAY)
