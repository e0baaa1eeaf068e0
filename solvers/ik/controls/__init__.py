"""Poses a control rig's controls so that its body takes a given pose. docs/control-rigs.md has the method."""

from .body import deforming_body
from .choosing import candidates, find_drives, moving_any, rests_bent
from .fitting import fit_controls
from .goals import Transforms
from .misses import Miss, find_misses
from .model import RigModel
from .posing import pose_controls
from .probing import probe
from .rig import ConstraintKind, ControlRig, CopyConstraint, IkLimb, MatchedRig, Mechanism, Shrinkage
from .wiring import Blend, Channels, Evaluated, Node, Rank, Reach, Wiring, upstream

__all__ = [
    "Blend",
    "Channels",
    "ConstraintKind",
    "ControlRig",
    "CopyConstraint",
    "Evaluated",
    "IkLimb",
    "MatchedRig",
    "Mechanism",
    "Miss",
    "Node",
    "Rank",
    "Reach",
    "RigModel",
    "Shrinkage",
    "Transforms",
    "Wiring",
    "candidates",
    "deforming_body",
    "find_drives",
    "find_misses",
    "fit_controls",
    "moving_any",
    "pose_controls",
    "probe",
    "rests_bent",
    "upstream",
]
