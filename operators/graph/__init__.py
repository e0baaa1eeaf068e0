"""Motion graphs: the library, Build Graph, and the jobs that make new motion."""

from ...scene.jobs.graph import stored
from . import (
    build,
    clips,
    freshness,
    library_panels,
    loop,
    make,
    make_panels,
    regenerate,
    tag_ranges,
    transitions,
)

CLASSES = (
    *clips.CLASSES,
    *build.CLASSES,
    *transitions.CLASSES,
    *make.CLASSES,
    *regenerate.CLASSES,
    *tag_ranges.CLASSES,
    *loop.CLASSES,
    *library_panels.CLASSES,
    *make_panels.CLASSES,
)
HOOKS = (stored.RECORDS, freshness.HANDLERS, freshness)
