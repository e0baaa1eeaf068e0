"""Touches: contacts of a humanoid's skin with itself and its surroundings. docs/touches.md has the method."""

from .editing import Edit, preserve_touches
from .keep import MissedTouch, keep_touches
from .pairing import Pairing, Partner
from .surface import SkinnedClip
from .touches import Strengths, mirrored_touch, possible_touches

__all__ = [
    "Edit",
    "MissedTouch",
    "Pairing",
    "Partner",
    "SkinnedClip",
    "Strengths",
    "keep_touches",
    "mirrored_touch",
    "possible_touches",
    "preserve_touches",
]
