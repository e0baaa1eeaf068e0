"""The unit of a marker file: what it says, checked against the size of the body in it."""

import math
from pathlib import Path

UNITS = {"mm": 0.001, "cm": 0.01, "dm": 0.1, "m": 1.0, "in": 0.0254, "ft": 0.3048}
UNIT_NAMES = {metres: name for name, metres in UNITS.items()}
SPELLINGS = {"inch": "in", "inches": "in", "foot": "ft", "feet": "ft"} | {
    f"{prefix}{metre}": unit
    for prefix, unit in (("milli", "mm"), ("centi", "cm"), ("deci", "dm"), ("", "m"))
    for metre in ("meter", "meters", "metre", "metres")
}
GUESSES = ("mm", "cm", "m")  # Size cannot tell inches from centimetres.

# In metres, from end to end of the markers.
USUAL_SIZE = 1.2
LIKELY_SIZES = (0.3, 6.0)
POSSIBLE_SIZES = (0.02, 50.0)  # A hand or a crowd is unlikely here, but is no reason to overrule the file.


def choose_units(path: Path, stated: str, size: float) -> tuple[str, list[str]]:
    """Chooses a key of UNITS, with warnings. `size` is the body's in file units, or zero if unknown."""
    word = stated.lower().strip("()[]. ")
    units = SPELLINGS.get(word, word)
    guess = min(GUESSES, key=lambda name: abs(math.log(UNITS[name] * size / USUAL_SIZE))) if size else "mm"
    if units not in UNITS:
        claim = f'has the unknown unit "{stated[:20]}"' if stated else "does not state its units"
        return guess, [f'"{path.name}" {claim}, so {guess} was taken: set Units if that is wrong']
    metres = size * UNITS[units]
    if not size or guess == units or LIKELY_SIZES[0] <= metres <= LIKELY_SIZES[1]:
        return units, []
    claim = f'"{path.name}" says {units}, which makes the body {metres:.3g} m long'
    if POSSIBLE_SIZES[0] <= metres <= POSSIBLE_SIZES[1]:
        return units, [f"{claim}: set Units to {guess} if that is wrong"]
    return guess, [f"{claim}, so {guess} was taken: set Units if that is wrong"]
