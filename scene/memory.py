"""Estimates each job's peak memory, and refuses a job that will not fit.

Blender crashes when it cannot allocate, so this must be known before a job starts.
`benchmarks/memory.py` measures the costs, and docs/limits.md says what they come to.
"""

import gc
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import bpy
from bpy.types import Object

from ..formats.animation_files import PERFORMANCE_SUFFIXES, input_type
from ..formats.clip_sizes import KEYS_OF_A_POSE, ClipSize, size_of_file
from ..solvers.errors import ClipError, TooLargeError
from .fcurves.curves import Curves, bone_of, every_curve
from .fcurves.frames import MAX_SAMPLES, sample_frames
from .free_memory import free_bytes

KEY_BYTES = 74  # Blender's BezTriple has 72.
OVERHEAD = 150e6  # Bytes that do not depend on the clip. A job that needs less is never refused.


class Cost(NamedTuple):
    """Bytes at a job's peak for each `frame`, each `pose` of a bone and each `key` of its input.

    A job that `copies` the action holds that copy too. Once it is done, Blender evaluates another.
    """

    frame: float = 0
    pose: float = 0
    key: float = 0
    copies: bool = False

    def of(self, size: ClipSize) -> float:
        working = size.frames * (self.frame + self.pose * size.bones) + self.key * size.keys
        copy = KEY_BYTES * size.keys * self.copies
        return copy + max(copy, working) + copy * (not bpy.app.background)  # Undo keeps a third.


# By operator, and by type of file for import and export.
COSTS = {
    "detect_contacts": Cost(6_500, 50, copies=True),
    **dict.fromkeys(("clean_feet", "add_travel", "apply_footprints"), Cost(13_000, 100, copies=True)),
    "denoise": Cost(6_000, 520, copies=True),
    **dict.fromkeys(("prepare_clip", "trim_clip"), Cost(4_000, 130, copies=True)),
    **dict.fromkeys(("mirror_clip", "retime_clip"), Cost(7_000, 600, copies=True)),
    "repair_capture": Cost(16_000, 1_200, copies=True),
    "make_loop": Cost(2_500, 400, copies=True),
    **dict.fromkeys(("extract_root_motion", "in_place", "restore_travel"), Cost(7_500, 50, copies=True)),
    "check_physics": Cost(13_000, 130),
    "export_forces": Cost(31_000, 130),
    "export_joint_angles": Cost(5_000, 250),
    "fix_flight": Cost(23_000, 150, copies=True),
    "solve_pins": Cost(7_000, 100, copies=True),
    "reduce_keys": Cost(4_000, 600, copies=True),
    "retarget": Cost(24_000, 750),
    "solve_markers": Cost(19_000, 160),  # Its bones are the markers, as in the next.
    "import_markers": Cost(pose=100),
    "read": Cost(pose=300),
    "write": Cost(pose=2 * KEY_BYTES * KEYS_OF_A_POSE / 2),  # About half of the channels move.
    "import .bvh": Cost(key=260),
    "import .fbx": Cost(key=160),
    **dict.fromkeys(("import .glb", "import .gltf"), Cost(key=165)),
    **{f"import {suffix}": Cost(key=200) for suffix in PERFORMANCE_SUFFIXES},
    "export .bvh": Cost(pose=1_000),
    "export .fbx": Cost(pose=1_200),
    **dict.fromkeys(("export .glb", "export .gltf"), Cost(pose=1_600)),
}


def check_room(job: str, name: str, size: ClipSize) -> None:
    """Raises unless the `job`, one of `COSTS`, has the memory for a clip of this `name` and size."""
    _check_free(COSTS[job].of(size), name, size)


def check_job(job: str, obj: Object) -> None:
    """Runs `check_room` on the assigned action, if the job has a cost. The job reports other faults."""
    size = None
    with suppress(ClipError):
        size = size_of_action(curves := Curves(obj)) if job in COSTS else None
    if size:
        check_room(job, curves.action.name, size)


def check_file(path: Path, jobs: Sequence[str] = ()) -> None:
    """Raises unless there is room to import a file, and then to run these `jobs` on it in turn."""
    size = size_of_file(path)
    if size.frames > MAX_SAMPLES:
        raise TooLargeError(f'"{path.name}" has more than {MAX_SAMPLES:,} frames: split it into parts')
    suffix = kind.value if (kind := input_type(path)) else path.suffix.lower()
    _check_free(need_of_file(suffix, size, jobs), path.name, size)


def need_of_file(suffix: str, size: ClipSize, jobs: Sequence[str]) -> float:
    """Peak bytes to import a file and run `jobs`. Actions stay, with evaluated copies and heap slack."""
    need, held = COSTS[f"import {suffix}"].of(size), (action := 2.3 * KEY_BYTES * size.keys)
    for job in jobs:
        need = max(need, held + COSTS[job].of(size))
        held += action * (COSTS[job].copies or job == "retarget")
    return need


def size_of_action(curves: Curves) -> ClipSize:
    """Counts an action's sample frames, animated bones and keys."""
    keys = sum(len(curve.keyframe_points) for curve in every_curve(curves.action))
    return ClipSize(len(sample_frames(curves)), len({bone_of(it.data_path) for it in curves} - {""}), keys)


def _check_free(need: float, name: str, size: ClipSize) -> None:
    if need <= OVERHEAD or need + OVERHEAD <= free_bytes():
        return
    gc.collect()  # The importers leave large cycles behind.
    if need + OVERHEAD > (free := free_bytes()):
        fitting = int(float(f"{0.95 * size.frames * max(free - OVERHEAD, 0) / need:.2g}"))
        remedy = f"split it into parts of {fitting:,} frames, or free some" if fitting else "free some"
        raise TooLargeError(
            f'The {size.frames:,} frames of "{name}" need about {(need + OVERHEAD) / 1e9:.1f} GB of memory, '
            f"and {free / 1e9:.1f} GB is free: {remedy}"
        )
