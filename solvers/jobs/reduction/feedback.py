"""Reduces the keys of controls, whose effect through constraints and drivers only Blender can tell."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ...maths.vectors import Flags, Floats, length
from ...progress import Steps, stage
from .influence import Batches, Measure, find_influence
from .probes import Probes, ReductionSettings, body_probes, side_probes
from .reduce import Reduction, reduce_keys
from .rig import ChannelRig

MAX_ROUNDS = 7
AIMED_ROUNDS = 5  # After these every control is blamed, since the nudges may have missed an influence.
FIRST_STRICTNESS, OVERSHOOT = 1.2, 1.4
SPREAD = 9  # Frames that are held tighter around one that strays.


def reduce_controls(
    rig: ChannelRig, probes: Sequence[Probes], measure: Measure, size: float, settings: ReductionSettings
) -> Steps[Reduction]:
    """Reduces each control within its own bound, which tightens where what it moves is measured to stray.

    `size` is the length of the legs in the world. The errors are as last measured.
    """
    controls = sorted({channel.control for channel in rig.channels if channel.keys > 1})
    if not controls:
        return Reduction([None] * len(rig.channels), [0.0] * len(probes))
    moves, reach = find_influence(rig, controls, measure)
    part = rig.only(controls)
    bones = [part.motion.skeleton.index(rig.motion.skeleton.names[bone]) for bone in controls]
    own = (
        body_probes(part.motion, bones, size, settings),
        side_probes(part.motion, bones, size, settings, reach),
    )

    strictness = np.full((len(rig.motion), len(controls)), FIRST_STRICTNESS)
    for number in range(1, MAX_ROUNDS + 1):
        when = np.repeat(strictness, 2, axis=1)
        steps = reduce_keys(part, [replace(each, when=when) for each in own])
        keys = (yield from stage(steps, number / (MAX_ROUNDS + 1), (number + 1) / (MAX_ROUNDS + 1))).keys
        excess, errors = _judged(measure(keys), probes, moves | (number >= AIMED_ROUNDS), len(rig.motion))
        if excess.max() <= 1:
            break
        excess = ndimage.maximum_filter1d(excess, SPREAD, axis=0)
        # A control may be well inside its bound, so each round tightens by more.
        strictness *= np.where(excess > 1, OVERSHOOT**number * excess, 1)
    return Reduction(keys, errors)


def _judged(
    batches: Batches, probes: Sequence[Probes], moves: Flags, count: int
) -> tuple[Floats, list[float]]:
    """The largest excess (frames, controls) of what each control moves, and each set's largest error."""
    excess, worst = np.zeros((count, len(moves))), np.zeros(len(probes))
    for frames, errors in batches:
        sets = list(zip(probes, errors, strict=True))
        every = np.hstack([each.excess(error, frames) for each, error in sets])
        excess[frames] = (every[:, None] * moves).max(axis=-1)
        worst = np.maximum(worst, [(length(error) * each.when[frames]).max() for each, error in sets])
    return excess, worst.tolist()
