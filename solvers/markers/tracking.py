"""Follows the markers with a calibrated body, through a whole take.

Some frames are solved from nothing and checked against their neighbours. Smooth curves through
those start all the others close to their answers, and hold whatever the markers leave free.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .. import signals
from ..progress import Steps, stage
from ..vectors import Floats, Indices, zeros
from . import anatomy
from .body import ROOT_FREEDOMS, Body, Poses
from .fitting import STRAY, WEAK_PULL, Goal, Misfit, refine
from .seeding import poses_from_nothing

KEY_RATE = 15.0  # Hz: how many frames are solved from nothing.
BATCH = 1024  # Frames at a time: enough to hide numpy's overhead, few enough to stay in the cache.
RELAXING = 0.25  # Seconds in which a segment that has lost its markers heads for its natural pose.
CUTOFF = 14.0  # Hz, at a smoothing of 1.
SMOOTH_PULL = 0.1**2  # A freedom whose markers have less lever than this follows its smoothed curve.
MOST_RESEEDINGS = 12


def track(body: Body, goal: Goal, rate: float, smoothing: float = 1) -> Steps[Poses]:
    keys = _key_frames(goal, rate)
    at_keys = goal[keys]
    poses = yield from stage(
        _in_batches(len(keys), lambda part: poses_from_nothing(body, at_keys[part])), 0, 0.3
    )
    poses = yield from stage(_reseed(body, poses, at_keys), 0.3, 0.35)
    steady = yield from stage(_steadied(body, poses, at_keys, rate / _stride(rate)), 0.35, 0.45)

    start, targets = (_interpolated(each, keys, len(goal.points)) for each in (poses, steady))
    poses = yield from stage(_refined(body, start, replace(goal, targets=targets), 8, 0.1), 0.45, 0.75)
    smooth = _smoothed(poses, smoothing * rate / (2 * np.pi * CUTOFF))
    held = replace(goal, targets=smooth, stiffness=WEAK_PULL + smoothing**2 * SMOOTH_PULL)
    poses = yield from stage(_refined(body, smooth, held, 1), 0.75, 1)
    return poses.continuous()


def _stride(rate: float) -> int:
    return max(1, round(rate / KEY_RATE))


def _key_frames(goal: Goal, rate: float) -> Indices:
    return np.unique([*range(0, len(goal.points), _stride(rate)), len(goal.points) - 1])


def _in_batches(frames: int, solve: Callable[[slice], Poses]) -> Steps[Poses]:
    poses = Poses.natural(frames)
    size = -(-frames // -(-frames // BATCH))
    for start in range(0, frames, size):
        yield start / frames
        poses.values[start : start + size] = solve(slice(start, start + size)).values
    return poses


def _refined(body: Body, poses: Poses, goal: Goal, most_steps: int, settled: float = 0.03) -> Steps[Poses]:
    strays = [STRAY] * most_steps
    return _in_batches(len(poses), lambda part: refine(body, poses[part], goal[part], strays, settled))


def _costs(body: Body, poses: Poses, goal: Goal) -> Floats:
    parts = (slice(start, start + BATCH) for start in range(0, len(poses), BATCH))
    return np.concatenate([Misfit(body, poses[part], goal[part]).costs for part in parts]).astype(float)


def _reseed(body: Body, poses: Poses, goal: Goal) -> Steps[Poses]:
    """A frame far from its neighbour may be in a wrong minimum, so it tries the neighbour's pose."""
    costs, changed = _costs(body, poses, goal), np.ones(len(poses), bool)
    for attempt in range(MOST_RESEEDINGS):
        yield attempt / MOST_RESEEDINGS
        jumps = np.abs(poses[:-1].steps_to(poses[1:])).max(axis=1) > 0.6
        before = np.flatnonzero(jumps & (changed[:-1] | changed[1:]))
        # The costlier of each two is the suspect.
        worse = costs[before + 1] > costs[before]
        frames, first = np.unique(before + worse, return_index=True)
        if len(frames) == 0:
            break
        start = poses[(before + ~worse)[first]]
        start.values[:, :3] = poses.origins[frames]
        tried = yield from stage(_refined(body, start, goal[frames], 5), *[attempt / MOST_RESEEDINGS] * 2)
        tried_costs = _costs(body, tried, goal[frames])
        better = tried_costs < 0.9 * costs[frames]
        poses.values[frames[better]], costs[frames[better]] = tried.values[better], tried_costs[better]
        changed = np.isin(np.arange(len(poses)), frames[better])
    return poses


def _steadied(body: Body, poses: Poses, goal: Goal, rate: float) -> Steps[Poses]:
    """Curves that follow each freedom where markers fix it, and ease to its natural angle elsewhere."""
    sureness = zeros(len(poses), len(WEAK_PULL))  # 1 where only the pull holds a freedom.
    for start in range(0, len(poses), BATCH):
        yield start / len(poses)
        part = slice(start, start + BATCH)
        variances = Misfit(body, poses[part], goal[part]).eliminated(damping=0).variances().T
        sureness[part] = np.maximum(1 / (variances * WEAK_PULL), 1)
    steady, width = poses.continuous(), RELAXING * rate
    # The hips have no natural place, so they stay near where they were last seen.
    for columns, freedoms in ((slice(3), slice(3)), (slice(3, 7), slice(3, 6))):
        weights = np.maximum(sureness[:, freedoms].min(axis=1) - 1.01, 0)
        if weights.any():
            steady.values[:, columns] = signals.fit_curve(steady.values[:, columns], weights, width, width)
    for angle, natural in enumerate(anatomy.NATURAL):
        away, weights = steady.angles[:, angle] - natural, sureness[:, ROOT_FREEDOMS + angle]
        steady.angles[:, angle] = natural + signals.fit_curve(away, weights, np.sqrt(2) * width, width)
    return steady


def _interpolated(poses: Poses, keys: Indices, frames: int) -> Poses:
    values, every = zeros(frames, poses.values.shape[1]), np.arange(frames, dtype=float)
    for column, at_keys in enumerate(poses.continuous().values.T):
        values[:, column] = np.interp(every, keys, at_keys)
    return Poses(values)


def _smoothed(poses: Poses, width: float) -> Poses:
    values = signals.fit_curve(poses.continuous().values, np.ones(len(poses)), 0, width)
    return Poses(np.asfortranarray(values))
