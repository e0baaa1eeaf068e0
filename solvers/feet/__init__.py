"""Foot-skate cleanup, after Kovar, Schreiner and Gleicher (2002). docs/clean-feet.md has the method."""

from .clean import Cleanup, clean_feet
from .detect import detect_contacts
from .settings import DetectSettings, Floor, Settings

__all__ = ["Cleanup", "DetectSettings", "Floor", "Settings", "clean_feet", "detect_contacts"]
