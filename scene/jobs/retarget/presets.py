"""The bone maps that the user has saved."""

from pathlib import Path

from bpy.types import Object

from ....formats.presets import SIDES, read_bone_map, refusing_malformed, write_bone_map
from ....solvers.character.model import Roles
from ....solvers.errors import FileError, RigError
from ...files.preset_folders import BONE_MAPS
from .maps import about, adopt_side, mapped_body, store_map, stored_roles
from .stored import retarget_record
from .stored_adjustments import as_table, store_table


def preset_names() -> list[str]:
    return sorted(BONE_MAPS.files())


def save_preset(name: str, target: Object) -> Path:
    sides = {side: stored_roles(target, side) for side in SIDES}
    write_bone_map(BONE_MAPS.path_of(name), sides, as_table(retarget_record(target).adjustments))
    return BONE_MAPS.path_of(name)


def preset_path(name: str) -> Path:
    if name not in preset_names():
        choices = ", ".join(preset_names()) or "none, or save one"
        raise FileError(f'There is no bone map "{name}": choose from {choices}')
    return BONE_MAPS.path_of(name)


def load_map(path: Path, source: Object, target: Object) -> None:
    """Stores a file's map on the target, and its sides as the two characters, if it fits both armatures."""
    sides, adjustments = read_bone_map(path)
    fitted = {side: _fitted(sides[side], obj) for side, obj in zip(SIDES, (source, target), strict=True)}
    with refusing_malformed(path, "bone map", "correct it, or choose another"):
        store_table(retarget_record(target).adjustments, adjustments)
    store_map(target, source, fitted)
    for side in SIDES:
        adopt_side(target, side)


def _fitted(roles: Roles, obj: Object) -> Roles:
    """Matches a map's bone names to an armature's, ignoring case, padding and prefixes like "mixamorig2:"."""
    skeleton = mapped_body(obj, roles)
    names = {_plain(name): name for name in skeleton.names}
    roles = {role: it if it in skeleton.names else names.get(_plain(it), it) for role, it in roles.items()}
    with about(obj):
        if lacking := [f'"{bone}"' for bone in roles.values() if bone not in skeleton.names]:
            listed = ", ".join(lacking[:3])
            raise RigError(f"There is no bone {listed}: choose a map that was saved for its skeleton")
    return roles


def _plain(name: str) -> str:
    return "_".join(name.rpartition(":")[2].casefold().split())  # BVH has underscores for spaces.
