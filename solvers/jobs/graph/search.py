"""Finds the route that best fits a course, by dynamic programming over arc length.

Playing on moves one node of the lattice with each step along the course. A node's cost there is how
far its curvature, speed and tags are from those wanted. A transition pays for the nodes of its blend.
"""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...animation.clip_database import PAUSE
from ...maths.vectors import Floats, Indices
from ...progress import Steps
from .lattice import STEP, Lattice, finish_costs, start_costs
from .route import NoRouteError, Route
from .settings import FollowSettings

# Costs for each leg length travelled: of squared errors in curvature, in the log of speed and in facing.
BENDING, HURRYING, CRABBING = 5.0, 6.0, 2.0
WRONG_TAG = 25.0  # More than for walking backwards, so that even such clips are used where asked for.
WAITING = 0.2  # For each second of standing on the way.
BLEND, POOR_BLEND = 0.06, 25.0  # Costs of a transition: as such, and for its squared roughness.
VEERING = 3.0  # And for the squared angle between the two clips' headings there.
FORCED_CHANGE, FORCED_REST = 10.0, 40.0  # Extra for a forced one: more than a clip that does the same.
# Few clips cannot make every length. A route may be off by this share, or so many steps if that is less.
MAX_STRETCH, MAX_STRETCH_STEPS = 0.08, 15
STRETCHING = 0.05  # For the square of those steps.
NOISE, NOISE_STEPS = 0.05, 50  # The most random cost per segment, and the steps that it lasts.
MAX_CHOICES = 30_000_000  # Steps times nodes that are remembered. A longer course is searched in parts.
LOOKAHEAD = 150  # Steps of each part that are searched again with the next.
Choices: TypeAlias = NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Course:
    """What is wanted at each step: `curvature`, `speed`, and an index into `tags`, where "" is any.

    Speeds that are off by less than the factor `leeway` are as good as any.
    """

    curvature: Floats
    speed: Floats
    leeway: float
    tags: list[str]
    tag_of: Indices


class SearchResult(NamedTuple):
    """A route, and the step of the course at which each of its pieces begins, then the last."""

    route: Route
    steps: Floats


