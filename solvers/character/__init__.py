"""What a rig's bones are: its limbs, pelvis and roles, and how they are found."""

from .model import Character

__all__ = ["Character"]
