"""`surefoot clean` on a folder of BVH files, or of 30 generated walks: the whole command, the best of three.

The peer is Blender importing and exporting the same files, with nothing between.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

SUREFOOT = [sys.executable, "-P", "-m", "surefoot.cli"]
ROUND_TRIP = """
import bpy, os, pathlib, sys
for path in pathlib.Path(sys.argv[1]).iterdir():
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_anim.bvh(filepath=str(path), update_scene_fps=True, update_scene_duration=True)
    bpy.ops.export_anim.bvh(filepath=sys.argv[2], root_transform_only=True)
os._exit(0)
"""
COPIES, TRIES = (1, 4, 8), 3


def measured(*command: object) -> tuple[float, float]:
    """The seconds that it takes, and the peak megabytes of the largest of its processes."""
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    process = subprocess.Popen([str(word) for word in command], stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def filled(folder: Path, clips: list[Path], copies: int) -> Path:
    folder.mkdir()
    for number, clip in enumerate(copies * clips):
        shutil.copy(clip, folder / f"{number}.bvh")
    return folder


def lines(scratch: Path) -> list[str]:
    if sys.argv[1:]:
        clips = sorted(Path(sys.argv[1]).rglob("*.bvh"))
    else:
        measured(*SUREFOOT, "sample", "-o", scratch / "walk.bvh")
        clips = 30 * [scratch / "walk.bvh"]
    folders = [filled(scratch / f"{copies} times", clips, copies) for copies in COPIES]

    def clean(folder: Path, jobs: int) -> tuple[float, float]:
        return measured(*SUREFOOT, "clean", folder, "-o", f"{folder} cleaned", "--jobs", jobs)

    def round_trip() -> float:
        return measured(sys.executable, "-c", ROUND_TRIP, folders[0], scratch / "peer.bvh")[0]

    # They take turns, since a shared machine's speed drifts.
    rounds = [(round_trip(), clean(folders[0], 1)[0], clean(folders[0], 2)[0]) for _ in range(TRIES)]
    peer, one, two = map(min, zip(*rounds, strict=True))
    found = [
        f"{len(clips)} files: one job takes {one:.1f} s, {one / peer:.2f} times a bare import and export.",
        f"Two jobs take {two:.1f} s, and are {one / two:.2f} times as fast.",
        "| Files | Seconds, with two jobs | Peak MB of a process |",
        "| --- | --- | --- |",
    ]
    for copies, folder in zip(COPIES, folders, strict=True):
        seconds, megabytes = clean(folder, 2)
        found.append(f"| {copies * len(clips)} | {seconds:.1f} | {megabytes:.0f} |")
    return found


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        print(*lines(Path(scratch)), sep="\n")
