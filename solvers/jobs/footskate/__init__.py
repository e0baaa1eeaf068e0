"""Clean Feet and footprints. docs/clean-feet.md has the method."""

from ...contacts.lock.clip import Cleanup, clean_feet
from ...contacts.lock.settings import Floor, Settings, Trust
from .analysis import ClipAnalysis, clean_clip, find_contacts, recognise, resolve_settings

__all__ = [
    "Cleanup",
    "ClipAnalysis",
    "Floor",
    "Settings",
    "Trust",
    "clean_clip",
    "clean_feet",
    "find_contacts",
    "recognise",
    "resolve_settings",
]
