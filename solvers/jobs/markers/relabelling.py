"""Finds labels that are swapped or mirrored for a whole take.

Their distances are as steady as any, so only anatomy can tell. The usual body is fitted to a few frames under
many swaps, all in one batch. A swap that fits better is accepted only if a calibration with it is also far
more likely than one without.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ...ik.terms.points import Residuals
from ...maths.vectors import Floats, length
from ...progress import Steps, finish
from .body import Body
from .calibration import implausibility, telling_frames
from .fitting import Observations, costs_of, residuals_of
from .proportions import Proportions
from .rigidity import Exchange, Pair, exchanged, mirrored_groups
from .seeding import poses_from_nothing

FRAMES = 12
SCREENED_FRAMES = 3
WIDTHS = (0.15, 0.1, 0.06, 0.06)
PROMISING = 0.035**2  # A gain in the usual body's cost: that of a landmark 40 mm off.
CLEAR = 5.0  # A gain in the log-likelihood of the calibration.
LOST_ANYWAY = 0.08  # Metres from its site, for a landmark, and more for a wand.
NEAR = 0.16  # Metres.
MAX_SCREENED = 25  # Of each kind.
MAX_CALIBRATED = 3
MAX_EXCHANGES = 12


def whole_take_swaps(
    family: Proportions, points: Floats, mirror_pairs: Sequence[Pair]
) -> Steps[list[Exchange]]:
    """The swaps to make, in order, judged on a few well-seen frames of `points` (frames, markers, 3)."""
    found: list[Exchange] = []
    as_labelled: float | None = None  # Only worked out if something is promising.
    while len(found) < MAX_EXCHANGES and (promising := _promising(family, points, mirror_pairs)):
        as_labelled = as_labelled or _implausibility(family, points)
        for exchange in promising:
            yield len(found) / MAX_EXCHANGES
            tried = points[:, exchanged(points.shape[1], exchange)]
            # A share of the cost is noise, since these calibrations are rough.
            if (as_tried := _implausibility(family, tried)) < 0.99 * as_labelled - CLEAR:
                found.append(exchange)
                points, as_labelled = tried, as_tried
                break
        else:
            break
    return found


def _implausibility(family: Proportions, points: Floats) -> float:
    return implausibility(family, Observations(points, np.isfinite(points[..., 0]).astype(float)))


def _promising(family: Proportions, points: Floats, mirror_pairs: Sequence[Pair]) -> list[Exchange]:
    """The swaps that most lower the usual body's cost, the best first."""
    body, trust = family.usual, family.placement_weights
    points = points[telling_frames(np.isfinite(points[..., 0]), SCREENED_FRAMES)]
    as_labelled, costs = _fitted(body, points, trust)
    groups = mirrored_groups(body, mirror_pairs)
    # A limb can reach across to the other side's marker and leave no residual, so all those pairs are tried.
    pairs = dict.fromkeys([*_likely_pairs(body, as_labelled, trust), *mirror_pairs])
    candidates = [*groups, *((pair,) for pair in pairs)]
    if not candidates:
        return []
    tried = np.array([points[:, exchanged(len(trust), each)] for each in candidates])
    residuals, tried_costs = _fitted(body, np.concatenate(tried), trust)
    gains = costs - tried_costs.reshape(len(tried), -1)
    # A marker that has fallen off costs less under a wand's label, but is no nearer to the body for it.
    is_lost = (trust[:, None] * residuals.squares > LOST_ANYWAY**2).reshape(len(trust), len(tried), -1)
    for index, pair in enumerate(pairs, len(groups)):
        gains[index, is_lost[pair, index].any(axis=0)] = 0
    # Where a pair's exchange moves a gap, the costs are of different markers and say nothing.
    gains[len(groups) :] *= (np.isnan(tried[len(groups) :]) == np.isnan(points)).all(axis=(2, 3))
    gains = np.median(gains, axis=1)
    return [candidates[best] for best in np.argsort(-gains)[:MAX_CALIBRATED] if gains[best] > PROMISING]


def _fitted(body: Body, points: Floats, trust: Floats) -> tuple[Residuals, Floats]:
    """Poses the body on these markers, and returns its residuals and its costs (frames,)."""
    goal = Observations(points, trust * np.isfinite(points[..., 0]))
    poses = finish(poses_from_nothing(body, goal, WIDTHS))
    cauchy_scales = WIDTHS[-1] / np.sqrt(trust)[:, None]  # A wand must be further off to be lost.
    return residuals_of(body, body.posed(poses, np.float32), goal), costs_of(body, poses, goal, cauchy_scales)


def _likely_pairs(body: Body, residuals: Residuals, trust: Floats) -> list[Pair]:
    """Candidate swaps: markers nearest to each other's predictions, and those that a twist could hide."""
    predicted = residuals.positions.T
    apart = np.median(length(predicted[:, :, None] - (predicted + residuals.errors.T)[:, None]), axis=0)
    misses = np.log1p(trust[:, None] * (apart / WIDTHS[-1]) ** 2)
    harms = misses + misses.T - np.diag(misses) - np.diag(misses)[:, None]
    # Two markers that could each be anywhere on one segment are as good one way as the other.
    every = combinations(range(len(trust)), 2)
    pairs = [(a, b) for a, b in every if (body.markers[a] != body.markers[b]).any()]
    neighbours = [
        (a, b)
        for a, b in pairs
        if body.marker_joints[a] == body.marker_joints[b] and min(trust[a], trust[b]) > 0.25
        if length(body.markers[a] - body.markers[b]) < NEAR
    ]
    ranked = (sorted(kind, key=harms.__getitem__) for kind in (pairs, neighbours))
    return [pair for kind in ranked for pair in kind[:MAX_SCREENED]]
