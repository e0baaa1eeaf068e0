"""Foot-skate cleanup, after Kovar, Schreiner and Gleicher (2002). docs/clean-feet.md has the method."""

from .clean import Cleanup, clean_feet
from .settings import Floor, Settings, Trust

__all__ = ["Cleanup", "Floor", "Settings", "Trust", "clean_feet"]
