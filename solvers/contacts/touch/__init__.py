"""Touches: contacts between a humanoid's surfaces, and with what is around it. docs/touches.md has the method."""

from .editing import Edit, preserve_touches
from .keep import MissedTouch, Pairing, Partner, Touched, keep_touches
from .surface import SkinnedClip
from .touches import Strengths, mirrored_touch, possible_touches

__all__ = [
    "Edit",
    "MissedTouch",
    "Pairing",
    "Partner",
    "SkinnedClip",
    "Strengths",
    "Touched",
    "keep_touches",
    "mirrored_touch",
    "possible_touches",
    "preserve_touches",
]
