"""Check Physics, Fix Flight and Export Forces."""

from ...scene.jobs.physics import stored
from . import check, export, fix, overlay, panels

CLASSES = (*check.CLASSES, *fix.CLASSES, *export.CLASSES, *panels.CLASSES)
HOOKS = (stored.RECORDS, check.RECORDS, check.HANDLERS, overlay.OVERLAY)
