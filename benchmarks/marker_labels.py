"""How well each take is fitted, and whether labels that are swapped for the whole take are put right.

Each take is solved as it is, and then in seeded trials. Most swap two markers, chosen at random, and every
fourth swaps left and right on one limb or segment. A trial is put right if the solver's markers are then
those of the take as it was. Without a file, the take is generated. The marker sites were adjusted on public
takes.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from marker_takes import generated_take, solved
from surefoot.formats.marker_files import read_markers
from surefoot.solvers.jobs.markers import Take
from surefoot.solvers.jobs.markers.layout import mirror_pairs
from surefoot.solvers.jobs.markers.rigidity import Exchange, exchanged, mirrored_groups
from surefoot.solvers.jobs.markers.solve import Solution

TRIALS, MAX_SECONDS = 13, 10
OUTCOMES = "Put right", "Named in a warning", "Missed"


def exchanges(solution: Solution) -> Iterator[Exchange]:
    random, layout = np.random.default_rng(0), solution.performer.layout
    groups = mirrored_groups(solution.body, mirror_pairs(layout))
    for trial in range(TRIALS):
        first, second = random.choice(len(layout), 2, replace=False).tolist()
        yield groups[random.integers(len(groups))] if trial % 4 == 3 and groups else ((first, second),)


def outcome(take: Take, exchange: Exchange) -> str:
    solution = solved(replace(take, points=take.points[:, exchanged(len(take.labels), exchange)]))
    swapped = [take.labels[marker] for pair in exchange for marker in pair]
    found, true = (it.only(swapped).points for it in (solution.repaired.take, take))
    if (np.isclose(found, true, rtol=0, atol=0.001, equal_nan=True).mean(axis=0) > 0.5).all():
        return OUTCOMES[0]
    return OUTCOMES[2 if solution.misplaced.keys().isdisjoint(swapped) else 1]


def row(name: str, recorded: Take) -> str:
    solution = solved(recorded)
    take = solution.repaired.take[: round(MAX_SECONDS * recorded.rate)]
    counts = Counter(outcome(take, exchange) for exchange in exchanges(solution))
    cells = name, len(take.labels), f"{1000 * solution.fit.rms():.1f}", *(counts[it] for it in OUTCOMES)
    return f"| {' | '.join(map(str, cells))} |"


if __name__ == "__main__":
    takes = {path.name: next(iter(read_markers(path).takes.values())) for path in map(Path, sys.argv[1:])}
    print(f"| Take | Markers | RMS mm | {' | '.join(OUTCOMES)} |", "| --- " * 6 + "|", sep="\n")
    for name, take in (takes or {"Generated": generated_take(MAX_SECONDS)}).items():
        print(row(name, take), flush=True)
