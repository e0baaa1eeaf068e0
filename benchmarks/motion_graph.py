"""Distances between all pairs of poses beside their bare matrix products, large builds, and long loops.

This runs on one core. Neither side uses the matrix's symmetry, though a build does. The builds are of
generated walks, in which every step is like every other, so that they have the most transitions. Their
memory leaves out the clips' own keys.
"""

import one_core  # noqa: F401

# isort: split
import os
import time
import tracemalloc
from collections.abc import Callable
from typing import Any, cast

import bpy
import numpy as np

import surefoot
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.context import current_scene, empty_scene, select_only
from surefoot.solvers.animation.pose_distance import TILE, DistanceMatrix
from surefoot.solvers.sample_walk import Gait, sample_walk

FRAMES, POINTS, RADIUS, ROUNDS = 6000, 17, 5, 5
# Frames, their rate, and the clips that they are in. At 30 Hz every frame is a sample.
LIBRARIES = ((15_000, 120, 15), (60_000, 120, 60), (60_000, 120, 1), (30_000, 30, 30), (60_000, 30, 60))
LOOPS = 600, 6_000, 60_000  # Frames.


def distance_times() -> None:
    """Both sides do every pair, with no use of symmetry, in float32 and in tiles of one size."""
    points = np.random.default_rng(0).normal(size=(FRAMES, POINTS, 3))
    weights, starts = np.full(POINTS, 1 / POINTS), range(0, FRAMES, TILE)
    level = np.ascontiguousarray(points[..., :2].reshape(FRAMES, -1), np.float32)
    turned, heights = level[:, ::-1].copy(), np.ascontiguousarray(points[..., 2], np.float32)

    def distances() -> None:
        table = DistanceMatrix(points, weights, np.ones(FRAMES, bool), RADIUS)
        for row in starts:
            for column in starts:
                table.tile(row, column)

    def products(size: int) -> None:
        for row in range(0, FRAMES, size):
            for column in range(0, FRAMES, size):
                for left, right in ((level, level), (turned, level), (heights, heights)):
                    left[row : row + size] @ right[column : column + size].T

    jobs = (distances, lambda: products(TILE), lambda: products(FRAMES))
    ours, tiled, whole = np.min([[_seconds(job) for job in jobs] for _ in range(ROUNDS)], axis=0)
    print(f"\nAll pairs of {FRAMES:,} frames, of {POINTS} points in windows of {2 * RADIUS + 1}, take")
    print(
        f"{ours:.2f} s, {1e9 * ours / FRAMES**2:.1f} ns a pair: {ours / tiled:.1f} times the three products"
    )
    print(f"in tiles, and {ours / whole:.1f} times the three products done whole.")


def build_row(frames: int, rate: int, clips: int) -> str:
    """The whole operators. Every generated step is like every other, which gives the most transitions."""
    empty_scene().render.fps = rate
    random, seconds = np.random.default_rng(0), frames / clips / rate
    gaits = (
        Gait(seconds, rate, random.uniform(0.9, 1.3), random.uniform(1, 1.2), turn=random.normal(0, 0.3))
        for _ in range(clips)
    )
    select_only([add_animated_armature("Walk", sample_walk(gait)[0]) for gait in gaits])
    current_scene().collection.objects.link(curve := _circle())
    operators = cast(Any, bpy.ops).surefoot
    building = _seconds(operators.build_graph)
    following = _seconds(lambda: operators.follow_path(curve=curve.name))
    peak = _peak_megabytes(operators.build_graph)
    return f"| {frames:,} | {rate} | {clips} | {building:.1f} | {peak:.0f} | {following:.1f} |"


def loop_row(frames: int) -> str:
    """The whole operator, on a generated walk at 30 Hz."""
    empty_scene().render.fps = 30
    select_only([add_animated_armature("Walk", sample_walk(Gait(frames / 30, 30))[0])])
    operators = cast(Any, bpy.ops).surefoot
    return (
        f"| {frames:,} | {_seconds(operators.make_loop):.1f} | {_peak_megabytes(operators.make_loop):.0f} |"
    )


def _peak_megabytes(job: Callable[[], object]) -> float:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def _circle() -> bpy.types.Object:
    data = bpy.data.curves.new("Circle", "CURVE")
    spline, angles = data.splines.new("POLY"), np.linspace(0, 6, 200)
    spline.points.add(len(angles) - 1)
    spline.points.foreach_set(
        "co", (5 * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles, 0 * angles])).ravel().tolist()
    )
    return bpy.data.objects.new("Circle", data)


def _seconds(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def main() -> None:
    distance_times()
    surefoot.register()
    rows = [build_row(*library) for library in LIBRARIES]
    print(
        "\n| Frames | Hz | Clips | Build, s | Its peak MB | Follow 30 m, s |",
        "| --- " * 6 + "|",
        *rows,
        sep="\n",
        flush=True,
    )
    loops = [loop_row(frames) for frames in LOOPS]
    print("\n| Frames | Make Loop, s | Its peak MB |", "| --- " * 3 + "|", *loops, sep="\n", flush=True)
    os._exit(0)  # The bpy module can crash or hang on a normal exit.


if __name__ == "__main__":
    main()
