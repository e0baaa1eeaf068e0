"""Progress reporting: a long solver is a generator, so that its caller can show progress or cancel it."""

from collections.abc import Generator
from typing import TypeAlias, TypeVar

Result = TypeVar("Result")
Steps: TypeAlias = Generator[float, None, Result]  # Yields progress from 0 to 1, and returns the result.


def finish(steps: Steps[Result]) -> Result:
    """Runs a solver to completion, and returns its result."""
    while True:
        try:
            next(steps)
        except StopIteration as stop:
            result: Result = stop.value
            return result


def stage(steps: Steps[Result], start: float, end: float) -> Steps[Result]:
    """Runs a solver as one stage of a longer job, mapping its progress to the range `start` to `end`."""
    while True:
        try:
            yield start + (end - start) * next(steps)
        except StopIteration as stop:
            result: Result = stop.value
            return result
