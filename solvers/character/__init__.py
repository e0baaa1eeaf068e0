"""A rig's character definition: its limbs, pelvis and bone roles, and their detection."""

from .model import Character

__all__ = ["Character"]
