"""Reduces the keys of controls, whose effect through constraints only Blender can tell."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..kinematics import forward_kinematics
from ..vectors import Flags, Floats, length
from .probes import Probes, Settings, body_probes, side_probes
from .reduce import Reduction, reduce_keys
from .rig import OBJECT, Rig
from .splines import Keys

# From keys, to batches of frames with the errors (frames, probes, 3) of each set of probes.
Measure = Callable[[list[Keys | None]], Iterable[tuple[slice, list[Floats]]]]
MOST_ROUNDS = 5
FIRST_STRICTNESS, OVERSHOOT, MOST_STRICTNESS = 1.5, 1.5, 200.0
SPREAD = 9  # Frames that are held tighter around one that strays.


def reduce_controls(
    rig: Rig, probes: Sequence[Probes], influence: Flags, measure: Measure, size: float, settings: Settings
) -> Reduction:
    """Each control is held to a bound of its own, which tightens where what it moves is measured to stray.

    `influence` (bones, bones) tells whether the first moves the second. The errors are as last measured.
    """
    motion = rig.motion
    controls = sorted({max(channel.bone, 0) for channel in rig.channels if channel.keys > 1}) or [0]
    moves = [influence[np.ix_(controls, each.bones)] for each in probes]
    heads, reach = forward_kinematics(motion[:1]).heads[0], np.zeros(len(motion.skeleton))
    reach[controls] = (length(heads[controls, None] - heads[probes[0].bones]) * moves[0]).max(axis=1)
    if any(channel.bone == OBJECT for channel in rig.channels):
        moves = [moved | (np.array(controls) == 0)[:, None] for moved in moves]
    own = body_probes(motion, controls, size, settings), side_probes(motion, controls, size, settings, reach)

    strictness = np.full((len(motion), len(controls)), FIRST_STRICTNESS)
    for _ in range(MOST_ROUNDS):
        when = np.repeat(strictness, 2, axis=1)
        keys = reduce_keys(rig, [replace(each, when=when) for each in own]).keys
        excess, errors = _judged(measure(keys), probes, moves, len(motion))
        if excess.max() <= 1:
            break
        excess = ndimage.maximum_filter1d(excess, SPREAD, axis=0)
        strictness = np.minimum(strictness * np.where(excess > 1, OVERSHOOT * excess, 1), MOST_STRICTNESS)
    return Reduction(keys, errors)


def _judged(
    batches: Iterable[tuple[slice, list[Floats]]], probes: Sequence[Probes], moves: list[Flags], count: int
) -> tuple[Floats, list[float]]:
    """The largest excess (frames, controls) of what each control moves, and each set's largest error."""
    excess, worst = np.zeros((count, len(moves[0]))), [0.0] * len(probes)
    for frames, errors in batches:
        for number, (each, moved, error) in enumerate(zip(probes, moves, errors, strict=True)):
            largest = (each.excess(error, frames)[:, None] * moved).max(axis=-1)
            excess[frames] = np.maximum(excess[frames], largest)
            worst[number] = max(worst[number], float((length(error) * each.when[frames]).max()))
    return excess, worst
