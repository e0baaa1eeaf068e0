"""Reduces curves to few Bézier keys within a world-space tolerance. docs/reduce-keys.md has the method."""

from .feedback import reduce_controls
from .probes import Probes, Settings, body_probes, foot_probes
from .reduce import Reduction, reduce_skeleton
from .rig import Channel, ChannelRig
from .splines import Keys

__all__ = [
    "Channel",
    "ChannelRig",
    "Keys",
    "Probes",
    "Reduction",
    "Settings",
    "body_probes",
    "foot_probes",
    "reduce_controls",
    "reduce_skeleton",
]
