"""Each job's peak memory, of what [is set aside](limits.md) for it. This needs Linux.

The clip is keyed as from a BVH file, and again with 60 more bones and every channel, as from an FBX file.
"""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy

import surefoot
from bake_peer import RATE, chosen_clip, finish, lengthened, operators, stage
from physics import bouncing_run
from retarget import stocky
from surefoot.formats.clip_sizes import size_of_file
from surefoot.scene.clip.creating import add_animated_armature
from surefoot.scene.context import current_layer, empty_scene
from surefoot.scene.fcurves.curves import Curves
from surefoot.scene.memory import COSTS, size_of_action
from surefoot.scene.rig.armature import create_armature, read_skeleton
from surefoot.solvers.animation import Motion

TIMES, FINGERS = 2, 60
JOB_FLAG, ONTO_A_COPY = "--job", " onto a copy"
JOBS = (
    *("detect_contacts", "clean_feet", "denoise", "prepare_clip", "make_loop", "extract_root_motion"),
    *("in_place", "check_physics", "export_forces", "fix_flight", "solve_pins", "reduce_keys", "retarget"),
    *(f"retarget{ONTO_A_COPY}", "export_joint_angles", "repair_capture"),
    *(f"{way} {kind}" for kind in (".bvh", ".fbx", ".glb") for way in ("export", "import")),
)


def with_fingers(motion: Motion) -> Motion:
    """The left hand gets children that move as it does."""
    old = motion.skeleton
    hand = old.index("LeftHand")
    bones = [*range(len(old)), *[hand] * FINGERS]
    skeleton = replace(
        old,
        names=(*old.names, *(f"Extra{number}" for number in range(FINGERS))),
        parents=(*old.parents, *[hand] * FINGERS),
        inheritance=tuple(old.inheritance[bone] for bone in bones),
        **{name: getattr(old, name)[bones] for name in ("rest_heads", "rest_axes", "lengths")},
    )
    channels = {name: getattr(motion, name)[:, bones] for name in ("locations", "rotations", "scales")}
    return replace(motion, skeleton=skeleton, **channels)


def status(name: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * int(next(line for line in lines if line.startswith(f"{name}:")).split()[1])


def measure(job: str, folder: Path) -> str:
    """The bytes that it took and that were set aside. It needs a fresh process: freed memory is reused."""
    job, is_copy = job.removesuffix(ONTO_A_COPY), job.endswith(ONTO_A_COPY)
    name, _, suffix = job.partition(" ")
    path = folder / f"clip{suffix or '.csv'}"
    settings = {"filepath": str(path)} if suffix or name.startswith("export_") else {}
    if name == "import":
        empty_scene().render.fps = RATE
        name, size = "import_clips", size_of_file(path)
    else:
        bpy.ops.wm.open_mainfile(filepath=str(folder / "clip.blend"))
        size = size_of_action(Curves(clip := bpy.data.objects["Clip"]))
        if name == "retarget":
            skeleton = read_skeleton(clip)
            create_armature("Character", skeleton if is_copy else stocky(skeleton))
            settings["source"] = clip.name
        elif name == "solve_pins":
            operators.surefoot.add_pin(bone="LeftHand", frame_start=200, frame_end=400)
    current_layer().update()
    before = status("VmRSS")
    getattr(operators.surefoot, name)(**settings)
    current_layer().update()
    return f"{status('VmHWM') - before} {COSTS[job].of(size)}"


def column(motion: Motion, keys_all: bool) -> list[str]:
    """For each job, the kB a frame that it took, and that were set aside."""
    if keys_all:
        empty_scene().render.fps = RATE
        add_animated_armature("Clip", motion)
    else:
        stage(motion)
    with TemporaryDirectory() as folder:
        bpy.ops.wm.save_as_mainfile(filepath=f"{folder}/clip.blend", compress=False)
        empty_scene()
        runs = (subprocess.check_output([sys.executable, __file__, JOB_FLAG, job, folder]) for job in JOBS)
        return [
            " of ".join(f"{float(it) / len(motion) / 1000:.1f}" for it in run.split()[-2:]) for run in runs
        ]


if __name__ == "__main__":
    surefoot.register()
    if sys.argv[1:2] == [JOB_FLAG]:
        finish([measure(sys.argv[2], Path(sys.argv[3]))])
    clip = lengthened(chosen_clip() if sys.argv[1:] else bouncing_run(), TIMES)
    rows = zip(JOBS, column(clip, keys_all=False), column(with_fingers(clip), keys_all=True), strict=True)
    header = f"Job, kB a frame | {len(clip.skeleton)} bones | {len(clip.skeleton) + FINGERS}, fully keyed"
    finish([f"| {line} |" for line in (header, "--- | --- | ---", *map(" | ".join, rows))])
