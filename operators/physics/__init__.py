"""Check Physics, Fix Flight and Export Forces."""

from ...scene.jobs.physics import stored
from . import check, export, findings, fix, overlay, panels

CLASSES = (*check.CLASSES, *fix.CLASSES, *export.CLASSES, *panels.CLASSES)
HOOKS = (stored.RECORDS, findings.RECORDS, findings.HANDLERS, overlay.OVERLAY)
