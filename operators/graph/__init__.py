"""Motion graphs: the library, Build Graph, and the jobs that make new motion."""

from ...scene.jobs.graph import stored
from . import build, freshness, library_panels, lists, loop, make, make_panels, transitions

MODULES = (lists, build, transitions, make, loop, library_panels, make_panels)
HOOKS = (stored.RECORDS, freshness.HANDLERS, freshness)
