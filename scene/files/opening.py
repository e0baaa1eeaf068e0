"""Opens an animation file in an empty scene, at the file's own rate, for a command."""

from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...formats.animation_files import FileType, file_type
from ...solvers.errors import ClipError, FileError
from ...solvers.up_axis import has_z_up
from ..armature import read_skeleton
from ..character import read_character, some_poses
from ..context import current_scene, empty_scene, fps_settings, scene_fps, select_only, set_clock
from ..curves import Curves, assign, assigned_action, every_curve, get_points
from ..skins import character_parts
from .exporting import TO_FILE_AXES, UpAxis
from .file_operators import file_clock
from .importing import BVH_TIME, check_readable, check_whole, run_importer


@dataclass(frozen=True)
class OpenedFile:
    """The active armature, standing Z up, and the axis that was up in the file."""

    armature: Object
    up: UpAxis

    def other_actions(self, chosen: str) -> list[str]:
        return [name for name in _bone_actions() if name != chosen]

    def other_objects(self) -> list[str]:
        """Those that are no part of the character, and not just empties that hold things in place."""
        character = [self.armature, *character_parts(self.armature)]
        others = (obj for obj in current_scene().objects if obj not in character and obj.visible_get())
        return [obj.name for obj in others if obj.type != "EMPTY"]


def open_file(path: Path, action: str | None = None, bvh_up: UpAxis | None = None) -> OpenedFile:
    """Discards the current scene. The chosen action, or else the importer's choice, is assigned.

    FBX and glTF state their up axis. That of a BVH file is `bvh_up`, or else is told from the figure.
    """
    check_readable(path)
    kind = file_type(path)
    if kind is FileType.BVH:
        return _open_bvh(path, action, bvh_up)
    armature = _import(kind, path, action)
    if kind is FileType.FBX:
        set_clock({"fps_base": 1})  # The importer spaces the keys for 30 fps, but sets the scene to 29.97.
    else:
        # glTF has times but no rate. Its keys show it, and must land on whole frames of a second import.
        keys = max((get_points(curve)[:, 0] for curve in Curves(armature)), key=len, default=np.zeros(0))
        if len(keys) > 2:
            rate = round(scene_fps() / float(np.median(np.diff(keys))), 2)
            armature = _import(kind, path, action, rate)
            set_clock(fps_settings(rate))
    return OpenedFile(armature, fbx_up_axis(path) if kind is FileType.FBX else "Y")


def _open_bvh(path: Path, action: str | None, up: UpAxis | None) -> OpenedFile:
    armature = _import(FileType.BVH, path, action, **BVH_TIME)
    check_whole(path, armature)
    # BVH does not say which way is up. The importer takes Y, which leaves a Z-up figure on its back.
    if up is None:
        skeleton, character = read_character(armature, read_skeleton(armature))
        up = "Z" if has_z_up(some_poses(armature, skeleton), character.legs) else "Y"
    if up == "Z":
        armature.matrix_world = Matrix(TO_FILE_AXES["Y"].tolist()).to_4x4()
    return OpenedFile(armature, up)


def _import(kind: FileType, path: Path, action: str | None, fps: float = 24, **settings: object) -> Object:
    scene = empty_scene()
    scene.frame_end = 1
    set_clock(file_clock(kind, fps))
    run_importer(kind, path, **settings)

    armatures = [obj for obj in scene.objects if obj.type == "ARMATURE" and assigned_action(obj)]
    if len(armatures) != 1:
        count = len(armatures) or "no"
        raise FileError(f'"{path.name}" has {count} animated armatures: export a file with exactly one')
    select_only(armatures)
    if action is not None:
        # The glTF importer of 4.2 adds the object's name to each action's.
        names = {name.removesuffix(f"_{armatures[0].name}"): name for name in _bone_actions()}
        if action not in (*names, *names.values()):
            raise ClipError(f'"{path.name}" has no action "{action}": choose from {", ".join(names)}')
        assign(armatures[0], bpy.data.actions[names.get(action, action)])
    return armatures[0]


def _bone_actions() -> list[str]:
    """The names of the actions that move bones."""
    return [
        action.name
        for action in bpy.data.actions
        if any(curve.data_path.startswith("pose.bones") for curve in every_curve(action))
    ]


def fbx_up_axis(path: Path) -> UpAxis:
    from io_scene_fbx import parse_fbx  # Blender's own parser: the importer does not tell what it read.

    root, _ = parse_fbx.parse(str(path))
    settings = [
        setting.props
        for section in root.elems
        if section.id == b"GlobalSettings"
        for group in section.elems
        for setting in group.elems
    ]
    return "Z" if any(setting[0] == b"UpAxis" and setting[-1] == 2 for setting in settings) else "Y"
