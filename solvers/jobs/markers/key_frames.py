"""Solves a take's key frames with no prior pose, and draws steady curves through them."""

from typing import NamedTuple

import numpy as np

from ...character import anatomy
from ...ik.articulation import articulate
from ...ik.equations import NormalEquations
from ...ik.per_frame import MAX_STEP, batches, eliminate, shortened
from ...ik.tree import ROOT_DOFS, Poses
from ...maths import signals
from ...maths.vectors import Floats, zeros
from ...progress import Steps, finish, stage
from .body import DOFS, SKIN_ERROR, Body
from .coasting import RELAXING
from .fitting import CAUCHY_SCALE, Observations, costs_of, refine, terms_of
from .seeding import first_guesses

WIDEST, NARROWER = 0.2, [1.5 * CAUCHY_SCALE] * 6  # The Cauchy scales of the first step, and of any others.
ROUGH = 0.3  # Radians. A step this short is a key frame's last, since tracking takes another.
JUMP = 0.8  # Radians or metres from one key frame to the next.
SUSPICIOUS = 2  # Times its neighbour's cost. Across a jump that is only a fast motion, both fit about alike.
MAX_RESEEDINGS = 12
RETURNING = 0.8  # Of its distance, which a retried frame keeps after one step if it is in another minimum.


class KeyPoses(NamedTuple):
    """The `fitted` poses, and `steady` ones that lack their detail and relax where no marker holds them.

    Both have continuous quaternions.
    """

    fitted: Poses
    steady: Poses


def key_poses(body: Body, goal: Observations, rate: float) -> Steps[KeyPoses]:
    """Solves the goal's frames, which follow each other at `rate` Hz."""
    poses = yield from stage(first_guesses(body, goal), 0, 0.3)
    steps, precision = yield from stage(steps_and_precision(body, poses, goal, WIDEST), 0.3, 0.6)
    poses, longest = poses.stepped(shortened(steps)), np.abs(steps).max(axis=1)
    if longest.max() > MAX_STEP:  # The knots can finish any step that was not cut short.
        rough = longest > ROUGH
        closer = yield from stage(refine(body, poses[rough], goal[rough], NARROWER, ROUGH), 0.6, 0.9)
        poses.values[rough] = closer.values
    poses = yield from stage(reseeded(body, poses, goal), 0.9, 1)
    poses, precision = poses.continuous(), _by_column(precision)
    steady = _steadied(body, poses, precision, RELAXING * rate)
    # What no marker holds starts on its steadied curve, since steps are too damped to take it there.
    shares = signals.ease(precision, 1, 1.5)
    return KeyPoses(Poses(steady.values + shares * (poses.values - steady.values)), steady)


def steps_and_precision(
    body: Body, poses: Poses, goal: Observations, cauchy_scale: float
) -> Steps[tuple[Floats, Floats]]:
    """One Gauss-Newton step, and from the same factorisation each DOF's precision. Both are (frames, DOFs).

    The precision is that of the markers and the pose prior, as a multiple of the prior's alone.
    """
    steps, from_markers = zeros(len(poses), DOFS), zeros(len(poses), DOFS)
    terms = terms_of(body, goal, cauchy_scale)
    for part in batches(len(poses)):
        yield part.start / len(poses)
        equations = NormalEquations(articulate(body.marked_t_pose, poses[part], np.float32), terms, part)
        factorised = eliminate(equations)
        steps[part] = factorised.steps().T
        from_markers[part] = (1 / factorised.variances() - equations.stiffness).T
    return steps, 1 + np.maximum(from_markers, 0) / body.prior_weights


def reseeded(body: Body, poses: Poses, goal: Observations) -> Steps[Poses]:
    """Retries, in place and from its neighbour's pose, a frame that differs greatly and fits far worse.

    Such a frame may be in a local minimum.
    """
    changed = np.ones(len(poses), bool)
    for attempt in range(MAX_RESEEDINGS):
        yield attempt / MAX_RESEEDINGS
        jumps = _distances(poses[:-1], poses[1:]) > JUMP
        before = np.flatnonzero(jumps & (changed[:-1] | changed[1:]))
        if len(before) == 0:
            break
        both = np.concatenate([before, before + 1])
        costs = _costs(body, poses[both], goal[both]).reshape(2, -1)
        is_uneven = costs.max(axis=0) > SUSPICIOUS * costs.min(axis=0) + SKIN_ERROR * CAUCHY_SCALE
        if not is_uneven.any():
            break
        before, costs = before[is_uneven], costs[:, is_uneven]
        suspects, first = np.unique(before + costs.argmax(axis=0), return_index=True)
        start = poses[(before + 1 - costs.argmax(axis=0))[first]]
        start.values[:, :3] = poses.origins[suspects]
        tried = finish(refine(body, start, goal[suspects], [2 * CAUCHY_SCALE]))
        # Most head straight for the pose that they have, since the jump is just a fast motion.
        stays_away = _distances(tried, poses[suspects]) > RETURNING * _distances(start, poses[suspects])
        if not stays_away.any():
            break
        suspects, worst = suspects[stays_away], costs.max(axis=0)[first[stays_away]]
        tried = finish(refine(body, tried[stays_away], goal[suspects], [CAUCHY_SCALE] * 3, settled=0.08))
        better = _costs(body, tried, goal[suspects]) < 0.9 * worst
        poses.values[suspects[better]] = tried.values[better]
        changed = np.isin(np.arange(len(poses)), suspects[better])
    return poses


def _costs(body: Body, poses: Poses, goal: Observations) -> Floats:
    return np.concatenate([costs_of(body, poses[part], goal[part]) for part in batches(len(poses))])


def _distances(poses: Poses, others: Poses) -> Floats:
    """(frames,): the largest difference in any DOF."""
    return np.asarray(np.abs(poses.steps_to(others)).max(axis=1))


def _by_column(precision: Floats) -> Floats:
    """For each column of `Poses.values`. The hips' position and rotation get the least of their three."""
    hips = precision[:, :ROOT_DOFS].reshape(-1, 2, 3).min(axis=2)
    return np.hstack([hips.repeat([3, 4], axis=1), precision[:, ROOT_DOFS:]])


def _steadied(body: Body, poses: Poses, precision: Floats, width: float) -> Poses:
    """Curves that follow each DOF where markers fix it, and ease to its natural angle elsewhere."""
    steady, columns = Poses(poses.values.copy("F")), body.marked_columns
    rest = np.append(steady.values[:, :7].mean(axis=0), anatomy.NATURAL)[columns]
    # The hips have no natural position, so the prior has no part in their weights.
    weights = np.maximum(precision[:, columns] - 1.01 * (columns < 7), 0)
    away = signals.fit_curves(steady.values[:, columns] - rest, weights, np.sqrt(2) * width, width)
    steady.values[:, columns] = rest + away
    return steady
