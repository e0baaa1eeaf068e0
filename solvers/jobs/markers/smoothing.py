"""Takes the jitter out of tracked poses, and leaves impacts sharp."""

from dataclasses import replace

import numpy as np

from ...character import anatomy
from ...ik.articulation import Array
from ...ik.per_frame import batches
from ...ik.tree import Poses
from ...maths import signals, splines
from ...maths.vectors import Flags, Floats, Indices, length
from ...progress import Steps, stage
from .body import HUMAN, SKIN_ERROR, Body, natural_poses
from .fitting import CAUCHY_SCALE, Observations, refine

MIN_KNOT_RATE = 48.0  # Hz: about twice the highest cutoff. Frames between add only what the filter takes out.
CLEAN_CUTOFF, CLEAN_JITTER = 25.0, 0.0002  # Hz, for markers whose noise is this many metres, or less.
HARMLESS_JOLT = 0.005  # Metres. Of such a fourth difference, the filter takes out under a millimetre.
SMOOTH_PULL = 0.05**2  # A DOF whose markers have a longer lever than this follows them, not its curve.
# For each joint, the one whose markers are shaken with its own: the toes count with the foot.
_SEGMENTS = np.array([anatomy.NAMES.index(name.replace("ToeBase", "Foot")) for name in anatomy.NAMES])


def knot_stride(rate: float, smoothing: float) -> int:
    """Of so many frames, only one needs to be fitted. Less `smoothing` than 1 keeps more, and 0 keeps all."""
    return max(1, int(min(smoothing, 1) * rate / MIN_KNOT_RATE))


def decimated(goal: Observations, stride: int) -> Observations:
    """The goal at its knots, where each marker is averaged with the frames that are left out."""
    knots = splines.knots_of(len(goal.points), stride)
    return replace(
        goal, points=splines.decimate(goal.points, stride, SKIN_ERROR), weights=goal.weights[knots]
    )


def without_jitter(
    body: Body,
    poses: Poses,
    knots: Indices,
    goal: Observations,
    rate: float,
    smoothing: float,
    is_poor: Flags,
) -> Steps[Poses]:
    """Low-passes the poses at the `knots` into all of the goal's frames.

    Then refits those in which markers move suddenly, as at an impact, unless they are poor ones.
    """
    width = smoothing * rate / (2 * np.pi * _cutoff(goal))
    smooth, columns = natural_poses(len(goal.points)), body.marked_columns
    smooth.values[:, columns] = splines.smoothing_spline(poses.continuous().values[:, columns], knots, width)
    yield 0.5
    shares = signals.envelope(_suddenness(body, goal), 2 * width) * ~is_poor
    return (yield from stage(refitted(body, smooth, goal, shares, smoothing**2 * SMOOTH_PULL), 0.5, 1))


def _suddenness(body: Body, goal: Observations) -> Floats:
    """(frames,): 1 where the fourth differences, which the filter takes out, are unusual on some segment.

    An impact shakes most of a segment's markers, and at least two. A camera's flicker shakes fewer.
    """
    jolts: Array = np.zeros(goal.weights.shape[::-1], np.float32)
    for part in batches(max(len(goal.points) - 4, 0)):
        points: Array = goal.points[part.start : part.stop + 4].astype(np.float32)
        jolts[:, 2:][:, part] = np.fmax(length(np.diff(points, n=4, axis=0)), 0).T
    second = np.where(jolts < jolts.max(axis=0), jolts, 0).max(axis=0)
    usual = max(signals.median(second), HARMLESS_JOLT)
    frames, suddenness = np.flatnonzero(second > 2 * usual), np.zeros(len(second))
    on_segments = np.equal.outer(range(len(HUMAN)), _SEGMENTS[body.marker_joints]).astype(float)
    votes = on_segments @ signals.ease(jolts[:, frames], 2 * usual, 3 * usual)
    votes -= np.maximum(on_segments @ (jolts[:, frames] > 0) // 2, 1)
    suddenness[frames] = np.clip(votes.max(axis=0), 0, 1)
    return suddenness


def refitted(body: Body, poses: Poses, goal: Observations, shares: Floats, pull: float) -> Steps[Poses]:
    """Moves each frame, in place, by its share of a step to the markers, with its own pose as the prior."""
    frames = np.flatnonzero(shares > 0.01)
    if len(frames) == 0:
        return poses
    some = poses[frames]
    held = replace(goal[frames], targets=some, stiffness=body.prior_weights + pull)
    fitted = yield from refine(body, some, held, [CAUCHY_SCALE])
    poses.values[frames] += shares[frames, None] * (fitted.values - some.values)
    return poses


def _cutoff(goal: Observations) -> float:
    """The low-pass cutoff in Hz. It halves for eight times the noise, measured on a few of the markers."""
    noise = signals.median(signals.jitters(goal.points[:, ::5]))
    return float(CLEAN_CUTOFF * np.cbrt(CLEAN_JITTER / max(noise, CLEAN_JITTER)))
