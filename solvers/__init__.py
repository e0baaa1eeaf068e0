"""Surefoot's solvers, on numpy and scipy alone. docs/python.md describes the names that this exports.

Everything below is in world space with Z up, in radians and seconds, with frames on the first axis.
"""

from .animation import Motion
from .api import (
    MotionGraph,
    clean_feet,
    denoise,
    detect_contacts,
    joint_positions,
    make_motion,
    measure,
    retarget,
    solve_markers,
)
from .errors import SurefootError

__all__ = [
    "Motion",
    "MotionGraph",
    "SurefootError",
    "clean_feet",
    "denoise",
    "detect_contacts",
    "joint_positions",
    "make_motion",
    "measure",
    "retarget",
    "solve_markers",
]
