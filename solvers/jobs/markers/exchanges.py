"""Candidate label swaps, and their effect on the rigidity constraints."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from ...character import anatomy
from ...maths.vectors import Floats, Indices
from .body import Body
from .rigidity import RigidityConstraints

Pair: TypeAlias = tuple[int, int]
Exchange: TypeAlias = tuple[Pair, ...]  # Pairs of markers that swap labels together.


def mirrored_groups(body: Body, mirror_pairs: Sequence[Pair]) -> list[Exchange]:
    """The left-right swaps of each whole segment, and of each joint's whole subtree."""
    carriers = {pair: body.carriers[pair[0]] for pair in mirror_pairs}
    groups = []
    for joint in range(len(anatomy.NAMES)):
        groups.append(tuple(pair for pair, on in carriers.items() if anatomy.IS_ANCESTOR[joint, on]))
        groups.append(tuple(pair for pair, on in carriers.items() if on == joint))
    return [group for group in dict.fromkeys(groups) if len(group) > 1]


def exchanged(markers: int, exchange: Exchange) -> Indices:
    """(markers,): the column that each marker takes its points from."""
    columns = np.arange(markers)
    for first, second in exchange:
        columns[[first, second]] = second, first
    return columns


def both_ways(
    points: Floats, frames: Indices, ties: RigidityConstraints, exchange: Exchange
) -> tuple[RigidityConstraints, Floats]:
    """The constraints that a swap affects, and their errors (2, frames, constraints) without and with it."""
    ties = ties[ties.touching(np.ravel(exchange))]
    involved = np.union1d(ties.ends, exchange)
    places, some = np.searchsorted(involved, np.arange(points.shape[1])), points[np.ix_(frames, involved)]
    orders = places, places[exchanged(len(places), exchange)]
    return ties, np.array([ties.stretches(some, order) for order in orders])
