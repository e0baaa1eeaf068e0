"""From optical markers to a calibrated, moving skeleton. docs/markers.md gives the method."""

from .catalogue import built_in_sets, segment_sites
from .layout import match_marker_set
from .rig import motion_on, new_rig
from .solve import solve_take
from .take import Take

__all__ = ["Take", "built_in_sets", "match_marker_set", "motion_on", "new_rig", "segment_sites", "solve_take"]
