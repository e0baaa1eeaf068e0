"""Puts one quadruped's motion on another, and locks its contacts there. docs/quadrupeds.md has the method."""

from .clip import retarget_quadruped
from .target import QuadrupedTarget, quadruped_target

__all__ = ["QuadrupedTarget", "quadruped_target", "retarget_quadruped"]
