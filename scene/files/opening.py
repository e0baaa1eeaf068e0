"""Opens an animation file in an empty scene, at the file's own rate, for a command."""

from dataclasses import dataclass
from pathlib import Path

import bpy
from bpy.types import Object
from mathutils import Matrix

from ...formats.animation_files import FileType, input_type
from ...solvers.errors import ClipError, FileError
from ...solvers.up_axis import has_z_up
from ..armature import read_skeleton
from ..character import read_character, some_poses
from ..context import current_scene, empty_scene, select_only
from ..curves import assign, assigned_action, every_curve
from ..skins import character_parts
from .exporting import TO_FILE_AXES, UpAxis
from .importing import import_file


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
    armature, kind = _import(path, action), input_type(path)
    if kind is FileType.BVH:
        return _stood_up(armature, bvh_up)
    return OpenedFile(armature, fbx_up_axis(path) if kind is FileType.FBX else "Y")


def _stood_up(armature: Object, up: UpAxis | None) -> OpenedFile:
    # BVH does not say which way is up. The importer takes Y, which leaves a Z-up figure on its back.
    if up is None:
        skeleton, character = read_character(armature, read_skeleton(armature))
        up = "Z" if has_z_up(some_poses(armature, skeleton), character.legs) else "Y"
    if up == "Z":
        armature.matrix_world = Matrix(TO_FILE_AXES["Y"].tolist()).to_4x4()
    return OpenedFile(armature, up)


def _import(path: Path, action: str | None) -> Object:
    scene = empty_scene()
    import_file(path, sets_rate=True)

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
