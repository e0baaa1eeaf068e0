"""Puts one humanoid's motion on another, and locks its contacts there. docs/retarget.md has the method."""

from .clip import Retargeted, retarget
from .target import TargetCharacter, target_character

__all__ = ["Retargeted", "TargetCharacter", "retarget", "target_character"]
