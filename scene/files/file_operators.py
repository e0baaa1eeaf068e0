"""Blender's importers and exporters."""

from pathlib import Path

import bpy

from ...formats.animation_files import FileType
from ...solvers.errors import OUT_OF_MEMORY, FileError

OWN_IMPORTERS = {FileType.BVH: "import_anim.bvh", FileType.FBX: "import_scene.fbx"}


def importer(kind: FileType) -> str:
    return OWN_IMPORTERS.get(kind, "import_scene.gltf")


def exporter(kind: FileType) -> str:
    return importer(kind).replace("import", "export")


def run_file_operator(name: str, path: Path, failure: str, **settings: object) -> None:
    """Runs an importer or exporter. `failure` is the message for when it does not succeed."""
    category, _, kind = name.partition(".")
    operator = getattr(getattr(bpy.ops, category), kind)
    try:
        operator.get_rna_type()
    except KeyError:
        message = f"Blender's {kind.upper()} add-on is off: enable it in Preferences > Add-ons"
        raise FileError(message) from None
    try:
        outcome = operator(filepath=str(path), **settings)
    except RuntimeError as error:  # How Blender passes on whatever went wrong inside an operator.
        if "MemoryError" in str(error):
            raise FileError(OUT_OF_MEMORY) from error
        said = [line for line in str(error).splitlines() if line.strip() and not line.startswith("Location:")]
        cause = f" (Blender says: {said[-1].removeprefix('Error: ')[:200]})" if said else ""
        raise FileError(failure + cause) from error
    if outcome != {"FINISHED"}:
        raise FileError(failure)
