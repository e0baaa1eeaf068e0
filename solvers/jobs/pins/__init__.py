"""Pins as spacetime constraints: the least and smoothest change that meets them all. See docs/pins.md."""

from .limit_model import LimitModel, build_of
from .pin import Miss, Pin, Settings
from .solve import Pinned, meet_pins, meet_pins_in_cycle, misses_of

__all__ = [
    "LimitModel",
    "Miss",
    "Pin",
    "Pinned",
    "Settings",
    "build_of",
    "meet_pins",
    "meet_pins_in_cycle",
    "misses_of",
]
