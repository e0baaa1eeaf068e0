"""Clean Feet and footprints. docs/clean-feet.md has the method."""

from ...contacts.lock.clip import Cleanup, clean_feet
from ...contacts.lock.settings import Floor, Settings, Trust
from .analysis import Case, clean_case, find_contacts, recognise, suited

__all__ = [
    "Case",
    "Cleanup",
    "Floor",
    "Settings",
    "Trust",
    "clean_case",
    "clean_feet",
    "find_contacts",
    "recognise",
    "suited",
]
