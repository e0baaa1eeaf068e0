"""Estimates the scale from a character's unit to the scene's, from its leg length."""

from math import isclose, log
from typing import NamedTuple

from .limb import HUMAN_LEG

# In metres, the commonest first. CMU's skeletons are in inches divided by 0.45.
METRIC = {"metres": 1.0, "centimetres": 0.01, "millimetres": 0.001, "decimetres": 0.1}
UNITS = METRIC | {"inches": 0.0254, "CMU units": 0.0254 / 0.45}
# Metres from hip to ankle: from a rat to a giant of 10 m; from a toddler to the tallest person; of adults.
PLAUSIBLE_LEGS, HUMAN_LEGS, GROWN_LEGS = (0.03, 5.0), (0.3, 1.25), (0.6, 1.1)
MIN_CONVERTED_LEG = 0.2  # A number that would give less is more likely in a larger unit.
SAME_SIZE = 1e-5


class Sizing(NamedTuple):
    """A scale `factor` that gives legs of `leg` metres, and the `unit` inferred for the character."""

    factor: float
    leg: float
    unit: str | None = None

    @property
    def performer_leg(self) -> float:
        """The performer's leg length in metres. A giant or a doll is taken to play an adult's motion."""
        return self.leg if HUMAN_LEGS[0] <= self.leg <= HUMAN_LEGS[1] else HUMAN_LEG


def real_size(
    leg: float, object_scale: float, scene_unit: float, stated: float = 0, is_biped: bool = True
) -> Sizing:
    """The scale that gives a `leg` its `stated` length or, if that is 0, a plausible one.

    Both lengths are in world units, each of `scene_unit` metres.
    """
    metres, in_bones = leg * scene_unit, leg / object_scale
    wanted, unit = stated * scene_unit or metres, None
    if not stated and not PLAUSIBLE_LEGS[0] <= metres <= PLAUSIBLE_LEGS[1]:
        # The bones' own numbers come from the file. An importer or the user may have scaled the object since.
        numbers = in_bones, leg
        wanted, unit = (is_biped and _as_adult(*numbers)) or _as_metric(*numbers) or (HUMAN_LEG, None)
    elif not stated and is_biped and metres < MIN_CONVERTED_LEG and isclose(object_scale, 0.01, rel_tol=1e-3):
        # FBX files claim centimetres by default, whatever their numbers are in.
        wanted, unit = _as_adult(in_bones) or (metres, None)
    return Sizing(wanted / metres if abs(wanted / metres - 1) > SAME_SIZE else 1, wanted, unit)


def _as_adult(*numbers: float) -> tuple[float, str] | None:
    """The metres and the unit of the first of these lengths that is an adult's leg in any unit."""
    for number in numbers:
        unit = min(UNITS, key=lambda name: abs(log(number * UNITS[name] / HUMAN_LEG)))
        if GROWN_LEGS[0] <= number * UNITS[unit] <= GROWN_LEGS[1]:
            return number * UNITS[unit], unit
    return None


def _as_metric(*numbers: float) -> tuple[float, str] | None:
    """Metres and unit for a child, an animal or a giant: the commonest metric unit with a plausible leg."""
    readings = ((number * size, unit) for number in numbers for unit, size in METRIC.items())
    return next((it for it in readings if MIN_CONVERTED_LEG <= it[0] <= PLAUSIBLE_LEGS[1]), None)
