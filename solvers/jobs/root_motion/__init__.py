"""Root motion: extracts a body's smoothed path, and moves it between the hips, a root bone and the object."""

from .bones import RootBones, find_root_bones, reparented
from .extraction import (
    MAX_SHEAR,
    Bearer,
    TravellingFigure,
    bears_travel,
    distance_of,
    extract,
    into_hips,
    shown_body,
    travel_of,
    with_travel,
    without_travel,
)
from .path import Height, PathSettings

__all__ = [
    "MAX_SHEAR",
    "Bearer",
    "Height",
    "PathSettings",
    "RootBones",
    "TravellingFigure",
    "bears_travel",
    "distance_of",
    "extract",
    "find_root_bones",
    "into_hips",
    "reparented",
    "shown_body",
    "travel_of",
    "with_travel",
    "without_travel",
]
