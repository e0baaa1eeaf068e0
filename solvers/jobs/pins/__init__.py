"""Pins as spacetime constraints: the least and smoothest change that meets them all. See docs/pins.md."""

from ...character.joint_limits import LimitModel, limit_model_of
from .free_arms import with_free_arms_mended
from .pin import Miss, Pin, PinSettings
from .solve import Pinned, meet_pins, meet_pins_in_cycle, misses_of

__all__ = [
    "LimitModel",
    "Miss",
    "Pin",
    "PinSettings",
    "Pinned",
    "limit_model_of",
    "meet_pins",
    "meet_pins_in_cycle",
    "misses_of",
    "with_free_arms_mended",
]
