"""Where and when a body touches what bears it, and how well a motion keeps to that."""

from .curves import SOLE, ContactPoint, Contacts

__all__ = ["SOLE", "ContactPoint", "Contacts"]
