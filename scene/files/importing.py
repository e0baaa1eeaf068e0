"""Adds an animation file to the current scene."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy
from bpy.types import Object

from ...formats.animation_files import FileType, file_type
from ...solvers.errors import FileError, SurefootError
from ..clip import SLOWEST_RATE
from ..context import current_scene, fps_settings, scene_fps, set_clock, temporarily
from ..curves import Curves, assigned_action
from ..frames import sample_frames
from ..memory import check_file
from ..stored import record_of
from .file_operators import importer, run_file_operator

BVH_TIME: dict[str, Any] = {"update_scene_fps": True, "update_scene_duration": True}


def add_file(path: Path) -> list[Object]:
    """Into the current scene, as Blender's importer would by default. Returns the file's armatures.

    That drops a BVH file's rate, which is kept here as the action's capture rate.
    """
    check_readable(path)
    kind, scene = file_type(path), current_scene()
    before, render = set(scene.objects), scene.render
    if kind is not FileType.BVH:
        run_importer(kind, path)
        return [obj for obj in scene.objects if obj.type == "ARMATURE" and obj not in before]
    with (
        temporarily(render, fps=render.fps, fps_base=render.fps_base),
        temporarily(scene, frame_start=scene.frame_start, frame_end=1),
    ):
        run_importer(kind, path, **BVH_TIME)
        (armature,) = set(scene.objects) - before
        try:
            check_whole(path, armature)
        except SurefootError:
            bpy.data.batch_remove([it for it in (armature, armature.data, assigned_action(armature)) if it])
            raise
        set_clock(fps_settings(scene_fps()))
        if scene_fps() >= SLOWEST_RATE:  # Less is a placeholder, and the steps know better.
            record_of(Curves(armature).action).capture_rate = scene_fps()
    return [armature]


def check_readable(path: Path) -> None:
    if not (path.is_file() and os.access(path, os.R_OK)):
        raise FileError(f'"{path}" does not exist or cannot be read: check the name and the folder')


def run_importer(kind: FileType, path: Path, **settings: object) -> None:
    failure = f'"{path.name}" is cut short, damaged or not {kind.name}: copy or export it again'
    check_file(path)
    with TemporaryDirectory() as folder:
        # The importer trips on a byte-order mark, and reads in the system's encoding.
        if kind is FileType.BVH:
            text, path = path.read_text("utf-8-sig", errors="replace"), Path(folder) / path.name
            path.write_text(text, errors="replace")
            del text
        run_file_operator(importer(kind), path, failure, **settings)


def check_whole(path: Path, armature: Object) -> None:
    """The importer takes a BVH file that ends early, but sets the scene's range from its header."""
    promised, found = current_scene().frame_end - 1, len(sample_frames(Curves(armature)))
    if found < promised:
        raise FileError(f'"{path.name}" ends after {found} of its {promised} frames: copy or export it again')
