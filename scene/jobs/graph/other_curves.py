"""Copies the clips' curves other than bones and contacts, such as custom properties, into a result."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from bpy.types import FCurve, Object

from ....solvers.maths.vectors import Floats, Indices
from ...clip.writing import key_in_place
from ...fcurves.channels import is_transform, moves_object
from ...fcurves.contact_curves import is_contact_curve
from ...fcurves.curves import Curves, channel_of, get_choices, plays, set_keys


class Cue(NamedTuple):
    """A clip's part in a result: at its `indices`, its `curves` play their `frames` with `weights`."""

    curves: Curves
    indices: Indices
    frames: Floats
    weights: Floats


def write_other_curves(obj: Object, frames: Floats, cues: Sequence[Cue], earlier: Cue | None = None) -> None:
    """Blends the cues' other curves into the assigned action. `earlier` adds values, but no new channels."""
    if any(moves_object(curve) for cue in cues for curve in cue.curves):
        key_in_place(obj, frames[0])
    keyed = {channel_of(curve): curve for cue in cues for curve in cue.curves if _is_other(curve)}
    curves = Curves(obj)
    for channel, example in keyed.items():
        is_stepped = not get_choices(example, "interpolation").any()
        values, weights = np.zeros((2, len(frames)))
        for cue in filter(None, (*cues, earlier)):
            if curve := cue.curves.playing(*channel):
                shares = np.round(cue.weights + 1e-9) if is_stepped else cue.weights
                values[cue.indices] += shares * cue.curves.values_at(curve, cue.frames)
                weights[cue.indices] += shares
        if (known := weights > 0).any():
            written = curves.new(*channel, example.group.name if example.group else "Properties")
            interpolation = "CONSTANT" if is_stepped else "LINEAR"
            set_keys(written, frames[known], values[known] / weights[known], interpolation)


def _is_other(curve: FCurve) -> bool:
    return plays(curve) and not (is_transform(curve) or is_contact_curve(curve))
