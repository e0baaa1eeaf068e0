"""Poses a control rig's controls so that its body takes a given pose. docs/retarget.md has the method."""

from .posing import pose_controls
from .rig import ConstraintKind, ControlRig, CopyConstraint, IkLimb, Mechanism, Shrinkage

__all__ = [
    "ConstraintKind",
    "ControlRig",
    "CopyConstraint",
    "IkLimb",
    "Mechanism",
    "Shrinkage",
    "pose_controls",
]
