"""Follows the markers with a calibrated body, through a whole take.

Some frames are solved from nothing and checked against their neighbours. Smooth curves through
those start all the others close to their answers, and hold whatever the markers leave free.
"""

from dataclasses import replace

import numpy as np

from .. import signals
from ..progress import Steps, finish, stage
from ..vectors import Floats, Indices, length, zeros
from . import anatomy
from .articulation import FREEDOM_JOINTS
from .body import ROOT_FREEDOMS, Body, Poses
from .fitting import STRAY, WEAK_PULL, Goal, Misfit, batches, refine
from .seeding import poses_from_nothing

KEY_RATE = 12.0  # Hz: how many frames are solved from nothing.
RELAXING = 0.25  # Seconds in which a segment that has lost its markers heads for its natural pose.
FOLLOWING = 0.3  # Of the weak pull. The steadied curves lack all detail, which a full pull would damp.
CLEAN_CUTOFF, CLEAN_JITTER = 25.0, 0.0002  # Hz, for markers whose noise is this many metres, or less.
GIVE = np.radians(6)  # How far markers can push a joint past its limit.
SMOOTH_PULL = 0.05**2  # In sudden motion, a freedom whose markers have more lever than this is not smoothed.
JUMP = 0.8  # Radians or metres from one key frame to the next.
MOST_RESEEDINGS = 12


def track(body: Body, goal: Goal, rate: float, smoothing: float = 1) -> Steps[Poses]:
    keys = _key_frames(goal, rate)
    at_keys = goal[keys]
    poses = yield from stage(poses_from_nothing(body, at_keys), 0, 0.3)
    poses = yield from stage(_reseeded(body, poses, at_keys), 0.3, 0.35)
    steady = yield from stage(_steadied(body, poses, at_keys, rate / _stride(rate)), 0.35, 0.45)

    start, targets = (_interpolated(each, keys, len(goal.points)) for each in (poses, steady))
    following = replace(goal, targets=targets, stiffness=FOLLOWING * WEAK_PULL)
    poses = yield from stage(refine(body, start, following, [STRAY] * 5, settled=0.12), 0.45, 0.9)
    if smoothing:
        poses = yield from stage(_smoothed(body, poses, goal, rate, smoothing), 0.9, 1)
    np.clip(poses.angles, anatomy.LOWEST - GIVE, anatomy.HIGHEST + GIVE, out=poses.angles)
    return poses.continuous()


def _stride(rate: float) -> int:
    return max(1, round(rate / KEY_RATE))


def _key_frames(goal: Goal, rate: float) -> Indices:
    return np.unique([*range(0, len(goal.points), _stride(rate)), len(goal.points) - 1])


def _costs(body: Body, poses: Poses, goal: Goal) -> Floats:
    return np.concatenate([Misfit(body, poses[part], goal[part]).costs for part in batches(len(poses))])


def _reseeded(body: Body, poses: Poses, goal: Goal) -> Steps[Poses]:
    """A frame far from its neighbour may be in a wrong minimum, so it tries the neighbour's pose."""
    changed = np.ones(len(poses), bool)
    for attempt in range(MOST_RESEEDINGS):
        yield attempt / MOST_RESEEDINGS
        jumps = np.abs(poses[:-1].steps_to(poses[1:])).max(axis=1) > JUMP
        before = np.flatnonzero(jumps & (changed[:-1] | changed[1:]))
        if len(before) == 0:
            break
        both = np.concatenate([before, before + 1])
        costs = _costs(body, poses[both], goal[both]).reshape(2, -1)
        suspects, first = np.unique(before + costs.argmax(axis=0), return_index=True)
        start = poses[(before + 1 - costs.argmax(axis=0))[first]]
        start.values[:, :3] = poses.origins[suspects]
        tried = finish(refine(body, start, goal[suspects], [2 * STRAY, STRAY, STRAY, STRAY], 0.08))
        better = _costs(body, tried, goal[suspects]) < 0.9 * costs.max(axis=0)[first]
        poses.values[suspects[better]] = tried.values[better]
        changed = np.isin(np.arange(len(poses)), suspects[better])
    return poses


def _steadied(body: Body, poses: Poses, goal: Goal, rate: float) -> Steps[Poses]:
    """Curves that follow each freedom where markers fix it, and ease to its natural angle elsewhere."""
    sureness = zeros(len(poses), len(WEAK_PULL))  # 1 where only the pull holds a freedom.
    for part in batches(len(poses)):
        yield part.start / len(poses)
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


def _smoothed(body: Body, poses: Poses, goal: Goal, rate: float, smoothing: float) -> Steps[Poses]:
    """Low-passed. Where that takes out far more than the usual jitter, as at an impact, it is fitted again."""
    width = smoothing * rate / (2 * np.pi * _cutoff(goal))
    smooth = Poses(signals.fit_curve(poses.continuous().values, np.ones(len(poses)), 0, width))
    reach = length(body.markers - body.joints[:, None]) * anatomy.CARRIES[:, body.carriers]
    levers = np.concatenate([np.ones(3), reach.max(axis=1)[FREEDOM_JOINTS[3:]]])
    lost = length(smooth.steps_to(poses) * levers)
    usual = max(float(np.median(lost)), 0.0005)
    shares = signals.envelope(signals.ease(lost, 2.5 * usual, 4 * usual), width)
    sudden = np.flatnonzero(shares > 0.01)
    held = replace(goal[sudden], targets=smooth[sudden], stiffness=WEAK_PULL + smoothing**2 * SMOOTH_PULL)
    fitted = yield from refine(body, smooth[sudden], held, [STRAY])
    smooth.values[sudden] += shares[sudden, None] * (fitted.values - smooth.values[sudden])
    return smooth


def _cutoff(goal: Goal) -> float:
    """In Hz. It halves for eight times the noise, which is judged on a few of the markers."""
    paths = (goal.points[:, marker] for marker in range(0, goal.points.shape[1], 5))
    noise = np.median([signals.jitter(path[np.isfinite(path[:, 0])]) for path in paths])
    return float(CLEAN_CUTOFF * np.cbrt(CLEAN_JITTER / max(noise, CLEAN_JITTER)))
