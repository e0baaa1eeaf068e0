"""Marker tracking beside OpenSim and Momentum, on one core, with the same calibrated body and markers.

Surefoot starts from nothing, with its limits, robust loss and smoothing on. The peers are given their first
pose. Momentum has limits, the same loss, and its cheapest tuning that comes within 1% of Surefoot's RMS.
OpenSim solves up to 300 of the frames in view. Times are the processor's, the best of three rounds. Each cell
has Surefoot's speed as a multiple of the peer's, and then how much larger its RMS is on the same frames.

Where the performer is out of view, Surefoot also eases the body through those frames, which costs time and
RMS. Momentum fits the few markers that are left, in any pose. Such a take has a second row, for its longest
span in view, where both do the same job.
"""

import one_core  # noqa: F401

# isort: split
import pymomentum.solver2  # noqa: F401 (it must be loaded before numpy)

# isort: split
import argparse
import time
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path

import numpy as np

from linkage import Run, linkage
from marker_takes import generated_take, solved
from momentum_peer import Momentum
from opensim_peer import OpenSim
from surefoot.formats.marker_files import read_markers
from surefoot.solvers.errors import SurefootError
from surefoot.solvers.ik.tree import Poses
from surefoot.solvers.jobs.markers.body import Body
from surefoot.solvers.jobs.markers.coverage import coverage_of
from surefoot.solvers.jobs.markers.fitting import Observations
from surefoot.solvers.jobs.markers.take import Take
from surefoot.solvers.jobs.markers.tracking import track
from surefoot.solvers.maths import signals
from surefoot.solvers.maths.vectors import Flags, Indices
from surefoot.solvers.progress import finish

GENERATED_SECONDS = 20
STRETCHES, STRETCH = 6, 50  # OpenSim is slow, so it gets this many runs of this many frames.


def tracked(body: Body, take: Take) -> tuple[Run, Poses]:
    goal = Observations(take.points, take.seen.astype(float))
    start = time.process_time()
    poses = finish(track(body, goal, take.rate))
    seconds = time.process_time() - start
    return Run(seconds, body.markers_in(poses)), poses


def longest_span(in_view: Flags) -> slice:
    return max(signals.spans(in_view), key=lambda it: it.stop - it.start)


def stretches_of(in_view: Flags) -> Indices:
    """(stretches, frames of each), spread evenly over the longest span in view. A short span is one."""
    span = longest_span(in_view)
    if (frames := span.stop - span.start) <= STRETCHES * STRETCH:
        return np.arange(span.start, span.stop)[None]
    starts = span.start + (np.arange(STRETCHES) + 0.5) * frames / STRETCHES - STRETCH / 2
    return np.add.outer(np.array(starts, np.intp), np.arange(STRETCH))


def fastest_runs(contenders: dict[str, Callable[[], Run]], rounds: int) -> dict[str, Run]:
    """They take turns, so that a busy spell of the machine slows them all."""
    runs = [{name: run() for name, run in contenders.items()} for _ in range(rounds)]
    return {name: min((each[name] for each in runs), key=lambda run: run.seconds) for name in contenders}


def rows_of(title: str, recorded: Take, rounds: int) -> Iterator[str]:
    solution = solved(recorded)
    body, take = solution.body, solution.repaired.take
    in_view = ~coverage_of(body, take.seen, take.rate).is_poor
    yield compare(title, body, take, in_view, rounds)
    if not in_view.all():
        span = longest_span(in_view)
        yield compare("The same, in view", body, take[span], in_view[span], rounds)


def compare(title: str, body: Body, take: Take, in_view: Flags, rounds: int) -> str:
    first, poses = tracked(body, take)
    model, stretches = linkage(body, poses), stretches_of(in_view)
    momentum = Momentum(model, take)
    tuning = momentum.fastest_tuning(first.rms(take.points))
    limited, unlimited = OpenSim(model, take, limited=True), OpenSim(model, take, limited=False)
    contenders = {
        "Surefoot": lambda: tracked(body, take)[0],
        "Momentum": lambda: momentum.track(tuning),
        "OpenSim, with limits": lambda: limited.track(stretches),
        "OpenSim, without limits": lambda: unlimited.track(stretches),
    }
    runs = fastest_runs(contenders, rounds)

    ours = runs.pop("Surefoot")
    cells = [title, f"{len(take):,}", f"{in_view.mean():.0%}", f"{len(take) / ours.seconds:,.0f}"]
    for name, run in runs.items():
        frames = stretches.ravel() if name.startswith("OpenSim") else np.arange(len(take))
        speed, observed = len(frames) / run.seconds, take.points[frames]
        rms, our_rms = run.rms(observed), ours._replace(markers=ours.markers[frames]).rms(observed)
        cells.append(f"{len(take) / ours.seconds / speed:.3g}, {our_rms / rms - 1:+.1%}")
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("takes", nargs="*", type=Path, help="C3D or TRC files, or none for a generated take")
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=3)
    options = parser.parse_args()
    print(*(f"{name} {version(name)}" for name in ("numpy", "opensim", "pymomentum-core")), sep=", ")
    print("| Take | Frames | In view | Frames/s | Momentum | OpenSim, with limits | OpenSim, without |")
    print("| --- " * 7 + "|")
    try:
        takes = [(path.name, next(iter(read_markers(path).takes.values()))) for path in options.takes]
        for title, take in takes or [("Generated", generated_take(GENERATED_SECONDS))]:
            print(*rows_of(title, take, options.rounds), sep="\n", flush=True)
    except SurefootError as error:
        raise SystemExit(str(error)) from error


if __name__ == "__main__":
    main()
