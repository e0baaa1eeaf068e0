"""Puts one humanoid's motion on another, and locks its contacts there. docs/retarget.md has the method."""

from .clip import Retargeted, retarget
from .quadruped import QuadrupedTarget, quadruped_target, retarget_quadruped
from .target import TargetCharacter, target_character

__all__ = [
    "QuadrupedTarget",
    "Retargeted",
    "TargetCharacter",
    "quadruped_target",
    "retarget",
    "retarget_quadruped",
    "target_character",
]
