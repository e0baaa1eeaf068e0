"""Writes the assigned action through Blender's exporters, with settings that lose nothing of it."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal

import bpy
import numpy as np
from bpy.types import Object

from ...formats.animation_files import FileType, file_type, texture_folder
from ...formats.clip_sizes import ClipSize
from ...formats.whole_files import whole_file
from ...solvers.motion import Motion
from ...solvers.vectors import Floats
from ..armature import pose_bones, read_skeleton
from ..context import current_scene, go_to, kept_selection, scene_fps, temporarily
from ..curves import Curves
from ..frames import frame_step
from ..memory import check_room
from ..nla import played_frames
from ..reading import read_motion
from . import export_proxies
from .file_operators import exporter, file_clock, run_file_operator

UpAxis = Literal["Y", "Z"]
TO_FILE_AXES = {"Y": np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]), "Z": np.eye(3)}


def export_action(
    obj: Object, path: Path, up: UpAxis = "Y", rate: float | None = None, name: str = ""
) -> Motion:
    """Writes one frame for each pose, `rate` to a second or else as the scene plays them, and returns those.

    The file appears whole or not at all. glTF is always Y up. `name` replaces the action's in the file.
    """
    kind, curves = file_type(path), Curves(obj)
    frames = played_frames(obj)
    check_room(f"export {kind.value}", curves.action.name, ClipSize(len(frames), len(pose_bones(obj))))
    motion = read_motion(obj, read_skeleton(obj), frames, rate or scene_fps() / frame_step(frames))
    scene = current_scene()
    with whole_file(path) as draft, ExitStack() as cleanup:
        cleanup.callback(go_to, scene.frame_float)
        cleanup.enter_context(kept_selection())
        cleanup.enter_context(temporarily(scene, frame_start=0, frame_end=len(motion) - 1))
        cleanup.enter_context(temporarily(scene.render, **file_clock(kind, motion.rate)))
        settings = _prepare(kind, obj, motion, frames, up, name or curves.action.name, cleanup)
        if kind is FileType.GLTF:
            settings["export_texture_dir"] = texture_folder(path)
        failure = f'The exporter failed on "{path.name}": check the free space, or try another type'
        run_file_operator(exporter(kind), draft, failure, **settings)
    return motion


def _prepare(
    kind: FileType, obj: Object, motion: Motion, frames: Floats, up: UpAxis, name: str, cleanup: ExitStack
) -> dict[str, Any]:
    """Selects the stand-ins, and returns the exporter's settings."""
    if kind is FileType.BVH:
        translates = export_proxies.add_bare_skeleton(obj, motion, TO_FILE_AXES[up], cleanup)
        return {"frame_start": 0, "frame_end": len(motion) - 1, "root_transform_only": not translates}
    export_proxies.add_character(obj, motion, frames, cleanup)
    if kind is FileType.FBX:
        if name not in bpy.data.scenes:  # The take is named after the scene.
            cleanup.enter_context(temporarily(current_scene(), name=name))
        return {
            "use_selection": True,
            "axis_up": up,
            "axis_forward": "-Z" if up == "Y" else "Y",
            "add_leaf_bones": False,
            "bake_anim_use_all_actions": False,
            "bake_anim_use_nla_strips": False,
            "bake_anim_simplify_factor": 0,
        }
    return {
        "use_selection": True,
        "use_active_scene": True,
        "export_format": "GLB" if kind is FileType.GLB else "GLTF_SEPARATE",
        "export_animation_mode": "ACTIVE_ACTIONS",
        "export_nla_strips_merged_animation_name": name,
        "export_force_sampling": True,
        "export_anim_single_armature": False,  # Or 4.2 mixes in every action of the file.
    }
