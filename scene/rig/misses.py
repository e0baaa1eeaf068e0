"""Passes on where a control rig's pose misses the one that a job wanted, to the operator that runs it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ...solvers.errors import RigError
from ...solvers.ik.controls import Miss

MAX_LISTED = 3

_collectors: list[tuple[list[Miss], list[str]]] = []


@contextmanager
def collected() -> Iterator[list[str]]:
    """Yields a list that has, on exit, the warnings on all that was keyed meanwhile."""
    found, warnings = collector = list[Miss](), list[str]()
    _collectors.append(collector)
    try:
        yield warnings
    finally:
        _collectors[:] = [it for it in _collectors if it is not collector]
    worst: dict[str, Miss] = {}
    for miss in sorted(found, key=lambda it: (it.distance, it.angle), reverse=True):
        worst.setdefault(miss.bone, miss)
    if worst:
        listed = ", ".join(map(str, list(worst.values())[:MAX_LISTED]))
        more = f", and {len(worst) - MAX_LISTED} more by less" if len(worst) > MAX_LISTED else ""
        warnings.append(f"The rig's controls cannot give all of the pose: {listed}{more}")


def report(rig: str, misses: Sequence[Miss]) -> None:
    """Raises if the legs miss by so much that the result is no use, and else notes the misses."""
    if useless := [it for it in misses if it.is_useless]:
        raise RigError(
            f'No control of "{rig}" can move its legs as needed, so {useless[0]}: '
            "turn off the constraint, driver or lock that holds that bone, or one above it"
        )
    remark(misses)


def remark(misses: Sequence[Miss]) -> None:
    for found, _ in _collectors[-1:]:
        found += misses


def note(warning: str) -> None:
    for _, warnings in _collectors[-1:]:
        warnings += {warning}.difference(warnings)


def about_cycle(cycle: Sequence[str]) -> str:
    names = ", ".join(f'"{name}"' for name in cycle)
    return f"{names} depend on each other in a cycle: clear the parent or the constraint that closes it"
