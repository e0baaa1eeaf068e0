"""Ground contacts: detecting them, locking them, and measuring how well a motion keeps them."""

from .curves import SOLE, ContactPoint, Contacts

__all__ = ["SOLE", "ContactPoint", "Contacts"]
