"""The kinds of animation file, and Blender's operators for them."""

from enum import Enum
from pathlib import Path

import bpy

from ..solvers.errors import FileError
from .context import fps_settings


class FileType(Enum):
    BVH = ".bvh"
    FBX = ".fbx"
    GLB = ".glb"
    GLTF = ".gltf"

    @property
    def importer(self) -> str:
        return {".bvh": "import_anim.bvh", ".fbx": "import_scene.fbx"}.get(self.value, "import_scene.gltf")

    @property
    def exporter(self) -> str:
        return self.importer.replace("import", "export")

    def clock(self, rate: float) -> dict[str, float]:
        """The render settings under which the importer and exporter count `rate` frames to a second."""
        settings = fps_settings(rate)
        if self in (FileType.GLB, FileType.GLTF):  # These multiply by the base, where Blender divides.
            settings["fps_base"] = 1 / settings["fps_base"]
        return settings


def file_type(path: Path) -> FileType:
    for kind in FileType:
        if path.suffix.lower() == kind.value:
            return kind
    raise FileError(f'"{path.name}" is of no known type: use {", ".join(kind.value for kind in FileType)}')


def run_file_operator(name: str, path: Path, failure: str, **settings: object) -> None:
    """Runs an importer or exporter. `failure` is the message for when it does not succeed."""
    category, _, kind = name.partition(".")
    operator = getattr(getattr(bpy.ops, category), kind)
    try:
        operator.get_rna_type()
    except KeyError:
        raise FileError(
            f"Blender's {kind.upper()} add-on is off: enable it in Preferences > Add-ons"
        ) from None
    try:
        outcome = operator(filepath=str(path), **settings)
    except RuntimeError as error:  # How Blender passes on whatever went wrong inside an operator.
        raise FileError(failure) from error
    if outcome != {"FINISHED"}:
        raise FileError(failure)
