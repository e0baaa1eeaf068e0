"""Puts one character's motion on another, and keeps its contacts there. docs/retarget.md has the method."""

from .adjustments import Adjustments, pose_from_offsets, pose_offsets
from .clip import Request, Retargeted, retarget, retarget_together
from .copies import size_as_a_copy
from .quadruped import QuadrupedTarget, quadruped_target, retarget_quadruped
from .target import TargetCharacter, target_character

__all__ = [
    "Adjustments",
    "QuadrupedTarget",
    "Request",
    "Retargeted",
    "TargetCharacter",
    "pose_from_offsets",
    "pose_offsets",
    "quadruped_target",
    "retarget",
    "retarget_quadruped",
    "retarget_together",
    "size_as_a_copy",
    "target_character",
]
