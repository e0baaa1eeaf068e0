"""Finds labels that are exchanged or mirrored for a whole take.

Their distances are as steady as any, so only anatomy can tell: the usual body is fitted to a few
frames under each likely exchange, all in one batch, and must fit far better for one to be believed.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ..vectors import Floats, length
from .body import Body
from .fitting import Goal, Misfit, refine
from .seeding import first_guess
from .swaps import Exchange, exchanged, mirrored_groups

FRAMES = 5
WIDTHS = (0.15, 0.1, 0.06, 0.06, 0.06)
CLEAR_GAIN = 0.06**2  # About what one landmark costs that is 80 mm from its site.
NEAR = 0.3  # Metres. Labels further apart than this are only confused as left and right.
MOST_TRIED = 160
MOST_EXCHANGES = 12


def whole_take_swaps(body: Body, goal: Goal, mirror_pairs: Sequence[tuple[int, int]]) -> list[Exchange]:
    """The exchanges to make, in order. `body` is not yet calibrated, and `goal` has a few frames."""
    found: list[Exchange] = []
    groups = [*mirrored_groups(body, mirror_pairs), *((pair,) for pair in mirror_pairs)]
    points = goal.points
    while len(found) < MOST_EXCHANGES:
        candidates = list(dict.fromkeys([(), *groups, *_near_pairs(body, points, goal.weights)]))
        costs = _costs(body, points, goal.weights, candidates)
        # The gain must show in most frames, and so cannot come from one frame's wrong minimum.
        gains = np.median(costs[0] - costs, axis=1)
        if gains.max() < CLEAR_GAIN:
            break
        found.append(candidates[gains.argmax()])
        points = points[:, exchanged(points.shape[1], found[-1])]
    return found


def _near_pairs(body: Body, points: Floats, weights: Floats) -> list[Exchange]:
    """The pairs that would change the most, of those whose sites are near each other."""
    apart, sure = length(body.markers[:, None] - body.markers), weights.max(axis=0)
    is_seen = np.isfinite(points[..., 0]).any(axis=0)
    pairs = [pair for pair in combinations(np.flatnonzero(is_seen).tolist(), 2) if 0.04 < apart[pair] < NEAR]
    pairs.sort(key=lambda pair: apart[pair] / (sure[pair[0]] + sure[pair[1]] + 1e-9))
    return [(pair,) for pair in pairs[:MOST_TRIED]]


def _costs(body: Body, points: Floats, weights: Floats, candidates: Sequence[Exchange]) -> Floats:
    """(candidates, frames). A marker that is missing under one labelling costs the mean of the others."""
    points = np.concatenate([points[:, exchanged(points.shape[1], each)] for each in candidates])
    sure = weights.max(axis=0)
    goal = Goal(points, sure * np.isfinite(points[..., 0]))
    poses = refine(body, first_guess(body, goal), goal, WIDTHS)
    costs = Misfit(body, poses, goal, WIDTHS[-1]).costs * sure.sum() / np.maximum(goal.weights.sum(axis=1), 1e-9)
    return np.asarray(costs.reshape(len(candidates), -1), float)
