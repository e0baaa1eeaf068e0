"""Jobs are timed beside Blender's Bake Action in the same run, as whole operators: the best of five.

They get the first BVH file, or else generated motion of 2,752 frames, lengthened by playing it forwards and
backwards in turn. A clip that then ends as it starts is a cycle, which costs more. A share is of Bake
Action's time for a frame of the shortest clip. Memory is the peak that Python and numpy hold, without the new
action. On a shared machine the ratios vary by about a fifth from run to run.
"""

import os
import sys
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

import bpy
import numpy as np

from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.clip.reading import read_motion
from surefoot.scene.clip.rekeying import rekey_motion
from surefoot.scene.context import empty_scene
from surefoot.scene.fcurves.curves import Curves
from surefoot.scene.fcurves.frames import sample_frames
from surefoot.scene.files.opening import open_file
from surefoot.scene.rig.armature import read_skeleton
from surefoot.solvers.animation import Motion, concatenate
from surefoot.solvers.sample_walk import Gait, sample_walk, with_skating

RATE = 120
LENGTHS = (1, 2, 5, 10)
TRIES = 5
operators: Any = bpy.ops
Job = Callable[[], object]
Stage = Callable[[Motion], None]


def chosen_clip() -> Motion:
    """The BVH file that the command line names, or else a generated, skating walk of 2,752 frames."""
    return read_clip(Path(sys.argv[1])) if sys.argv[1:] else skating_walk()


def skating_walk() -> Motion:
    return with_skating(sample_walk(Gait(seconds=2752 / RATE, rate=RATE))[0])


def read_clip(path: Path) -> Motion:
    """Without its first frame, which is often a T-pose."""
    armature = open_file(path).armature
    return read_motion(armature, read_skeleton(armature), sample_frames(Curves(armature)), RATE)[1:]


def lengthened(motion: Motion, times: int) -> Motion:
    """Forwards and backwards in turn, so that it is one long shot without a cut."""
    backwards = replace(motion[::-1], rate=motion.rate)
    return concatenate([backwards if number % 2 else motion for number in range(times)])


def stage(motion: Motion) -> None:
    """A scene with the clip keyed as the BVH importer keys it: rotations, and the root's location."""
    empty_scene().render.fps = RATE
    still = Motion.at_rest(motion.skeleton, len(motion), RATE)
    armature = add_animated_armature("Clip", still[:1], rotation_mode="XYZ")
    for curve in (curves := Curves(armature)):
        curves.remove(curve)
    rekey_motion(armature, still, motion, np.arange(1.0, len(motion) + 1))


def seconds(motion: Motion, job: Job, prepare: Stage = stage) -> float:
    """In a fresh scene."""
    prepare(motion)
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def bake(frames: int) -> None:
    operators.object.mode_set(mode="POSE")
    operators.nla.bake(
        frame_start=1, frame_end=frames, only_selected=False, visual_keying=True, bake_types={"POSE"}
    )


def peak_megabytes(motion: Motion, job: Job, prepare: Stage) -> float:
    """What Python and numpy hold at most. The new action is Blender's, and as large as its source."""
    prepare(motion)
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def beside_bake(clip: Motion, job: Job, prepare: Stage = stage) -> list[str]:
    """The lines of a table. `prepare` makes the scene that `job` runs in, and is not timed."""
    motions = [lengthened(clip, times) for times in LENGTHS]
    # They take turns, since a shared machine's speed drifts.
    rounds = [
        [seconds(clip, lambda: bake(len(clip))), *(seconds(motion, job, prepare) for motion in motions)]
        for _ in range(TRIES)
    ]
    bake_seconds, *best = np.min(rounds, axis=0)
    bake_per_frame = bake_seconds / len(clip)
    lines = [
        f"Blender {bpy.app.version_string}, {len(clip.skeleton)} bones.",
        f"Bake Action takes {1e6 * bake_per_frame:.0f} µs a frame.",
        "| Frames | Seconds | µs a frame | Share of Bake Action | Peak MB | kB a frame |",
        "| --- | --- | --- | --- | --- | --- |",
    ]
    for motion, taken in zip(motions, best, strict=True):
        frames, peak = len(motion), peak_megabytes(motion, job, prepare)
        lines.append(
            f"| {frames:,} | {taken:.2f} | {1e6 * taken / frames:.0f} "
            f"| {taken / frames / bake_per_frame:.3f} | {peak:.0f} | {1000 * peak / frames:.1f} |"
        )
    return lines


def finish(lines: list[str]) -> NoReturn:
    print(*lines, sep="\n", flush=True)
    os._exit(0)  # The bpy module can crash or hang on a normal exit.
