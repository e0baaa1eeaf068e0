"""Reduce Keys on a whole clip, window by window."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ...animation import Limb
from ...maths.vectors import Floats, Indices
from ...progress import Steps, stage
from .probes import Probes, ReductionSettings, body_probes, side_probes
from .rig import Channel, ChannelRig
from .splines import HermiteKeys, gentle_slopes
from .window import Window

WINDOW = 3000  # Frames that are fitted at once, so that time grows linearly and memory stays small.
STILL = 2e-5  # Radians, or shares of the rig's size: the rounding of a file format.


@dataclass(frozen=True, eq=False)
class Reduction:
    """The reduced `keys` of each channel, or None where that would save none.

    `errors` has, for each set of probes, the largest distance in the world by which one is off.
    """

    keys: list[HermiteKeys | None]
    errors: list[float]


def reduce_skeleton(
    rig: ChannelRig, legs: Sequence[Limb], feet: Sequence[Probes], size: float, settings: ReductionSettings
) -> Steps[Reduction]:
    """Reduces the keys of bones that no constraint moves, on legs `size` long in the world.

    The errors are the body's, then the feet's.
    """
    bones = range(len(rig.motion.skeleton))
    body, sides = (probes(rig.motion, bones, size, settings) for probes in (body_probes, side_probes))
    done = yield from reduce_keys(rig, [body, *feet, sides], legs)
    return replace(done, errors=done.errors[:-1])


def reduce_keys(rig: ChannelRig, probes: Sequence[Probes], legs: Sequence[Limb] = ()) -> Steps[Reduction]:
    """Reduces keys within the probes' tolerances. A channel's components share keys; a still one gets one."""
    worth = [index for index, channel in enumerate(rig.channels) if channel.keys > 1]
    while True:
        chosen = replace(rig, channels=[rig.channels[index] for index in worth])
        keys, errors = yield from _reduce(chosen, probes, legs)
        found = zip(worth, keys, strict=True)
        fewer = {index: new for index, new in found if len(new.frames) < rig.channels[index].keys}
        if len(fewer) == len(worth):
            return Reduction([fewer.get(index) for index in range(len(rig.channels))], errors)
        worth = list(fewer)  # Errors may cancel, so these are fitted again beside those that stay.


def _reduce(
    rig: ChannelRig, probes: Sequence[Probes], legs: Sequence[Limb]
) -> Steps[tuple[list[HermiteKeys], list[float]]]:
    count, channels = len(rig.motion), dict(enumerate(rig.channels))
    edges = np.linspace(0, count - 1, count // WINDOW + 2).astype(int)
    slopes = {
        index: _slopes_at(channel, edges)
        for index, channel in channels.items()
        if np.ptp(channel.values, axis=0).max() > STILL * rig.unit_of(channel)
    }
    parts: dict[int, list[HermiteKeys]] = {index: [] for index in slopes}
    errors = np.zeros(len(probes))
    for number, (first, last) in enumerate(pairwise(edges)):
        frames = slice(first, last + 1)
        window = Window(rig[frames], [replace(each, when=each.when[frames]) for each in probes])
        for index in channels.keys() - slopes.keys():
            window.trial.set(index, np.tile(channels[index].values[0], (last + 1 - first, 1)))
        end_slopes = {index: at_edges[number : number + 2] for index, at_edges in slopes.items()}
        fitted = yield from stage(window.fit(end_slopes, legs), first / count, last / count)
        new = slice(1 if number else 0, None)
        for index, keys in fitted.items():
            parts[index].append(HermiteKeys(keys.frames[new] + first, keys.values[new], keys.slopes[new]))
        errors = np.maximum(errors, window.worst_errors())
    ends = np.array([0] if slopes else [0, count - 1])  # Some channel must show how long the clip is.
    whole = [_joined(parts[index]) if index in parts else _held(channels[index], ends) for index in channels]
    return whole, errors.tolist()


def _slopes_at(channel: Channel, edges: Indices) -> Floats:
    """(edges, n): the slopes at the windows' edges, shared by neighbours and by the ends of a cycle."""
    slopes = gentle_slopes(channel.values)[edges]
    if channel.repeats:
        slopes[[0, -1]] = (slopes[0] + slopes[-1]) / 2
    return slopes


def _joined(parts: list[HermiteKeys]) -> HermiteKeys:
    return HermiteKeys._make(map(np.concatenate, zip(*parts, strict=True)))


def _held(channel: Channel, frames: Indices) -> HermiteKeys:
    values = channel.values[np.zeros_like(frames)]
    return HermiteKeys(frames, values, np.zeros_like(values))
