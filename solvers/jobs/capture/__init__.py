"""Repairs a clip from one camera or a depth sensor. docs/repair-capture.md has the method."""

from .ends import Performance, find_performance
from .rate import find_rate
from .repair import Faults, Repair, RepairSettings, check_humanoid, repair_capture

__all__ = [
    "Faults",
    "Performance",
    "Repair",
    "RepairSettings",
    "check_humanoid",
    "find_performance",
    "find_rate",
    "repair_capture",
]
