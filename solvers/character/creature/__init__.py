"""Detects the legs of a non-human body, whatever their number, shape and names."""

from .people import is_biped, is_person
from .standing import standing_legs

__all__ = ["is_biped", "is_person", "standing_legs"]
