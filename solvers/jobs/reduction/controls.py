"""Reduces the keys of controls, whose effect through constraints and drivers only Blender can tell."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ...maths import rotations
from ...maths.vectors import TINY, Flags, Floats, length, unit
from ...progress import Steps, stage
from .probes import Probes, ReductionSettings, body_probes, side_probes
from .reduce import Reduction, reduce_keys
from .rig import Channel, ChannelRig
from .splines import HermiteKeys

Batches = Iterable[tuple[slice, list[Floats]]]  # Frames, and each set of probes' errors (frames, probes, 3).
Measure = Callable[[list[HermiteKeys | None]], Batches]

MAX_ROUNDS = 7
AIMED_ROUNDS = 5  # After these every control is blamed, since the nudges may have missed an influence.
FIRST_STRICTNESS, OVERSHOOT = 1.2, 1.4
SPREAD = 9  # Frames that are held tighter around one that strays.
NUDGE = 0.005  # Radians, or radii of the rig.
MIN_NUDGES = 3  # To a channel. Its effect depends on the pose, and on the nudge's direction.
NOTICEABLE = 0.02  # The share of its largest effect from which a control counts as moving a probe.
MIN_EFFECT = 0.005  # The same, of the largest effect of any control. Less may be rounding.


def reduce_controls(
    rig: ChannelRig, probes: Sequence[Probes], measure: Measure, size: float, settings: ReductionSettings
) -> Steps[Reduction]:
    """Reduces each control within its own bound, which tightens where what it moves is measured to stray.

    `size` is the length of the legs in the world. The errors are as last measured.
    """
    controls = sorted({channel.control for channel in rig.channels if channel.keys > 1})
    if not controls:
        return Reduction([None] * len(rig.channels), [0.0] * len(probes))
    moves, reach = _find_influence(rig, controls, measure)
    part = rig.only(controls)
    bones = [part.motion.skeleton.index(rig.motion.skeleton.names[bone]) for bone in controls]
    own = body_probes(part.motion, bones, size, settings)
    beside = side_probes(part.motion, bones, size, settings, reach)

    strictness = np.full((len(rig.motion), len(controls)), FIRST_STRICTNESS)
    for number in range(1, MAX_ROUNDS + 1):
        when = np.repeat(strictness, 2, axis=1)
        steps = reduce_keys(part, [replace(each, when=when) for each in (own, beside)])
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


def _find_influence(rig: ChannelRig, controls: Sequence[int], measure: Measure) -> tuple[Flags, Floats]:
    """Returns which probes each control moves (controls, all probes), and its world lever arm (controls,).

    It goes by finite differences: each frame of a trial perturbs one channel.
    """
    moving = [index for index, channel in enumerate(rig.channels) if channel.keys > 1]
    count, random = len(rig.motion), np.random.default_rng(0)
    trials = -(-MIN_NUDGES * len(moving) // count)
    levers: dict[int, list[Floats]] = {bone: [] for bone in controls}
    effects: list[Floats] = [np.zeros(1)] * len(controls)
    for nudged in np.resize(moving, (trials, count)):
        keys: list[HermiteKeys | None] = [None] * len(rig.channels)
        for index in moving:
            channel = rig.channels[index]
            nudges = NUDGE * rig.unit_of(channel) * unit(random.normal(size=channel.values.shape))
            values = channel.values + nudges * (nudged == index)[:, None]
            keys[index] = HermiteKeys(np.arange(count), values, np.zeros_like(values))
        shifts = np.vstack([length(np.hstack(errors)).astype(np.float32) for _, errors in measure(keys)])
        for index in np.unique(nudged):
            channel, frames, tried = rig.channels[index], nudged == index, keys[index]
            row = controls.index(channel.control)
            effects[row] = np.maximum(effects[row], shifts[frames].max(axis=0))
            if tried and channel.kind == "rotation":
                levers[channel.control].append(shifts[frames].max(axis=1) / _angles(channel, tried)[frames])
    largest = np.array(effects).max(axis=1, keepdims=True)
    moves = np.array(effects) > np.maximum(NOTICEABLE * largest, MIN_EFFECT * largest.max())
    return moves, np.array([np.median(np.concatenate(each)) if each else 0 for each in levers.values()])


def _angles(channel: Channel, tried: HermiteKeys) -> Floats:
    """(frames,): the rotation angle of each perturbation."""
    deltas = rotations.difference(channel.to_pose(channel.values), channel.to_pose(tried.values))
    return length(rotations.to_rotation_vector(deltas)) + TINY
