"""Rigidity constraints: marker pairs whose distance hardly changes, and what a label swap does to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ...character import anatomy
from ...maths.vectors import Flags, Floats, Indices, length, zeros
from .body import HUMAN, Body
from .fitting import inliers
from .take import Take

LOOSEST = 0.09  # Metres of play, beyond which a pair says nothing.
SOFT_TISSUE = 0.025  # What skin and muscle can add to a distance on one segment.
MAX_RIGID_PAIRS = 8  # Of one marker, so that work grows with the markers and not with their pairs.
SAMPLED_FRAMES = 2000
Pair: TypeAlias = tuple[int, int]
Exchange: TypeAlias = tuple[Pair, ...]  # Pairs of markers that swap labels together.


@dataclass(frozen=True, eq=False)
class RigidityConstraints:
    """Marker pairs `ends` (constraints, 2), with their median `lengths` and `deviations` in metres.

    A distance that is further than its `tolerances` from the usual one is a fault.
    """

    ends: Indices
    lengths: Floats
    deviations: Floats
    tolerances: Floats

    def __getitem__(self, chosen: Indices | Flags) -> "RigidityConstraints":
        return RigidityConstraints(*(values[chosen] for values in vars(self).values()))

    @property
    def noises(self) -> Floats:
        """(constraints,): each distance's usual variation, with a floor for takes in which nothing moves."""
        return self.deviations + 0.1 * self.tolerances

    def touching(self, markers: Indices | int) -> Flags:
        return np.asarray(np.isin(self.ends, markers).any(axis=1))

    def stretches(self, points: Floats, columns: Indices | None = None) -> Floats:
        """(frames, constraints): each distance less its length, or NaN. `columns` remaps the markers."""
        ends = self.ends if columns is None else columns[self.ends]
        return _distances(points, ends) - self.lengths


def find_rigidity_constraints(take: Take, body: Body) -> RigidityConstraints:
    """Finds the rigidity constraints: the anatomy chooses the pairs, and the take gives their lengths."""
    play = _play(body)
    nearness = play + 0.02 * length(body.markers[:, None] - body.markers)
    np.fill_diagonal(nearness, np.inf)
    nearest = nearness <= np.sort(nearness, axis=1)[:, :MAX_RIGID_PAIRS][:, -1:]
    ends = np.argwhere(np.triu((nearest | nearest.T) & (play < LOOSEST), 1))
    distances = _distances(take.points[:: len(take) // SAMPLED_FRAMES + 1], ends)
    is_measured = np.isfinite(distances).sum(axis=0) >= min(5, len(take))
    ends, distances = ends[is_measured], distances[:, is_measured]
    lengths, deviations = np.zeros((2, len(ends)))
    expected = length(np.subtract(*body.markers[ends.T]))
    for index, measured in enumerate(distances.T):
        measured = measured[np.isfinite(measured)]
        measured = inliers(measured, np.abs(measured - expected[index]) < SOFT_TISSUE + play[*ends[index]])
        lengths[index] = np.median(measured)
        deviations[index] = 1.5 * np.median(np.abs(measured - lengths[index]))
    constraints = RigidityConstraints(ends, lengths, deviations, SOFT_TISSUE + play[*ends.T] + 3 * deviations)
    return constraints[deviations < LOOSEST / 3]


def mirrored_groups(body: Body, mirror_pairs: Sequence[Pair]) -> list[Exchange]:
    """The left-right swaps of each whole segment, and of each joint's whole subtree."""
    marker_joints = {pair: body.marker_joints[pair[0]] for pair in mirror_pairs}
    groups = []
    for joint in range(len(anatomy.NAMES)):
        groups.append(tuple(pair for pair, on in marker_joints.items() if HUMAN.is_ancestor[joint, on]))
        groups.append(tuple(pair for pair, on in marker_joints.items() if on == joint))
    return [group for group in dict.fromkeys(groups) if len(group) > 1]


def exchanged(markers: int, exchange: Exchange) -> Indices:
    """(markers,): the column that each marker takes its points from."""
    columns = np.arange(markers)
    for first, second in exchange:
        columns[[first, second]] = second, first
    return columns


def stretches_with_swap(
    points: Floats, frames: Indices, constraints: RigidityConstraints, exchange: Exchange
) -> tuple[RigidityConstraints, Floats]:
    """The constraints that a swap affects, and their errors (2, frames, constraints) without and with it."""
    constraints = constraints[constraints.touching(np.ravel(exchange))]
    involved = np.union1d(constraints.ends, exchange)
    indices, some = np.searchsorted(involved, np.arange(points.shape[1])), points[np.ix_(frames, involved)]
    orders = indices, indices[exchanged(len(indices), exchange)]
    return constraints, np.array([constraints.stretches(some, order) for order in orders])


def _play(body: Body) -> Floats:
    """(markers, markers): about how much the joints between two markers can change their distance."""
    from_joints = body.markers[:, None] - body.joints[HUMAN.angle_joints]
    levers = length(from_joints * (1 - np.eye(3)[HUMAN.angle_axes]))
    swings = (levers * np.minimum(2 * anatomy.SPREADS, 1)) ** 2
    # A marker on a joint's axis belongs to both its segments.
    swings = np.minimum(swings[:, None], swings)
    return np.asarray(np.sqrt((swings * body.angles_between).sum(axis=2)))


def _distances(points: Floats, ends: Indices) -> Floats:
    distances = zeros(len(points), len(ends))
    for index, (first, second) in enumerate(ends):
        distances[:, index] = length(points[:, first] - points[:, second])
    return distances
