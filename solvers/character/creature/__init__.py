"""Finds the legs of a body that is no person's, whatever their number, their shape and their names."""

from .people import is_biped, is_person
from .standing import standing_legs

__all__ = ["is_biped", "is_person", "standing_legs"]
