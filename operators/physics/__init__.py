"""Check Physics, Fix Flight and Export Forces."""

from ...scene.jobs.physics import stored
from . import check, export, fix, overlay, panels

MODULES = (check, fix, export, panels)
HOOKS = (stored.RECORDS, check.RECORDS, check.HANDLERS, overlay.OVERLAY)
