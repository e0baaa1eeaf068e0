"""Poses a control rig's controls so that its body takes a given pose. docs/retarget.md has the method."""

from .posing import pose_controls
from .rig import ControlRig, IkLimb, Link, Linkage, Mechanism, Shrinkage

__all__ = ["ControlRig", "IkLimb", "Link", "Linkage", "Mechanism", "Shrinkage", "pose_controls"]
