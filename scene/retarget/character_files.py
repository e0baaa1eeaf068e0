"""Brings the character of a file together with a clip that has been opened."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy
from bpy.types import Object

from ...formats.animation_files import FileType, input_type
from ...solvers.errors import FileError
from ..context import current_layer, current_scene, leave_modes, select_only, set_clock
from ..files.file_operators import run_file_operator
from ..files.importing import check_readable, import_file
from ..files.opening import OpenedFile, fbx_up_axis
from ..skins import deformers


def add_character(path: Path, clip: Object, name: str | None = None) -> tuple[Object, OpenedFile]:
    """The clip and the character in one scene, at the clip's rate. `name` chooses among armatures."""
    kind, render = None if path.suffix.lower() == ".blend" else input_type(path), current_scene().render
    check_readable(path)
    data, clock = bpy.data, {"fps": render.fps, "fps_base": render.fps_base}
    for block in (*data.objects, *data.armatures, *data.meshes, *data.materials, *data.images):
        block.name += " (clip)"  # Or Blender would rename the character's parts, where names clash.
    if kind:
        others = set(current_scene().objects)
        import_file(path)
    else:
        clip = _open_blend(path, clip)
        others = {clip}
    set_clock(clock)
    armature = _chosen_armature(path, name, others)
    _reveal(armature)
    select_only([armature])
    return clip, OpenedFile(armature, fbx_up_axis(path) if kind is FileType.FBX else "Y")


def _chosen_armature(path: Path, name: str | None, others: set[Object]) -> Object:
    objects = current_scene().objects
    armatures = [obj for obj in objects if obj.type == "ARMATURE" and obj not in others]
    if not armatures:
        raise FileError(f'"{path.name}" has no armature: choose a file with a rigged character')
    skinned = [obj for obj in armatures if any(deformers(skin, obj) for skin in objects)]
    chosen = [obj for obj in armatures if obj.name == name] if name else skinned or armatures
    if len(chosen) != 1:
        names = " and ".join(obj.name for obj in armatures)
        raise FileError(f'"{path.name}" has {names}: choose one with --armature')
    return chosen[0]


def _open_blend(path: Path, clip: Object) -> Object:
    """Opens it as it was saved, without running its scripts, and returns a copy of the clip in it."""
    with TemporaryDirectory() as folder:
        carried = str(Path(folder) / "clip.blend")
        bpy.ops.wm.save_as_mainfile(filepath=carried, copy=True)
        name, failure = clip.name, f'"{path.name}" is damaged, or from a later Blender: save it again'
        run_file_operator("wm.open_mainfile", path, failure, load_ui=False, use_scripts=False)
        libraries: Any = bpy.data.libraries
        with libraries.load(carried) as (_, wanted):
            wanted.objects = [name]
    leave_modes()
    copy: Object = wanted.objects[0]
    current_scene().collection.objects.link(copy)
    return copy


def _reveal(obj: Object) -> None:
    """The exporters leave out what cannot be selected."""
    if not obj.visible_get() and obj not in current_scene().collection.objects.values():
        current_scene().collection.objects.link(obj)
    obj.hide_viewport = obj.hide_select = False
    current_layer().update()
    obj.hide_set(False)
