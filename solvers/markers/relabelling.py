"""Finds labels that are exchanged or mirrored for a whole take.

Their distances are as steady as any, so only anatomy can tell: the usual body is fitted to a few
frames under each likely exchange, all in one batch, and must fit far better for one to be believed.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ..progress import Steps, finish
from ..vectors import Floats, length
from .body import Body
from .fitting import Goal, Misfit, refine
from .seeding import poses_from_nothing
from .swaps import Exchange, exchanged, mirrored_groups

FRAMES = 5
WIDTHS = (0.15, 0.1, 0.06, 0.06, 0.06)
CLEAR_GAIN = 0.06**2  # About what one landmark costs that is 100 mm from its site.
NEAR = 0.16  # Metres.
MOST_TRIED = 20
MOST_EXCHANGES = 12


def whole_take_swaps(
    body: Body, goal: Goal, mirror_pairs: Sequence[tuple[int, int]]
) -> Steps[list[Exchange]]:
    """The exchanges to make, in order. `body` need not be calibrated, and `goal` has a few frames."""
    found: list[Exchange] = []
    groups, points, trust = mirrored_groups(body, mirror_pairs), goal.points, goal.weights.max(axis=0)
    while len(found) < MOST_EXCHANGES:
        yield len(found) / MOST_EXCHANGES
        as_labelled = _misfit(body, points, trust)
        pairs = _likely_pairs(body, as_labelled, trust, mirror_pairs)
        if not (candidates := [*groups, *((pair,) for pair in pairs)]):
            break
        tried = np.array([points[:, exchanged(len(trust), each)] for each in candidates])
        gains = as_labelled.costs - _misfit(body, np.concatenate(tried), trust).costs.reshape(len(tried), -1)
        # Where a pair's exchange moves a gap, the costs are of different markers and say nothing.
        moves_gap = (np.isnan(tried) != np.isnan(points)).any(axis=(2, 3))
        gains[len(groups) :][moves_gap[len(groups) :]] = 0
        # The gain must show in most frames, and so cannot come from one frame's wrong minimum.
        gains = np.median(gains, axis=1)
        if gains.max() < CLEAR_GAIN:
            break
        found.append(candidates[gains.argmax()])
        points = tried[gains.argmax()]
    return found


def _misfit(body: Body, points: Floats, trust: Floats) -> Misfit:
    goal = Goal(points, trust * np.isfinite(points[..., 0]))
    return Misfit(body, finish(poses_from_nothing(body, goal, WIDTHS)), goal, WIDTHS[-1])


def _likely_pairs(
    body: Body, misfit: Misfit, trust: Floats, mirror_pairs: Sequence[tuple[int, int]]
) -> list[tuple[int, int]]:
    """Those whose markers are the nearest to each other's places, and those that a twist could hide."""
    predicted = misfit.articulation.markers.T
    apart = np.median(length((predicted + misfit.residuals.T)[:, :, None] - predicted[:, None]), axis=0)
    misses = trust[:, None] * np.log1p((apart.T / WIDTHS[-1]) ** 2)
    harms = misses + misses.T - np.diag(misses) - np.diag(misses)[:, None]
    pairs = [pair for pair in combinations(range(len(trust)), 2) if trust[list(pair)].max() > 0.3]
    likeliest = sorted(pairs, key=harms.__getitem__)[:MOST_TRIED]
    neighbours = [
        (first, second)
        for first, second in pairs
        if body.carriers[first] == body.carriers[second] and min(trust[first], trust[second]) > 0.3
        if length(body.markers[first] - body.markers[second]) < NEAR
    ]
    # A limb can reach across to a marker on the other side, and leave no miss.
    return list(dict.fromkeys([*likeliest, *neighbours[:MOST_TRIED], *mirror_pairs]))
