"""Reduces curves to few Bézier keys within a world-space tolerance. docs/reduce-keys.md has the method."""

from .controls import Batches, Measure, reduce_controls
from .probes import Probes, ReductionSettings, body_probes, foot_probes
from .reduce import Reduction, reduce_skeleton
from .rig import Channel, ChannelRig
from .splines import HermiteKeys

__all__ = [
    "Batches",
    "Channel",
    "ChannelRig",
    "HermiteKeys",
    "Measure",
    "Probes",
    "Reduction",
    "ReductionSettings",
    "body_probes",
    "foot_probes",
    "reduce_controls",
    "reduce_skeleton",
]
