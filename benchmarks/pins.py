"""Solve Pins beside Bake Action on as many frames as are pinned, at 120 Hz.

The left hand is held to an object that goes along with the hips. The solve also changes a second on each
side of the pin, and its time depends on how many steps the hardest pose needs.
"""

from functools import partial
from typing import Any

import bpy
import numpy as np

import surefoot
from bake_peer import RATE, TRIES, bake, chosen_clip, finish, operators, peak_megabytes, seconds, stage
from surefoot.solvers.animation import Motion, forward_kinematics

FIRST_FRAME = 200
SECONDS = (2, 4, 8, 16)


def stage_pin(motion: Motion, frames: int) -> None:
    """The left hand carries something that goes along with the hips, where it is for the most part."""
    stage(motion)
    armature, bone = bpy.context.object, motion.skeleton.index("LeftHand")
    target: Any = bpy.data.objects.new("Target", None)
    assert armature and bpy.context.scene
    bpy.context.scene.collection.objects.link(target)
    pose = forward_kinematics(motion)
    held = np.einsum("fji,fj->fi", pose.axes[:, 0], pose.heads[:, bone] - pose.heads[:, 0])
    path = pose.heads[:, 0] + pose.axes[:, 0] @ np.median(held, axis=0)
    for frame in range(FIRST_FRAME, FIRST_FRAME + frames + RATE, RATE // 10):
        target.location = path[frame - 1]
        target.keyframe_insert("location", frame=frame)
    last = FIRST_FRAME + frames - 1
    operators.surefoot.add_pin(bone="LeftHand", target=target.name, frame_start=FIRST_FRAME, frame_end=last)


def row(clip: Motion, frames: int) -> str:
    job, prepare = operators.surefoot.solve_pins, partial(stage_pin, frames=frames)
    # Bake Action gets a clip of just those frames, since it is slower on longer curves.
    rounds = [
        (seconds(clip[:frames], lambda: bake(frames)), seconds(clip, job, prepare)) for _ in range(TRIES)
    ]
    baking, solving = np.min(rounds, axis=0)
    peak = peak_megabytes(clip, job, prepare)
    return f"| {frames:,} | {solving:.2f} | {solving / baking:.1f} | {peak:.0f} |"


if __name__ == "__main__":
    surefoot.register()
    clip = chosen_clip()
    header = ["| Pinned frames | Seconds | Times Bake Action | Peak MB |", "| --- | --- | --- | --- |"]
    rows = [row(clip, RATE * span) for span in SECONDS if FIRST_FRAME + RATE * (span + 1) < len(clip)]
    finish([f"Blender {bpy.app.version_string}, {len(clip.skeleton)} bones", *header, *rows])
