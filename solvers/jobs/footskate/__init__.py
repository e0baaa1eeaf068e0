"""Clean Feet and footprints. docs/clean-feet.md has the method."""

from ...contacts.lock.clip import Cleanup
from ...contacts.lock.settings import Floor, LockSettings, Trust
from .analysis import ClipAnalysis, analyse_clip, clean_clip, find_contacts, resolve_settings
from .skinned import with_skin_kept

__all__ = [
    "Cleanup",
    "ClipAnalysis",
    "Floor",
    "LockSettings",
    "Trust",
    "analyse_clip",
    "clean_clip",
    "find_contacts",
    "resolve_settings",
    "with_skin_kept",
]
