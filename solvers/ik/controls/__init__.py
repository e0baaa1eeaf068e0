"""Poses a control rig's controls so that its body takes a given pose. docs/retarget.md has the method."""

from .posing import pose_controls
from .rig import ControlRig, CopyConstraint, IkLimb, Linkage, Mechanism, Shrinkage

__all__ = ["ControlRig", "CopyConstraint", "IkLimb", "Linkage", "Mechanism", "Shrinkage", "pose_controls"]
