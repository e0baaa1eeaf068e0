"""The whole marker solve (label, calibrate, repair, track) on one core. Memory is a fresh process's peak."""

import one_core  # noqa: F401

# isort: split
import argparse
import multiprocessing
import resource
import sys
import time

from marker_takes import MARKER_SET, RATE, generated_take, solved

MINUTES = (0.5, 1, 2, 5, 10)


def table_row(minutes: float) -> str:
    """The peak is that of the whole process: Python, numpy, scipy, the take and the solve."""
    take = generated_take(60 * minutes)
    start = time.process_time()
    solution = solved(take)
    seconds = time.process_time() - start
    rms = solution.fit.rms()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return (
        f"| {minutes:g} | {len(take):,} | {seconds:.2f} | {1e6 * seconds / len(take):.0f} "
        f"| {peak / 1e6:.0f} | {1000 * rms:.2f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", nargs="*", type=float, default=MINUTES)
    lengths = parser.parse_args().minutes
    print(f"\nThe takes are generated, with {MARKER_SET} markers at {RATE} Hz.")
    print("| Minutes | Frames | Seconds | µs a frame | Peak MB | RMS mm |")
    print("| --- | --- | --- | --- | --- | --- |", flush=True)
    for minutes in lengths:
        with multiprocessing.get_context("spawn").Pool(1) as fresh:
            print(fresh.apply(table_row, [minutes]), flush=True)


if __name__ == "__main__":
    main()
