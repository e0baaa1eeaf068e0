"""What Clean Feet reports with its defaults, by [the shared measure](measures.md), for each BVH file given.

Without a file, the clip is a generated walk that skates. The tests measure slide again on the pose that
Blender evaluates, along with knee pops and bone lengths.
"""

import sys
from pathlib import Path
from typing import Any

import bpy

import surefoot
from bake_peer import RATE, chosen_clip, finish, operators, stage
from surefoot.scene.context import empty_scene


def row(path: Path | None) -> str:
    if path:
        empty_scene().render.fps = RATE
        operators.surefoot.import_clips(filepath=str(path))
    else:
        stage(chosen_clip())
    operators.surefoot.clean_feet()
    armature: Any = bpy.context.object
    return f"| {path.name if path else 'Generated'} | {armature.animation_data.action.surefoot.summary} |"


if __name__ == "__main__":
    surefoot.register()
    paths: list[Path | None] = [*map(Path, sys.argv[1:])]
    finish(["| Clip | Report |", "| --- | --- |", *map(row, paths or [None])])
