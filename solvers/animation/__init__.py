"""Skeletons and motions: kinematics, cuts, cycles, resampling, root space and the clip database."""

from .cuts import shots
from .inheritance import Inheritance
from .kinematics import (
    Pose,
    at_rate,
    decompose,
    excerpt,
    forward_kinematics,
    moved,
    only_bones,
    posed,
    rotation_of,
)
from .limb import HUMAN_LEG, Limb, check_limbs, limb_length, rest_joints, rest_length
from .motion import CHANNELS, Motion, blend, concatenate
from .skeleton import Skeleton
from .travel import Travel

__all__ = [
    "CHANNELS",
    "HUMAN_LEG",
    "Inheritance",
    "Limb",
    "Motion",
    "Pose",
    "Skeleton",
    "Travel",
    "at_rate",
    "blend",
    "check_limbs",
    "concatenate",
    "decompose",
    "excerpt",
    "forward_kinematics",
    "limb_length",
    "moved",
    "only_bones",
    "posed",
    "rest_joints",
    "rest_length",
    "rotation_of",
    "shots",
]
