"""What probing has shown of a rig, and which of its controls carry which."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...maths.vectors import (
    Floats,
    cross,
    length,
)
from .drives import Drives
from .probing import Responses
from .wiring import Wiring


@dataclass(frozen=True, eq=False)
class RigModel:
    """What probing has shown of a rig."""

    wiring: Wiring
    responses: Responses
    drives: Drives


class Carriers(NamedTuple):
    """The driven nodes whose steps turn and move a control's space, or None."""

    turning: int | None
    moving: int | None


def find_carriers(model: RigModel) -> dict[int, Carriers]:
    """For each driven node, those that its space was most nearly rigid with under probing."""
    responses, drives = model.responses, model.drives
    driven = sorted({*drives.controls, *(node for chain in drives.chains for node in chain.reach.chain)})
    heads, spins, shifts = responses.base.heads[0], responses.spins, responses.shifts

    def turning_as(node: int) -> int:
        return drives.turns[node].watched if node in drives.turns else node

    def best(errors: Iterable[Floats], others: list[int], alone: Floats) -> int | None:
        costs = [float(length(it).sum()) for it in (alone, *errors)]
        return [None, *others][int(np.argmin(costs))]

    found, effects = {}, model.wiring.effects()
    for node in driven:
        own, parent = responses.probes_of(node), model.wiring.nodes[node].parent
        is_seed = node in drives.turns and drives.turns[node].is_seed
        watched = parent if is_seed and parent >= 0 else turning_as(node)
        probes = np.setdiff1d([responses.probes_of(it) for it in drives.controls], own)
        is_above = effects[:, watched] | effects[:, node]
        parents = parent, model.wiring.nodes[watched].parent  # An IK's target moves the shin under its foot.
        others = [
            it for it in driven if it != node and (it in parents or (is_above[it] and not effects[node, it]))
        ]
        spin, shift = spins[probes, watched], shifts[probes, node]
        turned = [spins[probes, turning_as(it)] for it in others]
        moved = (
            shifts[probes, it] + cross(by, heads[node] - heads[it])
            for it, by in zip(others, turned, strict=True)
        )
        found[node] = Carriers(
            best((spin - it for it in turned), others, spin),
            best((shift - it for it in moved), others, shift),
        )
    return found
