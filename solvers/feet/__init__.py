"""Foot-skate cleanup, after Kovar, Schreiner and Gleicher (2002). docs/clean-feet.md has the method."""

from ..contacts.detect import DetectSettings, detect_contacts
from .clean import Cleanup, clean_feet
from .settings import Floor, Settings, Trust

__all__ = ["Cleanup", "DetectSettings", "Floor", "Settings", "Trust", "clean_feet", "detect_contacts"]
