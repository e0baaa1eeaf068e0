"""Passes on where a control rig's pose misses the one that a job wanted, to the operator that runs the job."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ...solvers.errors import RigError
from ...solvers.ik.controls import Miss

MAX_LISTED = 3

_collectors: list[list[Miss]] = []


@contextmanager
def collected() -> Iterator[list[str]]:
    """Yields a list that has, on exit, a warning on the misses of all that was written meanwhile."""
    found: list[Miss] = []
    warnings: list[str] = []
    _collectors.append(found)
    try:
        yield warnings
    finally:
        _collectors[:] = [it for it in _collectors if it is not found]
    worst = {it.bone: it for it in sorted(found, key=lambda it: (it.distance, it.angle))}
    ranked = sorted(worst.values(), key=lambda it: (it.distance, it.angle), reverse=True)
    if ranked:
        more = f", and {len(ranked) - MAX_LISTED} more by less" if len(ranked) > MAX_LISTED else ""
        warnings.append(f"The rig's controls cannot give all of the pose: {_listed(ranked)}{more}")


def report(rig: str, misses: Sequence[Miss], cycle: Sequence[str] = ()) -> None:
    """Raises if the legs miss by so much that the result is no use, and else notes the misses."""
    if useless := [it for it in misses if it.is_useless]:
        if cycle:
            raise RigError(about_cycle(cycle))
        raise RigError(
            f'No control of "{rig}" can move its legs as needed, and {_listed(useless[:1])}: '
            "turn off the constraint, driver or lock that holds that bone, or one above it"
        )
    for found in _collectors[-1:]:
        found += misses


def about_cycle(cycle: Sequence[str]) -> str:
    names = ", ".join(f'"{name}"' for name in cycle)
    return f"{names} depend on each other in a cycle: clear the parent or the constraint that closes it"


def _listed(misses: Sequence[Miss]) -> str:
    return ", ".join(map(str, misses[:MAX_LISTED]))