def search(
    lattice: Lattice, course: Course, settings: FollowSettings, start: float | None
) -> Steps[SearchResult]:
    """The cheapest route, from the sample `start` if that is given."""
    total, part = len(course.curvature) - 1, max(MAX_CHOICES // len(lattice), 4 * LOOKAHEAD)
    costs, graph = _Costs(lattice, course, settings.seed), lattice.pruned.graph
    starts, ends = (
        start_costs(lattice, settings.start_at_rest, start),
        finish_costs(lattice, settings.end_at_rest),
    )
    onward = np.where(np.isin(np.arange(len(lattice)), lattice.endless), 0, np.inf)

    taken: list[tuple[int, int]] = []
    done, first, origin = 0, starts.costs, -1
    while True:
        is_last = done + part >= total
        stop = min(done + part, total)
        slack = min(int(MAX_STRETCH * total), MAX_STRETCH_STEPS) if is_last else 0
        goal = _Goal(ends.costs if is_last else onward, stop, slack)
        end, choices = yield from _forward(lattice, costs, first, done, goal)
        beginning, arrivals = _backward(lattice, choices, end)
        origin = beginning if origin < 0 else origin
        # Go on from the last arrival that the end of this part can hardly have affected.
        settled = [it for it in arrivals if it[0] <= stop - done - LOOKAHEAD] or arrivals
        taken += [(done + step, edge) for step, edge in (arrivals if is_last else settled)]
        if is_last:
            break
        done, node = (taken[-1][0], lattice.arrives[taken[-1][1]]) if settled else (stop, end)
        first = np.where(np.arange(len(lattice)) == node, 0, np.inf)

    steps, edges = np.array(taken, int).reshape(-1, 2).T
    blends = graph.transitions[lattice.chosen[edges]]
    opening, closing = starts.samples[origin], ends.samples[end]
    if origin == 0:
        opening = blends.source[0] - max(graph.radius, PAUSE)
    if end == len(lattice) - 1:
        closing = blends.target[-1] + max(graph.radius, PAUSE)
    route = Route(graph.database, graph.radius, opening, blends, closing)
    return SearchResult(
        route, np.concatenate([[0], steps - lattice.second_half[edges], [done + len(choices) - 1]])
    )


class _Costs:
    """The costs of all nodes at each step of the course."""

    def __init__(self, lattice: Lattice, course: Course, seed: int) -> None:
        self._lattice, self._course, self._seed = lattice, course, seed
        self.total = len(course.curvature) - 1
        self._setting: object = None
        self._steady = np.zeros(0, np.float32)

    def at(self, step: int) -> Floats:
        lattice, course, step = self._lattice, self._course, min(step, self.total)
        wanted = round(float(np.log(course.speed[step])), 2)
        setting = step // NOISE_STEPS, course.tag_of[step], wanted
        if setting != self._setting:  # Only the curvature changes at every step.
            noise = np.random.default_rng([self._seed, step // NOISE_STEPS]).random(
                lattice.segment_of[-1] + 1
            )
            hurry = np.maximum(np.abs(lattice.log_speed - wanted) - np.log(course.leeway), 0)
            steady = NOISE * noise[lattice.segment_of] + HURRYING * hurry**2 + CRABBING * lattice.crabbing
            steady += WAITING / STEP * lattice.wait
            if tag := course.tags[course.tag_of[step]]:
                steady += WRONG_TAG * ~lattice.pruned.tagged[tag][lattice.nearest]
            self._setting, self._steady = setting, (STEP * steady).astype(np.float32)
        bending = np.square(lattice.curvature - np.float32(course.curvature[step]))
        return np.asarray(self._steady + STEP * BENDING * bending)


class _Goal(NamedTuple):
    """The cost of stopping at each node, and the step to stop at, give or take the `slack`."""

    costs: Floats
    step: int
    slack: int


def _forward(
    lattice: Lattice, costs: _Costs, first: Floats, done: int, goal: _Goal
) -> Steps[tuple[int, Choices]]:
    """The forward pass: the cheapest route's last node, and each step's transition into each group, or -1.

    `first` has the cost of being at each node after `done` steps.
    """
    steps, cheapest = range(done, goal.step + goal.slack + 1), (np.inf, 0, 0)
    count, depth = len(lattice), int(lattice.span.max(initial=0)) + 1
    # The last few steps. `sums` add the nodes' costs up along the segments, so a blend's is a difference.
    # `best` is the least cost so far, less that sum: it stays the same while a segment plays on.
    sums, best = np.zeros((depth, count)), np.full((depth, count), np.inf)
    best[0] = first
    choices = np.full((len(steps), len(lattice.groups)), -1, np.int32)
    gates, shut = lattice.arrives[lattice.groups], np.flatnonzero(~lattice.is_open)
    group_of = np.searchsorted(gates, lattice.arrives)
    leaving = lattice.leaves - lattice.span * count
    source, target = (nodes - lattice.second_half * count for nodes in (lattice.sources, lattice.targets))
    blends, row = BLEND + POOR_BLEND * lattice.roughness**2 + VEERING * lattice.veer**2, 0
    starts_or_stops = (lattice.leaves == 0) | (lattice.arrives == count - 1)
    blends += lattice.forced * np.where(starts_or_stops, FORCED_REST, FORCED_CHANGE)
    for index, step in enumerate(steps[1:], 1):
        if index % 16 == 0:
            yield min(step / costs.total, 1)
        before, row = row, index % depth
        sums[row, 1:], best[row, 1:] = sums[before, :-1] + costs.at(step)[1:], best[before, :-1]
        best[row, 0] = best[row, shut] = np.inf
        if len(gates):
            # Negative indices wrap round to the ring buffer's end, as they should.
            offers = best.ravel()[leaving + row * count] + blends
            offers += sums.ravel()[source + row * count] - sums.ravel()[target + row * count]
            least = np.minimum.reduceat(offers, lattice.groups)
            least[least >= best[row, gates]] = np.nan
            winners = np.flatnonzero(offers == least[group_of])
            best[row, lattice.arrives[winners]], choices[index, group_of[winners]] = offers[winners], winners
        if step >= goal.step - goal.slack:
            totals = best[row] + sums[row] + goal.costs + STRETCHING * (step - goal.step) ** 2
            cheapest = min(cheapest, (totals.min(), index, int(totals.argmin())))
    cost, index, node = cheapest
    if not np.isfinite(cost):
        raise NoRouteError(
            "The clips give no way along the whole curve: "
            "add longer clips with like steps, or lengthen the curve"
        )
    return node, choices[: index + 1]


def _backward(lattice: Lattice, choices: Choices, node: int) -> tuple[int, list[tuple[int, int]]]:
    """Backtracks from the last step's `node`: the first node, and the step and index of each arrival."""
    group_at = {gate: group for group, gate in enumerate(lattice.arrives[lattice.groups].tolist())}
    step, arrivals = len(choices) - 1, []
    while step > 0:
        edge = int(choices[step, group_at[node]]) if node in group_at else -1
        if edge < 0:
            step, node = step - 1, node - 1
        else:
            arrivals.append((step, edge))
            step, node = step - int(lattice.span[edge]), int(lattice.leaves[edge])
    return node, arrivals[::-1]
